"""The style of error distributions: empirical CDFs, and quantile ranges that cannot overlap."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from indoorlab.papers.plotting import LIGHT_GREY, TEXT_COLOUR, LineStyle, Panels, PlotKwargs

_CURVE_POINT_COUNT, _MARKER_COUNT = 400, 5  # along one curve
_MIN_AXIS_LENGTH_M = 0.1
_ZOOM_EXACT_FRACTION = 0.5
_PUBLISHED_STYLE: PlotKwargs = {
    "color": TEXT_COLOUR,
    "ls": "",
    "marker": "o",
    "mfc": "none",
    "ms": 7,
}


def style_cdfs(
    panels: Panels,
    axis: Axes,
    styles: Mapping[str, LineStyle],
    sample_label: str,
    max_quantile: float = 1.0,
) -> None:
    """Restyle the curves that `seaborn.ecdfplot` drew on `axis`, and add them to the legend.

    Each curve is resampled, which keeps the PDF small. Markers are staggered, so that coinciding
    curves remain visible.

    Args:
        panels: The figure of `axis`.
        axis: Axes with only the curves.
        styles: The style of each curve by its label, in the order of `hue_order`.
        sample_label: What the y axis counts, such as "packets".
        max_quantile: The x axis extends until every curve reaches this.
    """
    lines = list(axis.lines)[::-1]  # seaborn draws the last level of `hue_order` first
    steps = [np.array(line.get_data(), float) for line in lines]  # each starts at (-inf, 0)
    max_error_m = max(
        _MIN_AXIS_LENGTH_M,
        *(errors[np.argmax(cdf >= max_quantile - 1e-9)] for errors, cdf in steps),
    )
    x = np.linspace(0, max_error_m, _CURVE_POINT_COUNT)
    cdfs = [cdf[np.searchsorted(errors, x, "right") - 1] for errors, cdf in steps]
    marker_stride = _CURVE_POINT_COUNT // _MARKER_COUNT
    for index, (line, cdf, (label, style)) in enumerate(
        zip(lines, cdfs, styles.items(), strict=True)
    ):
        marker_offset = int((index + 0.5) * marker_stride / len(lines))
        line.set(data=(x, cdf), drawstyle="default", markevery=(marker_offset, marker_stride))
        line.set(**style.plot_kwargs)
        panels.add_legend_entry(label, **style.plot_kwargs)
    # If most predictions of every method are exact, the curves differ only near 100%, so zoom in.
    exact_fraction = min(cdf[0] for cdf in cdfs)
    y_min = (
        math.floor(exact_fraction * 20 - 1e-9) / 20 if exact_fraction > _ZOOM_EXACT_FRACTION else 0
    )
    axis.set(
        xlabel="error (m)", ylabel=f"{sample_label} within that error", xlim=(0, max_error_m * 1.02)
    )
    axis.set_ylim(y_min, 1 + 0.03 * (1 - y_min))
    axis.locator_params(axis="y", nbins=6, steps=[1, 2, 5, 10])
    axis.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))


def plot_error_ranges(
    panels: Panels, axis: Axes, ranges: pd.DataFrame, styles: Mapping[str, LineStyle]
) -> None:
    """Plot a line for each row of `ranges`, which `styles` labels in the same order.

    `ranges` has the columns `median`, `p90` and `maximum`, and optionally `published_maximum`.
    """
    for y, (row, style) in enumerate(zip(ranges.to_dict("records"), styles.values(), strict=True)):
        colour = style.colour
        axis.plot([0, row["maximum"]], [y, y], color=colour, lw=1, marker="|", ms=8, markevery=[1])
        axis.plot([0, row["p90"]], [y, y], color=colour, lw=5, alpha=0.4, solid_capstyle="butt")
        axis.plot(row["median"], y, color=colour, marker=style.marker, ms=6, clip_on=False)
        if not math.isnan(row.get("published_maximum", math.nan)):
            axis.plot(row["published_maximum"], y, **_PUBLISHED_STYLE)
            panels.add_legend_entry("Published maximum", **_PUBLISHED_STYLE)
    axis.set_yticks(range(len(styles)), list(styles))
    axis.tick_params(axis="y", length=0, pad=7)
    axis.grid(axis="x", color=LIGHT_GREY, lw=0.5)
    axis.set(xlabel="error (m)", ylim=(len(styles) - 0.5, -0.5))
    axis.set_xlim(0, max(_MIN_AXIS_LENGTH_M, axis.get_xlim()[1]))
    axis.set_title("median, 90th percentile\nand maximum")
