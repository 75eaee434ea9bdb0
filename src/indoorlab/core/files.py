"""Atomic file writes, file size validation and text encoding detection."""

import json
import math
import os
import stat
from collections.abc import Generator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from indoorlab.core.errors import InputError
from indoorlab.core.termination import delete_on_termination

StrPath = str | os.PathLike[str]
_CODECS = {"utf_8": "utf_8_sig", "utf_16": "utf_16", "cp1252": "cp1252"}  # in order of preference
_ACL_ATTRIBUTE = "system.posix_acl_access"


@contextmanager
def atomic_write(path: StrPath) -> Generator[Path]:
    """Yield a temporary path that replaces `path` if the block succeeds.

    Missing parent directories are created. A crash never leaves a partial file at `path`. A file
    that is replaced keeps its permissions.
    """
    target_path = Path(path)
    target_path.parent.mkdir(parents=True, exist_ok=True)
    # The suffix stays last, because writers infer the format from it.
    temporary_path = target_path.with_name(f".partial-{os.getpid()}-{target_path.name}")
    with delete_on_termination(temporary_path):
        try:
            if target_path.is_file():  # the new content must not be exposed while it is written
                temporary_path.touch(stat.S_IRUSR | stat.S_IWUSR)
            yield temporary_path
            # The target may not exist, and some file systems have no permissions.
            with suppress(OSError):
                _copy_permissions(target_path, temporary_path)
            temporary_path.replace(target_path)
        finally:
            temporary_path.unlink(missing_ok=True)


def _copy_permissions(source_path: Path, target_path: Path) -> None:
    """Give `target_path` the mode of `source_path` and, where allowed, its owner, group and ACL."""
    source_stat = source_path.stat()
    mode = stat.S_IMODE(source_stat.st_mode)
    if hasattr(os, "chown"):
        for user_id, group_id in ((-1, source_stat.st_gid), (source_stat.st_uid, -1)):
            with suppress(OSError):
                os.chown(target_path, user_id, group_id)
    if hasattr(os, "getxattr"):
        with suppress(OSError):  # most files have no ACL
            os.setxattr(target_path, _ACL_ATTRIBUTE, os.getxattr(source_path, _ACL_ATTRIBUTE))
    if target_path.stat().st_gid != source_stat.st_gid:
        mode &= ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3  # another group gets no more than others
    target_path.chmod(mode)


def write_text(path: StrPath, text: str) -> None:
    """Write `text` atomically, as UTF-8 with LF line endings."""
    with atomic_write(path) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: StrPath, value: Any) -> None:
    """Write `value` atomically, as indented JSON."""
    write_text(path, json.dumps(value, indent=1) + "\n")


def read_json(path: StrPath) -> Any:
    """Parse the JSON file at `path`, or raise `InputError` if it is malformed."""
    try:
        return json.loads(Path(path).read_bytes())
    except ValueError as error:
        raise InputError(f"{path}: not valid JSON ({error})") from error


def validate_file_size(path: Path, max_size_mb: int) -> int:
    """Return the size of `path` in bytes, without reading it.

    Raises:
        InputError: If the file is missing, empty or larger than `max_size_mb`.
    """
    if not path.is_file():
        raise InputError(f"{path}: {'is a directory' if path.is_dir() else 'no such file'}")
    size_bytes = path.stat().st_size
    if size_bytes == 0:
        raise InputError(f"{path}: the file is empty")
    if size_bytes > max_size_mb * 2**20:
        raise InputError(
            f"{path}: {size_bytes / 2**20:,.0f} MB exceeds the limit of {max_size_mb:,} MB"
        )
    return size_bytes


def detect_encoding(data: bytes) -> str | None:
    """Return the codec of `data` (UTF-8, UTF-16 or cp1252), or None if it is not text.

    `data` must not end in the middle of a character.
    """
    from charset_normalizer import from_bytes

    # An infinite threshold returns every encoding that fits. The library's ranking is unreliable on
    # short texts, so the order of `_CODECS` decides.
    matches = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=math.inf)
    charset_names = {name for match in matches for name in match.could_be_from_charset}
    return next((codec for name, codec in _CODECS.items() if name in charset_names), None)


def decode_text(data: bytes) -> str:
    """Decode `data` with its detected encoding, or return "" if it is not text."""
    encoding = detect_encoding(data)
    return data.decode(encoding, errors="replace") if encoding else ""
