"""Layout, keyboard navigation and accessibility of the report in Chromium, at two viewport sizes.

These tests require `pip install ".[browser]"` and Chromium or Chrome. They open only local files.
"""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from indoorlab.papers.results.outcomes import load_outcomes_directory
from indoorlab.report.exhibit_store import PDF_PATH
from indoorlab.report.pdf import OFFLINE_FLAGS, find_browser
from indoorlab.runner import project
from indoorlab.runner.regression import reference, reference_report
from indoorlab.runner.steps import report
from indoorlab.runner.steps.notebooks import rebuild_reference_exhibits
from tests.helpers.report_builder import (
    FAILED_STATUS,
    PASSED_STATUS,
    PLUGIN_METHOD,
    convert_to_user_outcomes,
    publish_report,
    write_report,
)

pytestmark = pytest.mark.slow

LAPTOP_VIEWPORT, PHONE_VIEWPORT = (1440, 900), (375, 740)
SCENARIOS = ("default", "failed", "full", "user")
_MIN_FIGURE_SCALE = 0.7  # relative to the design width; smaller labels are illegible


@pytest.fixture(scope="module")
def report_directories(tmp_path_factory):
    """The reports/ directory of each scenario, built from the reference outcomes."""
    directory, directories = tmp_path_factory.mktemp("project"), {}
    project.init_project(directory)

    def copy_report(name):
        directories[name] = shutil.copytree("reports", directory / name)

    def write_passing_report(outcomes):
        write_report(outcomes, PASSED_STATUS, has_raw_data=False)

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(directory)
        rebuild_reference_exhibits()
        reference_outcomes = load_outcomes_directory(reference.REFERENCE_OUTCOMES)
        write_passing_report([reference_outcomes["sim-lab"]])
        copy_report("default")
        publish_report(FAILED_STATUS)
        copy_report("failed")
        write_passing_report(
            [
                outcomes
                for outcomes in reference_outcomes.values()
                if not outcomes.subject.paper_size_of
            ]
        )
        copy_report("full")
        write_passing_report([convert_to_user_outcomes(reference_outcomes["polyu"], "robust")])
        copy_report("user")
    return directories


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (executable_path := find_browser()):
        pytest.skip("needs Chromium or Chrome")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=executable_path, args=list(OFFLINE_FLAGS))


@pytest.fixture
def open_page(browser, report_directories):
    pages, errors = [], []

    def open_report(scenario, viewport):
        page = browser.new_page(
            viewport={"width": viewport[0], "height": viewport[1]}, offline=True
        )
        page.on("requestfailed", lambda request: errors.append(request.url))
        page.on("pageerror", errors.append)
        page.goto((report_directories[scenario] / "index.html").as_uri())
        pages.append(page)
        return page

    yield open_report
    for page in pages:
        page.close()
    assert errors == []


def is_in_viewport(locator, viewport, min_fraction=1.0):
    box = locator.bounding_box()
    return box["y"] >= 0 and box["y"] + min_fraction * box["height"] <= viewport[1]


def expand_details(page):
    page.evaluate("document.querySelectorAll('details').forEach(node => node.open = true)")
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")


@pytest.mark.parametrize("scenario", ["default", "full"])
def test_initial_viewport_shows_papers_findings_figure_and_check_status(open_page, scenario):
    page = open_page(scenario, LAPTOP_VIEWPORT)
    assert page.locator(".papers a[href^='https://doi.org/']").count() == 2
    assert is_in_viewport(page.locator(".papers"), LAPTOP_VIEWPORT)
    assert is_in_viewport(page.get_by_text("The check passed"), LAPTOP_VIEWPORT)
    assert is_in_viewport(page.locator("#claims-figure img"), LAPTOP_VIEWPORT, min_fraction=0.1)


@pytest.mark.parametrize("viewport", [LAPTOP_VIEWPORT, PHONE_VIEWPORT])
def test_failed_check_and_plugin_method_are_visible_without_scrolling(open_page, viewport):
    assert is_in_viewport(open_page("failed", viewport).get_by_text("The check FAILED"), viewport)
    first_exhibit = open_page("user", viewport).locator("main .exhibit").first
    assert PLUGIN_METHOD in first_exhibit.inner_text()
    assert is_in_viewport(first_exhibit.locator("h3"), viewport)


@pytest.mark.parametrize("viewport", [LAPTOP_VIEWPORT, PHONE_VIEWPORT])
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_axe_reports_no_accessibility_violations(open_page, scenario, viewport):
    axe = pytest.importorskip("axe_playwright_python.sync_playwright").Axe()
    page = open_page(scenario, viewport)
    if scenario != "failed":  # Its collapsed sections equal those of the default scenario.
        expand_details(page)
    results = axe.run(page)
    assert results.violations_count == 0, results.generate_report()


