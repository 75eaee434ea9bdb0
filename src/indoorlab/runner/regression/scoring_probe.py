"""The probe of the CSI study from a sheet to its outcomes, where predictions meet their truth."""

from pathlib import Path
from tempfile import TemporaryDirectory

from indoorlab.core import serialization
from indoorlab.core.files import write_json
from indoorlab.csi.probe.rooms import write_sheets
from indoorlab.csi.steps.prepare import prepare_dataset
from indoorlab.csi.steps.study import train_model
from indoorlab.papers.results.csi_outcomes import HEADLINE_SPLIT, build_csi_outcomes
from indoorlab.papers.results.outcomes import DatasetInfo, MethodRecord

_MODEL = "centre"
_PACKET_LIMITS = {"train": 8, "validation": 4, "test": 4}


def probe_csi_outcomes() -> serialization.Arrays:
    """Return the centroid baseline's errors and groups, on a survey of points and one of walks."""
    parts: serialization.Arrays = {}
    with TemporaryDirectory() as temp_directory:
        sheet_paths = write_sheets(Path(temp_directory))
        for name in ("two sessions", "walks"):
            directory = Path(temp_directory, name, HEADLINE_SPLIT)
            directory.mkdir(parents=True)
            dataset_path, truth_path, tuning_path, predictions_path = (
                str(directory / file)
                for file in ("dataset.safetensors", "truth.json", "tuning", f"{_MODEL}.predictions")
            )
            prepare_dataset(
                str(sheet_paths[name]), HEADLINE_SPLIT, _PACKET_LIMITS, dataset_path, truth_path
            )
            write_json(tuning_path, {})
            train_model(
                dataset_path, [tuning_path], _MODEL, {}, 100, 1, "cpu", "", predictions_path
            )
            outcomes = build_csi_outcomes(
                DatasetInfo(name, "csi", "simulated"),
                directory.parent,
                {HEADLINE_SPLIT: {_MODEL: MethodRecord()}},
            )
            protocol = outcomes.protocols[outcomes.headline]
            arrays = protocol.groups | protocol.methods[_MODEL].arrays
            parts |= {f"each {key} of {name}": values for key, values in arrays.items()}
    return parts
