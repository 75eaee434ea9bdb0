"""Loading plugin papers, and how errors in plugin and built-in papers are reported."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from indoorlab import InputError
from indoorlab.papers.labels import get_method_label
from indoorlab.papers.paper import Paper, Table
from indoorlab.papers.registry import PaperEntry, compute_results, find_papers
from indoorlab.papers.results.lookup import ResultLookup
from indoorlab.papers.rows import read_results
from indoorlab.papers.run import Run
from indoorlab.report.exhibit_builder import build_exhibit
from indoorlab.report.exhibit_store import CURRENT_STORE, REBUILT_RESULTS_PATH
from indoorlab.runner.regression.reference import REFERENCE_OUTCOMES
from indoorlab.runner.steps.notebooks import rebuild_reference_exhibits
from tests.helpers import toy_paper
from tests.helpers.report_builder import use_papers

LAB_OUTCOMES = toy_paper.make_outcomes("lab")


def divide_by_zero(*_):
    return 1 / 0


FAULTY_TABLE = Table("faulty-table", "Table 1", "", divide_by_zero, from_outcomes=True)
FAULTY_CLAIM = replace(toy_paper.PAPER.claims[0], measure=lambda csi: csi["typo"], exhibits=())
FAULTS = {
    "scores": ({"scores": divide_by_zero}, ZeroDivisionError),
    "published": ({"published": divide_by_zero}, ZeroDivisionError),
    "claim": ({"claims": [FAULTY_CLAIM]}, LookupError),
    "exhibit": ({"exhibits": [FAULTY_TABLE]}, ZeroDivisionError),
}
parametrize_faults = pytest.mark.parametrize(("fields", "error_type"), FAULTS.values(), ids=FAULTS)


@pytest.fixture(autouse=True)
def empty_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make_entry(fields, is_plugin):
    return PaperEntry(Paper(key="faulty", title="Faulty", **fields), Path(__file__), is_plugin)


def rebuild_reference(monkeypatch, entry):
    LAB_OUTCOMES.save(REFERENCE_OUTCOMES / "lab.npz")
    use_papers(monkeypatch, [*toy_paper.PAPERS, entry])
    rebuild_reference_exhibits()


def write_plugin_paper(arguments):
    path = Path("papers/mine/paper.py")
    path.parent.mkdir(parents=True)
    import_line = "from indoorlab.papers.paper import Paper"
    path.write_text(f"{import_line}\nPAPER = Paper(key='mine', title='Mine', {arguments})\n")


@parametrize_faults
def test_error_in_built_in_paper_propagates_and_fails_the_job(monkeypatch, fields, error_type):
    with pytest.raises(error_type):
        rebuild_reference(monkeypatch, make_entry(fields, is_plugin=False))


@parametrize_faults
def test_error_in_plugin_paper_becomes_input_error(fields, error_type):
    entry = make_entry(fields, is_plugin=True)
    with pytest.raises(InputError, match=rf"test_registry\.py.*: {error_type.__name__}"):
        run = Run([LAB_OUTCOMES], ResultLookup(compute_results([LAB_OUTCOMES], [entry])))
        build_exhibit(FAULTY_TABLE, entry, run, CURRENT_STORE)


def test_error_in_plugin_paper_leaves_reference_results_of_built_in_papers(monkeypatch):
    rebuild_reference(monkeypatch, make_entry({"scores": divide_by_zero}, is_plugin=True))
    assert ("lab", "toy/better") in {
        (row.dataset, row.method) for row in read_results(REBUILT_RESULTS_PATH)
    }


def test_error_in_plugin_finding_names_its_line():
    write_plugin_paper("findings=[lambda run: 1 / 0]")
    (summarise_run,) = find_papers()[-1].paper.findings
    with pytest.raises(InputError, match=r"paper\.py, line 2: ZeroDivisionError"):
        summarise_run(None)


def test_plugin_paper_labels_its_methods_but_not_built_in_ones():
    write_plugin_paper("method_labels={'vote': 'Majority vote', 'confi': 'Renamed'}")
    assert [get_method_label(name) for name in ("vote", "confi")] == ["Majority vote", "ConFi"]


def test_planning_imports_neither_torch_nor_seaborn():
    script = (
        "import sys; from indoorlab.runner import plan; plan.build_method_registry(); "
        "print(sorted({'torch', 'seaborn', 'matplotlib'} & sys.modules.keys()))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
