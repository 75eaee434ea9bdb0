"""The commit and the CPU time that a job records in its manifest."""

import json
import subprocess
import time
from pathlib import Path

import pytest

from indoorlab.runner.jobs import execution, usage
from indoorlab.runner.jobs.execution import JobSpec, run_job
from indoorlab.runner.jobs.manifest import JobManifest
from tests.helpers.upstreams import commit_all

LOG_PATH = "results/logs/room/train.log"
CHECKPOINT_PATH = Path("checkpoints/model")


@pytest.fixture(autouse=True)
def cpu_clock(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(usage, "_read_cpu_seconds", lambda: advance_clock.seconds)
    advance_clock.seconds = 1000.0


def advance_clock(seconds):
    advance_clock.seconds += seconds


def train_model(data, should_fail):
    """A step that takes 50 s unless its checkpoint is of `data`, and then 1 s more."""
    if not CHECKPOINT_PATH.exists() or CHECKPOINT_PATH.read_text() != data:
        advance_clock(50)
        CHECKPOINT_PATH.parent.mkdir(exist_ok=True)
        time.sleep(0.02)  # longer than the resolution of file times
        CHECKPOINT_PATH.write_text(data)
    if should_fail:
        raise KeyboardInterrupt
    advance_clock(1)


def wait_for_progress():
    advance_clock(7)
    deadline = time.monotonic() + 60
    while JobManifest.load(LOG_PATH).cpu_seconds != 7:
        assert time.monotonic() < deadline
        time.sleep(0.005)


def run_step(function="train_model", data="a", should_fail=False, code=""):
    spec = JobSpec(f"{__name__}:{function}", {"code": code}, ["checkpoints"], [])
    run_job(json.dumps(vars(spec)), {"data": data, "should_fail": should_fail}, LOG_PATH)
    return JobManifest.load(LOG_PATH)


def test_cpu_time_includes_earlier_attempts_only_if_their_work_is_reused():
    with pytest.raises(KeyboardInterrupt):
        run_step(should_fail=True)
    assert run_step().cpu_seconds == 51
    assert run_step().cpu_seconds == 52
    assert run_step(data="b").cpu_seconds == 51
    assert run_step(data="b", code="edited").cpu_seconds == 51


def test_cpu_time_is_saved_while_the_step_runs(monkeypatch):
    monkeypatch.setattr(execution, "_PROGRESS_INTERVAL_S", 0.01)
    assert run_step("wait_for_progress").is_complete


def test_manifest_has_job_name_commit_and_memory():
    Path("config.yaml").write_text("{}")
    commit = commit_all(Path.cwd())
    manifest = run_step()
    assert manifest.name == "room/train"
    assert len(manifest.commit) >= 7
    assert commit.startswith(manifest.commit)
    assert 10 < manifest.peak_memory_mb < 100_000
    subprocess.run(["git", "rm", "--quiet", "config.yaml"], check=True)
    assert run_step().commit.endswith("-dirty")
