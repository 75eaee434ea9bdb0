"""The official splits of pinned RSSI datasets, and the workflow step that stores one."""

from collections.abc import Iterable
from pathlib import Path

from indoorlab.core.errors import InputError
from indoorlab.core.plugins import wrap_plugin_errors
from indoorlab.datasets.dataset import Dataset
from indoorlab.datasets.manifest import get_data_directory, read_manifest
from indoorlab.datasets.registry import find_dataset
from indoorlab.rssi.scans import Survey
from indoorlab.rssi.steps.split_files import separate_truth


def write_split(name: str, inputs_path: str, truth_path: str) -> None:
    """Write the models' inputs and the ground truth of the pinned dataset `name`."""
    surveys = read_split(find_dataset(name), get_data_directory(name), read_manifest(name))
    inputs, truth = separate_truth(*surveys)
    inputs.save(inputs_path)
    truth.save(truth_path)


def read_split(dataset: Dataset, directory: Path, files: Iterable[str]) -> tuple[Survey, Survey]:
    """Return the training and test surveys of `dataset`, whose pinned `files` are in `directory`.

    Raises:
        InputError: If the dataset's `split` is missing or fails, or the surveys' columns differ.
    """
    if not dataset.split:
        raise InputError(f"{dataset.defined_in}: an RSSI dataset needs a `split` function")
    with wrap_plugin_errors(dataset.defined_in):
        train, test = dataset.split(directory, sorted(files))
    if train.scans.layout != test.scans.layout:
        raise InputError(
            f"{dataset.defined_in}: the training and test scans must have the same access points"
        )
    return train, test
