"""A patch: a square grid of belief over position and heading error on one floor.

A patch moves with the tracker's displacement, which therefore needs no resampling and adds no blur.
Only the tracker's possible error moves belief between cells.
"""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import ive, softmax

from indoorlab.traces.maps.raster import Raster

CELLS_PER_SIDE = 48  # each cell is 1 m wide
CELL_OFFSETS_M = np.arange(CELLS_PER_SIDE) - CELLS_PER_SIDE // 2  # from the patch's centre
_HEADING_ERRORS, _HEADING_STD = np.linspace(-0.16, 0.16, 5), 0.08  # radians
HEADING_ROTATIONS = np.exp(1j * _HEADING_ERRORS)  # unit phasors, which rotate by multiplication
_HEADING_PRIOR = softmax(-0.5 * (_HEADING_ERRORS / _HEADING_STD) ** 2).astype(np.float32)
_HEADING_RESAMPLE_RATE_PER_M = 0.1
_OUTLIER_PROBABILITY, _OUTLIER_VARIANCE_FACTOR = 0.02, 8  # the heavy tail of the tracker's error
_RECENTRE_THRESHOLD_M = 3
_MIN_TRANSITION_PROBABILITY = 1e-7  # smaller probabilities would underflow, which is slow
_MIN_BELIEF, _MAX_LOG_PENALTY = 1e-14, 30.0  # so that no cell's probability reaches zero
_WEISZFELD_ITERATIONS, _WEISZFELD_EPSILON_M2 = 5, 0.5

_LAGS = np.arange(1 - CELLS_PER_SIDE, CELLS_PER_SIDE)


@dataclass(frozen=True)
class Patch:
    """An immutable grid of belief. In shapes, `x` and `y` are its cells along each axis."""

    floor_index: int  # into the site's floors
    centre: np.ndarray
    belief: np.ndarray  # (heading errors, x, y), which sums to one
    log_mass: float  # the log probability of this patch relative to the others

    @classmethod
    def create_uniform(cls, floor_index: int, centre: np.ndarray, log_mass: float) -> Patch:
        """Return a patch around `centre`, in metres, with a uniform belief over its cells."""
        belief = _apply_heading_prior(
            np.full((CELLS_PER_SIDE, CELLS_PER_SIDE), CELLS_PER_SIDE**-2.0, np.float32)
        )
        return cls(floor_index, centre, belief, log_mass)

    @cached_property
    def marginal(self) -> np.ndarray:
        """The belief over position alone, (x, y)."""
        return self.belief.sum(axis=0)

    @cached_property
    def moments(self) -> tuple[np.ndarray, float]:
        """The mean's offset from `centre` in metres, and the variance along each axis."""
        axis_beliefs = np.array([self.marginal.sum(axis=1), self.marginal.sum(axis=0)])
        mean = axis_beliefs @ CELL_OFFSETS_M
        return mean, float((axis_beliefs @ CELL_OFFSETS_M**2 - mean**2).mean())

    def apply_motion(self, displacement: np.ndarray, variance_m2: float) -> Patch:
        """Move the patch by `displacement`, in metres, and blur it by `variance_m2` per axis.

        The patch is recentred along each axis on which its mean is over `_RECENTRE_THRESHOLD_M`
        from its centre.
        """
        mean, _ = self.moments
        centre_shift = np.round(mean) * (np.abs(mean) > _RECENTRE_THRESHOLD_M)
        heading_drift = (HEADING_ROTATIONS - 1) * complex(*displacement)
        shifts = np.array([heading_drift.real, heading_drift.imag]).T - centre_shift
        belief = _shift_and_blur_belief(self.belief, shifts, variance_m2)
        distance_m = float(np.hypot(*displacement))
        resample_fraction = np.float32(min(1.0, _HEADING_RESAMPLE_RATE_PER_M * distance_m))
        resampled_belief = _apply_heading_prior(resample_fraction * belief.sum(axis=0))
        belief *= 1 - resample_fraction
        belief += resampled_belief
        moved_patch = replace(self, centre=self.centre + displacement + centre_shift)
        return moved_patch._replace_belief(belief, self.log_mass)

    def apply_likelihood(self, log_likelihood: np.ndarray) -> Patch:
        """Return the posterior given `log_likelihood`, either (x, y) or (heading errors, x, y)."""
        max_log_likelihood = float(log_likelihood.max())
        exponents = (log_likelihood - max_log_likelihood).astype(np.float32, copy=False)
        likelihood = np.exp(exponents.clip(-_MAX_LOG_PENALTY, 0))
        return self._replace_belief(self.belief * likelihood, self.log_mass + max_log_likelihood)

    def merge_patch(self, source: Patch, variance_m2: float = 0.0) -> Patch:
        """Add the part of the belief of `source` within this patch, blurred by `variance_m2`."""
        shift = np.tile(source.centre - self.centre, (len(_HEADING_ERRORS), 1))
        max_log_mass = max(self.log_mass, source.log_mass)
        target_weight, source_weight = (
            np.float32(np.exp(max(patch.log_mass - max_log_mass, -_MAX_LOG_PENALTY)))
            for patch in (self, source)
        )
        source_belief = _shift_and_blur_belief(source.belief, shift, variance_m2)
        belief = target_weight * self.belief + source_weight * source_belief
        return self._replace_belief(belief, max_log_mass)

    def _replace_belief(self, belief: np.ndarray, log_mass: float) -> Patch:
        """Return a patch with `belief` normalised, and its log sum added to `log_mass`."""
        mass = belief.sum() + np.float32(_MIN_BELIEF**2)
        belief = belief * (1 / mass)
        belief += np.float32(_MIN_BELIEF)
        return Patch(self.floor_index, self.centre, belief, log_mass + float(np.log(mass)))

    def get_raster_indices(self, raster: Raster) -> np.ndarray:
        """Return the flat index in `raster` of each cell of this patch, (x, y)."""
        x, y = raster.to_cell_indices(self.centre + CELL_OFFSETS_M[:, None])
        return x[:, None] * raster.values.shape[1] + y

    def interpolate_values(
        self, values: np.ndarray, index_raster: Raster, shift: np.ndarray
    ) -> np.ndarray:
        """Interpolate `values` bilinearly at each cell plus `shift`, in metres, giving (x, y).

        Each cell of `index_raster` holds an index into `values`.
        """
        cell_xy = self.centre + shift + CELL_OFFSETS_M[:, None]  # (cells per side, 2)
        coordinates = (cell_xy - index_raster.origin) / index_raster.cell_size
        knot_offsets = np.arange(CELLS_PER_SIDE / index_raster.cell_size + 2)
        knots = np.floor(coordinates[0]) + knot_offsets[:, None]  # (knots, 2)
        x, y = knots.clip(0, np.array(index_raster.values.shape) - 1).astype(int).T
        knot_distances = np.abs(coordinates.T[:, :, None] - knots.T[:, None])
        x_weights, y_weights = np.maximum(1 - knot_distances, 0)
        return x_weights @ values[index_raster.values[x[:, None], y]] @ y_weights.T

    def compute_distances(self, xy: np.ndarray) -> np.ndarray:
        """Return the distance in metres from the point `xy` to each cell, (x, y)."""
        east, north = (self.centre - xy + CELL_OFFSETS_M[:, None]).T.astype(np.float32)
        return np.sqrt(east[:, None] ** 2 + north**2)

    def compute_geometric_median(self) -> np.ndarray:
        """Return the point of minimum expected error, by Weiszfeld's algorithm from the mean."""
        weights = marginal = self.marginal
        for _ in range(1 + _WEISZFELD_ITERATIONS):
            weighted_sums = np.array(
                [weights.sum(axis=1) @ CELL_OFFSETS_M, weights.sum(axis=0) @ CELL_OFFSETS_M]
            )
            xy = self.centre + weighted_sums / weights.sum()
            weights = marginal / np.sqrt(self.compute_distances(xy) ** 2 + _WEISZFELD_EPSILON_M2)
        return xy


