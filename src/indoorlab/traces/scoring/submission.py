"""Parsing of Kaggle's `site_path_timestamp` IDs, and matching of them to trace names."""

from collections.abc import Collection
from dataclasses import dataclass

from indoorlab.core.errors import InputError
from indoorlab.core.tables.tabular import Row

ID_COLUMN = "site_path_timestamp"
STREAM_NAME = "stdin"  # replaces the trace's name in the IDs of a stream
_MAX_TIMESTAMP_DIGITS = 16


@dataclass(frozen=True)
class SubmissionRow:
    """A table row with the site and the timestamp from its ID."""

    row: Row
    site: str
    time_ms: int


def format_row_id(site_name: str, trace_name: str, time_ms: int) -> str:
    """Return the `site_path_timestamp` ID of a submission row."""
    return f"{site_name}_{trace_name}_{time_ms:013d}"


def parse_id(row: Row) -> tuple[str, int]:
    """Split the ID of `row` into its `site_path` prefix and its timestamp in ms.

    Raises:
        InputError: If the ID does not end in a valid timestamp.
    """
    site_path, _, time_ms = row.get_text(ID_COLUMN).rpartition("_")
    if not time_ms.isdecimal() or len(time_ms) > _MAX_TIMESTAMP_DIGITS:
        raise InputError(
            f"{row.location}: {row.get_text(ID_COLUMN)!r} does not end in a time in ms"
        )
    return site_path, int(time_ms)


def match_site_and_trace(site_path: str, trace_names: Collection[str]) -> tuple[str, str] | None:
    """Split `site_path` into a site and one of `trace_names`, or return None if none matches.

    Both names may contain underscores, so the longest suffix that is a trace name is used.
    """
    tokens = site_path.split("_")
    for start in range(len(tokens)):
        if (trace_name := "_".join(tokens[start:])) in trace_names:
            return "_".join(tokens[:start]), trace_name
    return None


def group_by_trace(rows: list[Row], trace_names: Collection[str]) -> dict[str, list[SubmissionRow]]:
    """Group `rows` by the one of `trace_names` that their ID refers to.

    Raises:
        InputError: With a message for each malformed ID and each unknown trace.
    """
    rows_by_trace: dict[str, list[SubmissionRow]] = {}
    errors: dict[str, str] = {}
    for row in rows:
        try:
            site_path, time_ms = parse_id(row)
        except InputError as error:
            errors[row.location] = str(error)
            continue
        if match := match_site_and_trace(site_path, trace_names):
            site, trace_name = match
            rows_by_trace.setdefault(trace_name, []).append(SubmissionRow(row, site, time_ms))
        else:
            errors.setdefault(
                site_path, f"{row.location}: no trace file for {row.get_text(ID_COLUMN)}"
            )
    if errors:
        raise InputError(*errors.values())
    return rows_by_trace
