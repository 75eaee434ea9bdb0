"""The magnetometer's bias comes from the first readable uncalibrated record."""

import pytest

from indoorlab.traces.io.reader import read_trace

PREFIX = "1600000000000\tTYPE_MAGNETIC_FIELD_UNCALIBRATED\t1\t2\t3"
VALID_LINE = f"{PREFIX}\t10\t20\t30\t3"


@pytest.mark.parametrize(
    ("lines", "expected_bias", "unreadable_count"),
    [
        ([VALID_LINE, f"{PREFIX}\t7\t8\t9\t3"], [10, 20, 30], 0),
        ([f"{PREFIX}\t7\tx\t9\t3", VALID_LINE], [10, 20, 30], 1),
        ([f"{PREFIX}\t7", VALID_LINE], [10, 20, 30], 1),
        ([f"{PREFIX[5:]}\t7\t8\t9\t3", VALID_LINE], [10, 20, 30], 1),
        ([f"{PREFIX}\t7\tx\t9\t3"], [0, 0, 0], 1),
        ([PREFIX], [0, 0, 0], 0),
        ([], [0, 0, 0], 0),
    ],
)
def test_unreadable_records_are_skipped_and_counted(
    tmp_path, lines, expected_bias, unreadable_count
):
    path = tmp_path / "walk.txt"
    path.write_text("\n".join([*lines, "1600000000000\tTYPE_ACCELEROMETER\t1\t2\t3"]))
    trace_file = read_trace(path)
    assert trace_file.walk.trace.magnetic_bias.tolist() == expected_bias
    assert trace_file.repair_counts.get("unreadable record", 0) == unreadable_count
