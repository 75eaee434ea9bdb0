"""References that only strings and argument names express, which no type checker verifies."""

import ast
import inspect
import re
from pathlib import Path
from pkgutil import resolve_name
from types import SimpleNamespace

import pytest
from snakemake.api import SnakemakeApi
from snakemake.settings.types import ResourceSettings

import indoorlab
from indoorlab.csi.models import MODELS, load_model_class
from indoorlab.runner import project
from indoorlab.runner.jobs import fork_server
from indoorlab.runner.jobs.rules import RuleSupport
from tests.helpers.paths import REPOSITORY_ROOT

SOURCE_DIRECTORY = REPOSITORY_ROOT / "src"
WORKFLOW_DIRECTORY = REPOSITORY_ROOT / "workflow"
REFERENCE_PATTERN = r"indoorlab(?:\.\w+)+(?::\w+)?"
# Arguments that the step does not take. They are in a job's spec so that a change reruns the job.
RERUN_ONLY_ARGUMENTS_BY_RULE = {
    "site_parse": {"layout"},
    "site_fold": {"layout"},
    "route_fold": {"layout"},
    "site_later_days": {"layout"},
    "rssi_merge": {"seed_count"},
    "csi_merge": {"seed_count"},
    "signatures": {"cache_key"},
    "results": {"datasets"},
}


def evaluate_string(node, package):
    """Return the value of a string literal, with `__package__` substituted in an f-string."""
    match node:
        case ast.Constant(str(text)):
            return text
        case ast.FormattedValue(ast.Name("__package__")):
            return package
        case ast.JoinedStr(parts):
            return "".join(evaluate_string(part, package) for part in parts)
    return "?"


def iter_python_references(path):
    """Yield the strings in a Python file that name a module or a function of the package."""
    package = ".".join(path.parent.relative_to(REPOSITORY_ROOT).parts[1:])
    for node in ast.walk(ast.parse(path.read_bytes())):
        match node:
            case ast.Constant() | ast.JoinedStr():
                if re.fullmatch(REFERENCE_PATTERN, text := evaluate_string(node, package)):
                    yield text


def find_references():
    python_paths = [*SOURCE_DIRECTORY.rglob("*.py"), *WORKFLOW_DIRECTORY.rglob("*.py")]
    references = {text for path in python_paths for text in iter_python_references(path)}
    for path in WORKFLOW_DIRECTORY.rglob("*.smk"):
        references.update(re.findall(REFERENCE_PATTERN, path.read_text(encoding="utf-8")))
    return sorted(references)


REFERENCES = find_references()


@pytest.fixture(scope="module")
def step_rules(tmp_path_factory):
    """The rules that call a step function, each with the arguments of its `define_call`."""
    workflows = []

    def record_call(support, function, **keywords):
        workflows.append(support._workflow)
        argument_names = keywords.keys() - define_call_parameters
        return SimpleNamespace(function=function, argument_names=argument_names)

    def record_trigger(support, rule_name):
        return f"triggers/{rule_name}"

    define_call_parameters = set(inspect.signature(RuleSupport.define_call).parameters)
    project.init_project(directory := tmp_path_factory.mktemp("project"))
    with pytest.MonkeyPatch.context() as monkeypatch, SnakemakeApi() as api:
        monkeypatch.chdir(directory)
        monkeypatch.setattr("indoorlab.core.progress.configure_logging", lambda: None)
        monkeypatch.setattr(RuleSupport, "define_call", record_call)
        monkeypatch.setattr(RuleSupport, "define_rerun_trigger", record_trigger)
        api.workflow(ResourceSettings(cores=1), snakefile=Path("Snakefile")).list_rules()
    rules = [rule for rule in workflows[0].rules if rule.params.get("call")]
    assert {"csi_train", "general_model", "notebooks"} <= {rule.name for rule in rules}
    return rules


def get_step_parameters(rule):
    return inspect.signature(resolve_name(rule.params.call.function)).parameters


def test_scan_finds_every_type_of_reference():
    assert {
        "indoorlab.csi.steps.study:train_model",  # a rule
        "indoorlab.runner.jobs.entry_point",  # the rules' shell command
        "indoorlab.traces.simulate:write_site",  # a simulator
    } <= set(REFERENCES)


@pytest.mark.parametrize("reference", REFERENCES)
def test_reference_resolves(reference):
    target = resolve_name(reference)
    assert callable(target) if ":" in reference else inspect.ismodule(target)


@pytest.mark.parametrize("name", MODELS)
def test_registered_model_resolves(name):
    assert inspect.isclass(load_model_class(name))


@pytest.mark.parametrize("name", indoorlab.__all__)
def test_lazy_public_name_resolves(name):
    assert callable(getattr(indoorlab, name))


@pytest.mark.parametrize("name", fork_server._PRELOADED_MODULES)
def test_preloaded_module_resolves(name):
    assert inspect.ismodule(resolve_name(name))


def test_every_rule_supplies_every_parameter_of_its_step(step_rules):
    """A job passes every parameter by name, so even one with a default is required."""
    for rule in step_rules:
        supplied_names = {"code", *rule.wildcard_names, *rule.params.call.argument_names}
        supplied_names |= {*rule.input.keys(), *rule.output.keys()}
        assert get_step_parameters(rule).keys() <= supplied_names, rule.name


def test_every_call_argument_matches_parameter_of_its_step(step_rules):
    """A job silently ignores an argument that its step does not take."""
    for rule in step_rules:
        rerun_only_names = RERUN_ONLY_ARGUMENTS_BY_RULE.get(rule.name, set())
        unmatched_names = rule.params.call.argument_names - get_step_parameters(rule).keys()
        assert unmatched_names == rerun_only_names, rule.name


def test_every_rule_lists_its_own_rerun_trigger(step_rules):
    for rule in step_rules:
        assert f"triggers/{rule.name}" in list(rule.input)
