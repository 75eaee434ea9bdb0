"""Constants and input functions shared by the rules.

A rule only names its files and one step function. The logic is in the package.
"""

import re

from indoorlab.core.plugins import PluginSpec
from indoorlab.core.protocols import SplitName
from indoorlab.rssi.models import REGISTRY as RSSI_MODELS
from indoorlab.rssi.steps.methods import MODELS_BY_METHOD
from indoorlab.runner.config import METHOD_PATTERN
from indoorlab.runner.jobs import costs
from indoorlab.runner.jobs.costs import JobCost
from indoorlab.runner.jobs.rules import RuleSupport, serialise_named_files
from indoorlab.runner.plan import plan_solutions
from indoorlab.traces.io.discovery import FOLD_COUNT

ENVIRONMENT_PATH = Path("envs/steps.yaml").absolute()
STEP_COMMAND = (
    '"$PYTHON" -m indoorlab.runner.jobs.entry_point {params.call:q} {params.files:q} {log:q}'
)

rule_support = RuleSupport(workflow, ENVIRONMENT_PATH)
define_call = rule_support.define_call
define_rerun_trigger = rule_support.define_rerun_trigger
define_resources = rule_support.define_resources
shell.prefix("{rule_support.shell_prefix}")

CSI_DIRECTORY = "results/csi/{name}"
SITE_DIRECTORY = "results/sites/{name}"
RSSI_DIRECTORY = "results/rssi/{name}"
# Training jobs start in order of their estimated seconds. Jobs that others wait for start earlier.
TUNING_PRIORITY, READING_PRIORITY = 10**6, 10**7
# A site of repeated routes is tested on its official logs and by route, and any other by trace.
ROUTE_SITES = [name for name in study.site_names if study.descriptions[name].traits.repeated_routes]
TRACE_FOLD_SITES = [name for name in study.site_names if name not in ROUTE_SITES]
# The general model is trained on the measured built-in sites, if two or more are available.
GENERAL_MODEL_SITES = [
    name
    for name in TRACE_FOLD_SITES
    if study.descriptions[name].is_built_in and not study.pinned_datasets[name].is_simulated
]


wildcard_constraints:
    name=r"[\w-]+",
    method=METHOD_PATTERN,
    split="|".join(SplitName),
    fold=r"\d+",
    seed=r"\d+",


def get_raw_paths(wildcards):
    return study.raw_data[wildcards.name].input_paths


def get_manifest_path(wildcards):
    """Return the path of a pinned dataset's manifest, or None for user data."""
    return str(get_raw_paths(wildcards)[0]) if wildcards.name in study.pinned_datasets else None


def get_site_layout(wildcards):
    """Return the floor levels and trace counts, which the hashes of the files do not cover."""
    raw_data = study.raw_data[wildcards.name]
    return [raw_data.floor_levels, raw_data.trace_counts]


def get_site_settings(wildcards):
    return study.config.sites[wildcards.name].model_dump(exclude={"site", "floors"})


def estimate_reading(wildcards):
    return costs.estimate_reading(study.raw_data[wildcards.name].size_mb)


def estimate_site_fold(wildcards):
    size_mb = study.raw_data[wildcards.name].size_mb
    return costs.estimate_site_fitting(size_mb, bool(study.config.own_stages))


def estimate_later_days(wildcards):
    return costs.estimate_site_fitting(study.raw_data[wildcards.name].size_mb / 4)


def estimate_general_model(_):
    size_mb = sum(study.raw_data[name].size_mb for name in GENERAL_MODEL_SITES)
    return costs.estimate_site_fitting(size_mb / 2)


def estimate_rssi_training(wildcards):
    return costs.estimate_rssi_training(study.raw_data[wildcards.name].size_mb)


def define_priority(estimate_cost, offset=0):
    """Return a priority function that starts the longest jobs first."""
    return lambda wildcards: offset + estimate_cost(wildcards).seconds


def build_wildcard_pattern(names):
    """Return a regular expression that matches any of `names`, or nothing if there are none."""
    return "|".join(map(re.escape, names)) or "(?!)"


def list_rssi_code_roots(wildcards):
    return [RSSI_MODELS.get_module_name(MODELS_BY_METHOD[wildcards.method])]


def get_rssi_seed_count(wildcards):
    is_deterministic_model = RSSI_MODELS.is_deterministic(MODELS_BY_METHOD[wildcards.method])
    return 1 if is_deterministic_model else study.config.rssi[wildcards.name].seeds


def list_rssi_run_paths(wildcards):
    directory = f"results/rssi/{wildcards.name}/{wildcards.method}"
    return [f"{directory}/seed{seed}.run" for seed in range(get_rssi_seed_count(wildcards))]
