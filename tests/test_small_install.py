"""Tests the commands with only the libraries of envs/predict.txt."""

import subprocess
import sys
from importlib.metadata import distribution

import pandas as pd
import pytest
from packaging.requirements import Requirement

import indoorlab
from tests.helpers.csi_surveys import write_survey
from tests.helpers.paths import REPOSITORY_ROOT, SAVED_MODELS_DIRECTORY
from tests.helpers.rssi_tables import simulate_table, write_table


@pytest.fixture(scope="module")
def run_command(tmp_path_factory):
    """Run indoorlab in an interpreter that can import only those libraries."""
    directory = tmp_path_factory.mktemp("site-packages")
    (directory / "indoorlab").symlink_to(REPOSITORY_ROOT / "src/indoorlab")
    lines = (REPOSITORY_ROOT / "envs/predict.txt").read_text().splitlines()
    for name in (Requirement(line).name for line in lines if not line.startswith("#")):
        library = distribution(name)
        for entry in {path.parts[0] for path in library.files} - {"..", "__pycache__"}:
            (directory / entry).symlink_to(library.locate_file(entry))

    def run_indoorlab(*arguments):
        command = [sys.executable, "-E", "-S", "-m", "indoorlab", *arguments]
        return subprocess.run(command, cwd=directory, capture_output=True, text=True)

    return run_indoorlab


def assert_matches_full_install(run_command, command, model_path, input_path, tmp_path):
    result = run_command(command, model_path, input_path, "-o", tmp_path / "rows.csv")
    assert result.returncode == 0, result.stderr
    expected = getattr(indoorlab, command)(model_path, input_path).select_dtypes("float")
    actual = pd.read_csv(tmp_path / "rows.csv")[list(expected)]
    assert expected.size
    pd.testing.assert_frame_equal(actual, expected, atol=2e-3, check_dtype=False)


def test_predict_runs_default_csi_model(run_command, tmp_path):
    sheet_path = write_survey(tmp_path, [(0.0, 1.0), (1.0, 2.5)], days=[3], transmitters=(0, 1))
    model_path = SAVED_MODELS_DIRECTORY / "v2-robust.model"
    assert_matches_full_install(run_command, "predict", model_path, sheet_path, tmp_path)


def test_predict_runs_default_rssi_model(run_command, tmp_path):
    table_path = write_table(tmp_path / "survey.csv", simulate_table())
    indoorlab.train(table_path, epochs=2).save(model_path := tmp_path / "rssi.model")
    assert_matches_full_install(run_command, "predict", model_path, table_path, tmp_path)


def test_locate_runs_site_model(run_command, mall_directory, tmp_path):
    trace_path = max(mall_directory.glob("F1/*/*.txt"))
    model_path = SAVED_MODELS_DIRECTORY / "v2-site-0.2.0.model"
    assert_matches_full_install(run_command, "locate", model_path, trace_path, tmp_path)


def test_missing_library_is_named_without_traceback(run_command, tmp_path):
    sheet_path = write_survey(tmp_path, [(0.0, 1.0)], days=[3], transmitters=(0, 1))
    model_path = SAVED_MODELS_DIRECTORY / "v2-mhsa-ec.model"
    result = run_command("predict", model_path, sheet_path, "-o", tmp_path / "rows.csv")
    assert result.returncode == 1
    assert result.stderr.startswith("indoorlab: this command needs the library torch")
