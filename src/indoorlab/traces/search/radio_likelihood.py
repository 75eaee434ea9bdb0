"""The likelihood of a walk's scans under the radio map, for any translation of its track."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from indoorlab.traces.inertial.dead_reckoning import Track
from indoorlab.traces.radio.body_shadow import apply_forward_offset
from indoorlab.traces.radio.radio_map import RadioMap, compute_match_scores
from indoorlab.traces.search.features import Features

_SCANS_PER_WINDOW = 10  # within a window, the track's shape is treated as exact
MAX_WINDOW_LAG_S, _WINDOW_DECAY_S = 45, 20
_SIMILARITY_WEIGHT = 0.3  # in a window's score

# Whitened errors within a walk are correlated, so each scan has less weight in a long walk.
_UNIT_WEIGHT_SCAN_COUNT, MIN_WEIGHT_SCAN_COUNT, _SCAN_WEIGHT_EXPONENT = 15, 60, -1.3
_MAX_WEIGHT_SCAN_COUNT = 4
# Scans that are closer together than this are redundant, so they share one scan's weight.
_INDEPENDENT_SCAN_DISTANCE_M = 2.0
_MIN_SPEED_M_S = 0.15  # time decorrelates the scans of a standing walker like this speed
_BASELINE_LENGTH_M = 15.0  # the scale of the running mean that `radio_change` subtracts
_MAX_BASELINE_SCANS = 30  # on each side
_MIN_SQUARED_DISTANCE = 0.001


@dataclass(frozen=True)
class ScanWindow:
    """Consecutive scans, scored with their centroid at each position of the radio map."""

    times: np.ndarray
    centroid: np.ndarray  # in the track's frame
    scores: np.ndarray  # (map positions,): the mean over the scans


@dataclass(frozen=True)
class RadioLikelihood:
    """The scores of a walk's scans at every position of one floor's radio map."""

    radio_map: RadioMap
    times: np.ndarray  # (scans,)
    path: np.ndarray  # (scans, 2): each scan's apparent position, in the track's frame
    match_scores: np.ndarray  # (scans, map positions): the whitened log-likelihood
    similarity: np.ndarray  # (scans, map positions)
    distance_scores: np.ndarray  # (scans, map positions): like `match_scores`, with magnitudes
    change_scores: np.ndarray  # (scans, map positions): the cosines, less their running mean
    spacing_weights: np.ndarray  # (scans,): below 1 for scans that are close together

    @classmethod
    def from_scans(
        cls, radio_map: RadioMap, vectors: np.ndarray, times: np.ndarray, track: Track
    ) -> RadioLikelihood:
        """Score `vectors` (scans, transmitters), recorded along `track` at `times` in seconds."""
        path = apply_forward_offset(track.interpolate(times), radio_map.forward_offset_m)
        cosines = radio_map.compute_whitened_cosines(vectors)
        ratios = radio_map.compute_norm_ratios(vectors)
        squared_distances = 1 + ratios * (ratios - 2 * cosines)  # relative to the scan's norm
        steps_m = np.linalg.norm(np.diff(track.interpolate(times), axis=0), axis=1)
        steps_m += track.compute_gap_s(times)  # a sensor gap counts as walking at 1 m/s
        distances_m = np.r_[0, np.maximum(steps_m, _MIN_SPEED_M_S * np.diff(times)).cumsum()]
        spacings_m = np.gradient(distances_m) if len(times) > 1 else np.full(1, np.inf)
        spacing_weights = np.minimum(spacings_m / _INDEPENDENT_SCAN_DISTANCE_M, 1)
        return cls(
            radio_map,
            times,
            path,
            compute_match_scores(cosines),
            radio_map.compute_similarity(vectors),
            -np.log(squared_distances + _MIN_SQUARED_DISTANCE),
            cosines - _build_smoothing_matrix(distances_m, spacing_weights) @ cosines,
            spacing_weights.astype(np.float32),
        )

    @cached_property
    def windows(self) -> list[ScanWindow]:
        windows, scan_count = [], len(self.times)
        window_count = max(1, round(scan_count / _SCANS_PER_WINDOW))
        for scan_indices in np.array_split(np.arange(scan_count), window_count):
            centroid = self.path[scan_indices].mean(axis=0)
            offsets = self.path[scan_indices] - centroid
            scan_xy = self.radio_map.positions + offsets[:, None]  # (scans, map positions, 2)
            scan_scores = (
                self.match_scores[scan_indices] + _SIMILARITY_WEIGHT * self.similarity[scan_indices]
            )
            position_indices = self.radio_map.position_index_raster.sample_nearest(scan_xy)
            scores = np.take_along_axis(scan_scores, position_indices, 1).mean(axis=0)
            windows.append(ScanWindow(self.times[scan_indices], centroid, scores))
        return windows

    def compute_features(
        self, scan_indices: np.ndarray, track_xy: np.ndarray, positions: np.ndarray
    ) -> Features:
        """Return the radio features of the scans in `scan_indices`, with one value per candidate.

        For each of `positions` (candidates, 2), the track is translated so that its point
        `track_xy` lies there.
        """
        scan_count = min(len(self.times), MIN_WEIGHT_SCAN_COUNT)
        scan_weight = (scan_count / _UNIT_WEIGHT_SCAN_COUNT) ** _SCAN_WEIGHT_EXPONENT
        offsets = self.path[scan_indices] - track_xy
        scan_xy = positions + offsets[:, None]  # (scans, candidates, 2)
        row_indices = scan_indices[:, None]
        bilinear_terms = self.radio_map.position_index_raster.get_bilinear_terms(scan_xy)

        def interpolate_scores(scores: np.ndarray) -> np.ndarray:
            terms = [weight * scores[row_indices, indices] for indices, weight in bilinear_terms]
            return np.sum(terms, axis=0)  # (scans, candidates)

        match_scores = interpolate_scores(self.match_scores)
        similarity = interpolate_scores(self.similarity)
        weights = self.spacing_weights[scan_indices]
        effective_count = self.spacing_weights.sum().clip(
            _MAX_WEIGHT_SCAN_COUNT, MIN_WEIGHT_SCAN_COUNT
        )
        walk_weights = weights * _UNIT_WEIGHT_SCAN_COUNT / effective_count
        return {
            "radio": scan_weight * match_scores.sum(axis=0),
            "similarity": similarity.sum(axis=0),
            "radio_direction": walk_weights @ match_scores,
            "radio_distance": weights @ interpolate_scores(self.distance_scores),
            "radio_change": weights @ interpolate_scores(self.change_scores),
            "spaced_similarity": weights @ similarity,
        }

    def score_candidates(
        self, time_s: float, track_xy: np.ndarray, positions: np.ndarray
    ) -> np.ndarray:
        """Return a coarse score for each of `positions` (candidates, 2), to select candidates by.

        It sums the windows near `time_s`, with weights that decay exponentially with their lag.
        `track_xy` is the track's position at `time_s`.
        """
        lags_s = np.abs(self._window_spans - time_s).min(axis=1)
        lags_s[(self._window_spans[:, 0] < time_s) & (time_s < self._window_spans[:, 1])] = 0
        lags_s -= lags_s.min()
        scores = np.zeros(len(positions))
        for index in np.flatnonzero(lags_s < MAX_WINDOW_LAG_S):
            window = self.windows[index]
            centroids = positions + (window.centroid - track_xy)
            position_indices = self.radio_map.position_index_raster.sample_nearest(centroids)
            scores += np.exp(-lags_s[index] / _WINDOW_DECAY_S) * window.scores[position_indices]
        return scores

    @cached_property
    def _window_spans(self) -> np.ndarray:
        """The start and stop of each window in seconds, (windows, 2)."""
        return np.array([window.times[[0, -1]] for window in self.windows])


def _build_smoothing_matrix(distances_m: np.ndarray, weights: np.ndarray) -> sparse.csr_array:
    """Return the matrix (scans, scans) of a running mean over scans at `distances_m` on a walk."""
    count = len(distances_m)
    lags = np.arange(-_MAX_BASELINE_SCANS, _MAX_BASELINE_SCANS + 1)
    neighbours = np.arange(count)[:, None] + lags
    columns = neighbours.clip(0, count - 1)
    kernel = np.exp(-np.abs(distances_m[columns] - distances_m[:, None]) / _BASELINE_LENGTH_M)
    kernel *= (weights[columns] + 1e-6) * (neighbours == columns)
    kernel /= kernel.sum(axis=1, keepdims=True)
    rows = np.arange(count).repeat(len(lags))
    return sparse.csr_array((kernel.astype(np.float32).ravel(), (rows, columns.ravel())))
