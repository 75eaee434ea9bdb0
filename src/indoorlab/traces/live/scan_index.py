"""Matches a scan to the surveyed scans, which tells its floor and the phone's receiver gain."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from indoorlab.traces.model.floor_model import FloorModel
from indoorlab.traces.radio.gaussian_process import normalise_rows

_MIN_SIGNAL_STRENGTH = 0.4  # weaker transmitters cost time and say little about the floor
_MIN_MATCH_COSINE = 0.7
_MIN_PAIR_STRENGTH = 0.3  # weaker readings are censored by the receiver's sensitivity
_PRIOR_MATCH_COUNT, _MAX_MATCH_COUNT = 10, 200
_GAIN_DEAD_ZONE = 0.07  # position and time explain a smaller offset
_MIN_RETAINED_FRACTION = 0.05  # of a strength, so that no scan becomes empty


class ScanMatch(NamedTuple):
    """A scan's most similar surveyed scans."""

    floor_cosines: np.ndarray  # (floors,): the maximum cosine similarity on each floor
    transmitter_indices: np.ndarray  # of the best match on any floor
    strengths: np.ndarray  # of those transmitters


@dataclass(frozen=True)
class SurveyScanIndex:
    """An inverted index, by transmitter, of the surveyed scans of all floors at unit length."""

    strengths: sparse.csr_array  # (transmitters, scans)
    vectors: sparse.csr_array  # (scans, transmitters): the scans as they were recorded
    floor_offsets: np.ndarray  # (floors,): the index of each floor's first scan
    log_scan_counts: np.ndarray  # (floors,)

    @classmethod
    def from_floors(cls, floors: list[FloorModel]) -> SurveyScanIndex:
        floor_vectors = [floor.fingerprints.vectors for floor in floors]
        survey_vectors = sparse.vstack(floor_vectors, format="csr")
        strengths = survey_vectors.copy()
        strengths.data = np.maximum(strengths.data - _MIN_SIGNAL_STRENGTH, 0)
        strengths.eliminate_zeros()
        norms = np.sqrt(strengths.power(2).sum(axis=1)) + 1e-9
        unit_vectors = sparse.diags_array(1 / norms) @ strengths
        scan_counts = [vectors.shape[0] for vectors in floor_vectors]
        return cls(
            unit_vectors.T.tocsr(),
            survey_vectors,
            np.cumsum([0, *scan_counts[:-1]]),
            np.log(np.add(scan_counts, 1)),
        )

    def find_matches(self, vector: np.ndarray) -> ScanMatch:
        """Return the matches of the scan `vector` (transmitters,)."""
        transmitter_indices = np.flatnonzero(vector > _MIN_SIGNAL_STRENGTH)
        unit_vector = normalise_rows(vector[None, transmitter_indices] - _MIN_SIGNAL_STRENGTH)[0]
        cosines = self.strengths[transmitter_indices].T @ unit_vector
        best_index = cosines.argmax()
        entries = slice(*self.vectors.indptr[best_index : best_index + 2])
        return ScanMatch(
            np.maximum.reduceat(cosines, self.floor_offsets),
            self.vectors.indices[entries],
            self.vectors.data[entries],
        )


@dataclass(frozen=True)
class ReceiverGain:
    """A running estimate of how much stronger a phone's readings are than the survey's."""

    offset: float = 0.0  # in the unit of a scan vector
    match_count: int = _PRIOR_MATCH_COUNT

    @property
    def _correction(self) -> float:
        return self.offset - min(max(self.offset, -_GAIN_DEAD_ZONE), _GAIN_DEAD_ZONE)

    def correct_vector(self, vector: np.ndarray) -> np.ndarray:
        """Return the scan `vector` as the survey's phones would have recorded it."""
        if not self._correction:
            return vector
        # A reading that has nearly expired is corrected in proportion.
        weights = np.minimum(vector / _GAIN_DEAD_ZONE, 1)
        return np.maximum(vector - self._correction * weights, _MIN_RETAINED_FRACTION * vector)

    def add_match(self, corrected_vector: np.ndarray, match: ScanMatch) -> ReceiverGain:
        """Return the estimate after a result of `correct_vector`, and its `match`."""
        strengths = corrected_vector[match.transmitter_indices]
        mask = (strengths > 0) & (strengths + match.strengths > 2 * _MIN_PAIR_STRENGTH)
        if match.floor_cosines.max() < _MIN_MATCH_COSINE or not mask.any():
            return self
        offset = self._correction + float((strengths - match.strengths)[mask].mean())
        match_count = min(self.match_count + 1, _MAX_MATCH_COUNT)
        return ReceiverGain(self.offset + (offset - self.offset) / match_count, match_count)
