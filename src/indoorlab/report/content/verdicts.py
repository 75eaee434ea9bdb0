"""The verdicts of results.csv, grouped by claim and summarised as text."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from indoorlab.papers.claim_verdicts.selection import ClaimVerdicts, select_verdicts
from indoorlab.papers.claims import MEASURED_VERDICTS, NO_VERDICT, Claim
from indoorlab.papers.labels import get_protocol_label, join_names
from indoorlab.papers.paper import ExhibitContent, Paper
from indoorlab.papers.results.cells import NumericCell, Row
from indoorlab.papers.results.outcomes import DatasetInfo
from indoorlab.papers.rows import (
    COMPUTED_ORIGINS,
    DIRECTION_METRIC,
    EFFECT_SIZE_METRIC,
    PRIMARY_PROTOCOL,
    Result,
)

METRIC_LABELS = {DIRECTION_METRIC: "direction", EFFECT_SIZE_METRIC: "effect size"}
_MIN_AT_TWO_DECIMALS = 0.005


@dataclass(frozen=True)
class ConclusionType:
    """A possible conclusion about a claim, with its wording."""

    css_class: str  # which sets its colour on the page
    label: str


HOLDS = ConclusionType("holds", "Holds")
SMALLER_EFFECT = ConclusionType("partly", "Holds, but not at the published effect size")
EFFECT_SIZE_REJECTED = ConclusionType(
    "fails", "Undecided, but the published effect size is ruled out"
)
FAILS = ConclusionType("fails", "Does not hold")
UNDECIDED = ConclusionType("open", "Undecided")
WITHHELD = ConclusionType("open", "No verdict")
UNTESTED = ConclusionType("open", "Not tested")
UNTESTABLE = ConclusionType("open", "Cannot be tested")
_CONCLUSIONS_BY_VERDICT = {
    "supported": HOLDS,
    "contradicted": FAILS,
    "inconclusive": UNDECIDED,
    NO_VERDICT: WITHHELD,
    "not run": UNTESTED,
    "untestable": UNTESTABLE,
}
# The conclusions that change if the published effect size is contradicted.
_CONCLUSIONS_WITHOUT_EFFECT_SIZE = {HOLDS: SMALLER_EFFECT, UNDECIDED: EFFECT_SIZE_REJECTED}


@dataclass(frozen=True)
class ClaimSummary:
    """A claim with all of its rows, and the `verdicts` on public data."""

    paper: Paper
    verdicts: ClaimVerdicts
    rows: list[Result]  # the pooled tests first, then user data, then measured, then simulated

    @property
    def claim(self) -> Claim:
        return self.verdicts.claim

    @property
    def anchor(self) -> str:
        """The claim's HTML id."""
        return f"claim.{self.paper.key}.{self.claim.key}"

    @property
    def primary_verdict(self) -> str:
        return row.verdict if (row := self.verdicts.primary_row) else ""

    @property
    def effect_size_verdict(self) -> str:
        return row.verdict if (row := self.verdicts.effect_size_row) else ""

    @property
    def conclusion_type(self) -> ConclusionType:
        """The conclusion of the primary test, qualified by the pooled test of the effect size."""
        if not (row := self.verdicts.primary_row):
            return UNTESTABLE if self.claim.untestable else UNTESTED
        conclusion = _CONCLUSIONS_BY_VERDICT[row.verdict]
        if self.effect_size_verdict == "contradicted":
            return _CONCLUSIONS_WITHOUT_EFFECT_SIZE.get(conclusion, conclusion)
        return conclusion

    @property
    def effect_text(self) -> str:
        """A sentence with the pooled effect and its interval, or "" if there is no interval.

        The effect is the statistic of the published effect size if possible, else the direction's.
        """
        for row in (self.verdicts.effect_size_row, self.verdicts.primary_row):
            if row and math.isfinite(row.low):
                test = self.claim.tests[row.metric]
                unit = "\N{NO-BREAK SPACE}m" if test.unit == "m" else ""
                text = f"Measured {self.build_statistic_cell(row)}{unit}"
                if not test.threshold:
                    return f"{text}."
                threshold = format(test.threshold, ".0%" if test.unit == "share" else "g")
                source = "a published" if row.metric == EFFECT_SIZE_METRIC else "a threshold of"
                return f"{text}, against {source} {threshold}{unit}."
        return ""

    @property
    def conclusion(self) -> str:
        is_size_undecided = (
            self.conclusion_type == HOLDS and self.effect_size_verdict == "inconclusive"
        )
        return (
            f"{self.conclusion_type.label}; its effect size is undecided"
            if is_size_undecided
            else self.conclusion_type.label
        )

    @property
    def fallback_conclusion(self) -> str:
        """The text that replaces the conclusion on a page without public measured data."""
        rows = [
            row
            for row in self.rows
            if row.metric == DIRECTION_METRIC and row.verdict in MEASURED_VERDICTS
        ]
        if measured_rows := [row for row in rows if row.origin == "measured"]:
            return f"Your data: {_describe_verdict_datasets(measured_rows)}"
        return "Only simulated here" if rows else "Not tested here"

    @property
    def verdict_details(self) -> str:
        """Sentences on the primary test, and on the direction in the supporting evidence."""
        primary_text = f"The primary test needs {self.claim.primary.what}."
        if row := self.verdicts.primary_row:
            primary_text = f"Primary test: {row.verdict}. {row.note}"
        rows = [row for row in self.verdicts.supporting_rows if row.metric == DIRECTION_METRIC]
        if not rows:
            return primary_text
        return f"{primary_text} Supporting evidence: {_describe_verdict_datasets(rows)}."

    def build_table(self, reference_datasets: Sequence[str]) -> list[Row]:
        """Return the table of this claim's verdicts, marking those from `reference_datasets`.

        Simulated datasets are omitted if there is a measured one, and tests that did not run are
        omitted unless none ran.
        """
        rows = [row for row in self.rows if row.origin == "measured"] or self.rows
        rows = [row for row in rows if row.verdict != "not run"] or rows
        source_suffixes = dict.fromkeys(reference_datasets, " (reference run)")
        return [
            {
                "question": f"{METRIC_LABELS[row.metric].capitalize()}, {row.origin}",
                "test": f"{row.dataset}{source_suffixes.get(row.dataset, '')}, "
                + get_protocol_label(row.protocol),
                "statistic": self.build_statistic_cell(row),
                "verdict": row.verdict,
                "note": row.note,
            }
            for row in sorted(rows, key=lambda row: row.metric)
        ]

    def build_statistic_cell(self, row: Result) -> NumericCell | None:
        """Return the value of `row` as a cell, or None if it is NaN. The claim's rule gives the
        unit.
        """
        if math.isnan(row.value):
            return None
        format_spec = ".4f" if 0 < abs(row.value) < _MIN_AT_TWO_DECIMALS else ".2f"
        format_spec = ".1%" if self.claim.tests[row.metric].unit == "share" else format_spec
        bounds = (math.nan, math.nan) if row.low == row.high == row.value else (row.low, row.high)
        return NumericCell(row.value, *bounds, format_spec)


