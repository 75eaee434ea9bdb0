"""The shared parts of figures: panels that stack on narrow screens, and each method's style."""

import math
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

PlotKwargs = dict[str, Any]  # keyword arguments for matplotlib
TEXT_COLOUR, GREY, LIGHT_GREY, BAND_COLOUR = "#222222", "#6b6b6b", "#dcdcdc", "#f6e3b4"
PHONE_WIDTH_IN = 3.6  # the widest figure that a phone shows without shrinking its labels
_MAX_WIDTH_IN = 9.6
_TITLE_WRAP_WIDTH = 40
_CHARACTER_WIDTH_IN, _LEGEND_HANDLE_IN, _LEGEND_LINE_IN = 0.068, 0.55, 0.2


@dataclass(frozen=True)
class LineStyle:
    """A line's style. Dashes and markers vary with colour, so lines differ in greyscale too."""

    colour: str
    dashes: Any
    marker: str
    width: float = 1.3

    @property
    def plot_kwargs(self) -> PlotKwargs:
        return {"color": self.colour, "ls": self.dashes, "marker": self.marker, "lw": self.width}


DOTTED, DASHED, DASH_DOT = (0, (1, 1.5)), (0, (4, 1.5)), (0, (5, 1.5, 1, 1.5))
# These names are reserved, so a plugin model never gets one of these styles.
_METHOD_STYLES = {
    "centre": LineStyle(GREY, DOTTED, "x"),
    "knn": LineStyle("#d98c00", DASHED, "o"),
    "wknn": LineStyle("#7a4510", DASH_DOT, "p"),
    "forest": LineStyle("#8a9a00", DOTTED, "<"),
    "cnn1d": LineStyle("#d45fa8", DASH_DOT, "v"),
    "confi": LineStyle("#5b3a94", DOTTED, "^"),
    "mhsa": LineStyle("#35a7dc", DASHED, "s"),
    "mhsa-ec": LineStyle("#004c99", "-", "D"),
    "robust": LineStyle("#00875f", "-", "P"),
}
BASELINE_STYLES = tuple(
    _METHOD_STYLES[name] for name in ("robust", "mhsa", "confi", "knn", "cnn1d", "wknn")
)
_EXTRA_COLOURS = ("#c8102e", "#000000", "#00a5a5", "#8f00ff", "#ff6f61")
_EXTRA_MARKERS = ("X", "*", ">", "h", "d", "8")


class LegendFigure(Figure):
    """A figure with one legend above it, and optionally a second layout for narrow screens.

    `width` and `height` are in inches, and exclude the legend.
    """

    def __init__(self, width: float, height: float) -> None:
        super().__init__((width, height), layout="constrained")
        self.legend_handles: dict[str, Artist] = {}  # by label
        self.build_narrow_figure: Callable[[], Figure] | None = None

    def add_legend_entry(self, label: str, **line_kwargs: Any) -> None:
        """Register a line with matplotlib's `line_kwargs` as `label`, unless that label exists."""
        self.legend_handles.setdefault(label, Line2D([], [], **line_kwargs))

    def add_legend(self) -> LegendFigure:
        """Draw the legend, increase the figure's height to fit it, and return the figure."""
        if self.legend_handles:
            max_label_length = max(map(len, self.legend_handles))
            entry_width_in = _LEGEND_HANDLE_IN + _CHARACTER_WIDTH_IN * max_label_length
            max_column_count = max(1, int(self.get_figwidth() / entry_width_in))
            row_count = math.ceil(len(self.legend_handles) / max_column_count)
            self.set_figheight(self.get_figheight() + _LEGEND_LINE_IN * row_count + 0.1)
            legend = self.legend(
                self.legend_handles.values(),
                ["-"] * len(self.legend_handles),  # matplotlib drops a label that starts with _
                loc="outside upper center",
                ncols=math.ceil(len(self.legend_handles) / row_count),
            )
            for text, label in zip(legend.get_texts(), self.legend_handles, strict=True):
                text.set_text(label)
        return self


class Panels(LegendFigure):
    """A grid of equal axes, `panels`, which are stacked in one column on narrow screens.

    Args:
        panel_count: The number of axes.
        height: The height of one panel in inches.
        column_count: The maximum number of panels in a row.
        width: The width of one panel in inches, which is reduced if a row would exceed 9.6 inches.
    """

    def __init__(
        self,
        panel_count: int,
        height: float = 2.6,
        column_count: int = 3,
        width: float = PHONE_WIDTH_IN,
    ) -> None:
        row_count = math.ceil(panel_count / column_count)
        column_count = (
            math.ceil(panel_count / row_count) if panel_count % column_count else column_count
        )
        super().__init__(min(column_count * width, _MAX_WIDTH_IN), row_count * height)
        self.panel_height, self.extra_names = height, list[str]()
        self.panels = [
            self.add_subplot(row_count, column_count, index + 1) for index in range(panel_count)
        ]
        self.build_narrow_figure = (
            self._stack_panels if self.get_figwidth() > PHONE_WIDTH_IN else None
        )

    def get_method_style(self, method: str) -> LineStyle:
        """Return the fixed style of the built-in CSI method `method`, or else an extra style."""
        return _METHOD_STYLES.get(method) or self.assign_extra_style(method)

    def assign_extra_style(self, name: str) -> LineStyle:
        """Return the style of `name` in this figure, assigning the next unused one if needed."""
        if name not in self.extra_names:
            self.extra_names.append(name)
        index = self.extra_names.index(name)
        colour = _EXTRA_COLOURS[index % len(_EXTRA_COLOURS)]
        return LineStyle(colour, "-", _EXTRA_MARKERS[index % len(_EXTRA_MARKERS)], 2.0)

    def _stack_panels(self) -> Figure:
        grid_spec = self.add_gridspec(len(self.panels), 1)
        for index, axis in enumerate(self.panels):
            axis.set_subplotspec(grid_spec[index])
        self.legends.clear()
        self.set_size_inches(PHONE_WIDTH_IN, len(self.panels) * self.panel_height)
        self.set_layout_engine("constrained")
        return self.add_legend()


def set_title(axis: Axes, *lines: str) -> None:
    """Set the title of `axis` to `lines`, each wrapped at 40 characters."""
    wrapped_lines = (
        textwrap.fill(line, _TITLE_WRAP_WIDTH, break_on_hyphens=False) for line in lines
    )
    axis.set_title("\n".join(wrapped_lines))


def plot_with_intervals(
    axis: Axes, x: ArrayLike, intervals: pd.DataFrame, style: LineStyle
) -> None:
    """Plot the column `value` of `intervals` against `x`, with bars from `low` to `high`."""
    axis.vlines(x, intervals["low"], intervals["high"], color=style.colour, lw=0.8)
    axis.plot(x, intervals["value"].to_numpy(), **style.plot_kwargs)
