"""Named arrays and a JSON header in one safetensors file, for models, checkpoints and datasets.

The format holds only numbers and text, so loading a file cannot execute code.
"""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from indoorlab.core.errors import InputError
from indoorlab.core.files import StrPath, atomic_write, validate_file_size

FORMAT_VERSION = 3
MAX_FILE_MB = 16_000

Arrays = dict[str, np.ndarray]


def write_arrays(path: StrPath, file_type: str, header: Mapping[str, Any], arrays: Arrays) -> None:
    """Write `arrays` and a JSON-serialisable `header` atomically, with a CRC-32 checksum.

    `file_type`, such as "CSI model", is stored for `read_arrays` to verify.
    """
    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    metadata = {"kind": file_type, "format_version": FORMAT_VERSION, "header": header}
    metadata["crc32"] = _compute_checksum(header, arrays)
    with atomic_write(path) as temporary_path:
        # Use one metadata entry: safetensors writes several in a nondeterministic order.
        temporary_path.write_bytes(save(arrays, {"indoorlab": json.dumps(metadata)}))


def read_arrays(path: StrPath, file_type: str) -> tuple[dict[str, Any], Arrays]:
    """Return the header and the arrays that `write_arrays` saved at `path`.

    Raises:
        InputError: If the file is missing, too large, damaged, of a newer format version, or not of
            `file_type`.
    """
    validate_file_size(Path(path), MAX_FILE_MB)
    try:
        with safe_open(path, "numpy") as file:
            metadata = json.loads(file.metadata()["indoorlab"])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if metadata["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{path}: format version {metadata['format_version']} is newer than this "
                f"indoorlab reads ({FORMAT_VERSION}); upgrade indoorlab"
            )
        if metadata["kind"] != file_type:
            raise InputError(f"{path}: holds a {metadata['kind']}, not a {file_type}")
        if metadata["crc32"] != _compute_checksum(metadata["header"], arrays):
            raise ValueError("its checksum does not match")
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{path}: damaged, or not a {file_type} ({error}); delete it and create it again"
        ) from error
    return metadata["header"], arrays


def read_file_type(path: StrPath) -> str:
    """Return the file type stored at `path`, or "" if it is not a readable indoorlab file."""
    try:
        return _read_metadata(path)["kind"]
    except SafetensorError, OSError, KeyError, TypeError, ValueError:
        return ""


def read_format_version(path: StrPath) -> int:
    """Return the format version of a file that `read_arrays` has accepted."""
    return _read_metadata(path)["format_version"]


def _read_metadata(path: StrPath) -> dict[str, Any]:
    with safe_open(path, "numpy") as file:
        return json.loads(file.metadata()["indoorlab"])


def _compute_checksum(header: Mapping[str, Any], arrays: Arrays) -> int:
    checksum = zlib.crc32(json.dumps(header).encode())
    for name in sorted(arrays):
        checksum = zlib.crc32(arrays[name].reshape(-1).view(np.uint8).data, checksum)
    return checksum


def add_prefix(prefix: str, arrays: Arrays) -> Arrays:
    """Return `arrays` with each key changed to `prefix/key`."""
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def extract_prefixed(prefix: str, arrays: Arrays) -> Arrays:
    """Return the arrays whose keys start with `prefix/`, with that prefix removed."""
    key_prefix = f"{prefix}/"
    return {
        name[len(key_prefix) :]: array
        for name, array in arrays.items()
        if name.startswith(key_prefix)
    }
