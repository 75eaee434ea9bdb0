"""The HTML report of a default run, a full run, a run on user data and a failed check."""

import csv
import re
from dataclasses import replace
from pathlib import Path

import pytest
from markupsafe import Markup

from indoorlab.papers.paper import Paper
from indoorlab.papers.registry import PaperEntry
from indoorlab.report.content.check_status import CheckResult, CheckStatus
from indoorlab.report.content.job_records import JobRecord, write_job_records
from indoorlab.report.exhibit_store import CURRENT_STORE
from indoorlab.runner.regression import reference, reference_report
from indoorlab.runner.steps.notebooks import rebuild_reference_exhibits
from tests.helpers import toy_paper
from tests.helpers.report_builder import (
    FAILED_STATUS,
    PLUGIN_METHOD,
    convert_to_user_outcomes,
    publish_report,
    read_index_html,
    use_papers,
    write_report,
)

LAB_OUTCOMES, SIMULATED_OUTCOMES = (
    toy_paper.make_outcomes("lab"),
    toy_paper.make_outcomes("sim", "simulated", mhsa_error_m=3.0),
)
# Tests assert both the presence and the absence of these texts, so each is defined once.
CHECK_PASSED_TEXT = "check passed"
SUPPORTED_TEXT = "Holds"


@pytest.fixture(autouse=True)
def toy_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    use_papers(monkeypatch, toy_paper.PAPERS)
    monkeypatch.setattr(reference_report, "find_browser", lambda: None)
    add_to_reference(LAB_OUTCOMES, SIMULATED_OUTCOMES)


def add_to_reference(*datasets):
    for outcomes in datasets:
        outcomes.save(reference.REFERENCE_OUTCOMES / f"{outcomes.subject.name}.npz")
    rebuild_reference_exhibits()


def extract_text(html):
    return Markup(re.sub(r"(?s)<(style|script|nav).*?</\1>", "", html)).striptags()


def read_summary_text():
    return extract_text(re.split('id="(?:errors|verdicts)"', read_index_html())[0])


def has_conclusion(text, claim_words, conclusion):
    """Return True if `text` gives `claim_words`, then the measured effect, then `conclusion`."""
    effect_pattern = r"Measured \S+( \[[^\]]+\])?(, against [^.]+)?\."
    return bool(re.search(rf"{claim_words} {effect_pattern} {conclusion}\b", text))


def extract_section(anchor, html=None):
    """Return the HTML from the id `anchor` up to the next section, exhibit or claim."""
    return re.search(
        rf'(?s)id="{anchor}".*?(?=<h2|class="exhibit"|class="claim")', html or read_index_html()
    )[0]


def test_default_run_shows_reference_findings_first_and_its_results_separately():
    write_report([SIMULATED_OUTCOMES])
    for expected_text in (
        "A Toy of CSI",
        "public datasets that other researchers recorded",
        "lab: Wi-Fi channel state information (CSI), from Ada and Grace",
        "reference run: the run on public data",
        "Only simulated data was retrained here",
        "The paper replicates in part: we confirm that the new way is better",
        toy_paper.PAPER.caveat,
        "rebuilt here",
        f"The {CHECK_PASSED_TEXT}",
    ):
        assert expected_text in read_summary_text()
    for claim_words, conclusion in (
        ("The new way is better.", "Holds"),
        ("It saves 80%.", "Holds, but not at the published effect size"),
        ("The new way is worse.", "Does not hold"),
    ):
        assert has_conclusion(read_summary_text(), claim_words, conclusion)
    assert 'src="accepted/figures/toy-claims.png"' in read_index_html().partition('id="errors"')[0]

    assert "lab (measured)" in extract_section("toy-errors")
    assert "sim (simulated)" in extract_section("machine")
    assert "sim (simulated)" not in read_index_html().replace(extract_section("machine"), "")
    current_run_html = Path("reports/this-run.html").read_text(encoding="utf-8")
    assert "3.00" in extract_section("toy-errors", current_run_html)
    assert "lab (measured)" not in current_run_html


def test_random_split_is_only_supporting_evidence():
    lab = toy_paper.make_outcomes("lab", mhsa_error_m=2.0)
    worse_outcomes = toy_paper.make_outcomes("lab", mhsa_error_m=3.0)
    lab.protocols["random"] = worse_outcomes.protocols["later-sessions"]
    write_report([lab, SIMULATED_OUTCOMES])
    assert has_conclusion(read_summary_text(), "The new way is better.", "Undecided")
    assert "contradicted on lab (random split)" in extract_section("claim.toy.better")


