"""Tests that a command overwrites only its own output unless forced, and never an input."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from matplotlib.figure import Figure

import indoorlab
from indoorlab.cli import main
from tests.helpers.csi_surveys import write_random_survey
from tests.helpers.paths import SAVED_MODELS_DIRECTORY

SITE_MODEL_PATH = SAVED_MODELS_DIRECTORY / "v1-site.model"
GROUND_TRUTH_CSV = "site_path_timestamp,floor,x,y\nmall_walk_0000000000009,0,75.0,75.0\n"


@pytest.fixture(scope="module")
def template_directory(tmp_path_factory, mall_directory):
    directory = tmp_path_factory.mktemp("template")
    sheet_path = write_random_survey(directory)
    indoorlab.train(sheet_path, "centre").save(directory / "room.model")
    indoorlab.predict(directory / "room.model", sheet_path).to_csv(
        directory / "predictions.csv", index=False
    )
    shutil.copy(SITE_MODEL_PATH, directory / "site.model")
    (directory / "site/F1").mkdir(parents=True)
    shutil.copy(sorted(mall_directory.glob("F1/*/*.txt"))[15], directory / "site/F1/walk.txt")
    (directory / "truth.csv").write_text(GROUND_TRUTH_CSV)
    (directory / "plugin.py").write_text("class Net: pass\n")
    Figure().savefig(directory / "user.png")
    return directory


@pytest.fixture(autouse=True)
def working_directory(template_directory, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(template_directory, tmp_path / "work"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


TRAIN = "train sheet.csv --model centre -o"
PREDICT = "predict room.model sheet.csv -o"
SURVEY = "survey site -o"
LOCATE = "locate site.model site/F1 -o"
SCORE = "score predictions.csv sheet.csv --plot"
INSPECT = "inspect p0_0.npy --plot"


def run_command(command, *extra_arguments):
    return main([*command.split(), *extra_arguments])


def read_all_files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def assert_rejected(capsys, command, *extra_arguments):
    """Assert that `command` fails without changing any file. Return its one line of stderr."""
    initial_files = read_all_files()
    capsys.readouterr()
    assert run_command(command, *extra_arguments) == 1
    output = capsys.readouterr()
    assert (read_all_files(), output.out) == (initial_files, "")
    (line,) = output.err.splitlines()
    return line


@pytest.mark.parametrize(
    ("command", "file_name"),
    [
        ("predict room.model p0_1.npy -o", "p0_0.npy"),
        ("predict room.model p0_1.npy -o", "sheet.csv"),
        (PREDICT, "truth.csv"),
        (TRAIN, "site.model"),
        (TRAIN, "predictions.csv"),
        (SURVEY, "room.model"),
        (LOCATE, "truth.csv"),
        (LOCATE, "p0_0.npy"),
        (SCORE, "user.png"),
        (INSPECT, "user.png"),
    ],
)
def test_unrelated_existing_file_is_rejected_before_any_work(capsys, command, file_name):
    assert f"{file_name}: exists" in assert_rejected(capsys, command, file_name)


@pytest.mark.parametrize(
    ("command", "file_name"),
    [
        (TRAIN, "sheet.csv"),
        (TRAIN, "p0_0.npy"),
        ("train sheet.csv --model plugin.py:Net -o", "plugin.py"),
        (PREDICT, "p5_2.npy"),
        (PREDICT, "site/../room.model"),
        (SURVEY, "site/F1/walk.txt"),
        (LOCATE, "site/F1/walk.txt"),
        ("locate site.model site/F1 --at truth.csv -o", "truth.csv"),
    ],
)
def test_input_is_not_overwritten_even_with_force(capsys, command, file_name):
    assert "is also an input" in assert_rejected(capsys, command, file_name, "--force")


@pytest.mark.parametrize(
    ("command", "file_name"),
    [(TRAIN, "m"), (PREDICT, "a.csv"), (LOCATE, "a.csv"), (SCORE, "a.pdf"), (INSPECT, "a.svg")],
)
def test_force_overwrites_and_rerun_needs_no_force_after_rename(command, file_name):
    Path(file_name).write_text("user data")
    initial_paths = set(read_all_files())
    assert run_command(command, file_name, "--force") == 0
    assert Path(file_name).read_bytes() != b"user data"
    assert run_command(command, file_name) == 0
    assert set(read_all_files()) == initial_paths
    Path(file_name).rename(f"moved-{file_name}")
    assert run_command(command, f"moved-{file_name}") == 0


@pytest.mark.parametrize(("command", "column"), [(PREDICT, "x_m"), (LOCATE, "x")])
def test_edited_output_is_not_overwritten(capsys, command, column):
    assert run_command(command, "out.csv") == 0
    pd.read_csv("out.csv").assign(**{column: 7.25}).to_csv("out.csv", index=False)
    assert "has been changed" in assert_rejected(capsys, command, "out.csv")
    shutil.copy("out.csv", "copy.csv")
    assert "exists" in assert_rejected(capsys, command, "copy.csv")


def test_output_of_another_command_is_not_overwritten(capsys):
    assert run_command(PREDICT, "out.csv") == run_command(INSPECT, "out.png") == 0
    assert "exists" in assert_rejected(capsys, LOCATE, "out.csv")
    assert "exists" in assert_rejected(capsys, SCORE, "out.png")


def test_version_1_model_is_overwritten_without_force():
    shutil.copy(SAVED_MODELS_DIRECTORY / "v1-robust.model", "old.model")
    assert run_command(TRAIN, "old.model") == 0


def test_links_are_resolved_for_checking_and_writing(capsys):
    Path("link.csv").symlink_to("truth.csv")
    assert "exists" in assert_rejected(capsys, PREDICT, "link.csv")
    os.link("p0_0.npy", "hard.csv")
    assert "is also an input" in assert_rejected(capsys, PREDICT, "hard.csv", "--force")
    Path("latest.csv").symlink_to("runs/1.csv")
    assert run_command(PREDICT, "latest.csv") == run_command(PREDICT, "latest.csv") == 0
    assert Path("latest.csv").is_symlink()
    assert len(pd.read_csv("runs/1.csv")) == 18


def test_empty_file_is_overwritten_but_read_only_file_is_not(capsys):
    Path("empty file").touch()
    assert run_command(PREDICT, "empty file") == 0
    Path("empty file").chmod(0o444)
    assert "write-protected" in assert_rejected(capsys, PREDICT, "empty file")


def test_invalid_output_path_is_rejected_before_any_work(capsys):
    assert "is a directory" in assert_rejected(capsys, TRAIN, "site", "--force")
    assert "not a writable directory" in assert_rejected(capsys, TRAIN, "sheet.csv/room.model")


def test_standard_output_is_appended_to():
    # The symlink prevents a bug from replacing /dev/stdout itself.
    Path("stdout").symlink_to("/dev/stdout")
    command = [sys.executable, "-m", "indoorlab", *PREDICT.split(), "stdout"]
    table = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    assert len(table.splitlines()) == 19
    Path("log").write_text("earlier\n")
    with Path("log").open("a") as log:
        subprocess.run(command, stdout=log, check=True)
    assert Path("log").read_text() == "earlier\n" + table


def test_command_succeeds_without_state_directory(monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(Path("sheet.csv").absolute()))
    assert run_command(PREDICT, "out.csv") == 0


@pytest.mark.parametrize(
    ("model_path", "unrelated_path"), [("room.model", "site.model"), ("site.model", "p0_0.npy")]
)
def test_model_save_applies_the_overwrite_guard(model_path, unrelated_path):
    model, original_content = indoorlab.load(model_path), Path(unrelated_path).read_bytes()
    model.save(model_path)
    with pytest.raises(indoorlab.InputError, match="force=True"):
        model.save(unrelated_path)
    assert Path(unrelated_path).read_bytes() == original_content
    model.save(unrelated_path, force=True)
    assert type(indoorlab.load(unrelated_path)) is type(model)
