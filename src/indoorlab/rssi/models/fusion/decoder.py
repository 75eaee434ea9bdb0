"""Decoding of a shortlist's scores into a position, a floor and a radius."""

from dataclasses import dataclass, field, replace

import numpy as np

from indoorlab.core.serialization import Arrays
from indoorlab.fingerprinting.inference.estimate import Estimate
from indoorlab.rssi.models.fusion.radius import RadiusRegression
from indoorlab.rssi.models.fusion.shortlists import (
    CLASSIFIER,
    LOG_DISTANCE,
    MIN_LENGTH_M,
    NEIGHBOURS,
    READING_COUNT,
    SCORES,
    WHITENED_FIT,
    Offsets,
)
from indoorlab.rssi.models.locations import BUILDING, vote_floors
from indoorlab.rssi.models.perceptron import compute_softmax

DEFAULT_WEIGHTS = np.array([1.2, 1.0, 0.4, 1.8, 0.6, 1.0])  # of each of `SCORES`
# Each of these alone gets a fraction of the belief, so that another cannot rule out its location.
_SINGLE_EXPERTS = {NEIGHBOURS: 12.0, CLASSIFIER: 1.5}  # with the weight of its score
_SINGLE_EXPERT_FRACTION = 0.2

_MAX_ITERATIONS = 10
# Ridge penalties on the weights' deviations from their common factor, and on that factor. The loss
# is a sum over scans, so these matter less in a larger survey.
_DEVIATION_PENALTY, _COMMON_PENALTY = 12.0, 1.0
_FLATTENING_FACTOR = 0.25  # of the weights, for a second and wider belief
_LEADING_CANDIDATE_COUNT = 40
_MIN_MISFIT = 0.05  # added to a reading's mean whitened loss, before its logarithm
# The prior slopes of the log radius for the features of `_locate_scans`. They come from one
# regression on the held-out scans of twelve public training sets.
_DEFAULT_RADIUS_SLOPES = np.array([0.11, 0.19, 0.26, 0.06, 0.06, 0.24, -0.19])
_DEFAULT_RADIUS = RadiusRegression(1.0, _DEFAULT_RADIUS_SLOPES, np.array([[-np.inf], [np.inf]]))


