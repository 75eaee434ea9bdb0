"""`locate` on traces with other sampling rates, missing sensors or unknown transmitters."""

import re
import shutil
import warnings

import numpy as np
import pandas as pd
import pytest

import indoorlab
from indoorlab import InputError
from indoorlab.traces.io.reader import read_trace
from indoorlab.traces.model.multi_site_model import MultiSiteModel
from indoorlab.traces.radio.site_matching import TransmitterOverlap
from tests.helpers.site_fitting import limit_calibration
from tests.helpers.trace_edits import MOTION_SENSORS, remove_records, resample_motion

ID_COLUMN = "site_path_timestamp"


@pytest.fixture(scope="module")
def model(floor_model_path):
    return indoorlab.load(floor_model_path)


@pytest.fixture(scope="module")
def held_out_paths(mall_directory):
    return sorted(mall_directory.glob("F1/*/*.txt"))[14:]


@pytest.fixture(scope="module")
def evaluate_edit(model, held_out_paths, tmp_path_factory):
    """A function that edits the held-out traces and returns their mean error and warnings."""

    def evaluate_edited_traces(edit):
        directory = tmp_path_factory.mktemp("edited")
        for path in held_out_paths:
            (directory / path.name).write_text(edit(path.read_text()))
        with warnings.catch_warnings(record=True) as warning_records:
            warnings.simplefilter("always", UserWarning)
            rows = indoorlab.locate(model, directory, waypoints=True)
        true_positions = np.vstack([read_trace(path).walk.waypoints for path in held_out_paths])
        error = np.linalg.norm(rows[["x", "y"]] - true_positions, axis=1).mean()
        return error, [str(warning.message) for warning in warning_records]

    return evaluate_edited_traces


@pytest.fixture(scope="module")
def error_at_50_hz(evaluate_edit):
    return evaluate_edit(str)[0]


@pytest.fixture(scope="module")
def error_without_sensors(evaluate_edit):
    return evaluate_edit(lambda text: remove_records(text, MOTION_SENSORS))[0]


@pytest.mark.parametrize(
    "sampling",
    [
        {"rates_hz": 20},
        {"rates_hz": 25, "jitter": 0.8},
        {"rates_hz": 100},
        {"rates_hz": 100, "batch_ms": 100},
        {"rates_hz": 500, "jitter": 0.5},
        {"rates_hz": [200, 100, 20, 50]},
    ],
    ids=str,
)
def test_error_at_any_sampling_rate_is_close_to_error_at_50_hz(
    evaluate_edit, error_at_50_hz, sampling
):
    error, messages = evaluate_edit(lambda text: resample_motion(text, **sampling))
    assert error < error_at_50_hz + 0.3
    assert messages == []


@pytest.mark.parametrize(
    ("sensor_types", "interval", "pattern", "max_error_ratio"),
    [
        (["GYROSCOPE"], (0, 1), "no gyroscope, so it is tracked", 0.5),
        (["MAGNETIC_FIELD"], (0, 1), "no magnetometer, so it is tracked", 0.5),
        (["ROTATION_VECTOR"], (0, 1), "no rotation vector, so it is tracked", 0.5),
        (["ROTATION_VECTOR", "GYROSCOPE"], (0, 1), "no gyroscope or rotation vector, so it", 0.7),
        (["ROTATION_VECTOR"], (0.3, 1), r"no rotation vector for \d+ of its \d+ s", 0.5),
        (
            MOTION_SENSORS,
            (0.4, 1),
            r"rotation vector for \d+ of its \d+ s, so its positions there",
            1,
        ),
        (MOTION_SENSORS, (0, 0.6), "positions there are coarse", 1),
        (MOTION_SENSORS, (0.3, 0.6), "positions there are coarse", 1),
    ],
)
def test_remaining_sensors_are_used_and_missing_sensors_are_reported(
    evaluate_edit, error_without_sensors, sensor_types, interval, pattern, max_error_ratio
):
    error, messages = evaluate_edit(lambda text: remove_records(text, sensor_types, interval))
    assert error < max_error_ratio * error_without_sensors
    assert len(messages) == 6
    assert all(re.search(pattern, message) for message in messages)


def test_all_zero_sensor_is_treated_as_missing(evaluate_edit):
    result = evaluate_edit(lambda text: re.sub(r"(TYPE_GYROSCOPE)\t.*", r"\1\t0\t0\t0\t3", text))
    assert result[0] == evaluate_edit(lambda text: remove_records(text, ["GYROSCOPE"]))[0]
    assert "no gyroscope" in result[1][0]


