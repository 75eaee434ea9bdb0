"""Synthetic outcomes of every built-in method, small enough to verify exhibits manually."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from indoorlab.core.protocols import Protocol
from indoorlab.core.serialization import add_prefix
from indoorlab.papers.competition import solutions
from indoorlab.papers.registry import compute_results, find_papers
from indoorlab.papers.results.lookup import ResultLookup
from indoorlab.papers.results.outcomes import (
    DatasetInfo,
    MethodRecord,
    Outcome,
    Outcomes,
    ProtocolOutcomes,
    quantise_lengths,
)
from indoorlab.papers.run import Run
from indoorlab.report.notebooks.binding import bind_exhibits
from indoorlab.report.notebooks.presentation import Options
from indoorlab.report.notebooks.sources import SOURCE_DIRECTORY, NotebookSource
from indoorlab.traces.builtin_solutions import CAUSAL
from indoorlab.traces.scoring.degradation import ERROR_SCALES
from tests.helpers.paths import REPOSITORY_ROOT

PAPERS = find_papers()
MODELS = ("centre", "knn", "wknn", "forest", "cnn1d", "confi", "mhsa", "mhsa-ec", "robust")
VARIANTS = {method.name: method.model for entry in PAPERS for method in entry.paper.all_methods}
PLUGIN_METHOD = "_$mine$"
CAPTURE_INDICES = np.arange(10)
BASE_ERRORS_M = np.arange(1.0, 11)  # A method's errors are these values times its scale.


def make_csi_outcomes(
    name, scales, protocols=("later-sessions", "random"), origin="measured", **info_fields
):
    """Build the outcomes of a CSI dataset. Under the random split, errors are scaled by 0.1."""

    def make_outcome(method, factor):
        record = MethodRecord(
            VARIANTS.get(method, method),
            is_plugin=method == PLUGIN_METHOD,
            run_count=10,
            validation_m=scales[method],
        )
        errors = factor * scales[method] * BASE_ERRORS_M[None]
        return Outcome(
            replace(record, parameter_count=len(name)), {"error": quantise_lengths(errors, method)}
        )

    protocol_outcomes = {
        protocol: ProtocolOutcomes(
            {"capture": CAPTURE_INDICES, "session": CAPTURE_INDICES // 5},
            {method: make_outcome(method, 0.1 if protocol == "random" else 1) for method in scales},
        )
        for protocol in protocols
    }
    facts = {"packets_kept": 10, "links": 3, "extent_m": 12.0, "spacing_m": 0.1}
    facts |= {"correlation_across_points": 0.1}
    draws = {"far_correlation": np.full(9, 0.4), "far_correlation_by_chance": np.full(9, 0.1)}
    return Outcomes(
        DatasetInfo(name, "csi", origin, **info_fields), protocol_outcomes, facts, draws
    )


def make_site_outcomes(name, floor_error_count=0, with_plugin=False, **info_fields):
    """Build 12 traces of 3 waypoints, on which solution i has an error of about 1 + i / 10 m."""
    trace_indices = np.arange(12).repeat(3)
    groups = {
        "trace": trace_indices,
        "fold": trace_indices % 5,
        "name_rank": trace_indices,
        "length_m": 10 * trace_indices,
    }
    groups |= {"passage": np.zeros(36, int), "atrium": trace_indices < 6}
    groups |= {"heard": np.arange(36) % 3 > 0, "time_s": np.arange(36) % 3 * 20}

    def make_outcome(error_m, **record_fields):
        errors = quantise_lengths(error_m + trace_indices / 100, name)
        arrays = {
            "error": errors,
            "relative": errors,
            "floors_off": 1 * (trace_indices < floor_error_count),
        }
        for variant, (fix_factor, track_factor) in ERROR_SCALES.items():
            arrays[variant] = quantise_lengths(np.full(36, fix_factor + track_factor / 4), name)
        return Outcome(MethodRecord(**record_fields), arrays)

    methods = {
        solution.name: make_outcome(1 + i / 10) for i, solution in enumerate(solutions.SOLUTIONS)
    }
    for index, tracker in enumerate(
        dict.fromkeys(solution.tracker for solution in solutions.SOLUTIONS if solution.tracker)
    ):
        methods[tracker] = Outcome(
            MethodRecord(), {"segment": quantise_lengths(index + trace_indices / 10, name)}
        )
    # The live mode's error is 50 m before the first scan, 3 m at 20 s and 1 m at 40 s.
    errors = quantise_lengths(np.tile([50.0, 3, 1], 12), name)
    joined_arrays = {
        "error": errors[:6] + 5000,
        "floors_off": np.zeros(6, int),
        "trace": trace_indices[:6] // 2,
    }
    joined_arrays |= {"row_apart": np.arange(6)}
    methods[CAUSAL.name].arrays.update(
        error=errors,
        radius=quantise_lengths(np.full(36, 2.0), name),
        **add_prefix("joined", joined_arrays),
    )
    if with_plugin:
        methods[PLUGIN_METHOD] = make_outcome(0.5, is_plugin=True, counterpart="knn")
    return Outcomes(
        DatasetInfo(name, "site", "measured", **info_fields),
        {Protocol.FIVE_FOLDS: ProtocolOutcomes(groups, methods)},
    )


def make_route_outcomes(name):
    """Build 5 logs of 2 waypoints, on which the errors are multiples of `BASE_ERRORS_M`."""
    methods = {
        method: Outcome(
            MethodRecord(),
            {
                "error": quantise_lengths(scale * BASE_ERRORS_M, name),
                "floors_off": np.zeros(10, int),
            },
        )
        for method, scale in {"live": 2, "search": 1, "knn-scan": 4}.items()
    }
    groups = {"trace": np.arange(10) // 2, "fold": np.zeros(10, int)}
    protocols = {Protocol.OFFICIAL_SPLIT: ProtocolOutcomes(groups, methods)}
    return Outcomes(DatasetInfo(name, "routes", "measured"), protocols)


def make_run(*outcomes):
    return Run(outcomes, ResultLookup(compute_results(outcomes, PAPERS)))


@lru_cache(maxsize=4)
def load_exhibits(run, **options):
    """Return every built-in exhibit by key, bound to its notebook cell on `run`."""
    paths = sorted((REPOSITORY_ROOT / SOURCE_DIRECTORY).glob("*.py"))
    exhibits = bind_exhibits(
        (exhibit for entry in PAPERS for exhibit in entry.paper.exhibits),
        (NotebookSource(path.stem, path) for path in paths),
        run,
        Options(**options | {"names": dict(options.get("names", ()))}),
    )
    return {exhibit.key: exhibit for exhibit in exhibits}


def make_unit_scales(*methods):
    return dict.fromkeys(methods, 1.0)
