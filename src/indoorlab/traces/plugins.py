"""Loads a plugin stage from `FILE.py:CLASS`, and derives the solution that evaluates it."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from indoorlab.core.errors import InputError
from indoorlab.core.plugins import PluginSpec, load_object
from indoorlab.traces.solution import STAGES, Role, Solution

METHOD_BY_ROLE: dict[Role, str] = {"positioner": "locate", "tracker": "track", "refiner": "refine"}
BASELINE_SOLUTION = Solution("knn", "learned")


@dataclass(frozen=True)
class PluginComparison:
    """A solution that contains a plugin stage, and the baseline that it is compared with."""

    solution: Solution  # `solution.own` names the plugin stage
    baseline: Solution


@dataclass(frozen=True)
class PluginStage:
    """A user's stage class, with the role that its methods imply."""

    name: str
    path: Path
    role: Role
    factory: Callable[[], Any]

    @classmethod
    def load(cls, name: str, class_spec: str) -> PluginStage:
        """Execute the file of `class_spec` (`FILE.py:CLASS`), and return its class as stage `name`.

        Raises:
            InputError: If `name` or `class_spec` is invalid, or the class has no single role.
        """
        validate_stage_name(name)
        if not PluginSpec.is_valid(class_spec):
            raise InputError(
                f"plugin stage {name}: {class_spec!r} is not of the form FILE.py:CLASS"
            )
        factory = load_object(class_spec)
        roles = [role for role, method in METHOD_BY_ROLE.items() if hasattr(factory, method)]
        if len(roles) != 1:
            raise InputError(
                f"{class_spec}: a stage is a class with exactly one of the methods locate "
                "(a positioner), track (a tracker) and refine (a refiner)"
            )
        return cls(name, PluginSpec.parse(class_spec).path, roles[0], factory)

    @property
    def comparison(self) -> PluginComparison:
        """`BASELINE_SOLUTION` with this stage in its role, paired with the unchanged baseline."""
        if self.role == "positioner":
            solution = replace(BASELINE_SOLUTION, positioner=self.name, own=self.name)
        elif self.role == "tracker":
            solution = replace(BASELINE_SOLUTION, tracker=self.name, own=self.name)
        else:
            solution = replace(BASELINE_SOLUTION, refiners=(self.name,), own=self.name)
        return PluginComparison(solution, BASELINE_SOLUTION)


def validate_stage_name(name: str) -> None:
    """Raise `InputError` if `name` could make two solutions' names collide.

    A solution's name joins the names of its stages.
    """
    if name in STAGES:
        raise InputError(f"plugin stage {name}: a built-in stage has that name; choose another")
    if not re.fullmatch(r"[\w.-]+", name):
        raise InputError(
            f"plugin stage {name!r}: a name may contain only letters, digits, '-', '_' and '.'"
        )


def load_comparisons(plugin_specs: Mapping[str, str]) -> list[PluginComparison]:
    """Execute the plugin files and return one comparison per stage.

    `plugin_specs` is the config's `own_stages`, which maps stage names to `FILE.py:CLASS`.
    """
    return [
        PluginStage.load(name, class_spec).comparison for name, class_spec in plugin_specs.items()
    ]
