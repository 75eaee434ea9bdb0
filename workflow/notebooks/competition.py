# %% [markdown]
# # The competition
#
# The tables and figures of Hu et al., "The Wisdom of 1,170 Teams", MobiCom 2023. The teams'
# submissions were not released, so our own solutions stand in for them. Each cell goes from the
# test errors to one exhibit of the report. `report.show_exhibit` saves and displays it, with the
# caption in `papers/competition/exhibits.py`.
#
# The workflow runs this notebook twice, with papermill: on the reference run's real data, and on
# what this machine ran.

# %% tags=["parameters"]
name = "competition"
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
# `errors` has one row per solution and test waypoint, under five folds of traces. The score is the
# paper's Equation 1. `estimate_mean` gives a group's mean with its 95% interval, over traces and
# folds. The difference of two estimates is paired.

# %%
import numpy as np
import pandas as pd

from indoorlab.papers.competition import solutions, statistics
from indoorlab.papers.competition.published import read_leaderboard
from indoorlab.papers.competition.scores import HELD_OUT_FOLDS, PUBLIC_RANKS_MOD_20
from indoorlab.papers.exhibit_selection import (
    make_dataset_note,
    make_published_note,
    prefer_measured,
    require_rows,
    select_methods,
    unstack_level,
)
from indoorlab.papers.paper import EmptyExhibitError, ExhibitContent
from indoorlab.report.notebooks.estimates import (
    estimate_mean,
    estimate_minimum,
    get_intervals,
    get_values,
)
from indoorlab.report.notebooks.frames import (
    METHOD,
    load_results,
    load_route_errors,
    load_site_errors,
)
from indoorlab.traces.builtin_solutions import (
    GENERAL_MLP,
    MLP_PER_SITE,
    PAPER_PIPELINE,
    SYSTEM,
    SYSTEM_WITHOUT_WAYPOINTS,
)
from indoorlab.traces.scoring.metric import FLOOR_PENALTY_M

NO_SITE = "This run has no site with walked traces."
KEYS = ["dataset", "method"]
RANKED = [solution.name for solution in solutions.RANKED_SOLUTIONS]
FLOOR_ESTIMATORS = [solution.name for solution in statistics.FLOOR_ESTIMATORS]
MIN_LENGTH_M, MAX_LENGTH_M = statistics.COMPETITION_LENGTHS_M

errors = load_site_errors(report.run)
errors = errors[errors.protocol == "five-folds"].assign(
    score_m=lambda rows: rows.error_m + FLOOR_PENALTY_M * rows.floors_off,
    is_on_true_floor=lambda rows: rows.floors_off == 0,
    is_long=lambda rows: rows.length_m.between(MIN_LENGTH_M, MAX_LENGTH_M, inclusive="left"),
    is_held_out=lambda rows: rows.fold.isin(HELD_OUT_FOLDS),
)
results = load_results(report.run)
published = results[results.protocol == "stated"].set_index(["metric", "method"]).sort_index().cell


def select_solutions(names):
    """Return the errors of `names` on the measured sites, or else on the simulated ones."""
    return prefer_measured(select_methods(errors, names), NO_SITE)


def make_site_table(table, group_by=("site",), **options):
    names = {"dataset": "site", "method": "solution"}
    return report.make_table(table.rename_axis(index=names), group_by, **options)


errors[[*KEYS, "fold", "cluster", "step", "error_m", "floors_off", "score_m"]].head()

# %% tags=["figure"]
import textwrap

import seaborn as sns
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from indoorlab.papers import plotting
from indoorlab.papers.plotting import LineStyle, Panels, plot_with_intervals, set_title
from indoorlab.papers.plotting.maps import draw_floor_plan

# %% [markdown]
# ## Figure 4's system, stage by stage


# %%
def estimate_by_site(names, column, where=""):
    """Return the mean of `column`, with a row for each of `names` and a column for each site."""
    means = estimate_mean(select_solutions(names).groupby(KEYS, sort=False), column, where)
    return unstack_level(means, "dataset").rename(columns=report.label_dataset)


