"""Discovery of a site's floors.

The competition's traces are in floor directories, in the sample data's layout
(FLOOR/path_data_files) or Kaggle's (train/SITE). The logs of other apps name their own floors.
"""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from indoorlab.core.errors import InputError
from indoorlab.core.files import StrPath
from indoorlab.traces.io.floor_directory import FloorDirectory
from indoorlab.traces.io.floor_levels import parse_floor_level
from indoorlab.traces.io.formats import (
    EXPECTED_FORMATS,
    TraceFormat,
    detect_format,
    find_logs,
    get_trace_name,
)

FOLD_COUNT = 5
_METADATA_SUFFIXES = (".json", ".png", ".md", "")
_MAX_INSPECTED_FILES = 100
_FLOOR_NAME_PATTERN = re.compile(rb"^#.*\tFloorName:([^\t\r\n]*)", re.MULTILINE)


def assign_fold(trace_name: str) -> int:
    """Return the cross-validation fold of a trace, from a hash of `trace_name`."""
    return int(hashlib.sha256(trace_name.encode()).hexdigest(), 16) % FOLD_COUNT


def is_trace_file(path: Path) -> bool:
    """Return True if the file at `path` is in the competition's format."""
    return detect_format(path) is TraceFormat.COMPETITION


def list_trace_files(directory: Path) -> list[Path]:
    """Return the sorted paths of the .txt files in `directory`, except dotfiles."""
    text_paths = (path for path in directory.iterdir() if path.suffix.lower() == ".txt")
    return sorted(path for path in text_paths if not path.name.startswith("."))


def is_hidden(path: Path, root: Path) -> bool:
    """Return True if a component of `path` below `root` starts with a dot.

    A hidden directory such as .ipynb_checkpoints can hold copies of the traces.
    """
    return any(part.startswith(".") for part in path.relative_to(root).parts)


def find_traces(path: Path) -> list[Path]:
    """Return `path` if it is a trace, else the traces in it, else those in its subdirectories."""
    if not path.is_dir():
        return [path]
    log_paths = find_logs(path)
    if top_level_paths := [
        log_path for log_path in log_paths if path in (log_path, log_path.parent)
    ]:
        return sorted([*top_level_paths, *filter(is_trace_file, list_trace_files(path))])
    if any(map(is_trace_file, text_paths := list_trace_files(path))):
        return text_paths
    nested_paths = [
        file
        for directory in sorted(path.glob("*/**/"))
        if not is_hidden(directory, path)
        for file in list_trace_files(directory)
    ]
    if log_paths:
        return sorted([*log_paths, *filter(is_trace_file, nested_paths)])
    return nested_paths or text_paths


def index_traces(paths: Iterable[StrPath]) -> dict[str, Path]:
    """Return the results of `find_traces` for all `paths`, by trace name.

    Raises:
        InputError: If there are none, or two share a name.
    """
    input_paths = list(map(Path, paths))
    trace_paths = [trace_path for path in input_paths for trace_path in find_traces(path)]
    if input_paths and not trace_paths:
        raise InputError(*map(describe_missing_traces, input_paths))
    paths_by_name: dict[str, Path] = {}
    for path in trace_paths:
        if (first_path := paths_by_name.setdefault(get_trace_name(path), path)) != path:
            raise InputError(
                f"{first_path} and {path} share a name, so their row ids would collide; "
                "rename one of them"
            )
    return paths_by_name


def find_floor_name(trace_path: Path) -> str:
    """Return the `FloorName` in the header of a trace in the competition's format, or ""."""
    with trace_path.open("rb") as stream:
        match = _FLOOR_NAME_PATTERN.search(stream.read(4096))
    return match[1].decode(errors="replace").strip() if match else ""


def _group_by_header(directory: Path, levels: dict[str, int] | None) -> list[FloorDirectory]:
    """Return the floors that the traces in `directory` name, or none unless all name one."""
    paths_by_floor = defaultdict(list)
    for path in filter(is_trace_file, list_trace_files(directory)):
        paths_by_floor[find_floor_name(path)].append(path)
    if "" in paths_by_floor:
        return []
    return [
        FloorDirectory(
            directory.name,
            name,
            parse_floor_level(name, levels),
            paths,
            directory / name if len(paths_by_floor) > 1 else directory,
        )
        for name, paths in paths_by_floor.items()
    ]


def describe_missing_traces(directory: Path) -> str:
    """Return why no traces were found in `directory`, naming a file that is not read as one."""
    paths = [
        path
        for path in sorted(directory.rglob("*"))
        if path.suffix.lower() not in _METADATA_SUFFIXES
        and not is_hidden(path, directory)
        and path.is_file()
    ]
    if not paths:
        return f"{directory}: no .txt traces inside, and no logs"
    path = next((path for path in paths if path.suffix.lower() == ".txt"), paths[0])
    if trace_path := next(filter(is_trace_file, paths[:_MAX_INSPECTED_FILES]), None):
        if trace_path.suffix.lower() != ".txt":
            return f"{trace_path}: has trace records, but only .txt files are read; rename it"
        return (
            f"{directory}: no floor directories with .txt traces inside; {trace_path} must be in "
            "SITE/FLOOR/ or SITE/FLOOR/path_data_files/, and the directory given must be SITE"
        )
    return f"{directory}: no traces; {path} is in another format; {EXPECTED_FORMATS}"


def find_floors(
    directory: Path, levels: dict[str, int] | None = None, sites: Sequence[str] = ()
) -> list[FloorDirectory]:
    """Return the floors of every site at or below `directory`, sorted by site and level.

    Args:
        directory: A site's directory, or an ancestor of site directories.
        levels: Levels by floor name, as for `parse_floor_level`.
        sites: The names of the sites to include. If empty, all are included.

    Raises:
        InputError: If there are no floors, or a floor's level is unknown.
    """
    if not directory.is_dir():
        raise InputError(f"{directory}: no such directory")
    directory = Path(os.path.normpath(directory.absolute()))
    root = directory / "train" if (directory / "train").is_dir() else directory
    floors, errors = [], []
    for trace_directory in sorted({path.parent for path in root.glob("*/**/*.[tT][xX][tT]")}):
        if is_hidden(trace_directory, root):
            continue
        is_sample_layout = trace_directory.name == "path_data_files"
        floor_directory = trace_directory.parent if is_sample_layout else trace_directory
        site_directory = floor_directory.parent
        trace_paths = list_trace_files(trace_directory)
        if (sites and site_directory.name not in sites) or not any(map(is_trace_file, trace_paths)):
            continue
        kaggle_directory = (
            site_directory.parent.parent / "metadata" / site_directory.name / floor_directory.name
        )
        try:
            level = parse_floor_level(floor_directory.name, levels)
        except InputError as error:
            errors.append(f"{floor_directory}: {error}")
            continue
        metadata_directory = kaggle_directory if kaggle_directory.is_dir() else floor_directory
        floors.append(
            FloorDirectory(
                site_directory.name, floor_directory.name, level, trace_paths, metadata_directory
            )
        )
    if errors:
        raise InputError(*errors)
    if not floors and (log_paths := find_logs(directory)):
        from indoorlab.traces.io.log_floors import group_logs  # imported lazily, for NumPy

        floors = group_logs(directory, log_paths)
    floors = floors or _group_by_header(directory, levels)
    floors = [floor for floor in floors if not sites or floor.site in sites]
    if not floors and sites:
        raise InputError(f"{directory}: no site named {' or '.join(sites)} with .txt traces inside")
    if not floors:
        raise InputError(describe_missing_traces(root))
    return sorted(floors, key=lambda floor: (floor.site, floor.level))
