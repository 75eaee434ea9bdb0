"""Makes data/NAME match its manifest and adds it to DVC's cache. No user file is ever deleted."""

import logging
import shutil
from collections.abc import Generator, Iterable
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile, mkdtemp

from filelock import FileLock

from indoorlab.core.errors import InputError
from indoorlab.datasets import dvc_tracking, verification
from indoorlab.datasets.dataset import Dataset
from indoorlab.datasets.manifest import Manifest, compute_md5, get_data_directory, read_manifest
from indoorlab.datasets.registry import find_dataset

logger = logging.getLogger(__name__)


def obtain_datasets(names: Iterable[str], location: str | None = None) -> None:
    """Fetch the missing and changed files of each dataset in `names`, and cache the datasets.

    Args:
        names: The names of pinned datasets.
        location: A mirror or a local copy to use instead of the source; see `fetch_dataset`.

    Raises:
        InputError: With a message for each dataset that failed. One failure does not stop the other
            datasets.
    """
    datasets = list(map(find_dataset, names))
    errors: list[str] = []
    manifests = {dataset.name: read_manifest(dataset.name) for dataset in datasets}
    with ExitStack() as stack:
        lock_error = None
        try:
            stack.enter_context(lock_data_directory())
        except InputError as error:  # complete datasets are usable in a read-only data/
            lock_error = error
        for dataset in datasets:
            if lock_error and not verification.get_status(dataset.name).is_ready:
                errors.append(f"{dataset.name}: has missing or changed files, but {lock_error}")
                continue
            try:
                _repair_dataset(dataset, manifests[dataset.name], location)
            except InputError as error:
                errors += error.args
        cache_datasets(list(manifests))
    if errors:
        raise InputError(*errors)


def list_available_datasets(names: Iterable[str]) -> list[str]:
    """Return those of `names` that are verified or can be simulated, without fetching any.

    Raises:
        InputError: If a dataset has changed files, or is measured and only partly present.
    """
    available_names, errors = [], []
    for name in names:
        status = verification.get_status(name)
        if status.is_ready or (find_dataset(name).is_simulated and not status.changed_paths):
            available_names.append(name)
        elif not status.is_absent:
            errors.append(str(status))
    if errors:
        raise InputError(*errors)
    return available_names


@contextmanager
def lock_data_directory() -> Generator[None]:
    """Hold the inter-process lock that guards data/, or raise `InputError` if that is read-only."""
    with ExitStack() as stack:
        try:
            Path("data").mkdir(exist_ok=True)
            TemporaryFile(dir="data").close()  # an existing lock file may still be writable
            stack.enter_context(FileLock("data/.lock"))
        except OSError as error:
            raise InputError(f"data/ is not writable ({error.strerror})") from error
        yield


@contextmanager
def open_staging_directory() -> Generator[Path]:
    """Yield an empty directory for unverified files, and delete it on exit.

    It is inside data/, so that installing a file is a rename. The caller must hold the data lock.
    """
    staging_directory = Path("data/.incoming")
    shutil.rmtree(staging_directory, ignore_errors=True)  # left by a killed run
    staging_directory.mkdir()
    try:
        yield staging_directory
    finally:
        shutil.rmtree(staging_directory, ignore_errors=True)


def install_files(status: verification.DatasetStatus, staging_directory: Path) -> None:
    """Move the missing and changed files of `status` from `staging_directory` to data/NAME.

    The staged files must be verified already. Those that they replace move to data/set-aside/.
    """
    data_directory = get_data_directory(status.name)
    if status.changed_paths:
        Path("data/set-aside").mkdir(exist_ok=True)
        backup_directory = Path(mkdtemp(prefix=f"{status.name}-", dir="data/set-aside"))
        logger.warning(
            "%s: files that differ from the manifest are now in %s", status.name, backup_directory
        )
        _move_files(status.changed_paths, data_directory, backup_directory)
    _move_files(status.missing_paths + status.changed_paths, staging_directory, data_directory)


def cache_datasets(names: list[str]) -> None:
    """Add to DVC's cache each dataset in `names` that is verified and not cached yet.

    A dataset with files that are not in its manifest is skipped with a warning.
    """
    uncached_names = []
    for status in map(verification.get_status, names):
        if not status.is_ready or dvc_tracking.is_cached(read_manifest(status.name)):
            continue
        if status.extra_paths:
            logger.warning("%s. It is usable, but DVC caches it only without those files", status)
        else:
            uncached_names.append(status.name)
    dvc_tracking.commit_datasets(uncached_names)


def _repair_dataset(dataset: Dataset, manifest: Manifest, location: str | None) -> None:
    from indoorlab.datasets.fetch import fetch_dataset

    status = verification.get_status(dataset.name)
    if status.is_ready:
        return
    required_files = {path: manifest[path] for path in status.missing_paths + status.changed_paths}
    logger.info("%s: getting %d files", status.name, len(required_files))
    with open_staging_directory() as staging_directory:
        if not _restore_from_cache(required_files, staging_directory):
            fetch_dataset(dataset, required_files, staging_directory, location)
        for path, entry in required_files.items():
            if not _has_md5(staging_directory / path, entry.md5):
                origin = "its simulator" if dataset.is_simulated else location or "upstream"
                raise InputError(
                    f"{status.name}: {path} from {origin} is missing or differs from the manifest; "
                    "nothing was changed"
                )
        install_files(status, staging_directory)


def _restore_from_cache(required_files: Manifest, staging_directory: Path) -> bool:
    """Copy `required_files` from DVC's cache and return True, or return False if any is invalid."""
    cache_directory = dvc_tracking.find_cache_directory()
    cache_paths = {
        path: dvc_tracking.get_cache_path(cache_directory, entry.md5)
        for path, entry in required_files.items()
    }
    invalid_paths = [
        cache_path
        for path, cache_path in cache_paths.items()
        if not _has_md5(cache_path, required_files[path].md5)
    ]
    for cache_path in invalid_paths:
        with suppress(OSError):  # the object may be absent, or in a read-only shared cache
            cache_path.unlink()  # otherwise DVC would keep a corrupt object
    if invalid_paths:
        return False
    for path, cache_path in cache_paths.items():
        (staging_directory / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(cache_path, staging_directory / path)
    return True


def _has_md5(path: Path, digest: str) -> bool:
    return path.is_file() and compute_md5(path) == digest


def _move_files(paths: Iterable[str], source_directory: Path, target_directory: Path) -> None:
    for path in paths:
        (target_directory / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(source_directory / path, target_directory / path)
