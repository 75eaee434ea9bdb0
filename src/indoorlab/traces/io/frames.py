"""The frame of a survey's ground truth, and its conversion to the north-up frame of the models.

Phones report headings from north. A survey's axes may point anywhere, and are mirrored if its
positions were read from an image. Comparing dead reckoning with the waypoints shows both.
"""

from collections import defaultdict
from dataclasses import astuple, dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from indoorlab.core.geodesy import LocalProjection
from indoorlab.traces.inertial.dead_reckoning import run_dead_reckoning
from indoorlab.traces.trace import Walk

if TYPE_CHECKING:
    from indoorlab.traces.io.site import Floor

_MAX_WALKS_PER_FLOOR = 60
_MIN_DISPLACEMENT_M = 2.0  # a shorter one has no reliable direction
_FULL_WEIGHT_DISPLACEMENT_M = 10.0
# An estimate this close to a right angle is rounded to it, since a compass is biased by as much.
_ROUNDING_TOLERANCE_RAD = np.radians(10)
# A frame replaces a simpler one only if its agreement is higher by this many standard errors.
_MIN_Z_SCORE, _MIN_MIRROR_Z_SCORE = 2.0, 1.0
# The gains in mean cosine that mirroring and a floor's own frame need. 0.1 is about 25 degrees.
_MIN_MIRROR_GAIN, _MIN_FLOOR_GAIN = 0.02, 0.1


class Orientation(NamedTuple):
    """The map from a survey's axes to east and north: negate y if mirrored, and then rotate."""

    angle_rad: float = 0.0  # anticlockwise
    is_mirrored: bool = False

    @property
    def matrix(self) -> np.ndarray:
        """The orthogonal matrix (2, 2) that maps a column (x, y) to (east, north)."""
        cos, sin = np.round([np.cos(self.angle_rad), np.sin(self.angle_rad)], 15)
        return np.array([[cos, -sin], [sin, cos]]) * [1, -1 if self.is_mirrored else 1]

    def describe_axes(self) -> str:
        """Return a phrase with the bearings of the survey's axes."""
        x_deg, y_deg = np.round(np.degrees(np.arctan2(*self.matrix))) % 360
        prefix = "mirrored" if self.is_mirrored else "rotated"
        return f"{prefix}, with x at a bearing of {x_deg:.0f} degrees and y at {y_deg:.0f}"


@dataclass(frozen=True)
class SiteFrame:
    """The frame in which a site's ground truth was given, and in which positions are output."""

    orientations: dict[int, Orientation] = field(default_factory=dict)  # by level, unless north-up
    projection: LocalProjection | None = None  # if the ground truth was in degrees

    @classmethod
    def fit(cls, floors: list[Floor]) -> SiteFrame:
        """Estimate the orientation of `floors`. They share one, unless they clearly disagree."""
        projection = floors[0].projection if floors else None
        unassigned_by_level = {
            floor.level: _Displacements.from_walks(floor.walks) for floor in floors
        }
        orientations: dict[int, Orientation] = {}
        while unassigned_by_level:
            reference = max(unassigned_by_level.values(), key=lambda item: item.weights.sum())
            reference_orientation = reference.fit_orientation()
            levels = [
                level
                for level, displacements in unassigned_by_level.items()
                if projection or not displacements.contradicts_orientation(reference_orientation)
            ]
            pooled_displacements = _Displacements.concatenate(
                [unassigned_by_level.pop(level) for level in levels]
            )
            orientation = _round_orientation(pooled_displacements.fit_orientation())
            if orientation != Orientation():
                orientations |= dict.fromkeys(levels, orientation)
        return cls(orientations, projection)

    def describe_orientations(self, floors: list[Floor]) -> list[str]:
        """Return a message for each group of `floors` that is not north-up."""
        names_by_orientation = defaultdict(list)
        for floor in floors:
            if floor.level in self.orientations:
                names_by_orientation[self.orientations[floor.level]].append(floor.name)
        return [
            f"the frame of floor {', '.join(names)} is {orientation.describe_axes()}"
            for orientation, names in names_by_orientation.items()
        ]

    def get_matrix(self, level: int) -> np.ndarray:
        """Return the matrix from the truth's frame to north-up. Its transpose is its inverse."""
        return self.orientations.get(level, Orientation()).matrix

    def convert_floor(self, floor: Floor) -> Floor:
        """Return `floor`, which is in the truth's frame, with its walks and plan north-up."""
        if not self.orientations:
            return floor
        parents = {
            id(walk.parent): self._convert_walk(walk.parent, floor.level)
            for walk in floor.walks
            if walk.parent
        }
        walks = [
            replace(self._convert_walk(walk, floor.level), parent=parents.get(id(walk.parent)))
            for walk in floor.walks
        ]
        plan = floor.plan.transform(self.get_matrix(floor.level)) if floor.plan else None
        return replace(floor, plan=plan, walks=walks)

    def _convert_walk(self, walk: Walk, default_level: int) -> Walk:
        levels = np.full(len(walk.times), default_level) if walk.levels is None else walk.levels
        waypoints = np.einsum("nij,nj->ni", self._stack_matrices(levels), walk.waypoints)
        return replace(walk, waypoints=waypoints)

    def restore_positions(self, levels: np.ndarray, xy: np.ndarray) -> np.ndarray:
        """Convert the north-up positions `xy` (n, 2) on floors `levels` to the truth's frame."""
        if not self.orientations:
            return xy
        return np.einsum("nji,nj->ni", self._stack_matrices(levels), xy)

    def _stack_matrices(self, levels: np.ndarray) -> np.ndarray:
        distinct_levels, indices = np.unique(levels, return_inverse=True)
        matrices = [self.get_matrix(int(level)) for level in distinct_levels]
        return np.reshape(matrices, (-1, 2, 2))[indices]

    def compute_degrees(self, xy: np.ndarray) -> tuple[float, float]:
        """Return the latitude and longitude of `xy` (2,), to 1 mm. It needs `projection`."""
        assert self.projection is not None
        latitude, longitude = self.projection.to_degrees(xy).round(8).tolist()
        return latitude, longitude

    def to_dict(self) -> dict[str, Any]:
        return {
            "origin": list(astuple(self.projection)) if self.projection else None,
            "orientations": [
                {"level": level, "angle_rad": angle_rad, "mirrored": is_mirrored}
                for level, (angle_rad, is_mirrored) in self.orientations.items()
            ],
        }

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> SiteFrame:
        """Invert `to_dict`. An empty dictionary gives north-up metres."""
        orientations = {
            entry["level"]: Orientation(entry["angle_rad"], entry["mirrored"])
            for entry in values.get("orientations", ())
        }
        return cls(
            orientations, LocalProjection(*values["origin"]) if values.get("origin") else None
        )


