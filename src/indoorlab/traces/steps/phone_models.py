"""The experiment on Finding 6: training on the test walk's phone model, against on another.

The solution is the paper's kNN and learned tracker, fused by Equation 2 on the true floor. Each
phone model trains on the same routes and is tested on the same routes, so a difference in quality
between the phones counts on both sides.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from indoorlab.core.serialization import Arrays
from indoorlab.traces.builtin_solutions import OTHER_PHONE, SAME_PHONE, SAME_PHONE_CONTROL
from indoorlab.traces.fusion.least_squares import fuse_track
from indoorlab.traces.inertial.dead_reckoning import Track
from indoorlab.traces.inertial.learned_tracker import LearnedTracker
from indoorlab.traces.io.site import Floor
from indoorlab.traces.positioning import knn
from indoorlab.traces.radio.scans import RadioSurvey, Readings, build_vocabulary
from indoorlab.traces.trace import Walk

STIFFNESS = 100.0  # the weight of the track in Equation 2, which is not tuned


@dataclass(frozen=True)
class _PhoneSolution:
    """A tracker and each floor's kNN, trained on the walks of one phone model."""

    vocabulary: np.ndarray
    tracker: LearnedTracker
    regressors: dict[int, knn.KnnRegressor]  # by level

    @classmethod
    def fit(cls, floors: list[Floor], device: str, epochs: int, seed: int) -> _PhoneSolution:
        """Train on the walks by `device`. `seed` sets the order in which the tracker gets them."""
        walks_by_level = {floor.level: _select_walks(floor, device) for floor in floors}
        walks = [walk for floor_walks in walks_by_level.values() for walk in floor_walks]
        vocabulary = build_vocabulary([walk.trace for walk in walks])
        order = np.random.RandomState(seed).permutation(len(walks))
        tracker, regressors = LearnedTracker.fit([walks[index] for index in order], epochs), {}
        for level, floor_walks in walks_by_level.items():
            if floor_walks:
                tracks = [tracker(walk.trace) for walk in floor_walks]
                survey = RadioSurvey.from_walks(floor_walks, tracks, vocabulary)
                regressors[level] = knn.KnnRegressor(
                    survey.to_vectors(), survey.positions, knn.Settings()
                )
        return cls(vocabulary, tracker, regressors)

    def predict_rows(self, walk: Walk, level: int) -> np.ndarray:
        """Return `level`, x and y at each waypoint time of `walk`, (times, 3)."""
        readings = Readings.from_trace(walk.trace, self.vocabulary).ensure_scan()
        fixes = Track(readings.scan_times, self.regressors[level].predict(readings.to_vectors()))
        positions = fuse_track(fixes, self.tracker(walk.trace), walk.times, STIFFNESS)
        return np.c_[np.full(len(positions), level), positions]


def _select_walks(floor: Floor, device: str) -> list[Walk]:
    return [w for w in floor.walks if w.trace.device == device and len(w.trace.wifi_id)]


def compare_phone_models(
    training_floors: list[Floor], test_floors: list[Floor], epochs: int
) -> tuple[list[str], Arrays]:
    """Predict each test walk from each of two phone models' training walks.

    Only floors that both models surveyed are tested. Nothing is, unless there are exactly two.

    Returns:
        The names of the tested walks, and each method's floor level, x and y at their waypoints.
    """
    devices = sorted({walk.trace.device for floor in training_floors for walk in floor.walks})
    shared_levels = {
        floor.level
        for floor in training_floors
        if all(_select_walks(floor, device) for device in devices)
    }
    test_walks = [
        (floor.level, walk)
        for floor in test_floors
        for walk in floor.walks
        if floor.level in shared_levels and walk.trace.device in devices
    ]
    if len(devices) != 2 or not test_walks:
        return [], {}
    predictions: dict[str, dict[int, np.ndarray]] = defaultdict(dict)
    for device in devices:
        solution, control = (
            _PhoneSolution.fit(training_floors, device, epochs, seed) for seed in (0, 1)
        )
        for index, (level, walk) in enumerate(test_walks):
            if walk.trace.device == device:
                predictions[SAME_PHONE][index] = solution.predict_rows(walk, level)
                predictions[SAME_PHONE_CONTROL][index] = control.predict_rows(walk, level)
            else:
                predictions[OTHER_PHONE][index] = solution.predict_rows(walk, level)
    return [walk.name for _, walk in test_walks], {
        method: np.vstack([rows[index] for index in range(len(test_walks))])
        for method, rows in predictions.items()
    }
