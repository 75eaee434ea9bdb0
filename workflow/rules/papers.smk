"""Constants and input functions of the report's rules: the papers and the outcome files."""

from indoorlab.papers.registry import find_papers
from indoorlab.report.exhibit_store import CURRENT_STORE, REBUILT_RESULTS_PATH, list_exhibit_files
from indoorlab.report.notebooks.sources import find_notebooks, find_reference_notebooks
from indoorlab.runner.jobs.hashing import PACKAGE_DIRECTORY
from indoorlab.runner.regression import budgets, reference, signatures

PAPERS = find_papers()
EXHIBITS = [exhibit for entry in PAPERS for exhibit in entry.paper.exhibits]
EXHIBIT_FILES = [file for exhibit in EXHIBITS for file in list_exhibit_files(exhibit)]
NOTEBOOKS, REFERENCE_NOTEBOOKS = find_notebooks(PAPERS), find_reference_notebooks()
NOTEBOOK_PATHS, NOTEBOOK_HTML_PATHS = (
    [str(CURRENT_STORE.get_notebook_path(source.name, extension)) for source in NOTEBOOKS]
    for extension in ("ipynb", "html")
)
TEMPLATE_DIRECTORY = PACKAGE_DIRECTORY / "report/templates"
# The general model is scored on its sites pooled into one dataset, such as "mall1+mall2".
POOLED_NAMES = ["+".join(GENERAL_MODEL_SITES)] if len(GENERAL_MODEL_SITES) > 1 else []
OUTCOMES_PATTERN = str(reference.OUTCOMES_DIRECTORY / "{name}.npz")
OUTCOMES_PATHS = expand(
    OUTCOMES_PATTERN, name=[*study.csi_names, *study.site_names, *POOLED_NAMES, *study.rssi_names]
)
# Besides the outcomes, the results depend on each paper's code and published values.
PAPER_PATHS = [entry.path for entry in PAPERS]
PAPER_DIRECTORIES = [path.parent for path in PAPER_PATHS]
PAPER_MODULE_PATHS = [file for path in PAPER_DIRECTORIES for file in sorted(path.glob("*.py"))]
PUBLISHED_VALUE_PATHS = [file for path in PAPER_DIRECTORIES for file in sorted(path.rglob("*.csv"))]


def list_source_paths(notebooks):
    return [str(source.path) for source in notebooks]


def get_external_predictions(wildcards):
    """Return the dataset's prediction files from the config, by method name."""
    return study.config.predictions.get(wildcards.name, {})


def compute_dataset_hash(wildcards):
    return budgets.compute_dataset_hash(study.config, wildcards.name)


def define_signatures_input(group):
    """Return an input function for the signatures of `group`.

    User data never enters the reference, so its jobs do not wait for the signatures.
    """
    path = signatures.get_signatures_path(group)
    return lambda wildcards: [path] if wildcards.name in study.pinned_datasets else []


def get_exhibits_trigger(wildcards):
    """Return an input that reruns the notebooks if an exhibit is incomplete.

    The files that a notebook writes depend on the results, so they cannot be declared as outputs.
    """
    return rule_support.get_trigger_input(all(map(CURRENT_STORE.is_complete, EXHIBITS)))
