"""The headline sentences and tables that the papers declare, for the page and the README."""

import re
from collections.abc import Mapping

from indoorlab.papers.findings import Finding
from indoorlab.papers.labels import (
    get_method_label,
    get_protocol_label,
    get_solution_label,
    join_names,
)
from indoorlab.papers.paper import Exhibit
from indoorlab.papers.results.cells import Row, Rows, mark_minimum
from indoorlab.report.content.context import ReportContext
from indoorlab.report.content.verdicts import ClaimSummary
from indoorlab.report.exhibit_store import REFERENCE_STORE
from indoorlab.report.tables.markdown import escape_markdown, format_markdown_table

README_PLACEMENTS = ("first", "ranking")  # of the exhibits that the README shows
_DEFAULT_MAIN_CLAIM_COUNT = 4  # for a paper that marks no claim as `main`


def select_main_claims(claims: list[ClaimSummary]) -> list[ClaimSummary]:
    """Return the claims that the first screen lists."""
    main_claims = [summary for summary in claims if summary.claim.main]
    return main_claims or claims[:_DEFAULT_MAIN_CLAIM_COUNT]


def describe_replication(claims: list[ClaimSummary]) -> Finding:
    """Return two sentences on how far a paper's main claims replicate."""
    main_claims = select_main_claims(claims)

    def select_claims(*verdicts: str) -> list[ClaimSummary]:
        return [summary for summary in main_claims if summary.primary_verdict in verdicts]

    supported, contradicted = select_claims("supported"), select_claims("contradicted")
    undecided = select_claims("inconclusive")
    untested_count = len(main_claims) - len(supported + contradicted + undecided)
    if untested_count == len(main_claims):
        return Finding(
            "None of the paper's main claims has a verdict yet.",
            "Their tests need datasets or training runs that these results lack.",
        )
    overstated_count = sum(summary.effect_size_verdict == "contradicted" for summary in main_claims)
    if not supported:
        conclusion = "On public data, we could confirm none of the paper's main claims."
    else:
        is_complete = len(supported) == len(main_claims) and not overstated_count
        extent = "replicates" if is_complete else "replicates in part"
        conclusion = f"The paper {extent}: we confirm {_format_clauses('that', supported)}."

    def format_count(count: int) -> str:
        words = ("one", "two", "three", "four")
        if count == len(main_claims):
            return "all of them" if count > 1 else "it"
        return f"{words[count - 1] if count <= len(words) else count} of its main claims"

    reservations = [
        contradicted and f"we reject the claim {_format_clauses('that', contradicted)}",
        overstated_count
        and f"a gain as large as published is ruled out for {format_count(overstated_count)}",
        len(undecided) == 1 and f"the data cannot decide {_format_clauses('whether', undecided)}",
        len(undecided) > 1
        and f"whether there is any effect is undecided for {format_count(len(undecided))}",
        untested_count and f"we have no valid test of {format_count(untested_count)}",
    ]
    details = "; ".join(map(str, filter(None, reservations)))
    details = details or "no published effect size of these claims is ruled out"
    return Finding(conclusion, f"{details[0].upper()}{details[1:]}.")


def _format_clauses(conjunction: str, claims: list[ClaimSummary]) -> str:
    """Return the claims' sentences as subordinate clauses: "that a is so and that b is not"."""
    clauses = (
        re.sub(r"^[A-Z][a-z]*\b(?!-[A-Z])", lambda match: match[0].lower(), summary.claim.words)
        for summary in claims
    )
    return join_names([f"{conjunction} {clause.rstrip('.')}" for clause in clauses])


def build_findings(context: ReportContext) -> list[Finding]:
    """Return the findings of every paper, or none if the run has no public measured data."""
    if not context.has_findings:
        return []
    findings = (
        summarise_run(context.summary)
        for paper in context.papers
        for summarise_run in paper.findings
    )
    return [finding for finding in findings if finding]


def build_csi_headline_rows(context: ReportContext) -> Rows:
    """Return the mean errors of the papers' `headline_methods`, by dataset and protocol."""
    lookup, rows = context.numbers, []
    methods = dict.fromkeys(name for paper in context.papers for name in paper.headline_methods)
    labels = list(map(get_method_label, methods))
    for name in context.summary.list_headline_names("csi") if methods else ():
        for protocol in lookup.list_protocols(name):
            error_cells = [
                lookup.get_cell(name, protocol, method, "mean_m", include_interval=False)
                for method in methods
            ]
            row: Row = {
                "dataset": lookup.format_label(name),
                "protocol": get_protocol_label(protocol),
            }
            rows.append(row | dict(zip(labels, mark_minimum(error_cells), strict=True)))
    return rows


def build_site_headline_rows(context: ReportContext) -> Rows:
    """Return the scores of the papers' `headline_solutions`, with one row per site."""
    lookup = context.numbers
    protocols_by_solution = {
        solution: protocol
        for paper in context.papers
        for solution, protocol in paper.headline_solutions.items()
    }
    return [
        {"site": lookup.format_label(site)}
        | {
            get_solution_label(solution): lookup.get_cell(
                site, protocol, solution, "score_m", include_interval=False
            )
            for solution, protocol in protocols_by_solution.items()
        }
        for site in context.summary.list_headline_names("site")
        if protocols_by_solution
    ]


def update_readme_headlines(
    readme: str, reference_context: ReportContext, tables: Mapping[str, str]
) -> str:
    """Return `readme` with its generated blocks rewritten from `reference_context`.

    A block is the text between `<!-- findings -->`, `<!-- leaderboard -->`, `<!-- csi -->` or
    `<!-- sites -->` and the next `<!-- end -->`. `tables` has the Markdown of each table, by key.
    """
    headline_rows = {
        "csi": build_csi_headline_rows(reference_context),
        "sites": build_site_headline_rows(reference_context),
    }
    blocks = {marker: format_markdown_table(rows) for marker, rows in headline_rows.items() if rows}
    if reference_context.has_findings:
        blocks["findings"] = _format_readme_findings(reference_context)
    exhibits = _select_exhibits(reference_context, "ranking")
    if any(exhibit.key in tables for exhibit in exhibits):
        blocks["leaderboard"] = "\n".join(
            f"{tables[exhibit.key]}\n{escape_markdown(exhibit.caption)}\n"
            if exhibit.key in tables
            else _format_image_link(exhibit)
            for exhibit in exhibits
        )
    for marker, block in blocks.items():
        if match := re.search(rf"<!-- {marker} -->\n(.*?)<!-- end -->", readme, re.DOTALL):
            readme = readme[: match.start(1)] + block + "\n" + readme[match.end(1) :]
    return readme


def _select_exhibits(context: ReportContext, placement: str) -> list[Exhibit]:
    return [
        exhibit
        for paper in context.papers
        for exhibit in paper.exhibits
        if exhibit.place == placement
    ]


def _format_image_link(figure: Exhibit) -> str:
    path = REFERENCE_STORE.directory / "figures" / f"{figure.key}.png"
    return f"![{escape_markdown(figure.title)}]({path.as_posix()})\n"


def _format_readme_findings(reference_context: ReportContext) -> str:
    paragraphs = []
    for paper in (paper for paper in reference_context.papers if paper.claims):
        finding = describe_replication(reference_context.claims[paper.key])
        sentences = escape_markdown(f"{finding.conclusion} {finding.details}")
        paragraphs.append(f"**{escape_markdown(paper.title)}.** {sentences}\n")
    image_links = map(_format_image_link, _select_exhibits(reference_context, "first"))
    return "\n".join([*paragraphs, *image_links])
