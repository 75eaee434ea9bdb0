# %% [markdown]
# # MHSA-EC
#
# The tables and figures of Liu, Jia, Deng and Qin, Entropy 24(5), 599, 2022, from our rebuild of
# their methods. Each cell goes from the test errors to one exhibit of the report.
# `report.show_exhibit` saves and displays it, with the caption in `papers/mhsa_ec/exhibits.py`.
#
# The workflow runs this notebook twice, with papermill: on the reference run's real data, and on
# what this machine ran.

# %% tags=["parameters"]
name = "mhsa-ec"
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
# `errors` has one row per method, training seed and test packet. `estimate_mean` gives a group's
# mean with its 95% interval, over days, people or points and over seeds. The difference of two
# estimates is paired.

# %%
import numpy as np
import pandas as pd

from indoorlab.papers.exhibit_selection import (
    SIMPLE_BASELINES,
    describe_sample_sizes,
    make_dataset_note,
    make_published_note,
    prefer_measured,
    require_rows,
    select_methods,
    select_tests_with,
    unstack_level,
)
from indoorlab.papers.mhsa_ec.methods import (
    EC_AFTER_MIN_MAX,
    EC_STANDARDISED,
    FUSIONS,
    GRID,
    HALF_BUDGET_METHODS,
    NETWORKS,
)
from indoorlab.papers.paper import EmptyExhibitError, ExhibitContent
from indoorlab.report.notebooks.estimates import (
    compute_quantile,
    estimate_mean,
    estimate_std,
    get_values,
)
from indoorlab.report.notebooks.frames import METHOD, TEST, load_csi_errors, load_results

NO_DATASET = "This run has no dataset of CSI captures."
NOT_TRAINED = "MHSA-EC was not trained in this run."
ROOMS = {"lab": "laboratory", "office": "office"}  # the paper's two rooms, by scene

all_errors = load_csi_errors(report.run)
errors = all_errors[all_errors.paper_size_of == ""]  # the repeats at 17 M parameters have a table
results = load_results(report.run)
published = results[results.origin == "published"].set_index(["dataset", "method", "metric"]).cell
errors[[*METHOD, "seed", "sample", "cluster", "error_m"]].head()

# %% tags=["figure"]
import seaborn as sns
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from indoorlab.papers import plotting
from indoorlab.papers.labels import get_protocol_label
from indoorlab.papers.plotting import Panels, maps, set_title
from indoorlab.papers.plotting.error_distributions import plot_error_ranges, style_cdfs

# %% [markdown]
# The paper measures an error to the true reference point, which is `reference_error_m`. Its numbers
# are comparable only with a public counterpart of its room, under its random split.


# %%
def find_comparable_room(test_errors):
    """Return the scene of the paper's room that one test set is comparable with, or ""."""
    row = test_errors.iloc[0]
    return row.scene if row.protocol == "random" and not row.is_user_data else ""


def compute_maximum(selected, column):
    """Return each method's maximum of `column`, averaged over its seeds."""
    return selected.groupby([*METHOD, "seed"])[column].max().groupby(METHOD).mean()


def get_result_values(metric):
    """Return the values of `metric` in results.csv, for quantities that are not test errors."""
    return results[results.metric == metric].set_index(METHOD).value


def describe_cell_errors(selected):
    template = "On {}, an error is the distance to the centre of the true cell, as in the paper."
    return make_dataset_note(template, selected.dataset[selected.has_cells].unique())


# %% [markdown]
# ## Table 4: the methods compared


