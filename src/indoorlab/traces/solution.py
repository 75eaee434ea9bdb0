"""Solutions, which combine a positioner, a tracker and refiners, and the built-in stage registry.

A solution's name is derived from its stages and is never parsed.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal

from indoorlab.core.errors import InputError
from indoorlab.traces.search.ablations import ABLATION_SUFFIXES

Role = Literal["positioner", "tracker", "refiner"]


@dataclass(frozen=True)
class StageSpec:
    """The role of a built-in stage, and its constraints on other stages."""

    role: Role
    dependencies: tuple[str, ...] = ()  # the stages whose results it uses
    predecessor: str = ""  # the positioner or refiner that this refiner must directly follow


STAGES = {
    "knn": StageSpec("positioner"),
    "knn-untuned": StageSpec("positioner"),
    "knn-ble": StageSpec("positioner"),
    "knn-magnetic": StageSpec("positioner"),
    "knn-floor": StageSpec("positioner"),
    "lightgbm": StageSpec("positioner"),
    "mlp": StageSpec("positioner"),
    "lstm": StageSpec("positioner"),
    "ensemble": StageSpec("positioner", dependencies=("knn", "lightgbm", "mlp", "lstm")),
    "radio-map": StageSpec("positioner"),
    "live": StageSpec("positioner", dependencies=("radio-map", "search")),
    "pdr": StageSpec("tracker"),
    "pdr-scaled": StageSpec("tracker", dependencies=("pdr",)),
    "learned": StageSpec("tracker"),
    "device": StageSpec("refiner", predecessor="knn"),
    "retrain": StageSpec("refiner", predecessor="knn"),
    "kalman": StageSpec("refiner", predecessor="knn"),
    "plan": StageSpec("refiner"),
    "snap": StageSpec("refiner"),
    "search": StageSpec("refiner", predecessor="radio-map"),
    "waypoints": StageSpec("refiner", predecessor="search"),
}
# All solutions depend on the learned tracker, which positions survey scans between waypoints.
_SHARED_PROBES = ("reader", "motion", "floor-plan", "scan-vectors", "floor-estimator", "learned")


@dataclass(frozen=True)
class Solution:
    """A pipeline of stages, given by name, that locates a walk."""

    positioner: str
    tracker: str = ""  # fused with the positioner's fixes by the paper's Equation 2
    refiners: tuple[str, ...] = ()  # applied in this order
    without: str = ""  # an ablation of the search: a key of `ABLATION_SUFFIXES`
    own: str = ""  # the name of the one plugin stage, if there is one

    def __post_init__(self) -> None:
        roles: list[tuple[str, Role]] = [(self.positioner, "positioner")]
        if self.tracker:
            roles.append((self.tracker, "tracker"))
        roles += [(name, "refiner") for name in self.refiners]
        for name, role in roles:
            valid_names = [stage_name for stage_name, spec in STAGES.items() if spec.role == role]
            if name not in valid_names and not (name and name == self.own):
                raise InputError(f"no {role} is named {name!r}; there are {', '.join(valid_names)}")
        preceding_names = (self.positioner, *self.refiners)
        for previous_name, name in zip(preceding_names, self.refiners, strict=False):
            if name != self.own and STAGES[name].predecessor not in ("", previous_name):
                raise InputError(
                    f"the refiner {name} must directly follow {STAGES[name].predecessor}"
                )
        if self.refiners and not self.tracker:
            raise InputError(f"{self.name}: a solution with refiners needs a tracker")
        if self.uses_search and self.tracker != "learned":
            raise InputError("the search works with the learned tracker only")
        if self.without and not (self.uses_search and self.without in ABLATION_SUFFIXES):
            raise InputError(
                f"without={self.without!r}: only the search has ablations, "
                f"which are {', '.join(ABLATION_SUFFIXES)}"
            )
        if self.positioner == "live" and self.tracker:
            raise InputError("live has its own tracker, and takes no other")

    @property
    def stages(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.positioner, self.tracker, *self.refiners)))

    @property
    def uses_search(self) -> bool:
        return "search" in self.refiners

    @property
    def supports_floor_transitions(self) -> bool:
        """True for the built-in search and live filter without an ablation or a plugin stage."""
        return not (self.own or self.without) and (self.uses_search or self.positioner == "live")

    @property
    def name(self) -> str:
        if self.uses_search:  # the search implies its positioner and tracker
            return "+".join(self.refiners) + ABLATION_SUFFIXES.get(self.without, "")
        return "+".join(self.stages)

    @property
    def probe_names(self) -> tuple[str, ...]:
        """The regression probes that cover this solution's code. A plugin stage has none."""
        builtin_stages = [name for name in self.stages if name != self.own]
        names = [
            *_SHARED_PROBES,
            *builtin_stages,
            *(dependency for name in builtin_stages for dependency in STAGES[name].dependencies),
        ]
        if self.tracker and not self.uses_search:
            names.append("fusion")
        if self.supports_floor_transitions:
            names.append("crossings")
        return tuple(sorted(set(names)))

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as a JSON-serializable dictionary."""
        return asdict(self)

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> Solution:
        """Invert `to_dict`, after a round trip through JSON."""
        arguments = dict(fields)
        arguments["refiners"] = tuple(fields.get("refiners", ()))
        return cls(**arguments)
