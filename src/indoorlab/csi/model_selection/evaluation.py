"""The errors that `train` reports, on test captures and at held-out reference points."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypedDict

import numpy as np

from indoorlab.core.bootstrap import Sample, summarise_draws
from indoorlab.core.protocols import Protocol
from indoorlab.csi.data.dataset import FOLD_COUNT, MAX_GROUPED_POINTS, NO_GROUP, Dataset, Fold
from indoorlab.csi.inference.locator import Locator
from indoorlab.csi.model_selection import fitting
from indoorlab.csi.model_selection.cross_validation import CrossValidator
from indoorlab.csi.model_selection.fitting import ModelConfig
from indoorlab.csi.model_selection.parallel_folds import map_folds
from indoorlab.csi.model_selection.split import PROTOCOL_DESCRIPTIONS, Split, can_hold_out_points
from indoorlab.csi.models.base import TrainingRun
from indoorlab.csi.sheets.sheet import Entry
from indoorlab.csi.sheets.walks import get_true_positions
from indoorlab.fingerprinting.inference.estimate import Estimate, concatenate_estimates

_TARGET_HELD_OUT_POINT_COUNT = 200  # further folds barely improve the estimate


class ErrorSummary(TypedDict):
    """One model's metrics under one protocol, as stored in `report["errors"]`."""

    mean_m: float
    low: float  # `low` and `high` bound the 95% interval of `mean_m`, or are NaN
    high: float
    n: int  # test packets
    coverage: float  # the fraction of errors within the predicted radius


@dataclass(frozen=True)
class HeldOutPredictions:
    """Predictions for packets that were excluded from training."""

    estimate: Estimate
    capture_indices: np.ndarray  # (packets,): indices of sheet entries
    row_indices: np.ndarray  # (packets,): rows of a walk's track
    run_indices: np.ndarray  # (packets,): the training run whose model made the prediction
    protocols: np.ndarray  # (packets,): `Protocol` values
    # For a walking survey, (packets,): the held-out session, walk or stretch of each packet.
    walk_groups: np.ndarray | None


@dataclass(frozen=True)
class Evaluation:
    """A validated locator, how it was trained, and its held-out predictions."""

    config: ModelConfig
    locator: Locator
    run: TrainingRun
    is_fitted_on_all_training: bool
    predictions: HeldOutPredictions


def evaluate_model(
    config: ModelConfig, dataset: Dataset, entries: list[Entry], split: Split, run: TrainingRun
) -> Evaluation:
    """Fit a model, and predict the test packets and each fold's held-out points.

    Args:
        config: The model and its settings.
        dataset: The packets that were read from `entries` under `split`.
        entries: The sheet's entries.
        split: The split rule of each entry.
        run: The seed and device. The result's `run` adds the stopping epoch, if folds select one.
    """

    def fit_fold(config: ModelConfig, fold: Fold) -> Locator:
        return fitting.fit_locator(config, fold.train, fold.validation, run)

    cross_validator = None
    if can_hold_out_points(entries, split.rules):
        point_count = min(len(dataset.train.points), MAX_GROUPED_POINTS)
        max_folds = math.ceil(FOLD_COUNT * _TARGET_HELD_OUT_POINT_COUNT / point_count)
        if split.walk_groups:
            max_folds = dataset.fold_count
        cross_validator = CrossValidator(
            dataset, config, fit_fold, max_folds, partial(map_folds, config.name, run.device)
        )

    is_fitted_on_all_training = True
    if cross_validator and dataset.validates_by_points:
        locator = cross_validator.select_consensus_locator()
        run = replace(run, last_epoch=cross_validator.select_last_epoch())
        if is_fitted_on_all_training := bool(len(dataset.test)):
            locator = fitting.refit_locator(config, locator, dataset.train, run)
    else:
        locator = fitting.fit_locator(config, dataset.train, dataset.validation, run)
        locator = cross_validator.calibrate_locator(locator) if cross_validator else locator

    test_sets = [(locator, dataset.test)]
    protocols = [np.array(split.assign_protocols(entries))[dataset.test.capture_indices]]
    held_out_indices = dataset.test.capture_indices[protocols[0] == split.fold_protocol]
    # If the sheet marks held-out points as the test set, the folds only calibrate the radius.
    if cross_validator and not any(entries[index].role for index in held_out_indices):
        test_sets += cross_validator.iter_test_sets()
        protocols += [np.full(len(packets), split.fold_protocol) for _, packets in test_sets[1:]]
    estimate = concatenate_estimates(
        test_locator.estimate_positions(packets) for test_locator, packets in test_sets
    )
    capture_indices = np.concatenate([packets.capture_indices for _, packets in test_sets])
    row_indices = np.concatenate([packets.packet_indices for _, packets in test_sets])
    run_indices = np.repeat(range(len(test_sets)), [len(packets) for _, packets in test_sets])
    walk_groups = None
    if split.walk_groups:  # a test walk is in no fold, so it is a group of its own
        groups = np.concatenate([dataset.compute_groups(packets) for _, packets in test_sets])
        walk_groups = np.where(groups == NO_GROUP, dataset.fold_count + capture_indices, groups)
    predictions = HeldOutPredictions(
        estimate, capture_indices, row_indices, run_indices, np.concatenate(protocols), walk_groups
    )
    return Evaluation(config, locator, run, is_fitted_on_all_training, predictions)