# %%
def build_comparison_table(estimate_statistic, metric):
    plugin_methods = errors.method[errors.is_plugin & ~errors.is_variant].unique()
    methods = [*NETWORKS[::-1], *SIMPLE_BASELINES, "centre", *plugin_methods]
    selected = prefer_measured(errors[errors.method.isin(methods)], NO_DATASET)
    statistics = estimate_statistic(selected.groupby(METHOD, sort=False), "reference_error_m")
    measured = unstack_level(statistics, "method", methods)

    rows, notes = [], []
    for test, test_errors in selected.drop_duplicates(TEST).groupby(TEST, sort=False):
        rows.append(dict(zip(TEST, test, strict=True)) | dict(measured.loc[test]))
        if scene := find_comparable_room(test_errors):
            rows.append(
                {"dataset": f"the paper's {ROOMS[scene]} (published)", "protocol": "random"}
                | {method: published.get((f"paper-{scene}", method, metric)) for method in NETWORKS}
            )
            notes = ["A published row follows the one row of ours that it can be compared with."]
    labels = [report.label_method(method) for method in methods]
    return report.make_table(
        pd.DataFrame(rows).set_index(TEST).set_axis(labels, axis="columns"),
        group_by=["dataset"],
        best_in_row=labels,
        without_interval=labels[len(NETWORKS) :],
        notes=notes + describe_cell_errors(selected),
    )


report.show_exhibit("mhsa-table-4", build_comparison_table, estimate_mean, "mean_m")

# %% [markdown]
# ## Table 4, continued: the standard deviation of the errors

# %%
report.show_exhibit("mhsa-table-4-spread", build_comparison_table, estimate_std, "std_m")

# %% [markdown]
# ## Effective CSI and distant mismatches


# %%
def build_effective_csi_table():
    methods = ["mhsa", "mhsa-ec", EC_STANDARDISED.name, EC_AFTER_MIN_MAX.name]
    selected = select_methods(errors, methods)
    selected = select_tests_with(select_tests_with(selected, ["mhsa"]), ["mhsa-ec"])
    selected = prefer_measured(selected, "No dataset of this run has both MHSA and MHSA-EC.")
    groups = selected.groupby(METHOD, sort=False)
    table = estimate_mean(groups, "reference_error_m").to_frame("mean")
    table["maximum (m)"] = compute_maximum(selected, "reference_error_m")
    table["distant mismatches"] = estimate_mean(groups, "is_mismatch")
    table["most probable point"] = estimate_mean(groups, "best_point_m")
    table["weighted centroid"] = estimate_mean(groups, "centroid_m")

    one_link_names = results.dataset[(results.metric == "links") & (results.value == 1)]
    notes = make_dataset_note(
        "With the one link of {}, the paper's layer norm makes effective CSI a constant.",
        selected.dataset[selected.dataset.isin(one_link_names)].unique(),
    )
    return report.make_table(
        table,
        group_by=TEST,
        best_in_column=["mean", "maximum (m)", "distant mismatches"],
        formats={"distant mismatches": ".1%"},
        without_interval=["most probable point", "weighted centroid"],
        notes=notes + describe_cell_errors(selected),
    )


report.show_exhibit("mhsa-table-effective-csi", build_effective_csi_table)

# %% [markdown]
# ## Table 2: attention layers
#
# Tables 2 and 3 are two views of one grid of depths and fusions. The paper's rows come first.


# %%
def summarise_grid(required_method):
    """Return each grid cell's statistics, and caption notes, where `required_method` ran."""
    grid = pd.DataFrame(
        [(method.name, str(depth), fusion) for (depth, fusion), method in GRID.items()],
        columns=["method", "attention layers", "fusion"],
    )
    selected = select_tests_with(errors[errors.method.isin(grid.method)], [required_method.name])
    selected = prefer_measured(
        selected, "No dataset of this run has the experiment `depths` or `grid`."
    )
    groups = selected.groupby(METHOD, sort=False)
    summary = estimate_mean(groups, "reference_error_m").to_frame("mean")
    summary["STD"] = estimate_std(groups, "reference_error_m")
    summary["parameters"] = get_result_values("parameters")
    summary = summary.reset_index()

    note = "The published rows are of another room, so compare their ranking, not their magnitude."
    if notes := make_published_note(selected, note):
        office = published["paper-office"].unstack("metric").reset_index()
        office = office.rename(columns={"mean_m": "mean", "std_m": "STD"}).assign(
            dataset="the paper's office (published)",
            protocol="random",
            parameters=1e6 * get_values(office.parameters_millions),
        )
        summary = pd.concat([office[summary.columns], summary])
    summary["test index"] = summary.groupby(TEST, sort=False).ngroup()
    summary = summary.merge(grid).sort_values(["test index", "attention layers"], kind="stable")
    summary = summary.set_index([*TEST, "attention layers", "fusion"])
    return summary, notes + describe_cell_errors(selected)


