"""Probes that score synthetic predictions, for the regression signatures of the scoring code."""

from types import SimpleNamespace
from typing import cast

import numpy as np

from indoorlab.core.serialization import Arrays
from indoorlab.papers.results.csi_outcomes import compute_csi_errors
from indoorlab.papers.results.site_outcomes import WalkTestSet
from indoorlab.traces.io.site import Floor
from indoorlab.traces.scoring.degradation import compute_degraded_errors
from indoorlab.traces.trace import Walk


def probe_csi_scoring() -> Arrays:
    """Return the outcome arrays of fixed random predictions for 2 seeds and 9 packets."""
    rng = np.random.RandomState(0)
    points, capture_indices = rng.uniform(0, 4, (5, 2)), np.array([0, 0, 0, 2, 2, 4, 4, 4, 4])
    predictions = {
        name: points[capture_indices] + rng.normal(0, 0.8, (2, len(capture_indices), 2))
        for name in ("position", "best", "centroid")
    }
    predictions["radius"] = rng.uniform(0.5, 1.5, (2, len(capture_indices)))
    return compute_csi_errors(
        "probe", predictions, capture_indices, points[capture_indices], points
    )


def probe_site_scoring() -> Arrays:
    """Return the position, segment and degradation errors of fixed random predictions on walks."""
    rng = np.random.RandomState(0)
    walks = [
        SimpleNamespace(
            times=np.arange(waypoint_count), waypoints=rng.uniform(0, 50, (waypoint_count, 2))
        )
        for waypoint_count in (3, 5)
    ]
    floors = [Floor("", level, None, []) for level in (-1, 2)]
    test_set = WalkTestSet(list(zip(floors, cast(list[Walk], walks), strict=True)))
    predictions = np.c_[rng.randint(-1, 3, 8), rng.uniform(0, 50, (8, 2))]
    segment_errors = test_set.compute_segment_errors("probe", predictions[:, 1:])
    return test_set.compute_errors("probe", predictions) | segment_errors | _probe_degradation()


def _probe_degradation() -> Arrays:
    rng = np.random.RandomState(0)
    positions, times = rng.uniform(0, 20, (9, 2)), 3.0 * np.arange(4)
    walks = [
        SimpleNamespace(name=name, times=times, waypoints=positions[offset : offset + 4])
        for offset, name in enumerate("abcdef")
    ]
    floor = Floor("", 0, None, cast(list[Walk], walks))
    truth = np.vstack([walk.waypoints for walk in floor.walks])
    fixes, track = (truth + rng.normal(0, noise_std_m, truth.shape) for noise_std_m in (3, 0.5))
    return compute_degraded_errors([(floor, walk) for walk in floor.walks], fixes, track)
