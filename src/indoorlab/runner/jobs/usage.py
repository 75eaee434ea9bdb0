"""Measurement of the CPU time and memory that a job uses."""

import resource
import sys
import threading
from collections.abc import Callable, Generator
from contextlib import contextmanager, suppress

_SCOPES = (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)


class UsageMeter:
    """Measures the CPU time of this process and its finished children, from its creation."""

    def __init__(self) -> None:
        self._start_seconds = _read_cpu_seconds()

    def get_cpu_seconds(self) -> float:
        """Return the user and system time so far."""
        return _read_cpu_seconds() - self._start_seconds


def _read_cpu_seconds() -> float:
    return sum(usage.ru_utime + usage.ru_stime for usage in map(resource.getrusage, _SCOPES))


def get_peak_memory_mb() -> int:
    """Return the largest resident set size of this process or of one of its finished children."""
    units_per_mb = 2**20 if sys.platform == "darwin" else 2**10
    return max(resource.getrusage(scope).ru_maxrss for scope in _SCOPES) // units_per_mb


@contextmanager
def call_periodically(callback: Callable[[], None], interval_s: float) -> Generator[None]:
    """Call `callback` from a thread every `interval_s` seconds, and once after the block exits.

    An `OSError` of `callback` is ignored, so that it cannot hide the block's own exception.
    """
    stop_event = threading.Event()

    def run_loop() -> None:
        is_stopped = False
        while not is_stopped:
            is_stopped = stop_event.wait(interval_s)
            with suppress(OSError):
                callback()

    thread = threading.Thread(target=run_loop, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop_event.set()
        thread.join()
