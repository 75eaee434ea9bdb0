"""Tests `score` on CSI predictions: metrics, path matching and completeness."""

import json
import shutil
import tracemalloc

import pandas as pd
import pytest

import indoorlab
from indoorlab import InputError
from indoorlab.cli import main
from tests.helpers.csi_surveys import write_random_survey
from tests.helpers.files import write_file


def make_predictions(*files, **columns):
    return pd.DataFrame({"file": files, "x_m": 3, "y_m": 4} | columns)


@pytest.fixture
def truth_path(tmp_path):
    return write_file(
        tmp_path / "truth.csv", "file,x_m,y_m\nday1/a.dat,0,0\nday2/a.dat,3,3\nb.dat,3,4\n"
    )


def test_metrics_match_hand_calculation(truth_path):
    metrics = indoorlab.score(make_predictions("./day1/a.dat", "day2\\a.dat", "b.dat"), truth_path)
    assert (metrics["mean_m"], metrics["median_m"], metrics["max_m"], metrics["n"]) == (2, 1, 5, 3)
    assert metrics["std_m"] == pytest.approx((14 / 3) ** 0.5)
    assert metrics["rmse_m"] == pytest.approx((26 / 3) ** 0.5)
    assert [metrics[name] for name in ("p75_m", "p90_m", "p95_m")] == pytest.approx([3, 4.2, 4.6])
    assert metrics["low"] < 2 < metrics["high"]


def test_missing_row_is_reported_and_requires_partial_flag(truth_path, tmp_path, capsys):
    make_predictions("day2/a.dat", "b.dat").to_csv(
        predictions_path := tmp_path / "best.csv", index=False
    )
    assert main(["score", str(predictions_path), str(truth_path)]) == 1
    assert "no row for day1/a.dat" in capsys.readouterr().err
    assert main(["score", str(predictions_path), str(truth_path), "--partial", "--json"]) == 0
    output = capsys.readouterr()
    metrics = json.loads(output.out)
    assert (metrics["mean_m"], metrics["captures_without_predictions"]) == (0.5, 1)
    assert "1 of 3 captures have no row" in output.err


@pytest.mark.parametrize("partial", [False, True])
@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("b.dat", r"row 5: b\.dat .*repeats row 4"),
        (".\\b.dat", r"row 5: b\.dat .*repeats row 4"),
        ("a.dat", "row 5: a.dat matches 2 rows"),
        ("c.dat", "row 5: c.dat is not in the sheet"),
        ("", "row 5:  is not in the sheet"),
    ],
)
def test_duplicate_ambiguous_or_unknown_row_is_rejected(truth_path, file, message, partial):
    with pytest.raises(InputError, match=message):
        indoorlab.score(
            make_predictions("day1/a.dat", "day2/a.dat", "b.dat", file), truth_path, partial=partial
        )


@pytest.mark.filterwarnings("ignore:.*matched by path suffix only")
@pytest.mark.parametrize(
    ("listed_path", "predicted_path", "is_match"),
    [
        ("a.dat", "day6/a.dat", True),
        ("a.dat", "D:\\survey\\day6\\a.dat", True),
        ("ap1/a.dat", "/elsewhere/ap1/a.dat", True),
        ("../day7/a.dat", "day7/a.dat", True),
        ("room/ap1/a.dat", "ap1/a.dat", True),
        ("a.dat", "day5/a.dat", False),
        ("ap1/a.dat", "a.dat", False),
        ("ap1/a.dat", "ap2/a.dat", False),
        ("../day7/a.dat", "day6/a.dat", False),
        ("monday/ap1/a.dat", "friday/ap1/a.dat", False),
    ],
)
def test_absent_files_match_only_with_a_common_directory(
    tmp_path, listed_path, predicted_path, is_match
):
    sheet_path = write_file(tmp_path / "day6/sheet.csv", f"file,x_m,y_m\n{listed_path},0,0\n")
    if is_match:
        assert indoorlab.score(make_predictions(predicted_path), sheet_path)["mean_m"] == 5
    else:
        with pytest.raises(InputError, match="another day"):
            indoorlab.score(make_predictions(predicted_path), sheet_path)


def test_existing_files_match_by_content(tmp_path, monkeypatch):
    for day, content in (("day5", "five"), ("day6", "six"), ("copy", "six")):
        write_file(tmp_path / day / "ap1/a.dat", content)
    sheet_path = write_file(tmp_path / "day6/sheet.csv", "file,x_m,y_m\nap1/a.dat,0,0\n")
    monkeypatch.chdir(tmp_path)
    assert indoorlab.score(make_predictions("copy/ap1/a.dat"), sheet_path)["mean_m"] == 5
    with pytest.raises(InputError, match="contents differ"):
        indoorlab.score(make_predictions("day5/ap1/a.dat"), sheet_path)
    monkeypatch.chdir("day6/ap1")
    assert indoorlab.score(make_predictions("a.dat"), sheet_path)["mean_m"] == 5


