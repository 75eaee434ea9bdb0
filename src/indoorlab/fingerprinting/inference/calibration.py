"""Conformal calibration of a model's raw radius to 90% coverage of held-out packets."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from indoorlab.fingerprinting.inference.decoding import COVERAGE
from indoorlab.fingerprinting.inference.estimate import Estimate

# Caps the finite-sample correction: with few points, the largest errors are unreliable.
_MAX_TARGET_COVERAGE = 0.92
# If nearly every prediction is at the correct point, the minimum radius alone reaches the target
# coverage. A negative margin must still cover this fraction of the errors above the minimum radius,
# so that the radius reflects uncertainty.
_MIN_ERROR_COVERAGE = 1 / 3
_NOVELTY_MARGIN_FACTORS = np.linspace(0, 3, 31)  # candidates, as multiples of the 90% error
_TOLERANCE_M = 1e-9


def compute_calibrated_radius(
    raw_estimate: Estimate, min_radius_m: float, margin_m: float, novelty_margin_m: float
) -> np.ndarray:
    """Return the calibrated radius of each packet, in metres.

    Args:
        raw_estimate: The model's estimate before calibration.
        min_radius_m: The lower bound, applied both before and after the margins are added.
        margin_m: Added to every radius. It may be negative.
        novelty_margin_m: Multiplied by each packet's novelty, if the model has one, and added.
    """
    novelty = raw_estimate.novelty
    total_margin_m = margin_m if novelty is None else margin_m + novelty_margin_m * novelty
    return np.maximum(np.maximum(raw_estimate.radius, min_radius_m) + total_margin_m, min_radius_m)


@dataclass(frozen=True)
class CalibrationSet:
    """A model's errors and raw radii on held-out packets, in metres, one value per packet.

    The packets of one set are either all at surveyed points or all at held-out points.
    """

    errors: np.ndarray
    radii: np.ndarray  # raw radii, clipped from below to `min_radii`
    min_radii: np.ndarray  # the lower bound of the model's radius
    novelty: np.ndarray
    point_count: int  # distinct points among the packets

    @classmethod
    def from_estimate(
        cls, raw_estimate: Estimate, true_positions: np.ndarray, min_radius_m: float
    ) -> CalibrationSet:
        """Build the set from `raw_estimate` and `true_positions` (packets, 2), in metres."""
        min_radii = np.full(len(true_positions), min_radius_m)
        novelty = (
            np.zeros(len(true_positions)) if raw_estimate.novelty is None else raw_estimate.novelty
        )
        point_count = len(np.unique(true_positions, axis=0))
        return cls(
            raw_estimate.compute_errors(true_positions),
            np.maximum(raw_estimate.radius, min_radii),
            min_radii,
            novelty,
            point_count,
        )

    @classmethod
    def concatenate(cls, subsets: Sequence[CalibrationSet]) -> CalibrationSet:
        """Concatenate `subsets`, whose points must be disjoint since their counts are summed."""
        columns = [
            (subset.errors, subset.radii, subset.min_radii, subset.novelty) for subset in subsets
        ]
        errors, radii, min_radii, novelty = map(np.concatenate, zip(*columns, strict=True))
        return cls(errors, radii, min_radii, novelty, sum(subset.point_count for subset in subsets))

    def compute_required_margin(self, novelty_margin_m: float = 0.0) -> float:
        """Return the margin in metres that reaches the target coverage at `novelty_margin_m`."""
        error_mask = self.errors > self.min_radii + _TOLERANCE_M
        if not error_mask.any():
            return 0.0
        excess_errors = self.errors - self.radii - novelty_margin_m * self.novelty
        nonconformity_scores = excess_errors[error_mask]
        # A new position is one more sample beside the n held out, hence the factor (n + 1) / n of
        # conformal prediction. Packets of one point are correlated, so n counts points.
        coverage = min(COVERAGE * (self.point_count + 1) / self.point_count, _MAX_TARGET_COVERAGE)
        quantile_level = 1 - (1 - coverage) / error_mask.mean()  # among the errors in `error_mask`
        min_margin_m = min(0.0, float(np.quantile(nonconformity_scores, _MIN_ERROR_COVERAGE)))
        if quantile_level > 0:
            return max(min_margin_m, float(np.quantile(nonconformity_scores, quantile_level)))
        return min_margin_m

    def compute_mean_radius(self, margin_m: float, novelty_margin_m: float) -> float:
        """Return the mean calibrated radius in metres under `margin_m` and `novelty_margin_m`."""
        radii = self.radii + margin_m + novelty_margin_m * self.novelty
        return float(np.maximum(radii, self.min_radii).mean())


def select_margins(calibration_sets: Sequence[CalibrationSet]) -> tuple[float, float]:
    """Return the `(margin_m, novelty_margin_m)` of least mean radius that covers every set.

    Novelty distinguishes surveyed points from the positions between them, so its margin is 0 unless
    there are several `calibration_sets` and each has some non-zero novelty.
    """
    novelty_margins_m = [0.0]
    if len(calibration_sets) > 1 and all(subset.novelty.any() for subset in calibration_sets):
        error_quantile_m = max(
            float(np.quantile(subset.errors, COVERAGE)) for subset in calibration_sets
        )
        novelty_margins_m = (error_quantile_m * _NOVELTY_MARGIN_FACTORS).tolist()
    margin_pairs = [
        (
            max(subset.compute_required_margin(novelty_margin_m) for subset in calibration_sets),
            novelty_margin_m,
        )
        for novelty_margin_m in novelty_margins_m
    ]
    return min(
        margin_pairs,
        key=lambda margins: sum(
            subset.compute_mean_radius(*margins) for subset in calibration_sets
        ),
    )
