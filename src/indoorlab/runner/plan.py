"""The methods and solutions that a config and the papers schedule."""

from collections.abc import Sequence
from dataclasses import replace

from indoorlab.core.errors import InputError
from indoorlab.core.protocols import SplitName
from indoorlab.csi.method import Method
from indoorlab.csi.models import MODELS
from indoorlab.papers.evidence import get_method_name
from indoorlab.papers.paper import Paper
from indoorlab.papers.registry import find_papers
from indoorlab.runner.config import Config, CsiDataset
from indoorlab.runner.name_collisions import assign_unique_names, rename_keys
from indoorlab.traces.solution import Solution

# A subsampled survey gets enough epochs for this percentage of the full survey's training steps.
_TRAINING_STEP_PERCENT = 50
# A model with `is_ablation` uses the features of this model, and runs wherever this one does.
_ABLATED_MODEL = "robust"


def _load_papers() -> list[Paper]:
    return [entry.paper for entry in find_papers()]


def build_method_registry() -> dict[str, Method]:
    """Return the built-in models and every paper's methods by name, which the reference may hold.

    Raises:
        InputError: If two methods share a name, a method's model is unknown, or a method has
            settings but no `variant`.
    """
    registry = {name: Method(name) for name in MODELS}
    for paper in _load_papers():
        for method in paper.all_methods:
            if registry.setdefault(method.name, method) != method:
                raise InputError(f"paper {paper.key}: another method is called {method.name}")
    for method in registry.values():
        base_method = registry.get(method.model)
        if (
            not base_method
            or base_method.source != method.source
            or not (method.file or base_method.model in MODELS)
        ):
            raise InputError(f"method {method.name}: no model is called {method.model!r}")
        if method is base_method and method != Method(method.model, file=method.file):
            raise InputError(
                f"method {method.name}: a method with custom settings needs a `variant`"
            )
    return registry


def rename_colliding_methods(config: Config) -> Config:
    """Return `config` with new names for its methods that have the name of a built-in method."""
    user_names = [
        name for entries in (config.own_models, *config.predictions.values()) for name in entries
    ]
    if not user_names:
        return config
    registry = build_method_registry()
    new_names = assign_unique_names(
        (name for name in user_names if name in registry), user_names, "method"
    )
    predictions = {
        dataset: rename_keys(paths, new_names) for dataset, paths in config.predictions.items()
    }
    return config.model_copy(
        update={"own_models": rename_keys(config.own_models, new_names), "predictions": predictions}
    )


def plan_methods(config: Config, dataset: str) -> dict[str, dict[str, Method]]:
    """Return the methods to run on the CSI dataset `dataset`, by split and then by name.

    Each method's settings include the budget that the dataset's section of `config` implies.
    """
    config = rename_colliding_methods(config)
    _validate_method_names(config)
    section, papers = config.csi[dataset], _load_papers()
    paper_methods = [method for paper in papers for method in paper.methods]
    base_methods = [
        Method(name) for name in config.models if name in (section.models or config.models)
    ]
    if section.models is None:
        base_methods += [method for method in paper_methods if method.file and not method.variant]
        base_methods += [Method(name, file=file) for name, file in config.own_models.items()]
    models = {method.name: method for method in base_methods}

    def get_experiment_methods(experiments: Sequence[str]) -> list[Method]:
        return [
            method
            for paper in papers
            for experiment in experiments
            for method in paper.experiments.get(experiment, ())
        ]

    is_split_enabled: dict[str, bool] = {
        SplitName.HELD_OUT: True,
        SplitName.BESIDE: section.beside or section.experiment_split == SplitName.BESIDE,
        SplitName.RANDOM: "random" in section.experiments,
    }
    methods_by_split = {
        split: dict(models) for split in is_split_enabled if is_split_enabled[split]
    }
    variants: list[tuple[str, Sequence[Method]]] = [
        (SplitName.HELD_OUT, paper_methods),
        (section.experiment_split, get_experiment_methods(section.experiments)),
    ]
    if is_split_enabled[SplitName.RANDOM]:
        variants.append((SplitName.RANDOM, get_experiment_methods(section.random_experiments)))
    for split, variant_methods in variants:
        for method in variant_methods:
            is_ablation_model = method.model in MODELS and MODELS[method.model].is_ablation
            if (_ABLATED_MODEL if is_ablation_model else method.model) in models:
                methods_by_split[split].setdefault(method.name, method)
    return {
        split: {
            name: _apply_budget(method, section, papers) for name, method in methods_by_name.items()
        }
        for split, methods_by_name in methods_by_split.items()
    }


def _apply_budget(method: Method, section: CsiDataset, papers: Sequence[Paper]) -> Method:
    """Return `method` with the epoch budget and the published settings that `section` implies."""
    settings: dict[str, int | float | str] = {}
    epoch_percent = method.epoch_percent
    if method.survey_percent != 100:
        epoch_percent = epoch_percent * _TRAINING_STEP_PERCENT // method.survey_percent
    if epoch_percent != 100:
        budget = {"epochs": section.network.epochs, "patience": section.network.patience}
        settings = {
            key: max(1, epoch_count * epoch_percent // 100) for key, epoch_count in budget.items()
        }
    if section.paper_size_of:
        for paper in papers:
            settings |= paper.paper_size_settings.get(method.model, {})
    return replace(method, settings=settings | dict(method.settings)) if settings else method


def _validate_method_names(config: Config) -> None:
    """Raise `InputError` if a method name is used twice, or a claim names an unknown method.

    A duplicate would hide a method, and a misspelt name would silently drop a verdict.
    """
    registry = build_method_registry()
    external_names = {name for files in config.predictions.values() for name in files}
    errors = [
        f"config.yaml: {name!r} is under both own_models and predictions"
        for name in config.own_models
        if name in external_names
    ]
    errors += [
        f"claim {paper.get_claim_name(claim)}: no method is called {name!r}"
        for paper in _load_papers()
        for claim in paper.claims
        for name in map(get_method_name, claim.methods if claim.on == "csi" else ())
        if name not in registry and name not in config.own_models and name not in external_names
    ]
    if errors:
        raise InputError(*errors)


def plan_solutions(config: Config) -> list[Solution]:
    """Return the solutions of every paper, in order and without duplicates."""
    return list(dict.fromkeys(solution for paper in _load_papers() for solution in paper.solutions))
