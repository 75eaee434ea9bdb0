"""Fetches a dataset's files to a staging directory from its source, a mirror or a local copy."""

from pathlib import Path
from pkgutil import resolve_name

from indoorlab.core.errors import InputError
from indoorlab.core.plugins import wrap_plugin_errors
from indoorlab.datasets.dataset import Dataset
from indoorlab.datasets.download import fetch_from_urls
from indoorlab.datasets.extraction import FileSelection, copy_from_directory, extract_archive
from indoorlab.datasets.git import fetch_from_git
from indoorlab.datasets.manifest import Manifest
from indoorlab.datasets.sources import Git, Simulator, Urls


def fetch_dataset(
    dataset: Dataset, manifest: Manifest, staging_directory: Path, location: str | None
) -> None:
    """Write the files in `manifest` to `staging_directory`, without verifying their MD5.

    `location` is None for the dataset's source, or a mirror of that source, or a directory with a
    copy of the pinned files as NAME.tar.xz or NAME/. NAME is the dataset's name or its collection.
    A simulated dataset ignores `location`.
    """
    selection, name = FileSelection(manifest), dataset.name
    if dataset.collection and location and not _has_copy(Path(location), name):
        name = dataset.collection
    if dataset.is_simulated or location is None or _is_mirror(Path(location), dataset, name):
        fetch_from_source(dataset, selection, staging_directory, location)
    elif (archive_path := Path(location, f"{name}.tar.xz")).exists():
        extract_archive(archive_path, selection, staging_directory)
    elif (directory := Path(location, name)).is_dir():
        copy_from_directory(directory, list(manifest), selection, staging_directory)
    else:
        raise InputError(f"{location}: holds neither {name}.tar.xz nor a directory {name}")


def fetch_from_source(
    dataset: Dataset, selection: FileSelection, staging_directory: Path, mirror: str | None
) -> None:
    """Write the files in `selection` to `staging_directory`, from `mirror` or else the source.

    A simulator ignores `selection` and `mirror`, and writes all its files.
    """
    match dataset.source:
        case Simulator(function):
            with wrap_plugin_errors(dataset.defined_in):
                simulate = resolve_name(function)
            simulate(dataset.name, staging_directory)
        case Git(url, commit):
            fetch_from_git(mirror or url, commit, selection, staging_directory)
        case Urls() as urls:
            fetch_from_urls(urls, selection, staging_directory, mirror)


def _has_copy(directory: Path, name: str) -> bool:
    return (directory / f"{name}.tar.xz").exists() or (directory / name).is_dir()


def _is_mirror(directory: Path, dataset: Dataset, name: str) -> bool:
    """Return True if `directory` mirrors the source, and False if it holds the pinned files."""
    if not directory.is_dir():
        return True  # a URL
    if isinstance(dataset.source, Urls):
        return any(
            (directory / download.file_name).is_file() for download in dataset.source.downloads
        )
    has_git = (directory / ".git").exists() or (directory / "HEAD").exists()
    return has_git and not (directory / f"{name}.tar.xz").exists()
