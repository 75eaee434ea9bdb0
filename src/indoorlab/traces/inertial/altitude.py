"""A hidden Markov model of the walker's height, from a barometer and the scans' floor scores.

Only changes of pressure are used, so a phone's offset and the day's weather do not matter. The
height can drift slowly against the pressure, as with weather, and can jump rarely, as at a door
between two ventilation zones. The scans decide which floor a height belongs to.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import ive

from indoorlab.traces.inertial.resampling import Sensor
from indoorlab.traces.trace import Trace, Walk

DEFAULT_FLOOR_HEIGHT_M = 4.0
_FLOOR_HEIGHT_RANGE_M = (2.0, 12.0)  # a measurement outside it is an error of the survey
_SCALE_HEIGHT_M = 8500.0  # of the atmosphere at room temperature
_PRESSURE_RANGE_HPA = (500.0, 1200.0)
WINDOW_S = 3.0  # the median over this time suppresses noise, and the pulse of a door
_CLIMB_LAG_S, _MIN_CLIMB_M = 6.0, 0.6  # a smaller change in this time is noise

_CELL_SIZE_M, _MARGIN_M = 0.25, 3.0
_DRIFT_M2_PER_S, _JUMPS_PER_S = 0.002, 1e-7
# The variance that each metre of a climb adds, with surveyed floor heights and with default ones.
_MEASURED_CLIMB_M2_PER_M, _DEFAULT_CLIMB_M2_PER_M = 0.02, 0.35
_HEIGHT_STD_M, _BETWEEN_FLOORS_LIKELIHOOD, _HEIGHT_WEIGHT_PER_S = 0.6, 0.2, 0.2
_KERNEL_LAGS = np.arange(-8, 9)
_HYSTERESIS_FACTOR, _OTHER_FLOOR_PRIOR = 2.0, 0.05
_MAX_SCAN_EVIDENCE = 1.5  # in log-likelihood, since the scans of one area share their errors
# Later scans weigh less, so that they rarely overrule the barometer on a thinly surveyed floor.
_HALF_WEIGHT_SCAN_COUNT, _MIN_SCAN_WEIGHT = 60, 0.25
_MIN_BAROMETER_COVERAGE = 0.8  # of a whole walk's duration


class AltitudeReading(NamedTuple):
    """The pressure altitude, whose origin is arbitrary, and its rate of change."""

    altitude_m: float
    climb_m_s: float  # the absolute rate, or zero if it is within the noise


def read_altitude(barometer: Sensor, time_s: float) -> AltitudeReading | None:
    """Return the reading from the samples up to `time_s`, or None if none is recent."""
    altitude_m = _compute_median_altitude(barometer, time_s)
    if altitude_m is None:
        return None
    previous_m = _compute_median_altitude(barometer, time_s - _CLIMB_LAG_S)
    climb_m = 0.0 if previous_m is None else abs(altitude_m - previous_m)
    return AltitudeReading(altitude_m, climb_m / _CLIMB_LAG_S if climb_m > _MIN_CLIMB_M else 0.0)


def _compute_median_altitude(barometer: Sensor, time_s: float) -> float | None:
    start, stop = barometer.time.searchsorted([time_s - WINDOW_S, time_s], side="right")
    min_hpa, max_hpa = _PRESSURE_RANGE_HPA
    pressures = sorted(
        hpa for hpa in barometer.values[start:stop, 0].tolist() if min_hpa < hpa < max_hpa
    )
    return -_SCALE_HEIGHT_M * float(np.log(pressures[len(pressures) // 2])) if pressures else None


@dataclass(frozen=True)
class FloorHeights:
    """The height of each of a site's floors, and the grid of heights that spans them."""

    heights_m: np.ndarray  # (floors,)
    is_measured: bool  # whether the survey crossed every gap between the floors

    @classmethod
    def fit(cls, levels: list[int], walks: list[Walk]) -> FloorHeights:
        """Measure the heights of `levels` by least squares, on those `walks` that change floor.

        A gap between levels that no walk crosses gets the others' mean, or the default.
        """
        gap_levels = np.arange(min(levels), max(levels))  # the level below each gap
        crossings, climbs_m = [], []
        for walk in walks:
            if walk.levels is None:
                continue
            for index in np.flatnonzero(np.diff(walk.levels)).tolist():
                start_m, stop_m = (
                    _compute_median_altitude(walk.trace.barometer, time_s + WINDOW_S / 2)
                    for time_s in walk.times[index : index + 2]
                )
                start_level, stop_level = walk.levels[index : index + 2]
                if start_m is None or stop_m is None or not {start_level, stop_level} <= {*levels}:
                    continue
                min_m, max_m = _FLOOR_HEIGHT_RANGE_M
                if min_m < (stop_m - start_m) / (stop_level - start_level) < max_m:
                    crossings.append((gap_levels < stop_level) * 1.0 - (gap_levels < start_level))
                    climbs_m.append(stop_m - start_m)
        gaps_m, is_measured = np.full(len(gap_levels), DEFAULT_FLOOR_HEIGHT_M), False
        if crossings:
            design = np.array(crossings)
            gaps_m[:] = np.abs(climbs_m).sum() / np.abs(design).sum()
            gaps_m += np.linalg.lstsq(design, climbs_m - design @ gaps_m)[0]
            is_measured = bool(design.any(axis=0).all())
        return cls(np.r_[0, gaps_m.cumsum()][np.subtract(levels, min(levels))], is_measured)

    @cached_property
    def _grid_m(self) -> np.ndarray:
        return np.arange(-_MARGIN_M, self.heights_m.max() + _MARGIN_M, _CELL_SIZE_M)

    @cached_property
    def floor_weights(self) -> np.ndarray:
        """The nearest floor of each grid cell, one-hot, (cells, floors)."""
        distances_m = np.abs(self._grid_m[:, None] - self.heights_m)
        return np.eye(len(self.heights_m))[distances_m.argmin(axis=1)]

    @cached_property
    def height_likelihood(self) -> np.ndarray:
        """The likelihood of each grid cell, which is highest at the floors."""
        distances_m = np.abs(self._grid_m[:, None] - self.heights_m).min(axis=1)
        on_floor = np.exp(-0.5 * (distances_m / _HEIGHT_STD_M) ** 2)
        return _BETWEEN_FLOORS_LIKELIHOOD + (1 - _BETWEEN_FLOORS_LIKELIHOOD) * on_floor


