"""Tests mapping a function over worker processes."""

import os
import signal
import sys
import warnings

import pytest

from indoorlab.core.errors import InputError
from indoorlab.core.parallel import CORES_ENV_VAR, map_parallel

linux_only = pytest.mark.skipif(
    sys.platform != "linux", reason="worker processes are used only on Linux"
)


@pytest.mark.parametrize("core_count", ["1", "3"])
def test_results_warnings_and_errors_preserve_input_order(monkeypatch, core_count):
    monkeypatch.setenv(CORES_ENV_VAR, core_count)

    def compute_square(value):
        if value > 4:
            raise InputError(f"{value} is too large")
        warnings.warn(f"saw {value}", stacklevel=1)
        return value**2

    with pytest.warns(UserWarning) as caught_warnings:
        assert map_parallel(compute_square, range(5), "squaring") == [0, 1, 4, 9, 16]
    messages = [str(record.message) for record in caught_warnings if record.category is UserWarning]
    assert messages == [f"saw {value}" for value in range(5)]
    with pytest.raises(InputError, match="5 is too large"):
        map_parallel(compute_square, [5, 6, 7], "squaring")


@linux_only
def test_killed_worker_raises_input_error(monkeypatch):
    monkeypatch.setenv(CORES_ENV_VAR, "2")
    parent_pid = os.getpid()

    def kill_worker(_):
        if os.getpid() != parent_pid:
            os.kill(os.getpid(), signal.SIGKILL)

    with pytest.raises(InputError, match="memory"):
        map_parallel(kill_worker, range(2), "dying")


def test_non_numeric_core_count_is_rejected(monkeypatch):
    monkeypatch.setenv(CORES_ENV_VAR, "all")
    with pytest.raises(InputError, match=CORES_ENV_VAR):
        map_parallel(abs, [1], "nothing")
