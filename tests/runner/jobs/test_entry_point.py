"""A job does not outlive the Snakemake process that launched it."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from indoorlab.runner.jobs import entry_point
from tests.helpers.snakemake_runner import start_snakemake

PLUGIN_SOURCE = """
import fcntl, pathlib, time

def hold_lock():
    with open("job.lock", "w") as lock_file:
        fcntl.flock(lock_file, fcntl.LOCK_EX)
        pathlib.Path("started").touch()
        time.sleep(600)
"""
SNAKEFILE_SOURCE = """
import json
from indoorlab.runner.jobs.execution import JobSpec
from indoorlab.runner.jobs.rules import RuleSupport

rule_support = RuleSupport(workflow, Path("steps.yaml"))
shell.prefix("{rule_support.shell_prefix}")
SPEC = json.dumps(vars(JobSpec("plugin:hold_lock", {}, [], ["plugin.py"])))

rule run_plugin:
    shell: '"$PYTHON" -m indoorlab.runner.jobs.entry_point {SPEC:q} {{}} job.log'
"""


def test_plugin_job_exits_when_only_snakemake_is_killed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("plugin.py").write_text(PLUGIN_SOURCE)
    Path("Snakefile").write_text(SNAKEFILE_SOURCE)
    with start_snakemake() as process:
        try:
            while not Path("started").exists():
                assert process.poll() is None, process.stdout.read()
                time.sleep(0.05)
            process.kill()
            with FileLock("job.lock", timeout=120):  # released when the job exits
                pass
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def test_exit_is_detected_without_process_descriptors(monkeypatch):
    monkeypatch.delattr(os, "pidfd_open", raising=False)
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as process:
        monkeypatch.setattr(entry_point.time, "sleep", lambda _: process.communicate(b"\n"))
        entry_point._wait_for_exit(process.pid)
        assert process.returncode == 0
