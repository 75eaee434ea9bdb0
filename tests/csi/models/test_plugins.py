"""Tests CSI models defined in plugin files."""

import json
import textwrap

import pytest
import torch

import indoorlab
from indoorlab.cli import main
from indoorlab.core import serialization
from tests.helpers.csi_study import run_study
from tests.helpers.csi_surveys import GRID_POSITIONS, write_survey
from tests.helpers.paths import REPOSITORY_ROOT


def test_load_requires_explicit_plugin_and_validates_file(sheet_path, tmp_path, monkeypatch):
    plugin, path = f"{REPOSITORY_ROOT}/workflow/configs/my_model.py:SmallMlp", tmp_path / "model"
    indoorlab.train(sheet_path, plugin, trials=0, epochs=1).save(path)
    with pytest.raises(indoorlab.InputError, match="cannot run code"):
        indoorlab.load(path)
    assert indoorlab.load(path, plugin).model.count_parameters() == 48 * 128 + 128 + 128 * 6 + 6
    monkeypatch.setattr(serialization, "FORMAT_VERSION", 0)
    with pytest.raises(indoorlab.InputError, match="format version 3 is newer"):
        indoorlab.load(path, plugin)
    monkeypatch.undo()
    path.write_bytes(path.read_bytes()[:-4] + b"oops")
    with pytest.raises(indoorlab.InputError, match="damaged"):
        indoorlab.load(path, plugin)


TREES_SOURCE = """
    import numpy as np
    from sklearn.ensemble import ExtraTreesRegressor
    from trees_helper import extract_features

    class Model:
        space = {"depth": [1, None], "epochs": np.array([3]), "scale": [np.abs, np.square]}

        def __init__(self, depth=1, epochs=3, scale=np.abs):
            assert epochs == 3  # The networks' epoch budget must not override this.
            self.trees, self.scale = ExtraTreesRegressor(5, max_depth=depth), scale

        def fit(self, packets, positions):
            self.trees.fit(self.scale(extract_features(packets.csi)), positions)
            packets.csi[:] = 0  # This mutation must not affect other models.

        def predict(self, packets):
            return self.trees.predict(self.scale(extract_features(packets.csi)))
"""
HELPER_SOURCE = """
    import numpy as np

    def extract_features(csi):
        return 4 + np.angle(csi[:, 0] * csi[:, 1].conj())  # Only phase is used.
"""


def write_plugin(directory, source):
    (directory / "trees_helper.py").write_text(textwrap.dedent(HELPER_SOURCE))
    (directory / "plugin.py").write_text(textwrap.dedent(source))
    return f"{directory}/plugin.py:Model"


@pytest.fixture
def survey_sheet_path(tmp_path):
    return write_survey(tmp_path / "survey", GRID_POSITIONS[:8], days=range(3))


@pytest.mark.filterwarnings("error::UserWarning")
def test_estimator_is_tuned_saved_and_loaded_without_pickle(survey_sheet_path, tmp_path):
    plugin, path = write_plugin(tmp_path, TREES_SOURCE), tmp_path / "model"
    model = indoorlab.train(survey_sheet_path, plugin, seed=5)
    errors = model.report["errors"]
    assert model.model.settings["depth"] is None
    assert max(errors["later-sessions"][name]["mean_m"] for name in (plugin, "knn")) < 0.2
    assert errors["unsurveyed"][plugin]["coverage"] > 0.7
    model.save(path)
    with pytest.raises(indoorlab.InputError, match="cannot run code"):
        indoorlab.load(path)
    loaded_model = indoorlab.load(path, plugin)
    expected, actual = (
        indoorlab.predict(predictor, survey_sheet_path, per_packet=True)
        for predictor in (model, loaded_model)
    )
    assert expected.equals(actual)
    with pytest.warns(UserWarning, match="its predictions differ"):
        indoorlab.load(path, write_plugin(tmp_path, TREES_SOURCE.replace("=depth", "=1")))


def test_estimator_runs_in_study_with_multiple_seeds(survey_sheet_path, tmp_path):
    results = run_study(survey_sheet_path, write_plugin(tmp_path, TREES_SOURCE))
    _, header, arrays = results["held-out"]
    assert set(arrays) == {"position", "radius", "capture", "fold", "packet"}
    assert [run["seed"] for run in header["runs"]] == [0, 1]
    assert len(json.loads(survey_sheet_path.with_name("held-out.json").read_text())["trials"]) == 2


