"""Job manifests, which record the call that produced a job's outputs.

They are stored under results/, so they are kept, moved and deleted together with those outputs.
"""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from indoorlab.core.files import write_json
from indoorlab.runner.jobs.file_hash_cache import FileHashCache
from indoorlab.runner.jobs.platform_info import PlatformInfo

_MANIFEST_DIRECTORY = Path("results/.receipts")


@dataclass(frozen=True)
class JobManifest:
    """The record of a job's last run. The path of the job's log identifies it."""

    spec_json: str = ""
    is_complete: bool = False
    file_digests: dict[str, str] = field(default_factory=dict)  # of the files that plugins read
    input_paths: list[str] = field(default_factory=list)
    output_digests: dict[str, str] = field(default_factory=dict)  # as the job wrote them, by path
    platform: PlatformInfo = field(default_factory=PlatformInfo)
    name: str = ""  # as `get_job_name` returns it
    commit: str = ""  # of the project, with "-dirty" if it had uncommitted changes
    cpu_seconds: float = 0.0  # including the earlier attempts whose checkpoints the job reused
    peak_memory_mb: int = 0

    @classmethod
    def load(cls, log_path: str) -> Self:
        """Read the manifest for `log_path`, or return an empty one if it is missing or invalid."""
        return cls._read_file(_get_manifest_path(log_path))

    @classmethod
    def load_all(cls) -> list[Self]:
        """Read the manifest of every job of the project, from the oldest to the newest."""
        paths = sorted(_MANIFEST_DIRECTORY.rglob("*.json"), key=lambda path: path.stat().st_mtime)
        return list(map(cls._read_file, paths))

    @classmethod
    def _read_file(cls, path: Path) -> Self:
        try:
            fields = json.loads(path.read_bytes())
            return cls(**fields | {"platform": PlatformInfo(**fields["platform"])})
        except OSError, ValueError, TypeError, KeyError:
            return cls()

    def save(self, log_path: str) -> None:
        """Write this as the manifest of the job that logs to `log_path`."""
        write_json(_get_manifest_path(log_path), asdict(self))

    def matches_spec(self, spec_json: str, hash_cache: FileHashCache) -> bool:
        """Return True if the job ran with `spec_json` and the files that it read are unchanged."""
        return self.spec_json == spec_json and all(
            hash_cache.get_digest(Path(file)) == digest
            for file, digest in self.file_digests.items()
        )


def get_job_name(log_path: str) -> str:
    """Return the name of the job that logs to `log_path`, such as "mall1/fold-0"."""
    return log_path.removeprefix("results/logs/").removesuffix(".log")


def _get_manifest_path(log_path: str) -> Path:
    return _MANIFEST_DIRECTORY / f"{log_path.removeprefix('results/logs/')}.json"
