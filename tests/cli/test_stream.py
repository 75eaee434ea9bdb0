"""`locate MODEL - --causal` never overwrites its trace, and saves its rows however it ends."""

import io
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from indoorlab.cli import main, row_stream, stream
from tests.helpers.paths import SAVED_MODELS_DIRECTORY

COMMAND = ["locate", str(SAVED_MODELS_DIRECTORY / "v2-site.model"), "-", "--causal"]


@pytest.fixture
def trace_bytes(mall_directory, tmp_path, monkeypatch):
    """Return the start of a trace, which is also saved as walk.txt in the working directory."""
    monkeypatch.chdir(tmp_path)
    lines = sorted(mall_directory.glob("F1/*/*.txt"))[15].read_bytes().splitlines(keepends=True)
    Path("walk.txt").write_bytes(content := b"".join(lines[:1400]))
    return content


def set_stdin(monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))


@pytest.mark.parametrize("output_name", ["walk.txt", "symlink.csv", "hard-link.csv"])
def test_redirected_trace_is_not_overwritten(trace_bytes, monkeypatch, capsys, output_name):
    Path("symlink.csv").symlink_to("walk.txt")
    os.link("walk.txt", "hard-link.csv")
    with Path("walk.txt").open() as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        assert main([*COMMAND, "-o", output_name, "--force"]) == 1
    assert f"{output_name}: is also an input" in capsys.readouterr().err
    assert Path(output_name).read_bytes() == trace_bytes


def test_piped_trace_is_not_overwritten(trace_bytes, monkeypatch, capsys):
    set_stdin(monkeypatch, trace_bytes)
    assert main([*COMMAND, "-o", "walk.txt", "--force"]) == 1
    assert "walk.txt: is a trace" in capsys.readouterr().err
    assert Path("walk.txt").read_bytes() == trace_bytes


def test_trace_that_is_recorded_during_the_stream_is_not_overwritten(trace_bytes, monkeypatch):
    def iter_and_record_lines(_stream):
        Path("recorded.txt").write_bytes(trace_bytes)
        yield trace_bytes

    set_stdin(monkeypatch, b"")
    monkeypatch.setattr(stream, "iter_complete_lines", iter_and_record_lines)
    assert main([*COMMAND, "-o", "recorded.txt"]) == 1
    assert Path("recorded.txt").read_bytes() == trace_bytes


def test_rows_are_not_appended_to_the_trace(trace_bytes, monkeypatch):
    with Path("walk.txt").open() as stdin, Path("walk.txt").open("a") as stdout:
        monkeypatch.setattr(sys, "stdin", stdin)
        monkeypatch.setattr(sys, "stdout", stdout)
        assert main(COMMAND) == 1
    assert Path("walk.txt").read_bytes() == trace_bytes


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_signal_saves_every_printed_row(trace_bytes, signal_number):
    with subprocess.Popen(
        [sys.executable, "-m", "indoorlab", *COMMAND, "-o", "out/rows.csv"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal_number, signal.SIG_DFL),
    ) as process:
        process.stdin.write(trace_bytes)
        process.stdin.flush()
        printed = b"".join(process.stdout.readline() for _ in range(4))
        process.send_signal(signal_number)
        assert process.wait(timeout=600) == 0
        printed += process.stdout.read()
    assert list(Path("out").iterdir()) == [Path("out/rows.csv")]
    assert printed.count(b"\n") >= 4
    assert Path("out/rows.csv").read_bytes().startswith(printed)


def test_signals_during_a_write_lose_no_row(trace_bytes, monkeypatch):
    write_rows = row_stream.write_rows

    def iter_rows_with_signals(rows):
        for row_count, row in enumerate(rows, start=1):
            if row_count == 3:
                signal.raise_signal(signal.SIGTERM)
            yield row
        signal.raise_signal(signal.SIGTERM)

    set_stdin(monkeypatch, trace_bytes)
    monkeypatch.setattr(row_stream, "discard_stdout", lambda: None)
    monkeypatch.setattr(
        row_stream,
        "write_rows",
        lambda output, rows: write_rows(output, iter_rows_with_signals(rows)),
    )
    assert main([*COMMAND, "-o", "rows.csv"]) == 0
    assert len(Path("rows.csv").read_text().splitlines()) == 1 + 3


def test_invalid_input_saves_the_earlier_rows(trace_bytes, monkeypatch, capsys):
    set_stdin(monkeypatch, trace_bytes + b"x" * 2**23)
    assert main([*COMMAND, "-o", "rows.csv"]) == 1
    output = capsys.readouterr()
    assert "a line is longer" in output.err
    assert output.out.count("\n") >= 4
    assert Path("rows.csv").read_text() == output.out
