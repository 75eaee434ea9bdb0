"""The output of each command, and the input files that it must not overwrite."""

import logging
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from indoorlab.core.errors import InputError
from indoorlab.core.overwrite_guard import OutputFile, OutputType, get_model_output_type
from indoorlab.core.plugins import PluginSpec

if TYPE_CHECKING:
    from indoorlab.csi.sheets.sheet import Entry

logger = logging.getLogger(__name__)

_FLOOR_PLAN_FILES = ("floor_info.json", "geojson_map.json")

PREDICTIONS = OutputType("table from predict")
SUBMISSION = OutputType("table from locate")
SITE_MODEL = get_model_output_type("site model")
ERROR_PLOT = OutputType("plot from score")
FILE_PLOT = OutputType("plot from inspect")


def write_rows(output: OutputFile, rows: Iterable[Mapping[str, Any]]) -> None:
    """Write `rows` to `output` as CSV or, for traces, as GeoJSON, and log their count."""
    from indoorlab.core.tables.tabular import write_table
    from indoorlab.traces.io.geojson import is_geojson, write_geojson

    with output.open_atomic() as temporary_path:
        if output.output_type == SUBMISSION and is_geojson(output.path):
            row_count = write_geojson(temporary_path, rows)
        else:
            row_count = write_table(temporary_path, rows)
    logger.info("wrote %s rows to %s", f"{row_count:,}", output.path)


def iter_sheet_inputs(
    paths: Iterable[Path], read_entries: Callable[[Path], list[Entry]]
) -> Iterator[Path]:
    """Yield each of `paths`, and the files of the entries that `read_entries` finds in it."""
    for path in paths:
        yield path
        entries = []
        # The command itself reports invalid inputs, before it writes anything.
        with suppress(InputError), warnings.catch_warnings(action="ignore"):
            entries = read_entries(path)
        yield from {
            file for entry in entries for source in entry.sources for file in source.input_paths
        }


def iter_site_inputs(paths: Iterable[Path]) -> Iterator[Path]:
    """Yield each of `paths`, and the traces, waypoint tables and floor plans that it implies."""
    from indoorlab.traces.io.formats import find_logs, is_trace
    from indoorlab.traces.io.log_waypoints import list_log_files

    for path in paths:
        yield path
        log_paths = [path] if is_trace(path) else []
        if path.is_dir():
            log_paths = find_logs(path)
            yield from (
                file
                for file in path.rglob("*")
                if file.suffix.lower() == ".txt" or file.name in _FLOOR_PLAN_FILES
            )
        for log_path in log_paths:
            yield from list_log_files(log_path)


def iter_survey_inputs(directory: Path, plan_paths: list[Path]) -> Iterator[Path]:
    """Yield the files that `survey` reads for the site `directory` and the values of `--plan`."""
    yield from iter_site_inputs([directory])
    if plan_paths:
        from indoorlab.traces.io.plans.discovery import iter_plan_inputs

        yield from iter_plan_inputs(plan_paths)


def get_plugin_paths(model_spec: str) -> list[Path]:
    """Return the file of a `FILE.py:CLASS` spec as a list, which is empty for a built-in model."""
    return [PluginSpec.parse(model_spec).path] if PluginSpec.is_valid(model_spec) else []
