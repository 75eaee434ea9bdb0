"""A parallel map over worker processes, whose results do not depend on the core count.

Workers are forked, so they start quickly, share the caller's data without copying it, and need no
`__main__` guard in a user's script. Forking is safe only on Linux, so other systems use one core.
"""

import math
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from indoorlab.core.errors import InputError
from indoorlab.core.progress import suppress_progress, track_progress

CORES_ENV_VAR = "INDOORLAB_CORES"
_CPU_QUOTA_PATH = Path("/sys/fs/cgroup/cpu.max")

_worker_function: Callable[[int], Any]  # set only in worker processes


def get_core_count() -> int:
    """Return `$INDOORLAB_CORES` if set, else the cores allowed by CPU affinity and cgroup quota.

    The count is always 1 on systems other than Linux.
    """
    env_value = os.environ.get(CORES_ENV_VAR, "").strip()
    if env_value and not (env_value.isdecimal() and int(env_value) > 0):
        raise InputError(f"{CORES_ENV_VAR} must be a number of cores, such as 4, not {env_value!r}")
    if sys.platform != "linux":
        return 1
    if env_value:
        return int(env_value)
    core_count = len(os.sched_getaffinity(0))
    try:
        quota, period = map(int, _CPU_QUOTA_PATH.read_text(encoding="ascii").split())
    except OSError, ValueError:  # no cgroup, or one without a CPU quota
        return core_count
    return min(core_count, math.ceil(quota / period))


def map_parallel[T, R](function: Callable[[T], R], items: Iterable[T], description: str) -> list[R]:
    """Return `[function(item) for item in items]`, reporting progress under `description`.

    `function` may be a closure. Its result must be picklable, and its side effects may be lost.
    Warnings and the first exception reach the caller in item order. Numeric libraries are limited
    to one thread during the call, because their floating-point sums depend on the thread count.
    """
    item_list = list(items)
    worker_count = min(get_core_count(), len(item_list))
    with _limit_threads():
        if worker_count > 1 and not _is_worker_process():
            results = _map_in_workers(
                lambda index: function(item_list[index]), len(item_list), worker_count
            )
            return list(track_progress(results, description, len(item_list)))
        return [function(item) for item in track_progress(item_list, description)]


@contextmanager
def _limit_threads() -> Generator[None]:
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):
        yield


def _is_worker_process() -> bool:
    """Return True in any multiprocessing child, including a user's, to avoid nested pools."""
    from multiprocessing import parent_process

    return parent_process() is not None


def _map_in_workers[R](
    function: Callable[[int], R], task_count: int, worker_count: int
) -> Iterator[R]:
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
    from multiprocessing import get_context

    pool = ProcessPoolExecutor(worker_count, get_context("fork"), _init_worker, (function,))
    try:
        for result, task_warnings in pool.map(_run_task, range(task_count)):
            for warning in task_warnings:
                warnings.warn(warning, stacklevel=2)
            yield result
    except BrokenProcessPool:
        raise InputError(
            f"one of {worker_count} workers was killed, most likely for lack of memory; "
            f"set {CORES_ENV_VAR}=1 to use less"
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _init_worker(function: Callable[[int], Any]) -> None:
    global _worker_function
    _worker_function = function
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C exits without a traceback
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """Exit when the parent process does, because a killed parent cannot shut down its pool."""
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)


def _run_task(index: int) -> tuple[Any, list[Warning | str]]:
    """Return the result of task `index`, and the warnings that it issued."""
    with suppress_progress(), warnings.catch_warnings(record=True) as task_warnings:
        return _worker_function(index), [warning.message for warning in task_warnings]
