"""The probe of a CSI method: its settings, its loss over a short training, and its predictions."""

from collections.abc import Generator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from torch import Tensor

from indoorlab.csi.data.packets import Layout, concatenate_packets
from indoorlab.csi.inference.causal import CausalEstimator
from indoorlab.csi.inference.locator import Locator
from indoorlab.csi.method import Method
from indoorlab.csi.model_selection import fitting
from indoorlab.csi.model_selection.fitting import ModelConfig
from indoorlab.csi.models import load_model_class
from indoorlab.csi.models.base import Settings, TrainingRun
from indoorlab.csi.models.robust import field_features, field_fitting, fields
from indoorlab.csi.models.robust.model import Robust
from indoorlab.csi.models.robust.walking.averaging import FeatureAverager
from indoorlab.csi.models.robust.walking.model import WalkingRobust
from indoorlab.csi.probe.limits import get_model_limits
from indoorlab.csi.probe.rooms import POINTS, build_layout, simulate_survey, simulate_walk

_SHORT_TRAINING_SETTINGS: Settings = {"epochs": 2, "batch_size": 24}
_ARRAY_LAYOUT = build_layout(8, 12, transmitter_count=2, stream_count=2)
# These models subsample a large survey, so they are also probed with more packets than they store
# as exemplars, and more points than they fit without clustering.
_SUBSAMPLING_MODELS, _LARGE_SURVEY_POINT_COUNT, _PACKETS_PER_POINT = ("robust",), 450, 12
_WALKING_MODELS = ("robust",)  # these have another design for a walking survey
_LABEL_LAG_ROWS = 3  # of one training walk, for the label alignment to correct


def _apply_dropout(values: Tensor, p: float, training: bool, inplace: bool = False) -> Tensor:
    """Apply dropout portably. torch draws its masks from MKL on the platforms that have it."""
    return values * (torch.rand_like(values) >= p) / (1 - p) if training else values


@contextmanager
def use_portable_dropout() -> Generator[None]:
    """Replace torch's dropout by one whose masks are the same on every platform."""
    with patch("torch.nn.functional.dropout", _apply_dropout):
        yield


def probe_paper_size(settings_by_model: Mapping[str, Settings]) -> dict[str, Any]:
    """Return each model's paper-size settings, and its parameter count with the paper's input."""
    layout = build_layout(12, 30, transmitter_count=4, stream_count=3)
    parts: dict[str, Any] = {}
    for name, settings in settings_by_model.items():
        with torch.device("meta"):  # allocates no weights
            parameter_count = load_model_class(name)(layout, POINTS, settings).count_parameters()
        parts |= {f"the settings of {name}": settings, f"the size of {name}": parameter_count}
    return parts


@use_portable_dropout()
def probe_method(method: Method) -> dict[str, Any]:
    """Train `method` on several small surveys, and return arrays and settings by part name."""
    model_type = load_model_class(method.source)
    class_settings = [
        model_type.defaults,
        model_type.space,
        model_type.decoders,
        model_type.window_size,
    ]
    parts: dict[str, Any] = {"its settings": [*class_settings, asdict(method)]}
    if limits := get_model_limits(method.model):
        parts["its limits"] = limits
    parts |= _probe_training_case(method, "on an array", _ARRAY_LAYOUT)
    if method.variant:
        return parts
    parts |= _probe_training_case(method, "on one link", build_layout(1, 70), holds_out_points=True)
    parts |= _probe_training_case(
        method, "on amplitudes", build_layout(7, 8, has_phase=False), validation_session=0
    )
    max_settings = {key: values[-1] for key, values in model_type.space.items()}
    for key, values in model_type.space.items():
        # Each value of a categorical hyperparameter, such as kNN's scaling, has its own code path.
        for value in values:
            if isinstance(value, str) and value != model_type.defaults[key]:
                settings = max_settings | {key: value}
                parts |= _probe_training_case(
                    method, f"with {key} {value}", _ARRAY_LAYOUT, tuned_settings=settings
                )
    if method.model in _SUBSAMPLING_MODELS:
        parts |= _probe_large_survey(method) | _probe_fields()
    if method.model in _WALKING_MODELS:
        parts |= _probe_walking_survey(method)
    return parts


def _probe_training_case(
    method: Method,
    case_name: str,
    layout: Layout,
    holds_out_points: bool = False,
    validation_session: int = 1,
    tuned_settings: Settings | None = None,
) -> dict[str, np.ndarray]:
    """Train `method` on one survey, and return its loss, outputs, predictions and radii.

    With `validation_session` 0, the validation captures are the training captures.
    """
    config = ModelConfig(
        method.source, {**_SHORT_TRAINING_SETTINGS, **method.settings}, tuned_settings or {}
    )
    train_points = POINTS[3:] if holds_out_points else POINTS
    validation_points = POINTS[:3] if holds_out_points else POINTS
    train = simulate_survey(train_points, 6, layout, session_index=0)
    validation = simulate_survey(validation_points, 4, layout, validation_session)
    locator = fitting.fit_locator(config, train, validation, TrainingRun())
    if holds_out_points:
        full_survey = simulate_survey(POINTS, 4, layout, session_index=0)
        locator = fitting.refit_locator(config, locator, full_survey, TrainingRun())

    test_points = np.vstack([POINTS[:3], POINTS[:3] + 0.37])
    packets = simulate_survey(test_points, 5, layout, session_index=2).packets
    estimate = locator.estimate_positions(packets)
    pooled_estimate = locator.estimate_pooled_position(packets[:5])
    radii = np.r_[estimate.radius, pooled_estimate.radius, locator.validation_m]
    return _probe_loss_and_outputs(locator, case_name, layout) | {
        f"its answers {case_name}": np.vstack([estimate.position, pooled_estimate.position]),
        f"its radii {case_name}": radii,
    }


