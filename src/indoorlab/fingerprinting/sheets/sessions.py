"""Chronological ordering of a sheet's sessions, whose names may be dates in several formats."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from itertools import product

from indoorlab.core.errors import InputError

_UNAMBIGUOUS_FORMATS = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y")
_DAY_FIRST_FORMATS, _MONTH_FIRST_FORMATS = ("%d %m %Y", "%d %m %y"), ("%m %d %Y", "%m %d %y")
_TIME_FORMATS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")


def to_natural_sort_key(text: str) -> list[str | int]:
    """Return a key for `text` that compares digits numerically, so that day2 precedes day10."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", text)]


def _parse_datetime(text: str, date_formats: tuple[str, ...]) -> datetime:
    with suppress(ValueError):
        return datetime.fromisoformat(text.upper()).replace(tzinfo=None)
    normalised_text = re.sub(r"[-/.,\s]+", " ", text).strip()
    for date_format, time_format in product(date_formats, _TIME_FORMATS):
        with suppress(ValueError):
            return datetime.strptime(normalised_text, date_format + time_format)
    raise ValueError(f"{text!r} is not a date")


def parse_session_dates(sessions: Iterable[str]) -> list[dict[str, datetime]]:
    """Return each distinct interpretation of all `sessions` as dates, keyed by session name.

    The list is empty if a name is not a date. It has two items, day-first and then month-first, if
    both formats parse every name and the results differ.
    """
    names, interpretations = dict.fromkeys(sessions), []
    for date_formats in (_DAY_FIRST_FORMATS, _MONTH_FIRST_FORMATS):
        with suppress(ValueError):
            dates = {
                name: _parse_datetime(name, _UNAMBIGUOUS_FORMATS + date_formats) for name in names
            }
            interpretations += [dates] if dates not in interpretations else []
    return interpretations


def sort_sessions(sessions: Iterable[str]) -> list[str]:
    """Return the distinct `sessions` in chronological order.

    Dates sort by time, and names that differ only in one number sort by that number. Any other
    names keep their order of first appearance.

    Raises:
        InputError: If day-first and month-first dates give different orders.
    """
    names = list(dict.fromkeys(sessions))
    if orders := [sorted(names, key=dates.__getitem__) for dates in parse_session_dates(names)]:
        for day_first_name, month_first_name in zip(orders[0], orders[-1], strict=True):
            if day_first_name != month_first_name:
                raise InputError(
                    f"session {day_first_name!r} is before {month_first_name!r} if days come "
                    "first, and after it if months do; write the dates as YYYY-MM-DD"
                )
        return orders[0]
    patterns = {re.sub(r"\d+", "#", name) for name in names}
    is_numbered = len(patterns) == 1 and patterns.pop().count("#") == 1
    return sorted(names, key=to_natural_sort_key) if is_numbered else names
