"""`indoorlab locate MODEL - --causal`: reads a trace from stdin, and prints one row per second."""

import io
import sys
from collections.abc import Iterator

from indoorlab.cli.row_stream import Row, print_and_save_rows, validate_distinct_from_stdin
from indoorlab.core.errors import InputError
from indoorlab.core.overwrite_guard import OutputFile
from indoorlab.traces.io.formats import is_trace
from indoorlab.traces.live.buffer import iter_complete_lines
from indoorlab.traces.model.multi_site_model import MultiSiteModel
from indoorlab.traces.scoring.submission import ID_COLUMN, STREAM_NAME, format_row_id
from indoorlab.traces.stream import GeographicPosition, Position, StreamingLocator


def validate_stream_outputs(output: OutputFile | None) -> None:
    """Raise `InputError` if stdout or `output` could be the trace that stdin supplies."""
    validate_distinct_from_stdin(output)
    # The source of a pipe cannot be identified, so every trace counts as an input.
    if output and is_trace(output.path):
        raise InputError(
            f"{output.path}: is a trace, and may be the one on standard input; "
            "name another file to write"
        )


def locate_stdin(model: MultiSiteModel, output: OutputFile | None) -> None:
    """Print a row for each second of the trace on stdin, and save the rows to `output`, if any."""
    empty_message = "standard input: not a trace: it has less than 1 s of records"
    print_and_save_rows(_iter_rows(model), output, validate_stream_outputs, empty_message)


def _iter_rows(model: MultiSiteModel) -> Iterator[Row]:
    locator = StreamingLocator(model)
    for position in _iter_positions(locator):
        fields = position._asdict()
        yield {ID_COLUMN: format_row_id(locator.site, STREAM_NAME, fields.pop("time_ms")), **fields}


def _iter_positions(locator: StreamingLocator) -> Iterator[Position | GeographicPosition]:
    assert isinstance(sys.stdin.buffer, io.BufferedIOBase)
    for lines in iter_complete_lines(sys.stdin.buffer):
        yield from locator.feed(lines)
    yield from locator.finish()
