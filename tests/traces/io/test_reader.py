"""Parsing of trace files, including corrupt ones."""

import contextlib

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from indoorlab import InputError
from indoorlab.traces.io.reader import read_trace

START_MS = 1_600_000_000_000
TRACE_LINES = [
    f"#\tstartTime:{START_MS}",
    f"{START_MS + 20}\tTYPE_ACCELEROMETER\t1\t2\t3",
    f"{START_MS}\tTYPE_ACCELEROMETER\t4\t5\t6\t2",
    f"{START_MS}\tTYPE_ROTATION_VECTOR\t0\t0\t0.5\t3",
    f'{START_MS + 2000}\tTYPE_WIFI\t"#咖啡 shop\taa\t-70\t2412\t{START_MS - 9000}',
    f"{START_MS + 2000}\tTYPE_WIFI\t\taa\t-50\t2412\t{START_MS + 1000}",
    f"{START_MS + 2000}\tTYPE_WIFI\tTYPE_X\tbb\t-60\t2412\t{START_MS + 2000}",
    f"{START_MS + 500}\tTYPE_BEACON\tU\t1\t2\t-59\t-80\t3.5\tcc",
    f"{START_MS + 10}\tTYPE_WAYPOINT\t1.5\t2.5",
    f"{START_MS}\tTYPE_DIST1\t1\t2\t3",
]


@pytest.fixture
def parse_trace(tmp_path):
    def parse_text(text):
        (tmp_path / "walk.txt").write_bytes(text.encode() if isinstance(text, str) else text)
        return read_trace(tmp_path / "walk.txt")

    return parse_text


@pytest.mark.parametrize("separator", ["\n", "\r\n", "\n\n"])
def test_records_are_parsed_to_expected_values(parse_trace, separator):
    parsed_trace = parse_trace("\ufeff" + separator.join(TRACE_LINES))
    trace = parsed_trace.walk.trace
    assert parsed_trace.record_counts["TYPE_WIFI"] == 3
    assert parsed_trace.record_counts["TYPE_DIST1"] == 1
    assert parsed_trace.repair_counts == {}
    assert trace.accelerometer.time.tolist() == [0, 0.02]
    assert trace.accelerometer.values.tolist() == [[4, 5, 6], [1, 2, 3]]
    assert sorted(zip(trace.wifi_seen, trace.wifi_rssi, strict=True)) == [(1, -50), (2, -60)]
    assert trace.beacon_rssi.tolist() == [-80]
    assert parsed_trace.walk.waypoints.tolist() == [[1.5, 2.5]]


@pytest.mark.parametrize("line_index", range(1, len(TRACE_LINES)))
def test_records_with_missing_newline_are_both_parsed(parse_trace, line_index):
    corrupt_text = "\n".join(TRACE_LINES[:line_index]) + "\n".join(TRACE_LINES[line_index:])
    intact_trace, repaired_trace = parse_trace("\n".join(TRACE_LINES)), parse_trace(corrupt_text)
    assert repaired_trace.record_counts == intact_trace.record_counts
    assert repaired_trace.repair_counts == {"missing newline": 1}
    np.testing.assert_equal(
        repaired_trace.walk.trace.to_arrays(), intact_trace.walk.trace.to_arrays()
    )


@settings(
    max_examples=150, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
@given(
    st.lists(st.tuples(st.integers(0, 500), st.integers(0, 20), st.binary(max_size=3)), max_size=4)
)
def test_corrupt_trace_yields_finite_values_or_input_error(parse_trace, edits):
    data = bytearray("\n".join(TRACE_LINES).encode())
    for offset, length, replacement in edits:
        data[offset : offset + length] = replacement
    with contextlib.suppress(InputError):
        assert all(
            np.isfinite(column).all()
            for column in parse_trace(bytes(data)).walk.trace.to_arrays().values()
        )
