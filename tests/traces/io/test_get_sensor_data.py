"""GetSensorData logs: records of each app version, timestamps, and surveys that change floor."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from indoorlab import InputError
from indoorlab.traces.io.discovery import find_floors
from indoorlab.traces.io.reader import hash_transmitter_name, read_trace
from indoorlab.traces.io.site import Floor, list_whole_walks, read_floor
from tests.helpers.app_logs import GET_SENSOR_DATA_HEADER, format_get_sensor_data

MAC = "20:23:00:00:00:1A"
RECORDS = f"""
ACCE;1.000;500.000;0.5;1.5;9.5;3
GYRO;1.002;77.000;0.1;0.2;0.3;3
MAGN;1.003;500.000;-15.0;30.0;8.0;0
PRES;1.004;500.000;976.5;3
LIGH;1.005;500.000;8.0;3
BLE4;1.500;iBeacon;BE:AC:20:23:00:02;-87;0;1;2;11111111-1111-BEAC-2023-111111111111
WIFI;2.000;500.990;net;{MAC};2417;-68
WIFI;2.000;497.990;net;20:23:00:00:00:02;5520;-81
POSI;2.500;1;49.461221;11.111590;-1;100
"""


def read_log(directory, text, name="walk.txt"):
    (directory / name).write_bytes((GET_SENSOR_DATA_HEADER + text).encode())
    return read_trace(directory / name)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_records_keep_their_units(tmp_path, newline):
    trace_file = read_log(tmp_path, RECORDS.replace("\n", newline))
    walk, trace = trace_file.walk, trace_file.walk.trace
    assert (walk.start_ms, trace.device, trace_file.repair_counts) == (1000, "SM-TEST", {})
    np.testing.assert_allclose(trace.accelerometer.values, [[0.5, 1.5, 9.5]])
    np.testing.assert_allclose(trace.gyroscope.values, [[0.1, 0.2, 0.3]], rtol=1e-6)
    np.testing.assert_allclose(trace.magnetometer.values, [[-15, 30, 8]])
    assert (trace.barometer.time.tolist(), trace.barometer.values.tolist()) == ([0.004], [[976.5]])
    assert (trace.beacon_time.tolist(), trace.beacon_rssi.tolist()) == ([0.5], [-87])
    assert trace.wifi_scan.tolist() == [1, 1]
    assert dict(zip(trace.wifi_rssi, trace.wifi_seen, strict=True)) == {-68: 1, -81: -2}
    assert (walk.times.tolist(), walk.levels.tolist()) == ([1.5], [-1])
    degrees = trace_file.projection.to_degrees(walk.waypoints)
    np.testing.assert_allclose(degrees, [[49.461221, 11.111590]], atol=1e-9, rtol=0)


@pytest.mark.parametrize(
    "fields", [f"net;{MAC};-68", f"net;{MAC};2417;-68;", f"a;b\t;{MAC};2417;-68", f";{MAC};-68"]
)
def test_wifi_layouts_and_ssids(tmp_path, fields):
    trace = read_log(tmp_path, f"WIFI;2.0;9.0;{fields}").walk.trace
    assert trace.wifi_id.tolist() == [hash_transmitter_name(MAC.encode())]
    assert trace.wifi_rssi.tolist() == [-68]


def test_beacon_layouts(tmp_path):
    text = (
        f"BLE4;1.0;iBeacon;{MAC};-70;1;2\nBLE4;2.0;Eddystone;{MAC};-71;abc;3000;20.0;5;6\n"
        "BLE4;3.0;1;2;-72\nBLE4;4.0;3;2;-73"
    )
    trace = read_log(tmp_path, text).walk.trace
    assert trace.beacon_rssi.tolist() == [-70, -71, -72, -73]
    assert trace.beacon_id[0] == trace.beacon_id[1]
    assert len(set(trace.beacon_id)) == 3


@pytest.mark.parametrize("line", [line for line in RECORDS.split() if line[:4] in "ACCE WIFI BLE4"])
def test_truncated_last_line_is_never_misread(tmp_path, line):
    expected = read_log(tmp_path, RECORDS).walk.trace
    for length in range(min(len(line), 50)):
        trace = read_log(tmp_path, RECORDS + line[:length]).walk.trace
        assert set(trace.accelerometer.values.flat) == set(expected.accelerometer.values.flat)
        assert set(trace.wifi_rssi) | set(trace.beacon_rssi) == {-68, -81, -87}


def test_samples_are_timed_by_sensor_intervals(tmp_path):
    sample_times = 1 + np.arange(200) / 50
    delivery_times = np.ceil(sample_times * 10 - 1e-9) / 10  # in batches, every 0.1 s
    # The sensor's clock jumps by 100 s in the middle, as it does while a phone sleeps.
    sensor_times = 900 + sample_times + 100 * (sample_times >= 3)
    text = "".join(
        f"ACCE;{app_s:.3f};{sensor_s:.3f};0;0;9.8;3\n"
        for app_s, sensor_s in zip(delivery_times, sensor_times, strict=True)
    )
    times = read_log(tmp_path, text).walk.trace.accelerometer.time
    np.testing.assert_allclose(times, sample_times - 1, atol=1e-9)


def test_orientation_with_either_sign_of_quaternion(tmp_path):
    attitudes = Rotation.random(50, rng=0)
    quaternions = attitudes.as_quat(canonical=True)[:, :3]
    angles = attitudes.as_euler("ZXY", degrees=True)[:, [1, 2, 0]]
    rows = np.c_[angles, quaternions * (-1) ** np.arange(50)[:, None]]
    text = "".join(
        f"AHRS;{index};{index};{';'.join(map(str, row))};3\n" for index, row in enumerate(rows)
    )
    trace = read_log(tmp_path, RECORDS + text).walk.trace
    np.testing.assert_allclose(trace.rotation_vector.values, quaternions, atol=1e-6)


def test_marks_without_positions_take_them_from_a_table(tmp_path):
    text = RECORDS.partition("POSI")[0] + "POSI;1.5;1;0.0;0.0;0;0\nPOSI;2.5;2;0.0;0.0;0;0"
    assert not len(read_log(tmp_path, text).walk.times)
    (tmp_path / "walk.waypoints.csv").write_text("x,y,floor\n1,2,3\n4,5,3\n")
    walk = read_log(tmp_path, text).walk
    assert np.c_[walk.times, walk.waypoints, walk.levels].tolist() == [
        [0.5, 1, 2, 3],
        [1.5, 4, 5, 3],
    ]


def test_log_without_records_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"walk\.txt: no readable"):
        read_log(tmp_path, "")


def test_walk_that_changes_floor_is_split_and_saved(mall_directory, tmp_path):
    walks = (read_trace(path).walk for path in sorted(mall_directory.glob("F1/*/*.txt")))
    walk = next(walk for walk in walks if len(walk.times) >= 5)
    levels = [0, 0, -1] + [-2] * (len(walk.times) - 3)
    (tmp_path / "STAIRS.TXT").write_text(format_get_sensor_data(walk, levels))
    (tmp_path / "README.txt").write_text("Logged with GetSensorData.")
    for floor_directory in find_floors(tmp_path):
        read_floor(floor_directory).save(tmp_path / f"{floor_directory.level}.floor")
    floors = list(map(Floor.load, sorted(tmp_path.glob("*.floor"))))
    assert [(floor.level, [part.name for part in floor.walks]) for floor in floors] == [
        (-2, ["STAIRS#2"]),
        (0, ["STAIRS#1"]),
    ]
    (whole_walk,), (part,) = list_whole_walks(floors), floors[0].walks
    assert whole_walk.levels.tolist() == levels
    np.testing.assert_allclose(part.times + part.start_ms / 1000, walk.times[3:], atol=1e-3)
    np.testing.assert_allclose(np.diff(part.waypoints.T), np.diff(walk.waypoints[3:].T), atol=0.01)
    assert part.times[0] == pytest.approx(1)
    assert 0 < part.trace.accelerometer.time[0] < 0.03
    assert part.trace.device == "SM-TEST"
    assert floors[0].projection == floors[1].projection is not None