def summarise_claims(
    paper: Paper, rows: Sequence[Result], datasets: Sequence[DatasetInfo]
) -> list[ClaimSummary]:
    """Return a summary of each claim of `paper`, from the results `rows` on `datasets`."""
    user_datasets = {dataset.name for dataset in datasets if dataset.own}
    verdict_rows = [
        row for row in rows if row.metric in METRIC_LABELS and row.origin in COMPUTED_ORIGINS
    ]
    verdict_rows.sort(
        key=lambda row: (
            row.protocol != PRIMARY_PROTOCOL,
            row.dataset not in user_datasets,
            row.origin,
        )
    )
    return [
        ClaimSummary(
            paper,
            select_verdicts(paper, claim, verdict_rows, datasets),
            [row for row in verdict_rows if row.method == paper.get_claim_name(claim)],
        )
        for claim in paper.claims
    ]


def _describe_verdict_datasets(rows: list[Result]) -> str:
    def format_dataset(row: Result) -> str:
        has_mixed_verdicts = any(
            compared_row.dataset == row.dataset and compared_row.verdict != row.verdict
            for compared_row in rows
        )
        return (
            f"{row.dataset} ({get_protocol_label(row.protocol)})"
            if has_mixed_verdicts
            else row.dataset
        )

    phrases = []
    for verdict in MEASURED_VERDICTS:
        dataset_labels = dict.fromkeys(
            format_dataset(row) for row in rows if row.verdict == verdict
        )
        if dataset_labels:
            phrases.append(f"{verdict} on {join_names(list(dataset_labels))}")
    return "; ".join(phrases)


def build_verdict_table(claims: Sequence[ClaimSummary]) -> ExhibitContent:
    """Return the table of all verdicts of `claims`. A claim that no dataset tested gets one row."""
    rows: list[Row] = []
    for summary in claims:
        claim = summary.claim
        label_cells: Row = {"paper": summary.paper.title, "claim": f"“{claim.words}”"}
        if not summary.rows:
            verdict = "untestable" if claim.untestable else "not run"
            note = claim.untestable or "No dataset of its type ran."
            rows.append(label_cells | {"dataset": "none", "verdict": verdict, "note": note})
        for row in sorted(summary.rows, key=lambda row: row.metric):
            rule = claim.rule if row.metric == DIRECTION_METRIC else claim.size_rule
            rows.append(
                label_cells
                | {"question": METRIC_LABELS[row.metric], "rule": f"by the rule: {rule}"}
                | {"dataset": f"{row.dataset} ({row.origin})"}
                | {"protocol": get_protocol_label(row.protocol), "verdict": row.verdict}
                | {
                    "statistic": summary.build_statistic_cell(row),
                    "note": row.note,
                }
            )
    columns = ("paper", "claim", "question", "rule", "dataset", "protocol", "statistic", "verdict")
    ordered_rows = [{name: row.get(name) for name in (*columns, "note")} for row in rows]
    return ExhibitContent(ordered_rows, group_columns=columns[:4])
