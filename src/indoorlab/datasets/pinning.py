"""`indoorlab data pin`: fetches a dataset, and writes its manifest and its DVC entry."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from indoorlab.core.errors import InputError
from indoorlab.csi.sheets.sheet import read_sheet
from indoorlab.datasets import dvc_tracking, obtain, verification
from indoorlab.datasets.dataset import Dataset
from indoorlab.datasets.extraction import FileSelection
from indoorlab.datasets.fetch import fetch_from_source
from indoorlab.datasets.manifest import (
    Manifest,
    ManifestEntry,
    compute_md5,
    get_data_directory,
    get_manifest_path,
    list_files,
    read_manifest,
    require_project_directory,
    write_manifest,
)
from indoorlab.datasets.registry import (
    SOURCES_DIRECTORY,
    find_dataset,
    load_dataset_file,
    load_datasets,
    validate_unique_name,
)
from indoorlab.datasets.rssi_splits import read_split
from indoorlab.datasets.sheets import write_sheet_rows
from indoorlab.datasets.sources import Simulator
from indoorlab.traces.io.discovery import find_floors


def pin_dataset(name_or_path: str, mirror: str | None = None) -> str:
    """Fetch, validate and pin a dataset, and return a summary to print.

    Nothing is recorded unless the dataset's sheet or floor directories are valid.

    Args:
        name_or_path: The name of a registered dataset, or the path of a definition file.
        mirror: A URL or directory to fetch from instead of the dataset's source.
    """
    require_project_directory()
    is_path = Path(name_or_path).suffix == ".py"
    dataset = _load_definition(Path(name_or_path)) if is_path else find_dataset(name_or_path)
    name = dataset.name
    with obtain.lock_data_directory(), obtain.open_staging_directory() as staging_directory:
        fetch_from_source(dataset, _build_selection(dataset), staging_directory, mirror)
        manifest = _build_manifest(staging_directory)
        _validate_dataset(dataset, staging_directory, manifest)
        definition_path = _copy_definition(dataset)
        dvc_tracking.write_entry(name, manifest)
        write_manifest(name, manifest)
        obtain.install_files(verification.get_status(name), staging_directory)
        obtain.cache_datasets([name])
    size_mb = sum(size for size, _ in manifest.values()) / 1e6
    return (
        f"{name}: pinned {len(manifest):,} files ({size_mb:,.1f} MB), "
        f"now in {get_data_directory(name)}\n"
        f"To share it, commit {definition_path}, {get_manifest_path(name)} and data.dvc"
    )


def _load_definition(path: Path) -> Dataset:
    """Load the definition file at `path`, which must not conflict with the project's datasets."""
    dataset = load_dataset_file(path)
    if dataset is None:
        raise InputError(f"{path}: a dataset definition must set DATASET = Dataset(...)")
    project_path = SOURCES_DIRECTORY / path.name
    if not project_path.exists():
        validate_unique_name(dataset, load_datasets())
    elif project_path.read_bytes() != path.read_bytes():
        raise InputError(
            f"{path}: differs from {project_path}, which the project uses; edit and pin that"
        )
    return find_dataset(dataset.name) if project_path.exists() else dataset


def _copy_definition(dataset: Dataset) -> Path:
    """Copy an external definition file to workflow/sources/, and return the path in use."""
    if dataset.built_in:
        return dataset.defined_in
    project_path = SOURCES_DIRECTORY / dataset.defined_in.name
    if not project_path.exists():
        shutil.copyfile(dataset.defined_in, project_path)
    return project_path


def _build_selection(dataset: Dataset) -> FileSelection:
    if isinstance(dataset.source, Simulator):
        return FileSelection()
    if dataset.source.files is None:
        return FileSelection(read_manifest(dataset.name))
    return FileSelection(patterns=dataset.source.files)


def _build_manifest(directory: Path) -> Manifest:
    return {
        path: ManifestEntry((directory / path).stat().st_size, compute_md5(directory / path))
        for path in list_files(directory)
    }


def _validate_dataset(dataset: Dataset, directory: Path, manifest: Manifest) -> None:
    """Raise `InputError` unless `directory` holds a site's floors, an RSSI split or a CSI sheet."""
    if not manifest:
        raise InputError(f"{dataset.defined_in}: no upstream file matches its `files`")
    if dataset.kind == "sites":
        find_floors(directory, dict(dataset.floors))
        return
    if dataset.kind == "rssi":
        read_split(dataset, directory, manifest)
        return
    with TemporaryDirectory() as temp_directory:
        sheet_path = Path(temp_directory, "sheet.csv")
        write_sheet_rows(dataset, directory, manifest, sheet_path)
        try:
            read_sheet(sheet_path)
        except InputError as error:
            label = f"{dataset.defined_in}: its sheet"
            raise InputError(
                *(line.replace(str(sheet_path), label) for line in error.args)
            ) from error
