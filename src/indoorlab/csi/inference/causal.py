"""Position estimates along a capture that use only each packet and those before it."""

import numpy as np

from indoorlab.csi.data.packets import Packets, concatenate_packets
from indoorlab.csi.inference.locator import Locator
from indoorlab.csi.models.motion_filter import MotionFilter
from indoorlab.csi.models.robust.walking.model import WalkingRobust
from indoorlab.csi.models.robust.walking.tracker import WalkTracker
from indoorlab.fingerprinting.inference.estimate import Estimate, concatenate_estimates


class CausalEstimator:
    """Filters the estimates of any locator along one capture, however it is divided into calls."""

    def __init__(self, locator: Locator) -> None:
        self._locator, model = locator, locator.model
        self._tracker = (
            WalkTracker(model, locator.margin_m) if isinstance(model, WalkingRobust) else None
        )
        self._filter = MotionFilter(model.points)
        self._context: list[Packets] = []  # the previous packets that the next window needs
        self._is_window_incomplete = False

    def estimate_positions(self, packets: Packets) -> Estimate:
        """Return an estimate for each window that `packets` complete, usually one per packet."""
        if self._tracker:
            estimate = self._tracker.estimate_positions(packets)
        else:
            estimate = self._filter_windows(packets)
        return Estimate(estimate.position, np.maximum(estimate.radius, self._locator.min_radius_m))

    def _filter_windows(self, packets: Packets) -> Estimate:
        if context_count := self._locator.model.window_size - 1:
            packets = concatenate_packets([*self._context, packets])
            self._context = [packets[-context_count:]]
            self._is_window_incomplete = len(packets) <= context_count
            if self._is_window_incomplete:
                return concatenate_estimates([])
        # A stream's one packet is faster without the chunking of `estimate_positions`.
        estimate = (
            self._locator.decode_predictions(self._locator.model.predict_raw(packets))
            if len(packets) == 1
            else self._locator.estimate_positions(packets)
        )
        return self._filter.filter_estimate(
            Estimate(estimate.position[context_count:], estimate.radius[context_count:])
        )[0]

    def estimate_incomplete_window(self) -> Estimate:
        """Return one estimate if all the packets so far do not fill a window, and else none."""
        if not self._is_window_incomplete:
            return concatenate_estimates([])
        return self._locator.estimate_pooled_position(self._context[0])
