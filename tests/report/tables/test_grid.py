"""Splitting long tables across pages."""

import pytest

from indoorlab.report.tables.grid import Grid


@pytest.mark.parametrize(
    ("group_sizes", "expected_head", "expected_tail"),
    [((3, 2, 4), [3, 2], [4]), ((8, 1), [6], [2, 1]), ((6,), [6], [])],
)
def test_long_table_is_split_at_group_boundaries_where_possible(
    group_sizes, expected_head, expected_tail
):
    rows = [
        {"group": str(group_index), "n": i}
        for group_index, size in enumerate(group_sizes)
        for i in range(size)
    ]
    parts = Grid.from_rows(rows, ["group"]).split(6)
    assert [[len(group.rows) for group in part.groups] for part in parts] == [
        expected_head,
        expected_tail,
    ]
