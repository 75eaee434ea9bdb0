"""Hashes and signatures of what the config and the papers schedule for each pinned dataset."""

from dataclasses import asdict

from indoorlab.core.regression_signature import RegressionSignatures, compute_signature
from indoorlab.csi.method import Method
from indoorlab.datasets.manifest import get_manifest_path, read_manifest
from indoorlab.datasets.registry import load_built_in_datasets
from indoorlab.papers.registry import PaperEntry
from indoorlab.runner import plan
from indoorlab.runner.config import Config, Section
from indoorlab.runner.jobs.hashing import hash_json

BUDGET_PREFIX = "budget of "
POOLED_NAME_SEPARATOR = "+"  # as in "mall1+mall2"
# These config keys select what runs, and do not change any method's result.
_SELECTION_KEYS = {"experiments", "experiment_split", "random_experiments", "models", "beside"}


def compute_dataset_hash(config: Config, dataset: str) -> str:
    """Return a hash of the manifest and config entry of `dataset`, or "" if it is not pinned.

    The hash of a pooled dataset combines those of its sites.
    """
    if POOLED_NAME_SEPARATOR in dataset:
        site_names = dataset.split(POOLED_NAME_SEPARATOR)
        hashes = [compute_dataset_hash(config, name) for name in site_names]
        return hash_json(hashes) if all(hashes) else ""
    source = config.get_source_dataset(dataset)
    if dataset not in config.paths or not get_manifest_path(source).exists():
        return ""
    budget = _get_section(config, dataset).model_dump(
        mode="json", exclude=_SELECTION_KEYS, exclude_none=True
    )
    return hash_json([read_manifest(source), budget])


def list_built_in_entries(config: Config) -> list[str]:
    """Return the names of the entries of `config` that read a built-in dataset."""
    registry = load_built_in_datasets()
    return [name for name in config.paths if config.get_source_dataset(name) in registry]


def list_planned_methods(
    config: Config, dataset: str, papers: list[PaperEntry]
) -> list[tuple[str, Method]]:
    """Return the split and method of each built-in training job of `dataset`; none for a site."""
    if dataset not in config.csi:
        return []
    plugin_names = {
        method.name for entry in papers if entry.is_plugin for method in entry.paper.all_methods
    }
    methods_by_split = plan.plan_methods(config.model_copy(update={"own_models": {}}), dataset)
    return [
        (split, method)
        for split, methods in methods_by_split.items()
        for name, method in methods.items()
        if name not in plugin_names
    ]


def compute_budget_signatures(config: Config, papers: list[PaperEntry]) -> RegressionSignatures:
    """Return a signature of the config entry and planned methods of each built-in dataset.

    These detect a changed budget even if the dataset is pending, or does not run here.
    """
    # The top-level `models` key selects a partial run, which the third check reports.
    config = config.model_copy(update={"models": Config.model_fields["models"].default})
    signatures = {}
    for name in list_built_in_entries(config):
        parts = _get_section(config, name).model_dump(mode="json", exclude_none=True)
        parts["its methods"] = [
            (split, asdict(method)) for split, method in list_planned_methods(config, name, papers)
        ]
        signatures[BUDGET_PREFIX + name] = compute_signature(parts)
    return signatures


def _get_section(config: Config, dataset: str) -> Section:
    return config.csi.get(dataset) or config.rssi.get(dataset) or config.sites[dataset]
