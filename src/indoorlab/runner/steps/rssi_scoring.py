"""The workflow step that scores an RSSI dataset's predictions into outcomes."""

from pathlib import Path

from pydantic import validate_call

from indoorlab.core.serialization import read_arrays
from indoorlab.datasets.info import DatasetDescription
from indoorlab.papers.results.outcomes import DatasetInfo, MethodRecord
from indoorlab.papers.results.rssi_outcomes import build_rssi_outcomes
from indoorlab.rssi.models import REGISTRY
from indoorlab.rssi.steps.methods import ENSEMBLE_MEMBERS, ENSEMBLE_METHOD, MODELS_BY_METHOD
from indoorlab.rssi.steps.split_files import GroundTruth
from indoorlab.runner.regression import signatures
from indoorlab.runner.regression.rssi_probe import READER_PROBE


@validate_call  # converts the rule's JSON arguments to the annotated types
def score_rssi(
    dataset: DatasetDescription,
    truth_path: str,
    predictions_paths: list[str],
    dataset_hash: str,
    outcomes_path: str,
) -> None:
    """Score `predictions_paths`, which are named after their methods, and write `outcomes_path`.

    `dataset_hash` is the hash of the dataset's pinned files and budget, to store in each record.
    """
    current_signatures = signatures.get_current_signatures("rssi")

    def build_record(method: str) -> MethodRecord:
        members = ENSEMBLE_MEMBERS if method == ENSEMBLE_METHOD else (method,)
        probes = (READER_PROBE, *members, signatures.SCORING_PROBE)
        probe_names = signatures.qualify_probe_names("rssi", probes)
        model = MODELS_BY_METHOD.get(method, method)
        return MethodRecord(
            model,
            is_trained=not REGISTRY.is_deterministic(model),
            config_hash=dataset_hash,
            signatures={name: current_signatures[name] for name in probe_names},
        )

    predictions = {
        Path(path).stem: read_arrays(path, "prediction file")[1] for path in predictions_paths
    }
    records = {method: build_record(method) for method in (*predictions, ENSEMBLE_METHOD)}
    dataset_info = DatasetInfo(dataset.name, "rssi", dataset.origin)
    truth = GroundTruth.load(truth_path)
    build_rssi_outcomes(dataset_info, truth, predictions, records).save(outcomes_path)
