"""The conditions under which the belief of a stationary walker is held and released."""

from types import SimpleNamespace

import numpy as np
import pytest

from indoorlab.traces.live.standstill import SCANS_BEFORE_HOLD, Standstill

VECTOR, OTHER_VECTOR = np.array([1.0, 0.2]), np.array([0.2, 1.0])


def add_scans(state, count, vector=VECTOR, x=0.0, floor_index=0):
    patch = SimpleNamespace(
        floor_index=floor_index, x=x, compute_geometric_median=lambda: np.array([x, 0])
    )
    for _ in range(count):
        state = state.add_scan(vector, (patch,))
    return state


def get_held_positions(state):
    return [patch.x for patch in state.held_patches]


@pytest.fixture
def held_state():
    state = add_scans(Standstill(), SCANS_BEFORE_HOLD - 1)
    assert not state.held_patches
    return add_scans(state, 1)


@pytest.mark.parametrize(
    ("vector", "x", "floor_index", "expected_positions"),
    [
        (VECTOR, 20, 0, [0]),  # the filter drifts
        (OTHER_VECTOR, 5, 0, [0]),  # the scans change, as when the walker turns round
        (OTHER_VECTOR, 20, 0, []),  # a moving walkway
        (VECTOR, 3, 1, [3]),  # a lift, after which the new floor's belief is held
    ],
)
def test_hold_is_released_only_by_a_movement(
    held_state, vector, x, floor_index, expected_positions
):
    state = add_scans(held_state, 30, vector, x, floor_index)
    assert get_held_positions(state) == expected_positions


def test_one_step_does_not_restart_the_count_but_walking_does(held_state):
    assert get_held_positions(add_scans(held_state.add_steps(0.7), 1, x=1)) == [1]
    assert get_held_positions(add_scans(held_state.add_steps(1.5).add_steps(1.5), 1, x=3)) == []
