"""The two tables that belong to no paper: all verdicts, and the provenance of the results."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from indoorlab.papers.paper import ExhibitContent, Nothing, Paper, Table
from indoorlab.papers.results.cells import NumericCell, Row, to_count_cell
from indoorlab.papers.run import Run
from indoorlab.report.content.job_records import JobRecord, read_job_records
from indoorlab.report.content.verdicts import build_verdict_table, summarise_claims
from indoorlab.report.exhibit_store import ExhibitLayout, ExhibitStore
from indoorlab.report.tables.writer import save_table

PROVENANCE_TABLE = Table(
    "provenance-table",
    "Provenance of the results",
    "The jobs behind each dataset's outcomes, by the commit that they ran at.",
    from_outcomes=True,
)


def create_verdict_table(papers: Sequence[Paper]) -> Table:
    """Return the exhibit that lists every verdict on the claims of `papers`."""
    return Table(
        "verdict-table",
        "All verdicts",
        "Each claim's direction and effect size, pooled and on each dataset, with 95% intervals.",
        partial(_build_verdict_content, papers),
        from_outcomes=True,
    )


def _build_verdict_content(papers: Sequence[Paper], run: Run) -> ExhibitContent:
    rows = list(run.numbers.rows.values())
    datasets = [dataset_run.subject for dataset_run in run.datasets]
    return build_verdict_table(
        [summary for paper in papers for summary in summarise_claims(paper, rows, datasets)]
    )


def _build_provenance_rows(jobs: Sequence[JobRecord]) -> list[Row]:
    jobs_by_labels: dict[tuple[str, str], list[JobRecord]] = defaultdict(list)
    for job in jobs:
        jobs_by_labels[job.dataset or "shared", job.commit].append(job)
    if jobs:
        jobs_by_labels["total", ""] = list(jobs)
    return [
        {
            "dataset": dataset,
            "commit": commit,
            "jobs": to_count_cell(len(group)),
            "CPU time": NumericCell(
                sum(job.cpu_seconds for job in group) / 60, format_spec=",.1f", unit="min"
            ),
            "peak memory (MB)": to_count_cell(max(job.peak_memory_mb for job in group)),
        }
        for (dataset, commit), group in jobs_by_labels.items()
    ]


def build_appendices(
    run: Run, papers: Sequence[Paper], jobs_path: Path, store: ExhibitStore
) -> None:
    """Save the table of the verdicts of `papers`, and that of the jobs in `jobs_path`."""
    job_rows = _build_provenance_rows(read_job_records(jobs_path))
    for table in (create_verdict_table(papers), replace(PROVENANCE_TABLE, make=lambda _: job_rows)):
        store.delete_exhibit(table)
        content = table.build_content(run)
        if isinstance(content, Nothing):
            store.write_layout(table, ExhibitLayout(content.why))
        else:
            store.write_layout(table, save_table(store, table, content))
