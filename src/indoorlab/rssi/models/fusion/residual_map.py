"""Scores from the residuals of a scan's readings against the radio map, after removing its gain."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from indoorlab.core.serialization import Arrays

LEVEL_STEP_DB, RATE_STEP = 0.5, 1 / 255  # of the quantised arrays
SCORE_COUNT = 3
MAX_WHITENED_READINGS = 128  # The cost of whitening is cubic in this.
_CORRELATION_SHRINKAGE = 0.2
_RESIDUAL_VARIANCE_DB2 = 50  # the squared scale of the Cauchy loss
_EXCESS_SCALE_DB = 5
_MIN_GAIN_WEIGHT = 0.05  # of a reading whose detection rate is 0


@dataclass(frozen=True)
class ResidualMap:
    """The expected readings at each candidate, and the correlation of their errors."""

    levels: np.ndarray  # (access points, candidates) uint8, in steps of `LEVEL_STEP_DB`
    rates: np.ndarray  # likewise, in steps of `RATE_STEP`
    # (access points, cells) float16: leave-one-out residuals, whose inner products are correlations
    residuals: np.ndarray
    weights: np.ndarray  # (access points,)

    def to_arrays(self) -> Arrays:
        """Return the fields under the keys of the saved-model format."""
        return {
            "levels": self.levels,
            "rates": self.rates,
            "residuals": self.residuals,
            "weights": self.weights,
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> ResidualMap:
        """Invert `to_arrays`."""
        return cls(arrays["levels"], arrays["rates"], arrays["residuals"], arrays["weights"])

    @cached_property
    def _float32_residuals(self) -> np.ndarray:
        return self.residuals.astype(np.float32)

    def score_candidates(self, levels: np.ndarray, candidate_indices: np.ndarray) -> np.ndarray:
        """Return the (candidates, `SCORE_COUNT`) scores of one scan's `levels`.

        Each is a sum over the readings, divided by the square root of their count:

        1. Minus the Cauchy loss of the whitened residuals. Access points that share a radio or an
           obstacle have correlated errors, which whitening counts once.
        2. Minus the positive residuals. An obstacle weakens a signal, but little strengthens one.
        3. Minus the detection rates. This offsets the likelihood, which treats detections as
           independent and so overweights them.
        """
        columns = np.flatnonzero(levels)
        if not len(columns):
            return np.zeros((len(candidate_indices), SCORE_COUNT))
        columns = columns[(-levels[columns]).argsort(kind="stable")]
        weights = self.weights[columns]
        rates = self.rates[columns].take(candidate_indices, axis=1) * np.float32(RATE_STEP)
        expected_steps = self.levels[columns].take(candidate_indices, axis=1)
        residuals_db = levels[columns, None] - expected_steps * np.float32(LEVEL_STEP_DB)
        gain_weights = rates + _MIN_GAIN_WEIGHT
        residuals_db -= weights @ (gain_weights * residuals_db) / (weights @ gain_weights + 1)
        whitening = self._build_whitening_matrix(columns[:MAX_WHITENED_READINGS])
        whitened_db = whitening @ residuals_db[:MAX_WHITENED_READINGS]
        losses = [
            np.log1p(np.square(whitened_db) / _RESIDUAL_VARIANCE_DB2).sum(axis=0),
            weights @ np.maximum(residuals_db, 0) / _EXCESS_SCALE_DB,
            weights @ rates,
        ]
        return np.column_stack(losses) / -np.sqrt(len(columns))

    def _build_whitening_matrix(self, columns: np.ndarray) -> np.ndarray:
        """Return the inverse Cholesky factor of the residual covariance of `columns`."""
        residuals = self._float32_residuals[columns]
        correlations = (1 - _CORRELATION_SHRINKAGE) * (residuals @ residuals.T)
        np.fill_diagonal(correlations, 1)
        return np.linalg.inv(np.linalg.cholesky(correlations + 1))  # All share the gain's error.
