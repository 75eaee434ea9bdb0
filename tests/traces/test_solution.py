"""Naming, serialisation and validation of solutions."""

import json

import pytest

from indoorlab import InputError
from indoorlab.papers.competition import solutions
from indoorlab.traces.solution import STAGES, Solution
from indoorlab.traces.stages import STAGE_FACTORIES


def test_solution_names_are_unique_and_derived_from_stages():
    names = [solution.name for solution in solutions.SOLUTIONS]
    assert len(set(names)) == len(names)
    assert solutions.PAPER_PIPELINE.name == "ensemble+learned+plan+snap"
    assert {"search", "search+waypoints", "knn+learned+kalman"} <= set(names)
    for solution in solutions.SOLUTIONS:
        assert Solution.from_dict(json.loads(json.dumps(solution.to_dict()))) == solution
    assert STAGE_FACTORIES.keys() == STAGES.keys()


@pytest.mark.parametrize(
    ("fields", "pattern"),
    [
        (("knn", "learned", ("smooth",)), "no refiner is named 'smooth'"),
        (("learned",), "no positioner is named 'learned'"),
        (("knn", "snap"), "no tracker is named 'snap'"),
        (("mlp", "pdr", ("device",)), "device must directly follow knn"),
        (("knn", "pdr", ("plan", "retrain")), "retrain must directly follow knn"),
        (("knn", "", ("plan",)), "needs a tracker"),
        (("radio-map", "pdr", ("search",)), "learned tracker only"),
        (("knn", "pdr", (), "walls"), "only the search"),
        (("live", "pdr"), "its own tracker"),
    ],
)
def test_invalid_stage_combination_is_rejected(fields, pattern):
    with pytest.raises(InputError, match=pattern):
        Solution(*fields)