def _probe_large_survey(method: Method) -> dict[str, np.ndarray]:
    layout = build_layout(2, 8)
    points = np.random.RandomState(0).uniform((0, 0), (6, 4), (_LARGE_SURVEY_POINT_COUNT, 2))
    config = ModelConfig(
        method.source, {"epochs": 1, "batch_size": 2 * _LARGE_SURVEY_POINT_COUNT}, {}
    )
    train = simulate_survey(points, _PACKETS_PER_POINT, layout, session_index=0)
    validation = simulate_survey(points[::5], 2, layout, session_index=1)
    locator = fitting.fit_locator(config, train, validation, TrainingRun())
    return _probe_loss_and_outputs(locator, "on a large survey", layout)


def _probe_walking_survey(method: Method) -> dict[str, np.ndarray]:
    config = ModelConfig(method.source, _SHORT_TRAINING_SETTINGS, {})
    first, second, validation, test = (simulate_walk(index, _ARRAY_LAYOUT) for index in range(4))
    train = replace(
        first,
        packets=concatenate_packets([first.packets, second.packets]),
        positions=np.vstack([first.positions, np.roll(second.positions, _LABEL_LAG_ROWS, axis=0)]),
    )
    locator = fitting.fit_locator(config, train, validation, TrainingRun())
    estimates = (
        locator.estimate_positions(test.packets),
        CausalEstimator(locator).estimate_positions(test.packets),
    )
    model = locator.model
    assert isinstance(model, WalkingRobust)
    # The blend may give this network no weight after so short a training.
    averages = FeatureAverager(*model.feature_counts).update_averages(
        model.compute_features(test.packets), np.full(len(test.packets), model.speed_m_per_row)
    )
    belief = model.sequence_network.predict_belief(averages)
    return _probe_loss_and_outputs(locator, "on a walk", _ARRAY_LAYOUT) | {
        "its sequence outputs on a walk": belief - belief.mean(),
        "its answers on a walk": np.vstack([estimate.position for estimate in estimates]),
        "its radii on a walk": np.concatenate([estimate.radius for estimate in estimates]),
    }


def _probe_fields() -> dict[str, np.ndarray]:
    """Return every field feature, and the likelihoods of fields fitted to synthetic features.

    The synthetic features are all informative, and the levels have correlated noise.
    """
    packets = simulate_survey(POINTS, 2, _ARRAY_LAYOUT, session_index=0).packets
    parts = {
        f"its cue of {name}": field_features.compute_feature(name, packets)
        for name in field_features.FEATURE_NAMES
    }
    rng = np.random.RandomState(0)
    points, labels = rng.uniform((0, 0), (8, 3), (30, 2)), np.repeat(np.arange(30), 3)
    levels = points[labels, :1] * np.arange(4) + rng.normal(0, 8, (90, 1))
    # These depend on y only, and the levels on x only.
    auxiliary_values = points[labels, 1:] + rng.normal(0, 0.3, (90, 6))
    synthetic_features = {"levels": levels + rng.normal(size=(90, 4)), "hint": auxiliary_values}
    cells = fields.build_grid(points, 2)
    fitted_fields = field_fitting.fit_fields(synthetic_features, points, labels, cells)
    for name, values in synthetic_features.items():
        log_likelihood = fitted_fields[name].compute_log_likelihood(values)
        parts[f"its field of {name}"] = fields.compute_softmax(log_likelihood)
    return parts


def _probe_loss_and_outputs(
    locator: Locator, case_name: str, layout: Layout
) -> dict[str, np.ndarray]:
    test_points = np.vstack([POINTS[::3], POINTS[:3] + 0.37])
    packets = simulate_survey(test_points, 5, layout, session_index=3).packets
    outputs = np.vstack(list(locator.iter_raw_predictions(packets)))
    parts = {
        f"its loss {case_name}": np.array([epoch["loss"] for epoch in locator.history]),
        # Centred, since after so few steps the uniform part of a belief would dominate the norm.
        f"its outputs {case_name}": (outputs - outputs.mean()).round(12),
    }
    if compute_features := getattr(locator.model, "compute_features", None):
        parts[f"its inputs {case_name}"] = np.concatenate(
            [np.asarray(values).ravel() for values in compute_features(packets)]
        )
    if isinstance(locator.model, Robust):
        views = locator.model.compute_views(packets.csi)
        parts[f"its inputs {case_name}"] = np.hstack(views).ravel()
    return parts
