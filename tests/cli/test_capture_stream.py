"""`predict --causal`, `predict MODEL -` and `follow` give the same rows for one capture."""

import io
import sys

import pandas as pd
import pytest

import indoorlab
from indoorlab.cli import main
from tests.csi.test_stream import PACKET_COUNT, build_esp32_log, fit_on_captures


def test_file_stdin_and_follow_agree(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    fit_on_captures(tmp_path, {"ap": build_esp32_log}).save("model")
    (tmp_path / "walk.csv").write_bytes(log := build_esp32_log([0, 2], seed=9))
    columns = ["x_m", "y_m", "radius_90_m", "packet", "out_of_distribution"]
    assert main(["predict", "model", "walk.csv", "--per-packet", "--causal", "-o", "out.csv"]) == 0
    expected = pd.read_csv("out.csv")[columns]
    assert len(expected) == 2 * PACKET_COUNT
    assert expected.x_m.iloc[[0, -1]].tolist() == pytest.approx([0, 6], abs=0.5)

    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(log)))
    assert main(["predict", "model", "-"]) == 0
    locator = indoorlab.follow("model")
    for rows in (
        pd.read_csv(io.StringIO(capsys.readouterr().out)),
        pd.DataFrame(locator.feed(log) + locator.finish()),
        indoorlab.predict("model", indoorlab.read_capture("walk.csv"), causal=True),
    ):
        pd.testing.assert_frame_equal(rows[columns], expected)


def test_file_input_requires_an_output(capsys):
    with pytest.raises(SystemExit):
        main(["predict", "model", "walk.csv"])
    assert "-o/--output" in capsys.readouterr().err
