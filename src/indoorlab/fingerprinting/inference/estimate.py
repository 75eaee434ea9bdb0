"""The position estimate that every fingerprinting model returns."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

_RADIUS_TOLERANCE_M = 1e-9  # for rounding, since a calibrated radius may equal an error


@dataclass(frozen=True)
class Estimate:
    """A predicted position and its uncertainty for each sample."""

    position: np.ndarray  # (samples, 2), in metres
    radius: np.ndarray  # (samples,), in metres; should contain the true position 90% of the time
    belief: np.ndarray | None = None  # (samples, candidates); classifiers only
    novelty: np.ndarray | None = None  # (samples,); from 0 at surveyed points to 1 between them
    floor: np.ndarray | None = None  # (samples,) integers; only from signals that have floors
    building: np.ndarray | None = None  # (samples,) integers, likewise

    def compute_errors(self, true_positions: np.ndarray) -> np.ndarray:
        """Return each sample's distance in metres from `true_positions` (samples, 2)."""
        return np.linalg.norm(self.position - true_positions, axis=1)

    def compute_coverage_mask(self, true_positions: np.ndarray) -> np.ndarray:
        """Return whether each sample's radius contains its position in `true_positions`."""
        return self.compute_errors(true_positions) <= self.radius + _RADIUS_TOLERANCE_M


def concatenate_estimates(estimates: Iterable[Estimate]) -> Estimate:
    """Concatenate `estimates` along the sample axis.

    Beliefs are dropped, since they are large and may be over different candidate positions.
    """
    parts = [replace(estimate, belief=None) for estimate in estimates]
    return Estimate(
        np.vstack([np.empty((0, 2)), *(part.position for part in parts)]),
        np.concatenate([np.empty(0), *(part.radius for part in parts)]),
        novelty=_concatenate_present(part.novelty for part in parts),
        floor=_concatenate_present(part.floor for part in parts),
        building=_concatenate_present(part.building for part in parts),
    )


def _concatenate_present(arrays: Iterable[np.ndarray | None]) -> np.ndarray | None:
    present_arrays = [array for array in arrays if array is not None]
    return np.concatenate(present_arrays) if present_arrays else None
