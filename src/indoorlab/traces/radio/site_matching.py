"""Checks of whether a trace was recorded at a surveyed site.

Too few shared transmitters rule the site out. A low scan similarity marks a part of the trace
as out of distribution.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from indoorlab.traces.model.floor_model import FloorModel
from indoorlab.traces.radio.gaussian_process import normalise_rows
from indoorlab.traces.trace import Trace

# A hotspot or a cloned router can occur in two buildings, so a few shared IDs are not enough.
_MIN_SHARED_COUNT, _MIN_SHARED_FRACTION = 3, 0.05
_SUFFICIENT_FRACTION = 0.25  # this fraction of the observed transmitters suffices at any count

_STRENGTH_POWER = 2  # emphasises strong transmitters, since weak ones do not distinguish floors
_SCAN_BATCH_SIZE = 256
_MAX_SCANS_PER_WALK, _MAX_CALIBRATION_WALKS = 12, 200
_FALSE_ALARM_RATE = 0.03  # on the survey's walks, in leave-one-walk-out validation
# With too few walks for that quantile, the threshold is 1 - margin * (1 - lowest similarity).
_SMALL_SURVEY_MARGIN = 1.3
# The walks of a dense one-day survey are more similar to each other than later walks are to them.
_MAX_THRESHOLD = 0.8
_MIN_THRESHOLD = 0.25  # one isolated walk in a small survey would otherwise disable the detector


@dataclass(frozen=True)
class TransmitterOverlap:
    """The overlap between the transmitters of a trace and those of a survey."""

    shared_count: int
    observed_count: int
    is_sufficient: bool

    @classmethod
    def from_trace(cls, trace: Trace, transmitter_ids: np.ndarray) -> TransmitterOverlap:
        """Count the transmitters of `trace`, and those also in the survey's `transmitter_ids`."""
        # Wi-Fi and beacons are tested separately, since a survey may have only one of them.
        masks = [
            np.isin(np.unique(ids), transmitter_ids) for ids in (trace.wifi_id, trace.beacon_id)
        ]
        shared_count, observed_count = sum(int(mask.sum()) for mask in masks), sum(map(len, masks))
        min_count = min(_MIN_SHARED_COUNT, len(transmitter_ids))
        has_type_overlap = any(
            mask.sum() >= max(min_count, _MIN_SHARED_FRACTION * len(mask)) for mask in masks
        )
        has_total_overlap = shared_count >= max(1, _SUFFICIENT_FRACTION * observed_count)
        return cls(shared_count, observed_count, has_type_overlap or has_total_overlap)


class SiteSimilarity:
    """An out-of-distribution detector that compares a trace's scans with the survey's.

    Scans are out of distribution if their mean `score_scan` similarity is below `threshold`.
    """

    def __init__(
        self, transmitter_ids: np.ndarray, floors: list[FloorModel], threshold: float | None
    ) -> None:
        """Index the scans of `floors`, and calibrate the threshold on them if it is None."""
        self.transmitter_ids = transmitter_ids
        survey_vectors = [_normalise_rows(floor.get_scan_vectors("map")) for floor in floors]
        self.threshold = threshold or _calibrate_threshold(floors, survey_vectors)
        self._inverted_index = sparse.vstack(survey_vectors, format="csr").T.tocsr()
        self._floor_starts = np.cumsum([0, *(vectors.shape[0] for vectors in survey_vectors[:-1])])

    def compute_floor_cosines(self, vectors: np.ndarray) -> np.ndarray:
        """Return each scan's cosine similarity to each floor's nearest scan, (scans, floors).

        `vectors` is (scans, transmitters), in the order of `transmitter_ids`.
        """
        max_cosines = []
        for batch in np.array_split(vectors, 1 + len(vectors) // _SCAN_BATCH_SIZE):
            observed_indices = np.flatnonzero(batch.any(axis=0))
            unit_vectors = normalise_rows(batch[:, observed_indices] ** _STRENGTH_POWER)
            cosines = unit_vectors @ self._inverted_index[observed_indices]
            max_cosines.append(np.maximum.reduceat(cosines, self._floor_starts, axis=1))
        return np.vstack(max_cosines)

    def score_scan(self, observed_ids: np.ndarray, vector: np.ndarray) -> tuple[float, float]:
        """Return a scan's similarity to the survey, and the fraction of it that is unknown.

        `vector` holds the strength of each of the sorted `observed_ids`. Both results are from 0 to
        1. Strong transmitters that are not in the survey lower the first and raise the second.
        """
        unit_vector = vector**_STRENGTH_POWER
        unit_vector /= np.linalg.norm(unit_vector) + 1e-12
        rows = self.transmitter_ids.searchsorted(observed_ids)
        is_known = self.transmitter_ids.take(rows, mode="clip") == observed_ids
        known_vector = unit_vector[is_known]
        cosines = self._inverted_index[rows[is_known]].T @ known_vector  # (surveyed scans,)
        return float(cosines.max()), 1 - float(known_vector @ known_vector)


def _calibrate_threshold(floors: list[FloorModel], survey_vectors: list[sparse.csr_array]) -> float:
    """Return a low quantile of the survey's own similarities, leaving one walk out at a time."""
    walks = [
        (floor_index, np.flatnonzero(floor.arrays["scan_walk"] == walk_index))
        for floor_index, floor in enumerate(floors)
        for walk_index in np.unique(floor.arrays["scan_walk"])
    ]
    similarities = []
    for floor_index, rows in walks[:: 1 + len(walks) // _MAX_CALIBRATION_WALKS]:
        sampled_rows = rows[:: 1 + len(rows) // _MAX_SCANS_PER_WALK]
        scans = survey_vectors[floor_index][sampled_rows].toarray()
        similarities.append(_score_best_floor(survey_vectors, scans, floor_index, rows))
    # A new walk scores below the k-th lowest of n walks with probability k / (n + 1).
    rank = int(_FALSE_ALARM_RATE * (len(similarities) + 1))
    threshold = (
        sorted(similarities)[rank - 1]
        if rank
        else 1 - _SMALL_SURVEY_MARGIN * (1 - min(similarities))
    )
    return min(max(threshold, _MIN_THRESHOLD), _MAX_THRESHOLD)


def _score_best_floor(
    survey_vectors: list[sparse.csr_array],
    scans: np.ndarray,
    held_out_floor_index: int,
    held_out_rows: np.ndarray,
) -> float:
    """Return the mean cosine similarity of `scans` to their best matches, on the best floor.

    `survey_vectors` has each floor's scans. `held_out_rows` of one floor are excluded.
    """
    floor_scores = []
    for floor_index, floor_vectors in enumerate(survey_vectors):
        cosines = floor_vectors @ scans.T  # (surveyed scans, scans)
        if floor_index == held_out_floor_index:
            cosines[held_out_rows] = 0
        floor_scores.append(float(cosines.max(axis=0).mean()))
    return max(floor_scores)


def _normalise_rows(vectors: sparse.csr_array) -> sparse.csr_array:
    """Raise `vectors` to `_STRENGTH_POWER`, and scale each row to unit norm."""
    powered_vectors = vectors.power(_STRENGTH_POWER)
    norms = np.sqrt(powered_vectors.power(2).sum(axis=1)) + 1e-12
    return sparse.csr_array(sparse.diags_array(1 / norms) @ powered_vectors)
