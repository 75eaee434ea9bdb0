"""The headline findings on our CSI model and our system for phone traces."""

from indoorlab.core.protocols import Protocol
from indoorlab.papers.findings import Finding, RunSummary, format_count, format_metres
from indoorlab.papers.labels import get_method_label, join_names
from indoorlab.papers.mhsa_ec.methods import COMPARED_METHOD_NAMES
from indoorlab.papers.ours.methods import ROBUST
from indoorlab.papers.ours.scores import format_difference_metric
from indoorlab.traces.builtin_solutions import PAPER_PIPELINE, SYSTEM


def summarise_csi_model(run: RunSummary) -> Finding | None:
    """Count the datasets on which the paired intervals put `robust` ahead of every baseline."""
    lookup, phrases, win_count, loss_count = run.numbers, [], 0, 0
    for name in run.list_measured_names("csi"):
        key = name, lookup.list_protocols(name)[0]
        robust_row = lookup.get_row(*key, ROBUST.name, "mean_m")
        baseline_rows = (lookup.get_row(*key, method, "mean_m") for method in COMPARED_METHOD_NAMES)
        errors = {row.method: row.value for row in baseline_rows if row}
        if not robust_row or not errors:
            continue
        metrics = map(format_difference_metric, errors)
        differences = [lookup.get_row(*key, ROBUST.name, metric) for metric in metrics]
        win_count += all(row and row.high < 0 for row in differences)
        loss_count += any(row and row.low > 0 for row in differences)
        best_baseline = min(errors, key=errors.__getitem__)
        phrases.append(
            f"{format_metres(robust_row.value)} on {name} "
            f"({get_method_label(best_baseline)}, {format_metres(errors[best_baseline])})"
        )
    if not phrases:
        return None
    return Finding(
        f"Our CSI model is clearly the best on {format_count(win_count, len(phrases), 'dataset')}, "
        f"and clearly beaten on {loss_count or 'none'}.",
        "Its mean error under the headline protocol, with the best baseline's: "
        f"{join_names(phrases)}.",
    )


def summarise_later_days(run: RunSummary) -> Finding | None:
    """Compare our system's score on later days when trained on the first day and on other folds."""
    lookup, phrases = run.numbers, []
    for name in run.list_measured_names("site"):
        if not lookup.get_row(name, Protocol.LATER_DAYS_BY_FOLDS, SYSTEM.name, "score_m"):
            continue
        first_day_text, folds_text = (
            f"{format_metres(lookup.get_value(name, protocol, SYSTEM.name, 'score_m'))} with "
            f"{lookup.get_value(name, protocol, 'data', 'visited_share'):.0%}"
            for protocol in (Protocol.LATER_DAYS, Protocol.LATER_DAYS_BY_FOLDS)
        )
        phrases.append(f"{first_day_text} against {folds_text} on {name}")
    if not phrases:
        return None
    return Finding(
        "Five folds and a survey of the first day are different tests.",
        "On the later days' walks, our system's score and the fraction of waypoints surveyed are "
        f"{join_names(phrases)}, for the first day against five folds.",
    )


def summarise_trace_system(run: RunSummary) -> Finding | None:
    """Compare the five-fold score of our system with that of the competition paper's pipeline."""
    lookup, phrases, win_count = run.numbers, [], 0
    for name in run.list_measured_names("site"):
        system_row = lookup.get_row(name, Protocol.FIVE_FOLDS, SYSTEM.name, "score_m")
        pipeline_row = lookup.get_row(name, Protocol.FIVE_FOLDS, PAPER_PIPELINE.name, "score_m")
        if system_row and pipeline_row:
            win_count += system_row.value < pipeline_row.value
            phrases.append(
                f"{format_metres(system_row.value)} against "
                f"{format_metres(pipeline_row.value)} on {name}"
            )
    if not phrases:
        return None
    count_text = format_count(win_count, len(phrases), "site")
    return Finding(
        f"Our system for phone traces beats our rebuild of the paper's pipeline on {count_text}.",
        f"It scores {join_names(phrases)}. That includes the two folds that fitted its weights, "
        "and test walks were recorded seconds from training walks.",
    )
