"""The traces whose waypoints are the ground truth of `indoorlab score`."""

import mmap
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from indoorlab.core.errors import InputError
from indoorlab.core.geodesy import LocalProjection
from indoorlab.traces.io.discovery import find_floor_name, find_floors
from indoorlab.traces.io.floor_levels import parse_floor_level
from indoorlab.traces.io.formats import TraceFormat, detect_format, is_trace
from indoorlab.traces.io.reader import read_trace


class TruthTrace(NamedTuple):
    path: Path
    site: str = ""
    level: int = 0  # of the waypoints, unless the trace names their floors
    projection: LocalProjection | None = None

    def has_waypoints(self) -> bool:
        """Return True if the trace has a waypoint.

        It is parsed only if a byte search finds none, since a site may have thousands of traces.
        """
        if self.path.is_file() and self.path.stat().st_size:
            with (
                self.path.open("rb") as file,
                mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
            ):
                if content.find(b"\tTYPE_WAYPOINT\t") >= 0:
                    return True
        try:
            return len(read_trace(self.path).walk.times) > 0
        except InputError:  # a text file that is not a trace
            return False


def is_trace_truth(path: Path) -> bool:
    """Return True if `path` is a directory or a trace, and not a table of true positions."""
    return path.is_dir() or is_trace(path)


def list_truth_traces(path: Path, levels: dict[str, int] | None) -> list[TruthTrace]:
    """Return the trace at `path`, or each trace of the sites in the directory `path` once."""
    if (trace_format := detect_format(path)) is TraceFormat.COMPETITION:
        return [TruthTrace(path, level=_find_level(path, levels))]
    if trace_format:
        return [TruthTrace(path)]
    traces_by_path = {
        trace_path: TruthTrace(trace_path, floor.site, floor.level, floor.projection)
        for floor in find_floors(path, levels)
        for trace_path in floor.trace_paths
    }
    return list(traces_by_path.values())


def _find_level(path: Path, levels: dict[str, int] | None) -> int:
    """Return the level of a competition trace, from its floor directory or else its header."""
    directory = path.absolute().parent
    name = directory.parent.name if directory.name == "path_data_files" else directory.name
    for floor_name in (name, find_floor_name(path)):
        with suppress(InputError):
            return parse_floor_level(floor_name, levels)
    raise InputError(
        f"{path}: its floor is unknown; put it in a directory such as F1, or give the level of "
        f"its directory, as in --floor {name}=0"
    )
