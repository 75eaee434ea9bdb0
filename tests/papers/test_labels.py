"""Display names of methods and solutions."""

from indoorlab.papers.competition import solutions
from indoorlab.papers.labels import get_method_label, get_solution_label
from tests.helpers.exhibit_outcomes import MODELS, PLUGIN_METHOD, VARIANTS


def test_display_names_are_unique_and_distinct_from_plugin_names():
    for names in (
        [get_method_label(name) for name in {*MODELS, *VARIANTS}],
        [get_solution_label(name) for name in {solution.name for solution in solutions.SOLUTIONS}],
    ):
        assert len(set(names)) == len(names)
        assert all(name != name.lower() for name in names)
    assert [get_method_label(name) for name in ("mlp", PLUGIN_METHOD, "ConFi")] == [
        "mlp",
        PLUGIN_METHOD,
        "ConFi (yours)",
    ]
