"""The whole workflow, in a project from `init` with a space in its path and no git history."""

import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

import pandas as pd
import pytest
import yaml
from filelock import FileLock

from indoorlab.cli import main
from indoorlab.core import serialization
from indoorlab.datasets.manifest import list_files
from indoorlab.papers.rows import read_results
from indoorlab.runner.regression import reference, signatures
from tests.helpers.csi_surveys import write_random_survey
from tests.helpers.paths import REPOSITORY_ROOT
from tests.helpers.shared_signatures import copy_signatures
from tests.helpers.snakemake_jobs import list_pending_jobs, parse_job_counts
from tests.helpers.snakemake_runner import query_snakemake, run_snakemake, start_snakemake
from tests.helpers.upstreams import commit_all, write_dataset_definition

LOCK_PATH = REPOSITORY_ROOT / "envs/requirements.lock"
SMALL_RUN_ARGUMENTS = [
    "reports/results.csv",
    "--config",
    "only=[sim-lab]",
    "models=[centre,knn,cnn1d]",
]
TRAINING_RULES = {"csi_tune", "csi_train", "csi_train_deterministic", "csi_merge"}


@pytest.fixture
def project_with_signatures(project_directory, tmp_path_factory):
    copy_signatures(tmp_path_factory, project_directory)


def update_csi_signatures(*config_arguments):
    """Bring the copied CSI signatures up to date with a new dataset, without probing the models."""
    path = Path(signatures.get_signatures_path("csi"))
    copied_signatures = json.loads(path.read_text())["signatures"]
    with mock.patch("indoorlab.csi.probe.stages.run_probes", return_value={}):
        signatures.record_signatures("csi", str(path))
    cache_entry = json.loads(path.read_text())
    cache_entry["signatures"] |= copied_signatures
    path.write_text(json.dumps(cache_entry))
    query_snakemake(path, "--touch", *config_arguments)


@pytest.mark.usefixtures("project_with_signatures")
def test_user_captures_plugin_network_and_external_predictions_reach_report():
    # Each report redraws and checks the reference run, so its outcomes are omitted until the end.
    for path in reference.REFERENCE_OUTCOMES.glob("*.npz"):
        if path.stem != "sim-lab":
            path.unlink()
    table = pd.read_csv(write_random_survey(Path("captures")))
    table.assign(x_m=table["x_m"] + 3, y_m=table["y_m"] + 4).to_csv("theirs.csv", index=False)
    config = yaml.safe_load(Path("workflow/configs/own-data.yaml").read_text())
    config["csi"]["my-room"] |= {
        "trials": 2,
        "seeds": 2,
        "beside": False,
        "experiments": [],
        "network": {"epochs": 8},
    }
    config |= {"models": ["centre"], "predictions": {"my-room": {"theirs": "theirs.csv"}}}
    Path("mine.yaml").write_text(yaml.safe_dump(config))
    arguments = ("reports/all", "--configfile", "mine.yaml")
    assert parse_job_counts(run_snakemake(*arguments)).keys() >= TRAINING_RULES
    errors = {
        row.method: row.value
        for row in read_results("reports/results.csv")
        if (row.dataset, row.protocol, row.metric) == ("my-room", "later-sessions", "mean_m")
    }
    assert errors["my-mlp"] < 0.2 < errors["centre"] < errors["theirs"] == 5
    page = Path("reports/index.html").read_text()
    assert re.search(r"Ran here:</b> my-room \(measured\)", page)
    links = re.findall(r'(?:src|href)="([^#:"]+)"', page)
    assert "notebooks/mhsa-ec.ipynb" in links
    assert [link for link in links if not Path("reports", link).exists()] == []

    assert "Nothing to be done" in query_snakemake(*arguments)
    (table_path := Path("reports/tables/mhsa-table-4.csv")).unlink()
    executed_rules = set(parse_job_counts(run_snakemake(*arguments)))
    assert "notebooks" in executed_rules
    assert not executed_rules & TRAINING_RULES
    assert table_path.exists()
    table.to_csv("theirs.csv", index=False)
    os.utime("theirs.csv", (0, 0))
    planned_rules = set(parse_job_counts(query_snakemake(*arguments, "--dry-run")))
    assert "csi_outcomes" in planned_rules
    assert not planned_rules & TRAINING_RULES
    outcomes_directory = reference.REFERENCE_OUTCOMES
    shutil.copytree(REPOSITORY_ROOT / outcomes_directory, outcomes_directory, dirs_exist_ok=True)
    assert main(["check"]) == 0


@pytest.mark.usefixtures("project_with_signatures")
def test_pinned_dataset_definition_runs_through_workflow(tmp_path):
    upstream_directory = write_random_survey(tmp_path / "published").parent
    definition_path = write_dataset_definition(
        f"Git({upstream_directory.as_uri()!r}, {commit_all(upstream_directory)!r})"
    )
    assert main(["data", "pin", str(definition_path)]) == 0
    arguments = ("reports/results.csv", "--config", "only=[hall]", "models=[knn]")
    update_csi_signatures(*arguments[1:])
    run_snakemake(*arguments)
    rows = [row for row in read_results("reports/results.csv") if row.dataset == "hall"]
    assert {row.origin for row in rows} == {"measured"}
    assert {"knn"} == {row.method for row in rows if row.metric == "mean_m"}

    Path("results/csi/hall/held-out/truth.json").unlink()
    (outcomes_path := Path("results/outcomes/hall.npz")).unlink()
    # The scoring rule declares truth.json as an input, so the file is rebuilt.
    pending_jobs = list_pending_jobs(outcomes_path, *arguments[1:])
    assert ("csi_prepare", "results/csi/hall/held-out/truth.json") in pending_jobs


