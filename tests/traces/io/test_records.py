"""Parsing of the numeric fields of trace records."""

import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

from indoorlab.traces.io.records import RecordIndex, pad_text


@settings(deadline=None, derandomize=True, max_examples=150)
@given(
    st.lists(
        st.text("0123456789.-E ", max_size=20)
        | st.floats().map(repr)
        | st.floats(-1e3, 1e3).map("{:.7f}".format),
        min_size=1,
        max_size=30,
    )
)
@example(["-0.0", "5.", ".5", "-", ".", "999999999999999", "0.9999999999999", "1574135874336"])
def test_parsed_numbers_are_bit_identical_to_python_float(cells):
    def parse_float(cell):
        try:
            return float(cell)
        except ValueError:
            return np.nan

    records = RecordIndex(pad_text("".join(f"1\tTYPE_X\t{cell}\n" for cell in cells).encode()))
    actual = records.parse_numbers(records.lines_by_type["TYPE_X"], [2])[0]
    assert list(map(repr, actual.tolist())) == [repr(parse_float(cell)) for cell in cells]
