"""Plots of floor plans, and of errors at their positions."""

from collections.abc import Sequence

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.patches import Patch
from shapely.plotting import patch_from_polygon

from indoorlab.papers.plotting import GREY, PHONE_WIDTH_IN, TEXT_COLOUR, Panels, PlotKwargs
from indoorlab.traces.io.site import Floor

_CORRIDOR_COLOUR = "#e2e2e2"
_MIN_POLYGON_AREA_M2 = 1
_MIN_COLOUR_RANGE_M = 0.1
_WIDE_ASPECT_RATIO = 2  # the x extent divided by the y extent


def create_map_panels(position_sets: Sequence[np.ndarray], height: float) -> Panels:
    """Create a panel for each (n, 2) array in `position_sets`, given a panel `height` in inches.

    If every set is more than twice as wide as it is deep, each panel fills a row.
    """
    if all(
        x_extent > _WIDE_ASPECT_RATIO * y_extent
        for x_extent, y_extent in (np.ptp(xy, axis=0) for xy in position_sets)
    ):
        return Panels(len(position_sets), height - 0.5, column_count=1, width=2 * PHONE_WIDTH_IN)
    return Panels(len(position_sets), height, column_count=2)


def draw_floor_plan(
    figure: Panels, axis: Axes, floor: Floor, positions: np.ndarray, margin: float
) -> None:
    """Draw the corridors of `floor`, in a view of `positions` (n, 2) plus `margin` metres."""
    min_xy, max_xy = positions.min(axis=0) - margin, positions.max(axis=0) + margin
    if floor.plan:
        centre = (min_xy + max_xy) / 2
        half_extent = (max_xy - min_xy).max()  # larger than any panel's view
        view_box = shapely.box(*(centre - half_extent), *(centre + half_extent))
        for polygon in shapely.get_parts(floor.plan.corridors.intersection(view_box)):
            if polygon.area > _MIN_POLYGON_AREA_M2:
                patch = patch_from_polygon(
                    polygon, facecolor=_CORRIDOR_COLOUR, linewidth=0, zorder=0
                )
                axis.add_artist(patch).set_in_layout(False)  # so that it does not widen the view
        figure.legend_handles.setdefault("Corridor", Patch(color=_CORRIDOR_COLOUR))
        figure.legend_handles.setdefault("Shop or outside", Patch(fc="white", ec=GREY))
    axis.update_datalim([min_xy, max_xy])
    set_equal_scale(axis, 0)


def set_equal_scale(axis: Axes, margin: float) -> None:
    """Give x and y the same scale in metres. `margin` is a fraction of the data range."""
    axis.margins(margin)
    axis.set(xlabel="x (m)", ylabel="y (m)")
    axis.set_aspect("equal", adjustable="datalim")
    axis.locator_params(nbins=5)


def plot_error_maps(
    axes: Sequence[Axes],
    error_maps: Sequence[tuple[np.ndarray, np.ndarray]],
    max_marker_size: float,
) -> None:
    """Draw a scatter plot of errors on each of `axes`, with a common colour and size scale.

    Each of `error_maps` is a pair of positions (n, 2) and errors (n,), in metres. The largest error
    has the marker area `max_marker_size`, in square points.
    """
    max_error = max(_MIN_COLOUR_RANGE_M, *(errors.max() for _, errors in error_maps))
    for axis, (positions, errors) in zip(axes, error_maps, strict=True):
        sort_indices = errors.argsort()  # draws the largest errors on top
        sizes = max_marker_size * (0.15 + 0.85 * errors[sort_indices] / max_error)
        style: PlotKwargs = {
            "cmap": "YlOrRd",
            "norm": Normalize(0, max_error),
            "ec": TEXT_COLOUR,
            "lw": 0.3,
        }
        markers = axis.scatter(
            positions[sort_indices, 0],
            positions[sort_indices, 1],
            sizes,
            errors[sort_indices],
            **style,
        )
        axis.figure.colorbar(markers, axis.inset_axes((1.03, 0, 0.03, 1)), label="mean error (m)")
