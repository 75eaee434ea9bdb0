# %% [markdown]
# # Summary: one claim worked through, the verdicts and the leaderboard
#
# The first part takes one claim from its test errors to its verdict. The rest draws the report's
# first screen. `report.show_exhibit` saves and displays an exhibit, with the caption in
# `papers/ours/exhibits.py`.
#
# The workflow runs this notebook twice, with papermill: on the reference run's real data, and on
# what this machine ran.

# %% tags=["parameters"]
name = "summary"
is_reference = True
outcomes_paths = ["reports/reference/outcomes"]
results_path = "reports/reference/results.csv"
options = {}

# %% tags=["setup"]
from indoorlab.report.notebooks.session import open_report

report = open_report(name, is_reference, outcomes_paths, results_path, options)

# %%
import numpy as np
import pandas as pd

from indoorlab.papers.competition import solutions
from indoorlab.papers.exhibit_selection import require_rows, select_methods, unstack_level
from indoorlab.papers.labels import get_protocol_label, get_rssi_label
from indoorlab.papers.mhsa_ec.methods import COMPARED_METHOD_NAMES
from indoorlab.papers.ours.published import PUBLISHED_ERRORS_PATH
from indoorlab.report.notebooks.estimates import (
    Estimate,
    estimate_mean,
    get_intervals,
    get_values,
)
from indoorlab.report.notebooks.frames import (
    load_csi_errors,
    load_results,
    load_route_errors,
    load_rssi_errors,
    load_site_errors,
)
from indoorlab.rssi.models import DEFAULT_MODEL, REGISTRY
from indoorlab.traces.builtin_solutions import (
    PAPER_PIPELINE,
    SCAN_KNN,
    SYSTEM,
    SYSTEM_WITHOUT_WAYPOINTS,
)
from indoorlab.traces.scoring.metric import FLOOR_PENALTY_M

results = load_results(report.run)
walks = load_site_errors(report.run)
walks = walks[walks.protocol == "five-folds"]

# %% [markdown]
# ## One claim, from errors to verdict
#
# The competition paper says that *a learned tracker beats the organisers' dead reckoning*, by about
# 50%. A tracker estimates the displacement between two waypoints from the motion sensors alone.
#
# **1. The errors.** There is one row for each tracker and waypoint. `segment_m` is the error of the
# displacement from the previous waypoint, so a trace's first waypoint has none. The claim's primary
# test uses the public sites. If this run has none, the steps are shown on whatever it has.

# %% tags=["example"]
from indoorlab.core.bootstrap import compute_p_value, pool_draws
from indoorlab.papers.claims import MIN_RUN_COUNT
from indoorlab.papers.competition.paper import PAPER

claim = next(claim for claim in PAPER.claims if claim.key == "4-learned-tracker")
primary_names = [site.subject.name for site in report.run.sites if claim.is_primary(site.evidence)]
segments = walks[walks.method.isin(["pdr", "learned"])].assign(has_moved=lambda rows: rows.step > 0)
segments = segments[segments.dataset.isin(primary_names)] if primary_names else segments
segments.loc[segments.has_moved, ["dataset", "method", "fold", "cluster", "segment_m"]].head()

# %% [markdown]
# **2. The statistic on each site** is the relative reduction in mean error. Each mean carries 2,000
# bootstrap draws over the five folds. Both trackers share those draws, so their ratio is paired.

# %% tags=["example"]
groups = segments.groupby(["dataset", "method"])
sites = unstack_level(estimate_mean(groups, "segment_m", "has_moved"), "method", ["pdr", "learned"])
sites["reduction"] = 1 - sites.learned / sites.pdr
sites.map(str)

# %% [markdown]
# **3. The primary test** is the mean over the sites. The direction holds if its whole 95% interval
# is above zero, and the published effect size if it is above 0.5. A verdict needs at least ten
# training runs, which are one a fold here, and measured data.