def build_stages_table():
    names_by_approach = {
        "Radio signals alone": [solution.name for solution in solutions.POSITIONING_SOLUTIONS],
        "Fused with tracking by Equation 2": [
            "knn+learned",
            "ensemble+pdr",
            "ensemble+learned",
            "ensemble+learned+plan",
            PAPER_PIPELINE.name,
        ],
        "Whole-walk search": [SYSTEM_WITHOUT_WAYPOINTS.name, SYSTEM.name],
    }
    table = pd.concat(
        {key: estimate_by_site(names, "score_m") for key, names in names_by_approach.items()},
        names=["approach"],
    )
    waypoints = select_solutions(["knn"])
    sizes = waypoints.groupby("dataset", sort=False).cluster.agg(["size", "nunique"])
    sizes_text = "; ".join("{}, {:,} in {:,}".format(*row) for row in sizes.itertuples())
    note = "These traces are not the competition's test set, so its scores are not comparable."
    notes = [f"Waypoints and traces: {sizes_text}.", *make_published_note(waypoints, note)]
    return make_site_table(table, ["approach"], best_in_column=table.columns, notes=notes)


report.show_exhibit("competition-table-stages", build_stages_table)

# %% [markdown]
# ## Table 3: the gain of each module
#
# A module's gain is the score without it minus the score with it. An ensemble is compared with its
# best member. A stage of your own gets a row too.


# %%
def build_gains_table():
    selected = prefer_measured(errors.dropna(subset="score_m"), NO_SITE)
    scores = estimate_mean(selected.groupby(KEYS, sort=False), "score_m")
    rows, notes = [], []
    for site in (site for site in report.run.sites if site.subject.name in scores.index):
        name = site.subject.name
        modules = {
            module: ([baseline.name for baseline in baselines], solution.name)
            for module, (baselines, solution) in statistics.MODULES.items()
        }
        modules |= {
            method: ([record.counterpart], method)
            for method, record in site.outcomes.records
            if record.counterpart
        }
        for module, (baselines, solution) in modules.items():
            gain = estimate_minimum(scores[name][baselines] - scores[name, solution])
            against = "its best member" if baselines[1:] else report.label_solution(baselines[0])
            rows.append({"site": name, "module": module, "against": against, "gain": gain})
            if not site.subject.own and module in published["gain_m"]:
                rows[-1]["published"] = published["gain_m", module]
                notes = ["A published gain is the top teams' mean, with their range."]
    return report.make_table(pd.DataFrame(rows), ["site"], notes=notes)


report.show_exhibit("competition-table-3", build_gains_table)

# %% [markdown]
# ## Scores on longer traces, and on held-out folds


# %%
def build_long_traces_table():
    names = ["knn+learned", PAPER_PIPELINE.name, SYSTEM_WITHOUT_WAYPOINTS.name, SYSTEM.name]
    groups = select_solutions(names).groupby(KEYS, sort=False)
    table = estimate_mean(groups, "score_m").to_frame("all traces")
    table["40 to 150 m long"] = estimate_mean(groups, "score_m", where="is_long")
    table["folds 2 to 4"] = estimate_mean(groups, "score_m", where="is_held_out")
    return make_site_table(table)


report.show_exhibit("competition-table-long-traces", build_long_traces_table)

# %% [markdown]
# ## Tracking


# %%
def build_tracking_table():
    selected = select_solutions(solutions.TRACKERS).assign(has_moved=lambda rows: rows.step > 0)
    means = estimate_mean(selected.groupby(KEYS, sort=False), "segment_m", where="has_moved")
    table = unstack_level(means, "dataset").rename(columns=report.label_dataset)
    return report.make_table(table.rename_axis("tracker"), best_in_column=table.columns)


report.show_exhibit("competition-table-tracking", build_tracking_table)

# %% [markdown]
# ## Sensitivity to positioning and tracking errors


# %%
def build_degradation_table():
    columns = {
        "none": "intact_m",
        "positioning": "positioning-doubled_m",
        "tracking": "tracking-doubled_m",
    }
    rows = []
    for site, pipeline in select_solutions([PAPER_PIPELINE.name]).groupby("dataset", sort=False):
        groups = pipeline.groupby("dataset")
        for subset, where in (("40 to 150 m long", "is_long"), ("all traces", "")):
            means = {key: estimate_mean(groups, name, where)[site] for key, name in columns.items()}
            for key, mean in means.items() if not where or pipeline[where].any() else ():
                loss = None if key == "none" else mean - means["none"]
                rows.append((site, subset, key, mean, loss))
    table = pd.DataFrame(rows, columns=["site", "traces", "errors doubled", "mean error", "loss"])
    return report.make_table(table, ["site", "traces"])


