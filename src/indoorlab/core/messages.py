"""Shortening of long lists in messages."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import islice

_MAX_REPEATS = 5  # of one cause, before its messages are merged
_MAX_LISTED_LOCATIONS = 10


def truncate_items[T](
    items: Collection[T], max_count: int, format_item: Callable[[T], str] = str
) -> list[str]:
    """Format the first `max_count` of `items`, and append "and N more" if there are others."""
    lines = [format_item(item) for item in islice(items, max_count)]
    omitted_count = len(items) - len(lines)
    return [*lines, f"and {omitted_count:,} more"] if omitted_count else lines


def join_truncated(items: Sequence[str], max_count: int) -> str:
    """Join `items` with commas, as in "a, b and 3 more" where `max_count` is 2."""
    lines = truncate_items(items, max_count)
    return " ".join([", ".join(lines[:max_count]), *lines[max_count:]])


def merge_repeated_messages(messages: Iterable[str]) -> list[str]:
    """Drop duplicates, and merge the `LOCATION: CAUSE` messages of a cause that is often repeated.

    The first message of such a cause is kept, and is followed by one that lists the other
    locations. The order is otherwise preserved.
    """
    parts_by_message = {message: message.partition(": ") for message in messages}
    locations_by_cause = defaultdict(list)
    for location, _, cause in parts_by_message.values():
        locations_by_cause[cause].append(location)
    merged_messages = []
    for message, (location, _, cause) in parts_by_message.items():
        locations = locations_by_cause[cause]
        if not cause or len(locations) <= _MAX_REPEATS:
            merged_messages.append(message)
        elif location == locations[0]:
            file_prefix = f"{location.rpartition(', ')[0]}, "  # as in "sheet.csv, line 2"
            other_locations = [other.removeprefix(file_prefix) for other in locations[1:]]
            location_list = join_truncated(other_locations, _MAX_LISTED_LOCATIONS)
            merged_messages += [message, f"the same error at {location_list}"]
    return merged_messages
