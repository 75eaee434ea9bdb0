"""Probes of the RSSI methods on a small synthetic survey, for the regression signatures."""

from dataclasses import astuple, replace
from typing import Any

import numpy as np

from indoorlab.rssi.model_selection import folds
from indoorlab.rssi.models import DEFAULT_MODEL, REGISTRY
from indoorlab.rssi.models.fusion import model as fusion
from indoorlab.rssi.models.fusion import residual_map
from indoorlab.rssi.scans import Layout, Scans, Survey
from indoorlab.rssi.steps.methods import MODELS_BY_METHOD
from indoorlab.rssi.steps.split_files import ModelInputs
from indoorlab.rssi.steps.study import predict_test_scans

_ACCESS_POINT_COUNT = 12
_EXTENT_M = (40, 15)
_EPOCHS = 3


def simulate_survey(point_count: int, seed: int) -> Survey:
    """Return two scans at each point of one fixed site, which has two floors and three phones."""
    site_rng, rng = np.random.RandomState(0), np.random.RandomState(seed + 1)
    access_points = site_rng.uniform(0, _EXTENT_M, (_ACCESS_POINT_COUNT, 2))
    positions = rng.uniform(0, _EXTENT_M, (point_count, 2)).repeat(2, axis=0)
    floors = (np.arange(point_count) % 2).repeat(2)
    phones = rng.randint(3, size=len(positions))
    distances_m = np.linalg.norm(positions[:, None] - access_points, axis=2)
    floor_losses_db = 15 * (floors[:, None] != np.arange(_ACCESS_POINT_COUNT) % 2)
    rssi = -35 - 35 * np.log10(distances_m + 1) - floor_losses_db + 3 * phones[:, None]
    rssi += rng.normal(0, 2, rssi.shape)
    layout = Layout(tuple(f"AP{index}" for index in range(_ACCESS_POINT_COUNT)))
    scans = Scans(layout, np.where(rssi > -90, rssi, np.nan).astype(np.float32))
    return Survey(scans, positions, floors, np.zeros_like(floors), phones=phones)


def run_probes() -> dict[str, dict[str, Any]]:
    """Return the parts of each method's probe, which runs the study's step without tuning."""
    train, test = simulate_survey(30, seed=0), simulate_survey(6, seed=1)
    inputs, fold_parts = ModelInputs(train, test.scans, test.phones), _probe_folds()
    probe_outputs = {}
    for method, model in MODELS_BY_METHOD.items():
        predictions = predict_test_scans(inputs, method, seed_count=1, trials=0, epochs=_EPOCHS)
        model_type = REGISTRY.load_model_class(model)
        probe_outputs[method] = fold_parts | {
            "its outputs": np.dstack([predictions["location"], predictions["radius"]]),
            "its settings": [model_type.defaults, model_type.space, model_type.decoders],
        }
        if not REGISTRY.is_deterministic(model):  # With a loss, outputs get the wider tolerance.
            probe_outputs[method]["its loss"] = predictions["validation_m"].round(1)
    probe_outputs[DEFAULT_MODEL]["its limits"] = [
        fusion.MAX_REFERENCES,
        fusion.MAX_FINGERPRINTS,
        fusion.MAX_CELLS,
        fusion.PRESELECTION_SIZE,
        fusion.SHORTLIST_SIZE,
        residual_map.MAX_WHITENED_READINGS,
    ]
    return probe_outputs


def _probe_folds() -> dict[str, Any]:
    """Return the rows of the folds of a larger survey, with and without its phones."""
    survey = simulate_survey(1000, seed=2)
    return {
        f"its folds {name}": [
            [rows.tolist() for rows in astuple(fold)]
            for fold in folds.build_split(replace(survey, phones=phones), seed=0).folds
        ]
        for name, phones in (("by phone", survey.phones), ("by point", None))
    }
