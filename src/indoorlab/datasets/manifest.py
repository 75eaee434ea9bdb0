"""Dataset manifests: each pinned file's size and MD5, in workflow/sources/NAME.files.csv."""

import csv
import hashlib
import io
from pathlib import Path
from typing import NamedTuple

from indoorlab.core.errors import InputError
from indoorlab.core.files import write_text
from indoorlab.datasets.registry import SOURCES_DIRECTORY


class ManifestEntry(NamedTuple):
    size: int  # in bytes; a longer upstream file is truncated to this size
    md5: str  # of the truncated file; also its key in DVC's cache


Manifest = dict[str, ManifestEntry]  # by path relative to the dataset's directory


def get_data_directory(name: str) -> Path:
    return Path("data", name)


def get_manifest_path(name: str) -> Path:
    return SOURCES_DIRECTORY / f"{name}.files.csv"


def require_project_directory() -> None:
    """Raise `InputError` unless the working directory is an indoorlab project."""
    if not SOURCES_DIRECTORY.is_dir():
        raise InputError(
            f"{SOURCES_DIRECTORY}: not found. Run this in a project directory: "
            "a clone, or one made by `indoorlab init DIR`"
        )


def read_manifest(name: str) -> Manifest:
    """Return the manifest of the dataset `name`, or raise `InputError` if missing or malformed."""
    require_project_directory()
    path = get_manifest_path(name)
    if not path.exists():
        raise InputError(f"{name}: not pinned yet; run `indoorlab data pin {name}`")
    try:
        with path.open(encoding="utf-8-sig", newline="") as stream:
            return {
                row["path"]: ManifestEntry(int(row["bytes"]), row["md5"])
                for row in csv.DictReader(stream)
            }
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: not a table of path, bytes and md5; restore it") from error


def write_manifest(name: str, manifest: Manifest) -> None:
    """Write `manifest`, sorted by path, as the manifest of the dataset `name`."""
    buffer = io.StringIO()
    rows = [(path, *entry) for path, entry in sorted(manifest.items())]
    csv.writer(buffer, lineterminator="\n").writerows([("path", "bytes", "md5"), *rows])
    write_text(get_manifest_path(name), buffer.getvalue())


def compute_md5(path: Path) -> str:
    """Return the hexadecimal MD5 digest of the file at `path`."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "md5").hexdigest()


def list_files(directory: Path) -> list[str]:
    """Return the sorted relative POSIX paths of all files under `directory`."""
    relative_paths = (
        path.relative_to(directory) for path in directory.rglob("*") if path.is_file()
    )
    return sorted(path.as_posix() for path in relative_paths)
