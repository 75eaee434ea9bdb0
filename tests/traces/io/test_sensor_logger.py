"""Sensor Logger's containers and platforms, and the tables that give a log's ground truth."""

import json
import shutil

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from indoorlab import InputError
from indoorlab.traces.inertial.attitude import to_rotation_matrices
from indoorlab.traces.io.discovery import find_floors, index_traces
from indoorlab.traces.io.reader import read_trace
from indoorlab.traces.io.stream_decoder import StreamDecoder

START_NS = 1_700_000_000 * 10**9
TIMES_S = 0.5 + np.arange(20) / 2
# The phone's top edge points east, and is raised by 30 degrees.
PITCH = np.radians(30)
PHONE_TO_WORLD = np.array(
    [[0, np.cos(PITCH), -np.sin(PITCH)], [-1, 0, 0], [0, np.sin(PITCH), np.cos(PITCH)]]
)
GRAVITY, USER_ACCELERATION = 9.80665 * PHONE_TO_WORLD[2], np.array([0.1, 0.2, 0.3])
PLATFORMS = ("android", "ios", "standardised ios")


def build_rows(platform):
    """Return (sensor, seconds elapsed, values) rows with the signs of the app's documentation."""
    sign = -1 if platform == "ios" else 1
    # On iOS yaw is 0 when the x axis points north. Here that axis points south.
    yaw, pitch = {"android": (np.pi / 2, -PITCH), "ios": (np.pi, PITCH)}.get(
        platform, (-np.pi, -PITCH)
    )
    attitude = Rotation.from_euler("ZX", [-np.pi / 2 if platform == "android" else np.pi, PITCH])
    quaternion = dict(zip(("qx", "qy", "qz", "qw"), attitude.as_quat().tolist(), strict=True))
    vectors = {
        "Accelerometer": sign * USER_ACCELERATION,
        "Gravity": sign * GRAVITY,
        "Gyroscope": np.array([1.0, 2.0, 3.0]),
        "Magnetometer": np.array([-20.0, -15.0, -35.0]),
    }
    if platform == "android":
        vectors["TotalAcceleration"] = GRAVITY + USER_ACCELERATION
    sensors = {
        name: dict(zip("zyx", xyz[::-1].tolist(), strict=True)) for name, xyz in vectors.items()
    }
    sensors["Orientation"] = {"yaw": yaw, "roll": 0.0, "pitch": pitch, **quaternion}
    sensors["Barometer"] = {"relativeAltitude": 0.0, "pressure": 1003.5}
    rows = [(name, time_s, values) for name, values in sensors.items() for time_s in TIMES_S]
    address = (
        "DB:08:D3:33:38:EF" if platform == "android" else "12345678-1234-1234-1234-123456789012"
    )
    rows += [("Bluetooth", 0.6, {"rssi": rssi, "id": address}) for rssi in (-79, None)]
    if platform == "android":
        for index, time_s in enumerate((1.0, 1.002, 5.0)):
            values = {"ssid": "a, b", "bssid": f"00:00:00:00:00:0{index % 2}", "level": -50 - index}
            rows.append(("WiFi", time_s, values))
    return rows + [
        ("Annotation", t, {"text": text}) for t, text in ((1, "NA"), (4, "07"), (9, "lift"))
    ]


def to_time_ns(time_s):
    return START_NS + round(1e9 * time_s)


def write_export(path, platform="android"):
    """Write a directory of CSV files, an archive, JSON or pushed messages, by the suffix."""
    rows = build_rows(platform)
    if path.suffix == ".jsonl":
        readings = [
            {"name": name.lower(), "time": to_time_ns(time_s), "values": values}
            for name, time_s, values in sorted(rows, key=lambda row: row[1])
        ]
        messages = [
            {"messageId": index, "sessionId": "a", "payload": readings[start : start + 25]}
            for index, start in enumerate(range(0, len(readings), 25))
        ]
        path.write_text("".join(json.dumps(message) + "\n" for message in messages))
        return path
    objects = [
        {"sensor": name, "time": to_time_ns(time_s), "seconds_elapsed": time_s, **values}
        for name, time_s, values in rows
    ]
    metadata = {"device name": "Pixel 9", "platform": platform.split()[-1]}
    objects.append(
        {"sensor": "Metadata", **metadata, "standardisation": str(" " in platform).lower()}
    )
    objects = [
        {key: "" if cell is None else str(cell) for key, cell in row.items()} for row in objects
    ]
    if path.suffix == ".json":
        path.write_text(json.dumps(objects, indent=1))
        return path
    (directory := path.with_suffix("")).mkdir()
    (directory / "Light.csv").touch()
    for row in objects:
        table_path = directory / f"{row.pop('sensor')}.csv"
        with table_path.open("a") as stream:
            stream.write("" if stream.tell() else ",".join(row) + "\n")
            stream.write(
                ",".join(f'"{cell}"' if "," in cell else cell for cell in row.values()) + "\n"
            )
    if path.suffix == ".zip":
        shutil.make_archive(directory, "zip", directory)
        shutil.rmtree(directory)
    return path


