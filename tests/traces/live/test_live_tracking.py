"""The live mode: its filter, its streaming interface, and walks with floor transitions."""

import io
import pickle
import re
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import indoorlab
from indoorlab.cli import main
from indoorlab.traces import simulate
from indoorlab.traces.inertial.dead_reckoning import Track
from indoorlab.traces.io.discovery import find_floors
from indoorlab.traces.io.reader import read_trace
from indoorlab.traces.io.site import read_floor
from indoorlab.traces.maps.floor_plan import FloorPlan
from indoorlab.traces.model.multi_site_model import MultiSiteModel
from indoorlab.traces.model.site_model import SiteModel, TrainingBudget
from indoorlab.traces.steps import multi_floor_walks
from tests.helpers.paths import SAVED_MODELS_DIRECTORY
from tests.helpers.synthetic_motion import add_barometer

ID_COLUMN = "site_path_timestamp"
VERSION_1_MODEL_PATH = SAVED_MODELS_DIRECTORY / "v1-site.model"


@pytest.fixture(scope="module")
def floors(mall_directory):
    return list(map(read_floor, find_floors(mall_directory)))


@pytest.fixture(scope="module")
def model(floors):
    training_floors = [floor.select_folds(range(1, 5)) for floor in floors]
    return MultiSiteModel({"site": SiteModel.fit(training_floors, TrainingBudget(0, 14))})


@pytest.fixture(scope="module")
def live_model(model):
    return model.sites["site"].live_model


@pytest.fixture(scope="module")
def held_out_floors(floors):
    return [floor.select_folds([0]) for floor in floors]


@pytest.fixture(scope="module")
def trace_path(mall_directory, held_out_floors):
    return next(mall_directory.glob(f"F1/*/{held_out_floors[1].walks[0].name}.txt"))


@pytest.fixture(scope="module")
def trace_lines(trace_path):
    """Records in a phone's write order: beacons up to 1 s late, waypoints 2 s late, scans early."""
    rng, delays_ms = np.random.default_rng(0), {"BEACON": 1000, "WAYPOINT": 2000, "WIFI": -100}
    records = [line for line in trace_path.read_text().splitlines(keepends=True) if line[0] != "#"]

    def compute_write_time(line):
        time_ms, record_type = line.split("\t")[:2]
        delay_ms = delays_ms.get(record_type.removeprefix("TYPE_"), 0)
        return int(time_ms) + delay_ms * (rng.random() if record_type == "TYPE_BEACON" else 1)

    return sorted(records, key=compute_write_time)


@pytest.fixture(scope="module")
def streamed_predictions(model, trace_lines):
    return stream_records(model, trace_lines)


def stream_records(model, records):
    locator = indoorlab.follow(model)
    predictions = [prediction for record in records for prediction in locator.feed(record)]
    return predictions + locator.finish()


def test_held_out_walks_are_located_with_calibrated_radius(live_model, held_out_floors):
    errors, radii, is_floor_correct = [], [], []
    for floor in held_out_floors:
        for walk in floor.walks:
            estimate = live_model.locate_trace(walk.trace, walk.times[1:])
            is_floor_correct += list(estimate.levels == floor.level)
            errors += list(np.linalg.norm(estimate.xy - walk.waypoints[1:], axis=1))
            radii += list(estimate.radius_m)
    assert np.mean(is_floor_correct) > 0.95
    assert np.mean(errors) < 1.6
    assert np.mean(np.less_equal(errors, radii)) > 0.75
    assert np.mean(radii) < 3 * np.mean(errors)


def test_predictions_do_not_depend_on_future_records(live_model, held_out_floors):
    trace, other_trace = held_out_floors[1].walks[0].trace, held_out_floors[0].walks[0].trace
    times = np.array([2.5, 7.0, 11.3, 12.02, 20.0])
    original_estimate = live_model.locate_trace(trace, times)
    trace_prefix = trace.slice_time(-1, 12.02)
    for modified_trace in (trace_prefix, trace_prefix.concatenate(other_trace, 12.03)):
        modified_estimate = live_model.locate_trace(modified_trace, times)
        np.testing.assert_array_equal(modified_estimate.rows[:4], original_estimate.rows[:4])
        np.testing.assert_array_equal(
            modified_estimate.radius_m[:4], original_estimate.radius_m[:4]
        )
        assert np.linalg.norm(modified_estimate.xy[4] - original_estimate.xy[4]) > 1


