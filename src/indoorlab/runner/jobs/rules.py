"""Support for rules that call one step function, and rerun when its code or files change.

Snakemake compares modification times, so it misses a file that is replaced by an older one. Here
each job's spec includes a content hash of its code and source files, and a job reruns if its
manifest records a different spec.
"""

import atexit
import json
import math
import os
import shlex
import sys
import uuid
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from snakemake.io import ancient
from snakemake.settings.types import DeploymentMethod

from indoorlab.core.files import write_text
from indoorlab.runner.jobs import fork_server
from indoorlab.runner.jobs.costs import JobCost
from indoorlab.runner.jobs.entry_point import LAUNCHER_ENV_VAR
from indoorlab.runner.jobs.execution import INPUTS_KEY, OUTPUTS_KEY, JobSpec
from indoorlab.runner.jobs.file_hash_cache import STATE_DIRECTORY, FileHashCache
from indoorlab.runner.jobs.hashing import (
    PACKAGE_DIRECTORY,
    DependencyGraph,
    hash_json,
    is_file_path,
    is_plugin_file,
    to_project_path,
)
from indoorlab.runner.jobs.manifest import JobManifest

# Every run rewrites this file, so it is newer than any output and reruns the jobs that list it.
_TRIGGER_PATH = STATE_DIRECTORY / "rerun-trigger"
# With fewer jobs, importing per job is faster than preloading every library in the fork server.
_FORK_SERVER_MIN_JOBS = 8
_SHARED_MEMORY_MB = 250  # the libraries' mapped files, which the jobs of one machine share
_MEMORY_MARGIN_FACTOR = 2
_DEFAULT_RATE_LIMIT = {"max_jobs": 100, "timespan": 1}


def serialise_named_files(wildcards: Any, input: Any, output: Any) -> str:
    """Return a job's named inputs and outputs as JSON. A rule passes this as its `files` param."""
    path_lists = {INPUTS_KEY: list(input), OUTPUTS_KEY: list(output)}
    return json.dumps(dict([*input.items(), *output.items()]) | path_lists)


