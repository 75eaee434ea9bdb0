"""Matching of a CSV matrix's columns, by name, to those of a survey or a model."""

import re
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from indoorlab.core.errors import InputError
from indoorlab.core.messages import join_truncated
from indoorlab.core.tables.tabular import normalise_column_name
from indoorlab.csi.readers.arrays.reader import CsiArray

_MAX_MISSING_FRACTION = 0.5
_MAX_LISTED_NAMES = 4


@dataclass(frozen=True)
class ColumnSchema:
    """The CSI columns of a survey, flattened with the subcarrier varying fastest."""

    names: tuple[str, ...]
    link_count: int
    median_amplitudes: tuple[float, ...]  # linear; they replace the columns that a file lacks

    def to_dict(self) -> dict[str, Any]:
        """Return the fields under the keys of the saved-model format."""
        return {
            "names": self.names,
            "links": self.link_count,
            "median_amplitudes": self.median_amplitudes,
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> ColumnSchema:
        """Invert `to_dict`."""
        return cls(tuple(data["names"]), data["links"], tuple(data["median_amplitudes"]))

    @classmethod
    def from_packets(cls, names: tuple[str, ...], packets: Sequence[np.ndarray]) -> ColumnSchema:
        """Build the schema of columns `names` from linear `packets`, each (links, subcarriers)."""
        amplitudes = np.abs(np.array(packets)).reshape(len(packets), -1)
        medians = np.ma.median(np.ma.masked_invalid(amplitudes), axis=0).filled(0)
        return cls(names, len(packets[0]), tuple(medians.tolist()))

    def align_array(self, array: CsiArray, rows: np.ndarray, path: Path) -> CsiArray | None:
        """Return `rows` of `array`, which was read from `path`, with this schema's columns.

        Missing columns are imputed and extra ones are ignored, with a warning. The result is None
        if the two use different naming schemes, so that only their positions can be matched.

        Raises:
            InputError: More than `_MAX_MISSING_FRACTION` of the schema's columns are missing.
        """
        actual_names = array.column_names
        index_by_key = {key: index for index, key in enumerate(_build_keys(actual_names))}
        source_indices = np.array([index_by_key.pop(key, -1) for key in _build_keys(self.names)])
        missing_indices = np.flatnonzero(source_indices < 0)
        if len(missing_indices) == len(self.names) and _get_patterns(actual_names).isdisjoint(
            _get_patterns(self.names)
        ):
            if len(actual_names) == len(self.names):  # otherwise, the shape is an error
                warnings.warn(
                    f"{path}: its columns ({_format_names(actual_names)}) share no name with the "
                    f"survey's ({_format_names(self.names)}), so they are matched by position",
                    stacklevel=2,
                )
            return None
        missing_text = (
            f"lacks {len(missing_indices)} of the survey's {len(self.names)} columns "
            f"({_format_names([self.names[index] for index in missing_indices])})"
        )
        if len(missing_indices) > _MAX_MISSING_FRACTION * len(self.names):
            raise InputError(f"{path}: {missing_text}; columns are matched by name")
        differences = []
        if len(missing_indices):
            differences.append(f"{missing_text}, which are imputed with the survey's medians")
        if extra_names := [actual_names[index] for index in index_by_key.values()]:
            differences.append(
                f"has columns that the survey lacks ({_format_names(extra_names)}), "
                "which are ignored"
            )
        if differences:
            warnings.warn(f"{path}: {', and '.join(differences)}", stacklevel=2)
        values = array.read_linear_values(rows).reshape(len(rows), -1)[:, source_indices]
        present_indices = np.flatnonzero(source_indices >= 0)
        for index in missing_indices:
            values[:, index] = self.median_amplitudes[index]
            if np.iscomplexobj(values):  # The phase is that of the nearest column.
                nearest_index = present_indices[np.abs(present_indices - index).argmin()]
                values[:, index] *= np.exp(1j * np.angle(values[:, nearest_index]))
        return CsiArray(values.reshape(len(rows), self.link_count, -1), "linear")


def _build_keys(names: Sequence[str]) -> list[tuple[str, int]]:
    """Return a unique key for each of `names`, ignoring case, separators and leading zeros."""
    keys = ["_".join(re.findall(r"[^\W\d_]+|[1-9]\d*|0(?!\d)", name.lower())) for name in names]
    if len(set(keys)) < len(keys):  # Signed indices differ only in their punctuation.
        keys = [name.lower() for name in names]
    occurrence_counts, unique_keys = Counter[str](), []
    for key in keys:
        unique_keys.append((key, occurrence_counts[key]))
        occurrence_counts[key] += 1
    return unique_keys


def _get_patterns(names: Sequence[str]) -> set[str]:
    return {re.sub(r"\d+", "#", normalise_column_name(name)) for name in names}


def _format_names(names: Sequence[str]) -> str:
    return join_truncated(names, _MAX_LISTED_NAMES)
