"""A dataset's outcomes: the test errors of every method and their groups, without any raw data.

Every number and verdict is computed from outcomes, so those of the reference run (the run whose
outcomes the repository stores) can be recomputed offline.
"""

import zipfile
import zlib
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field, TypeAdapter

from indoorlab.core import serialization
from indoorlab.core.errors import InputError
from indoorlab.core.files import StrPath, atomic_write
from indoorlab.core.protocols import Protocol
from indoorlab.core.regression_signature import RegressionSignatures

# Lengths are stored as integers, which compress well and are identical across platforms.
_UNITS_PER_M = 10_000
_MAX_LENGTH_M = 200_000


@dataclass(frozen=True)
class DatasetInfo:
    """The description of a dataset that is stored with its outcomes."""

    name: str
    kind: str  # "csi", "rssi", "site", "routes" for IPIN's layout, or "pooled" for several sites
    origin: str  # measured or simulated
    own: bool = False  # True for user data, which never enters the reference
    scene: str = ""  # the MHSA-EC scene that it represents, if any: "lab" or "office"
    one_phone_model: bool = False
    paper_size_of: str = ""  # the dataset that it repeats at the paper's parameter count
    has_cells: bool = False  # True for a walking survey, whose positions are classified into cells

    @property
    def label(self) -> str:
        return f"{self.name} ({self.origin})"


@dataclass(frozen=True)
class MethodRecord:
    """The metadata of one method's run. The aliases are the keys in outcomes files."""

    family: str = ""  # the model or positioner that it is, or is a variant of
    # True for a plugin model, a plugin stage or external predictions.
    is_plugin: Annotated[bool, Field(alias="own")] = False
    counterpart: str = ""  # for a plugin stage, the same solution without it
    is_trained: Annotated[bool, Field(alias="trained")] = True  # False if it uses no seed
    parameter_count: Annotated[int | None, Field(alias="parameters")] = None
    run_count: Annotated[int, Field(alias="runs")] = 1  # one model per seed, fold or origin
    validation_m: float | None = None  # the mean validation error of those models
    # A hash of the dataset's pinned files and of its budget in the config.
    config_hash: Annotated[str, Field(alias="recipe")] = ""
    # The code signature of each stage that the method depends on.
    signatures: Annotated[RegressionSignatures, Field(alias="made_by")] = field(
        default_factory=dict
    )


@dataclass(frozen=True)
class Outcome:
    """One method's metadata and arrays under one protocol."""

    record: MethodRecord
    arrays: serialization.Arrays

    def get_metres(self, name: str) -> np.ndarray:
        """Return the quantised array `name` as floats in metres."""
        return self.arrays[name] / _UNITS_PER_M


@dataclass(frozen=True)
class ProtocolOutcomes:
    """One set of test packets or waypoints, and each method's outcome on it."""

    groups: serialization.Arrays  # per packet or waypoint, such as its capture or trace index
    methods: dict[str, Outcome]


@dataclass(frozen=True)
class _Header:
    subject: DatasetInfo
    facts: dict[str, float]
    records: dict[str, dict[str, MethodRecord]]  # by protocol, then by method