def build_depth_table():
    summary, notes = summarise_grid(GRID[1, "sum"])
    columns = {
        f"{fusion}: {statistic}": unstack_level(summary[statistic], "fusion", FUSIONS)[fusion]
        for fusion in FUSIONS
        for statistic in ("mean", "STD")
    }
    return report.make_table(
        pd.DataFrame(columns),
        group_by=TEST,
        best_in_column=[f"{fusion}: mean" for fusion in FUSIONS],
        without_interval=[f"{fusion}: STD" for fusion in FUSIONS],
        notes=notes,
    )


report.show_exhibit("mhsa-table-2", build_depth_table)

# %% [markdown]
# ## Table 3: sum or concat fusion


# %%
def build_fusion_table():
    summary, notes = summarise_grid(GRID[3, "concat"])
    table = summary.xs("3", level="attention layers")
    table = table.sort_values(["test index", "fusion"], ascending=[True, False])
    return report.make_table(
        table[["mean", "STD", "parameters"]],
        group_by=TEST,
        best_in_column=["mean"],
        formats={"parameters": ",.0f"},
        without_interval=["STD"],
        notes=notes,
    )


report.show_exhibit("mhsa-table-3", build_fusion_table)

# %% [markdown]
# ## The effect of parameter count


# %%
def build_network_size_table():
    reason = "No dataset of this run was trained at both our parameter count and the paper's."
    large = require_rows(all_errors[all_errors.paper_size_of != ""], reason)
    base_names = dict(
        zip(large.dataset.unique(), large.drop_duplicates("dataset").paper_size_of, strict=True)
    )
    small = errors[errors.dataset.isin(base_names.values())]

    def summarise_errors(selected):
        groups = selected.groupby(METHOD, sort=False)
        summary = estimate_mean(groups, "error_m").to_frame("mean")
        summary["parameters"] = get_result_values("parameters").round()
        summary["clusters"] = groups.cluster.unique().map(frozenset)
        return summary.rename(index=base_names, level="dataset")

    pairs = summarise_errors(large).join(summarise_errors(small), how="inner", rsuffix="_small")
    pairs = require_rows(
        pairs[pairs.parameters.fillna(0) != pairs.parameters_small.fillna(0)], reason
    )
    table = pd.DataFrame(
        {
            "at our parameter count": pairs.mean_small,
            "at the paper's": pairs["mean"],
            "change": (pairs["mean"] - pairs.mean_small).where(
                pairs.clusters == pairs.clusters_small
            ),
            "parameters, ours": pairs.parameters_small,
            "parameters, the paper's": pairs.parameters,
        }
    )
    return report.make_table(table, TEST, formats=dict.fromkeys(table.columns[-2:], ",.0f"))


report.show_exhibit("mhsa-table-size", build_network_size_table)

# %% [markdown]
# ## Whether more training would help
#
# These are validation errors, which results.csv has for each method.


# %%
def build_budget_table():
    variants = {
        method.name: (model, budget)
        for model, methods in HALF_BUDGET_METHODS.items()
        for method, budget in zip(methods, ("half the packets", "half the epochs"), strict=True)
    }
    reason = "No dataset of this run was also trained with half of its budget."
    runs = prefer_measured(select_methods(errors, variants), reason).drop_duplicates(METHOD)
    validation_m = get_result_values("validation_m")
    rows = {}
    for dataset, protocol, method in runs[METHOD].itertuples(index=False):
        model, budget = variants[method]
        row = rows.setdefault((dataset, protocol, model), {})
        row[budget] = validation_m.get((dataset, protocol, method))
        row["full budget"] = validation_m.get((dataset, protocol, model))
    budgets = ["half the packets", "half the epochs", "full budget"]
    table = pd.DataFrame.from_dict(rows, "index", float).reindex(columns=budgets)
    changes = {
        f"doubling the {quantity}": table["full budget"] / table[f"half the {quantity}"] - 1
        for quantity in ("packets", "epochs")
    }
    table = table.add_suffix(" (m)").assign(**changes).replace(np.inf, np.nan).rename_axis(METHOD)
    return report.make_table(table, TEST, formats=dict.fromkeys(changes, "+.0%"))


