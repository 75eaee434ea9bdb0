"""A job forked by the server behaves like a job that runs in a separate process."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from indoorlab.runner.jobs.entry_point import SERVER_ENV_VAR
from indoorlab.runner.jobs.instruction_set import get_pinning_variables

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the fork server requires Linux")

JOBS_SOURCE = """
import fcntl, logging, os, sys, time
from indoorlab.core import progress
from indoorlab.core.errors import InputError

def print_state():
    print("torch" in sys.modules, hasattr(sys, "leaked_state"), os.environ["COLOUR"])
    sys.leaked_state = True

def log_status_and_progress():
    logging.getLogger("indoorlab.jobs").info("epoch 1")
    progress._LOG_DELAY_S = 0
    list(progress.track_progress(range(2), "training"))

def print_instruction_sets():
    from numpy._core._multiarray_umath import __cpu_features__
    print(__cpu_features__["X86_V3"], __cpu_features__["X86_V4"], os.environ["MKL_CBWR"])

def raise_input_error():
    raise InputError("sheet.csv: no rows")

def divide_by_zero():
    return 1 / 0

def hold_lock():
    with open("job.lock", "w") as lock_file:
        fcntl.flock(lock_file, fcntl.LOCK_EX)
        print(os.getpid())
        time.sleep(60)
"""
SERVER_SOURCE = f"""
import os, sys
from indoorlab.runner.jobs import fork_server
fork_server.start_server()
print(os.environ["{SERVER_ENV_VAR}"], flush=True)
sys.stdin.read()
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    directory = tmp_path_factory.mktemp("run")
    (directory / "jobs.py").write_text(JOBS_SOURCE)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", SERVER_SOURCE], cwd=directory, **pipes) as process:
        address = process.stdout.readline().strip()
        yield directory, address
    assert not Path(address).parent.exists()


def start_job(server, function, plugin_files=(), **environment):
    directory, address = server
    (directory / "job.log").unlink(missing_ok=True)
    spec = {"function": f"jobs:{function}", "arguments": {}, "checkpoint_directories": []}
    spec_json = json.dumps(spec | {"plugin_files": plugin_files})
    return subprocess.Popen(
        [sys.executable, "-m", "indoorlab.runner.jobs.entry_point", spec_json, "{}", "job.log"],
        cwd=directory,
        env=os.environ | {SERVER_ENV_VAR: address, "OMP_NUM_THREADS": "1"} | environment,
        stderr=subprocess.PIPE,
        text=True,
    )


def run_job(server, function, **options):
    job = start_job(server, function, **options)
    stderr = job.communicate(timeout=120)[1]
    return job.returncode, (server[0] / "job.log").read_text(), stderr


def start_blocking_job(server):
    client, log_path = start_job(server, "hold_lock"), server[0] / "job.log"
    while not (log_path.exists() and log_path.read_text().endswith("\n")):
        assert client.poll() is None
        time.sleep(0.01)
    return client, int(log_path.read_text())


@pytest.mark.skipif(not get_pinning_variables(), reason="requires a processor with AVX2")
def test_preloaded_numpy_is_pinned_to_avx2(server):
    assert run_job(server, "print_instruction_sets") == (0, "True False AUTO\n", "")


def test_forked_job_has_preloaded_libraries_and_no_state_from_previous_job(server):
    for colour in ("red", "green"):
        assert run_job(server, "print_state", COLOUR=colour) == (0, f"True False {colour}\n", "")


@pytest.mark.parametrize(
    "options",
    [{"plugin_files": ["jobs.py"]}, {"OMP_NUM_THREADS": "2"}, {SERVER_ENV_VAR: "missing"}],
)
def test_job_that_cannot_be_forked_runs_in_separate_process(server, options):
    assert run_job(server, "print_state", COLOUR="red", **options) == (0, "False False red\n", "")


@pytest.mark.parametrize("options", [{}, {SERVER_ENV_VAR: "missing"}], ids=["forked", "separate"])
def test_log_records_go_to_log_file_and_only_progress_to_stderr(server, options):
    exit_code, log_text, stderr = run_job(server, "log_status_and_progress", **options)
    assert exit_code == 0
    assert log_text == f"epoch 1\n{stderr}"
    assert stderr.startswith("job: training: 1 of 2 after")


def test_job_failures_are_reported_and_logged(server):
    assert run_job(server, "raise_input_error") == (
        1,
        "sheet.csv: no rows\n",
        "indoorlab: sheet.csv: no rows\n",
    )
    exit_code, log_text, stderr = run_job(server, "divide_by_zero")
    assert exit_code == 1
    assert "ZeroDivisionError" in log_text
    assert "ZeroDivisionError" in stderr


def test_killing_forked_job_fails_its_client(server):
    client, job_pid = start_blocking_job(server)
    os.kill(job_pid, signal.SIGKILL)
    assert "was killed" in client.communicate(timeout=30)[1]
    assert client.returncode == 1


def test_killing_client_terminates_forked_job(server):
    from filelock import FileLock

    client, job_pid = start_blocking_job(server)
    assert job_pid != client.pid
    client.kill()
    client.communicate(timeout=30)
    FileLock(server[0] / "job.lock").acquire(timeout=30)
