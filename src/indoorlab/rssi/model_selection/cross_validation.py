"""Cross-validation of one RSSI model, which selects its decoder and calibrates its radius."""

from dataclasses import dataclass, replace

import numpy as np

from indoorlab.core.parallel import map_parallel
from indoorlab.core.progress import track_progress
from indoorlab.fingerprinting.inference.calibration import CalibrationSet
from indoorlab.fingerprinting.inference.estimate import Estimate, concatenate_estimates
from indoorlab.fingerprinting.models.base import TrainingRun
from indoorlab.rssi.locator import Locator, ModelConfig
from indoorlab.rssi.model import Model
from indoorlab.rssi.model_selection.folds import Fold
from indoorlab.rssi.models import MODELS
from indoorlab.rssi.models.fusion.model import Fusion
from indoorlab.rssi.models.levels import estimate_noise_floor, perturb_levels, to_levels
from indoorlab.rssi.scans import Scans, Survey


@dataclass(frozen=True)
class Validation:
    """The result of cross-validation."""

    locator: Locator  # the first fold's model, with the decoder and the calibration of all folds
    metrics: dict[str, float]  # over the validation scans of all folds


@dataclass(frozen=True)
class _FoldResult:
    model: Model
    raw_predictions: np.ndarray  # of the validation scans, then of other held-out scans
    true_positions: np.ndarray
    validation_count: int

    def score_rows(self, decoder: str, row_count: int | None) -> CalibrationSet:
        """Return the errors and raw radii of the first `row_count` predictions, or of all."""
        estimate = self.model.decode_predictions(self.raw_predictions[:row_count], decoder)
        min_radius_m = Locator("", self.model, decoder, 0.0, 0.0).min_radius_m
        return CalibrationSet.from_estimate(estimate, self.true_positions[:row_count], min_radius_m)


def cross_validate(
    config: ModelConfig, survey: Survey, folds: list[Fold], run: TrainingRun
) -> Validation:
    """Fit the model of `config` to each of `folds`, and pool their held-out predictions."""
    config.model_type  # noqa: B018 (imports the model once, before the workers fork)

    def fit_fold(fold: Fold) -> _FoldResult:
        return _fit_fold(config, survey, fold, run)

    description = f"validating {config.name}"
    if config.name in MODELS:
        results = map_parallel(fit_fold, folds, description)
    else:  # a plugin may be neither fork-safe nor picklable
        results = [fit_fold(fold) for fold in track_progress(folds, description)]
    model = results[0].model
    if isinstance(model, Fusion):
        model.fit_decoder(
            np.vstack([result.raw_predictions for result in results]),
            np.vstack([result.true_positions for result in results]),
        )
        for result in results[1:]:
            result.model.copy_calibration(model)

    def compute_mean_error(decoder: str) -> float:
        subsets = (result.score_rows(decoder, result.validation_count) for result in results)
        return float(np.concatenate([subset.errors for subset in subsets]).mean())

    decoder = min(model.decoders, key=compute_mean_error)
    locator = _calibrate_margin(Locator(config.name, model, decoder, 0.0, 0.0), results)
    estimate = concatenate_estimates(
        replace(locator, model=result.model).decode_predictions(
            result.raw_predictions[: result.validation_count]
        )
        for result in results
    )
    held_out = survey[np.concatenate([fold.validation_rows for fold in folds])]
    metrics = compute_metrics(estimate, held_out)
    return Validation(replace(locator, validation_m=metrics["mean_m"]), metrics)


def _calibrate_margin(locator: Locator, results: list[_FoldResult]) -> Locator:
    """Return `locator` with the conformal margin of the held-out scans.

    The radius of `Fusion` is already fitted to all of them. Its margin only widens the radius, if
    the validation scans need that.
    """
    is_fitted = isinstance(locator.model, Fusion)
    subsets = [
        result.score_rows(locator.decoder, result.validation_count if is_fitted else None)
        for result in results
    ]
    calibrated_locator = locator.calibrate_radius(CalibrationSet.concatenate(subsets))
    return locator if is_fitted and calibrated_locator.margin_m < 0 else calibrated_locator


def compute_metrics(estimate: Estimate, survey: Survey) -> dict[str, float]:
    """Return the mean horizontal error of `estimate` on `survey`, its coverage and its hit rates.

    A floor counts as correct only in the correct building.
    """
    errors_m = estimate.compute_errors(survey.positions)
    building_mask = estimate.building == survey.buildings
    return {
        "mean_m": float(errors_m.mean()),
        "coverage": float(estimate.compute_coverage_mask(survey.positions).mean()),
        "floor_accuracy": float(np.mean(building_mask & (estimate.floor == survey.floors))),
        "building_accuracy": float(np.mean(building_mask)),
    }


def _fit_fold(config: ModelConfig, survey: Survey, fold: Fold, run: TrainingRun) -> _FoldResult:
    train, validation = survey[fold.train_rows], survey[fold.validation_rows]
    model = config.build_model(train)
    model.fit(train, validation, run)
    if isinstance(model, Fusion):
        scans, true_positions = _select_decoder_scans(survey, fold, run.seed)
    else:
        held_out = survey[np.concatenate([fold.validation_rows, fold.region_rows])]
        scans, true_positions = held_out.scans, held_out.positions
    return _FoldResult(model, model.predict_raw(scans), true_positions, len(validation))


def _select_decoder_scans(survey: Survey, fold: Fold, seed: int) -> tuple[Scans, np.ndarray]:
    """Return the validation scans followed by easier and harder ones, and their positions.

    Some are perturbed, since later scans will differ from the survey more than held-out ones do.
    Those come from the regions if there are any. A noisy copy of a near-duplicate looks novel yet
    is located accurately, so it would teach the radius to ignore novelty.
    """
    perturbed_rows = (fold.region_rows if len(fold.region_rows) else fold.validation_rows)[::2]
    real_rows = np.r_[fold.validation_rows, fold.known_group_rows, fold.region_rows[1::2]]
    perturbed_scans = _perturb_scans(survey.scans[perturbed_rows], np.random.default_rng(seed))
    rssi = np.vstack([survey.scans.rssi[real_rows], perturbed_scans.rssi])
    return replace(survey.scans, rssi=rssi), survey.positions[np.r_[real_rows, perturbed_rows]]


def _perturb_scans(scans: Scans, rng: np.random.Generator) -> Scans:
    noise_floor_dbm = estimate_noise_floor(scans.rssi)
    levels = perturb_levels(to_levels(scans.rssi, noise_floor_dbm), rng)
    return replace(scans, rssi=np.where(levels > 0, levels + noise_floor_dbm, np.nan))
