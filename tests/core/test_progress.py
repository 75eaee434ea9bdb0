"""Tests progress reporting to logs and terminals."""

import io
import logging
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr
from multiprocessing import get_context

import pytest

from indoorlab.core import progress

logger = logging.getLogger("indoorlab.test")


@pytest.fixture(autouse=True)
def package_logger(monkeypatch):
    """The `indoorlab` logger, unconfigured during the test and restored afterwards."""
    package_logger = logging.getLogger("indoorlab")
    previous_level = package_logger.level
    monkeypatch.setattr(package_logger, "handlers", [])
    monkeypatch.setattr(package_logger, "propagate", True)
    monkeypatch.setattr(progress._handler, "stream", None)
    package_logger.setLevel(logging.NOTSET)
    yield package_logger
    package_logger.setLevel(previous_level)


def log_message(message):
    logger.info(message)


def simulate_work(monkeypatch, item_count, item_duration_s):
    clock_s = [0.0]
    monkeypatch.setattr(progress.time, "monotonic", lambda: clock_s[0])
    for _ in progress.track_progress(range(item_count), "fitting"):
        clock_s[0] += item_duration_s


def test_long_task_prints_nothing_unless_logging_is_configured(monkeypatch, capsys):
    simulate_work(monkeypatch, 60, 1.0)
    assert capsys.readouterr() == ("", "")


def test_short_task_prints_nothing(monkeypatch, capsys):
    progress.configure_logging()
    simulate_work(monkeypatch, 100, 0.01)
    assert capsys.readouterr() == ("", "")


def test_log_receives_periodic_lines_with_remaining_time(monkeypatch, capsys):
    progress.configure_logging()
    with progress.label_progress("lab"):
        simulate_work(monkeypatch, 60, 1.0)
    assert capsys.readouterr().err.splitlines() == [
        "lab: fitting: 8 of 60 after 00:08, about 00:52 left",
        "lab: fitting: 38 of 60 after 00:38, about 00:22 left",
    ]


def test_terminal_receives_progress_bar(monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    simulate_work(monkeypatch, 10, 1.0)
    assert "\rfitting:  20% |" in terminal.getvalue()
    assert "\n" not in terminal.getvalue()


def test_repeated_configuration_replaces_stream_and_logs_once(capsys):
    progress.configure_logging(stream := io.StringIO())
    logger.info("first")
    progress.configure_logging()
    logger.info("second")
    assert stream.getvalue() == "first\n"
    assert capsys.readouterr() == ("", "second\n")


def test_default_stream_follows_stderr_redirection():
    progress.configure_logging()
    with redirect_stderr(io.StringIO()) as stream:
        logger.info("fitting")
    assert stream.getvalue() == "fitting\n"


def test_root_handler_does_not_duplicate_messages(monkeypatch, capsys):
    monkeypatch.setattr(logging.getLogger(), "handlers", [logging.StreamHandler()])
    progress.configure_logging()
    logger.info("fitting")
    assert capsys.readouterr().err == "fitting\n"


@pytest.mark.skipif(sys.platform != "linux", reason="workers are forked only on Linux")
def test_forked_worker_inherits_configuration(capfd):
    progress.configure_logging()
    with ProcessPoolExecutor(1, get_context("fork")) as pool:
        pool.submit(log_message, "fitting").result()
    assert capfd.readouterr().err == "fitting\n"