def test_full_run_shows_current_verdicts_instead_of_reference_verdicts():
    write_report([toy_paper.make_outcomes("lab", mhsa_error_m=3.0), SIMULATED_OUTCOMES])
    assert "This machine trained every method" in read_summary_text()
    assert has_conclusion(read_summary_text(), "The new way is better.", "Does not hold")
    assert 'src="figures/toy-claims.png"' in read_index_html()
    assert "Built by this run" in extract_section("toy-raw")


def test_full_run_takes_evidence_at_published_parameter_count_from_reference():
    add_to_reference(toy_paper.make_outcomes("lab-large", mhsa_error_m=0.2, paper_size_of="lab"))
    write_report([LAB_OUTCOMES])
    assert re.search(r"From the reference run \(.*?\): lab-large", read_summary_text())
    assert has_conclusion(read_summary_text(), "It saves 80%.", "Holds, but not")
    assert "lab-large (reference run)" in extract_section("claim.toy.far")
    assert 'src="accepted/figures/toy-claims.png"' in read_index_html()
    assert "lab-large" not in Path("reports/tables/verdict-table.csv").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("missing_count", "expected_text"), [(2, "All that did run agrees"), (1, "FAILED")]
)
def test_partial_run_is_distinguished_from_failed_run(missing_count, expected_text):
    write_report(
        [LAB_OUTCOMES],
        CheckStatus([CheckResult("Within tolerance?", "9 rows", ["one", "two"], missing_count)]),
    )
    assert expected_text in read_summary_text()
    assert CHECK_PASSED_TEXT not in read_summary_text()


def test_user_run_shows_plugin_method_first_and_omits_empty_exhibits():
    write_report([convert_to_user_outcomes(LAB_OUTCOMES, "mhsa-ec")])
    assert re.findall(r'class="exhibit" id="(.*?)"', read_index_html())[0] == "toy-own"
    assert PLUGIN_METHOD in read_summary_text()
    assert "Your data: supported on my-room" in extract_section("claim.toy.better")
    # User data does not determine a paper's verdict.
    assert SUPPORTED_TEXT not in read_index_html()
    assert not list(Path("reports/tables").glob("toy-empty*"))
    assert "Never shown" not in read_index_html()
    assert extract_text(extract_section("toy-empty")).count("No site ran.") == 1


def test_failed_check_is_expanded_and_precedes_findings():
    write_report([SIMULATED_OUTCOMES], FAILED_STATUS)
    assert re.search(r'<details id="check" class="check failed" open>', read_index_html())
    assert read_summary_text().index("The check FAILED") < read_summary_text().index(SUPPORTED_TEXT)
    assert "lab knn &lt;mean_m&gt;: moved" in read_index_html()
    assert "passed" not in read_summary_text()


@pytest.mark.parametrize(
    "datasets",
    [[SIMULATED_OUTCOMES], [LAB_OUTCOMES], [convert_to_user_outcomes(LAB_OUTCOMES, "knn")]],
)
def test_links_resolve_and_claims_and_exhibits_link_to_each_other(datasets):
    write_report(datasets)
    for file in ("accepted.html", "this-run.html"):
        html = Path("reports", file).read_text(encoding="utf-8")
        ids = re.findall(r' id="(.*?)"', html)
        assert len(ids) == len(set(ids))
        assert set(re.findall(r'href="#(.*?)"', html)) <= set(ids)
        files = re.findall(r'(?:src|href)="(?!(?:accepted/)?notebooks/)([^#:"]+)"', html)
        assert files
        assert [file for file in files if not Path("reports", file).is_file()] == []
        assert 'href="#toy-errors"' in extract_section("claim.toy.better", html)
        assert 'href="#claim.toy.better"' in extract_section("toy-errors", html)
        assert all(f"claim.toy.{claim.key}" in ids for claim in toy_paper.PAPER.claims)


def test_exhibit_links_to_its_notebook_cell():
    write_report([SIMULATED_OUTCOMES])
    assert 'href="accepted/notebooks/toy.html#toy-errors"' in extract_section("toy-errors")
    html = Path("reports/this-run.html").read_text(encoding="utf-8")
    assert 'href="notebooks/toy.html#toy-errors"' in extract_section("toy-errors", html)


def test_study_of_only_user_data_has_no_check_and_no_link_to_reference():
    write_report([convert_to_user_outcomes(LAB_OUTCOMES, "knn")])
    publish_report(FAILED_STATUS, has_reference=False)
    assert PLUGIN_METHOD in read_summary_text()
    assert not re.search(r'id="check"|accepted[./]', read_index_html())


def test_provenance_sums_jobs_by_dataset_and_commit():
    jobs = [
        JobRecord("lab/train", "abc", 90, 300),
        JobRecord("lab/tune", "abc", 30, 500),
        JobRecord("lab/score", "def", 6, 100),
    ]
    write_job_records(reference.REFERENCE_JOBS, jobs)
    rebuild_reference_exhibits()
    write_report([SIMULATED_OUTCOMES])
    cells = re.findall(r"<t[hd][^>]*>([^<]*)</t", read_index_html().partition('id="provenance"')[2])
    assert " ".join(cells).endswith("lab def 1 0.1 100 lab abc 2 2.0 500 total  3 2.1 500")