report.show_exhibit("competition-table-degraded", build_degradation_table)

# %% [markdown]
# ## Equation 2 against a Kalman smoother


# %%
def build_fusion_table():
    fusions = {"knn": "none", "knn+learned": "Equation 2", solutions.KALMAN.name: "Kalman smoother"}
    scores = estimate_mean(select_solutions(fusions).groupby(KEYS, sort=False), "score_m")
    table = scores.to_frame("score")
    table["gain on the row above"] = scores.groupby("dataset").shift() - scores
    table = table.rename(index=fusions, level="method").rename_axis(["site", "fusion"])
    return report.make_table(table, ["site"], best_in_column=["score"])


report.show_exhibit("competition-table-fusion", build_fusion_table)

# %% [markdown]
# ## Floor accuracy


# %%
def build_floor_accuracy_table():
    names = [*FLOOR_ESTIMATORS, "knn", PAPER_PIPELINE.name, SYSTEM.name]
    table = estimate_by_site(names, "is_on_true_floor")
    return make_site_table(table, group_by=(), formats=dict.fromkeys(table, ".1%"))


report.show_exhibit("competition-table-floors", build_floor_accuracy_table)

# %% [markdown]
# ## One model for all sites, or one for each


# %%
def build_general_model_table():
    pooled = load_site_errors(report.run, is_pooled=True)
    require_rows(pooled, "This needs two public real sites.")
    pooled = select_methods(pooled, [GENERAL_MLP, MLP_PER_SITE])
    pooled = pooled.assign(score_m=pooled.error_m + FLOOR_PENALTY_M * pooled.floors_off)
    table = estimate_mean(pooled.groupby(KEYS, sort=False), "score_m").to_frame("score")
    return report.make_table(table.rename_axis(["sites", "solution"]), best_in_column=["score"])


report.show_exhibit("competition-table-general", build_general_model_table)

# %% [markdown]
# ## Another building, with two phone models
#
# The interval of a quantile needs another bootstrap than that of a mean, so the third quartile is
# read from `results`, which is results.csv.


# %%
def build_routes_table():
    routes = require_rows(load_route_errors(report.run), "This run has no site of repeated routes.")
    groups = routes.assign(
        score_m=routes.error_m + FLOOR_PENALTY_M * routes.floors_off,
        is_on_true_floor=routes.floors_off == 0,
        is_covered=(routes.error_m <= routes.radius_m).astype(float).mask(routes.radius_m.isna()),
    ).groupby(METHOD, sort=False)
    table = estimate_mean(groups, "score_m").to_frame("score")
    table["third quartile"] = results[results.metric == "third_quartile_m"].set_index(METHOD).cell
    table["floor accuracy"] = groups.is_on_true_floor.mean()
    table["coverage"] = groups.is_covered.mean()
    return make_site_table(
        table,
        group_by=["site", "protocol"],
        best_in_column=["score", "third quartile"],
        formats={"floor accuracy": ".1%", "coverage": ".0%"},
    )


report.show_exhibit("competition-table-routes", build_routes_table)

# %% [markdown]
# ## Table 1: the top 18 teams


# %%
def require_public_site():
    reason = "This run has none of the sites that the paper is tested on."
    if prefer_measured(errors, reason).is_user_data.all():
        raise EmptyExhibitError(reason)


def build_teams_table():
    require_public_site()
    teams = pd.DataFrame(read_leaderboard()).rename(columns=str.lower).replace("-", None)
    teams = teams.astype({"public": float, "private": float})
    return report.make_table(
        teams.rename(columns={"public": "public (m)", "private": "private (m)"})
    )


report.show_exhibit("competition-table-1", build_teams_table)

# %% [markdown]
# ## Table 1's statistics, recomputed