# %% tags=["example"]
tests = pd.DataFrame(
    {"threshold": [0, claim.size.at_least], "metric": ["claim", "size"]},
    index=["direction", "effect size"],
)
if len(sites):
    pooled = Estimate.from_draws(pool_draws([reduction.draws for reduction in sites.reduction]))
    run_count = len(segments.drop_duplicates(["dataset", "fold"]))
    tests["pooled reduction"] = str(pooled)
    tests["p-value"] = [compute_p_value(pooled.draws, threshold) for threshold in tests.threshold]
    tests["verdict"] = np.select(
        [pooled.low > tests.threshold, pooled.high < tests.threshold],
        ["supported", "contradicted"],
        "inconclusive",
    )
    if run_count < MIN_RUN_COUNT or not primary_names:
        tests["verdict"] = "no verdict"
tests.drop(columns="metric")

# %% [markdown]
# **4. The correction.** The paper makes many claims, so a decided test must also have a p-value
# below 0.05 after Holm's correction for their number. These rows of results.csv repeat step 3 and
# add that correction. They are the verdict that the report prints.

# %% tags=["example"]
verdicts = results[(results.method == PAPER.get_claim_name(claim)) & (results.dataset == "pooled")]
verdicts = tests.metric.rename_axis("test").reset_index().merge(verdicts).set_index("test")
verdicts[["value", "low", "high", "verdict", "note"]]

# %% [markdown]
# ## The leaderboard
#
# Each public dataset's headline test. On traces, a solution that snaps to the surveyors' waypoints
# is compared only with our system with waypoints.


# %%
def select_public(errors):
    is_public = (errors.origin == "measured") & ~errors.is_user_data
    return errors[is_public & errors.is_headline & (errors.paper_size_of == "")]


def compare_methods(errors, ours, baselines, get_label, paper_method=None, suffix=""):
    """Yield a row for each dataset of `errors` on which `ours` and one of `baselines` ran."""
    selected = select_methods(select_public(errors), [ours, *baselines])
    column = "score_m" if "score_m" in errors else "error_m"
    means = estimate_mean(selected.groupby(["dataset", "method"], sort=False), column)
    for dataset in means.index.unique("dataset"):
        if ours in means[dataset] and len(others := means[dataset].drop(ours)):
            best = get_values(others).idxmin()
            yield {
                "name": dataset + suffix,
                "ours": means[dataset, ours],
                "best baseline": others[best],
                "ours / best": means[dataset, ours] / others[best],
                "the paper's method": others.get(paper_method),
                "the best baseline is": get_label(best),
            }


def build_leaderboard():
    scores, route_scores = (
        errors.assign(score_m=errors.error_m + FLOOR_PENALTY_M * errors.floors_off)
        for errors in (walks, load_route_errors(report.run))
    )
    composed = [*solutions.POSITIONING_SOLUTIONS, *solutions.COMPOSED_SOLUTIONS]
    baselines = [solution.name for solution in composed]
    unsnapped = [solution.name for solution in composed if "snap" not in solution.refiners]
    search, label = SYSTEM_WITHOUT_WAYPOINTS.name, report.label_solution
    csi, rssi = load_csi_errors(report.run), load_rssi_errors(report.run)
    rows_by_signal = {
        "CSI": compare_methods(
            csi, "robust", COMPARED_METHOD_NAMES, report.label_method, "mhsa-ec"
        ),
        "RSSI": compare_methods(rssi, DEFAULT_MODEL, REGISTRY.baseline_names, get_rssi_label),
        "Traces": [
            *compare_methods(scores, search, unsnapped, label),
            *compare_methods(
                scores, SYSTEM.name, baselines, label, PAPER_PIPELINE.name, ", waypoints"
            ),
            *compare_methods(route_scores, search, [SCAN_KNN], label),
            *compare_methods(route_scores, "live", [SCAN_KNN], label, suffix=", live"),
        ],
    }
    board = pd.DataFrame(
        {"signal": signal, **row} for signal, rows in rows_by_signal.items() for row in rows
    )
    require_rows(board, "This run has no public dataset with one of our methods and a baseline.")
    published = pd.read_csv(PUBLISHED_ERRORS_PATH, index_col="dataset")
    board.insert(len(board.columns) - 1, "published", board.name.map(published.mean_m))
    return board


