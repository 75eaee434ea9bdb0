"""The paper's Equation 2, which fuses positions and displacements by weighted least squares."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import solve_banded

from indoorlab.traces.inertial.dead_reckoning import Track

SENSOR_GAP_STIFFNESS = 1.0  # during a sensor gap, where only a walking-speed prior applies
MAX_SPEED_M_S = 2.5
_SCAN_PERIOD_S = 2.0


def solve_least_squares(
    positions: np.ndarray, displacements: np.ndarray, alpha: np.ndarray, beta: np.ndarray
) -> np.ndarray:
    """Return the path X (nodes, 2) that minimises Equation 2, by solving a tridiagonal system.

    The cost is sum alpha_i |X_i - positions_i|^2 + sum beta_i |X_{i+1} - X_i - displacements_i|^2.
    `positions` and `alpha` have one row per node, and `displacements` and `beta` have one fewer.
    """
    bands = np.array([np.r_[0, -beta], alpha + np.r_[0, beta] + np.r_[beta, 0], np.r_[-beta, 0]])
    weighted_displacements = np.pad(beta[:, None] * displacements, ((1, 1), (0, 0)))
    return solve_banded(
        (1, 1), bands, alpha[:, None] * positions - np.diff(weighted_displacements, axis=0)
    )


def compute_displacement_weights(track: Track, times: np.ndarray, stiffness: float) -> np.ndarray:
    """Return Equation 2's beta for the displacement of `track` between consecutive `times`.

    Only the ratio of the weights matters: `stiffness` is beta / alpha for one second of walking. A
    displacement's variance grows in proportion to its duration, and faster during a sensor gap.
    """
    durations_s = np.diff(times) + track.compute_gap_s(times) * stiffness / SENSOR_GAP_STIFFNESS
    return stiffness / np.maximum(durations_s, 1e-3)


def fuse_track(fixes: Track, track: Track, times: np.ndarray, stiffness: float) -> np.ndarray:
    """Fuse the absolute `fixes` with the displacements of `track` by Equation 2.

    There is a node at each fix and at each of `times`. `stiffness` is as for
    `compute_displacement_weights`.

    Returns:
        The positions at `times`, as shape (times, 2), in metres.
    """
    node_times = np.union1d(fixes.time, times)
    alpha = np.isin(node_times, fixes.time).astype(float)
    beta = compute_displacement_weights(track, node_times, stiffness)
    path = solve_least_squares(
        fixes.interpolate(node_times), np.diff(track.interpolate(node_times), axis=0), alpha, beta
    )
    return path[np.searchsorted(node_times, times)]


@dataclass(frozen=True)
class ChainWeights:
    """Equation 2's weights with nodes only at the waypoints, for one or more concatenated walks."""

    alpha: np.ndarray  # (waypoints,): the approximate count of scans nearest to each waypoint
    beta: np.ndarray  # (waypoints - 1,); zero between two walks

    @classmethod
    def from_track(cls, track: Track, times: np.ndarray, stiffness: float) -> ChainWeights:
        """Return the weights for waypoints at `times`, with beta from `track` and `stiffness`."""
        half_intervals = np.pad(np.diff(times) / 2, 1, constant_values=_SCAN_PERIOD_S / 2)
        durations_s = np.maximum(half_intervals[:-1] + half_intervals[1:], _SCAN_PERIOD_S / 2)
        return cls(
            durations_s / _SCAN_PERIOD_S, compute_displacement_weights(track, times, stiffness)
        )

    @classmethod
    def concatenate(cls, chains: Sequence[ChainWeights]) -> ChainWeights:
        """Join `chains` with a beta of zero between them, so that one solve handles all."""
        alpha = np.concatenate([chain.alpha for chain in chains])
        return cls(alpha, np.concatenate([np.r_[chain.beta, 0] for chain in chains])[:-1])

    def solve_with_targets(
        self, path: np.ndarray, targets: np.ndarray, target_weight: np.ndarray | float
    ) -> np.ndarray:
        """Return the new optimum after adding target_weight_i |X_i - targets_i|^2 to the cost.

        `path` is the optimum without those terms. It and `targets` have shape (waypoints, 2).
        """
        weights = self.alpha + target_weight
        target_offsets = (targets - path) * (target_weight / weights)[:, None]
        return path + solve_least_squares(
            target_offsets, np.zeros((len(self.beta), 2)), weights, self.beta
        )


def fill_sensor_gaps(track: Track, fixes: Track, stiffness: float) -> Track:
    """Return `track` with its displacements during sensor gaps estimated from `fixes`.

    Within a gap it follows the result of `fuse_track` at `stiffness`, up to a maximum speed. Other
    displacements are unchanged.
    """
    node_times = np.union1d(
        np.union1d(fixes.time, track.time), track.sensor_gaps[np.isfinite(track.sensor_gaps)]
    )
    tracked_xy = track.interpolate(node_times)
    fused_xy = fuse_track(fixes, track, node_times, stiffness)
    corrections = np.diff(fused_xy - tracked_xy, axis=0)
    # Fixes can jump, so limit each correction to the distance that is walkable during the gap.
    max_correction_m = MAX_SPEED_M_S * track.compute_gap_s(node_times)
    correction_lengths_m = np.linalg.norm(corrections, axis=1) + 1e-9
    corrections *= np.minimum(1, max_correction_m / correction_lengths_m)[:, None]
    return replace(
        track, time=node_times, xy=tracked_xy + np.vstack([[0, 0], corrections.cumsum(axis=0)])
    )