@pytest.fixture(scope="module")
def model_and_sheet(tmp_path_factory):
    sheet_path = write_random_survey(tmp_path_factory.mktemp("room"))
    return indoorlab.train(sheet_path, "knn", trials=0), sheet_path


def test_surveys_with_identical_file_names_are_distinguished(model_and_sheet, tmp_path):
    model, sheet_path = model_and_sheet
    predictions = indoorlab.predict(model, sheet_path)
    with pytest.raises(InputError, match="contents differ"):
        indoorlab.score(predictions, write_random_survey(tmp_path / "another day", seed=1))
    copy_directory = shutil.copytree(sheet_path.parent, tmp_path / "moved")
    assert indoorlab.score(predictions, copy_directory / sheet_path.name)["n"] == 18


@pytest.mark.parametrize("packet_index", [0, 7, 23])
def test_missing_packet_is_detected_at_any_index(model_and_sheet, packet_index):
    model, sheet_path = model_and_sheet
    predictions = indoorlab.predict(model, sheet_path, per_packet=True)
    assert indoorlab.score(predictions.sample(frac=1, random_state=0), sheet_path)["n"] == 18 * 24
    with pytest.raises(InputError, match=r"p0_0\.npy has 23 rows, not 24"):
        indoorlab.score(predictions[predictions["packet"] != packet_index], sheet_path)
    with pytest.warns(UserWarning, match="lack 18 rows"):
        metrics = indoorlab.score(
            predictions[predictions["packet"] != packet_index], sheet_path, partial=True
        )
    assert (metrics["n"], metrics["rows_missing"]) == (18 * 23, 18)
    with pytest.raises(InputError, match=f"packet {packet_index} of p0_0.npy repeats"):
        indoorlab.score(pd.concat([predictions, predictions.iloc[[packet_index]]]), sheet_path)


def test_external_packet_indices_require_constant_stride(tmp_path):
    sheet_path = write_file(tmp_path / "sheet.csv", "file,x_m,y_m\na,0,0\nb,0,0\n")
    predictions = make_predictions(*"aaaabbb", packet=[9, 19, 29, 39, 9, 19, 29])
    assert indoorlab.score(predictions, sheet_path)["n"] == 7
    for dropped_index, message in ((1, "a has 3 rows, not 4"), (4, "b has 2 rows, not 3")):
        with pytest.raises(InputError, match=message):
            indoorlab.score(predictions.drop(index=dropped_index), sheet_path)


def test_stacked_transmitters_are_scored_as_one_capture(tmp_path):
    text = "file,x_m,y_m,transmitter\na1,0,0,1\na2,0,0,2\nb1,3,3,1\nb2,3,3,2\n"
    sheet_path = write_file(tmp_path / "sheet.csv", text)
    for files in (["a1", "a2", "b1", "b2"], ["a1", "b2"], ["a1", "b1", "b2"]):
        metrics = indoorlab.score(make_predictions(*files), sheet_path)
        assert (metrics["mean_m"], metrics["n"], metrics["captures"]) == (3, 2, 2)
    with pytest.raises(InputError, match="row 3: gives another position than row 2"):
        indoorlab.score(make_predictions("a1", "a2", "b1", x_m=[0, 1, 2]), sheet_path)


def test_sheet_with_roles_is_scored_on_test_rows(tmp_path):
    text = "file,x_m,y_m,role\na,3,4,train\nb,0,0,test\nc,3,3,test\n"
    sheet_path = write_file(tmp_path / "sheet.csv", text)
    assert indoorlab.score(make_predictions("b", "c"), sheet_path)["mean_m"] == 3
    with pytest.warns(UserWarning, match="1 rows were not scored"):
        assert indoorlab.score(make_predictions("a", "b", "c"), sheet_path)["mean_m"] == 3
    with pytest.raises(InputError, match="no row for b"):
        indoorlab.score(make_predictions("a", "c"), sheet_path)
    with pytest.warns(UserWarning) as caught_warnings:
        assert indoorlab.score(make_predictions("a"), sheet_path, partial=True)["mean_m"] == 0
    assert "the error is underestimated" in str(caught_warnings[0].message)


def test_peak_memory_per_row_is_bounded(tmp_path):
    sheet_path, row_count = write_file(tmp_path / "sheet.csv", "file,x_m,y_m\na,0,0\n"), 20_000
    make_predictions(*"a" * row_count, packet=range(row_count)).to_csv(
        tmp_path / "rows.csv", index=False
    )
    indoorlab.score(make_predictions("a"), sheet_path)  # Exclude lazy imports from the measurement.
    tracemalloc.start()
    try:
        assert indoorlab.score(tmp_path / "rows.csv", sheet_path)["n"] == row_count
        assert tracemalloc.get_traced_memory()[1] < 250 * row_count
    finally:
        tracemalloc.stop()
