"""The versions in envs/ satisfy the requirements in pyproject.toml."""

import tomllib

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.helpers.paths import REPOSITORY_ROOT

PROJECT = tomllib.loads((REPOSITORY_ROOT / "pyproject.toml").read_text())["project"]
REQUIREMENTS = [Requirement(line) for line in PROJECT["dependencies"]]


def read_lines(name):
    lines = (REPOSITORY_ROOT / "envs" / name).read_text().splitlines()
    return [line for line in lines if not line.startswith("#")]


def read_conda_dependencies(name):
    return yaml.safe_load((REPOSITORY_ROOT / "envs" / name).read_text())["dependencies"]


def test_every_dependency_has_one_lower_bound_and_locked_version_in_range():
    pins = (line.split("==") for line in read_lines("requirements.lock"))
    locked_versions = {canonicalize_name(name): version for name, version in pins}
    assert REQUIREMENTS
    for requirement in REQUIREMENTS:
        operators = [specifier.operator for specifier in requirement.specifier]
        assert operators.count(">=") == 1, requirement
        assert requirement.specifier.contains(locked_versions[canonicalize_name(requirement.name)])


def test_libraries_whose_internals_are_called_have_upper_bounds():
    bounded_names = {
        requirement.name
        for requirement in REQUIREMENTS
        if any(specifier.operator == "<" for specifier in requirement.specifier)
    }
    assert {"dvc", "hyperopt", "snakemake"} <= bounded_names


def test_small_install_repeats_project_requirements():
    assert set(read_lines("predict.txt")) < set(PROJECT["dependencies"])


def test_step_environment_has_locked_versions():
    assert set(read_conda_dependencies("steps.yaml")[-1]["pip"]) < set(
        read_lines("requirements.lock")
    )


@pytest.mark.parametrize("name", ["environment.yaml", "steps.yaml"])
def test_conda_torch_has_project_lower_bound(name):
    (torch,) = (requirement for requirement in REQUIREMENTS if requirement.name == "torch")
    (lower_bound,) = (specifier for specifier in torch.specifier if specifier.operator == ">=")
    assert f"pytorch {lower_bound} cpu_generic*" in read_conda_dependencies(name)