# %%
def build_team_statistics_table():
    require_public_site()
    labels = {
        "worst_score_m": "worst score (m)",
        "public_private_correlation": "correlation of public and private scores",
        "mean_score_m": "mean score (m)",
        "sd_m": "standard deviation (m)",
        "mean_gap_m": "mean gap between neighbours (m)",
    }
    recomputed = results[results.protocol == "table-1"].set_index(["method", "metric"]).value
    table = pd.DataFrame(
        {"published": get_values(published).swaplevel(), "recomputed": recomputed}, recomputed.index
    )
    table = table.rename(index=labels, level="metric").rename_axis(["teams", "statistic"])
    return report.make_table(table, ["teams"], formats={"recomputed": ".3f"})


report.show_exhibit("competition-table-1-statistics", build_team_statistics_table)

# %% [markdown]
# ## Our solutions, with public and private ranks
#
# With the traces sorted by name, three of every twenty are the public leaderboard.


# %%
def build_ranking_table():
    selected = select_solutions(RANKED).assign(
        is_public=lambda rows: (rows.name_rank % 20).isin(PUBLIC_RANKS_MOD_20),
        is_private=lambda rows: ~rows.is_public,
    )
    groups = selected.groupby(KEYS, sort=False)
    scores = pd.DataFrame(
        {part: estimate_mean(groups, "score_m", f"is_{part}") for part in ("private", "public")}
    )
    ranks = scores.apply(get_values).round(5).groupby("dataset").rank("min").add_suffix(" rank")
    site_tables = ranks.join(scores).groupby("dataset", sort=False)
    table = pd.concat(rows.sort_values("private rank", kind="stable") for _, rows in site_tables)
    return make_site_table(table, formats=dict.fromkeys(ranks, ",.0f"))


report.show_exhibit("competition-table-field", build_ranking_table)

# %% [markdown]
# ## Table 2: correlation with the score
#
# Tables 2, 4 and 5 present statistics that `papers/competition/statistics.py` computes, because the
# claims use them too. `results` is results.csv.


# %%
def join_published(metric, labels):
    """Return the rows of `metric` for each site and each of `labels`, with the paper's value."""
    sites = prefer_measured(errors, NO_SITE).drop_duplicates("dataset")
    rows = sites[["dataset", "is_user_data"]].merge(pd.Series(labels, name="method"), "cross")
    rows = rows.merge(results[results.metric == metric], on=KEYS)
    return rows.assign(published=rows.method.map(published[metric]).mask(rows.is_user_data))


def build_correlations_table():
    factors = ["input type", "positioning error", "tracking error", "optimisation method"]
    rows = require_rows(join_published("correlation", factors).dropna(subset="cell"), NO_SITE)
    table = rows.set_index(KEYS)[["cell", "published"]].rename(columns={"cell": "ours"})
    return report.make_table(table.rename_axis(["site", "factor"]), ["site"])


report.show_exhibit("competition-table-2", build_correlations_table)

# %% [markdown]
# ## Table 4: where traces with errors above 9 m lie


# %%
def build_zone_table(zone_types, metric, sample_label, no_error_template):
    rows = join_published(metric, zone_types).set_index(KEYS)
    notes = make_dataset_note(no_error_template, rows[rows.n == 0].index.unique("dataset"))
    rows = require_rows(rows[rows.n > 0], " ".join(notes) or NO_SITE)
    base_rates = results[results.metric == f"{sample_label}_share"].set_index(KEYS).value
    table = pd.DataFrame(
        {
            "errors": rows.value * rows.n,
            "fraction of the errors": rows.cell,
            f"fraction of all {sample_label}s": base_rates,
            "published": rows.published,
        },
        rows.index,
    )
    formats = dict.fromkeys(table, ".0%") | {"errors": ",.0f"}
    table = table.rename_axis(["site", "zone type"])
    return report.make_table(table, ["site"], formats=formats, notes=notes)


report.show_exhibit(
    "competition-table-4",
    build_zone_table,
    ["dead end", "corner", "other"],
    "large_error_share",
    "trace",
    "No trace of {} has an error above 9 m.",
)

# %% [markdown]
# ## Table 5: where floor errors are made

# %%
NO_FLOOR_ERROR = "No waypoint of {} was put on a wrong floor."
report.show_exhibit(
    "competition-table-5",
    build_zone_table,
    ["atrium", "dead end", "other"],
    "floor_error_share",
    "waypoint",
    NO_FLOOR_ERROR,
)

