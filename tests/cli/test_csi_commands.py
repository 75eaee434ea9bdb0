"""Tests the `train`, `predict`, `score` and `inspect` commands on user captures."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd

import indoorlab
from indoorlab.cli import main
from tests.helpers.csi_surveys import write_random_survey

FAST_ARGUMENTS = ["--trials", "0", "--epochs", "5"]


def run_command(*arguments):
    return main(list(map(str, arguments)))


def test_train_predict_and_score_run_end_to_end(sheet_path, tmp_path, capsys):
    model_path, predictions_path = tmp_path / "room.model", tmp_path / "predictions.csv"
    query_sheet_path = write_random_survey(tmp_path / "query")
    assert run_command("train", sheet_path, "-o", model_path, *FAST_ARGUMENTS) == 0
    stdout = capsys.readouterr().out
    assert all(name in stdout for name in ("later-sessions", "robust", "knn", "centre"))
    assert run_command("predict", model_path, query_sheet_path, "-o", predictions_path) == 0
    assert list(pd.read_csv(predictions_path).columns[:4]) == ["file", "x_m", "y_m", "radius_90_m"]
    score_flags = ["--json", "--plot", tmp_path / "errors.png"]
    assert run_command("score", predictions_path, query_sheet_path, *score_flags) == 0
    metrics = json.loads(capsys.readouterr().out)
    assert (metrics["mean_m"], metrics["n"]) == (0, 18)
    assert (tmp_path / "errors.png").read_bytes().startswith(b"\x89PNG")


def test_inspect_continues_after_invalid_file(sheet_path, tmp_path, capsys):
    input_paths = [sheet_path, sheet_path.with_name("p0_0.npy")]
    assert run_command("inspect", "--json", *input_paths, "--plot", tmp_path / "a.png") == 1
    output = capsys.readouterr()
    summary = json.loads(output.out)
    expected = {"format": "array", "packets": 24, "links": 3, "subcarriers": 16, "dropped": {}}
    assert {key: summary[key] for key in expected} == expected
    assert "sheet.csv: not an Intel" in output.err
    assert (tmp_path / "a.png").exists()


def test_predict_rejects_shape_mismatch_and_input_as_output(sheet_path, tmp_path, capsys):
    indoorlab.train(sheet_path, "centre").save(model_path := tmp_path / "model")
    np.save(capture_path := tmp_path / "other.npy", np.ones((20, 2, 16), complex))
    assert run_command("predict", model_path, capture_path, "-o", tmp_path / "out.csv") == 1
    stderr = capsys.readouterr().err
    assert "2 links x 16 subcarriers (complex), but the model takes 3 links x 16" in stderr
    original_content = sheet_path.read_bytes()
    assert run_command("predict", model_path, sheet_path, "-o", sheet_path) == 1
    assert sheet_path.read_bytes() == original_content


def test_failed_write_preserves_existing_model(sheet_path, tmp_path):
    (path := tmp_path / "model").write_bytes(b"the old model")
    size_limit_prefix = ["bash", "-c", 'ulimit -f 1; exec "$@"', "-"]
    size_limited_command = [*size_limit_prefix, sys.executable, "-m", "indoorlab"]
    process = subprocess.run(
        [*size_limited_command, "train", sheet_path, "--model", "knn", "-o", path, "--force"],
        capture_output=True,
        text=True,
    )
    assert process.returncode == 1
    assert "Traceback" not in process.stderr
    assert path.read_bytes() == b"the old model"
    assert not list(tmp_path.glob(".partial*"))
