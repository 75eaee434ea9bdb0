"""A cache of values computed from files, so that an unchanged file is not read again."""

import hashlib
import json
import sys
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, Self

from indoorlab.core.files import write_text

STATE_DIRECTORY = Path(".snakemake/indoorlab")
# Timestamps are coarse, so a file newer than this could change again and keep its stat key.
_MIN_FILE_AGE_NS = 2 * 10**9


class FileHashCache:
    """A cache of per-file values, keyed by each file's size, inode, mtime and ctime.

    The ctime cannot be set, so a replacement with an old mtime is detected. An instance checks each
    file only once. Entries persist in `cache_path`, if there is one.
    """

    def __init__(self, cache_path: Path | None = None) -> None:
        self._cache_path = cache_path
        self._session_values: dict[str, Any] = {}
        self._persistent_entries = _load_entries(cache_path) if cache_path else {}
        self._is_dirty = False

    @classmethod
    def from_project(cls) -> Self:
        """Return the cache that persists between runs of the project in the working directory."""
        return cls(STATE_DIRECTORY.absolute() / "file-hashes.json")

    def get_or_compute[T](self, path: Path, compute: Callable[[Path], T]) -> T:
        """Return `compute(path)`, from the cache if the file is unchanged.

        The result must consist of JSON types. Entries are keyed by the name of `compute`.
        """
        key = f"{compute.__name__} {path}"  # ty: ignore[missing-attribute]
        if key not in self._session_values:
            stat_key = _get_stat_key(path)
            if key in self._persistent_entries and self._persistent_entries[key][0] == stat_key:
                self._session_values[key] = self._persistent_entries[key][1]
            else:
                self._session_values[key] = compute(path)
                if time.time_ns() - stat_key[-1] > _MIN_FILE_AGE_NS:
                    self._persistent_entries[key] = [stat_key, self._session_values[key]]
                    self._is_dirty = True
        return self._session_values[key]

    def get_digest(self, path: Path) -> str:
        """Return the SHA-256 hex digest of the file at `path`, or "" if it is not a file."""
        try:
            return self.get_or_compute(path, _compute_sha256)
        except FileNotFoundError, IsADirectoryError, NotADirectoryError:
            return ""

    def save(self) -> None:
        """Write new entries to the cache file, unless its directory does not exist yet."""
        if self._cache_path and self._is_dirty and self._cache_path.parent.is_dir():
            text = json.dumps([_get_cache_version(), self._persistent_entries])
            write_text(self._cache_path, text)


@cache
def _load_entries(path: Path) -> dict[str, list[Any]]:
    """Return the saved [stat key, value] entries. All caches of a process share the dictionary."""
    try:
        cache_version, entries = json.loads(path.read_bytes())
    except OSError, ValueError, TypeError:
        return {}
    return entries if cache_version == _get_cache_version() else {}


def _get_cache_version() -> list[Any]:
    """Return a value that changes with the Python version and with the caching code."""
    source_paths = (Path(__file__), Path(__file__).with_name("import_scan.py"))
    return [sys.version, *map(_get_stat_key, source_paths)]


def _get_stat_key(path: Path) -> list[int]:
    file_stat = path.stat()
    return [file_stat.st_size, file_stat.st_ino, file_stat.st_mtime_ns, file_stat.st_ctime_ns]


def _compute_sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
