"""The figures of `survey --plot` and `locate --plot`, and their Python functions."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from indoorlab.api import resolve_model
from indoorlab.core.figure_files import SURVEY_PLOT, WALK_PLOT, prepare_plot_file, save_figure
from indoorlab.core.files import StrPath
from indoorlab.core.overwrite_guard import OutputFile, OutputType

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot_survey(model: Any, path: StrPath | None = None, *, force: bool = False) -> Figure:
    """Draw a survey's paths and its thinly covered areas, with a panel for each floor.

    Args:
        model: A model returned by `survey`, or the path of a saved one.
        path: If given, the PNG, PDF or SVG file to save the figure to.
        force: Whether to overwrite a file that is not an earlier plot of a survey.
    """
    from indoorlab.api.trace_plots.survey import draw_survey

    output = _prepare_output(path, SURVEY_PLOT, force, [model])
    figure = draw_survey(resolve_model(model, "site model"))
    if output:
        save_figure(figure, output)
    return figure


def plot_walks(
    model: Any, *traces: StrPath, path: StrPath | None = None, force: bool = False, **options: Any
) -> Figure:
    """Locate `traces`, and draw their paths, radii and ground truth on each floor's plan.

    `model`, `traces` and `options` are as for `locate`, and `path` and `force` as for
    `plot_survey`.
    """
    from indoorlab.api.trace_plots.walks import draw_walks
    from indoorlab.traces.locate import locate_traces

    output = _prepare_output(path, WALK_PLOT, force, [model, *traces])
    site_model = resolve_model(model, "site model")
    rows = locate_traces(site_model, traces, **options)
    is_causal, at_waypoints = options.get("causal", False), options.get("waypoints", False)
    figure = draw_walks(site_model, traces, rows, is_causal, at_waypoints)
    if output:
        save_figure(figure, output)
    return figure


def _prepare_output(
    path: StrPath | None, output_type: OutputType, force: bool, inputs: Iterable[Any]
) -> OutputFile | None:
    input_paths = [Path(item) for item in inputs if isinstance(item, str | Path)]
    return None if path is None else prepare_plot_file(Path(path), output_type, force, input_paths)
