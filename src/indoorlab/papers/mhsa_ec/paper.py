"""The `Paper` definition of MHSA-EC."""

from indoorlab.papers.labels import format_variant_label
from indoorlab.papers.mhsa_ec import methods, scores
from indoorlab.papers.mhsa_ec.claims import CLAIMS, NULL_CONTROLS
from indoorlab.papers.mhsa_ec.exhibits import EXHIBITS, SOURCE
from indoorlab.papers.mhsa_ec.findings import summarise_split_leakage
from indoorlab.papers.paper import Paper

_VARIANT_LABELS = [
    *(
        (method, f"depth {layer_count}, {fusion}")
        for (layer_count, fusion), method in methods.GRID.items()
        if method.variant
    ),
    *(
        labelled_method
        for pair in methods.HALF_BUDGET_METHODS.values()
        for labelled_method in zip(pair, ("half the packets", "half the epochs"), strict=True)
    ),
    (methods.EC_STANDARDISED, "effective CSI standardised"),
    (methods.EC_AFTER_MIN_MAX, "effective CSI after min-max"),
    (methods.NULL_CONTROL, "other seeds"),
]

PAPER = Paper(
    key="mhsa-ec",
    title="MHSA-EC",
    introduction="Liu, Jia, Deng and Qin, Entropy 2022. Our rooms are not the authors'. Our "
    "networks have fewer parameters than theirs, except in the runs at the paper's parameter "
    "count.",
    source=SOURCE,
    experiments={
        "grid": list(methods.GRID.values()),
        "depths": methods.DEPTH_METHODS,
        "one-layer": [methods.GRID[1, "sum"]],
        "budget": [method for pair in methods.HALF_BUDGET_METHODS.values() for method in pair],
        "ablations": [methods.EC_STANDARDISED, methods.EC_AFTER_MIN_MAX],
        "null-control": [methods.NULL_CONTROL],
    },
    scores=scores.compute_scores,
    published=scores.load_published_results,
    claims=CLAIMS,
    null_controls=NULL_CONTROLS,
    exhibits=EXHIBITS,
    caveat="Our ConFi has a window of four packets, and both CNNs have layer sizes of our own.",
    method_labels={
        method.name: format_variant_label(method, label) for method, label in _VARIANT_LABELS
    },
    findings=[summarise_split_leakage],
    headline_methods=methods.COMPARED_METHOD_NAMES,
    paper_size_settings=methods.PAPER_SIZE_SETTINGS,
)
