# %% [markdown]
# # Your results
#
# Your models, trace stages and datasets beside the baselines. Each cell goes from the test errors
# to one exhibit of the report, which `report.show_exhibit` saves and displays. `options` is the
# `report` section of config.yaml, which names the methods and chooses the curves. For any other
# change, edit workflow/notebooks/yours.py and run the workflow again.

# %% tags=["parameters"]
name = "yours"
is_reference = False
outcomes_paths = ["results/outcomes"]
results_path = "reports/results.csv"
options = {}

# %% tags=["setup"]
from indoorlab.report.notebooks.session import open_report

report = open_report(name, is_reference, outcomes_paths, results_path, options)

# %% [markdown]
# ## The test errors
#
# Each frame has one row per method, training seed and test sample: a packet in `csi`, and a
# waypoint in `walks`. They keep the tests that have your data or one of your methods. The *targets*
# are your methods or, on your data without any, indoorlab's.

# %%
import pandas as pd

from indoorlab.core.errors import InputError
from indoorlab.papers.exhibit_selection import (
    SIMPLE_BASELINES,
    describe_sample_sizes,
    prefer_measured,
    select_methods,
)
from indoorlab.papers.labels import get_protocol_label, join_names
from indoorlab.papers.mhsa_ec.methods import NETWORKS
from indoorlab.papers.paper import ExhibitContent
from indoorlab.report.notebooks.estimates import (
    compute_quantile,
    estimate_mean,
    estimate_rms,
    get_values,
)
from indoorlab.report.notebooks.frames import TEST, load_csi_errors, load_site_errors
from indoorlab.traces.builtin_solutions import PAPER_PIPELINE, SYSTEM, SYSTEM_WITHOUT_WAYPOINTS
from indoorlab.traces.scoring.metric import FLOOR_PENALTY_M

NO_MODEL = "This run has no CSI model, predictions or captures of your own."
NO_STAGE = "This run has no trace stage or site of your own."
SITE_BASELINES = ["knn", PAPER_PIPELINE.name, SYSTEM_WITHOUT_WAYPOINTS.name, SYSTEM.name]

# In your paper, "ours" would mean yours.
report.omits_measured = True
report.names = {
    "robust": "Robust (indoorlab)",
    SYSTEM.name: "Whole-walk search (indoorlab)",
    SYSTEM_WITHOUT_WAYPOINTS.name: "Whole-walk search without waypoints (indoorlab)",
    PAPER_PIPELINE.name: "Competition pipeline (Hu et al.)",
    "live": "Live tracking (indoorlab)",
    "radio-map": "Radio map (indoorlab)",
} | report.names


def select_user_tests(errors, default_target):
    has_plugin = errors.groupby(TEST).is_plugin.transform("any").astype(bool)
    is_target = errors.is_plugin.where(has_plugin, errors.method == default_target)
    return errors.assign(is_target=is_target)[has_plugin | errors.is_user_data]


def rank_methods(test_errors):
    """Return the targets on one test set, and the other methods from the best to the worst."""
    targets = list(test_errors.method[test_errors.is_target].unique())
    means = estimate_mean(test_errors[~test_errors.is_target].groupby("method"), "error_m")
    return targets, list(get_values(means).sort_values(kind="stable").index)


csi = load_csi_errors(report.run)
csi = select_user_tests(csi[(csi.paper_size_of == "") & ~csi.is_variant], "robust")
walks = load_site_errors(report.run)
walks = select_user_tests(walks[walks.protocol == "five-folds"], SYSTEM.name).assign(
    score_m=lambda rows: rows.error_m + FLOOR_PENALTY_M * rows.floors_off
)
counterparts = {  # for a stage of yours, the same solution without it
    method: record.counterpart
    for site in report.run.sites
    for method, record in site.outcomes.records
    if record.counterpart
}
compared_walks = walks[
    walks.is_plugin | walks.method.isin([*counterparts.values(), *SITE_BASELINES])
]
csi[[*TEST, "method", "seed", "sample", "cluster", "error_m"]].head()

