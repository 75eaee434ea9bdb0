"""A plugin paper reaches the report, results.csv and the check without any other edit."""

import re
import shutil
from pathlib import Path

import pytest

from indoorlab import InputError
from indoorlab.cli import main
from indoorlab.papers.rows import read_results
from indoorlab.runner import plan
from indoorlab.runner.config import parse_config
from indoorlab.runner.regression.check import run_checks
from tests.helpers.snakemake_runner import run_snakemake

RUN_ARGUMENTS = ("reports/all", "--config", "only=[sim-lab]", "models=[centre,knn]")


@pytest.fixture
def paper_path(project_directory):
    return shutil.copytree("workflow/configs/my_paper", Path("papers/vote")) / "paper.py"


def replace_in_file(file, old_text, new_text):
    assert old_text in file.read_text()
    file.write_text(file.read_text().replace(old_text, new_text))


@pytest.mark.slow
def test_plugin_paper_appears_in_results_report_and_check(paper_path):
    replace_in_file(
        paper_path, 'key="larger-vote"', 'key="ec-mean"'
    )  # MHSA-EC has a claim with this key.
    run_snakemake(*RUN_ARGUMENTS)
    rows = {
        (row.method, row.metric): row
        for row in read_results("reports/results.csv")
        if (row.dataset, row.protocol) == ("sim-lab", "later-sessions")
    }
    expected_gain = rows["knn", "mean_m"].value - rows["knn-vote-of-25", "mean_m"].value
    assert expected_gain != 0
    assert rows["vote/ec-mean", "claim"].value == pytest.approx(expected_gain, abs=2e-5)
    assert rows["mhsa-ec/ec-mean", "claim"].verdict == "not run"

    page = Path("reports/index.html").read_text()
    assert "A vote of 25 neighbours beats the tuned kNN." in page
    mean_html = f"{rows['knn-vote-of-25', 'mean_m'].value:.2f} <small>["
    assert mean_html in page.partition('id="vote-errors"')[2].partition("</table>")[0]
    assert Path("reports/figures/vote-curves.png").read_bytes().startswith(b"\x89PNG")
    links = re.findall(r'(?:src|href)="([^#:"]+)"', page)
    assert "notebooks/vote.ipynb" in links
    assert all(Path("reports", file).exists() for file in links)

    # A dataset that did not run appears on the reference page only.
    assert "polyu (measured)" in Path("reports/accepted.html").read_text()
    assert "polyu" not in Path("reports/results.csv").read_text()

    assert "The check FAILED" in page
    assert any("vote/ec-mean" in failure for failure in run_checks().failures)
    assert main(["accept"]) == 0
    assert not run_checks(["centre", "knn", "knn-vote-of-25", "vote/ec-mean"]).failures
    replace_in_file(paper_path, "mean() - csi", "mean() + csi")
    assert any(
        "vote/ec-mean claim: value" in failure for failure in run_checks().checks[0].failures
    )


@pytest.mark.parametrize(
    ("old_text", "new_text", "message"),
    [
        ('methods=["knn", VOTE]', 'methods=["kmn", VOTE]', "vote/larger-vote: no method .* 'kmn'"),
        ('key="vote"', 'key="mhsa-ec"', "two papers are called mhsa-ec"),
        ('"vote-curves"', '"mhsa-figure-1"', "two exhibits are called mhsa-figure-1"),
        ('"vote-of-25"', '"survey-10"', "another method is called knn-survey-10"),
        ('Method("knn"', 'Method("kmn"', "no model is called 'kmn'"),
        ("above=0", "abov=0", r"paper\.py, line \d+: TypeError.*abov"),
    ],
)
def test_invalid_plugin_paper_is_rejected_during_planning(paper_path, old_text, new_text, message):
    replace_in_file(paper_path, old_text, new_text)
    with pytest.raises(InputError, match=message):
        plan.plan_methods(parse_config({"csi": {"sim-lab": {}}}), "sim-lab")
