"""Calls a rule's step function, and writes the job's log and manifest."""

import inspect
import json
import logging
import os
import shutil
import sys
import traceback
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from indoorlab.core import progress
from indoorlab.core.errors import InputError
from indoorlab.core.parallel import CORES_ENV_VAR
from indoorlab.core.provenance import describe_environment
from indoorlab.runner.jobs.file_hash_cache import FileHashCache
from indoorlab.runner.jobs.file_tracing import FileAccessTracer
from indoorlab.runner.jobs.manifest import JobManifest, get_job_name
from indoorlab.runner.jobs.platform_info import PlatformInfo
from indoorlab.runner.jobs.usage import UsageMeter, call_periodically, get_peak_memory_mb

# Among a job's named files, the keys of the lists of all its inputs and of all its outputs.
INPUTS_KEY, OUTPUTS_KEY = "all inputs", "all outputs"
_PROGRESS_INTERVAL_S = 10.0  # the most CPU time that a killed job fails to record


@dataclass(frozen=True)
class JobSpec:
    """A call to a step function. A job reruns whenever its serialised spec changes."""

    function: str  # "module:function"
    arguments: dict[str, Any]  # with the rule's files, a superset of the function's parameters
    checkpoint_directories: list[str]  # hold partial results, from which a job resumes
    plugin_files: list[str]  # the plugins' Python files that the job runs


def run_job(spec_json: str, files: dict[str, Any], log_path: str) -> None:
    """Call the step function, and record the call in the job's manifest.

    Checkpoints are deleted first, unless the previous manifest has the same spec and file digests.

    Args:
        spec_json: The serialised `JobSpec`.
        files: The rule's named inputs and outputs, which are passed as further arguments.
        log_path: The path of the job's log, which identifies its manifest.
    """
    spec, previous_manifest = JobSpec(**json.loads(spec_json)), JobManifest.load(log_path)
    if not previous_manifest.matches_spec(spec_json, FileHashCache()):
        previous_manifest = JobManifest()
        for directory in spec.checkpoint_directories:
            shutil.rmtree(directory, ignore_errors=True)
    checkpoints = _list_checkpoints(spec)
    previous_cpu_seconds = previous_manifest.cpu_seconds if checkpoints else 0.0
    manifest = JobManifest(
        spec_json, file_digests=previous_manifest.file_digests, name=get_job_name(log_path)
    )
    meter = UsageMeter()

    def save_progress() -> None:
        cpu_seconds = previous_cpu_seconds + meter.get_cpu_seconds()
        replace(manifest, cpu_seconds=round(cpu_seconds, 2)).save(log_path)

    save_progress()
    tracer = FileAccessTracer() if spec.plugin_files else None
    with call_periodically(save_progress, _PROGRESS_INTERVAL_S):
        function, arguments = resolve_name(spec.function), spec.arguments | files
        function(**{name: arguments[name] for name in inspect.signature(function).parameters})

    if previous_manifest.is_complete and checkpoints.isdisjoint(_list_checkpoints(spec)):
        previous_cpu_seconds = 0.0  # an input has changed, so no earlier work was reused
    file_digests = tracer.compute_digests(spec.plugin_files) if tracer else {}
    hash_cache = FileHashCache()
    replace(
        manifest,
        is_complete=True,
        file_digests=manifest.file_digests | file_digests,
        input_paths=files.get(INPUTS_KEY, []),
        output_digests={
            path: hash_cache.get_digest(Path(path)) for path in files.get(OUTPUTS_KEY, [])
        },
        platform=PlatformInfo.from_environment(spec.arguments.get("device", "cpu")),
        commit=describe_environment()["commit"],
        cpu_seconds=round(previous_cpu_seconds + meter.get_cpu_seconds(), 2),
        peak_memory_mb=get_peak_memory_mb(),
    ).save(log_path)


def _list_checkpoints(spec: JobSpec) -> set[tuple[Path, int]]:
    """Return the path and modification time of each file in the job's checkpoint directories."""
    paths = (path for name in spec.checkpoint_directories for path in Path(name).rglob("*"))
    return {(path, path.stat().st_mtime_ns) for path in paths if path.is_file()}


def main(spec_json: str, files_json: str, log_path: str) -> None:
    """Call `run_job`, with stdout and log records written to `log_path`.

    Progress of long loops also goes to stderr, prefixed with the job's name. An `InputError` or
    `OSError` is reported without a traceback, and exits with status 1.
    """
    os.environ[CORES_ENV_VAR] = "1"  # Snakemake gives the other cores to other jobs
    with (
        Path(log_path).open("w", buffering=1, encoding="utf-8") as log_file,
        redirect_stdout(log_file),
        progress.label_progress(get_job_name(log_path)),
    ):
        progress.configure_logging(log_file)
        progress.logger.addHandler(logging.StreamHandler(sys.stderr))
        try:
            run_job(spec_json, json.loads(files_json), log_path)
        except (InputError, OSError) as error:
            print(f"indoorlab: {error}", file=sys.stderr)
            print(error, file=log_file)
            sys.exit(1)
        except Exception:
            traceback.print_exc(file=log_file)
            raise
