"""Nearest-neighbour imputation of the transmitters that a recording lacks, for any model."""

from dataclasses import dataclass, replace

import numpy as np

from indoorlab.core.serialization import Arrays
from indoorlab.csi.data.dataset import subsample_evenly
from indoorlab.csi.data.packets import Packets, Survey
from indoorlab.fingerprinting.inference.decoding import COVERAGE

_MAX_STORED_VALUES = 2**19  # may be exceeded, to keep one packet of every point
_MAX_QUERIES = 500
_CHUNK_DISTANCES = 2**22
_NOISE_FLOOR_FRACTION = 0.3  # of a link's mean amplitude; deeper fades are mostly noise


@dataclass(frozen=True)
class TransmitterImputer:
    """A subsample of the survey's packets, from which missing links are copied."""

    csi: np.ndarray  # (packets, links, subcarriers)
    positions: np.ndarray  # (packets, 2), in metres: the reference points

    def to_arrays(self) -> Arrays:
        """Return the fields under the keys of the saved-model format."""
        return {"csi": self.csi, "positions": self.positions}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> TransmitterImputer:
        """Invert `to_arrays`."""
        return cls(csi=arrays["csi"], positions=arrays["positions"])

    @classmethod
    def from_survey(cls, survey: Survey) -> TransmitterImputer:
        """Store an even subsample of `survey`, with at least one packet of every point."""
        csi, positions = survey.packets.csi, survey.reference_positions
        first_indices = np.unique(positions, axis=0, return_index=True)[1]
        row_indices = np.union1d(
            first_indices, subsample_evenly(np.arange(len(csi)), _MAX_STORED_VALUES // csi[0].size)
        )
        return cls(csi[row_indices], positions[row_indices])

    def impute_links(self, packets: Packets, present_mask: np.ndarray) -> Packets:
        """Return `packets` with the missing links copied from the nearest survey packet.

        `present_mask` (transmitters,) marks the transmitters on whose links distance is measured.
        """
        link_mask = self._to_link_mask(present_mask)
        survey_fingerprints, csi = _compute_fingerprints(self.csi[:, link_mask]), packets.csi.copy()
        chunk_size = max(1, _CHUNK_DISTANCES // len(survey_fingerprints))
        for start in range(0, len(csi), chunk_size):
            chunk = csi[start : start + chunk_size]
            fingerprints = _compute_fingerprints(chunk[:, link_mask])
            dissimilarity = _compute_dissimilarity(fingerprints, survey_fingerprints)
            nearest_indices = dissimilarity.argmin(axis=1)
            chunk[:, ~link_mask] = self.csi[nearest_indices][:, ~link_mask]
        return replace(packets, csi=csi)

    def estimate_error_increase_m(self, present_mask: np.ndarray) -> float:
        """Return the increase in the 90% error when only `present_mask` transmitters are used.

        The error is that of nearest-neighbour matching at a held-out point, in metres, and the
        increase is never negative. `present_mask` has shape (transmitters,).
        """
        partial_error_m = self._compute_error_quantile(present_mask)
        full_error_m = self._compute_error_quantile(np.ones_like(present_mask))
        return max(0.0, partial_error_m - full_error_m)

    def _compute_error_quantile(self, present_mask: np.ndarray) -> float:
        """Return the 90% quantile of the leave-one-point-out nearest-neighbour error in metres."""
        survey_fingerprints = _compute_fingerprints(self.csi[:, self._to_link_mask(present_mask)])
        query_indices = subsample_evenly(np.arange(len(survey_fingerprints)), _MAX_QUERIES)
        dissimilarity = _compute_dissimilarity(
            survey_fingerprints[query_indices], survey_fingerprints
        )
        dissimilarity[(self.positions[query_indices, None] == self.positions).all(axis=2)] = np.inf
        residuals = self.positions[dissimilarity.argmin(axis=1)] - self.positions[query_indices]
        return float(np.quantile(np.linalg.norm(residuals, axis=1), COVERAGE))

    def _to_link_mask(self, present_mask: np.ndarray) -> np.ndarray:
        return np.repeat(present_mask, self.csi.shape[1] // len(present_mask))


def _compute_fingerprints(csi: np.ndarray) -> np.ndarray:
    """Return the log amplitudes of `csi` over a noise floor, as (packets, features)."""
    amplitude = np.abs(csi).astype(float)
    noise_floor = _NOISE_FLOOR_FRACTION * amplitude.mean(axis=2, keepdims=True) + 1e-30
    return np.log(amplitude + noise_floor).reshape(len(csi), -1)


def _compute_dissimilarity(fingerprints: np.ndarray, survey_fingerprints: np.ndarray) -> np.ndarray:
    """Return half the pairwise squared distances, minus a constant for each row."""
    return (survey_fingerprints**2).sum(axis=1) / 2 - fingerprints @ survey_fingerprints.T
