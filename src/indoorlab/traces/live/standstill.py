"""Holds the belief of a walker who stands still.

The scans at one position share one error, so applying each as new evidence moves the belief to the
position of a single scan. A lift or a moving walkway also has no steps, so the filter keeps
running, and the held belief is released if the filter and the scans show a movement.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from indoorlab.traces.live.grid import Patch
from indoorlab.traces.radio.gaussian_process import normalise_rows

SCANS_BEFORE_HOLD = 10  # this many do not yet move the belief
MAX_DISTANCE_M = 2.0  # steps over a shorter distance do not end a standstill
# The filter alone can drift further than this, so a release also requires that the scans changed.
MAX_DRIFT_M, MIN_COSINE = 10.0, 0.8
_STRENGTH_POWER = 2
_DECAY_PER_SCAN = 0.9


@dataclass(frozen=True)
class Standstill:
    """The state since the walker last covered `MAX_DISTANCE_M`."""

    remaining_scan_count: float = SCANS_BEFORE_HOLD  # until the hold; infinite after a release
    distance_m: float = 0.0
    sum_vector: np.ndarray | None = (
        None  # the exponentially weighted sum of the scans without steps
    )
    held_patches: tuple[Patch, ...] = ()  # the belief to report; empty unless it is held
    held_vector: np.ndarray | None = None  # `sum_vector` at the start of the hold

    def add_steps(self, distance_m: float) -> Standstill:
        """Return the state, which holds no belief, after steps over `distance_m`."""
        total_distance_m = self.distance_m + distance_m
        if total_distance_m > MAX_DISTANCE_M:
            return Standstill()
        return replace(self, distance_m=total_distance_m, held_patches=(), held_vector=None)

    def add_scan(self, vector: np.ndarray, patches: tuple[Patch, ...]) -> Standstill:
        """Return the state after the scan `vector` without steps, whose posterior is `patches`."""
        sum_vector = vector
        if self.sum_vector is not None:
            sum_vector = _DECAY_PER_SCAN * self.sum_vector + vector
        state = replace(
            self, remaining_scan_count=self.remaining_scan_count - 1, sum_vector=sum_vector
        )
        if self.held_vector is None:
            if state.remaining_scan_count > 0:
                return state
            return replace(state, held_patches=patches, held_vector=sum_vector)
        held_patch, patch = self.held_patches[0], patches[0]
        if patch.floor_index != held_patch.floor_index:
            return Standstill()
        unit_vectors = normalise_rows(np.array([sum_vector, self.held_vector]) ** _STRENGTH_POWER)
        if unit_vectors[0] @ unit_vectors[1] < MIN_COSINE:
            drift = patch.compute_geometric_median() - held_patch.compute_geometric_median()
            if np.hypot(*drift) > MAX_DRIFT_M:
                return Standstill(remaining_scan_count=math.inf)
        return state