@dataclass(frozen=True)
class AltitudeFilter:
    """An immutable belief over the grid of `floor_heights`."""

    floor_heights: FloorHeights
    belief: np.ndarray  # (cells,), which sums to one
    cell_index: int  # the last pressure altitude, in cells
    floor_index: int  # the most probable, with hysteresis after the first scan
    scan_count: int

    @classmethod
    def from_reading(
        cls, floor_heights: FloorHeights, reading: AltitudeReading, floor_index: int | None = None
    ) -> AltitudeFilter:
        """Return a filter in which the walker is probably on `floor_index`, or on any floor."""
        prior = floor_heights.height_likelihood**3
        if floor_index is not None:
            prior = prior * (floor_heights.floor_weights[:, floor_index] + _OTHER_FLOOR_PRIOR)
        cell_index = round(reading.altitude_m / _CELL_SIZE_M)
        return cls(
            floor_heights,
            prior / prior.sum(),
            cell_index,
            floor_index or 0,
            int(floor_index is not None),
        )

    def apply_reading(self, reading: AltitudeReading, duration_s: float) -> AltitudeFilter:
        """Return the filter after `reading`, which is `duration_s` after the previous one."""
        heights, cell_index = self.floor_heights, round(reading.altitude_m / _CELL_SIZE_M)
        climb_noise = _MEASURED_CLIMB_M2_PER_M if heights.is_measured else _DEFAULT_CLIMB_M2_PER_M
        variance_m2 = (_DRIFT_M2_PER_S + climb_noise * reading.climb_m_s) * duration_s
        kernel = ive(_KERNEL_LAGS, variance_m2 / _CELL_SIZE_M**2)
        blurred_belief = np.convolve(self.belief, kernel)
        cells = np.arange(len(self.belief))
        source_cells = cells - (cell_index - self.cell_index) - _KERNEL_LAGS[0]
        belief = np.interp(source_cells, np.arange(len(blurred_belief)), blurred_belief, 0, 0)
        belief += _JUMPS_PER_S * duration_s / len(cells)
        if not reading.climb_m_s:
            belief *= heights.height_likelihood ** (_HEIGHT_WEIGHT_PER_S * duration_s)
        return self._replace_belief(belief, cell_index)

    def apply_floor_scores(self, log_likelihoods: np.ndarray) -> AltitudeFilter:
        """Return the filter after a scan with `log_likelihoods` (floors,)."""
        evidence = (log_likelihoods - log_likelihoods.max()).clip(-_MAX_SCAN_EVIDENCE)
        weight = max(_MIN_SCAN_WEIGHT, 1 / (1 + self.scan_count / _HALF_WEIGHT_SCAN_COUNT))
        likelihoods = np.exp(weight * evidence)
        belief = self.belief * (self.floor_heights.floor_weights @ likelihoods)
        return replace(
            self._replace_belief(belief, self.cell_index), scan_count=self.scan_count + 1
        )

    def _replace_belief(self, belief: np.ndarray, cell_index: int) -> AltitudeFilter:
        floor_masses = belief @ self.floor_heights.floor_weights
        if self.scan_count:
            floor_masses[self.floor_index] *= _HYSTERESIS_FACTOR
        floor_index = int(floor_masses.argmax())
        return AltitudeFilter(
            self.floor_heights, belief / belief.sum(), cell_index, floor_index, self.scan_count
        )


