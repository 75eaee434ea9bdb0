"""Exact Manhattan and Sorensen distances between sparse, non-negative fingerprints."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from indoorlab.core.serialization import Arrays


@dataclass(frozen=True)
class FingerprintIndex:
    """Reference fingerprints, stored by access point.

    Both distances follow from |a - b| = a + b - 2 min(a, b). The minimum is 0 unless both detect
    the access point. So a query reads only its few access points, each from the first to the last
    reference that detects it. That span is shortest if the references are sorted by location.
    """

    shape: tuple[int, int]  # of the sparse matrix: (access points, references)
    indices: np.ndarray  # the ascending flat index of each non-zero feature
    values: np.ndarray  # float32

    @classmethod
    def from_entries(
        cls, shape: tuple[int, int], columns: np.ndarray, references: np.ndarray, values: np.ndarray
    ) -> FingerprintIndex:
        """Index the feature `values` of access points `columns`. Duplicate entries are summed."""
        from scipy.sparse import csr_array  # slow to import, and only fitting needs it

        matrix = csr_array((values, (columns, references)), shape, np.float32)
        starts = np.arange(shape[0]).repeat(np.diff(matrix.indptr)) * shape[1]
        return cls(shape, starts + matrix.indices, matrix.data)

    @classmethod
    def from_fingerprints(cls, fingerprints: np.ndarray) -> FingerprintIndex:
        """Index the dense `fingerprints`, (references, access points)."""
        reference_count, column_count = fingerprints.shape
        references, columns = np.divmod(np.flatnonzero(fingerprints > 0), column_count)
        values = fingerprints[references, columns]
        return cls.from_entries((column_count, reference_count), columns, references, values)

    def to_arrays(self) -> Arrays:
        """Return the fields under the keys of the saved-model format."""
        return {"shape": np.array(self.shape), "indices": self.indices, "values": self.values}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> FingerprintIndex:
        """Invert `to_arrays`."""
        return cls(tuple(arrays["shape"].tolist()), arrays["indices"], arrays["values"])

    @cached_property
    def _spans(self) -> list[tuple[slice, np.ndarray]]:
        """The span of references of each access point, with its dense features in that span."""
        boundaries = self.indices.searchsorted(np.arange(self.shape[0] + 1) * self.shape[1])
        spans = []
        for column, (first, last) in enumerate(pairwise(boundaries.tolist())):
            rows = self.indices[first:last] - column * self.shape[1]
            start, stop = (int(rows[0]), int(rows[-1]) + 1) if len(rows) else (0, 0)
            features = np.zeros(stop - start, np.float32)
            features[rows - start] = self.values[first:last]
            spans.append((slice(start, stop), features))
        return spans

    @cached_property
    def _totals(self) -> np.ndarray:
        totals = np.zeros(self.shape[1], np.float32)
        for span, features in self._spans:
            totals[span] += features
        return totals

    def compute_manhattan_distances(self, query: np.ndarray) -> np.ndarray:
        """Return the distance from `query` (access points,) to each reference."""
        return self._subtract_overlaps(query, self._totals + query.sum())

    def compute_sorensen_distances(self, query: np.ndarray) -> np.ndarray:
        """Return the Manhattan distances divided by both fingerprints' totals, from 0 to 1."""
        totals = self._totals + (query.sum() + 1e-12)
        distances = self._subtract_overlaps(query, totals)
        return np.divide(distances, totals, out=distances)

    def _subtract_overlaps(self, query: np.ndarray, totals: np.ndarray) -> np.ndarray:
        """Return `totals` minus twice the sum of min(query, reference), for each reference."""
        overlaps, buffer = np.zeros_like(self._totals), np.empty_like(self._totals)
        columns = np.flatnonzero(query > 0)
        for column, value in zip(columns.tolist(), query[columns].tolist(), strict=True):
            span, features = self._spans[column]
            minima, span_overlaps = buffer[: len(features)], overlaps[span]
            minima.fill(value)  # numpy's `minimum` is much slower with a scalar
            span_overlaps += np.minimum(features, minima, out=minima)
        overlaps *= -2
        overlaps += totals
        return np.abs(overlaps, out=overlaps)  # Rounding can make a distance of 0 negative.
