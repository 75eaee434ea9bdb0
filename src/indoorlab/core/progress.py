"""Progress reporting for long-running loops.

A terminal gets a tqdm bar on stderr. Otherwise progress is logged periodically at INFO level, which
is visible only if logging is configured. Loops that finish quickly report nothing.
"""

import logging
import sys
import time
from collections.abc import Generator, Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Self, TextIO

if TYPE_CHECKING:
    from tqdm import tqdm

logger = logging.getLogger(__name__)

_BAR_DELAY_S = 2.0
_LOG_DELAY_S = 8.0
_LOG_INTERVAL_S = 30.0
_BAR_FORMAT = "{desc}: {percentage:3.0f}% |{bar}| {n_fmt} of {total_fmt}, {remaining} left"
_LOG_FORMAT = "{desc}: {n_fmt} of {total_fmt} after {elapsed}, about {remaining} left"
_LOG_FORMAT_WITHOUT_TOTAL = "{desc}: {n_fmt} after {elapsed}"

_job_name: ContextVar[str] = ContextVar("job_name", default="")
_is_suppressed: ContextVar[bool] = ContextVar("is_suppressed", default=False)


class _ProgressHandler(logging.Handler):
    """Writes each record to `stream`, or to the current `sys.stderr` if `stream` is None."""

    stream: TextIO | None = None

    def emit(self, record: logging.LogRecord) -> None:
        stream = sys.stderr if self.stream is None else self.stream
        print(self.format(record), file=stream, flush=True)


_handler = _ProgressHandler()


def configure_logging(stream: TextIO | None = None) -> None:
    """Write the `indoorlab` logger's messages, from INFO level up, to `stream`.

    The default is whatever `sys.stderr` is when a message is logged. A later call replaces the
    stream and adds no second handler. Forked workers inherit the configuration.
    """
    _handler.stream = stream
    package_logger = logging.getLogger("indoorlab")
    package_logger.addHandler(_handler)
    package_logger.setLevel(logging.INFO)
    package_logger.propagate = False  # a plugin's root handler would duplicate every line


def track_progress[T](
    items: Iterable[T], description: str, total: int | None = None
) -> Iterator[T]:
    """Yield `items`, reporting progress under `description`.

    `total` defaults to `len(items)`. Pass it for a generator, to get a remaining-time estimate.
    """
    if total is None and isinstance(items, Sized):
        total = len(items)
    with ProgressReporter(description, total) as reporter:
        for item in items:
            yield item
            reporter.advance()


class ProgressReporter:
    """A context manager that reports the progress of work that is not a single loop.

    Call `advance` as steps complete. `total` is the expected step count, or None if unknown.
    """

    def __init__(self, description: str, total: int | None) -> None:
        self._description = f"{_job_name.get()}: {description}" if _job_name.get() else description
        self._total, self._completed_count = total, 0
        self._is_terminal = not _job_name.get() and sys.stderr is not None and sys.stderr.isatty()
        self._start_time = time.monotonic()
        self._next_report_time = self._start_time + (
            _BAR_DELAY_S if self._is_terminal else _LOG_DELAY_S
        )
        self._bar: tqdm | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def advance(self, step_count: int = 1) -> None:
        """Count `step_count` more steps as complete, and report progress if a report is due."""
        self._completed_count += step_count
        if self._bar is not None:
            self._bar.update(step_count)
        elif (
            time.monotonic() >= self._next_report_time
            and self._completed_count != self._total
            and not _is_suppressed.get()
        ):
            self._report_progress()

    def _report_progress(self) -> None:
        from tqdm import tqdm  # deferred, so that short loops do not pay for the import

        bar_format = (
            (_BAR_FORMAT if self._is_terminal else _LOG_FORMAT)
            if self._total
            else _LOG_FORMAT_WITHOUT_TOTAL
        )
        if self._is_terminal:
            tqdm.monitor_interval = 0  # the monitor thread would make forking unsafe
            self._bar = tqdm(
                desc=self._description,
                total=self._total,
                initial=self._completed_count,
                bar_format=bar_format,
                leave=False,
                miniters=1,
                smoothing=0,
            )
            return
        current_time = time.monotonic()
        self._next_report_time = current_time + _LOG_INTERVAL_S
        line = tqdm.format_meter(
            self._completed_count,
            self._total,
            current_time - self._start_time,
            prefix=self._description,
            bar_format=bar_format,
        )
        logger.info("%s", line)


@contextmanager
def label_progress(job_name: str) -> Generator[None]:
    """Prefix progress lines with `job_name` and disable the bar, for jobs sharing a terminal."""
    token = _job_name.set(job_name)
    try:
        yield
    finally:
        _job_name.reset(token)


@contextmanager
def suppress_progress() -> Generator[None]:
    """Disable progress reports, in a worker whose parent process reports the overall progress."""
    token = _is_suppressed.set(True)
    try:
        yield
    finally:
        _is_suppressed.reset(token)
