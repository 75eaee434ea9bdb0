"""Fields: Gaussian models of a feature on a grid, which locate packets between reference points."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from indoorlab.core.serialization import Arrays
from indoorlab.fingerprinting.inference.decoding import compute_nearest_distances, compute_spacing

MAX_CELLS, MAX_CELLS_PER_AXIS = 800, 400


def build_grid(points: np.ndarray, radius_in_spacings: float) -> np.ndarray:
    """Return the positions (cells, 2) of the grid cells near the reference `points`, in metres.

    The grid covers the points' bounding box, up to `radius_in_spacings` point spacings from the
    nearest point. Its step is half a spacing, or larger if the limits on the cell count require it.
    """
    spacing_m = compute_spacing(points)
    lower_corner, upper_corner = points.min(axis=0), points.max(axis=0)
    min_step_m = float(np.sqrt(np.prod(upper_corner - lower_corner) / MAX_CELLS))
    step_m = max(
        spacing_m / 2, min_step_m, (upper_corner - lower_corner).max() / MAX_CELLS_PER_AXIS
    )
    axes = [
        np.linspace(start, stop, int((stop - start) / step_m) + 1)
        for start, stop in zip(lower_corner, upper_corner, strict=True)
    ]
    cells = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
    max_distance_m = max(radius_in_spacings * spacing_m, step_m)
    return cells[compute_nearest_distances(cells, points) <= max_distance_m]


def compute_softmax(logits: np.ndarray) -> np.ndarray:
    """Return the float32 softmax of each row of `logits`, clamped to avoid slow subnormals."""
    exponentials = np.exp(
        np.maximum(logits - logits.max(axis=1, keepdims=True), -60, dtype=np.float32)
    )
    return exponentials / exponentials.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class Field:
    """The distribution of one feature, such as the link levels, in each grid cell."""

    mean: np.ndarray  # (cells, features)
    std: np.ndarray  # (cells, features), or (1, features) if it is equal in all cells
    noise_factors: np.ndarray  # (factors, features); correlated noise, such as a common gain
    limits: np.ndarray  # lower and upper clipping bounds, so that one dead link cannot dominate
    weight: np.ndarray  # (1,); tempers the likelihood

    def to_arrays(self) -> Arrays:
        """Return the fields under the keys of the saved-model format."""
        return {
            "mean": self.mean,
            "spread": self.std,
            "shared": self.noise_factors,
            "limits": self.limits,
            "weight": self.weight,
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Field:
        """Invert `to_arrays`."""
        return cls(
            mean=arrays["mean"],
            std=arrays["spread"],
            noise_factors=arrays["shared"],
            limits=arrays["limits"],
            weight=arrays["weight"],
        )

    def compute_log_likelihood(self, values: np.ndarray) -> np.ndarray:
        """Return the tempered log-likelihood (packets, cells) of `values` (packets, features).

        It is defined up to an additive constant per packet.
        """
        values = values.clip(*self.limits)
        inverse_std, scaled_mean, precision, weighted_mean, constant = self._deviance_terms
        # The sum of ((values - mean) / std) ** 2, expanded into matrix products.
        deviance = values**2 @ precision.T - 2 * values @ weighted_mean.T
        deviance += constant
        for factor in self.noise_factors:
            deviance -= ((values * factor) @ inverse_std.T - scaled_mean @ factor) ** 2
        return deviance * (-self.weight / 2)

    @cached_property
    def _deviance_terms(self) -> tuple[np.ndarray, ...]:
        inverse_std = 1 / self.std
        scaled_mean = self.mean * inverse_std
        constant = (scaled_mean**2 + 2 * np.log(self.std)).sum(axis=1)
        return inverse_std, scaled_mean, inverse_std**2, scaled_mean * inverse_std, constant
