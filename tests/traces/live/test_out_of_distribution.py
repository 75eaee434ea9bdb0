"""Walks that leave the survey, lose Wi-Fi, have a faulty clock or stand still."""

import re
import warnings

import numpy as np
import pandas as pd
import pytest

import indoorlab
from indoorlab.traces.io.reader import read_trace
from tests.helpers.paths import SAVED_MODELS_DIRECTORY

MODES = ["offline", "causal", "stream"]
TRAINING_WALK_COUNT = 14


@pytest.fixture(scope="module")
def model(floor_model_path):
    return indoorlab.load(floor_model_path)


@pytest.fixture(scope="module")
def walks(mall_directory):
    """The held-out walks of floor F1."""
    paths = sorted(mall_directory.glob("F1/*/*.txt"))[TRAINING_WALK_COUNT:]
    return list(map(read_records, paths))


def read_records(path):
    """Return the fields of each record of `path`, sorted by time."""
    return sorted(line.split("\t") for line in path.read_text().splitlines() if line[0] != "#")


def shift_records(records, offset_ms):
    """Add `offset_ms` to every timestamp, including the last-seen times."""
    return [
        [str(int(field) + offset_ms) if re.fullmatch(r"\d{13}", field) else field for field in row]
        for row in records
    ]


def join_walks(*walks):
    """Return the records of consecutive `walks`, and the start of each walk in seconds."""
    records, start_times = list(walks[0]), [0.0]
    for walk in walks[1:]:
        start_ms = int(records[-1][0]) + 20
        start_times.append((start_ms - int(records[0][0])) / 1000)
        records += shift_records(walk, start_ms - int(walk[0][0]))
    return records, start_times


def rename_transmitters(records):
    return [[field.replace("02:00:", "06:00:") for field in row] for row in records]


def remove_wifi(records):
    return [row for row in records if row[1] != "TYPE_WIFI"]


@pytest.fixture
def locate_records(tmp_path):
    """A function that returns a row for each second, with its error, and the warnings."""

    def locate_in_mode(model, records, mode):
        start_ms = int(records[0][0])
        waypoints = np.array([[row[0], *row[2:]] for row in records if "WAYP" in row[1]], float)
        times_ms = np.arange(start_ms + 1000, waypoints[-1, 0], 1000).astype(int)
        with warnings.catch_warnings(record=True) as warning_records:
            warnings.simplefilter("always", UserWarning)
            if mode == "stream":
                locator = indoorlab.follow(model)
                positions = [position for row in records for position in locator.feed(row)]
                rows = pd.DataFrame(positions + locator.finish())
                times_ms = rows.time_ms
            else:
                lines = ["\t".join(row) for row in records if "WAYP" not in row[1]]
                lines += [f"{time_ms}\tTYPE_WAYPOINT\t0\t0" for time_ms in times_ms]
                (path := tmp_path / "walk.txt").write_text("\n".join(lines))
                rows = indoorlab.locate(model, path, causal=mode == "causal", waypoints=False)
        assert list(rows)[-1] == "out_of_distribution"
        x, y = (np.interp(times_ms, waypoints[:, 0], axis) for axis in waypoints.T[1:])
        rows = rows.assign(error_m=np.hypot(rows.x - x, rows.y - y))
        rows.index = (np.array(times_ms) - start_ms) / 1000
        return rows, [str(warning.message) for warning in warning_records]

    return locate_in_mode


def assert_tracked(rows):
    assert len(rows) > 5
    assert not rows.out_of_distribution.any()
    assert rows.error_m.mean() < 3
    assert rows.radius_90_m.mean() < 8


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("edit", "cause", "delay_s"),
    [(rename_transmitters, "transmitters that are not in", 7), (remove_wifi, "no new Wi-Fi", 13)],
)
def test_rows_are_marked_until_walker_returns(
    model, walks, locate_records, mode, edit, cause, delay_s
):
    records, (_, exit_s, _, return_s) = join_walks(walks[0], *map(edit, walks[1:3]), walks[3])
    rows, messages = locate_records(model, records, mode)
    assert [cause in message for message in messages] == [True], messages
    assert_tracked(rows.loc[4 : exit_s - 2])
    assert_tracked(rows.loc[return_s + 8 :])
    outside_rows = rows.loc[exit_s + delay_s : return_s - delay_s]
    assert outside_rows.out_of_distribution.all()
    # The walker may have gone straight on at 1.2 m/s, but offline it is known when they are back.
    elapsed_s = outside_rows.index - exit_s
    if mode == "offline":
        elapsed_s = np.minimum(elapsed_s, return_s - outside_rows.index)
    assert (outside_rows.radius_90_m > np.maximum(1.2 * elapsed_s, outside_rows.error_m)).all()


@pytest.mark.parametrize("mode", MODES)
def test_unsurveyed_floor_is_marked(model, mall_directory, walks, locate_records, mode):
    upper_walks = map(read_records, sorted(mall_directory.glob("F2/*/*.txt"))[:2])
    records, (_, exit_s, _, return_s) = join_walks(walks[0], *upper_walks, walks[3])
    rows, messages = locate_records(model, records, mode)
    assert messages
    assert all(re.search("out of distribution .* floor .*not surveyed", text) for text in messages)
    upper_rows = rows.loc[exit_s + 7 : return_s]
    assert upper_rows.out_of_distribution.mean() > 0.7
    assert upper_rows.radius_90_m[upper_rows.out_of_distribution == 1].min() > 15
    assert_tracked(rows.loc[return_s + 10 :])


