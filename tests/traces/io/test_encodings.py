"""Trace files with other encodings, line endings, decimal separators and corrupt timestamps."""

import pytest

from indoorlab.traces.io.discovery import is_trace_file
from indoorlab.traces.io.reader import read_trace

START_MS = 1_700_000_000_000
TRACE_TEXT = f"""{START_MS}\tTYPE_ACCELEROMETER\t0.5\t0\t9.5\t3
{START_MS + 20}\tTYPE_ACCELEROMETER\t1.5\t0\t9.5\t3
{START_MS + 50}\tTYPE_WIFI\tcafé\t02:01\t-51\t2412\t{START_MS}
{START_MS + 50}\tTYPE_WIFI\tshop\t02:02\t-52\t2412\t{START_MS}
{START_MS + 60}\tTYPE_WAYPOINT\t3.25\t4
"""


@pytest.mark.parametrize(
    ("data", "expected_repairs"),
    [
        (TRACE_TEXT.replace("é", "\x01").encode(), {}),
        (TRACE_TEXT.replace("é", "\0\x08\x1b").encode(), {}),
        (TRACE_TEXT.replace("\n", "\r").encode(), {}),
        (TRACE_TEXT.replace(".", ",").encode(), {}),
        (TRACE_TEXT.encode("utf-16"), {}),
        (TRACE_TEXT.encode("gbk"), {}),
        (f"0070\tTYPE_ACCELEROMETER\t1\t2\t3\n{TRACE_TEXT}".encode(), {"unreadable record": 1}),
        (f"{TRACE_TEXT}70{START_MS}\tTYPE_WAYPOINT\t1\t2\n".encode(), {"unreadable record": 1}),
    ],
)
def test_trace_variants_parse_to_same_records(tmp_path, data, expected_repairs):
    (path := tmp_path / "walk.txt").write_bytes(data)
    parsed_trace = read_trace(path)
    assert is_trace_file(path) is True
    assert (parsed_trace.start_ms, parsed_trace.repair_counts) == (START_MS, expected_repairs)
    assert sorted(parsed_trace.walk.trace.wifi_rssi) == [-52, -51]
    assert parsed_trace.walk.trace.accelerometer.values[:, 0].tolist() == [0.5, 1.5]
    assert parsed_trace.walk.waypoints.tolist() == [[3.25, 4]]
