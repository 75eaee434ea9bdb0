"""Cross-validation over reference points, for the error, epoch and radius at new positions."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from indoorlab.csi.data.dataset import Dataset, Fold
from indoorlab.csi.data.packets import Packets, Survey
from indoorlab.csi.inference.locator import Locator
from indoorlab.csi.model_selection.fitting import ModelConfig
from indoorlab.csi.models.base import History
from indoorlab.fingerprinting.inference.calibration import CalibrationSet

_ERROR_TOLERANCE_FACTOR = 1.05  # relative to the lowest validation error


@dataclass(frozen=True)
class FittedFold:
    """One fold's locator, with its test packets and calibration sets."""

    locator: Locator
    test: Packets
    unsurveyed_set: CalibrationSet  # at the fold's held-out points
    surveyed_sets: list[CalibrationSet]  # empty unless validation is at surveyed points


class CrossValidator:
    """A model fitted once for each fold of a dataset's reference points."""

    def __init__(
        self,
        dataset: Dataset,
        config: ModelConfig,
        fit_fold: Callable[[ModelConfig, Fold], Locator],
        max_folds: int,
        map_folds: Callable[[Callable[[int], FittedFold], range], Iterable[FittedFold]] = map,
    ) -> None:
        """Fit the folds of `dataset`.

        Args:
            dataset: The packets and their point groups.
            config: The model and its settings.
            fit_fold: Fits a locator to a fold's training and validation data.
            max_folds: How many folds to fit. The last ones are used, because fold 0 may be the
                tuning fold, which cannot use the tuned settings.
            map_folds: A replacement for `map`, which may run the folds in parallel.
        """
        self.dataset = dataset

        def run_fold(fold_index: int) -> FittedFold:
            fold = dataset.build_fold(fold_index)
            is_tuning_fold = dataset.is_tuning_fold(fold)
            fold_config = replace(config, tuned_settings={}) if is_tuning_fold else config
            locator = fit_fold(fold_config, fold)
            surveyed_sets = self._build_surveyed_sets(locator, fold.validation)
            return FittedFold(
                locator, fold.test, locator.build_calibration_set(fold.held_out), surveyed_sets
            )

        self.folds = list(map_folds(run_fold, range(dataset.fold_count)[-max_folds:]))

    def iter_test_sets(self) -> Iterator[tuple[Locator, Packets]]:
        """Yield each fold's locator, calibrated on the other folds, and its test packets."""
        for fold in self.folds:
            calibration_set = CalibrationSet.concatenate(
                [other_fold.unsurveyed_set for other_fold in self.folds if other_fold is not fold]
            )
            yield fold.locator.calibrate_radius(calibration_set, *fold.surveyed_sets), fold.test

    def calibrate_locator(self, locator: Locator) -> Locator:
        """Return `locator` with its radius calibrated on the held-out points of all folds."""
        unsurveyed_set = CalibrationSet.concatenate([fold.unsurveyed_set for fold in self.folds])
        return locator.calibrate_radius(
            unsurveyed_set, *self._build_surveyed_sets(locator, self.dataset.validation)
        )

    def select_consensus_locator(self) -> Locator:
        """Return the locator of the last fold that uses the most common decoder.

        Its radius is calibrated on all folds, and its validation error is their mean.
        """
        locators = [fold.locator for fold in reversed(self.folds)]
        ((decoder, _),) = Counter(locator.decoder for locator in locators).most_common(1)
        consensus_locator = next(locator for locator in locators if locator.decoder == decoder)
        validation_m = float(np.mean([locator.validation_m for locator in locators]))
        return self.calibrate_locator(replace(consensus_locator, validation_m=validation_m))

    def select_last_epoch(self) -> int | None:
        """Return the median of the folds' stopping epochs, or None for a model without epochs."""
        last_epochs = [
            _find_last_epoch_within_tolerance(fold.locator.history)
            for fold in self.folds
            if fold.locator.history
        ]
        return int(np.ceil(np.median(last_epochs))) if last_epochs else None

    def _build_surveyed_sets(self, locator: Locator, validation: Survey) -> list[CalibrationSet]:
        """Return the calibration set at surveyed points, if `validation` is at those points."""
        if self.dataset.validates_by_points:
            return []
        return [locator.build_calibration_set(validation)]


def _find_last_epoch_within_tolerance(history: History) -> int:
    """Return the last epoch, counted from 1, whose validation error is near the minimum.

    Held-out points cannot distinguish these epochs, and the last fits the surveyed points best.
    """
    errors = np.nan_to_num([record["validation_m"] for record in history], nan=np.inf)
    return int(np.flatnonzero(errors <= _ERROR_TOLERANCE_FACTOR * errors.min())[-1]) + 1
