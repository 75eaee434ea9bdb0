"""The regression probe of the trace solutions."""

import pytest

from indoorlab.core.regression_signature import compute_signature, find_changed_parts
from indoorlab.papers.competition import solutions
from indoorlab.traces.io.discovery import find_floors
from indoorlab.traces.io.site import Floor, read_floor
from indoorlab.traces.live import filter as live_filter
from indoorlab.traces.probe import run_probes, study
from indoorlab.traces.probe.limits import get_limits
from indoorlab.traces.search import lattice
from indoorlab.traces.simulate import write_site
from indoorlab.traces.stages import floor_plan


@pytest.mark.slow
def test_probe_covers_every_solution_and_isolates_changed_stages(monkeypatch):
    baseline = run_probes()
    required_probes = {name for solution in solutions.SOLUTIONS for name in solution.probe_names}
    assert baseline.keys() == required_probes | {"zones", "general-model", "study", "later-days"}
    monkeypatch.setattr(lattice, "_ALONG_TRACK_NOISE", (0.55, 0.04))
    monkeypatch.setattr(floor_plan.FloorPlanRefiner, "refine_path", lambda self, estimate: estimate)
    changed_probes = {
        name
        for name, arrays in run_probes().items()
        if find_changed_parts(compute_signature(arrays), compute_signature(baseline[name]))
    }
    assert {"search", "plan"} <= changed_probes <= {"search", "waypoints", "plan"}


def test_study_probe_detects_training_on_the_test_fold(tmp_path, monkeypatch):
    write_site("probe", tmp_path, walk_count=6, transmitter_count=8)
    floor = read_floor(find_floors(tmp_path)[0])
    expected = compute_signature(study.run_probes(floor)["study"])
    select_folds = Floor.select_folds

    def select_all_for_training(self, folds):
        return self if len(folds) > 1 else select_folds(self, folds)

    monkeypatch.setattr(Floor, "select_folds", select_all_for_training)
    actual = compute_signature(study.run_probes(floor)["study"])
    assert find_changed_parts(expected, actual) == ["knn", "lightgbm"]


def test_changed_limit_affects_only_its_probe(monkeypatch):
    baseline = get_limits()
    monkeypatch.setattr(live_filter, "TRANSITION_VARIANCE_M2", 9.0)
    assert [name for name, limits in get_limits().items() if limits != baseline[name]] == ["live"]
