"""`survey`, `locate` and `score` on user traces in Kaggle's directory layout."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest

import indoorlab
from indoorlab.cli import main
from indoorlab.traces.io.discovery import assign_fold
from tests.helpers.site_fitting import limit_calibration

ID_COLUMN = "site_path_timestamp"
FAST_SETTINGS = {"knn_trials": 0, "tracker_epochs": 6}


@pytest.fixture(scope="module")
def kaggle_directory(mall_directory, tmp_path_factory):
    """Two sites in Kaggle's layout, the second without a floor plan. Fold 0 is held out."""
    root = tmp_path_factory.mktemp("kaggle")
    for trace_path in mall_directory.glob("*/*/*.txt"):
        floor = trace_path.parts[-3]
        for site, text in (
            ("a", trace_path.read_text()),
            ("b_2", trace_path.read_text().replace("02:00", "06:00")),
        ):
            if site == "a" or floor == "F1":
                subset = "train" if assign_fold(trace_path.stem) else "truth"
                directory = root / subset / site / floor
                directory.mkdir(parents=True, exist_ok=True)
                (directory / f"{site[0]}{trace_path.name}").write_text(text)
        shutil.copytree(
            trace_path.parents[1],
            root / "metadata/a" / floor,
            ignore=shutil.ignore_patterns("path*"),
            dirs_exist_ok=True,
        )
    with limit_calibration(2):
        indoorlab.survey(root, **FAST_SETTINGS).save(root / "model")
    return root


def write_test_trace(path, output_path):
    """Write the trace at `path` in Kaggle's test format, and return its submission IDs.

    Timestamps start at zero, last-seen times stay absolute, and waypoints and floor are removed.
    """
    rows = [line.split("\t") for line in path.read_text().splitlines() if line[0] != "#"]
    start_ms = int(rows[0][0])
    shifted_rows = [[f"{int(row[0]) - start_ms:013d}", *row[1:]] for row in rows]
    output_path.write_text(
        "".join("\t".join(row) + "\n" for row in shifted_rows if row[1] != "TYPE_WAYPOINT")
    )
    return [
        f"{path.parts[-3]}_{path.stem}_{row[0]}"
        for row in shifted_rows
        if row[1] == "TYPE_WAYPOINT"
    ]


def test_two_site_submission_is_complete_and_independent_of_time_origin(kaggle_directory, tmp_path):
    trace_paths = sorted(kaggle_directory.glob("truth/*/*/*.txt"))
    (tmp_path / "test").mkdir()
    ids = [
        row_id
        for path in trace_paths
        for row_id in write_test_trace(path, tmp_path / "test" / path.name)
    ]
    sample_submission = pd.DataFrame({ID_COLUMN: ids[::-1], "floor": 0, "x": 75, "y": 75})
    sample_submission.to_csv(tmp_path / "sample.csv", index=False)
    arguments = ["locate", kaggle_directory / "model", tmp_path / "test", "--waypoints"]
    arguments += ["--at", tmp_path / "sample.csv", "-o", tmp_path / "out.csv"]
    assert main(list(map(str, arguments))) == 0
    submission = pd.read_csv(tmp_path / "out.csv")
    direct_predictions = indoorlab.locate(
        kaggle_directory / "model", kaggle_directory / "truth", waypoints=True
    )
    assert list(submission) == [ID_COLUMN, "floor", "x", "y"]
    assert submission[ID_COLUMN].tolist() == ids[::-1]
    np.testing.assert_array_equal(
        submission[["floor", "x", "y"]][::-1], direct_predictions[["floor", "x", "y"]]
    )
    scores = indoorlab.score(direct_predictions, kaggle_directory / "truth")
    assert (scores["floor_accuracy"], scores["traces"]) == (1, len(trace_paths))
    assert scores["score_m"] < 1.5


@pytest.mark.parametrize(
    ("removed_types", "warning", "expected_trace_count"),
    [
        ("WIFI", "no Wi-Fi, so", 2),
        ("ACCELEROMETER", "no motion sensors", 2),
        ("WIFI|BEACON", "; skipped", 1),
    ],
)
def test_incomplete_trace_is_flagged_or_skipped_without_affecting_others(
    kaggle_directory, tmp_path, removed_types, warning, expected_trace_count
):
    degraded_path, intact_path = sorted(kaggle_directory.glob("truth/a/*/*.txt"))[:2]
    (tmp_path / degraded_path.name).write_text(
        re.sub(rf".*TYPE_({removed_types}).*\n", "", degraded_path.read_text())
    )
    with pytest.warns(UserWarning, match=f"{degraded_path.name}.*{warning}"):
        rows = indoorlab.locate(
            kaggle_directory / "model", tmp_path / degraded_path.name, intact_path
        )
    scores = indoorlab.score(rows, kaggle_directory / "truth", partial=True)
    assert scores["traces"] == expected_trace_count
    assert scores["mean_m"] < 8


def test_only_active_site_keeps_cached_arrays(kaggle_directory):
    model = indoorlab.load(kaggle_directory / "model")
    indoorlab.locate(
        model, *(next(kaggle_directory.glob(f"truth/{site}/*/*.txt")) for site in ("a", "b_2"))
    )
    cached_sites = {
        name
        for name, site_model in model.sites.items()
        for floor in site_model.floors
        if "clearance" in vars(floor)
    }
    assert cached_sites == {"b_2"}
