"""Streaming readers that yield a CSV or xlsx file as rows of text cells."""

import csv
import io
import zipfile
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from indoorlab.core.errors import InputError
from indoorlab.core.files import detect_encoding, validate_file_size

MAX_FILE_MB = 500  # also limits a workbook's uncompressed size
MAX_LINES = 5_000_000
_MAX_LINE_LENGTH = 2**20
_BLOCK_BYTES = 2**20
SEPARATORS = ",;\t|"

CellRows = Iterator[list[str]]


def is_workbook(path: Path) -> bool:
    """Return True if `path` has the extension of an Excel workbook."""
    return path.suffix.lower() in (".xlsx", ".xlsm")


def iter_candidate_tables(path: Path, separators: str = SEPARATORS) -> Iterator[CellRows]:
    """Yield a row iterator for each worksheet of an xlsx file, or each of a CSV's `separators`."""
    validate_file_size(path, MAX_FILE_MB)
    if is_workbook(path):
        yield from open_worksheets(path).values()
    elif encoding := detect_encoding(_read_encoding_sample(path)):
        for separator in separators:
            yield _iter_csv_rows(path, encoding, separator)


def _read_encoding_sample(path: Path) -> bytes:
    """Return the first non-ASCII block, or else the last block, and enforce `MAX_LINES`."""
    sample, lf_count, cr_count = b"", 0, 0
    with path.open("rb") as stream:
        while block := bytearray(stream.read(_BLOCK_BYTES)):
            # Extend the block until it cannot end within a multi-byte character.
            while not block[-1:].isascii() and (extra_bytes := stream.read(1024)):
                block += extra_bytes
            lf_count, cr_count = lf_count + block.count(b"\n"), cr_count + block.count(b"\r")
            if max(lf_count, cr_count) > MAX_LINES:
                raise InputError(f"{path}: exceeds the limit of {MAX_LINES:,} lines")
            if sample.isascii():
                sample = bytes(block)
    return sample


def _iter_csv_rows(path: Path, encoding: str, separator: str) -> CellRows:
    try:
        lines = _iter_lines(path, encoding)
        yield from csv.reader(lines, delimiter=separator, skipinitialspace=True)
    except (csv.Error, UnicodeError) as error:
        raise InputError(f"{path}: not a CSV table ({error})") from error


def _iter_lines(path: Path, encoding: str) -> Iterator[str]:
    with path.open(encoding=encoding) as stream:
        while line := stream.readline(_MAX_LINE_LENGTH):
            if len(line) == _MAX_LINE_LENGTH:
                raise csv.Error(f"a line exceeds the limit of {len(line):,} characters")
            yield line.removeprefix("\N{BYTE ORDER MARK}")


def open_worksheets(path: Path) -> dict[str, CellRows]:
    """Return a single-use row iterator for each worksheet of an xlsx file, keyed by title."""
    import openpyxl

    with _wrap_workbook_errors(path):
        content = io.BytesIO(path.read_bytes())
        members = zipfile.ZipFile(content).infolist()
        unpacked_mb = sum(member.file_size for member in members) / 2**20
        if unpacked_mb > MAX_FILE_MB:
            raise ValueError(
                f"{unpacked_mb:,.0f} MB unpacked exceeds the limit of {MAX_FILE_MB} MB"
            )
        workbook = openpyxl.load_workbook(content, read_only=True, data_only=True)
    return {sheet.title: _iter_worksheet_rows(path, sheet) for sheet in workbook.worksheets}


def _iter_worksheet_rows(path: Path, sheet: Any) -> CellRows:
    with _wrap_workbook_errors(path):
        for row in sheet.iter_rows(values_only=True):
            yield ["" if cell is None else str(cell) for cell in row]


@contextmanager
def _wrap_workbook_errors(path: Path) -> Generator[None]:
    try:
        yield
    except Exception as error:  # openpyxl propagates any error of its zip and XML layers
        raise InputError(f"{path}: not a readable xlsx workbook ({error})") from error
