"""Refiners that run the joint search, on the grid alone or also over the surveyed waypoints."""

from dataclasses import replace

from indoorlab.traces.model.floor_model import FloorModel, merge_adjacent_surveys
from indoorlab.traces.radio.radio_map import RadioMap
from indoorlab.traces.search.settings import SearchSettings
from indoorlab.traces.search.walk_search import WalkSearch
from indoorlab.traces.stages.base import FoldContext, PathEstimate, Query, Refiner

# The fields of `FeatureWeights` that each ablation sets to zero.
_ABLATED_FEATURES = {
    "magnetic": ("magnetic",),
    "walls": ("wall_penetration", "wall_alignment", "clearance_change"),
    "likeness": ("similarity", "spaced_similarity"),
    "corners": ("shop_corner", "corridor_corner"),
    "survey's paths": (
        "path_density", "survey_proximity", "survey_distance", "path_alignment", "path_following",
        "surveyed_turn",
    ),
}  # fmt: skip


class LatticeSearchRefiner(Refiner):
    uses_waypoints = False

    def __init__(self, context: FoldContext) -> None:
        super().__init__(context)
        self._cached_search: tuple[Query, WalkSearch] | None = None  # shared by weight ablations
        self._ablated_maps: dict[tuple[str, str], RadioMap] = {}  # by ablation and floor

    def fit_floor(self, floor: FloorModel) -> None:
        self._ablated_maps = {}

    def refine_path(self, estimate: PathEstimate) -> PathEstimate:
        if "waypoints" in estimate.solution.refiners and not self.uses_waypoints:
            return estimate  # the waypoint search, which runs next, ignores this stage's result
        ablation = estimate.solution.without
        result = self.get_walk_search(estimate.query, ablation).solve(self._get_settings(ablation))
        return replace(
            estimate, positions=result.xy, levels=result.levels, radius_m=result.radius_m
        )

    def get_walk_search(self, query: Query, ablation: str = "") -> WalkSearch:
        """Return the search for `query`, which is cached unless `ablation` alters the radio map."""
        search_args = query.trace, query.times, self.uses_waypoints
        if ablation in ("other floors", "body shadow"):
            return self.context.model.build_walk_search(
                *search_args, lambda floor: self._get_ablated_map(floor, ablation)
            )
        if self._cached_search is None or self._cached_search[0] is not query:
            self._cached_search = query, self.context.model.build_walk_search(*search_args)
        return self._cached_search[1]

    def _get_settings(self, ablation: str) -> SearchSettings:
        settings = self.context.model.search_settings.get_settings(self.uses_waypoints)
        zero_weights = dict.fromkeys(_ABLATED_FEATURES.get(ablation, ()), 0.0)
        return replace(settings, weights=replace(settings.weights, **zero_weights))

    def _get_ablated_map(self, floor: FloorModel, ablation: str) -> RadioMap:
        if (ablation, floor.name) not in self._ablated_maps:
            model = self.context.model
            if ablation == "other floors":
                survey, offset_m = floor.fingerprints, model.shadow_offset_m
            else:
                survey, offset_m = merge_adjacent_surveys(floor, model.floors), 0.0
            radio_map = RadioMap.from_survey(survey, floor.clearance, offset_m)
            self._ablated_maps[ablation, floor.name] = radio_map
        return self._ablated_maps[ablation, floor.name]


class WaypointSearchRefiner(LatticeSearchRefiner):
    uses_waypoints = True
