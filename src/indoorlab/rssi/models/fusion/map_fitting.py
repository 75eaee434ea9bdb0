"""Fitting of the radio map's empirical likelihood, and of its residual scores."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from indoorlab.rssi.models.fusion.interpolation import Interpolator, SignalField
from indoorlab.rssi.models.fusion.radio_map import (
    LEVEL_BIN_DB,
    LEVEL_BINS,
    RATE_BINS,
    STATE_LEVELS,
    RadioMap,
)
from indoorlab.rssi.models.fusion.residual_map import LEVEL_STEP_DB, RATE_STEP, ResidualMap
from indoorlab.rssi.models.levels import MAX_LEVEL_DB

_STATE_COUNT = len(STATE_LEVELS)
_MIN_DETECTION_RATE = 0.15  # Below this, a state's level falls to 0 in proportion to the rate.
_SMOOTHING_DB = 2.0
_PRIOR_COUNT, _PRIOR_STD_DB = 20, 7.0
_OUTLIER_PROBABILITY = 0.02  # that a reading is unrelated to the state, as after a relocation
_MIN_RELIABILITY = 0.05
_UNCORRELATED_CELL_COUNT = 5  # a prior that shrinks the correlations of a rare access point
_CHUNK_SIZE = 1024


def fit_maps(
    levels: np.ndarray, cell_indices: np.ndarray, cells: np.ndarray, candidates: np.ndarray
) -> tuple[RadioMap, ResidualMap]:
    """Interpolate each access point's mean level and detection rate at `candidates`.

    The likelihood of a reading is counted from the survey, given the state that the other cells
    predict. So it includes the error of interpolation, and needs no propagation model.

    Args:
        levels: The training scans, (scans, access points).
        cell_indices: The index in `cells` of each scan.
        cells: The mean location of each cell, (cells, 4).
        candidates: The locations to map, (candidates, 4).
    """
    interpolator = Interpolator.fit(levels, cell_indices, cells)
    observed, held_out = interpolator.observed, interpolator.held_out
    shape = (levels.shape[1], len(candidates))
    states, (level_steps, rate_steps) = np.empty(shape, np.uint16), np.empty((2, *shape), np.uint8)
    for start in range(0, len(candidates), _CHUNK_SIZE):
        chunk = slice(start, start + _CHUNK_SIZE)
        field = interpolator.predict_field(candidates[chunk])
        states[:, chunk] = _quantise_states(field).T
        level_steps[:, chunk] = np.rint(field.levels.clip(0, MAX_LEVEL_DB) / LEVEL_STEP_DB).T
        rate_steps[:, chunk] = np.rint(field.rates.clip(0, 1) / RATE_STEP).T
    counts = _count_readings(levels, cell_indices, _quantise_states(held_out))
    weights = _compute_weights(observed, held_out)
    return (
        RadioMap(states, _compute_log_likelihoods(counts), weights),
        ResidualMap(level_steps, rate_steps, _normalise_residuals(observed, held_out), weights),
    )


def _quantise_states(field: SignalField) -> np.ndarray:
    levels = field.levels * (field.rates / _MIN_DETECTION_RATE).clip(0, 1)
    level_bins = (levels / LEVEL_BIN_DB + 0.7).clip(0, LEVEL_BINS - 1).astype(np.uint16)
    rate_bins = (field.rates * RATE_BINS).clip(0, RATE_BINS - 1).astype(np.uint16)
    return level_bins * RATE_BINS + rate_bins


def _count_readings(levels: np.ndarray, cell_indices: np.ndarray, states: np.ndarray) -> np.ndarray:
    """Return the (levels, states) histogram of the scans, in which each cell has equal weight."""
    rows, columns = np.divmod(np.flatnonzero(levels > 0), levels.shape[1])
    bins = np.rint(levels[rows, columns]).astype(int) * _STATE_COUNT
    bins += states[cell_indices[rows], columns]
    scan_weights = 1 / np.bincount(cell_indices)[cell_indices[rows]]
    counts = np.bincount(bins, scan_weights, (MAX_LEVEL_DB + 1) * _STATE_COUNT)
    counts = counts.reshape(-1, _STATE_COUNT)
    state_counts = np.bincount(states.ravel(), minlength=_STATE_COUNT)
    counts[0] = np.maximum(state_counts - counts.sum(axis=0), 0)
    return counts


def _compute_log_likelihoods(counts: np.ndarray) -> np.ndarray:
    """Return log P(level | state) from the histogram `counts`, smoothed and made robust."""
    counts = np.vstack([counts[:1], gaussian_filter1d(counts[1:], _SMOOTHING_DB, axis=0)])
    probabilities = counts + _PRIOR_COUNT * _build_prior()
    probabilities /= probabilities.sum(axis=0)
    marginal = probabilities @ counts.sum(axis=0) / counts.sum() + 1e-5
    probabilities += _OUTLIER_PROBABILITY * (marginal[:, None] - probabilities)
    return np.log(probabilities).astype(np.float32)


def _build_prior() -> np.ndarray:
    """Return a Gaussian P(level | state), which decides for the states that a survey lacks."""
    deviations_db = np.arange(1, MAX_LEVEL_DB + 1)[:, None] - np.maximum(STATE_LEVELS, 15)
    densities = np.exp(-0.5 * (deviations_db / _PRIOR_STD_DB) ** 2)
    detection_rates = np.tile(np.arange(RATE_BINS) + 0.5, LEVEL_BINS) / RATE_BINS
    return np.vstack([1 - detection_rates, detection_rates * densities / densities.sum(axis=0)])


def _compute_weights(observed: SignalField, held_out: SignalField) -> np.ndarray:
    """Return a weight for each access point, from its leave-one-out residuals in each cell.

    Correlated access points share one weight, since one radio often has several BSSIDs. One that
    the map predicts poorly, such as a phone's hotspot, gets less.
    """
    mean_levels = observed.levels * observed.rates
    residuals = mean_levels - held_out.levels * held_out.rates
    residual_norms = np.linalg.norm(residuals, axis=0)
    explained_fractions = 1 - residual_norms**2 / (np.square(mean_levels).sum(axis=0) + 1)
    residuals = residuals / (residual_norms + 1e-6)
    redundancies = np.concatenate(
        [
            (np.maximum(residuals[:, start : start + _CHUNK_SIZE].T @ residuals, 0) ** 2).sum(1)
            for start in range(0, residuals.shape[1], _CHUNK_SIZE)
        ]
    )
    weights = explained_fractions.clip(_MIN_RELIABILITY, 1) / np.maximum(redundancies, 1)
    return (weights / np.average(weights, weights=observed.rates.sum(axis=0))).astype(np.float32)


def _normalise_residuals(observed: SignalField, held_out: SignalField) -> np.ndarray:
    """Return each access point's leave-one-out level residuals, scaled to at most unit length."""
    residuals = (observed.levels - held_out.levels) * np.sqrt(observed.rates)
    square_sums = np.square(residuals).sum(axis=0)
    prior_sum = _UNCORRELATED_CELL_COUNT * square_sums.sum() / observed.rates.sum() + 1e-6
    return np.ascontiguousarray((residuals / np.sqrt(square_sums + prior_sum)).T, np.float16)
