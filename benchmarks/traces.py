"""Times of trace parsing, dead reckoning and Wi-Fi kNN, on real traces if data/ has them."""

from collections import defaultdict, deque
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import signal
from sklearn.neighbors import KNeighborsRegressor

from benchmarks.timing import compare_timings
from indoorlab.traces.inertial.attitude import compute_azimuth, to_rotation_matrices
from indoorlab.traces.inertial.dead_reckoning import run_dead_reckoning
from indoorlab.traces.io.discovery import find_floors
from indoorlab.traces.io.reader import read_trace
from indoorlab.traces.io.site import read_floor
from indoorlab.traces.positioning import knn
from indoorlab.traces.radio.scans import RadioSurvey, build_vocabulary
from indoorlab.traces.simulate import write_site

NUMERIC_RECORD_TYPES = {
    f"TYPE_{name}"
    for name in ("ACCELEROMETER", "GYROSCOPE", "MAGNETIC_FIELD", "ROTATION_VECTOR", "WAYPOINT")
}
ORGANISERS_SENSOR_TYPES = ["TYPE_ROTATION_VECTOR"] + [
    f"TYPE_{sensor}{suffix}"
    for sensor in ("ACCELEROMETER", "GYROSCOPE", "MAGNETIC_FIELD")
    for suffix in ("", "_UNCALIBRATED")
]
READ_TRACE_COUNT = 20  # per site


def parse_line_by_line(path):
    """Parse the trace at `path` by splitting each line in Python, as a baseline."""
    rows = defaultdict(list)
    for line in path.read_text(encoding="utf-8").splitlines():
        fields = line.split("\t")
        if fields[1] in NUMERIC_RECORD_TYPES:
            rows[fields[1]].append([int(fields[0]), *map(float, fields[2:5])])
        elif fields[1] == "TYPE_WIFI":
            rows[fields[1]].append([fields[0], fields[3], fields[4], fields[6]])
        elif fields[1] == "TYPE_BEACON":
            rows[fields[1]].append([fields[0], "_".join(fields[2:5]), fields[6]])
    return {record_type: np.array(values) for record_type, values in rows.items()}


def parse_like_organisers(path):
    """Parse `path` like the organisers' reader, which also converts the uncalibrated sensors."""
    motion = {record_type: [] for record_type in ORGANISERS_SENSOR_TYPES}
    wifi, beacons, waypoints = [], [], []
    with path.open(encoding="utf-8") as stream:
        for line in stream:
            fields = line.strip().split("\t")
            if len(fields) < 2:
                continue
            if (rows := motion.get(fields[1])) is not None:
                rows.append([int(fields[0]), float(fields[2]), float(fields[3]), float(fields[4])])
            elif fields[1] == "TYPE_WIFI":
                wifi.append([fields[0], fields[2], fields[3], fields[4], fields[6]])
            elif fields[1] == "TYPE_BEACON":
                beacons.append([fields[0], "_".join(fields[2:5]), fields[6]])
            elif fields[1] == "TYPE_WAYPOINT":
                waypoints.append([int(fields[0]), float(fields[2]), float(fields[3])])
    return [np.array(rows) for rows in (*motion.values(), wifi, beacons, waypoints)]


def detect_steps_per_sample(trace):
    """Detect steps one sample at a time, like the organisers' routine, and return headings."""
    low_pass = signal.butter(4, 2, fs=50)
    state, window, headings = signal.lfilter_zi(*low_pass) * 9.81, deque(maxlen=22), []
    for acceleration, rotation in zip(
        trace.accelerometer.values, trace.rotation_vector.values, strict=True
    ):
        filtered_magnitude, state = signal.lfilter(
            *low_pass, [np.linalg.norm(acceleration)], zi=state
        )
        window.append(filtered_magnitude[0])
        if abs(filtered_magnitude[0] - np.mean(window)) > max(0.6, 0.4 * np.std(window)):
            headings.append(compute_azimuth(to_rotation_matrices(rotation[None])))
    return headings


def find_site_directories(temp_directory):
    """Return the malls in data/, or else a simulated mall written to `temp_directory`."""
    real_sites = [site for site in (Path("data/mall1"), Path("data/mall2")) if site.exists()]
    if not real_sites and not (temp_directory / "sim-mall").exists():
        write_site("sim-mall", temp_directory / "sim-mall")
    return [site.absolute() for site in real_sites] or [temp_directory / "sim-mall"]


def sample_trace_paths(site_directory, trace_count):
    """Return `trace_count` evenly spaced trace paths of a site, repeated if it has fewer."""
    paths = [path for floor in find_floors(site_directory) for path in floor.trace_paths]
    return [paths[index] for index in np.linspace(0, len(paths) - 1, trace_count).astype(int)]


def benchmark_reading(temp_directory):
    """Time `read_trace` against both baseline parsers, on each site."""
    baselines = [
        ("splitting lines", parse_line_by_line, 6),
        ("the organisers' algorithm", parse_like_organisers, None),
    ]
    for site in find_site_directories(temp_directory):
        paths = sample_trace_paths(site, READ_TRACE_COUNT)
        megabytes = sum(path.stat().st_size for path in paths) / 1e6
        for name, baseline, target_speedup in baselines:
            compare_timings(
                f"reading traces of {site.name}, against {name}",
                lambda paths=paths: [*map(read_trace, paths)],
                lambda paths=paths, baseline=baseline: [*map(baseline, paths)],
                megabytes, "MB", target_speedup, round_count=3,
            )  # fmt: skip


def benchmark_stages(temp_directory):
    """Time dead reckoning and Wi-Fi kNN on one floor of the first site."""
    site = find_site_directories(temp_directory)[0]
    floor_directory, label = find_floors(site)[1], f"({site.name})"
    walks = read_floor(floor_directory).walks
    traces = [walk.trace for walk in walks[:10]]
    sample_count = sum(len(trace.accelerometer.time) for trace in traces)
    compare_timings(
        f"dead reckoning {label}",
        # Each trace is copied to discard its cached motion.
        lambda: [run_dead_reckoning(replace(trace)) for trace in traces],
        lambda: [*map(detect_steps_per_sample, traces)],
        sample_count,
        "samples",
        100,
        2,
    )

    transmitter_ids = build_vocabulary([walk.trace for walk in walks])
    survey = RadioSurvey.from_walks(
        walks, [run_dead_reckoning(walk.trace) for walk in walks], transmitter_ids
    )
    vectors, is_test = survey.to_vectors(), survey.walk_indices % 5 == 0
    train_vectors, positions = vectors[np.flatnonzero(~is_test)], survey.positions[~is_test]
    queries = [
        vectors[np.flatnonzero(survey.walk_indices == walk_index)].toarray()
        for walk_index in np.unique(survey.walk_indices[is_test])
    ]
    for metric in ("cosine", "pearson", "euclidean"):
        model = knn.KnnRegressor(
            train_vectors, positions, knn.Settings(metric, neighbours=8, power=1)
        )
        baseline = KNeighborsRegressor(
            8,
            weights="distance",
            algorithm="brute",
            metric=metric.replace("pearson", "correlation"),
        )
        baseline.fit(train_vectors.toarray(), positions)
        compare_timings(
            f"Wi-Fi kNN for a floor, {metric}, trace by trace {label}",
            lambda model=model: [*map(model.predict, queries)],
            lambda baseline=baseline: [*map(baseline.predict, queries)],
            is_test.sum(), "scans", 2, round_count=2,
        )  # fmt: skip
