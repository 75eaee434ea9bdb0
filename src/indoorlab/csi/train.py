"""`indoorlab train`: tuning and fitting a model from a sheet, and measuring its held-out error."""

import logging
import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from indoorlab.core.files import StrPath
from indoorlab.core.parallel import map_parallel
from indoorlab.core.protocols import Protocol
from indoorlab.core.tuning import get_best_settings
from indoorlab.csi.data.dataset import Dataset
from indoorlab.csi.data.packets import Survey, concatenate_packets
from indoorlab.csi.data.sampling import read_dataset
from indoorlab.csi.inference.imputation import TransmitterImputer
from indoorlab.csi.inference.locator import Locator
from indoorlab.csi.inference.outlier_detection import OutlierDetector
from indoorlab.csi.model_selection import fitting
from indoorlab.csi.model_selection.evaluation import Evaluation, build_error_report, evaluate_model
from indoorlab.csi.model_selection.fitting import ModelConfig
from indoorlab.csi.model_selection.later_packets import select_validation_data
from indoorlab.csi.model_selection.parallel_folds import limit_to_one_thread
from indoorlab.csi.model_selection.split import (
    MIN_POINTS_FOR_FOLDS,
    PROTOCOL_DESCRIPTIONS,
    Split,
    build_held_out_split,
    can_hold_out_points,
)
from indoorlab.csi.models import BASELINES, load_model_class
from indoorlab.csi.models.base import TrainingRun
from indoorlab.csi.readers.capture import ReadOptions
from indoorlab.csi.sheets.reference_points import merge_remeasured_points
from indoorlab.csi.sheets.sheet import Entry, read_sheet
from indoorlab.csi.sheets.walks import get_true_positions
from indoorlab.fingerprinting.model_selection.error_report import format_error_line

logger = logging.getLogger(__name__)

# The default budgets bound the total packets and training samples, whatever the survey's size.
_PACKET_BUDGETS = {"train": 8000, "validation": 2000, "test": 5000}
# Every packet of a walk is at a new position, and the filter is calibrated on consecutive packets.
_WALK_PACKET_BUDGET = 24_000
_MIN_PACKETS_PER_CAPTURE = 8  # unless that would more than double the budget
_SAMPLES_PER_FIT = 100_000
_MIN_EPOCHS, _MAX_EPOCHS = 8, 40
_TREE_COUNT = 50  # for gradient-boosted trees
# The groups that `report["points"]` counts under the protocols that do not hold out points.
_GROUP_NOUNS = {
    Protocol.OTHER_SESSIONS: ("in", "session", "sessions"),
    Protocol.OTHER_STRETCHES: ("in", "stretch", "stretches"),
}


