"""DVC integration: the datasets' entries in data.dvc, and DVC's cache."""

import hashlib
import json
import logging
import os
import sqlite3
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from indoorlab.core.errors import InputError
from indoorlab.core.files import write_text
from indoorlab.datasets.manifest import Manifest, get_data_directory

logger = logging.getLogger(__name__)

_DVC_FILE = Path("data.dvc")
_DEFAULT_CACHE_DIRECTORY = ".dvc/cache"
_SITE_CACHE_ENV_VAR = "DVC_SITE_CACHE_DIR"

DvcEntry = dict[str, str | int]


def compute_directory_md5(manifest: Manifest) -> str:
    """Return DVC's hash of a directory that contains exactly the files in `manifest`."""
    entries = [{"md5": entry.md5, "relpath": path} for path, entry in sorted(manifest.items())]
    return hashlib.md5(json.dumps(entries, sort_keys=True).encode()).hexdigest() + ".dir"


def build_entry(name: str, manifest: Manifest) -> DvcEntry:
    """Return the `outs` entry of data.dvc for the dataset `name`."""
    return {
        "md5": compute_directory_md5(manifest),
        "size": sum(entry.size for entry in manifest.values()),
        "nfiles": len(manifest),
        "hash": "md5",
        "path": get_data_directory(name).as_posix(),
    }


def write_entry(name: str, manifest: Manifest) -> None:
    """Add or update the entry of the dataset `name` in data.dvc."""
    write_text(_DVC_FILE, _merge_entries(_DVC_FILE, [build_entry(name, manifest)]))


def merge_dvc_files(dvc_path: Path, newer_dvc_path: Path) -> str:
    """Return the YAML text of `dvc_path`, updated with the entries of `newer_dvc_path`."""
    return _merge_entries(dvc_path, yaml.safe_load(newer_dvc_path.read_bytes())["outs"])


def _merge_entries(dvc_path: Path, entries: list[DvcEntry]) -> str:
    """Return the YAML text of `dvc_path`, with `entries` added or updated by their path.

    All other content of the file is preserved.
    """
    try:
        content = (yaml.safe_load(dvc_path.read_bytes()) if dvc_path.exists() else None) or {}
        entries_by_path = {entry["path"]: entry for entry in content.get("outs", [])}
    except (yaml.YAMLError, AttributeError, KeyError, TypeError) as error:
        raise InputError(f"{dvc_path}: not a DVC file; restore it") from error
    for entry in entries:
        entries_by_path.setdefault(entry["path"], {}).update(entry)
    return yaml.safe_dump(content | {"outs": list(entries_by_path.values())}, sort_keys=False)


def find_cache_directory() -> Path:
    """Return DVC's `cache.dir`, which any level of its configuration may set."""
    from dvc.config import Config
    from dvc.exceptions import DvcException

    try:
        return Path(Config(".dvc")["cache"].get("dir") or _DEFAULT_CACHE_DIRECTORY)
    except DvcException as error:
        raise InputError(f"DVC could not read its configuration: {error}") from error


def get_cache_path(cache_directory: Path, digest: str) -> Path:
    """Return the path in DVC's `cache_directory` of the object whose MD5 is `digest`."""
    return cache_directory / "files/md5" / digest[:2] / digest[2:]


def is_cached(manifest: Manifest) -> bool:
    """Return True if DVC's cache holds every file in `manifest` and their directory object."""
    digests = [compute_directory_md5(manifest), *(entry.md5 for entry in manifest.values())]
    cache_directory = find_cache_directory()
    return all(get_cache_path(cache_directory, digest).exists() for digest in digests)


def commit_datasets(names: list[str]) -> None:
    """Add the datasets in `names` to DVC's cache.

    DVC's site cache only saves rehashing, so a temporary one replaces it if it is unusable.
    """
    if not names:
        return
    from dvc.exceptions import DvcException

    try:
        try:
            _commit_outputs(names)
        except (OSError, sqlite3.Error) as site_cache_error:
            with _use_temporary_site_cache():
                _commit_outputs(names)
            logger.warning(
                "DVC's site cache is unusable (%s), so a temporary one was used. For `dvc` "
                "commands, set %s to a writable directory",
                site_cache_error,
                _SITE_CACHE_ENV_VAR,
            )
    except (DvcException, OSError, sqlite3.Error) as error:
        raise InputError(
            f"DVC could not cache {', '.join(names)} in {find_cache_directory()}: {error}"
        ) from error


def _commit_outputs(names: list[str]) -> None:
    """Commit each output separately, because `dvc commit` fails while any dataset is absent."""
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    with Repo(".", config={"core": {"no_scm": not Path(".git").exists()}}) as repo:
        for name in names:
            ((stage, directory),) = repo.stage.collect_granular(str(get_data_directory(name)))
            (output,) = stage.filter_outs(directory)
            if output.workspace_status():
                raise DvcException(f"data/{name} differs from its entry in data.dvc")
            with repo.lock:
                output.commit(relink=False)


@contextmanager
def _use_temporary_site_cache() -> Generator[None]:
    """Set the environment variable, which takes precedence over DVC's `core.site_cache_dir`."""
    previous_value = os.environ.get(_SITE_CACHE_ENV_VAR)
    with TemporaryDirectory() as directory:
        os.environ[_SITE_CACHE_ENV_VAR] = directory
        try:
            yield
        finally:
            if previous_value is None:
                del os.environ[_SITE_CACHE_ENV_VAR]
            else:
                os.environ[_SITE_CACHE_ENV_VAR] = previous_value
