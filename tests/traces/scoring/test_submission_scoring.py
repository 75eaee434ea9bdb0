"""Tests `score` on trace submissions: metrics and completeness."""

import numpy as np
import pandas as pd
import pytest

import indoorlab
from indoorlab import InputError
from tests.helpers.files import write_file

ID_COLUMN = "site_path_timestamp"


def write_trace(path):
    """Write a walk east at 1 m/s, with waypoints at 0, 4 and 8 s and scans at 1, 3, 5 and 7 s."""
    lines = [(ms, "ACCELEROMETER\t0\t0\t9.8\t3") for ms in (1000, 9000)]
    lines += [(1000 + 1000 * x, f"WAYPOINT\t{x}\t0") for x in (0, 4, 8)]
    lines += [(ms, f"WIFI\tshop\taa:bb\t-50\t2412\t{ms}") for ms in (3000, 5000, 7000, 9000)]
    write_file(path, "".join(f"{ms}\tTYPE_{record}\n" for ms, record in sorted(lines)))


def make_submission(*ids):
    """Return predictions that are one floor above and 3 m north of the ground truth."""
    x_m = [int(row_id.split("_")[-1]) / 1000 - 1 for row_id in ids]
    return pd.DataFrame({ID_COLUMN: ids, "floor": 1, "x": x_m, "y": 3})


ALL_IDS = [f"my_mall_{walk}_{ms:013d}" for walk in ("a", "b_2") for ms in (1000, 5000, 9000)]


@pytest.fixture
def site_directory(tmp_path):
    for walk in ("a", "b_2"):
        write_trace(tmp_path / f"site/F1/{walk}.txt")
    write_file(tmp_path / "site/F1/notes.txt", "The east wing was closed.")
    return tmp_path / "site"


@pytest.fixture(params=["directory", "table"])
def ground_truth_path(request, site_directory, tmp_path):
    make_submission(*ALL_IDS).assign(floor=0, y=0).to_csv(tmp_path / "truth.csv", index=False)
    return site_directory if request.param == "directory" else tmp_path / "truth.csv"


def test_complete_submission_matches_manual_calculation(ground_truth_path):
    metrics = indoorlab.score(make_submission(*ALL_IDS[:0:-1], "my_mall_a_1000"), ground_truth_path)
    assert (metrics["score_m"], metrics["mean_m"], metrics["n"], metrics["traces"]) == (18, 3, 6, 2)


@pytest.mark.parametrize(
    ("row_indices", "missing_id", "missing_counts"),
    [([0, 3], "5000", (0, 4)), ([0, 1, 2], "b_2", (1, 0)), ([0, 1, 2, 3, 4], "9000", (0, 1))],
)
def test_incomplete_submission_requires_partial_flag(
    ground_truth_path, row_indices, missing_id, missing_counts
):
    partial_submission = make_submission(*ALL_IDS).iloc[row_indices]
    with pytest.raises(InputError, match=f"no row for .*{missing_id}"):
        indoorlab.score(partial_submission, ground_truth_path)
    with pytest.warns(UserWarning, match="partial score:"):
        metrics = indoorlab.score(partial_submission, ground_truth_path, partial=True)
    assert (metrics["traces_without_predictions"], metrics["rows_missing"]) == missing_counts
    assert metrics["n"] == len(row_indices)


@pytest.mark.parametrize(
    ("extra_id", "message"),
    [("my_mall_a_5000", "repeats row 3"), ("my_mall_c_5000", "is not in|has no trace file")],
)
def test_duplicate_or_unknown_id_is_rejected(ground_truth_path, extra_id, message):
    with pytest.raises(InputError, match=f"row 8: .*({message})"):
        indoorlab.score(make_submission(*ALL_IDS, extra_id), ground_truth_path, partial=True)


def test_rows_between_waypoints_are_not_scored(site_directory):
    padded_submission = pd.concat(
        [make_submission(*ALL_IDS), make_submission("my_mall_a_1001").assign(floor=0, y=0)]
    )
    with pytest.warns(UserWarning, match="1 rows were not scored"):
        assert indoorlab.score(padded_submission, site_directory)["score_m"] == 18
    with pytest.raises(InputError, match="repeats"):
        indoorlab.score(make_submission(*ALL_IDS, "other_name_a_5000"), site_directory)


def test_submission_with_one_row_per_scan_is_complete(site_directory):
    ids = [f"s_{walk}_{ms}" for walk in ("a", "b_2") for ms in (2000, 4000, 6000, 8000)]
    assert indoorlab.score(make_submission(*ids), site_directory)["score_m"] == 18
    with pytest.raises(InputError, match="1 of the 4 times"):
        indoorlab.score(make_submission(*ids[1:]), site_directory)


def test_duplicate_trace_name_is_rejected(site_directory):
    write_trace(site_directory / "F2/a.txt")
    with pytest.raises(InputError, match=r"matches .*F1.a\.txt and .*F2.a\.txt"):
        indoorlab.score(make_submission(*ALL_IDS), site_directory)


def test_ground_truth_with_duplicate_row_is_rejected(tmp_path):
    make_submission(*ALL_IDS, ALL_IDS[0]).to_csv(tmp_path / "truth.csv", index=False)
    with pytest.raises(InputError, match=r"truth\.csv, row 8: .* repeats row 2"):
        indoorlab.score(make_submission(*ALL_IDS), tmp_path / "truth.csv")


def test_interval_for_many_traces_matches_normal_approximation(tmp_path):
    trace_count = 12_000
    predictions = make_submission(*(f"s_{index}_1000" for index in range(trace_count)))
    predictions.assign(y=0).to_csv(tmp_path / "truth.csv", index=False)
    metrics = indoorlab.score(
        predictions.assign(y=np.arange(trace_count) % 2 * 2), tmp_path / "truth.csv"
    )
    assert metrics["high"] - 1 == pytest.approx(1.96 / trace_count**0.5, rel=1e-3)