# %% tags=["figure"]
import seaborn as sns

from indoorlab.papers.plotting import BASELINE_STYLES, GREY, Panels, maps, set_title
from indoorlab.papers.plotting.error_distributions import plot_error_ranges, style_cdfs

# %% [markdown]
# ## Localization error from CSI


# %%
def compare_methods(errors, column, get_label):
    """Return each method's errors, and each target's mean of `column` minus that method's."""
    tables = {}
    for test, test_errors in errors.groupby(TEST, sort=False):
        targets, baselines = rank_methods(test_errors)
        groups = select_methods(test_errors, targets + baselines).groupby("method", sort=False)
        means = estimate_mean(groups, column)
        table = means.to_frame("score" if column == "score_m" else "mean")
        table["mean"] = estimate_mean(groups, "error_m")
        table["median (m)"] = compute_quantile(groups, "error_m", 0.5)
        table["90th percentile (m)"] = compute_quantile(groups, "error_m", 0.9)
        table["RMSE"] = estimate_rms(groups, "error_m")
        for target in targets:
            differences = {name: means[target] - mean for name, mean in means.drop(target).items()}
            table[f"{get_label(target)} minus this"] = pd.Series(differences, dtype=object)
        tables[test] = table
    labels = list(map(get_label, errors.method[errors.is_target].unique()))
    notes = [f"A negative difference favours {join_names(labels)}."] if labels else []
    return pd.concat(tables, names=TEST), notes


def build_model_table():
    selected = prefer_measured(csi, NO_MODEL)
    table, notes = compare_methods(selected, "error_m", report.label_method)
    return report.make_table(
        table,
        group_by=TEST,
        best_in_column=table.columns[:4],
        without_interval=["RMSE"],
        notes=notes + describe_sample_sizes(selected, report.label_dataset),
    )


report.show_exhibit("own-table", build_model_table)

# %% [markdown]
# ## Distribution of the localization error from CSI
#
# One panel, as wide as a column of a paper. The options `dataset` and `protocol` choose its test,
# and `curves` its methods.


# %% tags=["figure"]
def select_option(errors, column):
    """Return the rows with the value of the option `column`, or by default with the first value."""
    values, choice = list(errors[column].unique()), getattr(report.options, column)
    # An option that names a test of the other signal does not apply to this one.
    valid_values = list(dict.fromkeys([*csi[column].unique(), *walks[column].unique()]))
    if choice and choice not in valid_values:
        raise InputError(f"report.{column} is {choice!r}; choose from {', '.join(valid_values)}")
    if choice in values:
        return errors[errors[column] == choice]
    # By default, show a test that has a method of yours.
    return errors[
        errors[column]
        == errors.sort_values("is_plugin", ascending=False, kind="stable")[column].iloc[0]
    ]


def select_curves(test_errors, default_methods):
    """Return the methods of the option `curves` that ran on this test, or `default_methods`."""
    valid_names = [*csi.method.unique(), *walks.dropna(subset="error_m").method.unique()]
    if unknown_names := [name for name in report.options.curves if name not in valid_names]:
        raise InputError(
            f"report.curves has {unknown_names[0]!r}; choose from {', '.join(valid_names)}"
        )
    names = set(test_errors.method.unique())
    return [
        name for name in dict.fromkeys(report.options.curves) if name in names
    ] or default_methods


def plot_cdfs(figure, axis, test_errors, styles, get_label, sample_label, max_quantile):
    """Plot the methods that are the keys of `styles`, and return the styles by label."""
    sns.ecdfplot(
        test_errors,
        x="error_m",
        weights="weight",
        hue="method",
        hue_order=list(styles),
        legend=False,
        ax=axis,
    )
    labelled_styles = {get_label(name): style for name, style in styles.items()}
    if len(labelled_styles) < len(styles):
        raise InputError(f"report.names gives two of {', '.join(styles)} the same name")
    style_cdfs(figure, axis, labelled_styles, sample_label, max_quantile)
    return labelled_styles