@pytest.mark.parametrize("platform", PLATFORMS)
@pytest.mark.parametrize("suffix", ["", ".zip", ".json", ".jsonl"])
def test_every_platform_gives_android_axes(tmp_path, platform, suffix):
    walk = read_trace(write_export(tmp_path / f"walk{suffix}", platform)).walk
    trace = walk.trace
    assert (walk.name, walk.start_ms) == ("walk", START_NS // 10**6 + 500)
    assert trace.device == ("" if suffix == ".jsonl" else "Pixel 9")
    np.testing.assert_allclose(trace.accelerometer.time, TIMES_S - 0.5)
    np.testing.assert_allclose(trace.accelerometer.values[-1], GRAVITY + USER_ACCELERATION, 1e-6)
    np.testing.assert_allclose(trace.gyroscope.values[0], [1, 2, 3])
    np.testing.assert_allclose(trace.magnetometer.values[0], [-20, -15, -35])
    matrices = to_rotation_matrices(trace.rotation_vector.values)
    np.testing.assert_allclose(matrices[-1], PHONE_TO_WORLD, atol=1e-5)
    assert (trace.barometer.values[0], trace.beacon_rssi.tolist()) == (1003.5, [-79])
    assert trace.wifi_scan.tolist() == ([0.502, 0.502, 4.5] if platform == "android" else [])


@pytest.mark.parametrize("platform", PLATFORMS)
def test_pushed_messages_stream_as_the_file_reads(tmp_path, platform):
    path, decoder = write_export(tmp_path / "walk.jsonl", platform), StreamDecoder()
    lines = [b'{"payload": [{"name": "test", "time": 1}]}', *path.read_bytes().splitlines(), b"{"]
    records = b"".join(part for line in lines for part in decoder.decode_lines(line))
    (tmp_path / "records.txt").write_bytes(records)
    actual = read_trace(tmp_path / "records.txt").walk.trace.to_arrays()
    for name, expected in read_trace(path).walk.trace.to_arrays().items():
        np.testing.assert_allclose(actual[name], expected, atol=1e-6, err_msg=name)


def test_exports_are_not_streamed(tmp_path):
    with pytest.raises(InputError, match="cannot be streamed"):
        list(StreamDecoder().decode_lines(write_export(tmp_path / "walk.json").read_bytes()))


def test_damaged_exports_name_the_file(tmp_path):
    for name in ("a.json", "b.zip"):
        path = write_export(tmp_path / name)
        path.write_bytes(path.read_bytes()[:-40])
        with pytest.raises(InputError, match=f"{name}: not a readable Sensor Logger export"):
            read_trace(path)
    intact_path = write_export(tmp_path / "c.json")
    (tmp_path / "c.waypoints.csv").write_text("time_s,x,y\n1,0,0\n3,2,0\n")
    with pytest.warns(UserWarning, match="skipped") as records:
        (floor,) = find_floors(tmp_path)
    assert (floor.trace_paths, len(records)) == ([intact_path], 2)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("walk.waypoints.csv", "time_s,x,y,floor\n9,5,6,-1\n1,1,2,0\n4,3,4,0\n"),
        ("WALK.waypoints.CSV", "X (m);Y (m);Floor\n1;2;F1\n3,0;4;F1\n5;6;B1\n"),
        (
            "walk.waypoints.csv",
            "time,x,y,floor\n1700000001000,1,2,0\n1700000004000,3,4,0\n1700000009000,5,6,-1\n",
        ),
        ("landmarks.csv", "name,x,y,floor\nLift,5,6,-1\nNA,1,2,0\nunused,9,9,9\n07,3,4,0\n"),
    ],
)
def test_tables_of_waypoints(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    walk = read_trace(write_export(tmp_path / "walk.zip")).walk
    assert (walk.times.tolist(), walk.levels.tolist()) == ([0.5, 3.5, 8.5], [0, 0, -1])
    assert walk.waypoints.tolist() == [[1, 2], [3, 4], [5, 6]]


@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        ("x,y\n1,2\n3,4\n", r"has 2 rows, but .*walk has 3 marks"),
        ("time_s,x,y\n1000,1,2\n", "a waypoint at 999.5 s, but lasts"),
        ("time_s,lat,lon\n1,120,30\n", "a latitude is outside"),
        ("time_s,x,y,floor\n1,1,2,attic\n", "row 2: floor is 'attic'"),
    ],
)
def test_invalid_tables_of_waypoints(tmp_path, text, pattern):
    (tmp_path / "walk.waypoints.csv").write_text(text)
    with pytest.raises(InputError, match=pattern):
        read_trace(write_export(tmp_path / "walk"))


def test_directory_of_exports_is_a_survey(tmp_path):
    paths = [write_export(tmp_path / name) for name in ("a.zip", "a", "b.json")][1:]
    with pytest.raises(InputError, match=r"give them in a\.waypoints\.csv"):
        find_floors(tmp_path)
    (tmp_path / "landmarks.csv").write_text("name,lat,lon,floor\nNA,49,11,2\n07,49.00002,11,2\n")
    (floor,) = find_floors(tmp_path)
    assert (floor.level, floor.trace_paths) == (2, paths)
    assert list(index_traces([tmp_path]).values()) == paths
    assert list(index_traces([paths[0]])) == ["a"]


def test_distant_logs_are_separate_sites(tmp_path):
    for name, latitude in (("north", 50), ("south", 49)):
        (tmp_path / name).mkdir()
        write_export(tmp_path / name / "walk.json")
        text = f"name,lat,lon\nNA,{latitude},11\n07,{latitude}.00002,11\n"
        (tmp_path / name / "landmarks.csv").write_text(text)
    sites = [(floor.site, floor.projection.latitude) for floor in find_floors(tmp_path)]
    assert sites == [("north", 50), ("south", 49)]
