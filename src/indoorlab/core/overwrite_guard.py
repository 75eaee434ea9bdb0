"""Writing to user-specified paths, without overwriting anything but a command's earlier output.

A model file states its type in its header. A table or plot does not: a table of true positions has
the same columns as one of predictions. Their SHA-256 digests are therefore recorded in the user's
state directory, and a file counts as an earlier output while its digest matches a record.
"""

import hashlib
import os
import shutil
import stat
from collections.abc import Generator, Iterable, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from platformdirs import user_state_path

from indoorlab.core import serialization
from indoorlab.core.errors import InputError
from indoorlab.core.files import StrPath, atomic_write, write_text
from indoorlab.core.termination import delete_on_termination

_STANDARD_STREAMS = (1, 2)


@dataclass(frozen=True)
class OutputType:
    """The type of file that a command writes."""

    name: str  # used in messages and digest records, such as "table from locate"
    is_model: bool = False  # a model's header gives its type, so its digest need not be recorded


def get_model_output_type(file_type: str) -> OutputType:
    """Return the output type of model files whose header states `file_type`."""
    return OutputType(file_type, is_model=True)


@dataclass(frozen=True)
class OutputFile:
    """A user-specified output path. `force` allows overwriting any file that is not an input."""

    path: Path
    output_type: OutputType
    force: bool = False

    def validate(self, input_paths: Iterable[Path] = ()) -> None:
        """Raise `InputError` if `path` cannot be written, or must not be overwritten.

        Call this before any work. `input_paths` are the command's inputs, and are iterated only if
        `path` is an existing regular file.
        """
        if not self.path.exists():
            self._validate_directory()
            return
        if self.path.is_dir() or self.path.is_block_device():
            raise InputError(f"{self.path}: is a directory or a block device; name a file to write")
        if not self.path.is_file():
            return
        if any(path.exists() and path.samefile(self.path) for path in input_paths):
            raise InputError(f"{self.path}: is also an input; name another file to write")
        if _is_stream(self.path):
            return
        self._validate_directory()
        if not self.force and (reason := self._get_overwrite_error()):
            raise InputError(
                f"{self.path}: {reason}, so it was not overwritten. Name another file to write, "
                "or replace it with --force (in Python, force=True)"
            )

    @contextmanager
    def open_atomic(self) -> Generator[Path]:
        """Yield a temporary path whose content becomes the output if the block succeeds.

        A regular file is replaced atomically. A pipe, device or redirected stream is appended to.
        """
        self.validate()  # again, because the file may have changed during the work
        if _is_stream(self.path):
            with TemporaryDirectory() as directory, delete_on_termination(Path(directory)):
                yield (temporary_path := Path(directory, self.path.name))
                with temporary_path.open("rb") as source, self.path.open("ab") as stream:
                    shutil.copyfileobj(source, stream)
            return
        with atomic_write(self._resolved_path) as temporary_path:
            yield temporary_path
        if not self.output_type.is_model:
            with suppress(OSError):  # without a record, the next run only requires --force
                write_text(self._record_path, self._compute_digest_record())

    @property
    def _resolved_path(self) -> Path:
        """The path with symlinks resolved, so that a link's target is written, as in the shell."""
        return Path(os.path.realpath(self.path))

    def _validate_directory(self) -> None:
        if self._resolved_path.is_symlink():
            raise InputError(f"{self.path}: is a symbolic link loop")
        existing_ancestor = next(
            directory for directory in self._resolved_path.parents if directory.exists()
        )
        if not existing_ancestor.is_dir() or not os.access(existing_ancestor, os.W_OK):
            raise InputError(f"{self.path}: {existing_ancestor} is not a writable directory")

    def _get_overwrite_error(self) -> str:
        """Return the reason why the existing file must not be overwritten, or "" if it may be."""
        file_stat = self.path.stat()
        if not file_stat.st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH):
            return "is write-protected"
        if file_stat.st_size == 0:  # such as a file created by mktemp
            return ""
        if not self.output_type.is_model:
            actual_record = self._compute_digest_record()
            saved_record = _read_digest_record(self._record_path)
            # Records of other paths also count, in case the file was moved or copied.
            all_records = map(_read_digest_record, self._record_path.parent.glob("*"))
            if actual_record == saved_record or actual_record in all_records:
                return ""
            if saved_record.startswith(f"{self.output_type.name}\n"):
                return "has been changed since indoorlab wrote it"
        elif serialization.read_file_type(self.path) == self.output_type.name:
            return ""
        return f"exists, and is not known to be an earlier {self.output_type.name}"

    @property
    def _record_path(self) -> Path:
        path_hash = hashlib.sha256(os.fsencode(self._resolved_path)).hexdigest()
        return user_state_path("indoorlab") / "outputs" / path_hash

    def _compute_digest_record(self) -> str:
        with self.path.open("rb") as stream:
            return f"{self.output_type.name}\n{hashlib.file_digest(stream, 'sha256').hexdigest()}\n"


def save_model(
    path: StrPath,
    file_type: str,
    header: Mapping[str, Any],
    arrays: serialization.Arrays,
    force: bool = False,
) -> None:
    """Call `serialization.write_arrays`, guarding `path` against overwriting unless `force`."""
    output = OutputFile(Path(path), get_model_output_type(file_type), force)
    with output.open_atomic() as temporary_path:
        serialization.write_arrays(temporary_path, file_type, header, arrays)


def _read_digest_record(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""


def _is_stream(path: Path) -> bool:
    """Return True if `path` is a pipe, a device, or the file that stdout or stderr writes to."""
    if not path.is_file():
        return path.exists()
    for descriptor in _STANDARD_STREAMS:
        with suppress(OSError):  # the descriptor may be closed
            if os.path.samestat(os.fstat(descriptor), path.stat()):
                return True
    return False