class RuleSupport:
    """The hashing state and the hooks that the rules of one workflow share.

    Args:
        workflow: Snakemake's `workflow` object.
        environment_path: The conda environment file that the rules declare.
    """

    def __init__(self, workflow: Any, environment_path: Path) -> None:
        self._workflow = workflow
        # `deployment_settings` is None under --lint.
        deployment_methods = getattr(workflow.deployment_settings, "deployment_method", ())
        self._uses_conda = DeploymentMethod.CONDA in deployment_methods
        self._hash_cache = FileHashCache.from_project()
        self._dependency_graph = DependencyGraph(
            self._hash_cache, environment_path if self._uses_conda else None
        )
        self._hashes: dict[str, str] = {}
        if workflow.is_main_process:
            write_text(_TRIGGER_PATH, uuid.uuid4().hex)
            atexit.register(self._hash_cache.save)

    @property
    def shell_prefix(self) -> str:
        """Shell commands that set $PYTHON, and export the PID of the process that launches the job.

        A path in a rule would rerun it if the project moved.
        """
        common_prefix = f"set -euo pipefail; export {LAUNCHER_ENV_VAR}=$PPID;"
        if not self._uses_conda:
            return f"{common_prefix} PYTHON={shlex.quote(sys.executable)};"
        # The conda environment provides the libraries. A symlink adds only this package to it.
        link_path = STATE_DIRECTORY.absolute() / "path/indoorlab"
        if self._workflow.is_main_process and link_path.resolve() != PACKAGE_DIRECTORY:
            link_path.parent.mkdir(exist_ok=True)
            link_path.unlink(missing_ok=True)
            link_path.symlink_to(PACKAGE_DIRECTORY)
        python_path = shlex.quote(str(link_path.parent))
        return f"{common_prefix} PYTHON=python; export PYTHONPATH={python_path};"

    def define_call(
        self,
        function: str,
        *,
        code_roots: Any = (),
        watched_paths: Any = (),
        checkpoint_directories: Any = (),
        **arguments: Any,
    ) -> Callable[[Any], str]:
        """Return a rule's `call` param: a function from wildcards to a serialised `JobSpec`.

        The step function receives those of the wildcards, the named files, `arguments` and `code`
        that match its parameters. `code` is one hash of its module, `code_roots` and
        `watched_paths`. Every keyword argument may be a function of the wildcards.

        Args:
            function: The step function, as "module:function".
            code_roots: Further module names or Python files, hashed with all that they import.
            watched_paths: Files and directories, hashed byte for byte.
            checkpoint_directories: Directories of partial results, deleted if the spec changes.
            **arguments: JSON values or dataclasses. Changing one reruns the job, even if the step
                function has no such parameter.
        """

        def serialise_spec(wildcards: Any) -> str:
            def resolve_value(value: Any) -> Any:
                return value(wildcards) if callable(value) else value

            roots = [function.partition(":")[0], *resolve_value(code_roots)]
            values = dict(wildcards.items()) | {
                key: resolve_value(argument) for key, argument in arguments.items()
            }
            values["code"] = self._compute_hash(roots, resolve_value(watched_paths))
            files = map(Path, filter(is_file_path, roots))
            plugin_files = [str(to_project_path(file)) for file in files if is_plugin_file(file)]
            spec = JobSpec(
                function, values, list(resolve_value(checkpoint_directories)), plugin_files
            )
            return json.dumps(vars(spec), default=asdict)

        return serialise_spec

    def define_rerun_trigger(self, rule_name: str) -> Callable[[Any], str]:
        """Return an input function that reruns a job unless its manifest matches its spec.

        Every rule with a `call` param must list this among its inputs. It takes `rule_name`
        because Snakemake passes an input function only the wildcards.
        """

        def resolve_trigger(wildcards: Any) -> str:
            rule = self._workflow.get_rule(rule_name)
            manifest = JobManifest.load(rule.expand_log(dict(wildcards.items()))[0])
            is_up_to_date = manifest.is_complete and manifest.matches_spec(
                rule.params.call(wildcards), self._hash_cache
            )
            return self.get_trigger_input(is_up_to_date)

        return resolve_trigger

    def define_resources(self, cost: JobCost | Callable[[Any], JobCost]) -> dict[str, Any]:
        """Return a rule's resources, from its `cost` or from a function of the wildcards.

        The limits grow with each attempt, so that a cluster's retry can finish a job that exceeded
        them. `estimated_seconds` has no effect on scheduling; the benchmarks read it.
        """

        def get_cost(wildcards: Any) -> JobCost:
            return cost if isinstance(cost, JobCost) else cost(wildcards)

        def get_memory_mb(wildcards: Any, attempt: int) -> int:
            memory_mb = get_cost(wildcards).memory_mb
            if self._workflow.local_exec:
                return round(memory_mb) - _SHARED_MEMORY_MB
            return round(memory_mb * _MEMORY_MARGIN_FACTOR**attempt)

        return {
            "mem_mb": get_memory_mb,
            "runtime": lambda wildcards, attempt: get_cost(wildcards).compute_time_limit(attempt),
            "estimated_seconds": lambda wildcards: math.ceil(get_cost(wildcards).seconds),
        }

    def reduce_job_overhead(self) -> None:
        """Disable the default rate limit and start the fork server, if jobs run locally.

        Call this first in `onstart`, so that the server's imports overlap other work.
        """
        if not self._workflow.local_exec or self._workflow.touch:
            return
        # Under a rate limit, which only clusters need, each finished job adds a timer that
        # reschedules all waiting jobs every second until the run ends. No flag or profile key
        # disables the limit, and with a long timespan the timers delay Snakemake's exit.
        rate_limit = self._workflow.scheduling_settings.max_jobs_per_timespan
        if rate_limit and vars(rate_limit) == _DEFAULT_RATE_LIMIT:
            self._workflow.scheduler.job_rate_limiter = None
        job_count = sum(1 for _ in self._workflow.dag.needrun_jobs())
        if job_count >= _FORK_SERVER_MIN_JOBS and not self._uses_conda:
            fork_server.start_server()

    def prepare_manifests(self) -> None:
        """Mark pending jobs as complete for `--touch`, or reset their manifests in a forced run.

        Call this in `onstart`, before the first job runs.
        """
        settings = self._workflow.dag_settings
        is_forced = settings.forceall or settings.forcerun or settings.forcetargets
        for job in self._workflow.dag.needrun_jobs():
            if not job.rule.params.get("call"):
                continue
            if self._workflow.touch:
                # The output digests are retained, so the check still detects a replaced output.
                manifest = replace(JobManifest.load(job.log[0]), file_digests={})
                replace(manifest, spec_json=job.params.call, is_complete=True).save(job.log[0])
            elif is_forced:
                JobManifest().save(job.log[0])  # so that the job discards its checkpoints

    @staticmethod
    def get_trigger_input(is_up_to_date: bool) -> str:
        """Return an input file that reruns its job, unless `is_up_to_date` marks it `ancient`."""
        return ancient(str(_TRIGGER_PATH)) if is_up_to_date else str(_TRIGGER_PATH)

    def _compute_hash(self, roots: list[Any], watched_paths: list[Any]) -> str:
        key = "\0".join(map(os.fspath, [*roots, "", *watched_paths]))
        if key not in self._hashes:
            code_digest = self._dependency_graph.hash_code(roots)
            content_digest = self._dependency_graph.hash_contents(watched_paths)
            self._hashes[key] = hash_json([code_digest, content_digest])
        return self._hashes[key]
