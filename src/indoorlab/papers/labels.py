"""Display names of methods, solutions and protocols.

Built-in models and stages are labelled here. Each `Paper` carries the labels of its variants and
solutions. A name that has no label is displayed as the user typed it.
"""

from collections.abc import Mapping, Sequence

from indoorlab.core.protocols import Protocol
from indoorlab.csi.method import Method
from indoorlab.papers.evidence import MethodLike, get_method_name
from indoorlab.papers.paper import Paper
from indoorlab.papers.rows import PRIMARY_PROTOCOL
from indoorlab.traces.solution import Solution

_MODEL_LABELS = {
    "centre": "Centroid baseline",
    "knn": "kNN vote",
    "wknn": "Weighted kNN",
    "forest": "Gradient-boosted trees",
    "cnn1d": "1dCNN-CSI",
    "confi": "ConFi",
    "mhsa": "MHSA",
    "mhsa-ec": "MHSA-EC",
    "robust": "Robust (ours)",
    "knn-invariant": "kNN on Robust's features",
    "mhsa-invariant": "MHSA on Robust's features",
}
_RSSI_LABELS = _MODEL_LABELS | {"1nn": "1-NN", "mlp": "MLP", "fusion": "Fusion (ours)"}
_STAGE_LABELS = {
    "knn": "kNN",
    "knn-untuned": "Untuned kNN",
    "knn-ble": "kNN with beacons",
    "knn-magnetic": "kNN with beacons and magnetism",
    "knn-floor": "kNN with its own floor estimate",
    "lightgbm": "LightGBM",
    "mlp": "MLP",
    "lstm": "LSTM",
    "ensemble": "Ensemble",
    "radio-map": "Radio map (ours)",
    "pdr": "dead reckoning",
    "pdr-scaled": "rescaled dead reckoning",
    "learned": "learned tracker",
    "device": "device identification",
    "retrain": "online training",
    "kalman": "Kalman smoother",
    "plan": "floor plan",
    "snap": "snapping",
}
_PROTOCOL_LABELS: dict[str, str] = {
    Protocol.LATER_SESSIONS: "later sessions",
    Protocol.LAST_SESSIONS: "last sessions",
    Protocol.OTHER_SESSIONS: "other sessions",
    Protocol.OTHER_STRETCHES: "other stretches",
    Protocol.UNSURVEYED: "held-out reference points",
    Protocol.OTHER_CAPTURES: "other captures",
    Protocol.LATER_PACKETS: "later packets",
    Protocol.RANDOM: "random split",
    Protocol.FIVE_FOLDS: "five folds",
    Protocol.LATER_DAYS: "later days",
    Protocol.OFFICIAL_SPLIT: "official split",
    Protocol.HELD_OUT_ROUTES: "held-out routes",
    Protocol.ONE_PHONE_MODEL: "one phone model",
    PRIMARY_PROTOCOL: "primary test",
}


def get_method_label(method: MethodLike) -> str:
    """Return the display name of a CSI method."""
    paper_labels = [paper.method_labels for paper in _load_papers()]
    return _get_label(get_method_name(method), [_MODEL_LABELS, *paper_labels])


def get_solution_label(solution: MethodLike) -> str:
    """Return the display name of a trace solution or tracker.

    Solutions have their own namespace, because a plugin CSI model may be named like one.
    """
    paper_labels = [paper.solution_labels for paper in _load_papers()]
    return _get_label(get_method_name(solution), paper_labels)


def get_rssi_label(method: str) -> str:
    """Return the display name of an RSSI method."""
    return _RSSI_LABELS.get(method, method)


def get_protocol_label(protocol: str) -> str:
    """Return the display name of `protocol`."""
    return _PROTOCOL_LABELS.get(protocol, protocol)


def format_variant_label(method: Method, variant_label: str) -> str:
    """Return the display name of the model of `method`, followed by `variant_label`."""
    return f"{_MODEL_LABELS.get(method.model, method.model)}, {variant_label}"


def get_stage_label(stage: str) -> str:
    """Return the display name of a positioner, tracker or refiner."""
    return _STAGE_LABELS.get(stage, stage)


def format_pipeline_label(solution: Solution) -> str:
    """Return the display names of the stages of `solution`, joined by plus signs."""
    return " + ".join(map(get_stage_label, solution.stages))


def join_names(names: Sequence[str]) -> str:
    """Join `names` as in a sentence: "a, b and c"."""
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def _get_label(name: str, label_maps: Sequence[Mapping[str, str]]) -> str:
    """Return the first label of `name`. Mark a plugin whose name equals another method's label."""
    for labels in label_maps:
        if name in labels:
            return labels[name]
    is_ambiguous = any(name in labels.values() for labels in label_maps)
    return f"{name} (yours)" if is_ambiguous else name


def _load_papers() -> list[Paper]:
    # The registry imports the built-in papers, which import this module.
    from indoorlab.papers.registry import find_papers

    return [entry.paper for entry in find_papers()]
