"""What the plan readers know about the survey that a plan belongs to."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from indoorlab.core.errors import InputError
from indoorlab.core.geodesy import LocalProjection

_MAX_ORIGIN_DISTANCE_DEGREES = 0.1


@dataclass(frozen=True)
class SurveyedArea:
    """A site's waypoints, and the properties of their coordinate frame."""

    waypoints: np.ndarray  # (waypoints, 2), in metres
    projection: LocalProjection | None = None  # None unless the waypoints were given in degrees
    is_mirrored: bool = False  # True if y is clockwise from x when seen from above, as in an image

    def is_near_origin(self, degrees: np.ndarray) -> bool:
        """Return True if the rows of `degrees` can be (latitude, longitude) at this site."""
        if not self.projection:
            return False
        offsets = np.median(degrees, axis=0) - [self.projection.latitude, self.projection.longitude]
        return bool((np.abs(offsets) < _MAX_ORIGIN_DISTANCE_DEGREES).all())

    def project_degrees(self, degrees: np.ndarray, path: Path) -> np.ndarray:
        """Convert rows of (latitude, longitude), read from `path`, to the survey's metres.

        Raises:
            InputError: If the waypoints were not in degrees, or are far from `degrees`.
        """
        if not self.projection:
            raise InputError(
                f"{path}: its coordinates are in degrees, but the survey's waypoints are in "
                "metres; give the plan in the waypoints' x and y"
            )
        if not self.is_near_origin(degrees):
            latitude, longitude = np.median(degrees, axis=0)
            raise InputError(
                f"{path}: lies at latitude {latitude:.4f}, longitude {longitude:.4f}, but the "
                f"survey at {self.projection.latitude:.4f}, {self.projection.longitude:.4f}; give "
                "WGS84 degrees, and check their order"
            )
        return self.projection.to_metres(degrees)
