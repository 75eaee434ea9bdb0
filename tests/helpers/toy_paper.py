"""A minimal paper, and outcomes whose verdicts can be computed by hand."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure as Canvas
from matplotlib.lines import Line2D

from indoorlab.papers.claims import Claim, Size, compute_relative_reduction
from indoorlab.papers.paper import ExhibitContent, Figure, Nothing, Paper, Source, Table
from indoorlab.papers.registry import PaperEntry
from indoorlab.papers.results.cells import NumericCell
from indoorlab.papers.results.outcomes import (
    DatasetInfo,
    MethodRecord,
    Outcome,
    Outcomes,
    ProtocolOutcomes,
    quantise_lengths,
)
from indoorlab.papers.rows import build_results

_CAPTURE_INDICES = np.arange(40)


def make_outcomes(name, origin="measured", mhsa_error_m=1.0, **dataset_fields):
    """Return outcomes with errors of 2 m for kNN and `mhsa_error_m` for MHSA-EC, each ±0.1 m."""
    offsets_m = 0.1 * (-1.0) ** _CAPTURE_INDICES
    methods = {
        method: Outcome(
            MethodRecord(method, run_count=10),
            {"error": quantise_lengths(error_m + offsets_m[None], method)},
        )
        for method, error_m in (("knn", 2.0), ("mhsa-ec", mhsa_error_m))
    }
    protocols = {"later-sessions": ProtocolOutcomes({"capture": _CAPTURE_INDICES}, methods)}
    return Outcomes(DatasetInfo(name, "csi", origin, **dataset_fields), protocols)


def _compute_scores(csi):
    row_key = csi.subject, csi.protocol
    return [
        row
        for method in csi.methods
        for row in build_results(*row_key, method, 40, {"mean_m": csi.errors(method).mean()})
    ]


def _tabulate_errors(run, is_plugin=False):
    return ExhibitContent(
        [
            {"dataset": dataset.subject.label, "method": method}
            | {"mean": NumericCell(dataset.headline.errors(method).mean()[0], unit="m")}
            for dataset in run.csi
            for method, outcome in dataset.headline.methods.items()
            if outcome.record.is_plugin == is_plugin
        ],
        group_columns=["dataset"],
    )


def _draw_figure(run):
    canvas = Canvas((1, 1))
    canvas.add_artist(Line2D([0, 1], [0, 1]))
    return canvas


def _compute_error_reduction(csi):
    return compute_relative_reduction(csi.errors("mhsa-ec").mean(), csi.errors("knn").mean())


def _make_claim(key, text, **fields):
    return Claim(
        key=key,
        section="1",
        words=text,
        statistic="saving",
        measure=_compute_error_reduction,
        **fields,
    )


PAPER = Paper(
    key="toy",
    title="Toy",
    source=Source("A Toy of CSI", "Lovelace", "Notes 1843", "https://example.org/toy"),
    scores=_compute_scores,
    caveat="It rests on one seed.",
    headline_methods=["knn", "mhsa-ec"],
    claims=[
        _make_claim("better", "The new way is better.", above=0, exhibits=["toy-errors"]),
        _make_claim("far", "It saves 80%.", above=0, size=Size(at_least=0.8, unit="share")),
        _make_claim("worse", "The new way is worse.", below=0),
        _make_claim("walks", "Equation 2 helps on walks.", above=0, on="site"),
        Claim(key="secret", section="2", words="It works at home.", untestable="Nobody was in."),
    ],
    exhibits=[
        Figure(
            "toy-claims", "The claims", "A line.", _draw_figure, place="first", from_outcomes=True
        ),
        Table(
            "toy-errors", "Table 1", "Errors of each capture.", _tabulate_errors, from_outcomes=True
        ),
        Table("toy-raw", "Table 2", "From the raw data.", _tabulate_errors, place="folded"),
        Table("toy-empty", "Table 3", "Never shown.", lambda run: Nothing("No site ran.")),
        Table(
            "toy-own", "Yours", "Your errors.", lambda run: _tabulate_errors(run, True), place="own"
        ),
    ],
)
PAPERS = [PaperEntry(PAPER, Path(__file__))]
