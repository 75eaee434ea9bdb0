"""Checks of a command's input paths, which run before the libraries that it needs are imported.

Those imports take seconds. The commands validate their inputs again, and more thoroughly.
"""

import warnings
from argparse import Namespace
from collections.abc import Callable, Iterable
from pathlib import Path

from indoorlab.cli import STANDARD_STREAM
from indoorlab.core.errors import InputError
from indoorlab.core.files import validate_file_size
from indoorlab.traces.io.formats import is_trace, validate_trace

_NO_LIMIT_MB = 2**40


def validate_inputs(args: Namespace) -> None:
    """Raise `InputError` if an input that the command in `args` needs is missing or unreadable."""
    match args.command:
        case "inspect":
            _validate_any_path(map(Path, args.files), _validate_path)
        case "train":
            _validate_file(args.sheet)
        case "predict":
            _validate_model(args.model, "CSI model", "RSSI model")
            _validate_any_path(_exclude_stdin(args.inputs), _validate_path)
        case "survey":
            _validate_survey(args)
        case "locate":
            _validate_model(args.model, "site model")
            _validate_traces(_exclude_stdin(args.inputs))
            if args.at:
                _validate_file(args.at)
        case "score":
            _validate_file(args.predictions)
            _validate_path(args.truth)


def _exclude_stdin(paths: list[Path]) -> list[Path]:
    return [] if STANDARD_STREAM in paths else paths


def _validate_file(path: Path) -> None:
    validate_file_size(path, _NO_LIMIT_MB)
    path.open("rb").close()  # raises if it may not be read


def _validate_path(path: Path) -> None:
    if not path.is_dir():
        _validate_file(path)


def _validate_any_path(paths: Iterable[Path], validate: Callable[[Path], object]) -> None:
    """Raise the errors of `paths` if `validate` rejects all. A command may skip some of them."""
    messages: list[str] = []
    for path in paths:
        try:
            validate(path)
        except InputError as error:
            messages += error.args
        else:
            return
    if messages:
        raise InputError(*messages)


def _validate_model(path: Path, *file_types: str) -> None:
    _validate_file(path)
    if is_trace(path):
        raise InputError(f"{path}: is a trace, but the first argument must be the model")

    from indoorlab.core import serialization

    if serialization.read_file_type(path) not in file_types:
        serialization.read_arrays(path, file_types[0])  # raises with the cause


def _validate_survey(args: Namespace) -> None:
    from indoorlab.traces.io.discovery import find_floors

    with warnings.catch_warnings(action="ignore"):  # the survey repeats them
        floors = find_floors(args.directory, dict(args.floor), args.site)
    if args.plan:
        from indoorlab.traces.io.plans.discovery import find_plan_files, validate_plan_files

        validate_plan_files(find_plan_files(args.plan), floors)


def _validate_traces(paths: list[Path]) -> None:
    from indoorlab.traces.io.discovery import index_traces

    _validate_any_path(index_traces(paths).values(), validate_trace)
