"""Plugin stages and the paper's pipeline, run on one floor."""

import numpy as np
import pytest

from indoorlab import InputError
from indoorlab.core import serialization
from indoorlab.core.files import read_json, write_json
from indoorlab.papers.competition import solutions
from indoorlab.papers.results import site_outcomes
from indoorlab.papers.results.outcomes import DatasetInfo, MethodRecord
from indoorlab.traces.io.site import load_floors, parse_site
from indoorlab.traces.plugins import load_comparisons
from indoorlab.traces.scoring.degradation import ERROR_SCALES
from indoorlab.traces.solution import Solution
from indoorlab.traces.steps import study
from tests.helpers.paths import REPOSITORY_ROOT
from tests.helpers.site_fitting import limit_calibration

EXAMPLE_STAGES_PATH = REPOSITORY_ROOT / "workflow/configs/my_stage.py"
FAST_SETTINGS = {"knn_trials": 0, "tracker_epochs": 3, "network_epochs": 2, "trees": 3}
FAST_SETTINGS |= {"learner_trials": 0, "network_copies": 1}
BUILT_IN_SOLUTIONS = [Solution("knn", "learned"), Solution("mlp", "pdr", ("snap",))]


@pytest.fixture(scope="module")
def run_fold(mall_directory, tmp_path_factory):
    """A function that runs fold 0 and returns the header, predictions and true positions."""
    index_path = tmp_path_factory.mktemp("parsed") / "floors.json"
    parse_site(str(mall_directory), {}, None, str(index_path))
    write_json(index_path, {"floors": read_json(index_path)["floors"][1:2]})
    truth = {walk.name: walk.waypoints for walk in load_floors(index_path)[0].walks}

    @limit_calibration(0)  # None of these solutions has a radius.
    def run_with_plugins(plugin_stages):
        output_path = index_path.with_name("predictions")
        study.run_fold(
            index_path,
            "0",
            FAST_SETTINGS,
            [solution.to_dict() for solution in BUILT_IN_SOLUTIONS],
            plugin_stages,
            output_path,
        )
        header, predictions = serialization.read_arrays(output_path, "prediction file")
        return header, predictions, np.vstack([truth[name] for name in header["walks"]])

    return run_with_plugins


def test_example_plugin_stages_run_with_their_baseline(run_fold):
    plugin_stages = {
        name.lower(): f"{EXAMPLE_STAGES_PATH}:{name}"
        for name in ("Centroid", "SteadyPace", "CentreLine")
    }
    names = ["centroid+learned", "knn+steadypace", "knn+learned+centreline"]
    pairs = [(pair.solution.name, pair.baseline.name) for pair in load_comparisons(plugin_stages)]
    assert pairs == [(name, "knn+learned") for name in names]
    header, predictions, truth = run_fold(plugin_stages)
    assert [Solution.from_dict(pair[0]).name for pair in header["comparisons"]] == names
    # The centroid baseline's error is 17 m.
    for name, max_error_m in zip(names, (12, 3, 3), strict=True):
        assert np.linalg.norm(predictions[name][:, 1:] - truth, axis=1).mean() < max_error_m
    assert predictions["track/steadypace"].shape == truth.shape


def test_plugin_stage_cannot_modify_other_predictions(run_fold, tmp_path):
    (tmp_path / "helper.py").write_text("EAST = [1.5, 0]")
    (tmp_path / "mine.py").write_text("""
from helper import EAST

class MutatingStage:
    def fit(self, walks):
        for walk in walks:
            walk.waypoints[:] = 0

    def refine(self, path):
        path.trace.wifi_rssi[:] = 0
        path.times[:] = 0
        path.xy[:] += EAST
        return path.xy
""")
    baseline = run_fold({})[1]
    predictions = run_fold(dict.fromkeys(("a", "knn-mine"), f"{tmp_path}/mine.py:MutatingStage"))[1]
    np.testing.assert_equal({name: predictions[name] for name in baseline}, baseline)
    for name in ("knn+learned+a", "knn+learned+knn-mine"):
        np.testing.assert_allclose(predictions[name], baseline["knn+learned"] + [0, 1.5, 0])


@pytest.mark.parametrize(
    ("name", "body", "pattern"),
    [
        ("mine", "def refine(self, path): return 1 / 0", "mine.py, line 2: ZeroDivisionError"),
        ("mine", "def refine(self, path): path.xy[0] = 0", r"\d x 2 positions .* returned None"),
        ("mine", "def locate(self, scans): return scans", r"locate must .* returned shape \("),
        ("mine", "def refine(self, path): return path.xy * float('nan')", "NaN or infinity"),
        ("mine", "def smooth(self, path): pass", "exactly one of the methods"),
        ("snap", "def refine(self, path): pass", "a built-in stage has that name"),
        ("plan+snap", "def refine(self, path): pass", "a name may contain only"),
    ],
)
def test_invalid_plugin_stage_raises_input_error(run_fold, tmp_path, name, body, pattern):
    (tmp_path / "mine.py").write_text(f"class Mine:\n    {body}\n")
    with pytest.raises(InputError, match=pattern):
        run_fold({name: f"{tmp_path}/mine.py:Mine"})


@pytest.mark.slow
def test_paper_pipeline_is_tuned_and_degraded(mall_directory, tmp_path):
    index_path = tmp_path / "floors.json"
    parse_site(str(mall_directory), {}, None, str(index_path))
    write_json(index_path, {"floors": read_json(index_path)["floors"][1:2]})
    solution_specs = [
        solution.to_dict() for solution in (Solution("ensemble"), solutions.PAPER_PIPELINE)
    ]
    paths = [str(tmp_path / fold) for fold in "01"]
    for fold, path in enumerate(paths):
        study.run_fold(
            index_path, str(fold), FAST_SETTINGS | {"learner_trials": 2}, solution_specs, {}, path
        )
    header = serialization.read_arrays(paths[0], "prediction file")[0]
    assert header["weight_knn"] > 0.5  # The other members have only 2 epochs or 3 trees.

    folds = site_outcomes.FoldPredictions.read(str(index_path), paths)
    outcomes = site_outcomes.build_site_outcomes(
        DatasetInfo("mall", "site", "simulated"), folds, lambda _: MethodRecord()
    )
    pipeline = outcomes.protocols["five-folds"].methods[solutions.PAPER_PIPELINE.name]
    intact_error, *degraded_errors = (
        pipeline.get_metres(variant).mean() for variant in ERROR_SCALES
    )
    # Compare the mean: on eight walks, a single degraded variant can improve by chance.
    assert intact_error < np.mean(degraded_errors) < 1
