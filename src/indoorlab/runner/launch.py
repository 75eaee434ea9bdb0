"""Start-up of the Snakefile: validates the config and locates each dataset's raw data."""

import sys
from collections.abc import Generator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from filelock import FileLock, Timeout

from indoorlab.core.errors import InputError
from indoorlab.core.plugins import PluginSpec
from indoorlab.datasets import obtain, verification
from indoorlab.datasets.dataset import Dataset
from indoorlab.datasets.info import DatasetDescription, Traits
from indoorlab.datasets.manifest import get_data_directory, get_manifest_path, read_manifest
from indoorlab.datasets.registry import load_datasets
from indoorlab.runner.config import Config, parse_config
from indoorlab.runner.jobs.split_shapes import SplitShape, compute_shapes, get_built_in_shapes
from indoorlab.runner.plan import rename_colliding_methods

_LOCK = FileLock("results/.lock", timeout=0)


@dataclass(frozen=True)
class RawData:
    """The location of a dataset's raw data, and the inputs that determine its results."""

    description: DatasetDescription
    path: str  # the data directory, or a user's sheet
    input_paths: list[Path] = field(default_factory=list)  # for a pinned dataset, its manifest
    floor_levels: dict[str, int] = field(default_factory=dict)  # by floor name
    # Per floor. `input_paths` are hashed without their directories, so these counts detect a trace
    # that moves to another floor.
    trace_counts: list[int] = field(default_factory=list)
    split_shapes: dict[str, SplitShape] = field(default_factory=dict)  # those known, by split

    @cached_property
    def size_mb(self) -> float:
        """The total size of the raw files."""
        if self.description.is_pinned:
            manifest = read_manifest(Path(self.path).name)
            return sum(entry.size for entry in manifest.values()) / 1e6
        return sum(path.stat().st_size for path in self.input_paths if path.exists()) / 1e6


@dataclass(frozen=True)
class Study:
    """A validated config, with the raw data of its datasets."""

    config: Config
    raw_data: dict[str, RawData]  # every dataset in the config
    pinned_datasets: dict[str, Dataset]  # by entry; several entries may read one dataset
    available_names: list[str]  # the selected entries whose data is present or can be obtained

    @property
    def descriptions(self) -> dict[str, DatasetDescription]:
        """The description of every dataset in the config, by name."""
        return {name: raw_data.description for name, raw_data in self.raw_data.items()}

    @property
    def csi_names(self) -> list[str]:
        """The names of the CSI datasets that run."""
        return [name for name in self.available_names if name in self.config.csi]

    @property
    def site_names(self) -> list[str]:
        """The names of the sites that run."""
        return [name for name in self.available_names if name in self.config.sites]

    @property
    def rssi_names(self) -> list[str]:
        """The names of the RSSI datasets that run."""
        return [name for name in self.available_names if name in self.config.rssi]

    @property
    def has_built_in_data(self) -> bool:
        """Whether a built-in dataset runs. Otherwise the reference run has nothing to check."""
        return any(self.raw_data[name].description.is_built_in for name in self.available_names)

    @property
    def absent_names(self) -> list[str]:
        """The names of the datasets that do not run, except entries that inherit from another."""
        base_names = (
            name for name in self.raw_data if self.config.get_source_dataset(name) == name
        )
        return [name for name in base_names if name not in self.available_names]

    def start(self) -> None:
        """Lock the project, and obtain the pinned datasets that are not ready.

        Call this in `onstart`, which Snakemake skips for a dry run, a lint and a cluster job.
        """
        _acquire_lock()
        required_names = dict.fromkeys(
            self.pinned_datasets[entry_name].name
            for entry_name in self.available_names
            if entry_name in self.pinned_datasets
        )
        missing_names = [
            name for name in required_names if not verification.get_status(name).is_ready
        ]
        if missing_names:
            obtain.obtain_datasets(missing_names)


@contextmanager
def exit_on_input_error() -> Generator[None]:
    """On an `InputError`, print its message without a traceback and exit with status 1."""
    try:
        yield
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(1)


