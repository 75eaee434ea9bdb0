"""Computes, caches and stores the regression signatures of the readers, stages and methods.

A probe runs one of them on small synthetic inputs, and its signature summarises the outputs. Probes
are computed in groups, one for each signal, which `GROUPS` lists.
"""

import logging
from collections.abc import Callable, Generator, Iterable
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from indoorlab.core.errors import InputError
from indoorlab.core.files import write_text
from indoorlab.core.plugins import PluginSpec
from indoorlab.core.regression_signature import RegressionSignatures, compute_signature
from indoorlab.csi.models import MODELS
from indoorlab.datasets.manifest import get_manifest_path
from indoorlab.datasets.registry import load_datasets
from indoorlab.papers.claim_verdicts.primary_tests import SIGNIFICANCE_LEVEL
from indoorlab.papers.claims import MIN_RUN_COUNT
from indoorlab.papers.registry import PaperEntry, find_papers
from indoorlab.runner import plan
from indoorlab.runner.config import Config
from indoorlab.runner.jobs.file_hash_cache import FileHashCache
from indoorlab.runner.jobs.hashing import (
    PACKAGE_DIRECTORY,
    DependencyGraph,
    hash_code,
    hash_contents,
    hash_json,
    is_plugin_file,
)
from indoorlab.runner.jobs.import_scan import scan_file
from indoorlab.runner.regression.budgets import compute_budget_signatures
from indoorlab.runner.regression.reference import REFERENCE_SIGNATURES

logger = logging.getLogger(__name__)

SCORING_PROBE = "scoring"  # in each group, the probe that turns predictions into outcomes
PAPER_SIZE_PROBE = "paper size"
PROBE_DIRECTORY = Path("workflow/probes")


@dataclass(frozen=True)
class _SignatureCache:
    cache_key: str
    signatures: RegressionSignatures


def get_signatures_path(group: str) -> str:
    """Return the path at which the workflow caches the signatures of `group`."""
    return f"results/signatures/{group}.json"


def qualify_probe_names(group: str, probes: Iterable[str]) -> list[str]:
    """Prefix each of `probes` with `group`, since both groups have a reader and a kNN."""
    return [f"{group} {probe}" for probe in probes]


def get_sheet_probe_name(dataset: str) -> str:
    """Return the name of the probe of the code that writes the sheet of `dataset`."""
    return f"sheet of {dataset}"


def _find_sheet_definitions() -> dict[str, Path]:
    """Return the source file of each pinned CSI dataset, by name.

    These are signed because a sheet selects the test captures, so an edit could introduce a leak.
    """
    pinned_datasets = (
        dataset
        for dataset in load_datasets().values()
        if dataset.kind == "csi" and get_manifest_path(dataset.name).exists()
    )
    return {dataset.name: dataset.defined_in for dataset in pinned_datasets}


def compute_cache_key(group: str) -> str:
    """Return a hash of the code and files that can change the signatures of `group`."""
    sources = [
        file
        for subpackage in ("core", "fingerprinting", group)
        for file in (PACKAGE_DIRECTORY / subpackage).rglob("*.py")
    ]
    sources.append(PACKAGE_DIRECTORY / "papers/results/probe.py")
    if group == "rssi":
        sources.append(Path(__file__).with_name("rssi_probe.py"))
        sources += (PACKAGE_DIRECTORY / "datasets/builtin").glob("*.py")
    if group != "csi":
        return hash_code(*sources)
    sources.append(Path(__file__).with_name("scoring_probe.py"))
    methods = plan.build_method_registry().values()
    plugin_sources = [PluginSpec.parse(method.file).path for method in methods if method.file]
    content_digest = hash_contents(
        PROBE_DIRECTORY, *plugin_sources, *_find_sheet_definitions().values()
    )
    definitions = [list(map(asdict, methods)), _get_paper_size_settings()]
    return hash_json([hash_code(*sources, *plugin_sources), content_digest, definitions])


def _get_paper_size_settings() -> dict[str, dict[str, Any]]:
    return {
        model: dict(settings)
        for entry in find_papers()
        for model, settings in entry.paper.paper_size_settings.items()
        if model in MODELS
    }


def compute_signatures(group: str) -> RegressionSignatures:
    """Run the probes of `group`, and return their signatures by qualified name."""
    import torch

    torch.set_num_threads(1)  # as in every workflow job
    with _suppress_logging():
        probe_outputs = GROUPS[group]()
    names = qualify_probe_names(group, probe_outputs)
    return dict(zip(names, map(compute_signature, probe_outputs.values()), strict=True))


@contextmanager
def _suppress_logging() -> Generator[None]:
    """Hide the package's INFO messages, which would describe the probes' synthetic data."""
    package_logger = logging.getLogger("indoorlab")
    previous_level = package_logger.level
    package_logger.setLevel(logging.WARNING)
    try:
        yield
    finally:
        package_logger.setLevel(previous_level)


