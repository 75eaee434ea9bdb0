"""Causal estimates for a walking survey: a blend of the sequence network and the motion filter.

The sequence network is the more accurate given enough training data, but only near the survey's
distance per packet. The filter takes over at other packet rates, and where the two disagree, as
when the moving averages span a gap in the packets.
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from indoorlab.core.serialization import Arrays
from indoorlab.csi.data.packets import Packets, Survey
from indoorlab.csi.models.motion_filter import MotionFilter
from indoorlab.csi.models.robust.walking import averaging, label_alignment
from indoorlab.fingerprinting.inference import calibration
from indoorlab.fingerprinting.inference.calibration import CalibrationSet
from indoorlab.fingerprinting.inference.estimate import Estimate, concatenate_estimates

if TYPE_CHECKING:
    from indoorlab.csi.models.robust.walking.model import WalkingRobust

# The filter's speed, relative to that in the survey, at which the weight of the sequence
# network starts to rise, reaches its maximum, starts to fall and reaches 0.
_SPEED_RATIO_KNOTS = (0.3, 0.5, 1.5, 2.1)
_CANDIDATE_WEIGHTS = (0.0, 0.25, 0.5, 0.75, 1.0)
_SPEED_FRACTION_LIMITS = (0.1, 2.0)  # of the filter's speed to the true speed


@dataclass(frozen=True)
class BlendParameters:
    """The parameters of the blend at the survey's packet rate."""

    filter_speed_m_per_row: float  # below the true speed if the model is inaccurate
    sequence_weight: float = 0.0
    margin_m: float = 0.0  # added to the blended radius

    def to_arrays(self) -> Arrays:
        """Return the fields under the keys of the saved-model format."""
        return {
            "filter_speed_m_per_row": np.array([self.filter_speed_m_per_row]),
            "sequence_weight": np.array([self.sequence_weight]),
            "margin_m": np.array([self.margin_m]),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> BlendParameters:
        """Invert `to_arrays`."""
        return cls(
            filter_speed_m_per_row=arrays["filter_speed_m_per_row"].item(),
            sequence_weight=arrays["sequence_weight"].item(),
            margin_m=arrays["margin_m"].item(),
        )

    def blend_estimates(
        self, filtered: Estimate, sequence: Estimate, speeds: np.ndarray
    ) -> Estimate:
        """Blend the two estimates, given the filter's `speeds` (packets,) in metres per row."""
        validity = np.interp(speeds / self.filter_speed_m_per_row, _SPEED_RATIO_KNOTS, (0, 1, 1, 0))
        validity *= sequence.compute_errors(filtered.position) <= sequence.radius + filtered.radius
        weights = self.sequence_weight * validity
        return Estimate(
            filtered.position + weights[:, None] * (sequence.position - filtered.position),
            filtered.radius
            + weights * (sequence.radius - filtered.radius)
            + validity * self.margin_m,
        )


class WalkTracker:
    """The state of the filter and of the moving averages along one capture."""

    def __init__(self, model: WalkingRobust, margin_m: float) -> None:
        """Track with `model`, whose single-packet radius is calibrated by `margin_m`."""
        self._model, self._margin_m = model, margin_m
        self._filter = MotionFilter(model.points)
        self._averager = averaging.FeatureAverager(*model.feature_counts)

    def estimate_positions(self, packets: Packets) -> Estimate:
        """Return an estimate for each of the capture's next `packets`."""
        model = self._model
        sources = self.estimate_sources(model.compute_features(packets), np.ones(len(packets)))
        return model.blend_parameters.blend_estimates(*sources)

    def estimate_sources(
        self, features: np.ndarray, row_steps: np.ndarray
    ) -> tuple[Estimate, Estimate, np.ndarray]:
        """Return the arguments of `blend_estimates` for packets that are `row_steps` rows apart."""
        model = self._model
        averages = self._averager.update_averages(features, model.speed_m_per_row * row_steps)
        packet_estimate, sequence_estimate = (
            self._decode_belief(network.predict_belief(inputs))
            for network, inputs in (
                (model.packet_network, features),
                (model.sequence_network, averages),
            )
        )
        filtered, speeds = self._filter.filter_estimate(packet_estimate)
        return filtered, sequence_estimate, speeds / row_steps.mean()

    def _decode_belief(self, belief: np.ndarray) -> Estimate:
        estimate = self._model.decode_predictions(belief, "median")
        min_radius_m = self._model.point_spacing / 2
        radius = calibration.compute_calibrated_radius(estimate, min_radius_m, self._margin_m, 0)
        return Estimate(estimate.position, radius)


def fit_blend(model: WalkingRobust, validation: Survey) -> BlendParameters:
    """Return the blend of least mean error on `validation`, with its radius calibrated there."""

    def compute_margin(estimate: Estimate) -> float:
        return CalibrationSet.from_estimate(
            estimate, validation.positions, model.point_spacing / 2
        ).compute_required_margin()

    features = model.compute_features(validation.packets)
    packet_belief = model.packet_network.predict_belief(features)
    packet_estimate = model.decode_predictions(packet_belief, "median")
    packet_margin_m = compute_margin(packet_estimate)
    filtered_parts, sequence_parts, speed_parts = zip(
        *(
            WalkTracker(model, packet_margin_m).estimate_sources(features[rows], row_steps)
            for rows, row_steps in averaging.iter_capture_steps(validation.packets)
        ),
        strict=True,
    )
    speeds = np.concatenate(speed_parts)
    sources = concatenate_estimates(filtered_parts), concatenate_estimates(sequence_parts), speeds
    # The validation walks give the filter's bias, and the more numerous training walks the speed.
    speed_fraction = float(np.median(speeds)) / averaging.estimate_speed(validation)
    speed = model.speed_m_per_row * float(np.clip(speed_fraction, *_SPEED_FRACTION_LIMITS))
    # Labels that lag would favour the estimate that lags most.
    aligned_positions = label_alignment.align_to_predictions(validation, packet_estimate.position)
    parameters = min(
        (BlendParameters(speed, weight) for weight in _CANDIDATE_WEIGHTS),
        key=lambda blend: blend.blend_estimates(*sources).compute_errors(aligned_positions).sum(),
    )
    return replace(parameters, margin_m=compute_margin(parameters.blend_estimates(*sources)))