def smooth_floors(
    floor_heights: FloorHeights, trace: Trace, scan_times: np.ndarray, log_likelihoods: np.ndarray
) -> tuple[np.ndarray, np.ndarray] | None:
    """Return each second of `trace` and its floor index, from a forward and a backward filter.

    `log_likelihoods` is (scans, floors). The result is None if too little of the walk has pressure.
    """
    if not len(trace.barometer.time):
        return None
    seconds = np.arange(np.floor(min(scan_times[0], trace.barometer.time[0])), trace.duration + 1)
    readings = {
        time_s: reading
        for time_s in seconds.tolist()
        if (reading := read_altitude(trace.barometer, time_s + WINDOW_S / 2))
    }
    if len(readings) <= _MIN_BAROMETER_COVERAGE * len(seconds):
        return None
    times = np.array(list(readings))
    scores = np.zeros((len(times), len(floor_heights.heights_m)))
    np.add.at(scores, times.searchsorted(scan_times).clip(max=len(times) - 1), log_likelihoods)
    steps = list(zip(readings.values(), scores, strict=True))

    def run_filter(ordered_steps: list[tuple[AltitudeReading, np.ndarray]]) -> np.ndarray:
        altitude, beliefs = AltitudeFilter.from_reading(floor_heights, ordered_steps[0][0]), []
        for reading, step_scores in ordered_steps:
            altitude = altitude.apply_reading(reading, 1.0)
            if step_scores.any():
                altitude = altitude.apply_floor_scores(step_scores)
            beliefs.append(altitude.belief)
        return np.array(beliefs)

    posteriors = run_filter(steps) * run_filter(steps[::-1])[::-1]
    probabilities = posteriors @ floor_heights.floor_weights
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    return times, uniform_filter1d(probabilities, round(WINDOW_S), axis=0).argmax(axis=1)
