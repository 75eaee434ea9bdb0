"""A plugin paper may build its exhibits in a notebook of its own."""

import runpy
from pathlib import Path

from indoorlab.papers.registry import compute_results, find_papers
from indoorlab.papers.rows import write_results
from indoorlab.report.notebooks.sources import find_notebooks
from tests.helpers.exhibit_outcomes import PAPERS, make_csi_outcomes
from tests.helpers.paths import REPOSITORY_ROOT

PAPER_SOURCE = """from indoorlab.papers.paper import Paper, Table
PAPER = Paper(key="mine", title="Mine", exhibits=[Table("my-table", "Errors", "Means.")])
"""
CELL_SOURCE = """
from indoorlab.report.notebooks.frames import load_csi_errors
means = load_csi_errors(report.run).groupby("method").error_m.mean().to_frame("mean (m)")
report.show_exhibit("my-table", report.make_table, means)
"""


def test_notebook_beside_plugin_paper_replaces_template_and_saves_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (directory := Path("papers/mine")).mkdir(parents=True)
    (directory / "paper.py").write_text(PAPER_SOURCE)
    (template,) = find_notebooks(find_papers())
    assert template.paper.key == "mine"
    template_text = (REPOSITORY_ROOT / template.path).read_text("utf-8")
    (directory / "notebook.py").write_text(template_text + CELL_SOURCE, "utf-8")
    (source,) = find_notebooks(find_papers())
    assert (source.name, source.path, source.paper) == ("mine", directory / "notebook.py", None)

    outcomes = make_csi_outcomes("lab", {"knn": 2, "mhsa-ec": 1}, ["later-sessions"])
    outcomes.save("results/outcomes/lab.npz")
    write_results("reports/results.csv", compute_results([outcomes], PAPERS))
    runpy.run_path(str(source.path))
    lines = Path("reports/tables/my-table.md").read_text("utf-8").splitlines()
    assert lines[2:] == ["| kNN vote | 11.00 |", "| MHSA-EC | 5.50 |"]
