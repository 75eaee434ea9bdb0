"""The panels of a trace plot: each has one floor's plan, a scale bar and a north arrow."""

import math
import warnings
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import shapely
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PatchCollection
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from matplotlib.transforms import Affine2D, BboxTransformTo, ScaledTranslation
from shapely.plotting import patch_from_polygon

from indoorlab.traces.io.frames import SiteFrame
from indoorlab.traces.maps.drawing import Drawing
from indoorlab.traces.model.floor_model import FloorModel
from indoorlab.traces.model.multi_site_model import MultiSiteModel

MAX_PANELS = 24
_HALO = [withStroke(linewidth=3, foreground="white")]
_FIGURE_WIDTH_IN, _MAX_PANEL_HEIGHT_IN = 13.0, 8.0
_PANEL_PADDING_IN, _LEGEND_HEIGHT_IN = 0.7, 0.9
_MIN_MARGIN_M, _MARGIN_FRACTION = 8.0, 0.08
_IMAGE_OPACITY = 0.55  # so that paths stay visible on black walls
_ALIGNMENT_TOLERANCE = 0.02  # the sine of the largest rotation of an image that keeps the axes


@dataclass(frozen=True)
class FloorView:
    """A floor as it is drawn: seen from above, with its plan's image upright if it has one.

    View coordinates are metres to the right and up.
    """

    site_name: str
    floor: FloorModel
    frame: SiteFrame
    drawing: Drawing

    @classmethod
    def list_floors(cls, model: MultiSiteModel) -> list[FloorView]:
        """Return a view of every floor of `model`, by site and from the top floor down."""
        return [
            cls(name, floor, model.get_frame(name), model.get_drawing(name, floor.level))
            for name, site in model.sites.items()
            for floor in sorted(site.floors, key=lambda floor: -floor.level)
        ]

    @cached_property
    def matrix(self) -> np.ndarray:
        """The orthogonal matrix (2, 2) from the ground truth's frame to the view's."""
        if not self.drawing.image:
            return np.diag([1, np.sign(np.linalg.det(self.frame.get_matrix(self.floor.level)))])
        left, _, right = np.linalg.svd(self.drawing.image.affine[:, :2] * [1, -1])
        matrix = (left @ right).T
        return matrix.round() if abs(matrix[0, 1]) < _ALIGNMENT_TOLERANCE else matrix

    def convert_truth(self, xy: np.ndarray) -> np.ndarray:
        """Convert rows of `xy` from the ground truth's frame to the view's."""
        return xy @ self.matrix.T

    def convert_north_up(self, xy: np.ndarray) -> np.ndarray:
        """Convert rows of `xy` from the model's frame to the view's."""
        return self.convert_truth(xy @ self.frame.get_matrix(self.floor.level))

    @cached_property
    def survey_paths(self) -> list[np.ndarray]:
        """The line through the waypoints of each survey walk, in the view's frame."""
        arrays = self.floor.arrays
        path_starts = np.flatnonzero(np.diff(arrays["waypoint_walk"])) + 1
        return np.split(self.convert_north_up(arrays["waypoint_xy"]), path_starts)


def limit_panels(views: list[FloorView]) -> list[FloorView]:
    """Return the first `MAX_PANELS` of `views`, with a warning if there are more."""
    if len(views) > MAX_PANELS:
        warnings.warn(f"the plot shows the first {MAX_PANELS} of {len(views)} floors", stacklevel=2)
    return views[:MAX_PANELS]


def create_panels(views: list[FloorView], points: list[np.ndarray]) -> tuple[Figure, list[Axes]]:
    """Return a figure with the plan of each of `views` in a panel, all at one scale.

    `points` has the view coordinates (n, 2) that each panel must show.
    """
    bounds = np.array([[xy.min(axis=0), xy.max(axis=0)] for xy in points])  # (panels, 2, 2)
    sizes_m = bounds[:, 1] - bounds[:, 0]
    common_bounds = np.array([bounds[:, 0].min(axis=0), bounds[:, 1].max(axis=0)])
    if (np.ptp(common_bounds, axis=0) < 2 * sizes_m.max(axis=0)).all():
        bounds[:] = common_bounds  # the floors line up, so their panels do too
    size_m = np.ptp(bounds, axis=1).max(axis=0)
    size_m += 2 * max(_MIN_MARGIN_M, _MARGIN_FRACTION * size_m.max())
    size_m = np.maximum(size_m, size_m.max() / 4)
    aspect_ratio = size_m[1] / size_m[0]
    column_count = min(max(1, math.floor(math.sqrt(len(views) * aspect_ratio) + 0.4)), len(views))
    row_count = math.ceil(len(views) / column_count)
    width_in = _FIGURE_WIDTH_IN / column_count - _PANEL_PADDING_IN
    height_in = min(width_in * aspect_ratio, _MAX_PANEL_HEIGHT_IN)
    size_m[0] = size_m[1] * width_in / height_in
    figure_height_in = row_count * (height_in + _PANEL_PADDING_IN) + _LEGEND_HEIGHT_IN
    figure = Figure((_FIGURE_WIDTH_IN, figure_height_in), layout="constrained")
    panels = []
    for index, (view, centre) in enumerate(zip(views, bounds.mean(axis=1), strict=True)):
        panels.append(axes := figure.add_subplot(row_count, column_count, index + 1))
        _draw_plan(axes, view)
        (left, bottom), (right, top) = centre - size_m / 2, centre + size_m / 2
        axes.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
        _label_axes(axes, view)
        _draw_scale_bar(axes, size_m[0])
        _draw_north_arrow(axes, view.convert_north_up(np.array([0.0, 1.0])))
    return figure, panels


