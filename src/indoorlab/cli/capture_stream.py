"""`indoorlab predict MODEL -`: reads a capture from stdin, and prints one row per packet."""

import io
import sys
from collections.abc import Iterator
from typing import Any

from indoorlab.cli.row_stream import Row, print_and_save_rows, validate_distinct_from_stdin
from indoorlab.core.errors import InputError
from indoorlab.core.overwrite_guard import OutputFile
from indoorlab.csi.inference.locator import Locator
from indoorlab.csi.readers.capture_file import read_head
from indoorlab.csi.readers.stream_scanner import detect_stream_format
from indoorlab.csi.stream import Position, StreamingLocator

_STREAM_NAME = "standard input"
_READ_BYTES = 2**18


def validate_capture_stream_outputs(output: OutputFile | None) -> None:
    """Raise `InputError` if stdout or `output` could be the capture that stdin supplies."""
    validate_distinct_from_stdin(output)
    # The source of a pipe cannot be identified, so every capture counts as an input.
    if output and output.path.is_file() and detect_stream_format(read_head(output.path)):
        raise InputError(
            f"{output.path}: is a capture, and may be the one on standard input; "
            "name another file to write"
        )


def predict_stdin(model: Locator, output: OutputFile | None, **read_options: Any) -> None:
    """Print a row for each packet of the capture on stdin, and save the rows to `output`, if any.

    Truthy `read_options` override the `ReadOptions` that are saved in `model`.
    """
    positions = _iter_positions(StreamingLocator(model, _STREAM_NAME, **read_options))
    rows: Iterator[Row] = ({"file": "stdin", **position._asdict()} for position in positions)
    empty_message = f"{_STREAM_NAME}: ended before its first usable packet"
    print_and_save_rows(rows, output, validate_capture_stream_outputs, empty_message)


def _iter_positions(locator: StreamingLocator) -> Iterator[Position]:
    assert isinstance(sys.stdin.buffer, io.BufferedIOBase)
    while data := sys.stdin.buffer.read1(_READ_BYTES):
        yield from locator.feed(data)
    yield from locator.finish()
