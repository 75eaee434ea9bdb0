"""Runs the workflow's CSI steps in the current process."""

import json
from pathlib import Path

from indoorlab.core import serialization
from indoorlab.csi.steps import study
from indoorlab.csi.steps.prepare import prepare_dataset


def run_study(sheet_path, model, seed_count=2):
    """Return the ground truth, prediction header and prediction arrays of each split."""
    results, tuning_paths = {}, []
    for split in ("held-out", "beside", "random"):
        dataset_path, truth_path, output_path = (
            str(sheet_path.with_name(f"{split}.{suffix}")) for suffix in ("d", "t", "p")
        )
        max_packets = {"train": 8, "validation": 3, "test": 2}
        prepare_dataset(str(sheet_path), split, max_packets, dataset_path, truth_path)
        if split != "random":
            tuning_path = str(sheet_path.with_name(f"{split}.json"))
            study.tune_model(
                dataset_path, tuning_paths[:1], model, {"epochs": 2}, 2, "cpu", "", tuning_path
            )
            tuning_paths.append(tuning_path)
        settings_paths = tuning_paths if split == "random" else tuning_paths[-1:]
        study.train_model(
            dataset_path,
            settings_paths,
            model,
            {"epochs": 2},
            100,
            seed_count,
            "cpu",
            "",
            output_path,
        )
        truth = json.loads(Path(truth_path).read_text())
        results[split] = (truth, *serialization.read_arrays(output_path, "prediction file"))
    return results
