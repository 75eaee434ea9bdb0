"""Formatting of numeric table cells."""

from indoorlab.papers.results.cells import NumericCell, mark_minimum


def test_best_cell_is_minimum_after_rounding():
    def get_best_flags(*values):
        return [cell.is_best for cell in mark_minimum([NumericCell(value) for value in values])]

    assert get_best_flags(0.304, 0.301, 0.31) == [True, True, False]
    assert get_best_flags(0.001, 0.002) == [False, False]
    assert str(NumericCell(-0.001, -0.25, 0.5)) == "0.00 [−0.25, 0.50]"
