"""The methods that a config's entries schedule."""

import pytest

from indoorlab import InputError
from indoorlab.csi.data.packets import Layout
from indoorlab.csi.models import load_model_class
from indoorlab.runner.config import parse_config
from indoorlab.runner.plan import plan_methods

CSI_ENTRIES = {
    "fudan": {"train_packets": 7, "network": {"epochs": 12, "patience": 4}, "beside": False},
    "fewer": {"like": "fudan", "transmitters": ["AP1"], "experiments": ["budget"]},
    "large": {"paper_size_of": "fudan", "models": ["confi", "mhsa-ec"], "experiments": []},
}


def test_entry_inherits_settings_through_like():
    config = parse_config({"csi": CSI_ENTRIES})
    assert config.csi["fewer"].train_packets == 7
    assert config.csi["fudan"].transmitters == []
    planned_methods = plan_methods(config, "fewer")
    assert list(planned_methods) == ["held-out"]
    assert planned_methods["held-out"]["confi-half-epochs"].settings == {"epochs": 6, "patience": 2}


@pytest.mark.parametrize("base_entry", ["fudam", "fewer"])
def test_like_must_name_entry_with_captures(base_entry):
    with pytest.raises(
        InputError, match=f"csi.self: '{base_entry}' must name an entry that inherits from no other"
    ):
        parse_config({"csi": CSI_ENTRIES | {"self": {"like": base_entry}}})


def test_paper_size_entry_runs_only_when_requested():
    assert parse_config({"csi": CSI_ENTRIES}).selected_datasets == ["fudan", "fewer"]
    assert parse_config({"csi": CSI_ENTRIES, "paper_size": True}).selected_datasets == list(
        CSI_ENTRIES
    )
    assert parse_config({"csi": CSI_ENTRIES, "only": ["large"]}).selected_datasets == ["large"]


def test_paper_size_network_has_17_million_parameters_for_office_layout():
    planned_methods = plan_methods(parse_config({"csi": CSI_ENTRIES}), "large")["held-out"]
    assert not planned_methods["confi"].settings
    office_arguments = Layout(12, 30, (1.0,) * 30), [(0, 0)] * 59
    network = load_model_class("mhsa-ec")(
        *office_arguments, dict(planned_methods["mhsa-ec"].settings)
    )
    assert round(network.count_parameters() / 1e6) == 17


def test_config_of_release_0_1_0_is_accepted():
    sites = parse_config({"sites": {"sim-mall": {"knn_trials": 3, "search_trials": 0}}}).sites
    assert sites["sim-mall"].knn_trials == 3


def test_like_merges_nested_settings():
    entries = {
        "batched": {"like": "fudan", "network": {"batch_size": 8, "patience": 2}},
        "commented-out": {"like": "fudan", "network": None},
    }
    sections = parse_config({"csi": CSI_ENTRIES | entries}).csi
    network = sections["batched"].network
    assert (network.epochs, network.patience, network.batch_size) == (12, 2, 8)
    assert sections["commented-out"].network.epochs == 12
    assert sections["fudan"].network.batch_size is None