def set_panel_title(axes: Axes, view: FloorView, has_several_sites: bool, summary: str) -> None:
    site_prefix = f"{view.site_name}, " if has_several_sites else ""
    title = f"{site_prefix}floor {view.floor.name}: {summary}"
    axes.set_title(title, loc="left", fontsize=10, parse_math=False)


def add_legend(figure: Figure, handles: dict[str, Artist]) -> None:
    """Add a legend below the panels, with the keys of `handles` as plain text."""
    column_count = max(1, min(len(handles), 130 // (8 + max(map(len, handles)))))
    legend = figure.legend(
        list(handles.values()),
        list(handles),
        loc="outside lower center",
        ncols=column_count,
        frameon=False,
    )
    for text in legend.get_texts():
        text.set_parse_math(False)


def _draw_plan(axes: Axes, view: FloorView) -> None:
    """Draw the user's plan, or else the plan that came with the floor's traces."""
    shapes = shapely.transform(shapely.get_parts(view.drawing.shapes), view.convert_truth)
    if image := view.drawing.image:
        height, width = image.pixels.shape[:2]
        transform = Affine2D(np.vstack([view.matrix @ image.affine, [0, 0, 1]]))
        faded_pixels = 255 - (_IMAGE_OPACITY * (255 - image.pixels)).astype(np.uint8)
        axes.imshow(
            faded_pixels, extent=(0, width, height, 0), transform=transform + axes.transData
        )
    elif not len(shapes) and not (plan := view.floor.plan).is_fallback:
        parts = shapely.get_parts([plan.outline.boundary, plan.shops])
        shapes = shapely.transform(parts, view.convert_north_up)
    dimensions = shapely.get_dimensions(shapes)
    rooms = [patch_from_polygon(room) for room in shapes[dimensions == 2] if not room.is_empty]
    walls = list(map(shapely.get_coordinates, shapes[dimensions == 1]))
    axes.add_collection(PatchCollection(rooms, facecolor=("k", 0.08), edgecolor="0.55", lw=0.6))
    axes.add_collection(LineCollection(walls, color="0.4", lw=1, zorder=1))


def _label_axes(axes: Axes, view: FloorView) -> None:
    """Show the ground truth's coordinates on the axes, unless the view is rotated from them."""
    if view.matrix[0, 1]:
        axes.set(xticks=[], yticks=[])
        return
    for axis, name, sign in zip((axes.xaxis, axes.yaxis), "xy", np.diag(view.matrix), strict=True):
        axis.set_major_formatter(partial(_format_tick, sign))
        axis.set_label_text(f"{name} (m)", fontsize=8)
    axes.tick_params(labelsize=8)


def _format_tick(sign: float, value: float, _position: float) -> str:
    return f"{sign * value + 0:.10g}"  # adding 0 turns -0.0 into 0.0


def _draw_scale_bar(axes: Axes, width_m: float) -> None:
    decade_m = 10 ** math.floor(math.log10(width_m / 6))
    length_m = max(factor * decade_m for factor in (1, 2, 5) if factor * decade_m <= width_m / 6)
    end = 0.02 + length_m / width_m
    axes.plot([0.02, end], [0.04, 0.04], "k", lw=3, solid_capstyle="butt", transform=axes.transAxes)
    label = f"{length_m:g} m"
    axes.text(end + 0.01, 0.04, label, va="center", path_effects=_HALO, transform=axes.transAxes)


def _draw_north_arrow(axes: Axes, direction: np.ndarray) -> None:
    """Draw an arrow along the unit vector `direction`, in the top right corner."""
    # Inches from a point that is inset from the corner.
    transform = (
        Affine2D().translate(-0.35, -0.35)
        + axes.figure.dpi_scale_trans
        + ScaledTranslation(1, 1, BboxTransformTo(axes.bbox))
    )
    axes.annotate(
        "N",
        tuple(-0.2 * direction),
        tuple(0.22 * direction),
        xycoords=transform,
        arrowprops={"arrowstyle": "<|-", "color": "k"},
        ha="center",
        va="center",
        path_effects=_HALO,
    )