def _apply_heading_prior(marginal: np.ndarray) -> np.ndarray:
    return _HEADING_PRIOR[:, None, None] * marginal


@lru_cache(maxsize=1024)
def _compute_blur_kernel(variance_m2: float) -> np.ndarray:
    """Return the probability of each of `_LAGS`."""
    # Unlike a sampled Gaussian, the discrete Gaussian kernel has the exact variance even when that
    # is smaller than a cell.
    inlier_kernel, outlier_kernel = ive(
        np.arange(CELLS_PER_SIDE), [[variance_m2], [_OUTLIER_VARIANCE_FACTOR * variance_m2]]
    )
    mixture = (1 - _OUTLIER_PROBABILITY) * inlier_kernel + _OUTLIER_PROBABILITY * outlier_kernel
    return mixture[np.abs(_LAGS)]


def _shift_and_blur_belief(
    belief: np.ndarray, shifts: np.ndarray, variance_m2: float
) -> np.ndarray:
    """Shift each heading error's belief by its row of `shifts`, and blur it along both axes."""
    kernel = _compute_blur_kernel(float(f"{variance_m2:.2g}"))  # rounded, for the cache
    probabilities = np.interp(-_LAGS - shifts.T[:, :, None], _LAGS, kernel, left=0, right=0)
    probabilities *= probabilities >= _MIN_TRANSITION_PROBABILITY
    windows = sliding_window_view(probabilities.astype(np.float32), CELLS_PER_SIDE, axis=2)
    # Each transition matrix is (heading errors, target cells, source cells).
    x_transition, y_transition = np.ascontiguousarray(windows[:, :, ::-1])
    return x_transition @ belief @ y_transition.transpose(0, 2, 1)
