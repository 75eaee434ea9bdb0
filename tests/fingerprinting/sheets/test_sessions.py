"""Tests the ordering of session labels."""

import pytest

from indoorlab.fingerprinting.sheets.sessions import sort_sessions


@pytest.mark.parametrize(
    ("sessions", "expected_indices"),
    [
        (["day10", "day2"], [1, 0]),
        (["2027-02-01", "2027-01-30"], [1, 0]),
        (["noon", "evening"], [0, 1]),
        (["01/02/2027", "30/01/2027"], [1, 0]),
        (["2/1/27 9:00 am", "1/30/27 1:00 pm"], [1, 0]),
        (["02.03.2027", "01.03.2027"], [1, 0]),
        (["1 feb 2027", "january 30, 2027"], [1, 0]),
        (["46419", "46417"], [1, 0]),
    ],
)
def test_sessions_are_sorted_chronologically(sessions, expected_indices):
    assert sort_sessions(sessions) == [sessions[i] for i in expected_indices]
