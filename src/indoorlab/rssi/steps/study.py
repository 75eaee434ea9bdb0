"""The workflow step that trains one method on an RSSI dataset, and predicts its test scans."""

import time
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from indoorlab.core.provenance import build_run_record, merge_run_records
from indoorlab.core.serialization import Arrays, read_arrays, write_arrays
from indoorlab.fingerprinting.inference.estimate import Estimate
from indoorlab.rssi.model_selection.training import train_locator
from indoorlab.rssi.models.locations import get_locations, separate_floors
from indoorlab.rssi.scans import Scans, Survey
from indoorlab.rssi.steps.methods import DEVICE_METHOD, MODELS_BY_METHOD
from indoorlab.rssi.steps.split_files import ModelInputs


def run_method(inputs_path: str, method: str, seed: str, trials: int, run_path: str) -> None:
    """Run `predict_test_scans` with one `seed` on the file `inputs_path`, and write `run_path`."""
    start_time, inputs = time.monotonic(), ModelInputs.load(inputs_path)
    predictions = predict_test_scans(inputs, method, 1, trials, first_seed=int(seed))
    record = build_run_record({"trials": trials}, [inputs_path], "cpu", start_time)
    write_arrays(run_path, "prediction file", record, predictions)


def merge_seeds(run_paths: list[str], predictions_path: str) -> None:
    """Concatenate the outputs of `run_method` along the seed axis, and write `predictions_path`."""
    records, runs = zip(*(read_arrays(path, "prediction file") for path in run_paths), strict=True)
    predictions = {name: np.concatenate([run[name] for run in runs]) for name in runs[0]}
    write_arrays(predictions_path, "prediction file", merge_run_records(records), predictions)


def predict_test_scans(
    inputs: ModelInputs,
    method: str,
    seed_count: int,
    trials: int,
    epochs: int | None = None,
    first_seed: int = 0,
) -> Arrays:
    """Train `method` once per seed, as `indoorlab train` does, and locate the test scans.

    Returns:
        `location` (seeds, scans, 4), `radius` (seeds, scans) and `validation_m` (seeds,).
    """
    locations, radii, validation_errors_m = [], [], []
    for seed in range(first_seed, first_seed + seed_count):
        model = MODELS_BY_METHOD[method]
        locator = train_locator(
            inputs.train, model, trials=trials, epochs=epochs, seed=seed, compare=False
        )
        estimate = locator.estimate_positions(inputs.test_scans)
        if method == DEVICE_METHOD and inputs.test_phones is not None:
            estimate = locator.estimate_positions(
                remove_phone_gains(inputs.test_scans, inputs.test_phones, estimate, inputs.train)
            )
        locations.append(_get_estimated_locations(estimate))
        radii.append(estimate.radius)
        validation_errors_m.append(locator.validation_m)
    return {
        "location": np.array(locations),
        "radius": np.array(radii),
        "validation_m": np.array(validation_errors_m),
    }


def remove_phone_gains(
    scans: Scans, phones: np.ndarray, estimate: Estimate, train: Survey
) -> Scans:
    """Subtract each phone's gain relative to `train` from its `scans`, without true positions.

    The gain is the median difference between the phone's readings and those of the training scans
    that are nearest to `estimate`.
    """
    tree = KDTree(separate_floors(get_locations(train)))
    nearest_rows = tree.query(separate_floors(_get_estimated_locations(estimate)))[1]
    differences_db = scans.rssi - train.scans.rssi[nearest_rows]
    rssi = scans.rssi.copy()
    for phone in np.unique(phones):
        phone_differences_db = differences_db[phones == phone]
        if not np.isnan(phone_differences_db).all():
            rssi[phones == phone] -= np.nanmedian(phone_differences_db)
    return replace(scans, rssi=rssi)


def _get_estimated_locations(estimate: Estimate) -> np.ndarray:
    assert estimate.floor is not None and estimate.building is not None
    return np.column_stack([estimate.position, estimate.floor, estimate.building])
