"""Gaussian process regression of signal strength on position, with its error covariance."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import linalg, sparse
from scipy.spatial.distance import cdist

_EXPONENTIAL_SCALE_M, _MATERN_SCALE_M = 15, 10  # length scales of the kernel's two terms
_CONSTANT_CORRELATION = 1e-3  # also avoids subnormal numbers, which make the arithmetic slow
_ADJACENT_FLOOR_CORRELATION = 0.6
_NOISE_VARIANCE = 0.02  # independent for each scan
# Autocorrelated noise within a walk. Each term is (variance, decay length in scans).
_WALK_NOISE_TERMS = ((0.07, 10), (0.12, 1.5))
_PRIOR_MEAN_SCALE = 0.5  # far from every scan, predictions decay to this fraction of the mean

_DETECTION_THRESHOLD = 0.1
_PRIOR_SCAN_COUNT = 5  # added to detection counts, so that a rare transmitter's variance is bounded
_ERROR_CORRELATION_SCALE, _MIN_ERROR_VARIANCE = 0.7, 0.02


@dataclass(frozen=True)
class Fingerprints:
    """Surveyed scans. The rows of each walk are contiguous and in time order."""

    vectors: sparse.csr_array  # (scans, transmitters)
    positions: np.ndarray  # (scans, 2), in metres
    walk_indices: np.ndarray  # (scans,)
    floor_offsets: np.ndarray  # (scans,): level relative to the floor that is being mapped

    def __getitem__(self, rows: np.ndarray) -> Fingerprints:
        return Fingerprints(
            self.vectors[rows],
            self.positions[rows],
            self.walk_indices[rows],
            self.floor_offsets[rows],
        )

    @property
    def walk_slices(self) -> list[slice]:
        """The rows of each walk."""
        boundaries = [0, *np.flatnonzero(np.diff(self.walk_indices)) + 1, len(self.walk_indices)]
        return [slice(start, stop) for start, stop in pairwise(boundaries)]

    @cached_property
    def norms(self) -> np.ndarray:
        """The Euclidean norm of each scan's vector, plus an epsilon so that it is positive."""
        return np.sqrt(self.vectors.power(2).sum(axis=1)) + 1e-9

    def compute_cosines(self, vectors: np.ndarray) -> np.ndarray:
        """Return the cosine similarities (queries, scans) of `vectors` (queries, transmitters)."""
        return (self.vectors @ normalise_rows(vectors).T).T / self.norms


def normalise_rows(vectors: np.ndarray) -> np.ndarray:
    """Scale each row of `vectors` to unit Euclidean norm. A zero row stays zero."""
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9)


@dataclass(frozen=True)
class GaussianProcess:
    """One Gaussian process per transmitter. They share a kernel, and so one matrix inverse."""

    scans: Fingerprints
    mean: np.ndarray  # (transmitters,): the prior mean
    dual_weights: np.ndarray  # (scans, transmitters)
    error_covariance: np.ndarray  # (transmitters, transmitters), of leave-one-walk-out residuals

    @classmethod
    def fit(cls, scans: Fingerprints) -> GaussianProcess:
        """Condition the processes on `scans`, and estimate the covariance of their errors."""
        strengths = scans.vectors.toarray()  # (scans, transmitters)
        mean = _PRIOR_MEAN_SCALE * strengths.mean(axis=0)
        precision = linalg.inv(_compute_covariance(scans), check_finite=False, assume_a="pos")
        dual_weights = precision @ (strengths - mean)
        # The leave-one-walk-out residuals have a closed form in the precision matrix.
        residuals = np.vstack(
            [
                np.linalg.inv(precision[rows, rows]) @ dual_weights[rows]
                for rows in scans.walk_slices
            ]
        )
        same_floor_mask = np.abs(scans.floor_offsets) == np.abs(scans.floor_offsets).min()
        error_covariance = _estimate_error_covariance(
            strengths[same_floor_mask], np.maximum(strengths - residuals, 0)[same_floor_mask]
        )
        return cls(scans, mean, dual_weights, error_covariance)

    def predict(self, positions: np.ndarray) -> np.ndarray:
        """Return the non-negative posterior mean at `positions`, as (positions, transmitters)."""
        spatial_covariance = _compute_kernel(positions, self.scans.positions)
        cross_covariance = spatial_covariance * _compute_floor_correlation(self.scans.floor_offsets)
        return np.maximum(cross_covariance @ self.dual_weights + self.mean, 0)


def _compute_kernel(positions_a: np.ndarray, positions_b: np.ndarray) -> np.ndarray:
    """Return the mean of an exponential and a Matérn 3/2 kernel, plus a constant.

    The rough exponential term models walls and shadowing, and the smooth term models path loss.
    """
    distances = cdist(positions_a, positions_b).astype(np.float32)
    scaled_distances = distances / _MATERN_SCALE_M
    exponential_term = np.exp(-distances / _EXPONENTIAL_SCALE_M)
    matern_term = (1 + scaled_distances) * np.exp(-scaled_distances)
    return (exponential_term + matern_term) / 2 + _CONSTANT_CORRELATION


def _compute_floor_correlation(floor_offsets: np.ndarray) -> np.ndarray:
    return (_ADJACENT_FLOOR_CORRELATION ** np.abs(floor_offsets)).astype(np.float32)


def _compute_covariance(scans: Fingerprints) -> np.ndarray:
    """Return the prior covariance (scans, scans) of one transmitter's strength, including noise."""
    covariance = _compute_kernel(scans.positions, scans.positions)
    for rows in scans.walk_slices:
        covariance[rows] *= _compute_floor_correlation(
            scans.floor_offsets - scans.floor_offsets[rows.start]
        )
        lags = np.arange(rows.stop - rows.start)
        autocovariance = sum(
            variance * np.exp(-lags / decay_length) for variance, decay_length in _WALK_NOISE_TERMS
        )
        covariance[rows, rows] += linalg.toeplitz(autocovariance + _NOISE_VARIANCE * (lags == 0))
    return covariance


def _estimate_error_covariance(strengths: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    """Return the regularised covariance (transmitters, transmitters) of the residuals.

    Each transmitter's residuals are normalised by the number of scans in which it is detected.
    """
    detection_mask = np.maximum(strengths, predictions) > _DETECTION_THRESHOLD
    detection_counts = detection_mask.sum(axis=0) + _PRIOR_SCAN_COUNT
    residuals = (strengths - predictions) * np.sqrt(
        detection_counts.mean() / detection_counts / len(strengths), dtype=np.float32
    )
    covariance = residuals.T @ residuals
    np.fill_diagonal(
        covariance, covariance.diagonal() / _ERROR_CORRELATION_SCALE + _MIN_ERROR_VARIANCE
    )
    return covariance
