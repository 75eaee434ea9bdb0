"""Copying of a dataset's selected files from directories and archives."""

import lzma
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import IO

from indoorlab.core.errors import InputError
from indoorlab.datasets.manifest import Manifest
from indoorlab.datasets.sources import Patterns

# Metadata of archivers and version control. DVC ignores or interprets some of these names.
_IGNORED_NAMES = {"__MACOSX", ".DS_Store", ".git", ".gitignore", ".hg", ".dvc", ".dvcignore"}
_ARCHIVE_ERRORS = (tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error, EOFError)
_BLOCK_BYTES = 2**20


@dataclass(frozen=True)
class FileSelection:
    """The files to copy: those in `manifest` if it is given, else those that match `patterns`."""

    manifest: Manifest | None = None
    patterns: Patterns = ()

    def __contains__(self, path: str) -> bool:
        if self.manifest is not None:
            return path in self.manifest
        patterns = [self.patterns] if isinstance(self.patterns, str) else self.patterns
        return _IGNORED_NAMES.isdisjoint(path.split("/")) and any(
            fnmatchcase(path, pattern) or path == pattern or path.startswith(f"{pattern}/")
            for pattern in (pattern.removeprefix("./").strip("/") for pattern in patterns)
        )

    def copy_file(self, path: str, stream: IO[bytes], output_directory: Path) -> None:
        """Write `stream` to `path` under `output_directory`, truncated to its manifest size.

        Without a manifest the whole stream is copied.

        Raises:
            InputError: If `path` leads outside `output_directory`, or exists there already.
        """
        if path.startswith("/") or ".." in path.split("/"):
            raise InputError(f"{path}: this path leads outside the dataset's directory")
        target_path = output_directory / path
        if target_path.exists():
            raise InputError(f"{path}: upstream has two files of this name; see `into` and `path`")
        target_path.parent.mkdir(parents=True, exist_ok=True)
        with target_path.open("wb") as output_stream:
            if self.manifest is None:
                shutil.copyfileobj(stream, output_stream)
                return
            remaining_bytes = self.manifest[path].size
            while block := stream.read(min(remaining_bytes, _BLOCK_BYTES)):
                remaining_bytes -= output_stream.write(block)


def copy_from_directory(
    source_directory: Path, paths: list[str], selection: FileSelection, output_directory: Path
) -> None:
    """Copy the relative `paths` from `source_directory`, skipping any that are not files."""
    for path in paths:
        if (source_directory / path).is_file():
            with (source_directory / path).open("rb") as stream:
                selection.copy_file(path, stream, output_directory)


def extract_archive(
    archive_path: Path, selection: FileSelection, output_directory: Path, subdirectory: str = ""
) -> None:
    """Extract the files in `selection` from a zip or tar archive to `output_directory`.

    `subdirectory` is prepended to each member's name before it is matched and written.
    """
    try:
        for name, stream in _iter_members(archive_path):
            path = PurePosixPath(subdirectory, name.replace("\\", "/")).as_posix()
            if path in selection:
                selection.copy_file(path, stream, output_directory)
    except _ARCHIVE_ERRORS as error:
        reason = str(error).splitlines()[0].rstrip(":")
        raise InputError(
            f"{archive_path.name}: a damaged archive, or neither zip nor tar ({reason})"
        ) from error
    except (NotImplementedError, RuntimeError) as error:  # encrypted, or unsupported compression
        raise InputError(f"{archive_path.name}: cannot be unpacked ({error})") from error


def _iter_members(archive_path: Path) -> Iterator[tuple[str, IO[bytes]]]:
    """Yield the name and stream of each regular file. Links can point anywhere and are skipped."""
    # Test for tar first: is_zipfile accepts a tar whose last member is a zip, such as a workbook.
    if tarfile.is_tarfile(archive_path) or not zipfile.is_zipfile(archive_path):
        with tarfile.open(archive_path) as tar:
            for member in tar:
                if member.isfile() and (stream := tar.extractfile(member)):
                    yield member.name, stream
        return
    with zipfile.ZipFile(archive_path) as zip_file:
        for entry in zip_file.infolist():
            if not entry.is_dir() and not stat.S_ISLNK(entry.external_attr >> 16):
                with zip_file.open(entry) as stream:
                    yield entry.filename, stream