def build_leaderboard_table():
    stated = results[results.origin == "published"].set_index(["dataset", "method", "metric"]).value
    winner_m = results.value[(results.method == "rank 1") & (results.protocol == "private")].item()
    note = (
        "On their own test data, which we lack, the papers publish "
        f"{stated['paper-lab', 'mhsa-ec', 'mean_m']:.2f} and "
        f"{stated['paper-office', 'mhsa-ec', 'mean_m']:.2f} m for MHSA-EC under a random split, "
        f"and {winner_m:.2f} m for the competition's winner."
    )
    return report.make_table(
        build_leaderboard().rename(columns={"name": "data", "published": "published (m)"}),
        group_by=["signal"],
        best_in_row=["ours", "best baseline"],
        notes=[note],
    )


report.show_exhibit("leaderboard-table", build_leaderboard_table)

# %% tags=["figure"]
import textwrap

from matplotlib.textpath import TextPath
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D

from indoorlab.papers.claim_verdicts.selection import select_verdicts
from indoorlab.papers.claims import DECIDED_VERDICTS, MEASURED_VERDICTS
from indoorlab.papers.evidence import list_evidence
from indoorlab.papers.paper import EmptyExhibitError
from indoorlab.papers.plotting import (
    GREY,
    LIGHT_GREY,
    PHONE_WIDTH_IN,
    TEXT_COLOUR,
    LegendFigure,
    Panels,
    set_title,
)
from indoorlab.papers.registry import find_papers
from indoorlab.papers.results.cells import NumericCell

MEASURED_COLOUR, PUBLISHED_COLOUR, CLAIMED_COLOUR = "#004c99", "#a85400", "#dff0e6"

# %% [markdown]
# ## The leaderboard, as a picture


# %% tags=["figure"]
def plot_leaderboard():
    styles = {
        "ours": {"color": "#00875f", "marker": "o"},
        "best baseline": {"color": GREY, "marker": "s", "ms": 4},
        "the paper's method": {"color": MEASURED_COLOUR, "marker": "^"},
    }
    published_style = {"color": PUBLISHED_COLOUR, "marker": "D", "mfc": "none", "ls": ""}
    signals = build_leaderboard().groupby("signal", sort=False)
    figure = Panels(signals.ngroups, 0.9 + 0.27 * signals.size().max())
    for axis, (signal, rows) in zip(figure.panels, signals, strict=True):
        y = np.arange(len(rows))
        for offset, (column, style) in zip((-0.22, 0, 0.22), styles.items(), strict=True):
            intervals = get_intervals(rows[column])
            if intervals.value.notna().any():
                axis.hlines(y + offset, intervals.low, intervals.high, color=style["color"], lw=1)
                axis.plot(intervals.value, y + offset, ls="", **style)
                figure.add_legend_entry(column.capitalize(), **style)
        if rows.published.notna().any():
            axis.plot(rows.published, y + 0.3, **published_style)
            figure.add_legend_entry("Published by others", **published_style)
        axis.set_yticks(y, [label.replace(", ", ",\n") for label in rows.name])
        axis.set_yticks(y[1:] - 0.5, minor=True)
        axis.tick_params(axis="y", which="both", length=0)
        axis.grid(axis="y", which="minor", color=LIGHT_GREY, lw=0.5)
        xlabel = "score (m)" if signal == "Traces" else "mean error (m)"
        axis.set(xlabel=xlabel, xlim=(0, None), ylim=(len(rows) - 0.5, -0.5))
        if axis.get_xlim()[1] > 30 * (min_error_m := get_values(rows.ours).min()) > 0:
            axis.set(xlim=(min_error_m / 3, None), xscale="log", xlabel=f"{xlabel}, log scale")
            axis.xaxis.set_major_formatter("{x:g}")
        set_title(axis, signal)
    return figure.add_legend()


report.show_exhibit("leaderboard-figure", plot_leaderboard)

# %% [markdown]
# ## The main claims: published, and as we measured them
#
# The rows of results.csv whose `metric` is `claim` test a direction, and those with `size` test a
# published effect size. Each was computed as in the worked example. `select_lines` picks a claim's
# rows, and the figure is drawn in inches from its top left corner.


