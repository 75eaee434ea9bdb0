"""Determines from the job manifests whether this project's jobs produced a dataset's outcomes."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from indoorlab.report.content.job_records import JobRecord
from indoorlab.runner.jobs.file_hash_cache import FileHashCache
from indoorlab.runner.jobs.manifest import JobManifest
from indoorlab.runner.jobs.platform_info import PlatformInfo
from indoorlab.runner.regression.reference import get_outcomes_path

_VERIFIED_SUFFIXES = (".npz", ".predictions")


@dataclass(frozen=True)
class Provenance:
    """The origin of one dataset's outcomes in the current run."""

    foreign_paths: list[str]  # outcomes and predictions that differ from what a job wrote
    platform: PlatformInfo  # unknown unless all the upstream jobs ran on the same one
    jobs: list[JobRecord]  # the upstream jobs


def trace_provenance(dataset_names: Iterable[str]) -> dict[str, Provenance]:
    """Follow each dataset's outcomes file upstream through the inputs of its jobs."""
    manifests_by_output = {
        Path(path): (manifest, digest)
        for manifest in JobManifest.load_all()
        for path, digest in manifest.output_digests.items()
    }
    hash_cache, provenances = FileHashCache(), {}
    for name in dataset_names:
        stack, visited_paths = [get_outcomes_path(name)], set[Path]()
        foreign_paths, platforms, jobs = [], set[PlatformInfo](), set[JobRecord]()
        while stack:
            if (path := stack.pop()) in visited_paths:
                continue
            visited_paths.add(path)
            manifest, digest = manifests_by_output.get(path, (None, None))
            # A deleted intermediate file has no digest, and its manifest suffices.
            if path.suffix in _VERIFIED_SUFFIXES and (
                not manifest or hash_cache.get_digest(path) not in (digest, "")
            ):
                foreign_paths.append(path.as_posix())
            elif manifest:
                platforms.add(manifest.platform)
                if manifest.name:  # which the manifests of release 0.2.0 lack
                    cost = round(manifest.cpu_seconds, 1), manifest.peak_memory_mb
                    jobs.add(JobRecord(manifest.name, manifest.commit, *cost))
                stack += map(Path, manifest.input_paths)
        platform = platforms.pop() if len(platforms) == 1 else PlatformInfo()
        provenances[name] = Provenance(sorted(foreign_paths), platform, sorted(jobs))
    return provenances


def describe_foreign_files(provenances: Iterable[Provenance]) -> list[str]:
    """Return an error message for each file of `provenances` that no job wrote."""
    return [
        f"{path}: no job of this project wrote this file; delete it and run the workflow again"
        for provenance in provenances
        for path in provenance.foreign_paths
    ]
