"""Parser for the variables of a .mat or HDF5 file.

It replaces scipy's reader, which crashes the interpreter on a corrupt file.
"""

import math
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

# A numeric array, a cell or struct array, a struct or HDF5 group, or None for any other type.
type Value = np.ndarray | list[Value] | dict[str, Value] | None

HDF5_MAGIC = b"\x89HDF"
_DTYPES = {
    1: "i1",
    2: "u1",
    3: "i2",
    4: "u2",
    5: "i4",
    6: "u4",
    7: "f4",
    9: "f8",
    12: "i8",
    13: "u8",
}
_MATRIX, _COMPRESSED = 14, 15
_CELL, _STRUCT, _NUMERIC_CLASSES = 1, 2, range(6, 16)
_COMPLEX_FLAG = 0x800
_BYTES_PER_OBJECT = 200  # per-object overhead, so that many tiny cells also reach the limit


class MemoryQuota:
    """A limit on the total number of bytes that decompression or conversion may allocate."""

    def __init__(self, limit_mb: int) -> None:
        self.limit_mb, self.remaining_bytes = limit_mb, limit_mb * 2**20

    def consume_bytes(self, byte_count: int) -> None:
        """Subtract `byte_count` from the quota, and raise `OverflowError` if it is exhausted."""
        self.remaining_bytes -= byte_count
        if self.remaining_bytes <= 0:
            raise OverflowError(f"uncompressed size exceeds the limit of {self.limit_mb:,} MB")


def read_variables(path: Path, limit_mb: int) -> dict[str, Value]:
    """Read the variables of a MATLAB 5, MATLAB 7.3 or HDF5 file, keyed by name.

    Raises:
        OverflowError: The uncompressed data exceeds `limit_mb` megabytes.
    """
    with path.open("rb") as stream:
        head = stream.read(516)
    if HDF5_MAGIC in (head[:4], head[512:]):
        return _read_hdf5(path, MemoryQuota(limit_mb), is_matlab=head.startswith(b"MATLAB"))
    byte_order, variables = "<" if head[126:128] == b"IM" else ">", {}
    decompression_quota, conversion_quota = MemoryQuota(limit_mb), MemoryQuota(limit_mb)
    for element_type, content in _iter_elements(memoryview(path.read_bytes())[128:], byte_order):
        if element_type == _COMPRESSED:
            decompressed_bytes = zlib.decompressobj().decompress(
                content, decompression_quota.remaining_bytes
            )
            decompression_quota.consume_bytes(len(decompressed_bytes))
            element_type, content = next(_iter_elements(memoryview(decompressed_bytes), byte_order))
        if element_type != _MATRIX:
            raise ValueError(f"an element of unknown type {element_type}")
        name, variables[name] = _parse_matrix(content, byte_order, conversion_quota)
    return variables


def _parse_matrix(content: memoryview, byte_order: str, quota: MemoryQuota) -> tuple[str, Value]:
    """Return the name and value of one miMATRIX element."""
    quota.consume_bytes(_BYTES_PER_OBJECT)
    elements = _iter_elements(content, byte_order)

    def read_numbers() -> np.ndarray:
        type_code, payload = next(elements)
        return np.frombuffer(payload, byte_order + _DTYPES[type_code])

    flags = int(read_numbers()[0]) if len(content) else 0
    if (array_class := flags & 0xFF) not in (_CELL, _STRUCT, *_NUMERIC_CLASSES):
        return "", None
    shape, name = read_numbers(), read_numbers().tobytes().decode("latin-1")
    if array_class in _NUMERIC_CLASSES:
        values = read_numbers()
        if flags & _COMPLEX_FLAG:
            quota.consume_bytes(8 * len(values))
            values = _to_complex(values, read_numbers())
        return name, values.reshape(shape, order="F")
    if array_class == _CELL:
        return name, [_parse_matrix(payload, byte_order, quota)[1] for _, payload in elements]
    name_length = int(read_numbers()[0])
    field_names = np.frombuffer(next(elements)[1], f"S{max(1, name_length)}")
    keys = [field_name.decode("latin-1") for field_name in field_names]
    structs: list[Value] = [
        {key: _parse_matrix(next(elements)[1], byte_order, quota)[1] for key in keys}
        for _ in range(math.prod(shape.tolist()) if keys else 0)
    ]
    return name, structs[0] if len(structs) == 1 else structs


def _to_complex(real: np.ndarray, imaginary: np.ndarray) -> np.ndarray:
    values = np.empty_like(real, np.complex64)
    with np.errstate(over="ignore"):
        values.real, values.imag = real, imaginary
    return values


def _iter_elements(data: memoryview, byte_order: str) -> Iterator[tuple[int, memoryview]]:
    """Yield the type code and payload of each tagged data element."""
    offset = 0
    while offset < len(data):
        element_type, size = struct.unpack_from(byte_order + "II", data, offset)
        if element_type >> 16:  # small data element: up to four bytes are packed into the tag
            yield element_type & 0xFFFF, data[offset + 4 : offset + 4 + (element_type >> 16)]
            size = 0
        elif offset + 8 + size > len(data):
            raise ValueError(f"an element of {size:,} bytes is truncated")
        else:
            yield element_type, data[offset + 8 : offset + 8 + size]
        offset += 8 + size + (0 if element_type == _COMPRESSED else -size % 8)


def _read_hdf5(path: Path, quota: MemoryQuota, is_matlab: bool) -> dict[str, Value]:
    import h5py

    def read_group(group: Any) -> dict[str, Value]:
        # Links and external storage are skipped, because they would read other files. MATLAB stores
        # the contents of cells under #refs#.
        hard_link_names = (
            name for name in group if isinstance(group.get(name, getlink=True), h5py.HardLink)
        )
        return {
            name: read_item(group[name]) for name in hard_link_names if not name.startswith("#")
        }

    def is_packet_struct_array(group: Any, members: dict[str, Value]) -> bool:
        # MATLAB 7.3 stores each field of a struct array as an array of references, which differs
        # from a cell array in having no class attribute.
        lengths = {len(value) if isinstance(value, list) else 0 for value in members.values()}
        return (
            any("csi" in name.lower() for name in members)
            and len(lengths) == 1
            and 0 not in lengths
            and not any("MATLAB_class" in group[name].attrs for name in members)
        )

    def read_item(item: Any) -> Value:
        quota.consume_bytes(_BYTES_PER_OBJECT)
        if isinstance(item, h5py.Group):
            members = read_group(item)
            if not is_packet_struct_array(item, members):
                return members
            fields = {name: value for name, value in members.items() if isinstance(value, list)}
            structs: list[Value] = [
                dict(zip(fields, values, strict=True))
                for values in zip(*fields.values(), strict=True)
            ]
            return structs
        if not isinstance(item, h5py.Dataset) or item.external or item.is_virtual:
            return None
        if not item.size or "MATLAB_empty" in item.attrs:
            return None
        quota.consume_bytes(item.nbytes)
        array = np.asarray(item[()])
        if h5py.check_ref_dtype(item.dtype):
            return [read_item(item.file[reference]) for reference in array.ravel()]
        array = array.T if is_matlab else array
        if array.dtype.names == ("real", "imag"):
            return _to_complex(array["real"], array["imag"])
        return array

    with h5py.File(path) as file:
        return read_group(file)
