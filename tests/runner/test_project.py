"""`indoorlab init`, and `init --update` on a project created by an earlier release."""

import io
import subprocess
import tarfile
from pathlib import Path

import pandas as pd
import pytest
import yaml

from indoorlab import InputError
from indoorlab.cli import main
from indoorlab.datasets.manifest import list_files
from indoorlab.runner import project
from tests.helpers.paths import REPOSITORY_ROOT
from tests.helpers.snakemake_jobs import list_pending_jobs

RELEASE_COMMITS = {"0.1.0": "d374fb8", "0.2.0": "e44babf"}


def read_files(directory):
    return {name: Path(directory, name).read_bytes() for name in list_files(Path(directory))}


@pytest.fixture(params=RELEASE_COMMITS)
def old_project(request, tmp_path, monkeypatch):
    """The project that `init` of an earlier release created, extracted from the git history."""
    git_command = ["git", "-C", REPOSITORY_ROOT]
    commit = RELEASE_COMMITS[request.param]
    if subprocess.run([*git_command, "cat-file", "-e", commit], capture_output=True).returncode:
        pytest.skip("requires the git history")
    digests = pd.read_csv(Path(project.__file__).with_name("released.csv"))
    template_files = digests.path[digests.release == request.param]
    command = [*git_command, "archive", commit, *template_files]
    result = subprocess.run(command, capture_output=True, check=True)
    with tarfile.open(fileobj=io.BytesIO(result.stdout)) as tar:
        tar.extractall(tmp_path / "old", filter="data")
    monkeypatch.chdir(tmp_path / "old")


def test_init_copies_reference_run(project_directory):
    assert list_files(Path("reports/reference")) == list_files(
        REPOSITORY_ROOT / "reports/reference"
    )
    assert project.update_project(Path()) == ["nothing to update"]


def test_init_does_not_overwrite_existing_files(project_directory):
    Path("config.yaml").write_text("mine")
    assert main(["init", "."]) == 1
    assert Path("config.yaml").read_text() == "mine"


def test_update_rejects_directory_that_is_not_a_project(tmp_path):
    (tmp_path / "Snakefile").write_text("another workflow")
    with pytest.raises(InputError, match="not a project"):
        project.update_project(tmp_path)
    assert list_files(tmp_path) == ["Snakefile"]


def test_update_of_old_project_preserves_user_edits(old_project, tmp_path):
    user_files = [
        "config.yaml",
        "profiles/slurm/config.yaml",
        ".dvc/config",
        "workflow/configs/a.yaml",
    ]
    for name in (*user_files, "Snakefile"):
        with Path(name).open("a") as file:
            file.write("# mine\n")
    with Path("data.dvc").open("a") as file:
        file.write("- {md5: abc.dir, path: data/mine}\n")
    old_files = read_files(".")

    notes = "\n".join(project.update_project(Path()))
    assert "Snakefile: replaced; your edited one is set-aside/update-1/Snakefile" in notes
    assert notes.count("replaced") == 1
    updated_files = read_files(".")
    assert all(updated_files[name] == old_files[name] for name in user_files)
    assert all(
        old_files[name]
        in (updated_files.get(name), updated_files.get(f"set-aside/update-1/{name}"))
        for name in old_files
    )
    tracked_paths = {entry["path"] for entry in yaml.safe_load(updated_files["data.dvc"])["outs"]}
    assert {"data/mine", "data/polyu", "data/fudan"} <= tracked_paths
    project.init_project(tmp_path / "new")
    template_files = read_files(tmp_path / "new")
    differing_files = {
        name for name in template_files if updated_files.get(name) != template_files[name]
    }
    assert differing_files <= {*user_files, "data.dvc", ".dvc/config.local"}
    assert {name for name in updated_files if name.startswith("workflow/")} <= {
        *template_files,
        *user_files,
    }
    assert project.update_project(Path())[-1] == "nothing to update"
    assert ("csi_merge", "results/csi/sim-lab/held-out/robust.predictions") in list_pending_jobs()
