"""Matching of the file paths in a predictions table to the sources of a sheet.

Surveys reuse file names from day to day, so an equal base name is not sufficient. Checksums decide
if the files exist, and otherwise the directories in the two paths do.
"""

import os
import zlib
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from indoorlab.core.errors import InputError
from indoorlab.csi.sheets.sheet import Source

CHECKSUM_PREFIX = "crc-"  # stops spreadsheets from converting the value to a number
_HEAD_TAIL_BYTES = 2**16

PathParts = tuple[str, ...]


def compute_checksum(path: Path) -> str:
    """Return a CRC-32 of the size and the first and last 64 KiB of the file at `path`."""
    size = path.stat().st_size
    with path.open("rb") as stream:
        head = stream.read(_HEAD_TAIL_BYTES)
        stream.seek(max(len(head), size - _HEAD_TAIL_BYTES))
        payload = str(size).encode() + head + stream.read()
    return f"{CHECKSUM_PREFIX}{zlib.crc32(payload):08x}"


class PathMatcher:
    """Finds paths among `sources`. A relative path may start from any of `base_directories`."""

    def __init__(self, sources: Sequence[Source], base_directories: Sequence[Path]) -> None:
        self.sources, self.base_directories = sources, base_directories
        self.suffix_only_matches: list[str] = []  # matched although their leading parts differ
        self._checksums: dict[Path, str] = {}
        self._indices_by_path: dict[PathParts, list[int]] = defaultdict(list)
        for index, source in enumerate(sources):
            self._indices_by_path[_split_path(source.name)].append(index)

    def find_source_index(self, file_name: str, expected_checksum: str = "") -> int:
        """Return the index of the source that `file_name` refers to.

        `expected_checksum` is the table's checksum of the file, or empty if it has none.

        Raises:
            InputError: If no source or several match, or the match is unverifiable or has other
                content.
        """
        parts = _split_path(file_name)
        exact_indices = self._indices_by_path.get(parts, [])
        if exact_indices:
            candidate_indices, suffix_length = exact_indices, len(parts)
        else:
            candidate_indices, suffix_length = self._match_longest_suffix(parts)
        if not candidate_indices:
            raise InputError(f"{file_name} is not in the sheet")
        checksums = {expected_checksum} if expected_checksum else set()
        if not checksums and not exact_indices:
            checksums = {
                self._get_checksum(directory / file_name.replace("\\", "/"))
                for directory in self.base_directories
            }
            checksums.discard("")
        if checksums and (
            confirmed_indices := self._match_by_checksum(file_name, candidate_indices, checksums)
        ):
            return self._require_single_match(file_name, confirmed_indices)

        index = self._require_single_match(file_name, candidate_indices)
        if not exact_indices:
            self._validate_suffix_match(file_name, self.sources[index], suffix_length)
        return index

    def _match_longest_suffix(self, parts: PathParts) -> tuple[list[int], int]:
        """Return the indices of the sources that share most trailing `parts`, and that length."""
        for length in range(len(parts), 0, -1):
            if indices := self._indices_by_suffix.get(parts[-length:]):
                return indices, length
        return [], 0

    @cached_property
    def _indices_by_suffix(self) -> dict[PathParts, list[int]]:
        indices_by_suffix = defaultdict(list)
        for index, source in enumerate(self.sources):
            parts = _prepend_sheet_directory(source)
            for start in range(len(parts)):
                indices_by_suffix[parts[start:]].append(index)
        return indices_by_suffix

    def _match_by_checksum(
        self, file_name: str, candidate_indices: list[int], checksums: set[str]
    ) -> list[int]:
        """Return the indices of the sources with this base name and one of `checksums`.

        `candidate_indices` take precedence. Without a match, the result is empty if a candidate's
        file is missing, and otherwise `InputError` is raised.
        """
        if (
            len(candidate_indices) == 1
            and self._get_checksum(self.sources[candidate_indices[0]].path) in checksums
        ):
            return candidate_indices
        base_name = _split_path(file_name)[-1]
        matching_indices = [
            index
            for checksum in checksums
            for index in self._indices_by_checksum.get((base_name, checksum), [])
        ]
        if matching_indices:
            return sorted(set(matching_indices) & set(candidate_indices)) or matching_indices
        paths = [self.sources[index].path for index in candidate_indices]
        if all(map(self._get_checksum, paths)):
            raise InputError(
                f"{file_name} is another capture than the sheet's {paths[0]}: their contents "
                "differ. Are these the predictions of another day?"
            )
        return []

    @cached_property
    def _indices_by_checksum(self) -> dict[tuple[str, str], list[int]]:
        """Source indices by base name and checksum."""
        indices_by_checksum = defaultdict(list)
        for index, source in enumerate(self.sources):
            base_name = _split_path(source.name)[-1]
            indices_by_checksum[base_name, self._get_checksum(source.path)].append(index)
        return indices_by_checksum

    def _get_checksum(self, path: Path) -> str:
        """Return the cached checksum, or "" if `path` is unreadable: scoring needs no captures."""
        if path not in self._checksums:
            self._checksums[path] = ""
            with suppress(OSError, ValueError):
                self._checksums[path] = compute_checksum(path) if path.is_file() else ""
        return self._checksums[path]

    def _require_single_match(self, file_name: str, indices: list[int]) -> int:
        if len(indices) > 1:
            examples = " and ".join(self.sources[index].name for index in indices[:2])
            raise InputError(
                f"{file_name} matches {len(indices)} rows of the sheet, such as {examples}"
            )
        return indices[0]

    def _validate_suffix_match(self, file_name: str, source: Source, suffix_length: int) -> None:
        """Raise `InputError` unless one path ends with all of the other, including a directory."""
        part_count = len(_split_path(file_name))
        source_parts = _prepend_sheet_directory(source)
        if suffix_length < max(2, min(part_count, len(_split_path(source.name)))):
            raise InputError(
                f"{file_name} is named like {'/'.join(source_parts)}, but nothing shows "
                "that it is that capture and not one of another day. If it is, write it as the "
                f"sheet does: {source.name}"
            )
        if suffix_length < min(part_count, len(source_parts)):
            self.suffix_only_matches.append(file_name)


def _split_path(file_name: str) -> PathParts:
    parts = os.path.normpath(file_name.replace("\\", "/")).split(os.sep)  # noqa: PTH206
    return tuple(part for part in parts if part not in ("", ".", ".."))


def _prepend_sheet_directory(source: Source) -> PathParts:
    """Return the parts of the source's path, starting one directory above its name.

    The rows of a sheet in day6/ need not mention `day6`.
    """
    name_parts = _split_path(source.name)
    return _split_path(str(source.path.parent.absolute()))[-len(name_parts) :] + name_parts[-1:]
