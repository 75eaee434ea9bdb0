"""Verification of data/NAME against its manifest."""

import hashlib
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from indoorlab.core.files import write_text
from indoorlab.datasets.manifest import compute_md5, get_data_directory, read_manifest


@dataclass(frozen=True)
class DatasetStatus:
    """The differences between a dataset's directory and its manifest of `file_count` files."""

    name: str
    file_count: int
    missing_paths: list[str]
    changed_paths: list[str]
    extra_paths: list[str]  # not in the manifest, so never read or modified

    @property
    def is_ready(self) -> bool:
        return not self.missing_paths and not self.changed_paths

    @property
    def is_absent(self) -> bool:
        return len(self.missing_paths) == self.file_count

    def __str__(self) -> str:
        hint = f"run `indoorlab data get {self.name}`"
        if self.is_absent:
            return f"{self.name}: absent; {hint}"
        paths_by_label = {
            "missing": self.missing_paths,
            "changed": self.changed_paths,
            "not pinned": self.extra_paths,
        }
        details = [
            f"{len(paths)} {label} (such as {paths[0]})"
            for label, paths in paths_by_label.items()
            if paths
        ]
        if self.is_ready:
            return ", ".join([f"{self.name}: ready, {self.file_count} files verified", *details])
        return f"{self.name}: of {self.file_count} files, {', '.join(details)}; {hint}"


def get_status(name: str, *, force_rehash: bool = False) -> DatasetStatus:
    """Compare the files of the dataset `name` with its manifest.

    Hashing is skipped if the manifest and every file's size, mtime and ctime are unchanged since
    the last successful verification, unless `force_rehash` is set.
    """
    manifest, directory = read_manifest(name), get_data_directory(name)
    file_stats = _stat_files(directory)
    stamp_paths = _list_stamp_paths(name)
    cache_key = hashlib.md5(repr((manifest, file_stats)).encode()).hexdigest()
    is_cache_valid = not force_rehash and cache_key.encode() in map(_read_stamp, stamp_paths)
    changed_paths = [
        path
        for path, (size, digest) in manifest.items()
        if path in file_stats
        and not is_cache_valid
        and (file_stats[path][0] != size or compute_md5(directory / path) != digest)
    ]
    missing_paths = [path for path in manifest if path not in file_stats]
    extra_paths = [path for path in file_stats if path not in manifest]
    status = DatasetStatus(name, len(manifest), missing_paths, changed_paths, extra_paths)
    if status.is_ready and not is_cache_valid:
        _write_stamp(stamp_paths, cache_key)
    return status


def _list_stamp_paths(name: str) -> list[Path]:
    """Return the path of the verification stamp, and its fallback for a read-only data/."""
    directory_hash = hashlib.sha256(os.fsencode(get_data_directory(name).resolve())).hexdigest()
    return [
        Path("data/.verified", name),
        user_cache_path("indoorlab") / "verified" / directory_hash,
    ]


def _read_stamp(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""


def _write_stamp(stamp_paths: list[Path], cache_key: str) -> None:
    """Write `cache_key` to the first writable path. Without a stamp, the files are hashed again."""
    for path in stamp_paths:
        with suppress(OSError):
            write_text(path, cache_key)
            return


def _stat_files(directory: Path) -> dict[str, tuple[int, int, int]]:
    """Return (size, mtime_ns, ctime_ns) for each file under `directory`, sorted by its path."""
    file_stats = {}
    for parent, _, names in os.walk(directory):
        relative_directory = Path(parent).relative_to(directory)
        for name in names:
            stat = Path(parent, name).stat()
            path = (relative_directory / name).as_posix()
            file_stats[path] = (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
    return dict(sorted(file_stats.items()))
