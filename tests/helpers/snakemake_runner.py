"""Runs Snakemake as a subprocess in the working directory."""

import multiprocessing
import os
import subprocess
import sys
from pathlib import Path
from tempfile import NamedTemporaryFile

# Third-party modules only, so that each run imports the package from its own `package_path`.
_PRELOADED_MODULES = ["snakemake.cli", "snakemake.workflow", "numpy", "pydantic.main", "filelock"]


def start_snakemake(*arguments, python=sys.executable, **options):
    command = [python, "-m", "snakemake", "--cores", "2", *arguments]
    return subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        **options,
    )


def run_snakemake(*arguments, expect_success=True, **options):
    """Check the exit status against `expect_success`, and return stdout and stderr combined."""
    process = start_snakemake(*arguments, **options)
    output = process.communicate()[0]
    assert (process.returncode == 0) == expect_success, output
    return output


def query_snakemake(*arguments, expect_success=True, package_path=None):
    """Like `run_snakemake`, for a command that runs no job, such as a dry run.

    The process is forked from a server that has imported Snakemake, which is most of such a
    command's time. `package_path` is a directory to import indoorlab from.
    """
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_PRELOADED_MODULES)
    with NamedTemporaryFile() as output_file:
        process = context.Process(
            target=_call_snakemake,
            args=(list(map(str, arguments)), dict(os.environ), package_path, output_file.name),
        )
        process.start()
        process.join()
        output = Path(output_file.name).read_text()
    assert (process.exitcode == 0) == expect_success, output
    return output


def _call_snakemake(arguments, environment, package_path, output_path):
    from snakemake.cli import main

    with Path(output_path).open("a") as output_file:
        for descriptor in (1, 2):
            os.dup2(output_file.fileno(), descriptor)
    os.environ.clear()
    os.environ.update(environment)
    assert "indoorlab" not in sys.modules
    if package_path:
        sys.path.insert(0, str(package_path))
    main(["--cores", "2", *arguments])
