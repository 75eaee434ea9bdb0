"""Gaussian process regression of each access point's level and detection rate over a site."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import get_lapack_funcs
from scipy.spatial.distance import cdist

from indoorlab.rssi.models.locations import (
    BUILDING,
    FLOOR,
    POSITION,
    average_rows,
    compute_neighbour_distance,
)

_LENGTH_SCALE_M = 20.0  # or `_LENGTH_SCALE_SPACINGS`, in a sparser survey
_LENGTH_SCALE_SPACINGS = 4
_FLOOR_CORRELATION = 0.5  # between adjacent floors
_MAX_EXPONENT = 20  # keeps the kernel and its products clear of slow subnormal numbers
# Noise variances as fractions of the kernel's. Averaging a cell's scans reduces only the first.
_SCAN_NOISE, _CELL_NOISE = 0.1, 0.05
_PRIOR_OFFSET_DB = -3  # of an access point's prior mean, from the lowest decile of its levels


@dataclass(frozen=True)
class SignalField:
    """Each access point's signal at some locations, as (locations, access points) arrays."""

    levels: np.ndarray  # the mean level of the scans that detect it
    rates: np.ndarray  # the fraction of scans that detect it


@dataclass(frozen=True)
class Interpolator:
    """The posterior means of two Gaussian processes for each access point.

    A level is regressed only on the cells that detect the access point, so that a missed reading
    does not count as a weak one.
    """

    cells: np.ndarray
    length_m: float
    prior_levels: np.ndarray
    coefficients: SignalField  # of the kernel of each cell
    observed: SignalField  # in each cell; the level is 0 where the rate is 0
    held_out: SignalField  # the prediction for each cell from all other cells

    @classmethod
    def fit(cls, levels: np.ndarray, cell_indices: np.ndarray, cells: np.ndarray) -> Interpolator:
        """Fit to the scans `levels`, which lie at the locations `cells[cell_indices]`."""
        scan_counts = np.bincount(cell_indices)
        rates = average_rows((levels > 0).astype(np.float32), cell_indices)
        mean_levels = average_rows(levels, cell_indices) / np.maximum(rates, 1e-9)
        length_m = max(_LENGTH_SCALE_M, _LENGTH_SCALE_SPACINGS * compute_neighbour_distance(cells))
        kernel = _compute_kernel(cells, cells, length_m)
        rate_coefficients, rate_residuals = _solve_regression(kernel.copy(), scan_counts, rates)

        prior_levels = np.zeros(levels.shape[1], np.float32)
        level_coefficients, level_residuals = np.zeros((2, *rates.shape), np.float32)
        for column in np.flatnonzero(rates.any(axis=0)):
            rows = np.flatnonzero(rates[:, column])
            targets = mean_levels[rows, column]
            prior_levels[column] = np.sort(targets)[len(rows) // 10] + _PRIOR_OFFSET_DB
            level_coefficients[rows, column], level_residuals[rows, column] = _solve_regression(
                kernel.take(rows, axis=0).take(rows, axis=1),
                scan_counts[rows] * rates[rows, column],
                targets - prior_levels[column],
            )
        held_out_levels = np.where(
            rates > 0, mean_levels - level_residuals, prior_levels + kernel @ level_coefficients
        )
        return cls(
            cells,
            length_m,
            prior_levels,
            SignalField(level_coefficients, rate_coefficients),
            SignalField(mean_levels, rates),
            SignalField(held_out_levels, rates - rate_residuals),
        )

    def predict_field(self, locations: np.ndarray) -> SignalField:
        """Return the posterior means at `locations`, (n, 4)."""
        kernel = _compute_kernel(locations, self.cells, self.length_m)
        return SignalField(
            self.prior_levels + kernel @ self.coefficients.levels, kernel @ self.coefficients.rates
        )


def _solve_regression(
    kernel: np.ndarray, scan_counts: np.ndarray, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the coefficients and the leave-one-out residuals of `targets`. Overwrites `kernel`."""
    kernel.flat[:: len(kernel) + 1] += _CELL_NOISE + _SCAN_NOISE / scan_counts
    factorise, invert_triangle = get_lapack_funcs(("potrf", "trtri"), (kernel,))
    factor = factorise(kernel.T, lower=True, overwrite_a=True)[0]  # the transpose avoids a copy
    inverse_factor = invert_triangle(factor, lower=True, overwrite_c=True)[0]
    coefficients = inverse_factor.T @ (inverse_factor @ targets)
    precisions = np.einsum("ij,ij->j", inverse_factor, inverse_factor)
    return coefficients, (coefficients.T / precisions).T


def _compute_kernel(first: np.ndarray, second: np.ndarray, length_m: float) -> np.ndarray:
    """Return the exponential kernel between two arrays of locations, as float32."""
    exponents = cdist(first[:, POSITION], second[:, POSITION]).astype(np.float32) / length_m
    first, second = first.astype(np.float32), second.astype(np.float32)
    exponents -= np.abs(first[:, FLOOR, None] - second[:, FLOOR]) * math.log(_FLOOR_CORRELATION)
    exponents[first[:, BUILDING, None] != second[:, BUILDING]] = _MAX_EXPONENT
    return np.exp(-np.minimum(exponents, _MAX_EXPONENT))
