"""Quantile regression of a scan's error on features of its own evidence."""

from dataclasses import dataclass

import numpy as np

from indoorlab.core.serialization import Arrays
from indoorlab.fingerprinting.inference.decoding import COVERAGE
from indoorlab.rssi.models.fusion.shortlists import MIN_LENGTH_M

_SLOPE_PENALTY = 30.0  # The loss is a sum over scans, so this matters less in a larger survey.
_PINBALL_SMOOTHING = 0.1
_MAX_FEATURE_STDS = 4


@dataclass(frozen=True)
class RadiusRegression:
    """A linear model of the log of the radius in metres."""

    intercept: float
    slopes: np.ndarray  # (features,)
    feature_bounds: np.ndarray  # (2, features); these keep the regression from extrapolating far

    def to_arrays(self) -> Arrays:
        """Return the fields under the keys of the saved-model format."""
        return {"radius": np.r_[self.intercept, self.slopes], "bounds": self.feature_bounds}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> RadiusRegression:
        """Invert `to_arrays`."""
        return cls(arrays["radius"][0].item(), arrays["radius"][1:], arrays["bounds"])

    def predict_radii(self, features: np.ndarray) -> np.ndarray:
        """Return the radius in metres for each row of `features`."""
        return np.exp(self.intercept + np.vecdot(features.clip(*self.feature_bounds), self.slopes))

    @classmethod
    def fit(
        cls, features: np.ndarray, errors_m: np.ndarray, prior_slopes: np.ndarray
    ) -> RadiusRegression:
        """Minimise the pinball loss at `COVERAGE`, with a ridge penalty towards `prior_slopes`."""
        from scipy.optimize import minimize  # slow to import, and only fitting needs it

        log_errors = np.log(errors_m + MIN_LENGTH_M)
        means, stds = features.mean(axis=0), features.std(axis=0)
        design = np.column_stack([np.ones(len(features)), features - means])

        def compute_loss(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
            residuals = log_errors - design @ coefficients
            magnitudes = np.hypot(residuals, _PINBALL_SMOOTHING)
            slope_changes = np.r_[0, coefficients[1:] - prior_slopes]
            loss = (magnitudes / 2 + (COVERAGE - 0.5) * residuals).sum()
            gradient = -(residuals / magnitudes / 2 + COVERAGE - 0.5) @ design
            return (
                loss + _SLOPE_PENALTY * slope_changes @ slope_changes,
                gradient + 2 * _SLOPE_PENALTY * slope_changes,
            )

        slopes = minimize(compute_loss, np.r_[1, prior_slopes], jac=True).x[1:]
        intercept = np.quantile(log_errors - features @ slopes, COVERAGE)  # without the smoothing
        bounds = means + np.outer([-_MAX_FEATURE_STDS, _MAX_FEATURE_STDS], stds)
        return cls(float(intercept), slopes, bounds)
