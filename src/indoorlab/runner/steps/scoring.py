"""Workflow steps that score each dataset's predictions into outcomes, and write results.csv."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import validate_call

from indoorlab.core.regression_signature import RegressionSignatures
from indoorlab.csi.method import Method
from indoorlab.csi.models import is_deterministic
from indoorlab.csi.probe import list_probe_names
from indoorlab.datasets.info import DatasetDescription
from indoorlab.papers.registry import compute_results, find_papers
from indoorlab.papers.results import csi_outcomes, route_outcomes, site_outcomes
from indoorlab.papers.results.outcomes import DatasetInfo, MethodRecord, Outcomes
from indoorlab.papers.rows import write_results
from indoorlab.runner.regression import signatures
from indoorlab.traces.builtin_solutions import (
    GENERAL_MLP,
    MLP_PER_SITE,
    MLP_PER_SITE_CONTROL,
    OTHER_PHONE,
    ROUTE_SOLUTIONS,
    SAME_PHONE,
    SAME_PHONE_CONTROL,
    SCAN_KNN,
)
from indoorlab.traces.solution import Solution


@dataclass(frozen=True)
class _SignatureLookup:
    """The current code signatures of one probe group, or none for a user's dataset."""

    group: str
    current_signatures: RegressionSignatures

    @classmethod
    def from_dataset(cls, group: str, dataset_info: DatasetInfo) -> _SignatureLookup:
        return cls(group, {} if dataset_info.own else signatures.get_current_signatures(group))

    def get_signatures(self, probes: tuple[str, ...]) -> RegressionSignatures:
        """Return the signatures of `probes` and of the scoring probe, by qualified name."""
        names = (
            signatures.qualify_probe_names(self.group, (*probes, signatures.SCORING_PROBE))
            if self.current_signatures
            else []
        )
        return {name: self.current_signatures[name] for name in names}


def _build_dataset_info(dataset: DatasetDescription, dataset_type: str) -> DatasetInfo:
    scene, one_phone_model = dataset.traits.scene or "", dataset.traits.one_phone_model
    paper_size_of = dataset.base_dataset if dataset.is_paper_size else ""
    is_user_data = not dataset.is_pinned
    return DatasetInfo(
        dataset.name,
        dataset_type,
        dataset.origin,
        is_user_data,
        scene,
        one_phone_model,
        paper_size_of,
        has_cells=dataset.traits.walking,
    )


@validate_call  # converts the rule's JSON arguments to the annotated types
def score_csi(
    dataset: DatasetDescription,
    methods_by_split: dict[str, list[Method]],
    plugin_models: list[str],
    sheet_path: str,
    external_predictions: dict[str, str],
    dataset_hash: str,
    outcomes_path: str,
) -> None:
    """Score the predictions under results/csi/ of one dataset.

    Args:
        dataset: The dataset's description.
        methods_by_split: The methods that have predictions, by split.
        plugin_models: The model names under `own_models` in the config.
        sheet_path: The dataset's sheet, to which external predictions are matched.
        external_predictions: The CSV path of each table of external predictions, by method name.
        dataset_hash: The hash of the dataset's pinned files and budget, to store in each record.
        outcomes_path: The outcomes file to write.
    """
    dataset_info = _build_dataset_info(dataset, "csi")
    directory = Path("results/csi", dataset_info.name)
    lookup = _SignatureLookup.from_dataset("csi", dataset_info)
    truth = csi_outcomes.GroundTruth.read(directory / csi_outcomes.HEADLINE_SPLIT)
    formats = truth.packet_summary.formats

    def build_record(method: Method) -> MethodRecord:
        if method.model in plugin_models:
            return MethodRecord(method.model, is_plugin=True)
        is_trained = not is_deterministic(method.source)
        sheet_probe = signatures.get_sheet_probe_name(dataset.base_dataset or dataset.name)
        size_probes = (signatures.PAPER_SIZE_PROBE,) if dataset.is_paper_size else ()
        probe_names = (sheet_probe, *size_probes, *list_probe_names(method, formats))
        return MethodRecord(
            method.model,
            is_trained=is_trained,
            config_hash=dataset_hash,
            signatures=lookup.get_signatures(probe_names),
        )

    records = {
        split: {method.name: build_record(method) for method in methods}
        for split, methods in methods_by_split.items()
    }
    outcomes = csi_outcomes.build_csi_outcomes(dataset_info, directory, records)
    for method, csv_path in external_predictions.items():
        csi_outcomes.add_predictions(outcomes, directory, sheet_path, method, csv_path)
    outcomes.save(outcomes_path)