def plot_model_cdfs(figure, axis, test_errors, max_quantile):
    """Plot the chosen curves, or by default the targets and the best baseline of each family."""
    targets, baselines = rank_methods(test_errors)
    families = (SIMPLE_BASELINES, NETWORKS, ["robust"], ["centre"])
    best = [name for family in families for name in [n for n in baselines if n in family][:1]]
    methods = select_curves(test_errors, (targets + best) or baselines)
    styles = {name: figure.get_method_style(name) for name in methods}
    return methods, plot_cdfs(
        figure, axis, test_errors, styles, report.label_method, "packets", max_quantile
    )


def describe_test(test_errors, sample_label):
    dataset, protocol = test_errors[TEST].iloc[0]
    return [
        f"The test is on {report.label_dataset(dataset)} ({get_protocol_label(protocol)}), with "
        f"{test_errors['sample'].nunique():,} {sample_label}."
    ]


def plot_model_errors():
    selected = (
        csi
        if report.options.dataset in set(csi.dataset.unique())
        else prefer_measured(csi, NO_MODEL)
    )
    test_errors = select_option(select_option(selected, "dataset"), "protocol")
    figure = Panels(1)
    plot_model_cdfs(figure, figure.panels[0], test_errors, max_quantile=0.99)
    return ExhibitContent(figure.add_legend(), describe_test(test_errors, "packets"))


report.show_exhibit("own-figure-errors", plot_model_errors)

# %% [markdown]
# ## Localization error from CSI, under each protocol


# %% tags=["figure"]
def plot_model_errors_by_test():
    tests = prefer_measured(csi, NO_MODEL).groupby(TEST, sort=False)
    figure = Panels(2 * tests.ngroups, column_count=2)
    for index, ((dataset, protocol), test_errors) in enumerate(tests):
        cdf_axis, range_axis = figure.panels[2 * index : 2 * index + 2]
        methods, styles = plot_model_cdfs(figure, cdf_axis, test_errors, max_quantile=1)
        groups = select_methods(test_errors, methods).groupby("method", sort=False)
        ranges = compute_quantile(groups, "error_m", 0.5).to_frame("median")
        ranges["p90"] = compute_quantile(groups, "error_m", 0.9)
        ranges["maximum"] = groups.error_m.max()
        plot_error_ranges(figure, range_axis, ranges, styles)
        set_title(cdf_axis, report.label_dataset(dataset), get_protocol_label(protocol))
    return figure.add_legend()


report.show_exhibit("own-figure-protocols", plot_model_errors_by_test)

# %% [markdown]
# ## Localization error from CSI, by position
#
# Each dataset uses its first protocol with a method of yours. The positions are in `results/`.


# %% tags=["figure"]
def average_by_position(positions, method_errors):
    """Return the distinct `positions` (samples, 2), and the mean of `method_errors` at each."""
    x, y = positions[method_errors["sample"]].T
    means = method_errors.assign(x=x, y=y).groupby(["x", "y"]).error_m.mean()
    return means.index.to_frame().to_numpy(), means.to_numpy()


