# %% [markdown]
# # Our methods
#
# Our CSI model Robust, our RSSI model Fusion and our system for walks, on the same tests as the
# papers' methods. Each cell goes from the test errors to one exhibit of the report.
# `report.show_exhibit` saves and displays it, with the caption in `papers/ours/exhibits.py`.
#
# The workflow runs this notebook twice, with papermill: on the reference run's real data, and on
# what this machine ran.

# %% tags=["parameters"]
name = "robust"
is_reference = True
outcomes_paths = ["reports/reference/outcomes"]
results_path = "reports/reference/results.csv"
options = {}

# %% tags=["setup"]
from indoorlab.report.notebooks.session import open_report

report = open_report(name, is_reference, outcomes_paths, results_path, options)

# %% [markdown]
# ## The test errors
#
# Each frame has one row per method, training seed and test sample: a packet in `csi`, a scan in
# `rssi` and a waypoint in `walks`. `estimate_mean` gives a group's mean with its 95% interval.
# Differences and ratios of estimates are paired.

# %%
from statistics import geometric_mean

import numpy as np
import pandas as pd

from indoorlab.papers.exhibit_selection import (
    SIMPLE_BASELINES,
    prefer_measured,
    require_rows,
    select_methods,
    select_tests_with,
    unstack_level,
)
from indoorlab.papers.labels import get_protocol_label, get_rssi_label
from indoorlab.papers.ours.methods import (
    ABLATIONS,
    ROBUST_FEATURE_METHODS,
    SUBSAMPLED_SURVEY_METHODS,
)
from indoorlab.report.notebooks.estimates import (
    compute_quantile,
    estimate_mean,
    get_intervals,
    get_values,
)
from indoorlab.report.notebooks.frames import (
    METHOD,
    TEST,
    load_csi_errors,
    load_results,
    load_rssi_errors,
    load_site_errors,
)
from indoorlab.rssi.models import DEFAULT_MODEL, REGISTRY
from indoorlab.traces import builtin_solutions
from indoorlab.traces.builtin_solutions import SYSTEM, SYSTEM_WITHOUT_WAYPOINTS
from indoorlab.traces.scoring.metric import FLOOR_PENALTY_M

NO_ROBUST = "Robust was not trained in this run."
NO_SITE = "This run has no site with walked traces."
FEATURE_METHODS = [method.name for method in ROBUST_FEATURE_METHODS]
MODES = [
    solution.name
    for solution in (*builtin_solutions.LIVE_SOLUTIONS, SYSTEM_WITHOUT_WAYPOINTS, SYSTEM)
]

csi = load_csi_errors(report.run)
csi = csi[csi.paper_size_of == ""]
rssi = load_rssi_errors(report.run)
walks = load_site_errors(report.run).assign(
    score_m=lambda rows: rows.error_m + FLOOR_PENALTY_M * rows.floors_off,
    is_on_true_floor=lambda rows: rows.floors_off == 0,
    is_covered=lambda rows: rows.error_m <= rows.radius_m,
)
results = load_results(report.run)
csi[[*METHOD, "seed", "sample", "cluster", "error_m"]].head()

# %% tags=["figure"]
from indoorlab.fingerprinting.sheets.sessions import sort_sessions
from indoorlab.papers.plotting import Panels, plot_with_intervals, set_title

# %% [markdown]
# ## Our CSI model against the best baseline


# %%
def build_robust_table():
    selected = csi[~csi.is_variant & ~csi.is_plugin & ~csi.method.isin(FEATURE_METHODS)]
    selected = prefer_measured(select_tests_with(selected, ["robust"]), NO_ROBUST)
    means = estimate_mean(selected.groupby(METHOD, sort=False), "error_m")
    label, rows = report.label_method("robust"), []
    for test, test_means in means.groupby(TEST, sort=False):
        test_means = test_means.droplevel(TEST)
        ours, baselines = test_means["robust"], test_means.drop("robust")
        row = dict(zip(TEST, test, strict=True)) | {label: ours, "best baseline": None}
        row["its error"] = None
        if len(baselines):
            best = get_values(baselines).idxmin()
            row |= {"best baseline": report.label_method(best), "its error": baselines[best]}
            row["ours minus baseline"] = ours - baselines[best]
        if get_values(baselines).get("mhsa-ec", 0) >= 0.01:  # a ratio to less is meaningless
            row["ratio to MHSA-EC"] = ours / baselines["mhsa-ec"]
        rows.append(row)
    return report.make_table(
        pd.DataFrame(rows),
        group_by=["dataset"],
        best_in_row=[label, "its error"],
        without_interval=["its error"],
    )