@validate_call
def score_site(
    dataset: DatasetDescription,
    index_path: str,
    predictions_paths: list[str],
    later_days_path: str,
    dataset_hash: str,
    outcomes_path: str,
) -> None:
    """Score a site's predictions, and write its outcomes to `outcomes_path`.

    `index_path` is the site's floor index, and `predictions_paths` has one file per fold.
    `later_days_path` has the predictions from its first day. `dataset_hash` is the hash of its
    pinned files and budget, to store in each record.
    """
    dataset_info = _build_dataset_info(dataset, "site")
    lookup = _SignatureLookup.from_dataset("traces", dataset_info)

    def build_record(solution: Solution) -> MethodRecord:
        if solution.own:
            return MethodRecord(solution.own, is_plugin=True)
        return MethodRecord(
            solution.positioner,
            config_hash=dataset_hash,
            signatures=lookup.get_signatures((*solution.probe_names, "study", "later-days")),
        )

    folds = site_outcomes.FoldPredictions.read(index_path, predictions_paths)
    outcomes = site_outcomes.build_site_outcomes(dataset_info, folds, build_record, later_days_path)
    outcomes.save(outcomes_path)


@validate_call
def score_routes(
    dataset: DatasetDescription,
    index_path: str,
    official_path: str,
    predictions_paths: list[str],
    dataset_hash: str,
    outcomes_path: str,
) -> None:
    """Score a site of repeated routes, and write its outcomes to `outcomes_path`.

    `official_path` has the predictions for its testing logs. The other parameters are those of
    `score_site`.
    """
    dataset_info = _build_dataset_info(dataset, "routes")
    lookup = _SignatureLookup.from_dataset("traces", dataset_info)
    solutions = {solution.name: solution for solution in ROUTE_SOLUTIONS}
    solutions[SCAN_KNN] = Solution("knn")
    phone_methods = (SAME_PHONE, OTHER_PHONE, SAME_PHONE_CONTROL)
    solutions |= dict.fromkeys(phone_methods, Solution("knn", "learned"))
    records = {
        name: MethodRecord(
            solution.positioner,
            config_hash=dataset_hash,
            signatures=lookup.get_signatures((*solution.probe_names, "study", "routes")),
        )
        for name, solution in solutions.items()
    }
    outcomes = route_outcomes.build_route_outcomes(
        dataset_info, index_path, official_path, predictions_paths, records
    )
    outcomes.save(outcomes_path)


def score_general_model(
    name: str, index_paths: list[str], predictions_path: str, dataset_hash: str, outcomes_path: str
) -> None:
    """Score the general and per-site MLPs in `predictions_path` as the pooled dataset `name`.

    `index_paths` has the floor index of each site, and `dataset_hash` is the hash of their pinned
    files and budgets. The outcomes are written to `outcomes_path`.
    """
    dataset_info = DatasetInfo(name, "pooled", "measured")
    probe_signatures = _SignatureLookup.from_dataset("traces", dataset_info).get_signatures(
        ("reader", "scan-vectors", "general-model")
    )
    record = MethodRecord("mlp", config_hash=dataset_hash, signatures=probe_signatures)
    records = dict.fromkeys((MLP_PER_SITE, GENERAL_MLP, MLP_PER_SITE_CONTROL), record)
    outcomes = site_outcomes.build_pooled_outcomes(
        dataset_info, index_paths, predictions_path, records
    )
    outcomes.save(outcomes_path)


def gather_results(outcomes_paths: list[str], results_path: str) -> None:
    """Compute every paper's results from the files `outcomes_paths`, and write `results_path`."""
    write_results(results_path, compute_results(map(Outcomes.load, outcomes_paths), find_papers()))