def _run_csi_probes() -> dict[str, dict[str, Any]]:
    from indoorlab.csi.probe.methods import probe_paper_size
    from indoorlab.csi.probe.stages import run_probes
    from indoorlab.papers.results.probe import probe_csi_scoring
    from indoorlab.runner.regression.scoring_probe import probe_csi_outcomes

    methods = plan.build_method_registry().values()
    probe_outputs = run_probes((method for method in methods if not method.file), PROBE_DIRECTORY)
    for method in methods:
        if method.file:
            path = PluginSpec.parse(method.file).path
            probe_outputs[method.name] = probe_source(path, method.settings, method.survey_percent)
    probe_outputs[PAPER_SIZE_PROBE] = probe_paper_size(_get_paper_size_settings())
    probe_outputs[SCORING_PROBE] = dict(probe_csi_scoring() | probe_csi_outcomes())
    for dataset, path in _find_sheet_definitions().items():
        probe_outputs[get_sheet_probe_name(dataset)] = probe_source(path)
    return probe_outputs


def _run_trace_probes() -> dict[str, dict[str, Any]]:
    from indoorlab.papers.results.probe import probe_site_scoring
    from indoorlab.traces.probe import run_probes

    return run_probes() | {SCORING_PROBE: dict(probe_site_scoring())}


def _run_rssi_probes() -> dict[str, dict[str, Any]]:
    from indoorlab.rssi.probe import run_probes
    from indoorlab.runner.regression import rssi_probe

    return run_probes() | {
        rssi_probe.READER_PROBE: dict(rssi_probe.probe_rssi_readers()),
        SCORING_PROBE: dict(rssi_probe.probe_rssi_scoring()),
    }


# By the name of a subpackage, the function that returns the parts of its probes by probe name.
GROUPS: dict[str, Callable[[], dict[str, dict[str, Any]]]] = {
    "csi": _run_csi_probes,
    "traces": _run_trace_probes,
    "rssi": _run_rssi_probes,
}


def probe_source(path: Path, *settings: object) -> dict[str, Any]:
    """Return the AST digests of `path` and of the plugin files that it imports, with `settings`.

    This is the probe of code that cannot run on small inputs: a paper's model file or a dataset's
    definition. Comments, docstrings, formatting and the files' location do not affect it.
    """
    dependencies, _ = DependencyGraph(FileHashCache()).find_dependencies([path])
    files = {path.resolve(), *filter(is_plugin_file, dependencies)}
    digests = sorted(scan_file(file)["digest"] for file in files)
    return {"its source": digests, "its settings": settings}


def record_signatures(group: str, signatures_path: str) -> None:
    """Compute the signatures of `group`, and write them and their key to `signatures_path`."""
    cache_entry = _SignatureCache(compute_cache_key(group), compute_signatures(group))
    write_text(signatures_path, TypeAdapter(_SignatureCache).dump_json(cache_entry).decode())


def get_current_signatures(*groups: str) -> RegressionSignatures:
    """Return the signatures of `groups`, from the workflow's cache if its key is still valid."""
    signatures: RegressionSignatures = {}
    for group in groups:
        with suppress(OSError, ValueError):
            cache_entry = TypeAdapter(_SignatureCache).validate_json(
                Path(get_signatures_path(group)).read_bytes()
            )
            if cache_entry.cache_key == compute_cache_key(group):
                signatures |= cache_entry.signatures
                continue
        logger.info("computing the signatures of the %s code", group)
        signatures |= compute_signatures(group)
    return signatures


def collect_signatures(config: Config, papers: list[PaperEntry]) -> RegressionSignatures:
    """Return every signature that the reference stores: of the code, the claims and the budgets."""
    return (
        get_current_signatures(*GROUPS)
        | compute_claim_signatures(papers)
        | compute_budget_signatures(config, papers)
    )


def compute_claim_signatures(papers: Iterable[PaperEntry]) -> RegressionSignatures:
    """Return a signature of the decision rules of the claims of each of `papers`.

    A rule can change substantially without changing any current verdict.
    """
    shared_parts = {"the limits of a verdict": [MIN_RUN_COUNT, SIGNIFICANCE_LEVEL]}
    return {
        f"claims of {paper.key}": compute_signature(
            shared_parts
            | {
                f"the rule of {claim.key}": [
                    [(test.threshold, test.expects_above) for test in claim.tests.values()],
                    claim.primary.what,
                    len(claim.validity_checks),
                ]
                for claim in (*paper.claims, *paper.null_controls)
            }
        )
        for paper in (entry.paper for entry in papers)
        if paper.claims
    }


def read_signatures() -> RegressionSignatures:
    """Read the reference run's signatures, or raise `InputError`."""
    try:
        return TypeAdapter(RegressionSignatures).validate_json(REFERENCE_SIGNATURES.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(
            f"{REFERENCE_SIGNATURES}: missing or damaged; restore it, or accept a run"
        ) from error


def write_signatures(signatures: RegressionSignatures) -> None:
    """Store `signatures` in the reference, one per line, so that a diff shows which changed."""
    adapter = TypeAdapter(RegressionSignatures)
    lines = (
        adapter.dump_json({name: signature}).decode()[1:-1]
        for name, signature in signatures.items()
    )
    write_text(REFERENCE_SIGNATURES, "{\n" + ",\n".join(lines) + "\n}\n")