# %% [markdown]
# ## Figure 6: scores, final and relative error, and error by trace

# %% tags=["figure"]
ERROR_STYLES = {
    "error_m": ("Final error", LineStyle("#004c99", "-", "o")),
    "relative_m": ("Relative error", LineStyle("#d98c00", plotting.DASHED, "^")),
}


def plot_scores():
    selected = select_solutions(RANKED)
    sites = selected.groupby("dataset", sort=False)
    figure = Panels(2 * sites.ngroups, column_count=2)
    figure.legend_handles["Score"] = Patch(color="#cfd8e3")
    for index, (site, site_errors) in enumerate(sites):
        rank_axis, cdf_axis = figure.panels[2 * index : 2 * index + 2]
        means = site_errors.groupby("method")[["score_m", *ERROR_STYLES]].mean()
        means, ranks = means.sort_values("score_m"), np.arange(len(means)) + 1
        rank_axis.bar(ranks, means.score_m, color="#cfd8e3", lw=0)
        for column, (label, style) in ERROR_STYLES.items():
            marker_style = style.plot_kwargs | {"ls": "", "ms": 3.5}
            rank_axis.plot(ranks, means[column], **marker_style)
            figure.add_legend_entry(label, **marker_style)
        rank_axis.set(xlabel="our solutions, ranked by score", ylabel="metres")
        rank_axis.set_xticks([1, *ranks[4::5]])
        set_title(rank_axis, report.label_dataset(site), "by solution")

        trace_errors = site_errors.groupby("cluster").error_m.mean()
        sns.ecdfplot(x=trace_errors, color=plotting.TEXT_COLOUR, ax=cdf_axis)
        cdf_axis.axvline(statistics.LARGE_ERROR_M, color=plotting.GREY, ls=plotting.DOTTED)
        cdf_axis.set(xlabel="mean error of a trace (m)", ylabel="traces within that error")
        cdf_axis.set(xlim=(0, None), ylim=(0, 1.03))
        cdf_axis.yaxis.set_major_formatter(PercentFormatter(1))
        set_title(cdf_axis, report.label_dataset(site), "by trace")
    label = f"{statistics.LARGE_ERROR_M:.0f} m, a large error"
    figure.add_legend_entry(label, color=plotting.GREY, ls=plotting.DOTTED)
    note = (
        "Over the paper's 50 teams, final error averages 3.67 m and relative error 4.73 m. By "
        "trace, their median is 2.87 m and their maximum 21.38 m."
    )
    return ExhibitContent(figure.add_legend(), make_published_note(selected, note))


report.show_exhibit("competition-figure-6", plot_scores)

# %% [markdown]
# ## Figure 7: front, middle and rear


# %% tags=["figure"]
def plot_errors_by_third():
    selected, columns = select_solutions(RANKED), list(ERROR_STYLES)
    waypoints = selected.drop_duplicates(["dataset", "sample"]).set_index(["dataset", "sample"])
    waypoints[columns] = selected.groupby(["dataset", "sample"])[columns].mean()  # over solutions
    thirds = {third: waypoints.third == index for index, third in enumerate(statistics.THIRDS)}
    sites = waypoints.assign(**thirds).reset_index().groupby("dataset", sort=False)
    figure, x = Panels(sites.ngroups, 2.4), np.arange(len(thirds))
    for offset, (column, (label, style)) in zip((-0.03, 0.03), ERROR_STYLES.items(), strict=True):
        means = pd.DataFrame({third: estimate_mean(sites, column, third) for third in thirds})
        for axis, (_, site_means) in zip(figure.panels, means.iterrows(), strict=True):
            plot_with_intervals(axis, x + offset, get_intervals(site_means), style)
        figure.add_legend_entry(label, **style.plot_kwargs)
    for axis, site in zip(figure.panels, means.index, strict=True):
        axis.set(xticks=x, xticklabels=list(thirds), ylabel="mean error (m)", ylim=(0, None))
        set_title(axis, report.label_dataset(site))
    note = "The paper's relative errors are 3.75, 4.90 and 5.39 m; its final error grows 0.11 m."
    return ExhibitContent(figure.add_legend(), make_published_note(selected, note))


report.show_exhibit("competition-figure-7", plot_errors_by_third)

# %% [markdown]
# ## Figure 8: floor errors