def test_lint_passes_and_lint_and_dry_run_create_no_outputs(project_directory):
    original_files = list_files(project_directory)
    # The lint also requires every rule to declare an environment and a log.
    assert "in a good condition" in query_snakemake("--lint")
    assert parse_job_counts(query_snakemake("--dry-run"))["site_fold"] == 5
    new_files = set(list_files(project_directory)) - set(original_files)
    assert {Path(name).parts[0] for name in new_files} == {".snakemake"}


def test_invalid_config_and_concurrent_run_are_rejected_before_any_job(project_directory):
    output = query_snakemake("reports/all", "--config", "devise=cpu", expect_success=False)
    assert "did you mean device?" in output
    assert "Traceback" not in output
    with FileLock("results/.lock"):
        output = query_snakemake("results/csi/sim-lab/sheet.csv", expect_success=False)
    assert "another run is using this directory" in output
    assert not Path("data").exists()


@pytest.mark.usefixtures("project_with_signatures")
def test_rerun_recovers_from_sigkill_during_job():
    arguments = (*SMALL_RUN_ARGUMENTS[:-1], "models=[centre]")
    process = start_snakemake(*arguments)
    while not any(Path().glob("results/csi/*/sheet.csv")) and process.poll() is None:
        time.sleep(0.002)
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    assert not Path("reports/results.csv").exists()
    run_snakemake(*arguments)
    assert main(["check", "--methods", "centre"]) == 0


@pytest.mark.slow
def test_tables_are_identical_after_interruptions_and_deletions(project_directory, tmp_path):
    arguments = ["reports/all", *SMALL_RUN_ARGUMENTS[1:]]

    def build_tables():
        run_snakemake(*arguments)
        return {
            path: path.read_bytes()
            for path in [Path("reports/results.csv"), *Path("reports/tables").glob("[!.]*")]
        }

    start_time = time.monotonic()
    expected_tables = build_tables()
    duration_s, rng = time.monotonic() - start_time, random.Random(0)
    for directory in ("data", "results", ".snakemake", ".dvc/cache", "reports/tables"):
        shutil.rmtree(directory)
    for file in Path().glob("workflow/**/*.*"):
        if file.parent.name != "probes":  # Git treats the probe files as binary.
            file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert "too large" in run_snakemake(
        *arguments, expect_success=False, preexec_fn=limit_file_size
    )

    def interrupt_runs(*signals):
        for signal_number in signals:
            process = start_snakemake(*arguments)
            time.sleep(rng.uniform(0.05, 0.35) * duration_s)
            os.killpg(process.pid, signal_number)
            process.communicate()

    interrupt_runs(signal.SIGINT, *[signal.SIGKILL] * 7)
    assert build_tables() == expected_tables
    shutil.rmtree("results")
    interrupt_runs(*[signal.SIGKILL] * 2)
    shutil.rmtree(".snakemake")  # This also deletes the record of incomplete jobs.
    assert build_tables() == expected_tables
    shutil.rmtree("data")
    assert build_tables() == expected_tables


def limit_file_size():
    """Simulate a full disk by limiting the size of files to 2 kB."""
    import resource

    resource.setrlimit(resource.RLIMIT_FSIZE, (2048, 2048))


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_workflow_runs_from_package_installed_outside_checkout(tmp_path, source):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "an env"], check=True)
    python, target = str(tmp_path / "an env/bin/python"), f"git+{REPOSITORY_ROOT.as_uri()}"
    if source == "wheel":
        subprocess.run(
            [python, "-m", "pip", "wheel", "-q", "--no-deps", "-w", tmp_path, REPOSITORY_ROOT],
            check=True,
        )
        (target,) = tmp_path.glob("*.whl")
    subprocess.run([python, "-m", "pip", "install", "-q", "-c", LOCK_PATH, target], check=True)
    subprocess.run([python, "-m", "indoorlab", "init", tmp_path / "project"], check=True)
    run_snakemake("reports/all", *SMALL_RUN_ARGUMENTS[1:], python=python, cwd=tmp_path / "project")
    assert "sim-lab (simulated)" in (tmp_path / "project/reports/index.html").read_text()


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("conda"), reason="conda is not installed")
def test_jobs_run_in_declared_conda_environment(project_directory, tmp_path):
    conda_arguments = ("--conda-prefix", tmp_path / "envs", "--sdm", "conda")
    run_snakemake("reports/all", *conda_arguments, *SMALL_RUN_ARGUMENTS[1:])
    assert "sim-lab (simulated)" in Path("reports/index.html").read_text()
    header, _ = serialization.read_arrays(
        "results/csi/sim-lab/held-out/cnn1d.predictions", "prediction file"
    )
    assert header["versions"]["snakemake"] == "outside this environment"
    assert "Nothing to be done" in run_snakemake(
        "reports/all", *conda_arguments, *SMALL_RUN_ARGUMENTS[1:]
    )
