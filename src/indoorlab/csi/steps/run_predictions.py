"""The test predictions of one training run, and their combination over folds and seeds.

A fold's radius is calibrated on the other folds. So a run stores uncalibrated radii with its
calibration sets, and the runs can be trained in any order and on different machines.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from indoorlab.core.serialization import Arrays, add_prefix, extract_prefixed
from indoorlab.csi.data.packets import Packets
from indoorlab.csi.inference.locator import Locator
from indoorlab.csi.method import is_tuned_jointly
from indoorlab.csi.models.base import Classifier
from indoorlab.fingerprinting.inference.calibration import (
    CalibrationSet,
    compute_calibrated_radius,
    select_margins,
)
from indoorlab.fingerprinting.inference.estimate import Estimate

_INDEX_NAMES = ("capture", "packet", "fold")
_CALIBRATION_COLUMNS = ("errors", "radii", "min_radii", "novelty")


@dataclass(frozen=True)
class RunPredictions:
    """One model's predictions for the test packets of its fold or origin."""

    header: dict[str, Any]  # JSON values that describe the model and its own calibration
    arrays: Arrays  # one row per packet; empty if the fold has no test packets
    # For a fold, the set at its held-out points, followed by any at the surveyed points.
    calibration_sets: Sequence[CalibrationSet] = ()

    @classmethod
    def from_locator(
        cls,
        locator: Locator,
        packets: Packets,
        fold_index: int,
        with_windows: bool,
        calibration_sets: Sequence[CalibrationSet] = (),
    ) -> Self:
        """Predict `packets`. `with_windows` adds an attention network's positions over windows."""
        header = {
            "fold": fold_index,
            "record": {
                "seed": locator.report["seed"],
                "file": locator.report["file"],
                "decoder": locator.decoder,
                "history": locator.history,
            },
            "settings": locator.model.settings,
            "parameters": locator.model.count_parameters(),
            "validation_m": locator.validation_m,
            "min_radius_m": float(locator.min_radius_m),
            "margins_m": [locator.margin_m, locator.novelty_margin_m],
            "point_counts": [subset.point_count for subset in calibration_sets],
        }
        if not len(packets):
            return cls(header, {}, calibration_sets)
        arrays = _predict_arrays(locator, packets) | {
            "capture": packets.capture_indices,
            "packet": packets.packet_indices,
            "fold": np.full(len(packets), fold_index),
        }
        if with_windows and is_tuned_jointly(locator.name) and packets.sampled_windows is not None:
            arrays["window"] = _predict_from_windows(locator, packets, packets.sampled_windows)
        return cls(header, arrays, calibration_sets)

    def to_arrays(self) -> Arrays:
        """Return everything but `header` as named arrays."""
        return add_prefix("test", self.arrays) | {
            f"calibration{index}/{column}": getattr(subset, column)
            for index, subset in enumerate(self.calibration_sets)
            for column in _CALIBRATION_COLUMNS
        }

    @classmethod
    def from_arrays(cls, header: dict[str, Any], arrays: Arrays) -> Self:
        """Invert `to_arrays`."""
        calibration_sets = [
            CalibrationSet(**extract_prefixed(f"calibration{index}", arrays), point_count=count)
            for index, count in enumerate(header["point_counts"])
        ]
        return cls(header, extract_prefixed("test", arrays), calibration_sets)


def combine_runs(runs_by_seed: Sequence[Sequence[RunPredictions]]) -> Arrays:
    """Return the arrays of a prediction file, sorted by capture, from each seed's runs by fold.

    `capture`, `packet` and `fold` have the shape (packets,), and the others (seeds, packets, ...).
    """
    if not runs_by_seed:
        indices = dict.fromkeys(_INDEX_NAMES, np.empty(0, int))
        return indices | {"position": np.empty((1, 0, 2)), "radius": np.empty((1, 0))}
    seed_arrays = [
        _concatenate_arrays([_calibrate_arrays(run, runs) for run in runs if run.arrays])
        for runs in runs_by_seed
    ]
    order = seed_arrays[0]["capture"].argsort(kind="stable")
    return {
        name: values[order]
        if name in _INDEX_NAMES
        else np.stack([arrays[name][order] for arrays in seed_arrays])
        for name, values in seed_arrays[0].items()
    }


def _calibrate_arrays(run: RunPredictions, seed_runs: Sequence[RunPredictions]) -> Arrays:
    """Return the arrays of `run` with calibrated radii: for a fold, on the other `seed_runs`."""
    margin_m, novelty_margin_m = run.header["margins_m"]
    if run.calibration_sets:
        other_sets = [other.calibration_sets[0] for other in seed_runs if other is not run]
        margin_m, novelty_margin_m = select_margins(
            [CalibrationSet.concatenate(other_sets), *run.calibration_sets[1:]]
        )
    arrays = dict(run.arrays)
    estimate = Estimate(arrays["position"], arrays["radius"], novelty=arrays.pop("novelty", None))
    arrays["radius"] = compute_calibrated_radius(
        estimate, run.header["min_radius_m"], margin_m, novelty_margin_m
    )
    return arrays


def _predict_arrays(locator: Locator, packets: Packets) -> Arrays:
    """Return positions and raw radii, and a classifier's positions from two fixed decoders."""
    model, chunks = locator.model, []
    for raw_predictions in locator.iter_raw_predictions(packets):
        estimate = model.decode_predictions(raw_predictions, locator.decoder)
        radius = np.maximum(estimate.radius, locator.min_radius_m)
        chunk = {"position": estimate.position, "radius": radius}
        if estimate.novelty is not None:
            chunk["novelty"] = estimate.novelty
        if isinstance(model, Classifier) and estimate.belief is not None:
            for decoder in ("best", "centroid"):
                chunk[decoder] = model.candidates.decode_belief(estimate.belief, decoder)
        chunks.append(chunk)
    return _concatenate_arrays(chunks)


def _predict_from_windows(locator: Locator, packets: Packets, windows: np.ndarray) -> np.ndarray:
    """Return positions from the mean belief over the amplitudes of each packet's window.

    These are the packets that ConFi sees, so that the two can be compared.
    """
    beliefs = [
        locator.model.predict_raw(replace(packets, csi=amplitudes))
        for amplitudes in windows.swapaxes(0, 1)
    ]
    return locator.model.decode_predictions(np.mean(beliefs, axis=0), locator.decoder).position


def _concatenate_arrays(parts: list[Arrays]) -> Arrays:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