def build_error_report(
    predictions_by_model: dict[str, HeldOutPredictions], entries: list[Entry]
) -> dict[str, Any]:
    """Return the error metrics of `predictions_by_model` against the positions of `entries`.

    Returns:
        A dict with "errors", an `ErrorSummary` by protocol and model, and "points", the count of
        test points by protocol, or of held-out groups for a walking survey. Protocols with rows
        that the sheet marks as test come first.
    """
    true_positions = np.array([entry.position for entry in entries])
    point_indices = np.unique(true_positions, axis=0, return_inverse=True)[1]
    # Every model predicts the same packets.
    first_predictions = next(iter(predictions_by_model.values()))
    test_positions = get_true_positions(
        entries, first_predictions.capture_indices, first_predictions.row_indices
    )
    test_entry_mask = np.array([entry.role == "test" for entry in entries])
    marked_test_mask = test_entry_mask[first_predictions.capture_indices]
    # The report's keys are plain strings, as they are after loading a saved model.
    protocols = [
        protocol.value
        for protocol in PROTOCOL_DESCRIPTIONS
        if protocol in first_predictions.protocols
    ]
    protocols.sort(
        key=lambda protocol: not marked_test_mask[first_predictions.protocols == protocol].any()
    )

    error_summaries: dict[str, dict[str, ErrorSummary]] = {protocol: {} for protocol in protocols}
    point_counts = {}
    for protocol in protocols:
        protocol_mask = first_predictions.protocols == protocol
        capture_indices = first_predictions.capture_indices[protocol_mask]
        point_counts[protocol] = len(np.unique(point_indices[capture_indices]))
        # At a held-out point the errors of all captures are correlated, so resample whole points.
        cluster_indices = (
            point_indices[capture_indices] if protocol == Protocol.UNSURVEYED else capture_indices
        )
        if first_predictions.walk_groups is not None:
            cluster_indices = first_predictions.walk_groups[protocol_mask]
            point_counts[protocol] = len(np.unique(cluster_indices))
        for name, predictions in predictions_by_model.items():
            errors_m = predictions.estimate.compute_errors(test_positions)[protocol_mask]
            sample = Sample(errors_m, cluster_indices, fold=predictions.run_indices[protocol_mask])
            mean, low, high = summarise_draws(sample.mean())
            coverage_mask = predictions.estimate.compute_coverage_mask(test_positions)
            coverage = float(coverage_mask[protocol_mask].mean())
            error_summaries[protocol][name] = ErrorSummary(
                mean_m=mean, low=low, high=high, n=len(errors_m), coverage=coverage
            )
    return {"errors": error_summaries, "points": point_counts}
