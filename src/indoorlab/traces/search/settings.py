"""The search's settings for a site, and their defaults.

docs/trace-methods.md says how the weights were fitted. A site calibrates only its radius scale,
and selects one of two magnetic weights.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from indoorlab.traces.search.features import FeatureWeights


@dataclass(frozen=True)
class SearchSettings:
    """The feature weights and the radius calibration of one search mode."""

    weights: FeatureWeights
    radius_scale: float  # multiplies the belief's raw radius to give the nominal coverage

    def to_dict(self) -> dict[str, Any]:
        """Return the fields under the keys of the saved-model format."""
        return {"weights": self.weights.to_dict(), "radius_per_spread": self.radius_scale}

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> SearchSettings:
        """Invert `to_dict`."""
        return cls(FeatureWeights.from_dict(fields["weights"]), fields["radius_per_spread"])


WAYPOINT_SETTINGS = SearchSettings(
    FeatureWeights(
        radio=0.8,
        similarity=0.18,
        survey_proximity=-0.37,
        shop_corner=2.05,
        corridor_corner=0.0,
        motion=1.36,
        wall_penetration=-1.8,
        wall_alignment=1.05,
        clearance_change=-0.45,
        magnetic=0.076,
        landmark=5.55,
        log_visit_count=0.77,
        landmark_proximity=-4.8,
        path_density=-0.39,
        path_alignment=1.05,
    ),
    radius_scale=1.15,
)
GRID_SETTINGS = SearchSettings(
    FeatureWeights(
        radio=1.16,
        similarity=0.18,
        survey_proximity=-0.26,
        shop_corner=0.6,
        corridor_corner=0.93,
        motion=2.7,
        wall_penetration=-3.6,
        wall_alignment=4.4,
        clearance_change=-0.82,
        magnetic=0.067,
        path_alignment=0.8,
    ),
    radius_scale=1.6,
)
# For a site most of whose floors have no plan, where the radio has to place the walk.
NO_PLAN_SETTINGS = SearchSettings(
    replace(
        GRID_SETTINGS.weights,
        radio=0.0,
        similarity=0.0,
        radio_direction=1.0,
        radio_distance=0.7,
        radio_change=10.0,
        spaced_similarity=0.4,
        survey_proximity=0.4,
        survey_distance=0.5,
        motion=2.45,
        magnetic=0.1,
        path_following=0.08,
        surveyed_turn=0.35,
    ),
    radius_scale=2.2,
)
STRONG_MAGNETIC_WEIGHT = 0.8  # for a building whose field is the same on every visit


@dataclass(frozen=True)
class SiteSearchSettings:
    """A site's settings for the search at waypoints and for the search on the grid alone."""

    waypoint: SearchSettings = WAYPOINT_SETTINGS
    grid: SearchSettings = GRID_SETTINGS

    def get_settings(self, at_waypoints: bool) -> SearchSettings:
        return self.waypoint if at_waypoints else self.grid

    def list_candidates(self, at_waypoints: bool) -> list[SearchSettings]:
        """Return the settings among which a site's calibration selects."""
        if at_waypoints:
            return [self.waypoint]
        weights = replace(self.grid.weights, magnetic=STRONG_MAGNETIC_WEIGHT)
        return [self.grid, replace(self.grid, weights=weights)]

    def to_dict(self) -> dict[str, Any]:
        """Return the fields under the keys of the saved-model format."""
        return {"at_waypoints": self.waypoint.to_dict(), "anywhere": self.grid.to_dict()}

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> SiteSearchSettings:
        """Invert `to_dict`."""
        return cls(
            waypoint=SearchSettings.from_dict(fields["at_waypoints"]),
            grid=SearchSettings.from_dict(fields["anywhere"]),
        )