def test_wide_tables_show_scroll_hint_and_sticky_row_labels_on_phone(open_page):
    page = open_page("default", PHONE_VIEWPORT)
    expand_details(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE_VIEWPORT[0]
    tables = page.evaluate(
        """[...document.querySelectorAll('.scroll')].map(table => {
            table.scrollLeft = 1e4;
            const label = table.querySelector('tbody tr:not(.group) > *').getBoundingClientRect();
            const hint = table.previousElementSibling.checkVisibility();
            return {scrolled: table.scrollLeft > 1, hint, left: label.left, right: label.right};
        })"""
    )
    assert any(table["scrolled"] for table in tables)
    assert all(table["hint"] == table["scrolled"] for table in tables)
    assert all(
        0 <= table["left"] < table["right"] < 0.7 * PHONE_VIEWPORT[0]
        for table in tables
        if table["scrolled"]
    )


def test_figures_keep_minimum_scale_on_phone(open_page):
    page = open_page("default", PHONE_VIEWPORT)
    expand_details(page)
    scales = page.evaluate(
        """Object.fromEntries([...document.querySelectorAll('picture')].map(picture => {
            const image = picture.querySelector('img');
            const designWidth = (picture.querySelector('source') ?? image).getAttribute('width');
            return [image.getAttribute('src'), image.clientWidth / designWidth];
        }))"""
    )
    assert scales
    assert {file: scale for file, scale in scales.items() if scale < _MIN_FIGURE_SCALE} == {}


def test_keyboard_opens_collapsed_exhibit_from_table_of_contents(open_page):
    page = open_page("default", PHONE_VIEWPORT)
    collapsed_exhibit = page.locator("details.exhibit:has(table)").first
    target = f"#{collapsed_exhibit.get_attribute('id')}"
    for key in ("Tab", "Tab", "Enter"):  # The second Tab focuses the menu button.
        page.keyboard.press(key)
    assert page.locator("nav").is_visible()
    for _ in range(page.locator("nav a").count()):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.hash") == target:
            break
    page.keyboard.press("Enter")
    assert not page.locator("nav").is_visible()
    assert collapsed_exhibit.locator("table").is_visible()
    assert is_in_viewport(collapsed_exhibit.locator("h3"), PHONE_VIEWPORT)


def test_keyboard_focus_stays_out_of_page_while_contents_are_open(open_page):
    page = open_page("default", PHONE_VIEWPORT)
    page.get_by_role("button", name="Contents").click()
    page.locator("nav a").last.focus()
    page.keyboard.press("Tab")
    assert not page.evaluate("document.querySelector('main').contains(document.activeElement)")
    page.keyboard.press("Escape")
    page.locator("main a").first.focus()
    assert page.evaluate("document.querySelector('main').contains(document.activeElement)")


def test_exhibit_links_to_its_cell_and_notebook_fits_phone(open_page):
    page = open_page("default", PHONE_VIEWPORT)
    page.get_by_label("Notebook cell of Figure 9").click()
    assert is_in_viewport(page.get_by_role("heading", name="Figure 9"), PHONE_VIEWPORT)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE_VIEWPORT[0]
    scales = page.evaluate(
        "[...document.images].map(image => image.clientWidth / (image.naturalWidth * 96 / 160))"
    )
    assert min(scales) >= _MIN_FIGURE_SCALE


def test_table_of_contents_stays_visible_and_lists_every_exhibit(open_page):
    page = open_page("default", LAPTOP_VIEWPORT)
    page.locator("#provenance").scroll_into_view_if_needed()
    assert is_in_viewport(page.locator("nav"), LAPTOP_VIEWPORT)
    exhibit_anchors = page.eval_on_selector_all(
        ".exhibit", "nodes => nodes.map(node => '#' + node.id)"
    )
    assert exhibit_anchors
    assert exhibit_anchors == page.eval_on_selector_all(
        "nav li li a", "links => links.map(a => a.hash)"
    )


def test_pdf_is_small_and_has_every_claim_and_no_type_3_font(project_directory):
    if not (find_browser() and shutil.which("pdffonts")):
        pytest.skip("needs Chromium and pdffonts")
    assert "printed" in reference_report.update_reference_report(reference.load_measured_outcomes())
    assert PDF_PATH.stat().st_size < 1.2e6
    assert "Type 3" not in subprocess.check_output(["pdffonts", PDF_PATH], text=True)
    text = re.sub(
        r"\W", "", subprocess.check_output(["pdftotext", "-raw", PDF_PATH, "-"], text=True)
    )
    claims = [claim for paper in report.load_reference_context().papers for claim in paper.claims]
    assert [claim.key for claim in claims if re.sub(r"\W", "", claim.words) not in text] == []
    assert not Path("reports/.printed.html").exists()
