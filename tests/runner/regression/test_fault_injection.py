"""The regression check detects every injected fault and has no false positives."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import indoorlab
from indoorlab.runner import project
from indoorlab.runner.regression import signatures
from tests.helpers.faults import FAULTS
from tests.helpers.paths import REPOSITORY_ROOT
from tests.helpers.snakemake_runner import run_snakemake

PACKAGE_DIRECTORY = Path(indoorlab.__file__).parent
SMALL_RUN_ARGUMENTS = (
    "reports/results.csv",
    signatures.get_signatures_path("traces"),
    "--config",
    "only=[sim-lab]",
    "models=[centre,knn]",
)
# These override the workflow's pinning, so the rows are compared by their tolerances.
INSTRUCTION_SETS = {
    "pinned": {},
    "SSE4": {
        "ATEN_CPU_CAPABILITY": "default",
        "ONEDNN_MAX_CPU_ISA": "SSE41",
        "MKL_ENABLE_INSTRUCTIONS": "SSE4_2",
        "MKL_CBWR": "COMPATIBLE",
        "OPENBLAS_CORETYPE": "Nehalem",
        "NPY_DISABLE_CPU_FEATURES": "X86_V3 X86_V4 AVX512_ICL AVX512_SPR",
    },
}


def run_check(**options):
    command = [sys.executable, "-m", "indoorlab", "check"]
    return subprocess.run(command, capture_output=True, text=True, **options)


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_fault_pattern_occurs_in_source(fault):
    directory = REPOSITORY_ROOT if fault.is_project_file else PACKAGE_DIRECTORY
    assert fault.original in (directory / fault.source_path).read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def completed_project(tmp_path_factory):
    project.init_project(directory := tmp_path_factory.mktemp("baseline"))
    run_snakemake(*SMALL_RUN_ARGUMENTS, cwd=directory)
    shutil.copy(REPOSITORY_ROOT / "README.md", directory)
    result = run_check(cwd=directory)
    assert result.stdout.endswith("all that ran agrees\n"), result.stdout + result.stderr
    return directory


@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_check_reports_injected_fault(completed_project, tmp_path, fault):
    project_directory = shutil.copytree(completed_project, tmp_path / "project")
    package_directory = shutil.copytree(PACKAGE_DIRECTORY, tmp_path / "code/indoorlab")
    path = (project_directory if fault.is_project_file else package_directory) / fault.source_path
    source = path.read_text(encoding="utf-8")
    path.write_text(source.replace(fault.original, fault.replacement, 1), "utf-8")
    result = run_check(
        cwd=project_directory, env=os.environ | {"PYTHONPATH": str(tmp_path / "code")}
    )
    differences, summary_heading, _ = result.stdout.partition("Do the tables follow")
    assert summary_heading, result.stdout[-3000:] + result.stderr
    assert result.returncode == 1
    assert not result.stdout.endswith("all that ran agrees\n")
    assert fault.expected_message in differences, result.stdout[-3000:] + result.stderr


@pytest.mark.slow
@pytest.mark.skipif(platform.machine() != "x86_64", reason="requires an x86-64 processor")
@pytest.mark.parametrize("variables", INSTRUCTION_SETS.values(), ids=INSTRUCTION_SETS)
def test_check_passes_on_every_instruction_set(project_directory, variables):
    run_snakemake("reports/results.csv", env=os.environ | variables)
    result = run_check(env=os.environ | variables)
    assert (result.returncode, result.stdout.splitlines()[-1:]) == (0, ["ok"]), result.stdout