class _Displacements(NamedTuple):
    """The displacements between consecutive waypoints. Directions are unit complex numbers."""

    surveyed: np.ndarray
    tracked: np.ndarray
    weights: np.ndarray

    @classmethod
    def from_walks(cls, walks: list[Walk]) -> _Displacements:
        parts = []
        for walk in walks[:: 1 + len(walks) // _MAX_WALKS_PER_FLOOR]:
            track = run_dead_reckoning(walk.trace)
            surveyed = np.diff(walk.waypoints @ [1, 1j])
            tracked = np.diff(track.interpolate(walk.times) @ [1, 1j])
            lengths_m = np.minimum(np.abs(surveyed), np.abs(tracked))
            mask = (lengths_m > _MIN_DISPLACEMENT_M) & (track.compute_gap_s(walk.times) == 0)
            weights = np.minimum(lengths_m[mask] / _FULL_WEIGHT_DISPLACEMENT_M, 1)
            parts.append(cls(np.sign(surveyed[mask]), np.sign(tracked[mask]), weights))
        return cls.concatenate(parts)

    @classmethod
    def concatenate(cls, parts: list[_Displacements]) -> _Displacements:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def fit_orientation(self) -> Orientation:
        """Return the orientation that agrees best. Mirroring needs significant evidence."""
        direct, mirrored = (
            Orientation(float(np.angle(self._compute_rotations(flag) @ self.weights)), flag)
            for flag in (False, True)
        )
        if self._is_better(mirrored, direct, _MIN_MIRROR_GAIN, _MIN_MIRROR_Z_SCORE):
            return mirrored
        return direct if self._is_better(direct, Orientation()) else Orientation()

    def contradicts_orientation(self, orientation: Orientation) -> bool:
        """Return True if another orientation fits clearly better than `orientation`."""
        return self._is_better(self.fit_orientation(), orientation, _MIN_FLOOR_GAIN)

    def _compute_rotations(self, is_mirrored: bool) -> np.ndarray:
        """Return the rotation from each surveyed direction to the tracked one."""
        return self.tracked * (self.surveyed if is_mirrored else self.surveyed.conj())

    def _is_better(
        self,
        first: Orientation,
        second: Orientation,
        min_gain: float = 0.0,
        z_score: float = _MIN_Z_SCORE,
    ) -> bool:
        """Return True if `first` has a significantly higher mean cosine than `second`."""
        if len(self.weights) < 2:
            return False
        first_cosines, second_cosines = (
            (self._compute_rotations(is_mirrored) * np.exp(-1j * angle_rad)).real
            for angle_rad, is_mirrored in (first, second)
        )
        gains, weights = first_cosines - second_cosines, self.weights / self.weights.sum()
        mean_gain = gains @ weights
        standard_error = np.linalg.norm((gains - mean_gain) * weights)
        return bool(mean_gain > min_gain + z_score * standard_error + 1e-9)


def _round_orientation(orientation: Orientation) -> Orientation:
    right_angle_rad = round(orientation.angle_rad / (np.pi / 2)) * np.pi / 2
    if abs(orientation.angle_rad - right_angle_rad) > _ROUNDING_TOLERANCE_RAD:
        return orientation
    return orientation._replace(angle_rad=right_angle_rad)