# %% tags=["figure"]
run = report.run
outcomes = {dataset.subject.name: dataset.outcomes for dataset in run.datasets}


def label_line(dataset, protocol):
    """Return the dataset's name, with * at the paper's parameter count, and any other protocol."""
    if protocol == "primary":
        return "primary test"
    base_dataset = outcomes[dataset].subject.paper_size_of
    name = f"{base_dataset}*" if base_dataset else dataset
    is_headline = protocol == outcomes[dataset].headline
    return name if is_headline else f"{name}, {get_protocol_label(protocol)}"


def select_lines(paper, claim, is_brief):
    """Return the test to plot, and a row for each result on public data, primary test first.

    If `is_brief`, a claim keeps only its primary test, the datasets that this pools, and any other
    test whose whole interval is against the claim.
    """
    datasets = [dataset_outcomes.subject for dataset_outcomes in outcomes.values()]
    verdicts = select_verdicts(paper, claim, run.numbers.rows.values(), datasets)
    rows = [verdicts.primary_row, verdicts.effect_size_row, *verdicts.supporting_rows]
    rows = pd.DataFrame([row for row in rows if row and row.verdict in MEASURED_VERDICTS])
    if rows.empty:
        return None, rows
    lines = rows[rows.metric == "claim"].merge(
        rows[rows.metric == "size"], "left", ["dataset", "protocol"], suffixes=("", "_size")
    )
    lines["is_primary"] = lines.protocol == "primary"
    pooled_tests = [
        (name, evidence.protocol)
        for name, dataset_outcomes in outcomes.items()
        for evidence in filter(claim.is_primary, list_evidence(dataset_outcomes))
    ]
    lines["is_pooled"] = pd.MultiIndex.from_frame(lines[["dataset", "protocol"]]).isin(pooled_tests)
    test = claim.tests["claim"]
    is_against = lines.high < test.threshold if test.expects_above else lines.low > test.threshold
    if is_brief and lines.is_primary.any():
        lines = lines[lines.is_primary | lines.is_pooled | is_against]
    lines = lines.assign(direction_value=lines.value, source="threshold")
    if lines.low_size.notna().any():
        test = claim.tests["size"]
        lines = lines.assign(
            value=lines.value_size, low=lines.low_size, high=lines.high_size, source="the paper"
        )
    is_deciding = (lines.is_primary | lines.is_pooled) & lines.direction_value.notna()
    lines = lines[lines.low.notna() | lines.verdict.isin(DECIDED_VERDICTS) | is_deciding]
    lines["label"] = list(map(label_line, lines.dataset, lines.protocol, strict=True))
    return test, lines.sort_values(
        ["is_primary", "is_pooled", "label"], ascending=[False, False, True]
    )


# %% tags=["figure"]
LINE_IN, MARGIN_IN = 0.145, 0.08
SYMBOLS = {
    "supported": ("✔", "#006b4c"),
    "contradicted": ("✘", "#b8151f"),
    "inconclusive": ("?", GREY),
    "no verdict": ("\N{EN DASH}", GREY),
}
# A paper's column: its width, the range of its plot, the x of its values, and of its two verdicts.
WIDE = {"width": 5.0, "plot": (1.62, 3.3), "value": 3.95, "direction": 4.27, "size": 4.76}
NARROW = {
    "width": PHONE_WIDTH_IN,
    "plot": (1.5, 2.38),
    "value": 3.0,
    "direction": 3.11,
    "size": 3.41,
}


def format_quantity(value, unit):
    if unit == "share":
        return str(NumericCell(value, format_spec=".0%"))
    format_spec = ".3f" if 0 < abs(value) < 0.01 else ".2f"
    return f"{NumericCell(value, format_spec=format_spec)} {unit}".rstrip()


def draw_text(axis, x, y, text, **style):
    axis.text(x, y, text, **{"size": 8.5, "color": TEXT_COLOUR, "va": "center"} | style)