# %% tags=["figure"]
def plot_floor_errors():
    selected = select_solutions([*FLOOR_ESTIMATORS, "knn", SYSTEM.name])
    selected = selected.assign(is_on_wrong_floor=selected.floors_off != 0)
    has_errors = selected.groupby("dataset").is_on_wrong_floor.transform("any")
    notes = make_dataset_note(NO_FLOOR_ERROR, selected.dataset[~has_errors].unique())
    selected = require_rows(selected[has_errors], "No waypoint was put on a wrong floor.")
    sites = selected.groupby("dataset", sort=False)
    figure = Panels(sites.ngroups, 2.6, column_count=2)
    for axis, (site, site_errors) in zip(figure.panels, sites, strict=True):
        groups = site_errors.groupby("method", sort=False)
        rates = get_intervals(estimate_mean(groups, "is_on_wrong_floor"))
        y = np.arange(len(rates))
        axis.hlines(y, rates.low, rates.high, color=plotting.TEXT_COLOUR, lw=1)
        axis.plot(rates.value, y, "o", color=plotting.TEXT_COLOUR, clip_on=False)
        labels = [
            textwrap.fill(f"{report.label_solution(name)} ({count:,})", 18)
            for name, count in groups.is_on_wrong_floor.sum().items()
        ]
        axis.set_yticks(y, labels)
        axis.set(xlabel="on a wrong floor", xlim=(0, None), ylim=(len(y) - 0.5, -0.5))
        axis.locator_params(axis="x", nbins=4)
        axis.xaxis.set_major_formatter(lambda fraction, _: f"{100 * fraction:.3g}%")
        set_title(axis, report.label_dataset(site), f"{groups.size().iloc[0]:,} waypoints")
    note = "The paper's 50 teams have at most 2.5%, and over half of them none."
    return ExhibitContent(figure, notes + make_published_note(selected, note))


report.show_exhibit("competition-figure-8", plot_floor_errors)

# %% [markdown]
# ## True and estimated walks
#
# The cells from here on read the traces and the predictions in `results/`, through
# `report.run.sites`. The reference stores neither, so its notebook shows what they saved when it
# ran.

# %% tags=["figure"]
TRUTH_STYLE = {"color": "#7cc0ee", "lw": 6, "marker": "o", "ms": 9, "solid_capstyle": "round"}
START_STYLE = {"color": plotting.TEXT_COLOUR, "ls": "", "marker": "*", "ms": 13, "mfc": "white"}
ESTIMATE_STYLES = {
    "knn": LineStyle("#c46a00", plotting.DOTTED, "x").plot_kwargs,
    SYSTEM.name: LineStyle(plotting.TEXT_COLOUR, "-", "o", 1.1).plot_kwargs,
}


def list_sites():
    """Return each site's files, with our system's errors at its waypoints."""
    selected = select_solutions([SYSTEM.name])
    sites = {site.subject.name: site for site in report.run.sites}
    return [(sites[name], rows) for name, rows in selected.groupby("dataset", sort=False)]


