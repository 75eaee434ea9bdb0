"""Atomic writes keep the permissions of the file that they replace, and leave no partial file."""

import os
import signal
import stat
import subprocess
import sys

import pytest

from indoorlab.core.files import atomic_write, write_text

INTERRUPTED_WRITER_SOURCE = """
import signal, sys
from pathlib import Path
from indoorlab.core.overwrite_guard import OutputFile, OutputType
from indoorlab.core.tables.tabular import write_table

signal_number, disposition = int(sys.argv[2]), getattr(signal, sys.argv[3])
signal.signal(signal_number, disposition)

def iter_rows():
    yield {"x": 1}
    signal.raise_signal(signal_number)
    yield {"x": 2}

with OutputFile(Path(sys.argv[1]), OutputType("table"), force=True).open_atomic() as path:
    write_table(path, iter_rows())
"""


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def run_interrupted_writer(output_path, signal_number, disposition="SIG_DFL", **environment):
    arguments = [output_path, str(int(signal_number)), disposition]
    command = [sys.executable, "-c", INTERRUPTED_WRITER_SOURCE, *arguments]
    return subprocess.run(command, env=os.environ | environment, check=False).returncode


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o664, 0o444], ids=oct)
def test_replaced_file_keeps_its_mode_and_is_private_while_written(tmp_path, mode):
    (path := tmp_path / "out.csv").write_text("old")
    path.chmod(mode)
    with atomic_write(path) as temporary_path:
        write_text(temporary_path, "new")
        assert get_mode(temporary_path) == 0o600
    assert (path.read_text(), get_mode(path)) == ("new", mode)


def test_new_file_has_the_default_mode(tmp_path):
    (tmp_path / "expected").touch()
    write_text(tmp_path / "actual", "new")
    assert get_mode(tmp_path / "actual") == get_mode(tmp_path / "expected")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can assign any owner")
@pytest.mark.parametrize("can_chown", [True, False])
def test_group_permissions_never_pass_to_another_group(tmp_path, monkeypatch, can_chown):
    (path := tmp_path / "out.csv").write_text("old")
    os.chown(path, 1234, 5678)
    path.chmod(0o664)
    if not can_chown:
        monkeypatch.delattr(os, "chown")
    write_text(path, "new")
    expected = (1234, 5678, 0o664) if can_chown else (os.geteuid(), os.getegid(), 0o644)
    assert (path.stat().st_uid, path.stat().st_gid, get_mode(path)) == expected


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGHUP])
def test_termination_keeps_the_old_file_and_leaves_no_partial_file(tmp_path, signal_number):
    (path := tmp_path / "out.csv").write_text("old")
    assert run_interrupted_writer(path, signal_number) == -signal_number
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"out.csv": "old"}


def test_termination_deletes_the_buffer_of_a_pipe_output(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    assert run_interrupted_writer(path, signal.SIGTERM, TMPDIR=str(tmp_path)) == -signal.SIGTERM
    assert list(tmp_path.iterdir()) == [path]


def test_sighup_stays_ignored_under_nohup(tmp_path):
    assert run_interrupted_writer(path := tmp_path / "out.csv", signal.SIGHUP, "SIG_IGN") == 0
    assert path.read_text() == "x\n1\n2\n"


def test_signal_handlers_are_restored(tmp_path):
    handler = signal.getsignal(signal.SIGTERM)
    write_text(tmp_path / "out.csv", "new")
    assert signal.getsignal(signal.SIGTERM) == handler
