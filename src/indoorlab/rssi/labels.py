"""The conversion of a model's positions, floors and buildings back to a table's own terms."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

_EQUATORIAL_RADIUS_M, _ECCENTRICITY_SQUARED = 6_378_137.0, 6.69437999014e-3  # WGS 84


@dataclass(frozen=True)
class SiteLabels:
    """How the training table writes positions, floors, buildings and missing readings."""

    # The label of each integer in `Survey.floors` and `Survey.buildings`; empty without the column.
    floor_names: dict[int, str] = field(default_factory=dict)
    building_names: dict[int, str] = field(default_factory=dict)
    origin_degrees: tuple[float, float] | None = None  # (latitude, longitude) of x = y = 0
    constant_marker: float | None = None  # a value, such as -100, that means "not detected"

    def to_dict(self) -> dict[str, Any]:
        """Return the fields under the keys of the saved-model format."""
        return {
            "floors": list(self.floor_names.items()),
            "buildings": list(self.building_names.items()),
            "origin_degrees": self.origin_degrees,
            "constant_marker": self.constant_marker,
        }

    @classmethod
    def from_dict(cls, header: dict[str, Any]) -> SiteLabels:
        """Invert `to_dict`."""
        origin = header["origin_degrees"]
        return cls(
            dict(header["floors"]),
            dict(header["buildings"]),
            origin and (origin[0], origin[1]),
            header["constant_marker"],
        )


def decode_labels(codes: np.ndarray, names: dict[int, str]) -> list[Any]:
    """Return the label in `names` of each of `codes`, as a number if all the labels are numbers."""
    for number_type in (int, float):
        with suppress(ValueError):
            numbers = {code: number_type(name) for code, name in names.items()}
            return [numbers.get(code, code) for code in codes.tolist()]
    return [names[code] for code in codes.tolist()]


def project_degrees(coordinates: np.ndarray, origin_degrees: tuple[float, float]) -> np.ndarray:
    """Convert (longitude, latitude) rows to metres east and north of (latitude, longitude)."""
    return (coordinates - origin_degrees[::-1]) * _compute_metres_per_degree(origin_degrees[0])


def convert_to_degrees(positions: np.ndarray, origin_degrees: tuple[float, float]) -> np.ndarray:
    """Invert `project_degrees`."""
    return positions / _compute_metres_per_degree(origin_degrees[0]) + origin_degrees[::-1]


def _compute_metres_per_degree(latitude_degrees: float) -> np.ndarray:
    """Return the length of a degree of longitude and of latitude, from the radii of curvature."""
    latitude = np.radians(latitude_degrees)
    denominator = 1 - _ECCENTRICITY_SQUARED * np.sin(latitude) ** 2
    normal_radius_m = _EQUATORIAL_RADIUS_M / np.sqrt(denominator)
    meridian_radius_m = normal_radius_m * (1 - _ECCENTRICITY_SQUARED) / denominator
    return np.radians([normal_radius_m * np.cos(latitude), meridian_radius_m])
