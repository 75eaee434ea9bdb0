"""Tests the truncation of long lists in messages."""

import pytest

from indoorlab.core.errors import InputError
from indoorlab.core.messages import join_truncated, truncate_items


@pytest.mark.parametrize(
    ("item_count", "expected"),
    [(0, []), (2, ["0", "1"]), (3, ["0", "1", "and 1 more"]), (1502, ["0", "1", "and 1,500 more"])],
)
def test_truncate_items_counts_omitted_items(item_count, expected):
    assert truncate_items(range(item_count), 2) == expected


def test_truncate_items_formats_only_retained_items():
    labels = {0: "first", 1: "second"}  # formatting a later item would raise KeyError
    assert truncate_items(range(5), 2, labels.__getitem__) == ["first", "second", "and 3 more"]


@pytest.mark.parametrize(
    ("letters", "expected"), [("", ""), ("a", "a"), ("ab", "a, b"), ("abcde", "a, b and 3 more")]
)
def test_join_truncated_appends_count_without_comma(letters, expected):
    assert join_truncated(list(letters), 2) == expected


def test_duplicate_errors_are_printed_once():
    assert str(InputError(*["a.csv: no rows"] * 100, "b.csv: no rows")) == (
        "a.csv: no rows\nb.csv: no rows"
    )


def test_cause_that_is_repeated_in_many_rows_is_printed_once():
    messages = [f"a.csv, row {row}: x_m is empty" for row in range(2, 102)]
    assert str(InputError(*messages, "a.csv, row 102: y_m is empty")).splitlines() == [
        "a.csv, row 2: x_m is empty",
        f"the same error at {', '.join(f'row {row}' for row in range(3, 13))} and 89 more",
        "a.csv, row 102: y_m is empty",
    ]