def plot_example_walks():
    examples = [(*site, percentile) for site in list_sites() for percentile in (50, 75, 95)]
    figure = Panels(len(examples), 3.3)
    figure.add_legend_entry("True walk", **TRUTH_STYLE)
    figure.add_legend_entry("Its start", **START_STYLE)
    for axis, (site, waypoints, percentile) in zip(figure.panels, examples, strict=True):
        trace_errors = waypoints.groupby("cluster").error_m.mean().sort_values(kind="stable")
        trace_index = trace_errors.index[percentile * len(trace_errors) // 100]
        trace_mask = (waypoints.cluster == trace_index).to_numpy()
        floor = site.folds.test_set.walks[trace_index][0]
        truth = site.folds.test_set.ground_truth[trace_mask, 1:]
        axis.plot(*truth.T, **TRUTH_STYLE)
        axis.plot(*truth[0], zorder=2.5, **START_STYLE)
        paths = [site.folds.predictions[name][trace_mask, 1:3] for name in ESTIMATE_STYLES]
        for path, (name, style) in zip(paths, ESTIMATE_STYLES.items(), strict=True):
            axis.plot(*path.T, ms=3.5, zorder=3, **style)
            figure.add_legend_entry(report.label_solution(name), **style)
        draw_floor_plan(figure, axis, floor, np.vstack([truth, *paths]), 6)
        set_title(
            axis,
            f"{report.label_dataset(site.subject.name)}, floor {floor.name}",
            f"{percentile}th percentile: {trace_errors[trace_index]:.1f} m",
        )
    return figure.add_legend()


report.show_exhibit("competition-figure-walks", plot_example_walks)

# %% [markdown]
# ## Figure 2: waypoints on a floor


# %% tags=["figure"]
def plot_waypoints():
    styles = {
        "other": {"color": plotting.GREY, "marker": "."},
        "dead end": {"color": "#c0392b", "marker": "s"},
        "corner": {"color": "#d98c00", "marker": "^"},
        "atrium": {"color": "#1f5fa8", "marker": "o"},
    }
    sites = list_sites()
    figure = Panels(len(sites), 3.6, column_count=2)
    for axis, (site, waypoints) in zip(figure.panels, sites, strict=True):
        floor, test_set = site.most_surveyed_floor, site.folds.test_set
        points = pd.DataFrame(test_set.ground_truth[:, 1:], waypoints.index, ["x", "y"])
        points["zone"] = waypoints.passage.astype(str).mask(waypoints.is_in_atrium == 1, "atrium")
        points = points[test_set.get_floor_mask(floor)]
        draw_floor_plan(figure, axis, floor, points[["x", "y"]].to_numpy(), 8)
        for zone_type, style in styles.items():
            if len(zone := points[points.zone == zone_type]):
                axis.plot(zone.x, zone.y, ls="", ms=2.8, mew=0, **style)
                figure.add_legend_entry(zone_type.capitalize(), ls="", **style)
        set_title(axis, report.label_dataset(site.subject.name), f"floor {floor.name}")
    return figure.add_legend()


report.show_exhibit("competition-figure-2", plot_waypoints)

# %% [markdown]
# ## Figure 5: accelerometer sampling intervals


# %% tags=["figure"]
def plot_sampling_intervals():
    from indoorlab.traces.inertial.device_identification import estimate_sampling_interval_ms

    sites = list_sites()
    figure = Panels(len(sites), 2.3)
    for axis, (site, _) in zip(figure.panels, sites, strict=True):
        traces = (walk.trace for _, walk in site.folds.test_set.walks)
        intervals_ms = sorted(map(estimate_sampling_interval_ms, traces))
        axis.plot(intervals_ms, ".", ms=3, color=plotting.TEXT_COLOUR)
        axis.ticklabel_format(axis="y", useOffset=False)
        axis.set(xlabel="traces, sorted", ylabel="mean interval (ms)")
        set_title(axis, report.label_dataset(site.subject.name))
    return figure


report.show_exhibit("competition-figure-5", plot_sampling_intervals)

# %% [markdown]
# ## Figure 3: trace lengths
#
# The outcomes have each trace's length in whole metres, so this cell needs no raw data.


# %% tags=["figure"]
def plot_trace_lengths():
    traces = select_solutions([SYSTEM.name]).drop_duplicates(["dataset", "cluster"])
    sites = traces.groupby("dataset", sort=False)
    figure = Panels(sites.ngroups, 2.3)
    for axis, (site, site_traces) in zip(figure.panels, sites, strict=True):
        axis.axvspan(MIN_LENGTH_M, MAX_LENGTH_M, color=plotting.BAND_COLOUR, lw=0)
        bin_edges = np.arange(0, max(MAX_LENGTH_M, site_traces.length_m.max()) + 20, 10)
        sns.histplot(x=site_traces.length_m, bins=bin_edges, color=plotting.TEXT_COLOUR, ax=axis)
        axis.set(xlabel="length (m)", ylabel="traces")
        set_title(axis, report.label_dataset(site), f"{site_traces.is_long.mean():.0%} in the band")
    band_label = f"{MIN_LENGTH_M} to {MAX_LENGTH_M} m"
    figure.legend_handles[band_label] = Patch(color=plotting.BAND_COLOUR)
    note = "Over 80% of the competition's test traces lay in the band."
    return ExhibitContent(figure.add_legend(), make_published_note(traces, note))


report.show_exhibit("competition-figure-3", plot_trace_lengths)