@dataclass(frozen=True)
class Outcomes:
    """The outcomes of one dataset under each of its protocols."""

    subject: DatasetInfo
    protocols: dict[str, ProtocolOutcomes]  # the headline protocol first
    facts: dict[str, float] = field(default_factory=dict)
    draws: serialization.Arrays = field(default_factory=dict)  # of statistics that need raw data

    @property
    def headline(self) -> str:
        """The name of the headline protocol."""
        return next(iter(self.protocols))

    def save(self, path: StrPath) -> None:
        """Write a compressed .npz file to `path`, with JSON metadata in its array `header`."""
        arrays, records = serialization.add_prefix("draws", self.draws), {}
        for name, protocol in self.protocols.items():
            records[name] = {method: outcome.record for method, outcome in protocol.methods.items()}
            arrays |= serialization.add_prefix(f"{name}/groups", protocol.groups)
            for method, outcome in protocol.methods.items():
                arrays |= serialization.add_prefix(f"{name}/methods/{method}", outcome.arrays)
        header = TypeAdapter(_Header).dump_json(
            _Header(self.subject, self.facts, records), by_alias=True
        )
        arrays["header"] = np.frombuffer(header, np.uint8)
        with atomic_write(path) as temporary_path, temporary_path.open("wb") as stream:
            np.savez_compressed(stream, allow_pickle=False, **arrays)

    @classmethod
    def load(cls, path: StrPath) -> Outcomes:
        """Read a file that `save` wrote, or raise `InputError` if `path` is missing or invalid."""
        try:
            with np.load(path, allow_pickle=False) as archive:
                arrays = dict(archive)
            header = TypeAdapter(_Header).validate_json(arrays["header"].tobytes())
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(
                f"{path}: missing, damaged or not an outcomes file ({error})"
            ) from error
        protocols = {}
        for name, records in header.records.items():
            groups, methods = serialization.extract_prefixed(f"{name}/groups", arrays), {}
            for method, record in records.items():
                method_arrays = serialization.extract_prefixed(f"{name}/methods/{method}", arrays)
                methods[method] = Outcome(record, method_arrays)
            protocols[name] = ProtocolOutcomes(groups, methods)
        draws = serialization.extract_prefixed("draws", arrays)
        return cls(header.subject, protocols, header.facts, draws)

    def drop_plugin_methods(self) -> Outcomes:
        """Return a copy without plugin models, plugin stages and external predictions.

        The protocol `last-sessions` is dropped too, because it exists only for external
        predictions.
        """
        builtin_protocols = {
            name: protocol
            for name, protocol in self.protocols.items()
            if name != Protocol.LAST_SESSIONS
        }
        builtin_methods = {method for method, record in self.records if not record.is_plugin}
        return replace(self, protocols=builtin_protocols).select_methods(builtin_methods)

    def select_methods(self, methods: Collection[str]) -> Outcomes:
        """Return a copy with only the named `methods`, and only the protocols that have one of
        them.
        """
        protocols = {}
        for name, protocol in self.protocols.items():
            method_outcomes = {
                method: outcome for method, outcome in protocol.methods.items() if method in methods
            }
            if method_outcomes:
                protocols[name] = replace(protocol, methods=method_outcomes)
        return replace(self, protocols=protocols)

    @property
    def records(self) -> list[tuple[str, MethodRecord]]:
        """Each method's name and record, once for each protocol that it ran under."""
        return [
            (method, outcome.record)
            for protocol in self.protocols.values()
            for method, outcome in protocol.methods.items()
        ]


def quantise_lengths(lengths_m: np.ndarray, method: str) -> np.ndarray:
    """Convert `lengths_m` to int32 multiples of 0.1 mm, which `Outcome.get_metres` converts back.

    Raises:
        InputError: If a length is not finite or is 200 km or more. The message names `method`.
    """
    if not (np.abs(lengths_m) < _MAX_LENGTH_M).all():
        raise InputError(
            f"{method}: some predictions are not finite, or have errors over {_MAX_LENGTH_M:,} m"
        )
    return np.round(lengths_m * _UNITS_PER_M).astype(np.int32)


def compute_capture_means(values: np.ndarray, capture_indices: np.ndarray) -> np.ndarray:
    """Average `values` (seeds, packets) by capture, and return the shape (seeds, captures).

    `capture_indices` (packets,) gives each packet's capture. The result has one column for each
    distinct index, in ascending order.
    """
    inverse_indices = np.unique(capture_indices, return_inverse=True)[1]
    capture_sums = np.array([np.bincount(inverse_indices, row) for row in values])
    return capture_sums / np.bincount(inverse_indices)


def load_outcomes_directory(directory: Path) -> dict[str, Outcomes]:
    """Load every .npz file in `directory` except hidden ones, and return them by dataset name."""
    dataset_outcomes = map(Outcomes.load, sorted(directory.glob("[!.]*.npz")))
    return {outcomes.subject.name: outcomes for outcomes in dataset_outcomes}