def test_estimator_state_restore_and_predict_radius_are_used(survey_sheet_path, tmp_path):
    source = """
        import numpy as np

        class Model:
            def __init__(self, seed):
                self.seed = seed
            def fit(self, packets, positions):
                self.position = np.array(self.seed + 2j)
            def predict(self, packets):
                return [[self.position.real, self.position.imag]] * len(packets)
            def predict_radius(self, packets):
                return 50 + packets.packet_indices % 2
            def state(self):
                return {"position": self.position}
            def restore(self, arrays):
                self.position = arrays["position"]
    """
    plugin, path = write_plugin(tmp_path, source), tmp_path / "model"
    indoorlab.train(survey_sheet_path, plugin, seed=7).save(path)
    plugin_with_failing_fit = write_plugin(tmp_path, source.replace("self.seed + 2j", "1 / 0"))
    model = indoorlab.load(path, plugin_with_failing_fit)
    row = indoorlab.predict(model, survey_sheet_path).iloc[0]
    assert (row["x_m"], row["y_m"]) == (7, 2)
    predictions = indoorlab.predict(model, survey_sheet_path, per_packet=True)
    # Calibration adds the same margin to every radius.
    assert predictions["radius_90_m"].diff().max() == pytest.approx(1, abs=0.002)


def test_example_estimator_learns(survey_sheet_path):
    plugin = f"{REPOSITORY_ROOT}/workflow/configs/my_estimator.py:Ridge"
    errors = indoorlab.train(survey_sheet_path, plugin).report["errors"]
    assert errors["later-sessions"][plugin]["mean_m"] < 0.2


def test_complex_network_trains_and_preserves_frozen_weights(survey_sheet_path, tmp_path):
    source = """
        import torch
        from torch import nn

        class Model(nn.Module):
            takes_csi = True
            space = {"width": [32]}

            def __init__(self, links, subcarriers, points, width):
                super().__init__()
                self.frozen = nn.Linear(width, width).requires_grad_(False)
                self.unused = nn.Linear(2, 2)
                nn.init.eye_(self.frozen.weight), nn.init.eye_(self.unused.weight)
                self.mix = nn.Linear(links * subcarriers, width, dtype=torch.cfloat)
                self.out = nn.LazyLinear(points)

            def forward(self, csi):
                return self.out(self.frozen(self.mix(csi.flatten(1) / 10).conj().abs()))
    """
    plugin, path = write_plugin(tmp_path, source), tmp_path / "model"
    model = indoorlab.train(survey_sheet_path, plugin, trials=0, epochs=30)
    assert model.report["errors"]["later-sessions"][plugin]["mean_m"] < 0.2
    model.save(path)
    loaded_model = indoorlab.load(path, plugin)
    assert torch.equal(loaded_model.model.network.frozen.weight, torch.eye(32))
    assert torch.equal(loaded_model.model.network.unused.weight, torch.eye(2))
    assert indoorlab.predict(loaded_model, survey_sheet_path).equals(
        indoorlab.predict(model, survey_sheet_path)
    )
    for other_plugin in ("my_model.py:SmallMlp", "my_estimator.py:Ridge"):
        with pytest.raises(indoorlab.InputError, match="that this model was saved with"):
            indoorlab.load(path, f"{REPOSITORY_ROOT}/workflow/configs/{other_plugin}")


ESTIMATOR_PREFIX = "class Model:\n def fit(self, packets, positions): pass\n"
NETWORK_PREFIX = "from torch import nn\nclass Model(nn.Linear):\n def __init__(self, l, s, p):\n  "


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("class Model(:", "SyntaxError"),
        ("import no_such_library", "line 1: ModuleNotFoundError"),
        ("import sys\nsys.exit(3)", "line 2: SystemExit"),
        ("class Other: pass", "defines no Model"),
        ("Model = 3", "not a class"),
        (ESTIMATOR_PREFIX, "has no predict"),
        (ESTIMATOR_PREFIX + " def predict(self, p): return 1 / 0", "line 3: ZeroDivisionError"),
        (ESTIMATOR_PREFIX + " def predict(self, p): return [0] * len(p)", "expected shape ("),
        (ESTIMATOR_PREFIX + " def predict(self, p): return [[0, float('nan')]] * len(p)", "NaN"),
        (ESTIMATOR_PREFIX + " predict = fit\n space = {'depth': 3}", "should be a list"),
        (ESTIMATOR_PREFIX + " predict = fit\n space = {'depth': [3]}", "TypeError"),
        ("def Model(links, subcarriers, points): return 3", "is not a torch module"),
        ("from torch import nn\nclass Model(nn.Module): pass", "TypeError"),
        (NETWORK_PREFIX + "super().__init__(s, p)", "a real logit for each point"),
        (NETWORK_PREFIX + "super().__init__(s + 1, p)", "RuntimeError"),
    ],
)
def test_invalid_plugin_error_names_file_and_cause(
    survey_sheet_path, tmp_path, capsys, source, message
):
    plugin = write_plugin(tmp_path, source)
    arguments = ["train", str(survey_sheet_path), "--model", plugin, "-o", str(tmp_path / "model")]
    assert main(arguments) == 1
    last_line = capsys.readouterr().err.splitlines()[-1]
    assert "plugin.py" in last_line
    assert message in last_line
