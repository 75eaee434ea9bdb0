"""A site model that is fitted once per test run. Load it instead of fitting another."""

import shutil

import pytest

import indoorlab
from tests.helpers.shared_outputs import build_shared_directory


@pytest.fixture(scope="session")
def floor_model_path(mall_directory, tmp_path_factory):
    """A site model surveyed on the first 14 traces of the simulated mall's floor F1."""

    def fit_model(directory):
        held_out_names = [path.name for path in sorted(mall_directory.glob("F1/*/*.txt"))[14:]]
        shutil.copytree(mall_directory / "F1", directory / "F1", ignore=lambda *_: held_out_names)
        indoorlab.survey(directory, knn_trials=0, tracker_epochs=15).save(directory / "site.model")

    return build_shared_directory(tmp_path_factory, "floor-model", fit_model) / "site.model"
