"""Builds an expensive fixture once per test run, whichever xdist workers request it."""

import os
import shutil

from filelock import FileLock


def build_shared_directory(tmp_path_factory, name, build):
    """Return the run's directory `name`, after calling `build(directory)` if no worker has yet.

    Tests must not modify the directory. If `build` raises, the next caller builds it again.
    """
    run_directory = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        run_directory = run_directory.parent
    directory, marker_path = run_directory / name, run_directory / f"{name}.complete"
    with FileLock(run_directory / f"{name}.lock"):
        if not marker_path.exists():
            shutil.rmtree(directory, ignore_errors=True)
            directory.mkdir()
            build(directory)
            marker_path.touch()
    return directory
