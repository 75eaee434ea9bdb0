"""The weighted ensemble of positioning models."""

from types import SimpleNamespace

import numpy as np
import pytest

from indoorlab.traces.inertial.dead_reckoning import Track
from indoorlab.traces.stages.base import Fix, StudySettings
from indoorlab.traces.stages.ensemble import MEMBER_NAMES, EnsemblePositioner, fit_weights


def test_independent_members_are_weighted_by_precision():
    rng = np.random.RandomState(0)
    positions = rng.randn(3, 4000, 2) * np.array([1, 2, 20])[:, None, None]
    weights = fit_weights(positions, np.zeros((4000, 2)))
    np.testing.assert_allclose(weights, [0.8, 0.2, 0], atol=0.03)


@pytest.mark.parametrize(
    ("member_floors", "expected_floor", "expected_x"),
    [
        ("AAAA", "A", (0 + 1 + 2 + 3) / 4),
        ("AABB", "B", (2 + 3) / 2),
        ("AABA", "A", (0 + 1 + 3) / 3),
    ],
)
def test_only_members_on_selected_floor_are_averaged(member_floors, expected_floor, expected_x):
    fixes = {
        name: Fix(member_floors[index], Track(np.zeros(1), np.array([[index, 0.0]])))
        for index, name in enumerate(MEMBER_NAMES)
    }
    context = SimpleNamespace(
        settings=StudySettings(learner_trials=0), get_fix=lambda name, _: fixes[name]
    )
    context.model = SimpleNamespace(floors=[])
    query = SimpleNamespace(
        floor=member_floors[0], readings=SimpleNamespace(scan_times=np.zeros(1))
    )
    fix = EnsemblePositioner(context).locate_query(query)
    assert (fix.floor, fix.positions.xy[0, 0]) == (expected_floor, pytest.approx(expected_x))