def test_verdict_table_lists_every_claim():
    write_report([LAB_OUTCOMES])
    with Path("reports/tables/verdict-table.csv").open(encoding="utf-8") as stream:
        rows = list(csv.DictReader(stream))
    assert {row["claim"].strip("“”") for row in rows} == {
        claim.words for claim in toy_paper.PAPER.claims
    }
    effect_size_row, _ = (row for row in rows if row["question"] == "effect size")
    assert effect_size_row["protocol"] == "primary test"
    assert (float(effect_size_row["statistic"]), effect_size_row["verdict"]) == (
        0.5,
        "contradicted",
    )


def test_glossary_term_is_defined_once_at_first_use():
    write_report([SIMULATED_OUTCOMES])
    assert (
        read_index_html().count("<dfn>CSI</dfn>")
        == read_index_html().count("<dfn>Equation 2</dfn>")
        == 1
    )
    assert "Equation 2: the least-squares" in read_summary_text()
    assert "<dfn>capture</dfn>" in extract_section("toy-errors")
    # This term occurs only in a table cell.
    assert "<dfn>later sessions</dfn>" in extract_section("errors")


def test_accepting_full_run_stores_raw_data_exhibits_for_default_runs():
    Path("README.md").write_text("before\n<!-- findings -->\nold\n<!-- end -->\nafter\n")
    write_report([SIMULATED_OUTCOMES])
    assert "the reference holds no copy" in extract_section("toy-raw")
    write_report([LAB_OUTCOMES, SIMULATED_OUTCOMES])
    assert "install Chromium" in reference_report.update_reference_report(
        [LAB_OUTCOMES, SIMULATED_OUTCOMES]
    )
    readme = Path("README.md").read_text(encoding="utf-8")
    assert Path(re.search(r"!\[The claims\]\((.*)\)", readme)[1]).is_file()
    assert "**Toy.** The paper replicates in part: we confirm that the new way is" in readme

    write_report([SIMULATED_OUTCOMES])
    assert "lab (measured)" in extract_section("toy-raw")
    assert 'href="reference/tables/toy-raw.tex"' in extract_section("toy-raw")


def test_user_data_is_never_stored_in_reference():
    datasets = [LAB_OUTCOMES, convert_to_user_outcomes(LAB_OUTCOMES, "knn")]
    write_report(datasets)
    assert "requires a run of exactly" in reference_report.update_reference_report(datasets)
    reference_files = [
        file for file in reference.REFERENCE_DIRECTORY.rglob("*.*") if file.suffix != ".npz"
    ]
    assert reference_files
    assert not any(b"my-room" in file.read_bytes() for file in reference_files)


def test_exhibit_store_detects_deleted_file_and_removes_files_of_empty_exhibit():
    exhibit = next(exhibit for exhibit in toy_paper.PAPER.exhibits if exhibit.key == "toy-own")
    write_report([convert_to_user_outcomes(LAB_OUTCOMES, "knn")])
    assert CURRENT_STORE.is_complete(exhibit)
    Path("reports/tables/toy-own.tex").unlink()
    assert not CURRENT_STORE.is_complete(exhibit)
    write_report([LAB_OUTCOMES])
    assert CURRENT_STORE.is_complete(exhibit)
    assert not list(Path("reports/tables").glob("toy-own*"))


def test_corrupt_reference_still_yields_report_of_current_run():
    (reference.REFERENCE_OUTCOMES / "lab.npz").write_bytes(b"not outcomes")
    rebuild_reference_exhibits()
    write_report([SIMULATED_OUTCOMES], FAILED_STATUS)
    assert "The check FAILED" in read_summary_text()
    assert "sim (simulated)" in extract_section("toy-errors")
    assert SUPPORTED_TEXT not in read_index_html()


def test_plugin_claim_is_also_evaluated_on_reference_outcomes(monkeypatch):
    claim = replace(toy_paper.PAPER.claims[0], words="Mine is so.", exhibits=())
    plugin_paper = PaperEntry(
        Paper(key="mine", title="Mine", claims=[claim]), Path("paper.py"), is_plugin=True
    )
    use_papers(monkeypatch, [*toy_paper.PAPERS, plugin_paper])
    rebuild_reference_exhibits()
    write_report([SIMULATED_OUTCOMES])
    assert "Only simulated here" in extract_section("claim.mine.better")
    reference_html = Path("reports/accepted.html").read_text(encoding="utf-8")
    assert has_conclusion(
        extract_text(extract_section("claim.mine.better", reference_html)), "Mine is so.", "Holds"
    )
