"""The figure of located walks: their paths, 90% radii and ground truth."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from indoorlab.api.trace_plots.located_walks import (
    MAX_DETAILED_WALKS,
    LocatedWalk,
    collect_located_walks,
)
from indoorlab.api.trace_plots.panels import (
    FloorView,
    add_legend,
    create_panels,
    limit_panels,
    set_panel_title,
)
from indoorlab.core.files import StrPath
from indoorlab.traces.locate import PredictionRow
from indoorlab.traces.model.multi_site_model import MultiSiteModel

_WALK_COLOURS = (
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#cc79a7",
    "#e69f00",
    "#56b4e9",
    "#7b3294",
    "#8c510a",
)
_SURVEY_COLOUR = "0.78"
_MAX_CIRCLES_PER_PANEL = 25


def draw_walks(
    model: MultiSiteModel,
    traces: Iterable[StrPath],
    rows: Sequence[PredictionRow],
    is_causal: bool,
    at_waypoints: bool,
) -> Figure:
    """Return a figure of `rows`, which `locate_traces` gave for `traces` in the same mode."""
    walks = collect_located_walks(model, traces, rows, is_causal, at_waypoints)
    views = limit_panels([v for v in FloorView.list_floors(model) if len(_list_points(v, walks))])
    figure, panels = create_panels(views, [_list_points(view, walks) for view in views])
    is_detailed = len(walks) <= MAX_DETAILED_WALKS
    colours = {
        walk.name: _WALK_COLOURS[index if is_detailed else 0] for index, walk in enumerate(walks)
    }
    shows_survey = False
    for axes, view in zip(panels, views, strict=True):
        if view.drawing.is_empty and view.floor.plan.is_fallback:
            axes.add_collection(LineCollection(view.survey_paths, color=_SURVEY_COLOUR, zorder=1))
            shows_survey = True
        site_walks = [walk for walk in walks if walk.site_name == view.site_name]
        row_count = sum((walk.rows.levels == view.floor.level).sum() for walk in site_walks)
        circle_stride = max(1, math.ceil(row_count / _MAX_CIRCLES_PER_PANEL))
        for walk in site_walks:
            _draw_estimates(axes, view, walk, colours[walk.name], circle_stride, is_detailed)
            _draw_truth(axes, view, walk, is_detailed)
        set_panel_title(axes, view, len(model.sites) > 1, _summarise_errors(view, site_walks))
    labels = colours if is_detailed else {f"{len(walks)} walks": _WALK_COLOURS[0]}
    handles: dict[str, Artist] = {
        label: Line2D([], [], color=colour, marker="o", ms=4) for label, colour in labels.items()
    }
    add_legend(figure, handles | _build_symbol_legend(walks, is_detailed, shows_survey))
    mode = "Live estimates, from the past alone" if is_causal else "Estimates from the whole walk"
    figure.suptitle(mode)
    return figure


def _list_points(view: FloorView, walks: list[LocatedWalk]) -> np.ndarray:
    """Return the view coordinates of the estimates and waypoints of `walks` on a floor."""
    arrays = [np.empty((0, 3))]
    for walk in walks:
        if walk.site_name == view.site_name:
            arrays += [walk.rows.rows, walk.path.rows, walk.truth]
    points = np.vstack(arrays)
    return view.convert_truth(points[points[:, 0] == view.floor.level, 1:])


def _mask_other_floors(view: FloorView, points: np.ndarray) -> np.ndarray:
    """Convert rows of (level, x, y) to view coordinates. Other floors' are NaN, to break lines."""
    return np.where(points[:, :1] == view.floor.level, view.convert_truth(points[:, 1:]), np.nan)


