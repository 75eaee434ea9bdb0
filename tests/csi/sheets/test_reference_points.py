"""Tests merging nearby positions into reference points."""

from dataclasses import replace

import numpy as np
import pytest

from indoorlab.csi.sheets.reference_points import merge_remeasured_points
from indoorlab.csi.sheets.sheet import Entry
from tests.helpers.csi_surveys import GRID_POSITIONS, make_entries


@pytest.mark.parametrize("spacing_m", [1.0, 0.05, 0.02, 0.01])
@pytest.mark.parametrize("has_sessions", [True, False])
def test_remeasured_positions_merge_into_one_point(spacing_m, has_sessions):
    entries = [
        Entry((), (x * spacing_m + 0.003 * day, y * spacing_m), session=f"d{day}" * has_sessions)
        for day in (0, 1)
        for x, y in GRID_POSITIONS
    ]
    first_day_positions = [entry.position for entry in entries[:20]]
    assert [entry.position for entry in merge_remeasured_points(entries)] == first_day_positions * 2


def test_noisy_positions_merge_but_fine_grids_do_not():
    noise = np.random.default_rng(0).normal(0, 0.003, (120, 2))
    entries = make_entries(20)
    noisy_entries = [
        replace(entry, position=tuple(entry.position + offset))
        for entry, offset in zip(entries, noise, strict=True)
    ]
    assert len({entry.position for entry in merge_remeasured_points(noisy_entries)}) == 6
    cluster_entries = [
        Entry((), (origin_x + x / 100, y / 100))
        for origin_x in (0, 5)
        for x in (0, 1)
        for y in (0, 1)
    ]
    line_entries = [Entry((), (step * 0.002, 0)) for step in range(30)]
    assert merge_remeasured_points(cluster_entries) == cluster_entries
    assert merge_remeasured_points(line_entries) == line_entries