@pytest.mark.parametrize("mode", MODES)
def test_repeated_cached_scan_counts_as_missing_wifi(model, walks, locate_records, mode):
    records, (_, stop_s) = join_walks(walks[0], remove_wifi(walks[1]))
    wifi_rows = [row for row in records if row[1] == "TYPE_WIFI"]
    last_scan = [row for row in wifi_rows if row[0] == wifi_rows[-1][0]]
    for time_ms in range(int(last_scan[0][0]) + 2000, int(records[-1][0]), 2000):
        records += [[str(time_ms), *row[1:]] for row in last_scan]
    rows, messages = locate_records(model, sorted(records), mode)
    assert ["no new Wi-Fi scan" in message for message in messages] == [True]
    assert rows.out_of_distribution.loc[stop_s + 13 :].mean() == 1


def test_stream_equals_causal_mode_through_alarm_and_recovery(model, walks, locate_records):
    records, _ = join_walks(walks[0], rename_transmitters(walks[1]), walks[3])
    expected, actual = (locate_records(model, records, mode)[0] for mode in ("causal", "stream"))
    np.testing.assert_allclose(
        actual.loc[expected.index].iloc[:, 1:], expected.iloc[:, 1:], atol=2e-3
    )


@pytest.mark.parametrize("file_name", ["v1-site.model", "v2-site.model"])
def test_saved_model_marks_unknown_transmitters(walks, locate_records, file_name):
    records, (_, exit_s) = join_walks(walks[0], rename_transmitters(walks[1]))
    rows, _ = locate_records(SAVED_MODELS_DIRECTORY / file_name, records, "stream")
    assert rows.out_of_distribution.loc[:exit_s].mean() == 0
    assert rows.out_of_distribution.loc[exit_s + 7 :].mean() == 1


@pytest.mark.parametrize("causal", [False, True])
def test_ordinary_walks_keep_their_positions_and_can_be_scored(model, mall_directory, causal):
    paths = sorted(mall_directory.glob("F1/*/*.txt"))[TRAINING_WALK_COUNT:]
    rows = indoorlab.locate(model, *paths, causal=causal, waypoints=False)
    (site_model,) = model.sites.values()
    estimates = [
        site_model.live_model.locate_trace(walk.trace, walk.times)
        if causal
        else site_model.locate_trace(walk.trace, walk.times, False)
        for walk in (read_trace(path).walk for path in paths)
    ]
    expected_xy = np.vstack([estimate.xy for estimate in estimates])
    np.testing.assert_allclose(rows[["x", "y"]], expected_xy, atol=1e-3)
    assert not rows.out_of_distribution.any()
    with pytest.warns(UserWarning, match="partial score"):
        assert indoorlab.score(rows, mall_directory, partial=True)["traces"] == len(paths)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda rows: [*shift_records(rows[:1], 100_000), *rows], "dropped records"),
        (lambda rows: shift_records(rows, -30_000), "clock stepped back by 30 s"),
    ],
    ids=["outlier", "step"],
)
def test_clock_fault_does_not_move_streamed_positions(model, walks, locate_records, edit, cause):
    records = walks[0]
    expected, _ = locate_records(model, records, "stream")
    index = next(index for index in range(2000, len(records)) if "ACCEL" in records[index][1])
    actual, messages = locate_records(model, records[:index] + edit(records[index:]), "stream")
    assert [cause in message for message in messages] == [True]
    np.testing.assert_allclose(actual.iloc[:, :6], expected.iloc[:, :6], rtol=0, atol=0.1)


def append_standstill(records, duration_s, scan_sources):
    """Append motionless sensors, and noisy scans that repeat the last of each of `scan_sources`."""
    rng, stop_ms = np.random.default_rng(0), int(records[-1][0])
    last_values = {row[1]: row[2:] for row in records if not re.search("WIFI|BEACON|UNCAL", row[1])}
    last_values |= {"TYPE_ACCELEROMETER": ["0", "0", "9.81"], "TYPE_GYROSCOPE": ["0", "0", "0.01"]}
    scans = []
    for source in scan_sources:
        wifi_rows = [row for row in source if row[1] == "TYPE_WIFI"]
        scans.append([row for row in wifi_rows if row[0] == wifi_rows[-1][0]])
    records = list(records)
    for elapsed_ms in range(20, 1000 * duration_s, 20):
        time_ms = str(stop_ms + elapsed_ms)
        records += [[time_ms, name, *values] for name, values in last_values.items()]
        if elapsed_ms % 2000 == 0:
            for row in scans[elapsed_ms * len(scans) // (1000 * duration_s)]:
                rssi = str(int(row[4]) + round(rng.normal(0, 3)))
                records.append([time_ms, *row[1:4], rssi, row[5], time_ms])
    return records


def test_position_does_not_drift_while_standing_still(model, walks, locate_records):
    records = append_standstill(walks[0], 180, walks[:1])
    rows, messages = locate_records(model, records, "stream")
    assert np.ptp(rows[["x", "y"]][-150:], axis=0).max() < 0.1
    assert rows.error_m.iloc[-1] < rows.radius_90_m.iloc[-1]
    assert messages == []


def test_position_follows_changing_scans_without_steps(model, walks, locate_records):
    end_xy = np.array([[row[2:] for row in walk if "WAYP" in row[1]][-1] for walk in walks], float)
    index = np.linalg.norm(end_xy - end_xy[0], axis=1).argmax()
    records = append_standstill(walks[0], 120, [walks[0], walks[index]])
    rows, _ = locate_records(model, records, "stream")
    assert np.linalg.norm(rows[["x", "y"]].iloc[-1] - end_xy[index]) < 8