def _draw_estimates(
    axes: Axes, view: FloorView, walk: LocatedWalk, colour: str, stride: int, is_detailed: bool
) -> None:
    """Draw the path and rows of `walk`, with the radius of every `stride`-th row on the floor."""
    path, positions = (_mask_other_floors(view, part.rows) for part in (walk.path, walk.rows))
    axes.plot(*path.T, color=colour, lw=1.8 if is_detailed else 0.9, zorder=4)
    axes.plot(*positions.T, "o", color=colour, ms=4 if is_detailed else 2, zorder=4)
    indices = np.flatnonzero(np.isfinite(positions[:, 0] + walk.rows.radius_m))
    circles = [
        Path.circle(tuple(positions[index]), walk.rows.radius_m[index])
        for index in indices[min(stride, len(indices)) // 2 :: stride]
    ]
    if circles:  # one path, so that overlapping circles do not hide the plan
        outline = Path.make_compound_path(*circles)
        axes.add_patch(PathPatch(outline, fc=(colour, 0.08), ec=(colour, 0.35), lw=0.6, zorder=2))
    if is_detailed:
        changes = np.flatnonzero(np.diff(walk.path.levels))
        for marker, points in (("s", path[:1]), ("D", path[np.r_[changes, changes + 1]])):
            axes.plot(*points.T, marker, ms=7, mfc="white", mec=colour, mew=1.8, zorder=6)


def _draw_truth(axes: Axes, view: FloorView, walk: LocatedWalk, is_detailed: bool) -> None:
    """Draw the waypoints of `walk`, each joined to the row at its time if that is on the floor."""
    truth, row_mask = _mask_other_floors(view, walk.truth), walk.truth_row_indices >= 0
    positions = _mask_other_floors(view, walk.rows.rows)[walk.truth_row_indices]
    segments = np.stack([truth, positions], axis=1)[row_mask]
    segments = segments[np.isfinite(segments).all(axis=(1, 2))]
    axes.add_collection(LineCollection(list(segments), color="0.15", lw=0.7, ls=":", zorder=3))
    axes.plot(*truth.T, "k+", ms=7 if is_detailed else 4, mew=1.3 if is_detailed else 0.7, zorder=5)


def _summarise_errors(view: FloorView, walks: list[LocatedWalk]) -> str:
    """Return the mean error at the waypoints on a floor, and how many were put on another."""
    residuals = np.vstack(
        [
            (walk.rows.rows[walk.truth_row_indices] - walk.truth)[
                (walk.truth_row_indices >= 0) & (walk.truth[:, 0] == view.floor.level)
            ]
            for walk in walks
        ]
    )
    if not len(residuals):
        return "no ground truth"
    error_m = np.linalg.norm(residuals[:, 1:], axis=1).mean()
    summary = f"mean error {error_m:.1f} m at {len(residuals)} waypoint{'s' * (len(residuals) > 1)}"
    wrong_count = np.count_nonzero(residuals[:, 0])
    return f"{summary}, {wrong_count} on a wrong floor" if wrong_count else summary


def _build_symbol_legend(
    walks: list[LocatedWalk], is_detailed: bool, shows_survey: bool
) -> dict[str, Artist]:
    """Return the legend's handles for the symbols that the figure has, by label."""

    def build_marker(marker: str, size: float, face_colour: str = "white") -> Line2D:
        return Line2D([], [], ls="", marker=marker, ms=size, mec="0.3", mfc=face_colour)

    entries = [
        (
            "90% radius",
            build_marker("o", 14, "0.94"),
            any(np.isfinite(walk.rows.radius_m).any() for walk in walks),
        ),
        (
            "true position, and error",
            Line2D([], [], color="k", lw=0.7, ls=":", marker="+", mew=1.3),
            any(len(walk.truth) for walk in walks),
        ),
        ("start", build_marker("s", 7), is_detailed),
        (
            "floor change",
            build_marker("D", 7),
            is_detailed and any(np.diff(walk.path.levels).any() for walk in walks),
        ),
        ("survey walks", Line2D([], [], color=_SURVEY_COLOUR), shows_survey),
    ]
    return {label: handle for label, handle, is_shown in entries if is_shown}