report.show_exhibit("mhsa-table-budget", build_budget_table)

# %% [markdown]
# ## Figure 8: errors in the laboratory
#
# The centroid baseline is left out under the random split, where it would compress the others.


# %% tags=["figure"]
def describe_missing_scene(scene):
    if scene:
        return f"No dataset of this run corresponds to the paper's {ROOMS[scene]}."
    return "This run has no room besides the counterparts of the paper's two."


def plot_error_distributions(scene):
    selected = errors[(errors.scene == scene) & ~errors.is_user_data]
    selected = select_methods(selected, [*NETWORKS, *SIMPLE_BASELINES, "robust", "centre"])
    selected = selected[(selected.method != "centre") | (selected.protocol != "random")]
    tests = prefer_measured(selected, describe_missing_scene(scene)).groupby(TEST, sort=False)
    figure, notes = Panels(2 * tests.ngroups, column_count=2), []
    for index, ((dataset, protocol), test_errors) in enumerate(tests):
        simple_errors = test_errors[test_errors.method.isin(SIMPLE_BASELINES)]
        simple_means = get_values(estimate_mean(simple_errors.groupby("method"), "error_m"))
        test_errors = test_errors[~test_errors.method.isin(simple_means.sort_values().index[1:])]
        groups = test_errors.groupby("method", sort=False)
        ranges = compute_quantile(groups, "reference_error_m", 0.5).to_frame("median")
        ranges["p90"] = compute_quantile(groups, "reference_error_m", 0.9)
        ranges["maximum"] = groups.reference_error_m.max()
        if find_comparable_room(test_errors) and ranges.index.isin(NETWORKS).any():
            maxima = published[f"paper-{scene}"].xs("max_m", level="metric")
            ranges["published_maximum"] = get_values(maxima)
            notes = [
                f"Rings mark the maxima published for the paper's {ROOMS[scene]}. They appear "
                "only under the random split, which is how the paper measured them."
            ]

        cdf_axis, range_axis = figure.panels[2 * index : 2 * index + 2]
        methods = list(ranges.index)
        styles = {report.label_method(name): figure.get_method_style(name) for name in methods}
        sns.ecdfplot(
            test_errors,
            x="reference_error_m",
            weights="weight",
            hue="method",
            hue_order=methods,
            legend=False,
            ax=cdf_axis,
        )
        style_cdfs(figure, cdf_axis, styles, "packets")
        plot_error_ranges(figure, range_axis, ranges, styles)
        set_title(cdf_axis, report.label_dataset(dataset), get_protocol_label(protocol))
    return ExhibitContent(figure.add_legend(), notes)


report.show_exhibit("mhsa-figure-8", plot_error_distributions, "lab")

# %% [markdown]
# ## Figure 9: errors in the office

# %% tags=["figure"]
report.show_exhibit("mhsa-figure-9", plot_error_distributions, "office")

# %% [markdown]
# ## Errors in the other rooms

# %% tags=["figure"]
report.show_exhibit("mhsa-figure-other-errors", plot_error_distributions, "")

# %% [markdown]
# ## Every CSI method by every metric


# %%
def build_all_metrics_table():
    selected = prefer_measured(errors[~errors.is_variant], NO_DATASET)
    groups = selected.groupby(METHOD, sort=False)
    table = estimate_mean(groups, "error_m").to_frame("mean")
    table["median (m)"] = compute_quantile(groups, "error_m", 0.5)
    table["90th percentile (m)"] = compute_quantile(groups, "error_m", 0.9)
    table["maximum (m)"] = compute_maximum(selected, "error_m")
    table["STD"] = estimate_std(groups, "error_m")
    table["point accuracy"] = estimate_mean(groups, "point_accuracy")
    seed_means = selected.groupby([*METHOD, "seed"]).error_m.mean()
    table["SD of seeds (m)"] = seed_means.groupby(METHOD).std()
    return report.make_table(
        table,
        group_by=TEST,
        best_in_column=table.columns[:5],
        formats={"point accuracy": ".0%"},
        without_interval=["STD", "point accuracy"],
        notes=describe_sample_sizes(selected),
    )