def compute_limits(test, lines):
    """Return a range with zero, the threshold and the intervals, unless those are very wide."""
    bounds = np.nan_to_num([0, test.threshold, *lines.low, *lines.high])
    if test.threshold:
        bounds = bounds.clip(-3 * abs(test.threshold), 5 * abs(test.threshold))
    primary = lines[lines.is_primary]
    bounds = np.nan_to_num([*bounds, *primary.low, *primary.high])
    margin = 0.08 * np.ptp(bounds) or 1
    return bounds.min() - margin, bounds.max() + margin


def draw_claim(axis, layout, y, claim, test, lines):
    """Draw a claim's text, threshold, intervals, verdicts and scale, and return the y below."""
    axis.hlines(y, MARGIN_IN, layout["width"] - MARGIN_IN, color=LIGHT_GREY, lw=0.6)
    for text in textwrap.wrap(claim.words, int((layout["width"] - 2 * MARGIN_IN) / 0.064)):
        draw_text(axis, MARGIN_IN, (y := y + LINE_IN) - 0.02, text)
    if lines.empty:
        reason = "cannot be tested" if claim.untestable else "not measured on a real dataset"
        draw_text(axis, 2 * MARGIN_IN, y + LINE_IN, reason, color=GREY)
        return y + 1.7 * LINE_IN

    limits, top = compute_limits(test, lines), y + LINE_IN / 2

    def to_x(values):
        return np.interp(values, limits, layout["plot"])

    if test.threshold:
        text = f"{'≥' if test.expects_above else '≤'} {format_quantity(test.threshold, test.unit)}"
        draw_text(
            axis, 2 * MARGIN_IN, y := y + LINE_IN, lines.source.iloc[0], color=PUBLISHED_COLOUR
        )
        draw_text(axis, layout["value"], y, text, ha="right", color=PUBLISHED_COLOUR)
        axis.plot(to_x(test.threshold), y, "D", ms=5, color=PUBLISHED_COLOUR)
    lines = lines.assign(y=y + LINE_IN * np.arange(1, len(lines) + 1))
    plotted = lines.dropna(subset="low")
    axis.hlines(plotted.y, to_x(plotted.low), to_x(plotted.high), color=MEASURED_COLOUR, lw=1.3)
    for marker, x, mask in (
        ("o", plotted.value, plotted.value.between(*limits)),
        ("<", plotted.low, plotted.low < limits[0]),
        (">", plotted.high, plotted.high > limits[1]),
    ):
        if mask.any():
            axis.plot(to_x(x[mask]), plotted.y[mask], marker, ms=4, color=MEASURED_COLOUR)
    for line in lines.itertuples():
        weight = "bold" if line.is_primary else "normal"
        # Without an interval, the errors are too small for a relative reduction.
        quantity = (
            (line.direction_value, claim.unit) if np.isnan(line.low) else (line.value, test.unit)
        )
        draw_text(axis, 2 * MARGIN_IN, line.y, line.label, color=MEASURED_COLOUR, weight=weight)
        draw_text(
            axis, layout["value"], line.y, format_quantity(*quantity), ha="right", weight=weight
        )
        for column, verdict in (("direction", line.verdict), ("size", line.verdict_size)):
            if verdict in SYMBOLS:
                symbol, colour = SYMBOLS[verdict]
                colour = colour if line.is_primary else GREY
                draw_text(axis, layout[column], line.y, symbol, ha="center", color=colour)

    bottom = lines.y.max() + LINE_IN / 2
    claimed_range = to_x(test.threshold), layout["plot"][test.expects_above]
    axis.fill_betweenx((top, bottom), *claimed_range, color=CLAIMED_COLOUR, lw=0, zorder=0)
    ticks = MaxNLocator(5 if layout is WIDE else 2, steps=[1, 2, 5, 10]).tick_values(*limits)
    ticks = ticks[(ticks >= limits[0]) & (ticks <= limits[1])].round(9)
    if len(ticks) > 2 and np.diff(to_x(ticks)).min() < 0.36:  # the labels would touch
        ticks = ticks[np.round(ticks / (ticks[1] - ticks[0])) % 2 == 0]
    axis.hlines(bottom, *layout["plot"], color=GREY, lw=0.7)
    axis.vlines(to_x(ticks), np.where(ticks, bottom, top), bottom + 0.03, color=GREY, lw=0.7)
    for tick in ticks:
        text = f"{100 * tick:g}%" if test.unit == "share" else f"{tick:g} {test.unit}"
        text = text.strip().replace("-", "\N{MINUS SIGN}") if tick else "0"
        draw_text(axis, to_x(tick), bottom + 0.1, text, ha="center", color=GREY, size=7.5)
    return bottom + 0.2


