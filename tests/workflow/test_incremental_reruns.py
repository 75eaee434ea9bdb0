"""Jobs rerun when the content of their inputs changes, regardless of mtimes and project path."""

import os
import shutil
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest
import yaml
from safetensors.numpy import save_file

from indoorlab.runner import project
from indoorlab.runner.jobs.hashing import PACKAGE_DIRECTORY
from tests.helpers.csi_surveys import write_random_survey
from tests.helpers.snakemake_jobs import list_pending_jobs, parse_job_counts
from tests.helpers.snakemake_runner import run_snakemake

PLUGIN_SOURCE = """
import numpy as np
import helper
from safetensors.numpy import load_file


class Mine:
    def fit(self, packets, positions):
        with open("fits.txt", "a") as fit_log:
            fit_log.write("x")
        shift = np.loadtxt("mine/weights.txt") + load_file("mine/more.safetensors")["shift"]
        self.position = positions.mean(axis=0) * helper.SCALE + shift

    def predict(self, packets):
        return np.tile(self.position, (len(packets.csi), 1))
"""
PLUGIN_PREDICTIONS, CENTROID_PREDICTIONS = (
    f"results/csi/room/held-out/{name}.predictions" for name in ("mine", "centre")
)
TARGETS = (PLUGIN_PREDICTIONS, CENTROID_PREDICTIONS, "results/sites/shop/floors.json")
# Each job is represented by (rule name, output file) pairs.
PREPARE_JOBS = {
    ("csi_prepare", f"results/csi/room/held-out/{name}")
    for name in ("dataset.safetensors", "truth.json")
}
FIT_JOBS = {
    "mine": {
        ("csi_tune", "results/csi/room/tuning/held-out/mine.json"),
        ("csi_train", "results/csi/room/held-out/mine/seed0-fold0.run"),
        ("csi_merge", PLUGIN_PREDICTIONS),
    },
    "centre": {("csi_train_deterministic", CENTROID_PREDICTIONS)},
}
CSI_JOBS = PREPARE_JOBS | FIT_JOBS["mine"] | FIT_JOBS["centre"]
PARSE_JOBS = {("site_parse", "results/sites/shop/floors.json")}
ALL_JOB_COUNTS = dict.fromkeys((rule for rule, _ in CSI_JOBS | PARSE_JOBS), 1)


def list_stale_jobs():
    return list_pending_jobs(*TARGETS, package_path=Path(".venv").absolute())


def run_workflow(*arguments):
    """Build `TARGETS` with the project's copy of the package. Return each rule's job count."""
    environment = os.environ | {"PYTHONPATH": str(Path(".venv").absolute())}
    return parse_job_counts(run_snakemake(*TARGETS, *arguments, env=environment))


def replace_preserving_mtime(path, old_bytes, new_bytes):
    file_stat, content = Path(path).stat(), Path(path).read_bytes()
    assert old_bytes in content
    Path(path).write_bytes(content.replace(old_bytes, new_bytes, 1))
    os.utime(path, ns=(file_stat.st_atime_ns, file_stat.st_mtime_ns))


@pytest.fixture(scope="module")
def completed_project(tmp_path_factory, mall_directory):
    project.init_project(directory := tmp_path_factory.mktemp("finished"))
    with chdir(directory):
        shutil.copytree(PACKAGE_DIRECTORY, ".venv/indoorlab")
        write_random_survey(Path("captures"))
        shutil.copytree(mall_directory / "B1", "traces/B1")
        for trace in sorted(Path("traces").rglob("*.txt"))[2:]:
            trace.unlink()
        Path("mine").mkdir()
        for name, text in {
            "model.py": PLUGIN_SOURCE,
            "helper.py": "SCALE = 1",
            "weights.txt": "0",
        }.items():
            Path("mine", name).write_text(text)
        save_file({"shift": np.array([2.0])}, "mine/more.safetensors")
        config = {
            "csi": {"room": {"sheet": "captures/sheet.csv", "seeds": 1, "trials": 0}},
            "sites": {"shop": {"site": "traces"}},
            "own_models": {"mine": "mine/model.py:Mine"},
        }
        Path("config.yaml").write_text(yaml.safe_dump(config))
        assert run_workflow() == ALL_JOB_COUNTS
    return directory


@pytest.fixture(autouse=True)
def relocated_project(completed_project, tmp_path, monkeypatch):
    """A copy of the completed project at a different path, as each test's working directory."""
    monkeypatch.chdir(shutil.copytree(completed_project, tmp_path / "moved here"))


def test_relocation_mtimes_comments_and_report_code_trigger_no_rerun():
    for file in sorted(Path().rglob("*"), reverse=True):  # This makes inputs newer than outputs.
        if file.parts[0] != ".snakemake":
            file.touch()
    for name in ("mine/model.py", "mine/helper.py", ".venv/indoorlab/csi/steps/study.py"):
        Path(name).write_text(f"# a comment\n{Path(name).read_text()}")
    for pattern in (
        "papers/**/*",
        "report/**/*",
        "runner/regression/check",
        "runner/regression/accept",
        "runner/plan",
    ):
        source_files = list(Path(".venv/indoorlab").glob(f"{pattern}.py"))
        assert source_files, pattern
        for file in source_files:
            file.write_text(f"{file.read_text()}\nEDITED = True\n")
    assert list_stale_jobs() == set()


@pytest.mark.parametrize(
    ("path", "old_bytes", "new_bytes", "expected_jobs"),
    [
        ("captures/sheet.csv", b"0.5,0,day3", b"0.7,0,day3", CSI_JOBS),
        ("mine/helper.py", b"1", b"2", FIT_JOBS["mine"]),
        ("mine/more.safetensors", b"\0@", b"\0A", FIT_JOBS["mine"]),
        ("traces/B1/floor_info.json", b"0", b"1", PARSE_JOBS),
        (
            ".venv/indoorlab/csi/models/baselines/centroid.py",
            b"class ",
            b"X = 1\nclass ",
            FIT_JOBS["centre"],
        ),
    ],
)
def test_edit_with_unchanged_mtime_reruns_dependent_jobs(path, old_bytes, new_bytes, expected_jobs):
    replace_preserving_mtime(path, old_bytes, new_bytes)
    assert list_stale_jobs() == expected_jobs


def test_further_seed_trains_only_that_seed():
    replace_preserving_mtime("config.yaml", b"seeds: 1", b"seeds: 2")
    assert list_stale_jobs() == {
        ("csi_train", "results/csi/room/held-out/mine/seed1-fold0.run"),
        ("csi_merge", PLUGIN_PREDICTIONS),
    }


def test_changed_inputs_with_old_mtimes_are_detected_without_snakemake_metadata():
    shutil.rmtree(".snakemake")
    assert list_stale_jobs() == set()
    np.save(capture_path := "captures/p0_0.npy", np.load(capture_path)[::-1])
    os.utime(capture_path, (0, 0))
    replace_preserving_mtime(next(Path("traces").rglob("*.txt")), b"\t0.", b"\t1.")
    assert list_stale_jobs() == CSI_JOBS | PARSE_JOBS


def test_edited_plugin_data_file_and_forceall_both_retrain():
    def count_fits():
        return len(Path("fits.txt").read_text())

    fits_per_run = count_fits()
    replace_preserving_mtime("mine/weights.txt", b"0", b"1")
    assert run_workflow()["csi_train"] == 1
    assert count_fits() == 2 * fits_per_run
    assert run_workflow("--forceall") == ALL_JOB_COUNTS
    assert count_fits() == 3 * fits_per_run