report.show_exhibit("mhsa-table-errors", build_all_metrics_table)

# %% [markdown]
# ## Similarity between packets
#
# These correlations need the packets, so they were computed with the outcomes.


# %%
def build_similarity_table():
    headings = {
        "correlation_within_capture": "one capture",
        "correlation_across_sessions": "one point, two sessions",
        "correlation_across_points": "two points",
    }
    names = pd.Index(list(require_rows(errors, NO_DATASET).dataset.unique()), name="dataset")
    facts = results[results.metric.isin(headings)]
    table = facts.pivot(index="dataset", columns="metric", values="value")
    return report.make_table(table.reindex(names, columns=headings).rename(columns=headings))


report.show_exhibit("mhsa-table-likeness", build_similarity_table)

# %% [markdown]
# ## Table 1: training settings
#
# The cells from here on read the packets and the trained models in `results/`, through
# `report.run.csi`. The reference stores neither, so its notebook shows what they saved when it ran.


# %%
def list_csi_runs(selected, empty_reason):
    """Return the files of the measured datasets in `selected`, or else of the simulated ones."""
    names = set(prefer_measured(selected, empty_reason).dataset.unique())
    return [csi_run for csi_run in report.run.csi if csi_run.subject.name in names]


def build_settings_table():
    selected = all_errors[(all_errors.method == "mhsa-ec") & all_errors.is_headline]
    settings = {
        csi_run.subject.name: training.settings
        for csi_run in list_csi_runs(selected, NOT_TRAINED)
        if (training := csi_run.training("mhsa-ec"))
    }
    if not prefer_measured(selected, NOT_TRAINED).is_user_data.all():
        paper_settings = {"batch_size": 16, "learning_rate": 0.0005, "heads": 5}
        settings = {"the paper (published)": paper_settings, **settings}
    headings = {
        "batch_size": "batch size",
        "learning_rate": "learning rate",
        "heads": "heads",
        "width": "width",
        "epochs": "maximum epochs",
    }
    table = pd.DataFrame.from_dict(settings, "index").reindex(list(settings), columns=headings)
    table = table.rename(columns=headings).rename_axis("dataset")
    return report.make_table(table, formats=dict.fromkeys(table, "g"))


report.show_exhibit("mhsa-table-1", build_settings_table)

# %% [markdown]
# ## The captures


# %%
def build_captures_table():
    rows, notes = [], []
    for csi_run in list_csi_runs(errors, NO_DATASET):
        name, summary = csi_run.subject.name, csi_run.truth.packet_summary
        rows.append(
            {
                "dataset": name,
                "packet layout": summary.layout,
                "points": len(csi_run.truth.points),
                "captures": summary.capture_count,
                "packets kept": summary.retained_count,
                **summary.partition_counts,
            }
        )
        if drop_texts := [f"{count:,} {cause}" for cause, count in summary.dropped_counts.items()]:
            notes.append(f"Dropped from {name}: {'; '.join(drop_texts)}.")
    table = pd.DataFrame(rows)
    return report.make_table(table, formats=dict.fromkeys(table, ",.0f"), notes=notes)


report.show_exhibit("mhsa-table-data", build_captures_table)

# %% [markdown]
# ## Figure 1: near and far subcarriers


