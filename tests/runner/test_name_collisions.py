"""Configs whose datasets, methods or stages have the names of built-in ones."""

from pathlib import Path

import pytest

from indoorlab.datasets.registry import load_built_in_datasets
from indoorlab.runner.config import merge_overlay, parse_config
from indoorlab.runner.name_collisions import USER_PREFIX
from indoorlab.runner.plan import build_method_registry, plan_methods, rename_colliding_methods
from indoorlab.traces.solution import STAGES

pytestmark = pytest.mark.usefixtures("project_directory")


def test_no_built_in_name_has_user_prefix():
    names = [*load_built_in_datasets(), *build_method_registry(), *STAGES]
    assert not [name for name in names if name.startswith(USER_PREFIX)]


@pytest.mark.parametrize("name", ["forest", "wknn", "mhsa-ec-1-sum"])
def test_plugin_model_with_built_in_name_runs_in_addition_to_built_in_method(name):
    own_models = {name: "a.py:Net", "mhsa-ec-mine": "b.py:Net"}
    config = parse_config({"csi": {"sim-lab": {}}, "own_models": own_models})
    with pytest.warns(UserWarning, match=f"your method is named 'user-{name}'"):
        methods = plan_methods(config, "sim-lab")["held-out"]
    assert methods[f"user-{name}"].source == "a.py:Net"
    assert methods["mhsa-ec-mine"].source == "b.py:Net"
    assert not methods[name].file


def test_renamed_predictions_do_not_replace_another_entry():
    paths = {"wknn": "a.csv", "user-wknn": "b.csv"}
    config = parse_config({"csi": {"sim-lab": {}}, "predictions": {"sim-lab": paths}})
    with pytest.warns(UserWarning, match="built-in method"):
        predictions = rename_colliding_methods(config).predictions
    assert predictions == {"sim-lab": {"user-user-wknn": "a.csv", "user-wknn": "b.csv"}}


def test_plugin_stage_with_built_in_name_is_renamed():
    with pytest.warns(UserWarning, match="built-in stage"):
        config = parse_config({"own_stages": {"kalman": "a.py:Smoother"}})
    assert config.own_stages == {"user-kalman": "a.py:Smoother"}


def test_user_dataset_with_built_in_name_is_renamed_with_its_references():
    values = {
        "csi": {"fudan": {"sheet": "a.csv"}, "fewer": {"like": "fudan"}, "polyu": {}},
        "sites": {"polyu": {"site": "traces"}},
        "only": ["fudan", "fewer"],
        "predictions": {"fudan": {"mine": "b.csv"}},
    }
    with pytest.warns(UserWarning, match="built-in dataset"):
        config = parse_config(values)
    expected_paths = {"user-fudan": "a.csv", "fewer": "a.csv", "polyu": None}
    assert config.paths == expected_paths | {"user-polyu": "traces"}
    assert config.selected_datasets == ["user-fudan", "fewer"]
    assert config.get_source_dataset("fewer") == "user-fudan"
    assert list(config.predictions) == ["user-fudan"]


def test_user_dataset_in_overlay_is_independent_of_built_in_entry():
    path = Path("base.yaml")
    path.write_text("csi: {fudan: {train_packets: 7}, fewer: {like: fudan}}")
    with pytest.warns(UserWarning, match="built-in dataset"):
        config = parse_config(merge_overlay(path, {"csi": {"fudan": {"sheet": "a.csv"}}}))
    assert config.paths == {"fudan": None, "fewer": None, "user-fudan": "a.csv"}
    assert [section.train_packets for section in config.csi.values()] == [7, 7, 100]


def test_overlay_overrides_user_dataset_with_built_in_name():
    path = Path("base.yaml")
    path.write_text("csi: {fudan: {sheet: a.csv, seeds: 7}}")
    with pytest.warns(UserWarning, match="built-in dataset"):
        config = parse_config(merge_overlay(path, {"csi": {"fudan": {"sheet": "b.csv"}}}))
    assert config.paths == {"user-fudan": "b.csv"}
    assert config.csi["user-fudan"].seeds == 7