def draw_claims(claims_by_paper, layout):
    """Draw a column for each paper: two abreast in the wide layout, and otherwise stacked."""
    column_count = min(2 if layout is WIDE else 1, len(claims_by_paper))
    figure, bottom = LegendFigure(column_count * layout["width"], 1), 0
    figure.set_layout_engine(None)
    for index, (title, claims) in enumerate(claims_by_paper.items()):
        if index % column_count == 0:
            top = bottom + 0.17
        axis = figure.add_axes((index % column_count / column_count, 0, 1 / column_count, 1))
        draw_text(axis, MARGIN_IN, top, title, size=10.5, weight="bold")
        note_style = {"color": GREY, "linespacing": 0.9}
        if any("*" in label for *_, lines in claims for label in lines.get("label", ())):
            draw_text(
                axis, layout["plot"][0], top, "* at the paper's\nparameter count", **note_style
            )
        direction_text = "direction" if layout is WIDE else "dir."
        draw_text(axis, layout["direction"], top, direction_text, ha="center", **note_style)
        draw_text(axis, layout["size"], top, "effect\nsize", ha="center", **note_style)
        y = top + 0.15
        for claim, test, lines in claims:
            y = draw_claim(axis, layout, y, claim, test, lines)
        bottom = max(bottom, y)
    figure.set_figheight(height := bottom + (0.3 if column_count > 1 else 0.9))
    for axis in figure.axes:
        axis.set(xlim=(0, layout["width"]), ylim=(height, 0))
        axis.set_axis_off()

    figure.add_legend_entry("ours, with 95% interval", color=MEASURED_COLOUR, marker="o", ms=4)
    figure.add_legend_entry("as the paper says", color=CLAIMED_COLOUR, lw=8, solid_capstyle="butt")
    for verdict, (symbol, colour) in SYMBOLS.items():
        outline = TextPath((0, 0), symbol)
        marker = outline.transformed(
            Affine2D().translate(*-outline.get_extents().corners().mean(0))
        )
        figure.add_legend_entry(verdict, color=colour, marker=marker, ms=6, mew=0, ls="")
    handles, legend_column_count = figure.legend_handles, 6 if column_count > 1 else 2
    figure.legend(
        handles.values(), handles, loc="lower center", ncols=legend_column_count, fontsize=8.5
    )
    return figure


def plot_claims(is_brief):
    claims_by_paper = {}
    for paper in (entry.paper for entry in find_papers()):
        claims = [claim for claim in paper.claims if claim.main and is_brief] or paper.claims
        claims = [(claim, *select_lines(paper, claim, is_brief)) for claim in claims]
        if any(len(lines) for *_, lines in claims):
            claims_by_paper[paper.title] = claims
    if not claims_by_paper:
        raise EmptyExhibitError("No claim was judged on a public real dataset in this run.")
    figure = draw_claims(claims_by_paper, WIDE)
    figure.build_narrow_figure = lambda: draw_claims(claims_by_paper, NARROW)
    return figure


report.show_exhibit("claims-figure", plot_claims, True)

# %% [markdown]
# ## Every claim: published, and as we measured it

# %% tags=["figure"]
report.show_exhibit("claims-figure-all", plot_claims, False)

# %% [markdown]
# ## Null controls: a model against itself


# %%
def build_null_control_table():
    reason = "No dataset of this run has the experiment `null-control`."
    controls = require_rows(results[results.metric == "null_control"], reason)
    headings = {"method": "control", "cell": "difference", "verdict": "outcome"}
    table = controls[["method", "dataset", "protocol", "cell", "verdict", "note"]]
    return report.make_table(
        table.rename(columns=headings), ["control"], formats={"difference": ".3f"}
    )


report.show_exhibit("null-control-table", build_null_control_table)