@dataclass(frozen=True)
class Decoder:
    """A log-linear pool of the scores, and a quantile regression of the error.

    Each score's weight is a power of the scan's distance to its nearest fingerprint, so a scan
    that repeats one of the survey is treated differently from one between its points.
    """

    # (2, scores): the log of each weight relative to its default, and its exponent
    weight_parameters: np.ndarray = field(
        default_factory=lambda: np.zeros((2, len(DEFAULT_WEIGHTS)))
    )
    mean_log_distance: float = 0.0
    radius: RadiusRegression = _DEFAULT_RADIUS

    def to_arrays(self) -> Arrays:
        """Return the fields under the keys of the saved-model format."""
        return self.radius.to_arrays() | {
            "weights": self.weight_parameters,
            "mean_log_distance": np.array(self.mean_log_distance),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Decoder:
        """Invert `to_arrays`."""
        radius = RadiusRegression.from_arrays(arrays)
        return cls(arrays["weights"], arrays["mean_log_distance"].item(), radius)

    def decode_shortlists(self, shortlists: np.ndarray) -> Estimate:
        """Return the estimate of each scan, within the building of its most probable floor."""
        estimate, features = self._locate_scans(shortlists)
        return replace(estimate, radius=self.radius.predict_radii(features))

    @classmethod
    def fit(cls, shortlists: np.ndarray, true_positions: np.ndarray) -> Decoder:
        """Fit to the `shortlists` of held-out scans at `true_positions` (scans, 2)."""
        decoder = cls(mean_log_distance=float(shortlists[:, 0, LOG_DISTANCE].mean()))
        decoder = decoder._fit_weights(shortlists, true_positions)
        estimate, features = decoder._locate_scans(shortlists)
        errors_m = estimate.compute_errors(true_positions)
        radius = RadiusRegression.fit(features, errors_m, _DEFAULT_RADIUS_SLOPES)
        return replace(decoder, radius=radius)

    def _get_novelty(self, shortlists: np.ndarray) -> np.ndarray:
        return (shortlists[:, 0, LOG_DISTANCE] - self.mean_log_distance).clip(-2, 2)

    def _locate_scans(self, shortlists: np.ndarray) -> tuple[Estimate, np.ndarray]:
        """Return the estimates with zero radii, and the features that predict their errors."""
        scores, novelty = _get_scores(shortlists), self._get_novelty(shortlists)
        logits = np.vecmat(_compute_weights(self.weight_parameters, novelty), scores)
        offsets = Offsets.from_shortlists(shortlists)
        belief = _compute_pooled_belief(logits) + _mix_expert_beliefs(scores)
        floor, building = vote_floors(shortlists, belief)
        building_mask = shortlists[..., BUILDING] == building[:, None]
        logits[~building_mask] = -np.inf
        belief *= building_mask / np.vecdot(belief, building_mask)[:, None]
        medians = offsets.find_medians(belief)[0]

        distances_m = offsets.compute_distances(medians) + MIN_LENGTH_M
        mean_scores, reading_counts = np.matvec(scores, belief), shortlists[:, 0, READING_COUNT] + 1
        features = [
            np.log(np.vecdot(belief, distances_m)),
            np.log(np.vecdot(compute_softmax(_FLATTENING_FACTOR * logits), distances_m)),
            np.log(distances_m[:, :_LEADING_CANDIDATE_COUNT].mean(axis=1)),
            novelty,
            mean_scores[:, NEIGHBOURS] + shortlists[:, 0, LOG_DISTANCE],
            np.log(_MIN_MISFIT - mean_scores[:, WHITENED_FIT] / np.sqrt(reading_counts)),
            np.log(reading_counts),
        ]
        position = offsets.origins + medians
        estimate = Estimate(position, np.zeros(len(position)), floor=floor, building=building)
        return estimate, np.column_stack(features)

    def _fit_weights(self, shortlists: np.ndarray, true_positions: np.ndarray) -> Decoder:
        """Minimise a robust mean of the error, with a ridge penalty towards the defaults."""
        from scipy.optimize import minimize  # slow to import, and only fitting needs it

        offsets, novelty = Offsets.from_shortlists(shortlists), self._get_novelty(shortlists)
        scores = _get_scores(shortlists)
        expert_belief = _mix_expert_beliefs(scores)
        targets = (true_positions - offsets.origins).astype(np.float32)

        def compute_errors(parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            """Return the errors, and their gradients with respect to the log of each weight."""
            weights = _compute_weights(parameters, novelty)
            pooled_belief = _compute_pooled_belief(np.vecmat(weights, scores))
            belief = pooled_belief + expert_belief
            medians, median_weights = offsets.find_medians(belief)
            residuals = medians - targets
            errors_m = np.linalg.norm(residuals, axis=1)
            # Each median is differentiated as a centroid whose distance factors are constant.
            projections = (offsets.x - medians[:, :1]) * residuals[:, :1]
            projections += (offsets.y - medians[:, 1:]) * residuals[:, 1:]
            belief_gradients = projections * median_weights / belief
            mean_gradients = np.vecdot(pooled_belief, belief_gradients) / pooled_belief.sum(axis=1)
            logit_gradients = pooled_belief * (belief_gradients - mean_gradients[:, None])
            gradients = np.matvec(scores, logit_gradients) * weights
            return errors_m, gradients / (errors_m[:, None] + 1e-6)

        scale_m = 2 * (compute_errors(self.weight_parameters)[0].mean() + MIN_LENGTH_M)

        def compute_loss(flat_parameters: np.ndarray) -> tuple[float, np.ndarray]:
            parameters = flat_parameters.reshape(2, -1)
            errors_m, gradients = compute_errors(parameters)
            common_factors = parameters.mean(axis=1, keepdims=True)
            shrinkage = _DEVIATION_PENALTY * (parameters - common_factors)
            shrinkage += _COMMON_PENALTY * common_factors
            # The logarithm limits the influence of the rare errors in another part of the site.
            loss = 3 * np.log1p(errors_m / scale_m).sum() + np.vdot(shrinkage, parameters)
            gradient = 3 * (np.array([np.ones_like(novelty), novelty]) / (scale_m + errors_m))
            gradient = gradient @ gradients + 2 * shrinkage
            return float(loss) / len(targets), gradient.ravel() / len(targets)

        result = minimize(
            compute_loss,
            self.weight_parameters.ravel(),
            method="L-BFGS-B",
            jac=True,
            bounds=[(-4, 4)] * self.weight_parameters.size,
            options={"maxiter": _MAX_ITERATIONS, "maxls": 4},
        )
        return replace(self, weight_parameters=result.x.reshape(2, -1))


def _get_scores(shortlists: np.ndarray) -> np.ndarray:
    """Return the scores as a contiguous (scans, scores, candidates) array."""
    return np.ascontiguousarray(shortlists[..., SCORES].mT, np.float32)


def _compute_weights(parameters: np.ndarray, novelty: np.ndarray) -> np.ndarray:
    log_factors, exponents = parameters
    weights = DEFAULT_WEIGHTS * np.exp(log_factors + novelty[:, None] * exponents)
    return weights.astype(np.float32)


def _mix_expert_beliefs(scores: np.ndarray) -> np.ndarray:
    """Return the part of the belief that single experts give, (scans, candidates)."""
    return _SINGLE_EXPERT_FRACTION * np.sum(
        [compute_softmax(weight * scores[:, row]) for row, weight in _SINGLE_EXPERTS.items()], 0
    )


def _compute_pooled_belief(logits: np.ndarray) -> np.ndarray:
    """Return the part of the belief that `_mix_expert_beliefs` leaves to the pooled `logits`."""
    return (1 - _SINGLE_EXPERT_FRACTION * len(_SINGLE_EXPERTS)) * compute_softmax(logits)
