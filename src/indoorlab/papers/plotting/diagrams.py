"""The style of block diagrams and of attention maps."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.ticker import NullLocator

from indoorlab.papers.plotting import (
    PHONE_WIDTH_IN,
    TEXT_COLOUR,
    LegendFigure,
    PlotKwargs,
    set_title,
)

Boxes = dict[tuple[float, float], str]  # labels by (column, row), from the top left
_ROW_HEIGHT_IN, _BOX_FONT_SIZE_PT = 0.8, 8
_HEATMAP_KWARGS: PlotKwargs = {"aspect": "auto", "interpolation": "nearest"}
# The minimum half-range of a colour scale, so that rounding noise is not drawn as structure.
_MIN_COLOUR_RATIO = 1.01


def draw_block_diagram(heading: str, boxes: Boxes, arrows: list[tuple[int, int]]) -> LegendFigure:
    """Draw `boxes`, connected by `arrows`, which are (start, end) indices into `boxes`.

    The diagram runs from top to bottom, so that one layout fits both a page and a phone.
    """
    positions = list(boxes)
    column_count, row_count = np.max(positions, axis=0) + 1
    figure = LegendFigure(PHONE_WIDTH_IN, _ROW_HEIGHT_IN * row_count + 0.3)
    axis = figure.subplots()
    box_style = {"boxstyle": "round,pad=0.4", "fc": "#eef3f8", "ec": TEXT_COLOUR}
    texts = [
        axis.text(*xy, text, ha="center", va="center", bbox=box_style, size=_BOX_FONT_SIZE_PT)
        for xy, text in boxes.items()
    ]
    for start_index, end_index in arrows:
        end_patches = {
            "patchA": texts[start_index].get_bbox_patch(),
            "patchB": texts[end_index].get_bbox_patch(),
        }
        arrow_style = {"arrowstyle": "->", "color": TEXT_COLOUR, **end_patches}
        arrow = axis.annotate(
            "", positions[end_index], positions[start_index], arrowprops=arrow_style
        )
        arrow.set_in_layout(False)
    axis.set(xlim=(-0.5, column_count - 0.5), ylim=(row_count - 0.5, -0.5))
    axis.set_axis_off()
    set_title(axis, heading)
    return figure


def label_heatmap(axis: Axes, *title_lines: str) -> None:
    """Label `axis` as a map between subcarriers."""
    axis.set(xlabel="input subcarrier", ylabel="output subcarrier")
    axis.spines[:].set_visible(True)
    set_title(axis, *title_lines)


def plot_attention(axis: Axes, weights: np.ndarray, *title_lines: str) -> None:
    """Plot `weights` on a logarithmic colour scale of their own, with white at uniform weight."""
    max_ratio = max(_MIN_COLOUR_RATIO, weights.max(), 1 / np.quantile(weights, 0.05))
    image = axis.imshow(weights, "PuOr_r", LogNorm(1 / max_ratio, max_ratio), **_HEATMAP_KWARGS)
    colour_bar = axis.figure.colorbar(
        image, axis.inset_axes((1.04, 0, 0.05, 1)), label="weight / uniform weight"
    )
    colour_bar.set_ticks(
        [1 / max_ratio, 1, max_ratio], labels=[f"{1 / max_ratio:.2f}", "1", f"{max_ratio:.2f}"]
    )
    colour_bar.ax.yaxis.set_minor_locator(NullLocator())
    label_heatmap(axis, *title_lines)