def load_study(config_values: Any) -> Study:
    """Validate the parsed config `config_values` and locate the datasets, without writing files.

    Raises:
        InputError: If the config or a user's data is invalid, a file that the config names is
            missing, or no selected dataset is available.
    """
    config = rename_colliding_methods(parse_config(config_values))
    registry = load_datasets()
    sources = {name: config.get_source_dataset(name) for name in config.paths}
    pinned_datasets = {
        name: registry[source] for name, source in sources.items() if source in registry
    }
    raw_data, errors = {}, list[str]()
    for name in config.paths:
        try:
            raw_data[name] = (
                _describe_pinned_data(config, name, pinned_datasets[name])
                if name in pinned_datasets
                else _describe_user_data(config, name)
            )
        except InputError as error:
            errors += error.args
    raw_data = {
        name: _derive_entry_data(config, name, entry_data) for name, entry_data in raw_data.items()
    }
    plugin_specs = [*config.own_models.values(), *config.own_stages.values()]
    required_files = [str(PluginSpec.parse(spec).path) for spec in plugin_specs]
    required_files += [file for files in config.predictions.values() for file in files.values()]
    errors += [
        f"config.yaml: no such file: {file}" for file in required_files if not Path(file).is_file()
    ]
    if errors:
        raise InputError(*errors)
    usable_names = obtain.list_available_datasets(
        dict.fromkeys(sources[name] for name in config.selected_datasets if name in pinned_datasets)
    )
    available_names = [
        name
        for name in config.selected_datasets
        if sources[name] in usable_names or name not in pinned_datasets
    ]
    if not available_names:
        raise InputError("no selected dataset is available; see `indoorlab data status`")
    return Study(config, raw_data, pinned_datasets, available_names)


def _acquire_lock() -> None:
    """Lock results/. Unlike Snakemake's lock, this one is released however the process exits."""
    Path("results").mkdir(exist_ok=True)
    try:
        _LOCK.acquire()
    except Timeout:
        raise InputError(
            "another run is using this directory; wait for it to end, or stop it"
        ) from None


def _describe_pinned_data(config: Config, name: str, dataset: Dataset) -> RawData:
    floor_levels = {**dataset.floors, **config.sites[name].floors} if name in config.sites else {}
    return RawData(
        dataset.description,
        str(get_data_directory(dataset.name)),
        [get_manifest_path(dataset.name)],
        floor_levels,
        split_shapes=_find_pinned_shapes(config, name, dataset),
    )


def _find_pinned_shapes(config: Config, name: str, dataset: Dataset) -> dict[str, SplitShape]:
    """Return the split shapes of the entry `name`, or none if its sheet cannot be written yet."""
    if name not in config.csi or name not in config.selected_datasets:
        return {}
    if dataset.built_in:
        return get_built_in_shapes(dataset.name, config.csi[name].origins)
    from indoorlab.csi.sheets.sheet import read_sheet
    from indoorlab.datasets.sheets import write_sheet

    with TemporaryDirectory() as directory, suppress(InputError, OSError):
        write_sheet(dataset.name, sheet_path := f"{directory}/sheet.csv")
        return compute_shapes(read_sheet(sheet_path), config.csi[name].origins)
    return {}


def _derive_entry_data(config: Config, name: str, raw_data: RawData) -> RawData:
    """Give an entry that inherits from another its own name, and clear its `scene` trait."""
    if (base_dataset := config.get_source_dataset(name)) == name:
        return raw_data
    description = replace(
        raw_data.description,
        name=name,
        traits=replace(raw_data.description.traits, scene=None),
        base_dataset=base_dataset,
        is_paper_size=bool(config.csi[name].paper_size_of),
    )
    return replace(raw_data, description=description)


def _describe_user_data(config: Config, name: str) -> RawData:
    path = config.paths[name] or ""
    if name not in config.selected_datasets:
        return RawData(DatasetDescription(name, "csi" if name in config.csi else "sites"), path)
    if name in config.csi:
        return _describe_user_captures(name, path, config.csi[name].origins)
    return _describe_user_site(name, path, config.sites[name].floors)


def _describe_user_captures(name: str, sheet_path: str, origin_count: int) -> RawData:
    from indoorlab.csi.sheets.sheet import read_sheet

    entries = read_sheet(sheet_path)
    sources = [source for entry in entries for source in entry.sources]
    traits = Traits(
        several_transmitters=len({source.transmitter for source in sources}) > 1,
        several_sessions=len({entry.session for entry in entries}) > 1,
    )
    files = dict.fromkeys(path for source in sources for path in source.input_paths)
    return RawData(
        DatasetDescription(name, "csi", traits=traits),
        sheet_path,
        [Path(sheet_path), *files],
        split_shapes=compute_shapes(entries, origin_count),
    )


def _describe_user_site(name: str, directory: str, level_overrides: dict[str, int]) -> RawData:
    from indoorlab.traces.io.discovery import find_floors

    floors = find_floors(Path(directory), level_overrides)
    files = [file for floor in floors for file in floor.input_paths]
    floor_levels = {floor.name: floor.level for floor in floors}
    trace_counts = [len(floor.trace_paths) for floor in floors]
    return RawData(DatasetDescription(name, "sites"), directory, files, floor_levels, trace_counts)