# %% tags=["figure"]
def plot_subcarrier_correlations():
    from indoorlab.csi.data.correlation import compute_subcarrier_correlation

    correlations_by_dataset = {
        csi_run.subject.name: compute_subcarrier_correlation(training_data)
        for csi_run in list_csi_runs(errors, NO_DATASET)
        if (training_data := csi_run.dataset().train).packets.layout.subcarrier_count > 1
    }
    if not correlations_by_dataset:
        raise EmptyExhibitError("This run has no captures with several subcarriers.")
    figure = Panels(len(correlations_by_dataset), 2.3)
    for axis, (dataset, matrix) in zip(figure.panels, correlations_by_dataset.items(), strict=True):
        first_indices, second_indices = np.triu_indices(len(matrix), 1)
        pairs = pd.DataFrame(
            {
                "subcarrier distance": second_indices - first_indices,
                "correlation": matrix[first_indices, second_indices],
            }
        )
        axis.axvspan(0.5, 3.5, color=plotting.BAND_COLOUR, lw=0)  # adjacent, by the paper's rule
        axis.axhline(0, color=plotting.LIGHT_GREY)
        sns.lineplot(
            pairs,
            x="subcarrier distance",
            y="correlation",
            errorbar=("pi", 80),
            color=plotting.TEXT_COLOUR,
            ax=axis,
        )
        axis.set(ylim=(-1, 1))
        set_title(axis, report.label_dataset(dataset))
    figure.add_legend_entry("Mean", color=plotting.TEXT_COLOUR)
    figure.legend_handles["80% of pairs"] = Patch(color=plotting.LIGHT_GREY)
    figure.legend_handles["Adjacent"] = Patch(color=plotting.BAND_COLOUR)
    return figure.add_legend()


report.show_exhibit("mhsa-figure-1", plot_subcarrier_correlations)

# %% [markdown]
# ## Figure 2: the system
#
# Figures 2 to 5 are drawn from the first dataset's trained MHSA-EC.

# %% tags=["figure"]
from functools import cache

from indoorlab.papers.plotting.diagrams import draw_block_diagram, label_heatmap, plot_attention


@cache
def load_model():
    """Return the label of the first dataset that trained MHSA-EC, and that `TrainedModel`."""
    for csi_run in report.run.csi:
        if not csi_run.subject.paper_size_of and (training := csi_run.training("mhsa-ec")):
            from indoorlab.papers.mhsa_ec.trained_model import TrainedModel  # imports torch

            return report.label_dataset(csi_run.subject.name), TrainedModel(csi_run, training)
    raise EmptyExhibitError(NOT_TRAINED)


def draw_system_diagram():
    label, trained = load_model()
    layout = trained.model.layout
    input_label = f"amplitudes, {layout.link_count} × {layout.subcarrier_count},\nand effective CSI"
    boxes = {  # by (column, row)
        (0, 0): f"Offline: packets at\n{len(trained.model.points)} reference points",
        (0, 1): input_label,
        (0, 2): "train, and tune on\nvalidation packets",
        (1, 0): "Online: one packet\nat an unknown position",
        (1, 1): input_label,
        (1, 2): f"MHSA-EC\n{trained.model.count_parameters():,} parameters",
        (1, 3): "position (m)",
    }
    return draw_block_diagram(label, boxes, [(0, 1), (1, 2), (2, 5), (3, 4), (4, 5), (5, 6)])


report.show_exhibit("mhsa-figure-2", draw_system_diagram)

# %% [markdown]
# ## Figure 3: attention beside a convolution's receptive field


# %% tags=["figure"]
def describe_weight_range(weights):
    range_text = f"{weights.min():.2f} to {weights.max():.2f}"
    return [f"Weights range from {range_text} times the uniform weight."]