report.show_exhibit("robust-table", build_robust_table)

# %% [markdown]
# ## The features, or the model?


# %%
def build_features_table():
    methods = ["knn", "knn-invariant", "mhsa", "mhsa-invariant", "robust"]
    selected = select_tests_with(csi[csi.method.isin(methods)], FEATURE_METHODS)
    selected = prefer_measured(selected, "No dataset of this run has the experiment `features`.")
    means = estimate_mean(selected.groupby(METHOD, sort=False), "error_m")
    table = unstack_level(means, "method", methods).rename(columns=report.label_method)
    return report.make_table(table, ["dataset"], best_in_row=table.columns)


report.show_exhibit("robust-table-features", build_features_table)

# %% [markdown]
# ## Ablations of Robust


# %%
def compute_losses(means, complete_method):
    """Return each of `means` minus that of `complete_method` on the same test set."""
    complete = means.xs(complete_method, level="method").reindex(means.index.droplevel("method"))
    losses = means - complete.to_numpy()
    return losses.mask(means.index.get_level_values("method") == complete_method)


def build_ablation_table():
    ablations = [method.name for method in ABLATIONS]
    selected = select_tests_with(select_methods(csi, ["robust", *ablations]), ablations)
    reason = "No dataset of this run has the ablation experiment `robust`."
    selected = prefer_measured(select_tests_with(selected, ["robust"]), reason)
    means = estimate_mean(selected.groupby(METHOD, sort=False), "error_m")
    table = pd.DataFrame({"mean": means, "loss": compute_losses(means, "robust")})
    return report.make_table(table, TEST, best_in_column=["mean"])


report.show_exhibit("robust-table-parts", build_ablation_table)

# %% [markdown]
# ## Robust's 90% radius
#
# The outcomes hold coverage by capture and not by packet, so it is read from results.csv.


# %%
def build_radius_table():
    groups = prefer_measured(csi[csi.method == "robust"], NO_ROBUST).groupby(TEST, sort=False)
    table = estimate_mean(groups, "error_m").to_frame("mean error")
    table["90th percentile (m)"] = compute_quantile(groups, "error_m", 0.9)
    table["mean radius"] = estimate_mean(groups, "radius_m")
    coverage = results[(results.method == "robust") & (results.metric == "coverage")]
    table["coverage"] = coverage.set_index(TEST).cell
    return report.make_table(
        table,
        group_by=["dataset"],
        formats={"coverage": ".0%"},
        without_interval=["mean error", "mean radius"],
    )


report.show_exhibit("robust-table-radius", build_radius_table)

# %% [markdown]
# ## Error against survey size


# %% tags=["figure"]
def plot_survey_size():
    surveys = pd.DataFrame(
        [
            (variant.name, model, variant.survey_percent)
            for model, variants in SUBSAMPLED_SURVEY_METHODS.items()
            for variant in variants
        ]
        + [(model, model, 100) for model in SUBSAMPLED_SURVEY_METHODS],
        columns=["method", "model", "percent"],
    )
    selected = select_methods(csi, surveys.method)
    selected = select_tests_with(selected, surveys.method[surveys.percent < 100])
    selected = prefer_measured(selected, "No dataset of this run has the experiment `survey-size`.")
    means = get_intervals(estimate_mean(selected.groupby(METHOD, sort=False), "error_m"))
    tests = means.reset_index().merge(surveys).groupby(TEST, sort=False)
    figure = Panels(tests.ngroups)
    for axis, ((dataset, protocol), points) in zip(figure.panels, tests, strict=True):
        points = points[points.duplicated("model", keep=False)]
        for index, (model, curve) in enumerate(points.groupby("model", sort=False)):
            style = figure.get_method_style(model)
            plot_with_intervals(axis, curve.percent + 1.5 * (index - 1), curve, style)
            figure.add_legend_entry(report.label_method(model), **style.plot_kwargs)
        axis.set_xticks(points.percent.unique())
        axis.set(xlabel="fraction of the survey (%)", ylabel="mean error (m)", ylim=(0, None))
        set_title(axis, report.label_dataset(dataset), get_protocol_label(protocol))
    return figure.add_legend()


