"""Splits a walk into floor segments by decoding the floor of each scan.

The floor is the hidden state of a Markov chain, and each scan is an observation. A floor transition
has a low cost while the walker takes no steps, as on an escalator or in a lift, and a high cost
otherwise, as on stairs. With a barometer, `inertial.altitude` decodes the floors instead.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.ndimage import uniform_filter1d

from indoorlab.traces.inertial.altitude import FloorHeights, smooth_floors
from indoorlab.traces.inertial.resampling import RATE_HZ, compute_overlap_s
from indoorlab.traces.model.floor_model import FloorModel
from indoorlab.traces.trace import Trace

# The cost of a floor transition, in the units of a scan's score.
STATIONARY_TRANSITION_COST, WALKING_TRANSITION_COST = 0.5, 5.0
MIN_WALKING_STD_M_S2 = 0.5  # standard deviation of the acceleration's magnitude over 1 s
MIN_TRANSITION_S, MAX_TRANSITION_S = 5.0, 40.0
_ALTITUDE_SCORE_WEIGHT = 2.0  # converts a scan's scores to log-likelihoods


@dataclass(frozen=True)
class FloorSegment:
    """The part of a walk that is on one floor."""

    floor: FloorModel
    trace: Trace  # excludes the floor transitions at both ends
    start_s: float = 0.0  # the start of `trace`
    end_s: float = np.inf  # the time at which the next segment starts to supply the estimates


def find_floor_segments(
    floors: list[FloorModel],
    trace: Trace,
    scan_times: np.ndarray,
    scores: np.ndarray,
    floor_heights: FloorHeights | None = None,
) -> list[FloorSegment]:
    """Split `trace` at its floor transitions, and return the segments in time order.

    `scores` (scans, floors) is the similarity of the scan at each of `scan_times`, in seconds, to
    each of `floors`. The barometer of `trace` is used if `floor_heights` is given.
    """
    stationary_spans = _find_stationary_spans(trace)
    barometric_floors = None
    if floor_heights:
        log_likelihoods = _ALTITUDE_SCORE_WEIGHT * scores
        barometric_floors = smooth_floors(floor_heights, trace, scan_times, log_likelihoods)
    if barometric_floors is not None:
        times, floor_indices = barometric_floors
    else:
        is_stationary = compute_overlap_s(stationary_spans, scan_times) > 0  # (scans - 1,)
        costs = np.where(is_stationary, STATIONARY_TRANSITION_COST, WALKING_TRANSITION_COST)
        times, floor_indices = scan_times, decode_floors(scores, costs)
    change_indices = np.flatnonzero(np.diff(floor_indices)) + 1  # the first time on each new floor
    if not len(change_indices):
        return [FloorSegment(floors[floor_indices[0]], trace)]

    transitions = [
        _estimate_floor_transition(stationary_spans, *times[index - 1 : index + 1])
        for index in change_indices
    ]
    boundaries = [
        FloorTransition(-np.inf, -np.inf, -np.inf),
        *transitions,
        FloorTransition(np.inf, np.inf, np.inf),
    ]
    segments = []
    for floor_index, (entry_transition, exit_transition) in zip(
        floor_indices[np.r_[0, change_indices]], pairwise(boundaries), strict=True
    ):
        start_s, stop_s = entry_transition.stop_s, exit_transition.start_s
        if not ((scan_times > start_s) & (scan_times < stop_s)).any():
            # The walker was stationary throughout, so the transitions contain all of the scans.
            start_s, stop_s = entry_transition.switch_s, exit_transition.switch_s
        segment_trace, end_s = trace.slice_time(start_s, stop_s), exit_transition.switch_s
        segments.append(FloorSegment(floors[floor_index], segment_trace, max(start_s, 0), end_s))
    return segments


def decode_floors(scores: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Return each scan's floor index, by Viterbi decoding of `scores` (scans, floors).

    `costs` (scans - 1,) is the cost of a floor transition between each scan and the next.
    """
    path_scores, backpointers = scores[0], []  # `path_scores` is (floors,)
    for score, cost in zip(scores[1:], costs, strict=True):
        switch_score = path_scores.max() - cost
        backpointers.append(
            np.where(path_scores >= switch_score, np.arange(len(path_scores)), path_scores.argmax())
        )
        path_scores = np.maximum(path_scores, switch_score) + score
    floor_indices = [path_scores.argmax()]
    for backpointer in reversed(backpointers):
        floor_indices.append(backpointer[floor_indices[-1]])
    return np.array(floor_indices[::-1])


@dataclass(frozen=True)
class FloorTransition:
    """The start and stop of a change of floor, and when the estimated floor switches.

    On stairs the three times are equal.
    """

    start_s: float
    switch_s: float
    stop_s: float


def _estimate_floor_transition(
    stationary_spans: np.ndarray, last_scan_s: float, first_scan_s: float
) -> FloorTransition:
    """Return the transition between the last scan on one floor and the first on the next."""
    switch_s = (last_scan_s + first_scan_s) / 2
    overlapping_spans = stationary_spans[
        (stationary_spans[:, 0] < first_scan_s) & (stationary_spans[:, 1] > last_scan_s)
    ]
    if not len(overlapping_spans):
        return FloorTransition(switch_s, switch_s, switch_s)
    start_s, stop_s = overlapping_spans[0].clip(
        switch_s - MAX_TRANSITION_S / 2, switch_s + MAX_TRANSITION_S / 2
    )
    # Scans are seconds apart, and the floor never switches at either end of a transition.
    margin_s = min(MIN_TRANSITION_S, stop_s - start_s) / 2
    return FloorTransition(
        start_s, float(np.clip(switch_s, start_s + margin_s, stop_s - margin_s)), stop_s
    )


def _find_stationary_spans(trace: Trace) -> np.ndarray:
    """Return the start and stop of each span without steps for over `MIN_TRANSITION_S`."""
    motion = trace.motion
    magnitude = np.linalg.norm(motion.acceleration, axis=1).astype(float)
    variance = uniform_filter1d(magnitude**2, RATE_HZ) - uniform_filter1d(magnitude, RATE_HZ) ** 2
    walking_times = np.r_[-np.inf, motion.time[variance > MIN_WALKING_STD_M_S2**2], np.inf]
    gap_indices = np.flatnonzero(np.diff(walking_times) > MIN_TRANSITION_S)
    return np.column_stack([walking_times[gap_indices], walking_times[gap_indices + 1]])
