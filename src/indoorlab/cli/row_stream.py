"""The output of a command that streams: rows are printed at once, and saved however it ends."""

import csv
import os
import stat
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, TextIO

from indoorlab.cli.outputs import write_rows
from indoorlab.core.errors import InputError
from indoorlab.core.overwrite_guard import OutputFile
from indoorlab.core.tables.tabular import escape_formula
from indoorlab.core.termination import DeferredInterrupt

Row = dict[str, Any]


def validate_distinct_from_stdin(output: OutputFile | None) -> None:
    """Raise `InputError` if stdout or `output` is the file that stdin is redirected from."""
    if stdin_stat := _stat_regular_file(sys.stdin):
        if output and output.path.exists() and os.path.samestat(stdin_stat, output.path.stat()):
            raise InputError(
                f"{output.path}: is also an input, on standard input; name another file to write"
            )
        stdout_stat = _stat_regular_file(sys.stdout)
        if stdout_stat and os.path.samestat(stdin_stat, stdout_stat):
            raise InputError("standard output: is also an input; redirect it to another file")


def _stat_regular_file(stream: TextIO) -> os.stat_result | None:
    """Return the status of the file behind `stream`, or None unless it is a regular file."""
    with suppress(OSError):  # an in-memory stream has no descriptor
        file_stat = os.fstat(stream.fileno())
        if stat.S_ISREG(file_stat.st_mode):
            return file_stat
    return None


def print_and_save_rows(
    rows: Iterator[Row],
    output: OutputFile | None,
    validate_outputs: Callable[[OutputFile | None], None],
    empty_message: str,
) -> None:
    """Print each of `rows` as CSV when it arrives, and save them to `output`, if any.

    The stream ends with `rows`, when stdout is closed, or on SIGINT, SIGTERM or SIGHUP. If an
    exception ends it, the rows so far are saved before that is raised.

    Args:
        rows: The rows, which may block while they read stdin.
        output: The table to write.
        validate_outputs: Called before `output` is replaced, since `tee` may have written the
            input there.
        empty_message: The message of the `InputError` that is raised if there are no rows.
    """
    interrupt, errors = DeferredInterrupt(), list[Exception]()

    def iter_rows_until_error() -> Iterator[Row]:
        has_rows = False
        try:
            for row in _print_rows(rows, interrupt):
                has_rows = True
                yield row
        except Exception as error:
            if not has_rows:
                raise
            errors.append(error)
        if not has_rows:
            raise InputError(empty_message)
        validate_outputs(output)

    with interrupt.capture_signals():
        if output:
            write_rows(output, iter_rows_until_error())
        else:
            deque(iter_rows_until_error(), maxlen=0)
    if errors:
        raise errors[0]


def _print_rows(rows: Iterator[Row], interrupt: DeferredInterrupt) -> Iterator[Row]:
    """Yield and then print each row. `interrupt` is never raised while the consumer runs."""
    writer, has_header = csv.writer(sys.stdout, lineterminator="\n"), False
    while True:
        try:
            with interrupt.allow_interrupt():
                row = next(rows)
        except StopIteration, KeyboardInterrupt:
            return
        yield row
        try:
            with interrupt.allow_interrupt():  # a write blocks while the pipe is full
                if not has_header:
                    writer.writerow(row)
                    has_header = True
                writer.writerow(map(escape_formula, row.values()))
                sys.stdout.flush()
        except BrokenPipeError, KeyboardInterrupt:  # a reader such as `head` closes the pipe
            discard_stdout()
            return


def discard_stdout() -> None:
    """Redirect stdout to the null device, so that the flush at exit neither fails nor blocks."""
    with suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