report.show_exhibit("robust-figure-survey-size", plot_survey_size)

# %% [markdown]
# ## Error from session to session
#
# The sessions' names are in `results/`, so the reference's notebook shows what this cell saved when
# it ran. Within one session, the interval is over captures.


# %% tags=["figure"]
def plot_session_drift():
    selected = csi[(csi.protocol == "later-sessions") & csi.is_headline & ~csi.is_variant]
    selected = selected[selected.groupby("dataset").session.transform("nunique") > 1]
    reason = "No dataset of this run is tested on several later sessions."
    datasets = prefer_measured(selected, reason).groupby("dataset", sort=False)
    csi_runs = {csi_run.subject.name: csi_run for csi_run in report.run.csi}
    figure = Panels(datasets.ngroups, 3.1, column_count=1, width=6.5)
    for axis, (dataset, rows) in zip(figure.panels, datasets, strict=True):
        session_names = csi_runs[dataset].truth.sessions
        rows = rows.assign(session=session_names[rows.capture], cluster=rows.capture, fold=0)
        sessions = sort_sessions(list(rows.session.unique()))
        simple_means = rows[rows.method.isin(SIMPLE_BASELINES)].groupby("method").error_m.mean()
        methods = [*rows.method[rows.is_plugin].unique(), "robust", "mhsa-ec"]
        plotted = select_methods(rows, [*methods, *simple_means.nsmallest(1).index, "centre"])
        curves = (plotted if len(plotted) else rows).groupby("method", sort=False)
        for index, (method, curve) in enumerate(curves):
            means = estimate_mean(curve.groupby("session"), "error_m").reindex(sessions)
            x = np.arange(len(sessions)) + 0.06 * (index - (curves.ngroups - 1) / 2)
            style = figure.get_method_style(method)
            plot_with_intervals(axis, x, get_intervals(means), style)
            figure.add_legend_entry(report.label_method(method), **style.plot_kwargs)
        stride = -(-len(sessions) // 8)
        axis.set_xticks(range(len(sessions))[::stride], sessions[::stride], rotation=35, ha="right")
        axis.set(xlabel="test session", ylabel="mean error (m)", ylim=(0, None))
        set_title(axis, report.label_dataset(dataset))
    return figure.add_legend()


report.show_exhibit("robust-figure-drift", plot_session_drift)

# %% [markdown]
# ## Single RSSI scans


# %%
def build_rssi_table():
    selected = require_rows(rssi, "This run has no table of signal strengths.")
    methods = [*REGISTRY.baseline_names, DEFAULT_MODEL]
    groups = select_methods(selected, methods).groupby(["dataset", "method"], sort=False)
    table = unstack_level(estimate_mean(groups, "error_m"), "method", methods)
    ratios = table[DEFAULT_MODEL] / table["wknn"]
    table = table.rename(columns=get_rssi_label)
    error_columns = list(table.columns)

    ours = selected[selected.method == DEFAULT_MODEL]
    groups = ours.assign(is_covered=ours.error_m <= ours.radius_m).groupby("dataset")
    table["ratio to weighted kNN"] = ratios
    table["floor accuracy"] = groups.is_on_true_floor.mean()
    table["coverage"] = groups.is_covered.mean()
    notes = []
    if len(ratios) > 1 and (get_values(ratios) > 0).all():
        notes = [f"The ratios' geometric mean is {geometric_mean(get_values(ratios)):.2f}."]
    return report.make_table(
        table,
        best_in_row=error_columns,
        formats={"floor accuracy": ".1%", "coverage": ".0%"},
        without_interval=error_columns,
        notes=notes,
    )


report.show_exhibit("robust-table-rssi", build_rssi_table)

# %% [markdown]
# ## Later days, beside five folds


# %%
def build_later_days_table():
    labels = {"later-days": "the first day", "later-days-by-folds": "the other four folds"}
    names = [solution.name for solution in builtin_solutions.LATER_DAYS_SOLUTIONS]
    reason = "No site of this run was walked on several days."
    selected = prefer_measured(walks, reason)
    selected = require_rows(selected[selected.protocol.isin(labels)], reason)
    scores = estimate_mean(selected.groupby(METHOD, sort=False), "score_m")
    table = unstack_level(scores, "method", names).rename(columns=report.label_solution)
    table.insert(0, "waypoints surveyed", selected.groupby(TEST).is_surveyed.mean())
    table = table.rename(index=labels, level="protocol").rename_axis(["site", "trained on"])
    return report.make_table(table, ["site"], formats={"waypoints surveyed": ".0%"})


report.show_exhibit("robust-table-later-days", build_later_days_table)

# %% [markdown]
# ## Tracking live, beside whole walks
#
# Live tracking has no estimate before a walk's first scan, so every mode is scored from there on.


# %%
def select_solutions(names):
    """Return the five-fold errors of `names` on the measured sites, or else the simulated ones."""
    return prefer_measured(select_methods(walks[walks.protocol == "five-folds"], names), NO_SITE)


def build_live_table():
    selected = select_solutions(MODES).dropna(subset="radius_m")
    selected = require_rows(selected, NO_SITE).assign(
        is_after_30_s=lambda rows: (rows.is_after_first_scan == 1) & (rows.time_s >= 30)
    )
    groups, where = selected.groupby(["dataset", "method"], sort=False), "is_after_first_scan"
    table = estimate_mean(groups, "score_m", where).to_frame("score")
    table["after 30 s"] = estimate_mean(groups, "score_m", "is_after_30_s")
    table["floor accuracy"] = estimate_mean(groups, "is_on_true_floor", where)
    table["mean radius"] = estimate_mean(groups, "radius_m", where)
    table["coverage"] = estimate_mean(groups, "is_covered", where)
    return report.make_table(
        table.rename_axis(["site", "solution"]),
        group_by=["site"],
        formats={"floor accuracy": ".1%", "coverage": ".0%"},
        without_interval=["floor accuracy", "mean radius"],
    )


report.show_exhibit("robust-table-live", build_live_table)

# %% [markdown]
# ## Ablations of our system for walks


# %%
def build_search_ablation_table():
    solutions = (SYSTEM, SYSTEM_WITHOUT_WAYPOINTS, *builtin_solutions.SYSTEM_ABLATIONS)
    selected = select_solutions([solution.name for solution in solutions])
    scores = estimate_mean(selected.groupby(["dataset", "method"], sort=False), "score_m")
    table = pd.DataFrame({"score": scores, "loss": compute_losses(scores, SYSTEM.name)})
    return report.make_table(table.rename_axis(["site", "solution"]), ["site"])


report.show_exhibit("robust-table-search", build_search_ablation_table)

# %% [markdown]
# ## Walks that change floor
#
# These walks have waypoints of their own, which `papers/ours/site_scores.py` scores. `results` is
# results.csv.


# %%
def build_multi_floor_table():
    labels = {"joined": "joined walks", "escalators": "walks on escalators"}
    headings = {
        "score_m": "score",
        "apart_m": "located separately",
        "minus_apart_m": "loss",
        "floor_accuracy": "floor accuracy",
    }
    reason = "No walk of this run changes floor, and no two could be joined into one."
    rows = require_rows(results[results.protocol.isin(labels)], reason)
    rows = pd.concat(
        prefer_measured(part, reason) for _, part in rows.groupby("protocol", sort=False)
    )
    cells = select_methods(rows, MODES).set_index([*METHOD, "metric"]).cell
    table = unstack_level(cells, "metric", list(headings)).rename(columns=headings)
    return report.make_table(
        table.rename(index=labels, level="protocol").rename_axis(["site", "walks", "solution"]),
        group_by=["site", "walks"],
        formats={"floor accuracy": ".1%"},
        without_interval=["located separately", "floor accuracy"],
    )


report.show_exhibit("robust-table-floors", build_multi_floor_table)
