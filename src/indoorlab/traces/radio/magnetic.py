"""Magnetic field maps, which give a weak position likelihood along a walk."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter, uniform_filter1d

from indoorlab.traces.inertial.attitude import to_rotation_matrices
from indoorlab.traces.inertial.dead_reckoning import Track
from indoorlab.traces.inertial.motion import MAX_EXTRAPOLATION_S
from indoorlab.traces.inertial.resampling import RATE_HZ, Sensor, is_within_spans
from indoorlab.traces.maps.raster import Raster
from indoorlab.traces.trace import Trace

_NOISE_VARIANCE = 0.3  # of a reading about the map, relative to the field's variance on the floor
# Each level is (Gaussian sigma in metres, the reading count at which the data has the same weight
# as the prior, the maximum fraction of the variance that the level explains).
_SMOOTHING_LEVELS = ((4.0, 8.0, 0.3), (1.2, 0.7, 0.8))


@dataclass(frozen=True)
class MagneticSamples:
    """The magnetic field, sampled once per metre of a walk."""

    times: np.ndarray
    values: np.ndarray  # (samples, 2), standardised for the floor; NaN where not measured


def interpolate_field(trace: Trace, times: np.ndarray) -> np.ndarray:
    """Return the horizontal and vertical field strengths at `times`, in microtesla.

    Neither depends on the phone's heading. The shape is (times, 2), with NaN where the field was
    not measured.
    """
    motion, measured_mask = trace.motion, trace.motion.field_is_measured
    if not measured_mask.any():
        return np.full((len(times), 2), np.nan)
    matrices = to_rotation_matrices(motion.rotation[measured_mask])
    world_field = np.einsum("tij,tj->ti", matrices, motion.magnetic[measured_mask])
    east, north, up = uniform_filter1d(world_field, RATE_HZ // 2, axis=0).T
    strengths = Sensor(motion.time[measured_mask], np.stack([np.hypot(east, north), up], axis=1))
    valid_mask = is_within_spans(
        strengths.spans + [-MAX_EXTRAPOLATION_S, MAX_EXTRAPOLATION_S], times
    )
    return np.where(
        valid_mask[:, None], Track(strengths.time, strengths.values).interpolate(times), np.nan
    )


def compute_metre_times(track: Track) -> np.ndarray:
    """Return the times at which the distance along `track` reaches 0, 1, 2, ... metres."""
    if len(track.time) < 2:
        return np.empty(0)
    distance_m = np.r_[0, np.linalg.norm(np.diff(track.xy, axis=0), axis=1).cumsum()]
    return np.interp(np.arange(0, distance_m[-1]), distance_m, track.time)


def build_field_map(positions: np.ndarray, values: np.ndarray, template: Raster) -> Raster:
    """Build a map of the field by kernel smoothing at two scales.

    Args:
        positions: The positions of the readings, as shape (readings, 2), in metres.
        values: The standardised horizontal and vertical strengths, as shape (readings, 2).
        template: A raster with the grid to use.

    Returns:
        A raster with three values per cell: the two expected strengths and their variance.
    """
    cell_size, sums = template.cell_size, np.zeros((*template.values.shape, 3), np.float32)
    np.add.at(sums, template.to_cell_indices(positions), np.c_[values, np.ones(len(values))])
    mean, variance = np.zeros(2, np.float32), np.ones(1, np.float32)
    # The coarse level is the prior for the fine one, which dominates where readings are dense.
    for sigma_m, prior_count, explained_fraction in _SMOOTHING_LEVELS:
        sigma = sigma_m / cell_size
        local_sums = gaussian_filter(sums, (sigma, sigma, 0), truncate=3) * (2 * np.pi * sigma**2)
        local_count = local_sums[..., 2:]
        mean = (local_sums[..., :2] + prior_count * mean) / (local_count + prior_count)
        variance = variance * (1 - explained_fraction * local_count / (local_count + prior_count))
    return Raster(
        template.origin, cell_size, np.concatenate([mean, variance + _NOISE_VARIANCE], axis=-1)
    )


def compute_log_likelihood(values: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Return each path's Student's t log-likelihood (4 degrees of freedom), up to a constant.

    Args:
        values: The standardised strengths, as shape (samples, 2). Samples with NaN are skipped.
        expected: The field map's values along each path, as shape (paths, samples, 3).
    """
    squared_errors = (values[:, 0] - expected[..., 0]) ** 2 + (values[:, 1] - expected[..., 1]) ** 2
    variance = expected[..., 2]
    terms = 3 * np.log1p(squared_errors / variance / 4) + np.log(variance)
    return -(np.nansum(terms, axis=-1) if np.isnan(values).any() else terms.sum(axis=-1))
