"""Runs the regression probes once per test run, instead of once in each test's project."""

import shutil

from indoorlab.runner import project
from indoorlab.runner.regression import signatures
from tests.helpers.shared_outputs import build_shared_directory
from tests.helpers.snakemake_runner import run_snakemake


def copy_signatures(tmp_path_factory, project_directory):
    """Copy the outputs and manifests of the `signatures` jobs into `project_directory`.

    The workflow still reruns a job whose cache key differs in that project.
    """

    def compute_signatures(directory):
        project.init_project(directory)
        run_snakemake(*map(signatures.get_signatures_path, signatures.GROUPS), cwd=directory)

    source_directory = build_shared_directory(tmp_path_factory, "signatures", compute_signatures)
    shutil.copytree(source_directory / "results", project_directory / "results", dirs_exist_ok=True)
