"""The figure of a survey: its paths, and the areas where few of its walks scanned."""

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from scipy.spatial import KDTree

from indoorlab.api.trace_plots.panels import (
    FloorView,
    add_legend,
    create_panels,
    limit_panels,
    set_panel_title,
)
from indoorlab.traces.maps.raster import build_grid
from indoorlab.traces.model.multi_site_model import MultiSiteModel

COVERAGE_RADIUS_M = 4.0
_MARGIN_M = 2.0
_MAX_CELLS_PER_SIDE = 500
_MIN_SOLID_CONTRAST = 100  # out of 255
_PATH_COLOUR = "#0b4f8a"
# By the number of walks with a scan within the radius: none, or one.
_COVERAGE_COLOURS = [("#d7301f", 0.42), ("#fdb515", 0.42)]


def draw_survey(model: MultiSiteModel) -> Figure:
    """Return a figure with the paths and the coverage of each floor of `model`."""
    views = limit_panels(FloorView.list_floors(model))
    areas = list(map(compute_walkable_area, views))
    points = [
        np.vstack([shapely.get_coordinates(area), *view.survey_paths])
        for view, area in zip(views, areas, strict=True)
    ]
    figure, panels = create_panels(views, points)
    for axes, view, area in zip(panels, views, areas, strict=True):
        thin_fraction = _draw_coverage(axes, view, area)
        axes.add_collection(LineCollection(view.survey_paths, color=_PATH_COLOUR, lw=0.9))
        axes.plot(*np.vstack(view.survey_paths).T, ".", color=_PATH_COLOUR, ms=4)
        walk_count = len(view.survey_paths)
        summary = f"{walk_count} walk{'s' * (walk_count != 1)}, {thin_fraction:.0%} thinly covered"
        set_panel_title(axes, view, len(model.sites) > 1, summary)
    radius = f"within {COVERAGE_RADIUS_M:g} m"
    add_legend(
        figure,
        {
            "survey walks and waypoints": Line2D([], [], color=_PATH_COLOUR, lw=0.9, marker="."),
            f"no scan {radius}: walk here next": Patch(facecolor=_COVERAGE_COLOURS[0]),
            f"one walk's scans {radius}": Patch(facecolor=_COVERAGE_COLOURS[1]),
        },
    )
    return figure


def compute_walkable_area(view: FloorView) -> shapely.Geometry:
    """Return the area whose coverage is shown, in the view's frame.

    It is the plan's corridors or rooms, if it has any. Otherwise it is the part of the image
    around the waypoints, or else the convex hull of the waypoints and the walls.
    """
    plan = view.floor.plan
    if not plan.is_fallback and not plan.corridors.is_empty:
        return shapely.transform(plan.corridors, view.convert_north_up)
    waypoints = shapely.multipoints(np.vstack(view.survey_paths))
    shapes = shapely.transform(shapely.get_parts(view.drawing.shapes), view.convert_truth)
    if len(rooms := shapes[shapely.area(shapes) > 0]):
        return shapely.union_all(shapely.make_valid(rooms, method="structure"))
    if image := view.drawing.image:
        footprint = shapely.transform(image.footprint, view.convert_truth)
        area = waypoints.buffer(_MARGIN_M).envelope.intersection(footprint)
        return area if area.area else footprint
    return shapely.GeometryCollection([waypoints.buffer(_MARGIN_M), *shapes]).convex_hull


def _compute_solid_mask(view: FloorView, points: np.ndarray) -> np.ndarray:
    """Return the mask of the view's `points` where the image is much darker than on the paths."""
    if not (image := view.drawing.image):
        return np.zeros(len(points), bool)
    brightness, path_brightness = (
        image.sample_pixels(xy @ view.matrix).mean(axis=1)
        for xy in (points, np.vstack(view.survey_paths))
    )
    return brightness < np.median(path_brightness) - _MIN_SOLID_CONTRAST


def count_nearby_walks(view: FloorView, points: np.ndarray) -> np.ndarray:
    """Return the number of walks, up to two, with a scan near each of the view's `points`."""
    scan_positions = view.convert_north_up(view.floor.arrays["scan_xy"])
    scan_walks, counts = view.floor.arrays["scan_walk"], np.zeros(len(points), int)
    for walk_index in np.unique(scan_walks):
        thin_mask, tree = counts < 2, KDTree(scan_positions[scan_walks == walk_index])
        distances_m = tree.query(points[thin_mask], distance_upper_bound=COVERAGE_RADIUS_M)[0]
        counts[thin_mask] += np.isfinite(distances_m)
    return counts


def _draw_coverage(axes: Axes, view: FloorView, area: shapely.Geometry) -> float:
    """Shade the parts of `area` that fewer than two walks scanned, and return their fraction."""
    lower_bound, upper_bound = np.reshape(area.bounds, (2, 2))
    cell_size_m = (upper_bound - lower_bound).max() / _MAX_CELLS_PER_SIDE
    cells = build_grid(lower_bound, upper_bound, cell_size_m)  # (x, y, 2)
    shapely.prepare(area)
    inside_mask = shapely.contains_xy(area, cells[..., 0], cells[..., 1])
    inside_mask[inside_mask] = ~_compute_solid_mask(view, cells[inside_mask])
    counts = np.full(inside_mask.shape, 2)
    counts[inside_mask] = count_nearby_walks(view, cells[inside_mask])
    colours = to_rgba_array([*_COVERAGE_COLOURS, ("white", 0)])
    (left, bottom), (right, top) = cells[0, 0] - cell_size_m / 2, cells[-1, -1] + cell_size_m / 2
    axes.imshow(colours[counts.T], origin="lower", extent=(left, right, bottom, top), zorder=1.5)
    return float((counts < 2).sum() / max(1, inside_mask.sum()))