def plot_model_error_maps():
    csi_runs, selections = {csi_run.subject.name: csi_run for csi_run in report.run.csi}, []
    for dataset, rows in prefer_measured(csi, NO_MODEL).groupby("dataset", sort=False):
        protocol = rows.protocol[rows.is_plugin.idxmax()]
        test_errors = rows[rows.protocol == protocol]
        targets, baselines = rank_methods(test_errors)
        selections.append((csi_runs[dataset], protocol, test_errors, targets + baselines[:1]))
    extents = [
        csi_run.truth.points if csi_run.truth.tracks else csi_run.truth.positions
        for csi_run, *_, methods in selections
        for _ in methods
    ]
    figure = maps.create_map_panels(extents, 3)
    point_style = {"ls": "", "marker": "+", "ms": 4, "mew": 0.6, "color": GREY}
    unused_axes = iter(figure.panels)
    for csi_run, protocol, test_errors, methods in selections:
        axes = [next(unused_axes) for _ in methods]
        evidence = next(test for test in csi_run.protocols if test.protocol == protocol)
        error_maps = [
            average_by_position(
                csi_run.get_test_points(evidence, method), test_errors[test_errors.method == method]
            )
            for method in methods
        ]
        maps.plot_error_maps(axes, error_maps, min(160, 6000 / len(error_maps[0][0]) + 20))
        for axis, method in zip(axes, methods, strict=True):
            axis.plot(*csi_run.truth.points.T, **point_style)
            maps.set_equal_scale(axis, 0.1)
            test_label = (
                f"{report.label_dataset(csi_run.subject.name)}, {get_protocol_label(protocol)}"
            )
            set_title(axis, report.label_method(method), test_label)
    figure.add_legend_entry("Reference point", **point_style)
    return figure.add_legend()


report.show_exhibit("own-figure-map", plot_model_error_maps)

# %% [markdown]
# ## Localization error on phone traces


# %%
def build_stage_table():
    selected = prefer_measured(compared_walks, NO_STAGE)
    table, notes = compare_methods(selected, "score_m", report.label_solution)
    return report.make_table(
        table.droplevel("protocol").rename_axis(["site", "solution"]),
        group_by=["site"],
        best_in_column=table.columns[:5],
        without_interval=["mean", "RMSE"],
        notes=notes,
    )


report.show_exhibit("own-stage-table", build_stage_table)

# %% [markdown]
# ## Distribution of the localization error on phone traces


# %% tags=["figure"]
def plot_stage_errors():
    is_chosen = report.options.dataset in set(walks.dataset.unique())
    selected = select_option(walks if is_chosen else prefer_measured(walks, NO_STAGE), "dataset")
    targets, baselines = rank_methods(selected[selected.index.isin(compared_walks.index)])
    figure, unused_styles = Panels(1, 2.8), iter(BASELINE_STYLES)
    styles = {
        name: (name not in targets and next(unused_styles, None)) or figure.assign_extra_style(name)
        for name in select_curves(selected, targets + baselines)
    }
    plot_cdfs(figure, figure.panels[0], selected, styles, report.label_solution, "waypoints", 0.99)
    return ExhibitContent(figure.add_legend(), describe_test(selected, "waypoints"))


report.show_exhibit("own-stage-figure-errors", plot_stage_errors)

# %% [markdown]
# ## Localization error on phone traces, by position
#
# A stage of yours is shown with the same solution without it. Otherwise the worst baseline is.


# %% tags=["figure"]
def plot_stage_error_maps():
    sites, selections = {site.subject.name: site for site in report.run.sites}, []
    for dataset, rows in prefer_measured(compared_walks, NO_STAGE).groupby("dataset", sort=False):
        targets, baselines = rank_methods(rows)
        baselines = [name for name in baselines if name in counterparts.values()] or baselines[-1:]
        selections.append((sites[dataset], rows, targets + baselines))
    figure = Panels(sum(len(names) for *_, names in selections), 3.2, column_count=2)
    unused_axes = iter(figure.panels)
    for site, rows, names in selections:
        axes, floor = [next(unused_axes) for _ in names], site.most_surveyed_floor
        floor_mask = site.folds.test_set.get_floor_mask(floor)
        positions = site.folds.test_set.ground_truth[:, 1:]
        rows = rows[floor_mask[rows["sample"]]]
        error_maps = [average_by_position(positions, rows[rows.method == name]) for name in names]
        maps.plot_error_maps(axes, error_maps, max_marker_size=45)
        for axis, name in zip(axes, names, strict=True):
            maps.draw_floor_plan(figure, axis, floor, positions[floor_mask], 8)
            floor_label = f"{report.label_dataset(site.subject.name)}, floor {floor.name}"
            set_title(axis, report.label_solution(name), floor_label)
    return figure.add_legend()


report.show_exhibit("own-stage-figure-map", plot_stage_error_maps)
