"""Validation and writing of the files that figures are saved to."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from indoorlab.core.errors import InputError
from indoorlab.core.overwrite_guard import OutputFile, OutputType

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SURVEY_PLOT = OutputType("plot from survey")
WALK_PLOT = OutputType("plot from locate")


def prepare_plot_file(
    path: Path, output_type: OutputType, force: bool, input_paths: Iterable[Path]
) -> OutputFile:
    """Return the output for a figure at `path`, or raise `InputError` if it cannot be written."""
    if path.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise InputError(f"{path}: the name of a plot must end in .png, .pdf or .svg")
    output = OutputFile(path, output_type, force)
    output.validate(input_paths)
    return output


def save_figure(figure: Figure, output: OutputFile) -> None:
    """Write `figure` to `output`, in the format of its suffix."""
    with output.open_atomic() as temporary_path:
        figure.savefig(temporary_path, format=output.path.suffix[1:].lower(), dpi=110)