def test_prediction_does_not_depend_on_other_query_times(live_model, held_out_floors):
    trace, times = held_out_floors[1].walks[0].trace, np.array([9.4, 3.3, 15.0, 3.7])
    batch_rows = live_model.locate_trace(trace, times).rows
    np.testing.assert_array_equal(live_model.locate_trace(trace, times[:1]).rows, batch_rows[:1])


def test_streamed_predictions_equal_predictions_from_complete_file(
    live_model, trace_path, streamed_predictions
):
    parsed_trace = read_trace(trace_path)
    seconds = np.arange(1, int(parsed_trace.walk.trace.duration) + 1)
    expected = live_model.locate_trace(parsed_trace.walk.trace, seconds * 1.0)
    actual = np.array(streamed_predictions)
    np.testing.assert_array_equal(actual[:, 0], parsed_trace.start_ms + 1000 * seconds)
    np.testing.assert_allclose(actual[:, 1:5], np.c_[expected.rows, expected.radius_m], atol=1e-3)


def test_prediction_latency_is_below_200_ms(model, trace_lines):
    locator, latencies_ms = indoorlab.follow(model), []
    for line in trace_lines[:3000]:
        latencies_ms += [int(line[:13]) - prediction.time_ms for prediction in locator.feed(line)]
    assert len(latencies_ms) > 10
    assert 0 < min(latencies_ms) <= max(latencies_ms) < 200


@pytest.mark.parametrize(
    "convert_lines",
    [
        lambda lines: [line.rstrip().split("\t") for line in lines],
        lambda lines: ["".join(sorted(lines, key=lambda line: line.split("\t")[1]))],
        lambda lines: ["".join(lines).replace(".", ",").replace("\n", "\r\n").encode()],
        lambda lines: ["".join(lines[:700]).rstrip() + "".join(lines[700:])],
        lambda lines: [
            "1" + lines[9],
            *lines[:900],
            "9" + lines[900],
            "?\tTYPE_WIFI\t",
            *lines[900:],
        ],
    ],
    ids=["fields", "by type", "commas", "joined lines", "corrupt timestamps"],
)
def test_stream_accepts_every_record_representation(
    model, trace_lines, streamed_predictions, convert_lines
):
    assert stream_records(model, convert_lines(trace_lines)) == streamed_predictions


def test_stream_warns_about_unsorted_records_and_missing_sensors(model, trace_lines):
    radio_lines = [line for line in trace_lines if "WIFI" in line or "BEACON" in line]
    motion_lines = sorted(set(trace_lines) - set(radio_lines))
    pattern = "no new Wi-Fi scan|sort the trace"
    with pytest.warns(UserWarning, match=pattern) as warning_records:
        stream_records(model, ["".join(motion_lines), "".join(radio_lines)])
    assert len(warning_records) == 2
    with pytest.warns(UserWarning, match="no motion sensors"):
        assert len(stream_records(model, radio_lines)) > 20


def test_time_and_memory_per_prediction_do_not_grow_with_walk_length(model, trace_lines):
    locator, cpu_times_s, state_sizes = indoorlab.follow(model), [], []
    span_ms = int(trace_lines[-1][:13]) - int(trace_lines[0][:13]) + 20
    for repetition in range(5):
        text = "".join(
            f"{int(line[:13]) + repetition * span_ms}{line[13:]}" for line in trace_lines
        )
        start_time = time.process_time()
        prediction_count = len(locator.feed(text))
        cpu_times_s.append((time.process_time() - start_time) / prediction_count)
        state_sizes.append(len(pickle.dumps((locator._buffer, locator._belief.patches))))
    assert min(cpu_times_s[-2:]) < 2 * cpu_times_s[1]
    assert state_sizes[-1] < 1.5 * state_sizes[1]