def plot_receptive_fields():
    label, trained = load_model()
    from indoorlab.csi.models.networks.cnn1d import LAYER_COUNT
    from indoorlab.csi.models.networks.convolution import KERNEL_SIZE

    weights = trained.compute_attention().mean(axis=0)  # (queries, keys)
    lags = np.abs(np.subtract.outer(*[np.arange(len(weights))] * 2))
    figure = Panels(2, 3.1)
    convolution_axis, attention_axis = figure.panels
    receptive_field_mask = lags <= LAYER_COUNT * (KERNEL_SIZE // 2)
    colours = sns.blend_palette(["white", plotting.GREY], as_cmap=True)
    convolution_axis.imshow(receptive_field_mask, colours, vmin=0, aspect="auto")
    figure.legend_handles["within the receptive field"] = Patch(color=plotting.GREY)
    label_heatmap(convolution_axis, "1dCNN-CSI", f"after its {LAYER_COUNT} layers")
    plot_attention(attention_axis, weights, "MHSA-EC", label)
    return ExhibitContent(figure.add_legend(), describe_weight_range(weights))


report.show_exhibit("mhsa-figure-3", plot_receptive_fields)

# %% [markdown]
# ## Figure 4: the network


# %% tags=["figure"]
def draw_architecture_diagram():
    def format_box(module, *lines):
        parameter_count = sum(parameter.numel() for parameter in module.parameters())
        return "\n".join([*lines, f"({parameter_count:,})"])

    def build_branch_boxes(branch, token_count, token_label, column):
        shape_text = f"{token_count} × {branch.embedding.out_features}"
        return {
            (column, 0): f"{token_label} as\ntokens: {token_count}",
            (column, 1): format_box(branch.embedding, "1-D convolution", shape_text),
            (column, 2): format_box(branch.layers, f"attention × {len(branch.layers)}", shape_text),
        }

    label, trained = load_model()
    network, model = trained.network, trained.model
    layout, settings = model.layout, model.settings
    boxes = build_branch_boxes(network.carriers, layout.subcarrier_count, "subcarriers", 0)
    boxes |= build_branch_boxes(network.antennas, layout.link_count, "links", 1)
    boxes[2, 0] = f"effective CSI\n{layout.link_count} × 1"
    boxes[2, 2] = format_box(network.effective_norm, "layer norm")
    boxes[1, 3] = format_box(
        network.align, f"{settings['fusion']} fusion", f"{settings['fusion_width']} wide"
    )
    boxes[1, 4] = format_box(network.classifier, "decision layers", f"{len(model.points)} points")
    arrows = [(0, 1), (1, 2), (3, 4), (4, 5), (6, 7), (2, 8), (5, 8), (7, 8), (8, 9)]
    return draw_block_diagram(label, boxes, arrows)


report.show_exhibit("mhsa-figure-4", draw_architecture_diagram)

# %% [markdown]
# ## Figure 5: the heads of one attention layer


# %% tags=["figure"]
def plot_attention_heads():
    label, trained = load_model()
    head_weights = trained.compute_attention()  # (heads, queries, keys)
    figure = Panels(len(head_weights), 2.8)
    for head_index, (axis, weights) in enumerate(zip(figure.panels, head_weights, strict=True)):
        plot_attention(axis, weights, f"head {head_index + 1}", label)
    return ExhibitContent(figure, describe_weight_range(head_weights))


report.show_exhibit("mhsa-figure-5", plot_attention_heads)

# %% [markdown]
# ## Figure 6: the laboratory

# %% tags=["figure"]
from indoorlab.csi.simulate.scenes import SCENES

REFERENCE_POINT_STYLE = {"ls": "", "marker": "o", "ms": 3.5, "color": "#c0392b"}
TEST_POINT_STYLE = {"ls": "", "marker": "x", "ms": 4, "color": "#1f5fa8"}
TRANSMITTER_STYLE = {"ls": "", "marker": "^", "ms": 8, "color": "#e0a800"}
PUBLISHED_ROOM_NOTES = {
    "lab": "The paper's laboratory has 20 points 0.5 m apart and one transmitter.",
    "office": "The paper's office has 59 points 1.2 m apart and four transmitters.",
}


def draw_simulated_room(figure, axis, room):
    width, depth = room.size
    axis.plot([0, width, width, 0, 0], [0, 0, depth, depth, 0], color=plotting.TEXT_COLOUR)
    for wall in room.walls:
        endpoints = ([wall.offset_m] * 2, [0, wall.end_m])
        style = {"color": plotting.GREY, "ls": "--" if wall.label == "glass" else "-"}
        axis.plot(*(endpoints[::-1] if wall.axis else endpoints), **style)
        figure.add_legend_entry(wall.label.capitalize(), **style)
    axis.plot(*room.transmitters.T, **TRANSMITTER_STYLE)
    figure.add_legend_entry("Transmitter", **TRANSMITTER_STYLE)


def plot_room_layouts(scene):
    csi_runs = list_csi_runs(errors[errors.scene == scene], describe_missing_scene(scene))
    figure = maps.create_map_panels([csi_run.truth.points for csi_run in csi_runs], 2.8)
    notes = []
    for axis, csi_run in zip(figure.panels, csi_runs, strict=True):
        dataset, truth = csi_run.subject, csi_run.truth
        axis.plot(*truth.points.T, **REFERENCE_POINT_STYLE)
        figure.add_legend_entry("Reference point", **REFERENCE_POINT_STYLE)
        held_out_mask = (truth.protocols == "unsurveyed") & (truth.rules == "test")
        if held_out_mask.any():
            axis.plot(*truth.positions[held_out_mask].T, **TEST_POINT_STYLE)
            figure.add_legend_entry("Test point", **TEST_POINT_STYLE)
        if dataset.origin == "simulated" and dataset.name in SCENES:
            draw_simulated_room(figure, axis, SCENES[dataset.name])
        if scene and not dataset.own:
            notes.append(PUBLISHED_ROOM_NOTES[scene])
        if dataset.name == "polyu":
            notes.append("We estimated the points of polyu from its authors' drawing.")
        maps.set_equal_scale(axis, 0.05)
        set_title(axis, report.label_dataset(dataset.name))
    return ExhibitContent(figure.add_legend(), list(dict.fromkeys(notes)))


report.show_exhibit("mhsa-figure-6", plot_room_layouts, "lab")

# %% [markdown]
# ## Figure 7: the office

# %% tags=["figure"]
report.show_exhibit("mhsa-figure-7", plot_room_layouts, "office")

# %% [markdown]
# ## The other rooms

# %% tags=["figure"]
report.show_exhibit("mhsa-figure-other-rooms", plot_room_layouts, "")

# %% [markdown]
# ## Tuning history


# %% tags=["figure"]
def plot_method_curves(figure, axis, curves, x, y):
    """Plot `y` against the integer `x` for each method in one dataset's `curves`."""
    for method, curve in curves.dropna(subset=y).groupby("method", sort=False):
        style = figure.get_method_style(method).plot_kwargs
        axis.plot(curve[x], curve[y], markevery=len(curve) // 9 + 1, **style)
        figure.add_legend_entry(report.label_method(method), **style)
    axis.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    set_title(axis, report.label_dataset(curves.dataset.iloc[0]))


def plot_tuning_history():
    trials = pd.DataFrame(
        {"dataset": csi_run.subject.name, "method": method, "trial": index, "loss": trial["loss"]}
        for csi_run in list_csi_runs(errors, NO_DATASET)
        for method in csi_run.headline.main_methods
        if len(history := csi_run.trials(method)) > 1
        for index, trial in enumerate(history, start=1)
    )
    require_rows(trials, "No method of this run was tuned.")
    trials["loss"] = trials.loss.astype(float).fillna(np.inf)
    trials["lowest"] = trials.groupby(["dataset", "method"]).loss.cummin()
    datasets = trials.groupby("dataset", sort=False)
    figure = Panels(datasets.ngroups)
    for axis, (_, curves) in zip(figure.panels, datasets, strict=True):
        plot_method_curves(figure, axis, curves, "trial", "lowest")
        axis.set(xlabel="trial", ylabel="lowest validation error (m)", ylim=(0, None))
    return figure.add_legend()


report.show_exhibit("mhsa-figure-tuning", plot_tuning_history)

# %% [markdown]
# ## Learning curves


# %% tags=["figure"]
def plot_learning_curves():
    epochs = pd.DataFrame(
        {"dataset": csi_run.subject.name, "method": method, **epoch}
        for csi_run in list_csi_runs(errors, NO_DATASET)
        for method in csi_run.headline.main_methods
        if (training := csi_run.training(method))
        for epoch in training.runs[0].history
    )
    require_rows(epochs, "No network was trained in this run.")
    labels = {"loss": "training loss", "validation_m": "validation error (m)"}
    panel_data = [
        (curves, column)
        for _, curves in epochs.groupby("dataset", sort=False)
        for column in labels
        if column in curves and curves[column].notna().any()
    ]
    figure = Panels(len(panel_data), 2.2, column_count=2)
    for axis, (curves, column) in zip(figure.panels, panel_data, strict=True):
        plot_method_curves(figure, axis, curves, "epoch", column)
        axis.set(xlabel="epoch", ylabel=labels[column], ylim=(max(0, axis.get_ylim()[0]), None))
    return figure.add_legend()


report.show_exhibit("mhsa-figure-learning", plot_learning_curves)
