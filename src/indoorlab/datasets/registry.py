"""The dataset registry: the definitions in builtin/ and in a project's workflow/sources/.

A definition is a Python file that sets `DATASET`.
"""

from dataclasses import replace
from functools import cache
from importlib import import_module
from pathlib import Path

from indoorlab.core.errors import InputError
from indoorlab.core.plugins import load_module
from indoorlab.datasets.dataset import Dataset

SOURCES_DIRECTORY = Path("workflow/sources")


@cache
def load_built_in_datasets() -> dict[str, Dataset]:
    """Return the built-in datasets by name, the simulated ones first."""
    datasets = []
    for path in Path(__file__).with_name("builtin").glob("[a-z]*.py"):
        module = import_module(f"{__package__}.builtin.{path.stem}")
        datasets.append(replace(module.DATASET, defined_in=path, built_in=True))
    datasets.sort(key=lambda dataset: (not dataset.is_simulated, dataset.kind, dataset.name))
    return {dataset.name: dataset for dataset in datasets}


def load_datasets() -> dict[str, Dataset]:
    """Return the built-in datasets and those of the project in the working directory, by name.

    A project's definition replaces a built-in one of the same name, which a later release added.
    """
    project_datasets: dict[str, Dataset] = {}
    for path in sorted(SOURCES_DIRECTORY.glob("[!.]*.py")):
        if dataset := load_dataset_file(path):
            validate_unique_name(dataset, project_datasets)
            project_datasets[dataset.name] = dataset
    return load_built_in_datasets() | project_datasets


def load_dataset_file(path: Path) -> Dataset | None:
    """Return the `DATASET` that `path` defines, or None for a helper module with no `Dataset`."""
    namespace = vars(load_module(path))
    dataset = namespace.get("DATASET")
    if dataset is None and not any(isinstance(value, Dataset) for value in namespace.values()):
        return None
    if not isinstance(dataset, Dataset):
        raise InputError(f"{path}: a dataset definition must set DATASET = Dataset(...)")
    return replace(dataset, defined_in=path, built_in=False)


def validate_unique_name(dataset: Dataset, registry: dict[str, Dataset]) -> None:
    """Raise `InputError` if `registry` already has a dataset with the name of `dataset`."""
    if existing_dataset := registry.get(dataset.name):
        owner = (
            "a built-in dataset"
            if existing_dataset.built_in
            else f"the dataset in {existing_dataset.defined_in}"
        )
        raise InputError(f"{dataset.defined_in}: {dataset.name!r} is the name of {owner}")


def find_dataset(name: str) -> Dataset:
    """Return the dataset `name`, or raise `InputError` with the names that exist."""
    registry = load_datasets()
    if name not in registry:
        raise InputError(f"no dataset is called {name!r}; choose from {', '.join(registry)}")
    return registry[name]