def test_locate_command_prints_and_saves_one_row_per_second(
    model, trace_path, streamed_predictions, tmp_path, monkeypatch, capsys
):
    model.save(tmp_path / "model")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(trace_path.read_bytes())))
    command = ["locate", str(tmp_path / "model"), "-"]
    assert main([*command, "--causal", "-o", str(tmp_path / "out.csv")]) == 0
    assert capsys.readouterr().out == (tmp_path / "out.csv").read_text()
    rows = pd.read_csv(tmp_path / "out.csv", index_col=ID_COLUMN)
    assert list(rows) == ["floor", "x", "y", "radius_90_m", "out_of_distribution"]
    np.testing.assert_array_equal(rows, np.array(streamed_predictions)[:, 1:])
    assert (main(command), main([*command, "--causal"])) == (1, 1)
    assert re.search("with --causal\n.*not a trace", capsys.readouterr().err)


@pytest.mark.slow
def test_locate_command_prints_predictions_before_end_of_input(trace_lines):
    script = "import sys; from indoorlab.cli import main; sys.exit(main())"
    command = [sys.executable, "-c", script, "locate", VERSION_1_MODEL_PATH, "-", "--causal"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as process:
        process.stdin.write("".join(trace_lines[:900]))
        process.stdin.flush()
        assert len([process.stdout.readline() for _ in range(4)][-1].split(",")) == 6
        process.stdout.close()  # Close the pipe early, as `head` does.
        process.stdin.write("".join(trace_lines[900:1400]))
        process.stdin.close()
        assert (process.wait(), process.stderr.read()) == (0, "")


def test_version_1_model_supports_causal_mode(trace_path):
    rows = indoorlab.locate(VERSION_1_MODEL_PATH, trace_path, causal=True)
    walk = read_trace(trace_path).walk
    assert np.linalg.norm(rows[["x", "y"]] - walk.waypoints, axis=1)[1:].mean() < 4


@pytest.mark.parametrize("causal", [True, False])
def test_floor_transition_is_tracked_and_reported(model, escalator_walks, causal):
    for path, levels in escalator_walks.items():
        with pytest.warns(UserWarning, match=r"changed floors, from \w+ to \w+ by \d+ s$"):
            rows = indoorlab.locate(model, path, causal=causal)
        assert rows.floor.tolist()[1:] == levels.tolist()[1:]
        residuals = rows[["x", "y"]] - read_trace(path).walk.waypoints
        assert np.linalg.norm(residuals, axis=1)[1:].mean() < 2.5


@pytest.mark.parametrize("causal", [True, False])
def test_barometer_tells_a_floor_transition_that_no_scan_shows(model, escalator_walks, causal):
    path, levels = next(iter(escalator_walks.items()))
    walk, site_model = read_trace(path).walk, model.sites["site"]
    index = np.flatnonzero(np.diff(levels))[0]
    time = np.arange(0, walk.trace.duration, 0.2)
    trace = add_barometer(walk.trace, time, 4.5 * np.interp(time, walk.times, levels))
    early_trace = trace.slice_time(-1, walk.times[index])
    trace = replace(early_trace, barometer=trace.barometer, **trace.sensors)
    times = walk.times[[index, index + 2]]
    if causal:
        estimate = site_model.live_model.locate_trace(trace, times)
    else:
        estimate = site_model.locate_trace(trace, times, at_waypoints=False)
    assert estimate.levels.tolist() == levels[[index, index + 2]].tolist()
    assert np.linalg.norm(estimate.xy - walk.waypoints[[index, index + 2]], axis=1).max() < 15


def test_compass_map_is_saved_and_streams_like_the_file(model, trace_path, trace_lines, tmp_path):
    site_model = model.sites["site"]
    parameters = replace(site_model.live_parameters, has_compass_map=True, step_scale=0.9)
    MultiSiteModel({"site": replace(site_model, live_parameters=parameters)}).save(tmp_path / "m")
    loaded_model, walk = MultiSiteModel.load(tmp_path / "m"), read_trace(trace_path).walk
    live_model = loaded_model.sites["site"].live_model
    assert live_model.has_compass_map
    assert loaded_model.sites["site"].live_parameters.step_scale == 0.9
    streamed_xy = np.array(stream_records(loaded_model, ["".join(trace_lines)]))[:, 2:4]
    seconds = np.arange(1.0, len(streamed_xy) + 1)
    estimate = live_model.locate_trace(walk.trace, seconds)
    np.testing.assert_allclose(streamed_xy, estimate.xy, atol=1e-3)
    residuals = Track(seconds, estimate.xy).interpolate(walk.times) - walk.waypoints
    assert np.linalg.norm(residuals[1:], axis=1).mean() < 3


@pytest.fixture(scope="module")
def escalator_walks(simulated_mall, tmp_path_factory):
    building, _ = simulated_mall
    return simulate.write_escalator_walks(building, tmp_path_factory.mktemp("escalator"), 3)


def test_stream_reports_floor_transition_without_floor_plan_offset(
    model, escalator_walks, monkeypatch
):
    monkeypatch.setattr(FloorPlan, "compute_offset", lambda *_: None)
    path, levels = next(iter(escalator_walks.items()))
    lines = sorted(line for line in path.read_text().splitlines() if line[0] != "#")
    with pytest.warns(UserWarning, match="changed floors"):
        predictions = stream_records(model, ["\n".join(lines)])
    assert (predictions[5].floor, predictions[-1].floor) == (levels[0], levels[-1])
    assert np.linalg.norm(predictions[-1][2:4] - read_trace(path).walk.waypoints[-1]) < 3


@pytest.mark.parametrize(
    ("removed_type", "warning"), [("WIFI", "no Wi-Fi"), ("ACCEL", "no motion")]
)
def test_trace_without_wifi_or_accelerometer_is_tracked_with_warning(
    model, trace_path, tmp_path, removed_type, warning
):
    degraded_path = tmp_path / trace_path.name
    degraded_path.write_text(re.sub(f".*TYPE_{removed_type}.*\n", "", trace_path.read_text()))
    with pytest.warns(UserWarning, match=f"{warning}|changed floors") as warning_records:
        rows = indoorlab.locate(model, degraded_path, causal=True)
    assert warning in str(warning_records[0].message)
    errors = np.linalg.norm(rows[["x", "y"]] - read_trace(trace_path).walk.waypoints, axis=1)
    assert errors[2:].mean() < 8  # The centroid baseline's error is 17 m.


def test_joined_walks_meet_on_adjacent_floors_and_preserve_records(held_out_floors):
    walks = {walk.name: walk for floor in held_out_floors for walk in floor.walks}
    pairs = multi_floor_walks.join_walk_pairs(held_out_floors, max_count=3)
    assert len({name for pair in pairs for name in pair.source_names}) == 2 * len(pairs) > 0
    for pair in pairs:
        first_walk, second_walk = (walks[name] for name in pair.source_names)
        end, start = pair.ground_truth[len(first_walk.times) - 1 :][:2]
        assert (abs(end[0] - start[0]), np.linalg.norm(end[1:] - start[1:]) < 10) == (1, True)
        delay_s = pair.times[-1] - second_walk.times[-1]
        trace_suffix = pair.trace.slice_time(delay_s - 1, np.inf)
        np.testing.assert_allclose(
            trace_suffix.wifi_seen - delay_s, second_walk.trace.wifi_seen, atol=1e-9
        )
        np.testing.assert_array_equal(
            trace_suffix.gyroscope.values, second_walk.trace.gyroscope.values
        )


@pytest.mark.parametrize("causal", [True, False])
def test_predictions_are_identical_on_one_and_two_cores(model, trace_path, monkeypatch, causal):
    paths, predictions = sorted(trace_path.parent.glob("*"))[:2], []
    for core_count in "12":
        monkeypatch.setenv("INDOORLAB_CORES", core_count)
        model.sites["site"].clear_cache()
        predictions.append(indoorlab.locate(model, *paths, causal=causal))
    pd.testing.assert_frame_equal(*predictions, check_exact=True)
