"""Times of `make` in a new project, and of incremental reruns. They have no baseline."""

import json
from collections import Counter
from contextlib import chdir
from functools import partial

from benchmarks.timing import print_timing, run_python, time_call
from indoorlab.runner.jobs.manifest import JobManifest


def _run_snakemake(directory):
    run_python("-m", "snakemake", "--cores", "8", "reports/all", cwd=directory)


def _run_make(directory):
    """Run the steps of `make` that follow the installation."""
    _run_snakemake(directory)
    run_python("-m", "indoorlab", "check", cwd=directory)


def _benchmark_rerun(name, directory, target_s):
    print_timing(name, time_call(partial(_run_snakemake, directory)), 1, "run", target_s)


def _print_times_by_step(directory):
    """Print the CPU time of each step function, from the job manifests."""
    with chdir(directory):
        manifests = JobManifest.load_all()
    seconds_by_step = Counter()
    for manifest in manifests:
        seconds_by_step[json.loads(manifest.spec_json)["function"]] += manifest.cpu_seconds
    for step, seconds in seconds_by_step.most_common():
        print(f"| of which {step.partition(':')[2]} | | {seconds:.1f} s | | | | |", flush=True)


def benchmark_workflow(directory):
    """Create a project in `directory`, and time its first run and three reruns."""
    project_directory = directory / "project"
    run_python("-m", "indoorlab", "init", project_directory)
    timing = time_call(partial(_run_make, project_directory))
    print_timing("`make` after installing", timing, 1, "run")

    _print_times_by_step(project_directory)

    _benchmark_rerun("a run with nothing to do", project_directory, 2)
    project_directory = project_directory.rename(directory / "moved")
    _benchmark_rerun("a run after moving the project", project_directory, 2)
    with (project_directory / "workflow/notebooks/mhsa-ec.py").open("a") as notebook:
        notebook.write("# a changed notebook\n")
    _benchmark_rerun("the report after changing its notebook", project_directory, 60)