def test_model_surveyed_at_other_rates_locates_50_hz_traces(
    mall_directory, held_out_paths, tmp_path
):
    shutil.copytree(
        mall_directory / "F1",
        tmp_path / "F1",
        ignore=lambda *_: [path.name for path in held_out_paths],
    )
    for index, path in enumerate(sorted(tmp_path.glob("F1/*/*.txt"))):
        text = resample_motion(path.read_text(), (20, 120)[index % 2], jitter=0.3)
        path.write_text(remove_records(text, MOTION_SENSORS, (0.5, 1)) if index < 2 else text)
    pattern = r"no accelerometer or .* \(1 more of the floor's traces"
    with pytest.warns(UserWarning, match=pattern), limit_calibration(5):
        model = indoorlab.survey(tmp_path, knn_trials=0, tracker_epochs=15)
    true_positions = np.vstack([read_trace(path).walk.waypoints for path in held_out_paths])
    rows = indoorlab.locate(model, *held_out_paths, waypoints=True)
    assert np.linalg.norm(rows[["x", "y"]] - true_positions, axis=1).mean() < 1


def test_causal_mode_ignores_future_sampling_rate_and_sensors(model, held_out_paths, tmp_path):
    text = remove_records(
        resample_motion(held_out_paths[0].read_text(), 30, jitter=0.5),
        ["ROTATION_VECTOR"],
        (0, 0.7),
    )
    (path := tmp_path / "walk.txt").write_text(text)
    with pytest.warns(UserWarning, match="no rotation vector"):
        full_predictions = indoorlab.locate(model, path, causal=True)
    cutoff_ms = int(full_predictions[ID_COLUMN][2].rpartition("_")[2])
    path.write_text("\n".join(row for row in text.splitlines()[2:] if int(row[:13]) <= cutoff_ms))
    with pytest.warns(UserWarning, match="no rotation vector"):
        pd.testing.assert_frame_equal(
            indoorlab.locate(model, path, causal=True), full_predictions[:3]
        )


def test_walks_of_unsurveyed_floors_are_flagged_out_of_distribution(model, mall_directory):
    paths = (
        sorted(mall_directory.glob("F2/*/*.txt"))[:3]
        + sorted(mall_directory.glob("B1/*/*.txt"))[:3]
    )
    pattern = "out of distribution for the survey"
    with pytest.warns(UserWarning, match=pattern) as warning_records:
        indoorlab.locate(model, *paths)
    assert len(warning_records) >= 5


def replace_transmitters(path, shared_count):
    """Return the trace's text with all but `shared_count` transmitter addresses replaced."""
    text = path.read_text()
    shared_macs = sorted(set(re.findall(r"TYPE_WIFI\t[^\t]*\t(\S+)", text)))[10 : 10 + shared_count]
    return re.sub(
        r"02:00:\S+", lambda mac: mac[0] if mac[0] in shared_macs else f"06{mac[0][2:]}", text
    )


@pytest.mark.parametrize("shared_count", [1, 2])
def test_trace_with_few_shared_transmitters_is_rejected(
    model, held_out_paths, tmp_path, shared_count
):
    (path := tmp_path / "far.txt").write_text(replace_transmitters(held_out_paths[0], shared_count))
    pattern = rf"far.txt: not recorded where .* only {shared_count} of its \d\d"
    with pytest.raises(InputError, match=pattern):
        indoorlab.locate(model, path)

    start_ms = read_trace(path).start_ms
    ids = [f"mall_far_{start_ms + 9000}", f"mall_far_{start_ms}"]
    pd.DataFrame({ID_COLUMN: ids}).to_csv(tmp_path / "sample.csv", index=False)
    with pytest.warns(UserWarning, match="not recorded where .* the site's centroid"):
        rows = indoorlab.locate(model, path, at=tmp_path / "sample.csv")
    assert (list(rows), rows[ID_COLUMN].tolist()) == ([ID_COLUMN, "floor", "x", "y"], ids)


def test_trace_with_five_shared_transmitters_is_flagged_out_of_distribution(
    model, held_out_paths, tmp_path
):
    (path := tmp_path / "far.txt").write_text(replace_transmitters(held_out_paths[0], 5))
    with pytest.warns(UserWarning, match="far.txt: out of distribution"):
        indoorlab.locate(model, path)


def test_beacon_only_survey_matches_trace_with_wifi_and_beacons(held_out_paths):
    trace = read_trace(held_out_paths[0]).walk.trace
    assert TransmitterOverlap.from_trace(trace, np.unique(trace.beacon_id)[:3]).is_sufficient


def test_site_with_largest_transmitter_overlap_is_selected(model, floor_model_path, held_out_paths):
    (matching_site,) = model.sites.values()
    other_site = MultiSiteModel.load(floor_model_path).sites.popitem()[1]
    trace = read_trace(held_out_paths[0]).walk.trace
    other_site.vocabulary = trace.wifi_id[[trace.wifi_rssi.argmax()]]
    two_site_model = MultiSiteModel({"other": other_site, "matching": matching_site})
    assert two_site_model.identify_site(trace) == "matching"
