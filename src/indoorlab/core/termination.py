"""Handling of the signals that ask a process to terminate, so that they lose no output."""

import os
import shutil
import signal
import threading
from collections.abc import Callable, Generator, Iterable
from contextlib import contextmanager, suppress
from pathlib import Path
from types import FrameType

_TERMINATION_SIGNALS = [
    getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)
]
_DEFAULT_HANDLERS = (signal.SIG_DFL, signal.default_int_handler)

_temporary_paths: list[tuple[int, Path]] = []  # each with the PID of its owner, as forks inherit it


@contextmanager
def _install_handler(
    signal_numbers: Iterable[int], handler: Callable[[int, FrameType | None], None]
) -> Generator[None]:
    """Install `handler` within the block, for those of `signal_numbers` with a default handler.

    An ignored signal, as under `nohup`, and an application's handler are left unchanged. Only the
    main thread can install handlers, so elsewhere this does nothing.
    """
    is_main_thread = threading.current_thread() is threading.main_thread()
    previous_handlers = {
        signal_number: signal.signal(signal_number, handler)
        for signal_number in signal_numbers
        if is_main_thread and signal.getsignal(signal_number) in _DEFAULT_HANDLERS
    }
    try:
        yield
    finally:
        for signal_number, previous_handler in previous_handlers.items():
            signal.signal(signal_number, previous_handler)


@contextmanager
def delete_on_termination(path: Path) -> Generator[None]:
    """Delete the file or directory `path` if SIGTERM or SIGHUP ends the process within the block.

    These signals do not run `finally` clauses. The process still terminates by the signal.
    """
    _temporary_paths.append(entry := (os.getpid(), path))
    try:
        with _install_handler(_TERMINATION_SIGNALS, _delete_paths_and_terminate):
            yield
    finally:
        _temporary_paths.remove(entry)


def _delete_paths_and_terminate(signal_number: int, _frame: FrameType | None) -> None:
    for owner_pid, path in _temporary_paths:
        if owner_pid == os.getpid():
            with suppress(OSError):
                shutil.rmtree(path) if path.is_dir() else path.unlink()
    signal.signal(signal_number, signal.SIG_DFL)
    signal.raise_signal(signal_number)
    os._exit(128 + signal_number)  # reached by a container's PID 1, which has no default action


class DeferredInterrupt:
    """Turns SIGINT, SIGTERM and SIGHUP into a `KeyboardInterrupt`, at points that the caller picks.

    A signal that arrives outside `allow_interrupt` is held until that block is next entered.
    """

    def __init__(self) -> None:
        self._is_pending = self._is_allowed = False

    @contextmanager
    def capture_signals(self) -> Generator[None]:
        """Handle the three signals within the block."""
        with _install_handler([signal.SIGINT, *_TERMINATION_SIGNALS], self._handle_signal):
            yield

    @contextmanager
    def allow_interrupt(self) -> Generator[None]:
        """Raise `KeyboardInterrupt` if a signal is pending, or when one arrives in the block."""
        try:
            self._is_allowed = True
            self._raise_pending_interrupt()
            yield
        finally:
            self._is_allowed = False

    def _handle_signal(self, _signal_number: int, _frame: FrameType | None) -> None:
        self._is_pending = True
        self._raise_pending_interrupt()

    def _raise_pending_interrupt(self) -> None:
        if self._is_pending and self._is_allowed:
            self._is_allowed = False  # so that a second signal cannot interrupt the cleanup
            raise KeyboardInterrupt
