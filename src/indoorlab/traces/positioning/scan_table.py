"""A table of surveyed scans, and the low-dimensional scan encoding for trees and networks."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

_CENTROID_POWER = 4  # exponent on strengths, which puts a transmitter's centroid near its peak
_MIN_VARIANCE_M2 = 25.0  # added to each centroid's variance, so that its deviation is at least 5 m
_OVERSAMPLING_COUNT = 16  # extra dimensions, which make the randomised decomposition accurate
_EPSILON = 1e-9


@dataclass(frozen=True)
class ScanTable:
    """One row per scan. The rows of each walk are contiguous and in time order."""

    vectors: sparse.csr_array  # (scans, transmitters)
    positions: np.ndarray  # (scans, 2), in metres
    floor_indices: np.ndarray  # (scans,), zero-based
    walk_indices: np.ndarray  # (scans,), ascending and unique across floors

    def __len__(self) -> int:
        return len(self.walk_indices)

    def __getitem__(self, rows: np.ndarray) -> ScanTable:
        return ScanTable(
            self.vectors[rows],
            self.positions[rows],
            self.floor_indices[rows],
            self.walk_indices[rows],
        )

    def iter_walks(self) -> Iterator[ScanTable]:
        """Yield one table per walk."""
        for walk_index in np.unique(self.walk_indices):
            yield self[self.walk_indices == walk_index]


class ScanEncoder:
    """An encoder of a scan as a coarse position and up to `component_count` principal components.

    The coarse position is a weighted mean of the transmitters' centroids. Trees and networks learn
    poorly from the raw vectors, which have thousands of mostly zero strengths.
    """

    def __init__(self, scans: ScanTable, component_count: int) -> None:
        self.mean_position = scans.positions.mean(axis=0)
        centred_xy = scans.positions - self.mean_position
        weights = scans.vectors.astype(float).power(_CENTROID_POWER).T  # (transmitters, scans)
        weight_sums = weights.sum(axis=1)
        observed_mask, weight_sums = weight_sums > 0, np.where(weight_sums > 0, weight_sums, 1)
        # The centroids have shape (transmitters, 2), and are relative to `mean_position`.
        self.centroids = weights @ centred_xy / weight_sums[:, None]
        mean_squares = weights @ (centred_xy**2).sum(axis=1) / weight_sums
        variances = mean_squares - (self.centroids**2).sum(axis=1)
        self.precisions = observed_mask / (variances + _MIN_VARIANCE_M2)
        self.components = _compute_principal_components(
            _normalise_rows(_square_vectors(scans.vectors)), component_count
        )

    def __call__(self, vectors: sparse.csr_array | np.ndarray) -> np.ndarray:
        """Encode `vectors` (scans, transmitters) as shape (scans, 2 + components).

        The first two columns are the coarse position, in metres from `mean_position`.
        """
        squared_vectors = _square_vectors(vectors)
        weight_sums = (squared_vectors @ self.precisions)[:, None]
        weighted_sums = squared_vectors @ (self.centroids * self.precisions[:, None])
        coarse_xy = weighted_sums / np.where(weight_sums > 0, weight_sums, 1)
        projections = _normalise_rows(squared_vectors) @ self.components
        return np.c_[coarse_xy, projections].astype(np.float32)


def _square_vectors(vectors: sparse.csr_array | np.ndarray) -> sparse.csr_array:
    """Square the strengths in float64, so that the encoding rounds the same on every processor."""
    return sparse.csr_array(vectors, dtype=float).power(2)


def _normalise_rows(vectors: sparse.csr_array) -> sparse.csr_array:
    norms = np.sqrt(vectors.power(2).sum(axis=1))
    return sparse.diags_array(1 / (norms + _EPSILON)) @ vectors


def _compute_principal_components(rows: sparse.csr_array, max_components: int) -> np.ndarray:
    """Return up to `max_components` uncentred principal components, as (columns, components).

    They are computed by randomised SVD with one power iteration.
    """
    random_matrix = np.random.RandomState(0).standard_normal(
        (rows.shape[0], max_components + _OVERSAMPLING_COUNT)
    )
    basis = np.linalg.qr(rows.T @ (rows @ (rows.T @ random_matrix)))[0]
    projections = rows @ basis
    eigenvalues, eigenvectors = np.linalg.eigh(projections.T @ projections)  # in ascending order
    components = basis @ eigenvectors[:, eigenvalues > _EPSILON][:, ::-1][:, :max_components]
    # Fix each component's arbitrary sign, which would otherwise depend on the LAPACK build.
    return components * np.where(components.sum(axis=0) < 0, -1, 1)
