"""Provenance records: the data, settings, commit and package versions of a run."""

import hashlib
import json
import platform
import subprocess
import time
from collections.abc import Iterable, Sequence
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

_PACKAGES = ("indoorlab", "torch", "numpy", "hyperopt", "lightgbm", "snakemake", "dvc")


def hash_files(files: Iterable[str], settings: Any = None) -> str:
    """Return a 16-digit hex hash of JSON-serialisable `settings` and the contents of `files`."""
    digest = hashlib.sha256(json.dumps(settings, sort_keys=True).encode())
    for file in files:
        with Path(file).open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()[:16]


def describe_environment() -> dict[str, Any]:
    """Return the git commit, the package versions and the machine's architecture."""
    git_command = ["git", "describe", "--always", "--dirty", "--exclude=*"]
    git_result = (
        subprocess.run(git_command, capture_output=True, text=True)
        if Path(".git").exists()
        else None
    )
    versions = {"python": platform.python_version()} | {
        package: _get_version(package) for package in _PACKAGES
    }
    commit = (git_result and git_result.stdout.strip()) or "not a git checkout"
    return {"commit": commit, "versions": versions, "machine": platform.machine()}


def _get_version(package: str) -> str:
    try:
        return version(package)
    except PackageNotFoundError:  # a step's conda environment has only the packages that steps need
        return "outside this environment"


def build_run_record(
    settings: Any, data_paths: Iterable[str], device: str, start_time: float
) -> dict[str, Any]:
    """Return the provenance record of a run that began at `start_time`, a `time.monotonic()`."""
    elapsed_s = round(time.monotonic() - start_time, 1)
    record = {"settings": settings, "data_hash": hash_files(data_paths), "device": device}
    return record | {"seconds": elapsed_s} | describe_environment()


def merge_run_records(records: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Return the last of `records`, with the total time and every commit of all of them."""
    return records[-1] | {
        "seconds": round(sum(record["seconds"] for record in records), 1),
        "commit": ", ".join(sorted({record["commit"] for record in records})),
    }
