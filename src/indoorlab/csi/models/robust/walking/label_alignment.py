"""Alignment of the walks' position labels, whose clock may be offset from that of the CSI.

Similar packets of two walks were recorded at one position. So the difference of their labels, along
each walk's direction of travel, measures the walks' lags. These are solved for jointly, by
Gauss-Newton steps on a Cauchy loss.
"""

from dataclasses import dataclass

import numpy as np

from indoorlab.csi.data.dataset import subsample_evenly
from indoorlab.csi.data.packets import Survey
from indoorlab.csi.models.robust.walking import averaging

MAX_REFERENCES, MAX_QUERIES, _NEIGHBOUR_COUNT = 6000, 3000, 3
_QUERY_CHUNK_SIZE = 500
_ITERATION_COUNT = 12
_VELOCITY_SPAN_M = 0.25  # on each side of a central difference
_LAG_PRIOR_STD_M = 0.3
_CORRELATION_LENGTH_M = 1.0  # the matches along this much of a walk count as one observation
_MIN_RESIDUAL_SCALE_M = 0.01
_CANDIDATE_LAGS_M = np.linspace(-1.5, 1.5, 61)


@dataclass(frozen=True)
class _Tracks:
    """The labels of a survey as continuous functions of the nominal distance along each walk."""

    walk_indices: np.ndarray  # (packets,)
    distances_m: np.ndarray  # (packets,): increasing, also from one walk to the next
    limits_m: np.ndarray  # (packets, 2): the first and last distance of the packet's stretch
    positions: np.ndarray  # (packets,): x + iy in metres

    @classmethod
    def from_survey(cls, survey: Survey) -> _Tracks:
        speed_m_per_row = averaging.estimate_speed(survey)
        row_steps = [steps for _, steps in averaging.iter_capture_steps(survey.packets)]
        walk_indices = np.repeat(range(len(row_steps)), [len(steps) for steps in row_steps])
        steps_m = np.concatenate(row_steps) * speed_m_per_row
        distances_m = np.cumsum(steps_m)
        # No label is interpolated between two walks, or across a held-out stretch.
        gap_mask = steps_m > max(_CORRELATION_LENGTH_M, 4 * float(np.median(steps_m)))
        stretch_indices = walk_indices + np.cumsum(gap_mask)
        first_rows = np.searchsorted(stretch_indices, stretch_indices)
        last_rows = np.searchsorted(stretch_indices, stretch_indices, side="right") - 1
        limits_m = distances_m[np.column_stack([first_rows, last_rows])]
        return cls(walk_indices, distances_m, limits_m, survey.positions @ [1, 1j])

    def shift_positions(self, lags_m: np.ndarray) -> np.ndarray:
        """Return each packet's label from further along its walk, by `lags_m` (walks,)."""
        distances_m = np.clip(self.distances_m + lags_m[self.walk_indices], *self.limits_m.T)
        return np.interp(distances_m, self.distances_m, self.positions)


def align_labels(survey: Survey, features: np.ndarray) -> np.ndarray:
    """Return the positions of `survey`, with every walk shifted to the walks' mean lag.

    A lag that all walks share is kept, because it may be the offset between the antenna and the
    labelled point, and later ground truth has it too.

    Args:
        survey: The walks. A single walk is returned unchanged.
        features: Each packet's features, (packets, features), which vary smoothly with position.
    """
    tracks = _Tracks.from_survey(survey)
    query_rows, match_rows = _match_other_walks(features, tracks.walk_indices)
    if not len(query_rows):
        return survey.positions
    lags_m = _solve_lags(tracks, query_rows, match_rows)
    positions = tracks.shift_positions(lags_m - lags_m[tracks.walk_indices].mean())
    return np.column_stack([positions.real, positions.imag])


def align_to_predictions(survey: Survey, predicted_positions: np.ndarray) -> np.ndarray:
    """Return the positions of `survey`, each walk at the lag that best fits its predictions."""
    tracks = _Tracks.from_survey(survey)
    walk_count, predictions = tracks.walk_indices[-1] + 1, predicted_positions @ [1, 1j]
    total_errors_m = [
        np.bincount(
            tracks.walk_indices,
            np.abs(tracks.shift_positions(np.full(walk_count, lag_m)) - predictions),
        )
        for lag_m in _CANDIDATE_LAGS_M
    ]
    positions = tracks.shift_positions(_CANDIDATE_LAGS_M[np.argmin(total_errors_m, axis=0)])
    return np.column_stack([positions.real, positions.imag])


def _match_other_walks(features: np.ndarray, walk_indices: np.ndarray) -> np.ndarray:
    """Return (2, matches) rows: packets, and their nearest neighbours in other walks."""
    rows = np.arange(len(features))
    reference_rows = subsample_evenly(rows, MAX_REFERENCES)
    query_rows = subsample_evenly(rows, MAX_QUERIES)
    references = features[reference_rows]
    half_norms = np.vecdot(references, references) / 2
    neighbour_count = min(_NEIGHBOUR_COUNT, len(references))
    matches = []
    for chunk in np.array_split(query_rows, -(-len(query_rows) // _QUERY_CHUNK_SIZE)):
        dissimilarity = half_norms - features[chunk] @ references.T
        dissimilarity[walk_indices[chunk, None] == walk_indices[reference_rows]] = np.inf
        indices = dissimilarity.argpartition(neighbour_count - 1)[:, :neighbour_count]
        matches.append([chunk.repeat(neighbour_count), reference_rows[indices.ravel()]])
    pairs = np.hstack(matches)
    return pairs[:, walk_indices[pairs[0]] != walk_indices[pairs[1]]]


def _solve_lags(tracks: _Tracks, query_rows: np.ndarray, match_rows: np.ndarray) -> np.ndarray:
    """Return the most probable lag of each walk, in nominal metres, given the matched rows.

    The prior keeps a lag near 0 if the walk is short, or if its matches are inaccurate.
    """
    walk_count = int(tracks.walk_indices[-1]) + 1
    pair_rows = np.array([query_rows, match_rows])  # (2, matches)
    pair_walks = tracks.walk_indices[pair_rows]
    observation_count = tracks.distances_m[-1] / _CORRELATION_LENGTH_M
    match_weight = min(1 / _NEIGHBOUR_COUNT, observation_count / len(query_rows))
    lags_m = np.zeros(walk_count)
    for _ in range(_ITERATION_COUNT):
        behind, current, ahead = (
            tracks.shift_positions(lags_m + offset_m)[pair_rows]
            for offset_m in (-_VELOCITY_SPAN_M, 0, _VELOCITY_SPAN_M)
        )
        residuals = current[0] - current[1]
        jacobian = (ahead - behind) / (2 * _VELOCITY_SPAN_M) * np.array([[1], [-1]])
        scale_m = max(float(np.median(np.abs(residuals))), _MIN_RESIDUAL_SCALE_M)
        weights = 3 * match_weight / (scale_m**2 + np.abs(residuals) ** 2)  # of a 2-D Cauchy
        gradient, hessian = lags_m / _LAG_PRIOR_STD_M**2, np.eye(walk_count) / _LAG_PRIOR_STD_M**2
        np.add.at(gradient, pair_walks, weights * (jacobian.conj() * residuals).real)
        products = weights * (jacobian.conj()[:, None] * jacobian).real  # (2, 2, matches)
        np.add.at(hessian, (pair_walks[:, None], pair_walks[None]), products)
        lags_m -= np.linalg.solve(hessian, gradient)
    return lags_m
