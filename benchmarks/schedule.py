"""Replays the whole study on eight cores: the real job graph, with known or estimated job times.

Run it in a project, as `python -m benchmarks.schedule`. No dataset needs to be present. A job's
time is from its manifest, else from the reference run, else the estimate in runner/jobs/costs.py.
"""

import csv
import heapq
import os
import time
from collections import defaultdict
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import yaml
from snakemake.api import SnakemakeApi
from snakemake.settings.types import ConfigSettings, DAGSettings, ResourceSettings

from indoorlab.runner.jobs.manifest import JobManifest, get_job_name

CORE_COUNT = 8
TARGET_EFFICIENCY = 0.85
REFERENCE_JOBS_PATH = Path("reports/reference/jobs.csv")
# The wall time for Snakemake to start a job and record its end, during which its core is idle.
JOB_LATENCY_S = 0.2
DEFAULT_JOB_S = 30  # for a rule that declares no estimate


@dataclass(frozen=True)
class Job:
    name: str
    seconds: float
    is_measured: bool
    priority: float
    memory_mb: int
    dependencies: frozenset[str]


def read_measured_times():
    """Return the CPU seconds of each job that ran here or in the reference run, by name."""
    times = {}
    if REFERENCE_JOBS_PATH.exists():
        with REFERENCE_JOBS_PATH.open(encoding="utf-8", newline="") as stream:
            times = {row["name"]: float(row["cpu_seconds"]) for row in csv.DictReader(stream)}
    manifests = (manifest for manifest in JobManifest.load_all() if manifest.is_complete)
    return times | {manifest.name: manifest.cpu_seconds for manifest in manifests}


def plan_jobs(measured_times):
    """Return the jobs of `make paper-size` with every dataset, as Snakemake plans them."""

    def get_name(job):
        return get_job_name(str(job.log[0])) if job.log else job.name

    with (
        mock.patch("indoorlab.datasets.obtain.list_available_datasets", list),
        SnakemakeApi() as api,
        Path(os.devnull).open("w") as null_stream,
        redirect_stdout(null_stream),
    ):
        workflow_api = api.workflow(
            ResourceSettings(cores=CORE_COUNT),
            config_settings=ConfigSettings(config={"paper_size": True}),
        )
        workflow_api.dag(DAGSettings(forceall=True)).printrulegraph()
        dag = workflow_api._workflow.dag
        dag.update_priority()
        return [
            Job(
                name := get_name(job),
                measured_times.get(name, job.resources.get("estimated_seconds", DEFAULT_JOB_S)),
                name in measured_times,
                job.priority,
                job.resources.get("mem_mb", 0),
                frozenset(get_name(dependency) for dependency in dag._dependencies[job]),
            )
            for job in dag.jobs
            if job.log
        ]


def replay_jobs(jobs, core_count, memory_mb):
    """Return the wall seconds of `jobs` under Snakemake's greedy rule.

    Whenever a job ends, the ready jobs start in order of priority if a core and memory are free.
    """
    waiting_jobs = sorted(jobs, key=lambda job: -job.priority)
    running_jobs, finished_names, clock_s = [], set(), 0.0
    while waiting_jobs or running_jobs:
        for job in list(waiting_jobs):
            if len(running_jobs) == core_count:
                break
            if job.dependencies <= finished_names and job.memory_mb <= memory_mb:
                waiting_jobs.remove(job)
                memory_mb -= job.memory_mb
                end_s = clock_s + job.seconds + JOB_LATENCY_S
                heapq.heappush(running_jobs, (end_s, job.name, job.memory_mb))
        clock_s, name, freed_mb = heapq.heappop(running_jobs)
        finished_names.add(name)
        memory_mb += freed_mb
    return clock_s


def benchmark_schedule(_directory=None):
    """Print the cost of each dataset, and the efficiency of the whole study on eight cores."""
    start_time = time.process_time()
    jobs = plan_jobs(read_measured_times())
    print(f"planning {len(jobs):,} jobs: {time.process_time() - start_time:.1f} s")
    jobs_by_dataset = defaultdict(list)
    for job in jobs:
        jobs_by_dataset[job.name.rpartition("/")[0] or "(shared)"].append(job)
    print(f"{'dataset':<30}{'jobs':>6}{'measured':>10}{'CPU-minutes':>13}{'longest (s)':>13}")
    for dataset, group in {**dict(sorted(jobs_by_dataset.items())), "total": jobs}.items():
        seconds = [job.seconds for job in group]
        counts = f"{len(group):>6}{sum(job.is_measured for job in group):>10}"
        print(f"{dataset:<30}{counts}{sum(seconds) / 60:>13.1f}{max(seconds):>13.0f}")
    profile = yaml.safe_load(Path("profiles/default/config.yaml").read_bytes())
    wall_s = replay_jobs(jobs, CORE_COUNT, profile["resources"]["mem_mb"])
    efficiency = sum(job.seconds for job in jobs) / CORE_COUNT / wall_s
    print(
        f"on {CORE_COUNT} cores: {wall_s / 60:.1f} minutes, {efficiency:.0%} efficiency "
        f"(target {TARGET_EFFICIENCY:.0%})"
    )


if __name__ == "__main__":
    benchmark_schedule()