def train(
    sheet: StrPath | list[Entry],
    model: str = "robust",
    *,
    trials: int = 4,
    epochs: int | None = None,
    packets: int | None = None,
    seed: int = 0,
    device: str = "cpu",
    compare: bool = True,
    **read_options: Any,
) -> Locator:
    """Tune and fit a CSI model, and compare its held-out error with that of the baselines.

    Args:
        sheet: The path of a sheet, or of a survey matrix that contains positions; or entries.
        model: The name of a built-in model, or a plugin as `FILE.py:CLASS`.
        trials: The maximum number of hyperparameter trials for each model.
        epochs: The maximum number of epochs. By default it depends on the training packet count.
        packets: The maximum number of training packets per capture. By default a fixed budget is
            divided between the captures.
        seed: The seed for training.
        device: The torch device, such as "cpu" or "cuda".
        compare: Whether to fit the baselines too.
        **read_options: Fields of `ReadOptions`.

    Returns:
        The locator, refitted on the held-out packets too unless the sheet marks them for validation
        or testing. Its `report` contains the errors.
    """
    model_class = load_model_class(model)
    sheet_entries = (
        sheet if isinstance(sheet, list) else read_sheet(sheet, ReadOptions(**read_options))
    )
    entries = merge_remeasured_points(sheet_entries)
    split = build_held_out_split(entries, test_repeats=True)
    packet_limits = _compute_packet_limits(split) | ({"train": packets} if packets else {})
    dataset, read_summary = read_dataset(entries, split, packet_limits, model_class.window_size)
    counts = read_summary.to_dict() | {"used": dataset.count_packets()}
    dropped_text = "".join(
        f", {count:,} dropped ({reason})" for reason, count in counts["dropped"].items()
    )
    logger.info(f"{counts['captures']:,} captures of {counts['layout']}")
    logger.info(f"{counts['kept']:,} packets kept{dropped_text}")
    position_count = len({entry.position for entry in sheet_entries})
    point_count = len({entry.position for entry in entries})
    if point_count < position_count:
        logger.info(
            f"{position_count:,} positions are {point_count:,} points, each measured more than once"
        )
    _warn_about_small_survey(entries, split)

    epoch_count = _SAMPLES_PER_FIT // len(dataset.train.packets)
    epoch_count = epochs or int(np.clip(epoch_count, _MIN_EPOCHS, _MAX_EPOCHS))
    budget = {"epochs": epoch_count, "patience": max(3, epoch_count // 3), "trees": _TREE_COUNT}
    run = TrainingRun(seed, device)

    def tune_and_evaluate(name: str) -> Evaluation:
        completed_trials = fitting.search_hyperparameters(
            ModelConfig(name, budget, {}), *dataset.get_tuning_split(), trials, run
        )
        tuned_config = ModelConfig(name, budget, get_best_settings(completed_trials))
        return evaluate_model(tuned_config, dataset, entries, split, run)

    logger.info(f"fitting {model}")
    full_survey = _collect_unreserved_packets(dataset, entries)
    # Held-out points would select a network's stopping epoch, unless it validates only at its own.
    if "epochs" in model_class.defaults and not model_class.tunes_at_reference_points:
        dataset = select_validation_data(dataset)
    with limit_to_one_thread(model):
        evaluation = tune_and_evaluate(model)
        locator = evaluation.locator
        has_more_packets = len(full_survey.packets) > len(dataset.train.packets)
        if needs_refit := has_more_packets or not evaluation.is_fitted_on_all_training:
            logger.info(f"refitting {model} with the held-out packets")
            locator = fitting.refit_locator(evaluation.config, locator, full_survey, evaluation.run)

    predictions_by_model = {model: evaluation.predictions}
    if compare:
        baseline_names = [name for name in (*BASELINES, "centre") if name != model]
        logger.info(f"fitting {', '.join(baseline_names)} to compare with")
        baseline_predictions = map_parallel(
            lambda name: tune_and_evaluate(name).predictions, baseline_names, "baselines"
        )
        predictions_by_model.update(zip(baseline_names, baseline_predictions, strict=True))
    error_report = build_error_report(predictions_by_model, entries)
    locator.report = error_report | {"refitted": needs_refit, "packets": counts}
    locator.options = entries[0].sources[0].options
    locator.outlier_detector = OutlierDetector.from_survey(full_survey)
    if full_survey.packets.layout.transmitter_count > 1:
        locator.imputer = TransmitterImputer.from_survey(full_survey)
    return locator


def _compute_packet_limits(split: Split) -> dict[str, int]:
    """Return the maximum packets per capture for each part of `split`, from its total budget."""
    limits = {}
    for part, packet_budget in _PACKET_BUDGETS.items():
        recording_count = max(
            1, sum(part in split.get_parts(index) for index in range(len(split.rules)))
        )
        if part == "validation" and "by-points" in split.rules:
            packet_budget = _PACKET_BUDGETS["test"]  # the folds also test on these packets
        if split.walk_groups and part != "test":
            packet_budget = _WALK_PACKET_BUDGET
        limits[part] = max(
            1,
            packet_budget // recording_count,
            min(_MIN_PACKETS_PER_CAPTURE, 2 * packet_budget // recording_count),
        )
    return limits


def _warn_about_small_survey(entries: list[Entry], split: Split) -> None:
    if can_hold_out_points(entries, split.rules):
        return
    message = (
        f"holding out reference points needs at least {MIN_POINTS_FOR_FOLDS} training points, so "
        "the radius is not calibrated for unsurveyed positions"
    )
    if Protocol.LATER_PACKETS in split.list_test_protocols(entries):
        message += (
            ". Packets are held out from the captures that train the model instead. This split "
            "leaks their receiver placement and recording time, and its error is optimistic: "
            "survey more points, or capture these again in another session"
        )
    warnings.warn(message, stacklevel=3)


def _collect_unreserved_packets(dataset: Dataset, entries: list[Entry]) -> Survey:
    """Return all packets of `dataset`, except those of `entries` marked validation or test."""
    parts = [dataset.train.packets, dataset.test]
    if not dataset.validates_by_points:
        parts.append(dataset.validation.packets)
    packets = concatenate_packets(parts)
    unreserved_mask = np.array([entry.role in ("", "train") for entry in entries])
    order = np.lexsort((packets.packet_indices, packets.capture_indices))
    packets = packets[order[unreserved_mask[packets.capture_indices[order]]]]
    positions = get_true_positions(entries, packets.capture_indices, packets.packet_indices)
    return replace(dataset.train, packets=packets, positions=positions)


def format_summary(locator: Locator) -> str:
    """Format `locator.report` by protocol, with the best baseline and the centroid baseline."""
    lines = []
    for protocol, errors_by_model in locator.report["errors"].items():
        packet_count = errors_by_model[locator.name]["n"]
        group_count = locator.report["points"][protocol]
        preposition, singular, plural = _GROUP_NOUNS.get(protocol, ("at", "point", "points"))
        lines.append(
            f"split: {protocol} ({PROTOCOL_DESCRIPTIONS[protocol]}); "
            f"{packet_count:,} packets {preposition} {group_count:,} "
            f"{plural if group_count > 1 else singular}, measured"
        )
        baselines = [name for name in BASELINES if name in errors_by_model and name != locator.name]
        best_baseline = min(
            baselines, key=lambda name: errors_by_model[name]["mean_m"], default=locator.name
        )
        for name in dict.fromkeys((locator.name, best_baseline, "centre")):
            errors = errors_by_model[name]
            suffix = f" (the best of {', '.join(baselines)})" if name in baselines else ""
            interval_text = (
                "too few groups for an interval"
                if np.isnan(errors["low"])
                else f"95% interval {errors['low']:.2f} to {errors['high']:.2f}"
            )
            lines.append(format_error_line(f"{name:8}", errors, f", {interval_text}") + suffix)
    if locator.report["refitted"]:
        lines.append("The saved model was then refitted on the packets that had been held out too.")
    return "\n".join(lines)
