"""Measures the error with degraded phone sensors, and the time of a live update.

    python -m benchmarks.phones MODEL DIRECTORY

DIRECTORY contains traces with waypoints, on which the model was not fitted.
"""

import sys
import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np

from indoorlab.traces.inertial.resampling import Sensor
from indoorlab.traces.io.reader import read_trace
from indoorlab.traces.live.measurements import get_first_scan_time
from indoorlab.traces.model.multi_site_model import MultiSiteModel
from indoorlab.traces.stream import StreamingLocator
from indoorlab.traces.trace import SENSOR_NAMES, Trace

TraceTransform = Callable[[Trace], Trace]


def filter_samples(predicate: Callable[[Sensor], np.ndarray], *names: str) -> TraceTransform:
    """Return a transform that keeps the samples in `predicate`'s mask.

    It applies to the sensors in `names`, or to all sensors if none is named.
    """
    return lambda trace: replace(
        trace,
        **{
            name: trace.sensors[name][predicate(trace.sensors[name])]
            for name in names or SENSOR_NAMES
        },
    )


def drop_sensors(*names: str) -> TraceTransform:
    """Return a transform that empties the sensors in `names`, or all sensors if none is named."""
    return filter_samples(lambda sensor: np.zeros(len(sensor.time), bool), *names)


DEGRADATIONS: dict[str, TraceTransform] = {
    "as recorded, at 50 Hz": lambda trace: trace,
    "at 25 Hz": filter_samples(lambda sensor: np.arange(len(sensor.time)) % 2 == 0),
    "no rotation vector": drop_sensors("rotation_vector"),
    "no magnetometer": drop_sensors("magnetometer"),
    "no gyroscope": drop_sensors("gyroscope"),
    "no sensors for one second in every five": filter_samples(lambda sensor: sensor.time % 5 < 4),
    "no sensors": drop_sensors(),
}


def measure_update_times_ms(locator: StreamingLocator, path: Path) -> list[float]:
    """Return the CPU time of each one-second update of the trace at `path`, including parsing."""
    lines = [line for line in path.read_bytes().splitlines(keepends=True) if line[:1].isdigit()]
    timestamps_ms = [int(line.partition(b"\t")[0]) for line in lines]
    record_seconds = np.maximum.accumulate(timestamps_ms) // 1000
    durations_ms = []
    for _, group in groupby(zip(record_seconds, lines, strict=True), lambda pair: pair[0]):
        records = b"".join(line for _, line in group)
        start_time = time.process_time()
        if predictions := locator.feed(records):
            durations_ms.append(1000 * (time.process_time() - start_time) / len(predictions))
    locator.finish()
    return durations_ms


def main(model_path: Path, directory: Path) -> None:
    model, paths = MultiSiteModel.load(model_path), sorted(directory.rglob("*.txt"))
    walks = [read_trace(path).walk for path in paths]
    site_model = model.select_site(model.identify_site(walks[0].trace))
    ground_truth = np.vstack([walk.waypoints for walk in walks])
    after_scan_mask = np.concatenate(
        [walk.times >= get_first_scan_time(walk.trace) for walk in walks]
    )
    print("| the walks | whole (m) | live (m) |\n|---|---|---|")
    for name, transform in DEGRADATIONS.items():
        queries = [(transform(walk.trace), walk.times) for walk in walks]
        offline_xy = np.vstack(
            [site_model.locate_trace(*query, at_waypoints=False).xy for query in queries]
        )
        live_xy = np.vstack([site_model.live_model.locate_trace(*query).xy for query in queries])
        errors = [
            np.linalg.norm(xy - ground_truth, axis=1)[after_scan_mask].mean()
            for xy in (offline_xy, live_xy)
        ]
        print(f"| {name} | {errors[0]:.2f} | {errors[1]:.2f} |", flush=True)

    locator = StreamingLocator(model)
    with warnings.catch_warnings(action="ignore"):
        durations_ms = np.concatenate([measure_update_times_ms(locator, path) for path in paths])
    print(
        f"\n{len(durations_ms)} live updates: {durations_ms.mean():.1f} ms of CPU on average, "
        f"and {np.quantile(durations_ms, 0.99):.1f} ms at the 99th percentile"
    )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:3]))
