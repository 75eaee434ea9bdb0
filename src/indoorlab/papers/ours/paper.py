"""The `Paper` definition of our own methods, which has scores and exhibits but no claims."""

from indoorlab.core.protocols import Protocol
from indoorlab.papers.labels import format_variant_label, get_stage_label
from indoorlab.papers.ours.exhibits import EXHIBITS
from indoorlab.papers.ours.findings import (
    summarise_csi_model,
    summarise_later_days,
    summarise_trace_system,
)
from indoorlab.papers.ours.methods import (
    ABLATIONS,
    ROBUST,
    ROBUST_FEATURE_METHODS,
    SUBSAMPLED_SURVEY_METHODS,
)
from indoorlab.papers.ours.scores import compute_scores
from indoorlab.papers.paper import Paper
from indoorlab.traces.builtin_solutions import (
    CAUSAL,
    RADIO_MAP,
    SYSTEM,
    SYSTEM_ABLATIONS,
    SYSTEM_WITHOUT_WAYPOINTS,
)

_ROBUST_ABLATION_LABELS = {
    "without-phase": "without phase",
    "without-link-products": "without products of links",
    "without-field": "without its field",
    "without-networks": "without its networks",
}
_METHOD_LABELS = {
    **{
        method.name: format_variant_label(method, _ROBUST_ABLATION_LABELS[method.variant])
        for method in ABLATIONS
    },
    **{
        method.name: format_variant_label(method, f"{method.survey_percent}% of the survey")
        for methods in SUBSAMPLED_SURVEY_METHODS.values()
        for method in methods
    },
}
_SYSTEM_ABLATION_LABELS = {
    "magnetic": "the magnetic field",
    "other floors": "scans of other floors",
    "corners": "the plan's corners",
    "survey's paths": "the survey's paths",
    "likeness": "the unwhitened radio similarity",
    "body shadow": "body shadowing",
}
_SOLUTION_LABELS = {
    RADIO_MAP.name: get_stage_label(RADIO_MAP.positioner),
    SYSTEM.name: "Our system",
    SYSTEM_WITHOUT_WAYPOINTS.name: "Our system without waypoints",
    CAUSAL.name: "Our live tracking",
    **{
        solution.name: "Our system without "
        + _SYSTEM_ABLATION_LABELS.get(solution.without, solution.without)
        for solution in SYSTEM_ABLATIONS
    },
}

PAPER = Paper(
    key="robust",
    title="Our methods",
    introduction="Our own CSI model, Robust, and our own system for walks, on the same tests as "
    "the papers' methods.",
    experiments={
        "survey-size": [
            method for methods in SUBSAMPLED_SURVEY_METHODS.values() for method in methods
        ],
        "robust": ABLATIONS,
        "features": ROBUST_FEATURE_METHODS,
    },
    scores=compute_scores,
    exhibits=EXHIBITS,
    method_labels=_METHOD_LABELS,
    solution_labels=_SOLUTION_LABELS,
    findings=[summarise_csi_model, summarise_trace_system, summarise_later_days],
    headline_methods=[ROBUST.name],
    headline_solutions={
        CAUSAL.name: Protocol.FROM_FIRST_SCAN,  # it has no estimate before the first scan
        SYSTEM_WITHOUT_WAYPOINTS.name: Protocol.FIVE_FOLDS,
        SYSTEM.name: Protocol.FIVE_FOLDS,
    },
)
