"""Conversion between WGS84 latitude and longitude, and metres on a local tangent plane."""

from dataclasses import dataclass

import numpy as np

_SEMI_MAJOR_AXIS_M = 6_378_137.0
_FLATTENING = 1 / 298.257223563
_ECCENTRICITY_SQUARED = _FLATTENING * (2 - _FLATTENING)


@dataclass(frozen=True)
class LocalProjection:
    """The orthographic projection onto the plane that touches the ellipsoid at an origin.

    Its x points east and its y north. Within 5 km of the origin, distances are correct to 1 mm.
    """

    latitude: float  # of the origin, in degrees
    longitude: float

    def to_metres(self, degrees: np.ndarray) -> np.ndarray:
        """Convert rows of (latitude, longitude) to rows of (x, y)."""
        return (to_geocentric(degrees) - self._origin) @ self._axes[:2].T

    def to_degrees(self, xy: np.ndarray) -> np.ndarray:
        """Convert rows of (x, y) to rows of (latitude, longitude), inverting `to_metres`."""
        xy = np.asarray(xy, float)
        drop_m = (xy**2).sum(axis=-1, keepdims=True) / (2 * _SEMI_MAJOR_AXIS_M)  # by curvature
        points = self._origin + np.concatenate([xy, -drop_m], axis=-1) @ self._axes
        x, y, z = np.moveaxis(points, -1, 0)
        latitude = np.arctan2(z, (1 - _ECCENTRICITY_SQUARED) * np.hypot(x, y))
        return np.degrees(np.stack([latitude, np.arctan2(y, x)], axis=-1))

    @property
    def _origin(self) -> np.ndarray:
        return to_geocentric(np.array([self.latitude, self.longitude]))

    @property
    def _axes(self) -> np.ndarray:
        """The geocentric unit vectors of east, north and up, as rows."""
        latitude, longitude = np.radians([self.latitude, self.longitude])
        east = np.array([-np.sin(longitude), np.cos(longitude), 0])
        up = np.array(
            [np.cos(latitude) * east[1], -np.cos(latitude) * east[0], np.sin(latitude)],
        )
        return np.array([east, np.cross(up, east), up])


def to_geocentric(degrees: np.ndarray) -> np.ndarray:
    """Convert rows of (latitude, longitude) on the ellipsoid to geocentric (X, Y, Z), in metres."""
    latitude, longitude = np.moveaxis(np.radians(degrees), -1, 0)
    radius_m = _SEMI_MAJOR_AXIS_M / np.sqrt(1 - _ECCENTRICITY_SQUARED * np.sin(latitude) ** 2)
    coordinates = [
        radius_m * np.cos(latitude) * np.cos(longitude),
        radius_m * np.cos(latitude) * np.sin(longitude),
        radius_m * (1 - _ECCENTRICITY_SQUARED) * np.sin(latitude),
    ]
    return np.stack(coordinates, axis=-1)
