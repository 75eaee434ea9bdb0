"""Selection of a claim's primary verdicts and supporting evidence from the results."""

from collections.abc import Iterable
from dataclasses import dataclass

from indoorlab.papers.claims import MEASURED_VERDICTS, Claim
from indoorlab.papers.paper import Paper
from indoorlab.papers.results.outcomes import DatasetInfo
from indoorlab.papers.rows import DIRECTION_METRIC, EFFECT_SIZE_METRIC, PRIMARY_PROTOCOL, Result


@dataclass(frozen=True)
class ClaimVerdicts:
    """A claim's rows on public measured data. Only the pooled rows decide its conclusion."""

    claim: Claim
    primary_row: Result | None  # the pooled test of the direction, if a primary dataset ran
    effect_size_row: Result | None  # the pooled test of the effect size
    supporting_rows: list[Result]  # both tests on each dataset and protocol that measured them


def select_verdicts(
    paper: Paper, claim: Claim, rows: Iterable[Result], datasets: Iterable[DatasetInfo]
) -> ClaimVerdicts:
    """Return the pooled rows of `claim` among `rows`, and those on the public `datasets`."""
    name = paper.get_claim_name(claim)
    public_names = {dataset.name for dataset in datasets if not dataset.own}
    claim_rows = [row for row in rows if (row.method, row.origin) == (name, "measured")]
    pooled_rows = {row.metric: row for row in claim_rows if row.protocol == PRIMARY_PROTOCOL}
    supporting_rows = [
        row
        for row in claim_rows
        if row.protocol != PRIMARY_PROTOCOL
        and row.dataset in public_names
        and row.verdict in MEASURED_VERDICTS
    ]
    return ClaimVerdicts(
        claim,
        pooled_rows.get(DIRECTION_METRIC),
        pooled_rows.get(EFFECT_SIZE_METRIC),
        supporting_rows,
    )
