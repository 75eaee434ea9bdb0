"""The `robust` model: an ensemble for the reference points, and fields for positions between.

A gate mixes the two beliefs by the novelty of each packet. Only fitting imports torch.
A walking survey has no reference points, and is fitted by `WalkingRobust` instead.
"""

from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import Any, ClassVar

import numpy as np

from indoorlab.core.serialization import Arrays, add_prefix, extract_prefixed
from indoorlab.csi.data.dataset import subsample_evenly
from indoorlab.csi.data.packets import Layout, Packets, Survey
from indoorlab.csi.models.base import (
    Classifier,
    History,
    Model,
    Settings,
    TrainingRun,
    compute_shared_point_mask,
)
from indoorlab.csi.models.robust import ensemble, field_features, field_fitting, gate, invariants
from indoorlab.csi.models.robust.fields import Field, build_grid, compute_softmax
from indoorlab.csi.models.robust.walking.model import WalkingRobust
from indoorlab.fingerprinting.inference.decoding import CandidatePositions, find_nearest_indices
from indoorlab.fingerprinting.inference.estimate import Estimate

_GRID_RADIUS_SPACINGS = 2  # maximum distance of a grid cell from a reference point, in spacings
# Candidate weights of the (ensemble, field) logits, which are summed at the reference points.
_WEIGHT_GRID = np.array(list(product((0.25, 0.35, 0.5, 0.7, 1.0, 1.4), (0.0, 0.3, 0.6, 1.0))))
# The weights without validation at the reference points. The gate then assigns every packet unlike
# the training captures to the fields, so the ensemble is weighted as for their later packets.
_DEFAULT_WEIGHTS = (1.4, 0.6)
_CALIBRATION_KEYS = ("evidence_weights", "gate", "validated")
_RADIUS_PER_ERROR = 1.8  # 90th percentile / mean error of a Gaussian: 1.8 in 1-D, 1.7 in 2-D
_NOVELTY_THRESHOLD = 0.9
MAX_EXEMPLARS = 5000
MAX_CALIBRATION_PACKETS = 3000
FIELD_PACKET_COUNT = 10_000  # The first packet of every point is added to these.


class Robust(Classifier):
    """A classifier whose belief covers the reference points, followed by the grid cells.

    The setting `without` ablates one component: "phase", "link-products", "field" or "networks".
    """

    defaults: ClassVar[Settings] = {
        "batch_size": 128,
        "learning_rate": 0.005,
        "epochs": 20,
        "patience": 5,
        "weight_decay": 0.05,
        "dropout": 0.1,
        "without": "",
    }
    space: ClassVar[dict[str, list[Any]]] = {
        "batch_size": [32, 64, 128],
        "learning_rate": [0.0025, 0.005],
        "dropout": [0.1, 0.25],
    }
    tunes_at_reference_points = True  # The fields select their weights by leave-one-out validation.
    decoders = ("median",)
    weights: Arrays  # the ensemble's state dict

    @classmethod
    def select_class(cls, survey: Survey) -> type[Model]:
        return WalkingRobust if survey.cell_size_m else cls

    def fit(self, train: Survey, validation: Survey, run: TrainingRun) -> History:
        from indoorlab.csi.models.robust.ensemble_training import EnsembleTrainer

        labels = self.compute_labels(train)
        exemplar_indices = subsample_evenly(np.arange(len(labels)), MAX_EXEMPLARS)
        views = self._compute_raw_views(train.packets.csi[exemplar_indices])
        self.arrays |= invariants.compute_scales(views)
        first_view = invariants.standardise_views(views, self.arrays)[0]
        self.arrays["known"] = invariants.normalise_rows(first_view).astype(np.float16)
        self._fit_fields(train, labels)

        # Only packets at the training points can determine when the ensemble should stop training.
        validation = validation[compute_shared_point_mask(train, validation)]
        trainer = EnsembleTrainer(self)
        history = trainer.fit(train, validation, run)
        self.weights = extract_prefixed("weights", trainer.get_state())

        if len(validation.packets):
            self._calibrate_on_validation(validation, labels[exemplar_indices])
            return history
        if "validated" not in self.arrays:
            self._calibrate_on_training(train, labels, exemplar_indices)
        return []

    def copy_calibration(self, validated_model: Model) -> None:
        # A calibration from training data is not copied, because the refit has more data for it.
        if "validated" in validated_model.arrays:
            self.arrays |= {name: validated_model.arrays[name] for name in _CALIBRATION_KEYS}

    def _fit_fields(self, train: Survey, labels: np.ndarray) -> None:
        first_indices = np.unique(labels, return_index=True)[1]
        sample_indices = subsample_evenly(np.arange(len(labels)), FIELD_PACKET_COUNT)
        rows = np.union1d(first_indices, sample_indices)
        self.arrays["cells"] = build_grid(self.points, _GRID_RADIUS_SPACINGS)
        self.arrays["cell_of_point"] = find_nearest_indices(self.points, self.arrays["cells"])
        feature_names = () if self.settings["without"] == "field" else field_features.FEATURE_NAMES
        features = {
            name: field_features.compute_feature(name, train.packets[rows])
            for name in feature_names
        }
        fields = field_fitting.fit_fields(features, self.points, labels[rows], self.arrays["cells"])
        for name, field in fields.items():
            self.arrays |= add_prefix(name, field.to_arrays())

    def _calibrate_on_validation(self, validation: Survey, exemplar_labels: np.ndarray) -> None:
        """Fit the logit weights and the gate to held-out packets from the reference points."""
        packet_indices = np.arange(len(validation.packets))
        sample = validation[subsample_evenly(packet_indices, MAX_CALIBRATION_PACKETS)]
        labels, views = self.compute_labels(sample), self.compute_views(sample.packets.csi)
        source_logits, _ = self._compute_logits(sample.packets, views)

        def compute_log_loss(weights: np.ndarray) -> float:
            belief = compute_softmax(source_logits @ weights)
            return -np.log(belief[np.arange(len(labels)), labels] + 1e-9).sum()

        self.arrays["evidence_weights"] = min(_WEIGHT_GRID, key=compute_log_loss)
        same_point_mask = exemplar_labels == labels[:, None]
        self.arrays["gate"] = gate.fit_gate(
            self._compute_similarity(views), same_point_mask, gate.VALIDATED_PRIOR_ODDS
        )
        self.arrays["validated"] = np.ones(1, bool)

    def _calibrate_on_training(
        self, train: Survey, labels: np.ndarray, exemplar_indices: np.ndarray
    ) -> None:
        """Fit the gate without validation data, and use the default logit weights.

        Each point's late packets simulate a revisit, and are compared with its early exemplars.
        """
        early_mask, late_mask = gate.split_early_late(labels)
        query_indices = subsample_evenly(np.flatnonzero(late_mask), MAX_CALIBRATION_PACKETS)
        similarity = self._compute_similarity(self.compute_views(train.packets.csi[query_indices]))
        same_point_mask = labels[exemplar_indices] == labels[query_indices, None]
        similarity[same_point_mask & ~early_mask[exemplar_indices]] = -1
        self.arrays["gate"] = gate.fit_gate(
            similarity, same_point_mask, gate.UNVALIDATED_PRIOR_ODDS
        )
        self.arrays["evidence_weights"] = np.array(_DEFAULT_WEIGHTS)

    def predict_raw(self, packets: Packets) -> np.ndarray:
        views = self.compute_views(packets.csi)
        source_logits, cell_logits = self._compute_logits(packets, views)
        point_logits = source_logits @ self.arrays["evidence_weights"]
        similarity = self._compute_similarity(views)
        novelty = gate.compute_novelty(self.arrays["gate"], similarity)[:, None]
        if self.settings["without"] in ("field", "networks"):
            novelty[:] = self.settings["without"] == "networks"
        belief = [
            (1 - novelty) * compute_softmax(point_logits),
            novelty * compute_softmax(cell_logits),
        ]
        return np.concatenate(belief, axis=1, dtype=np.float32)

    def _compute_logits(
        self, packets: Packets, views: list[np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the logits at the points, (packets, points, 2), and cells, (packets, cells).

        The last axis of the first array holds the logits of the ensemble and of the fields.
        """
        field_logits = self.compute_field_logits(packets)
        point_logits, cell_logits = self._split_candidates(field_logits)
        ensemble_logits = ensemble.predict_logits(self.weights, views)
        return np.stack([ensemble_logits, point_logits], axis=-1), cell_logits

    def compute_field_logits(self, packets: Packets) -> np.ndarray:
        """Return the summed log-likelihood of the fields, of shape (packets, points + cells)."""
        logits = np.zeros((len(packets), len(self.arrays["cells"])))
        for name, field in self._fields.items():
            logits += field.compute_log_likelihood(field_features.compute_feature(name, packets))
        return np.concatenate([logits[:, self.arrays["cell_of_point"]], logits], axis=1)

    def _split_candidates(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the columns of `values` for the reference points, and those for the cells."""
        return values[:, : len(self.points)], values[:, len(self.points) :]

    def decode_predictions(self, raw_predictions: np.ndarray, decoder: str) -> Estimate:
        """Decode to the best reference point or the belief's mean, by the lower expected error.

        The mean is always used if the novelty reaches `_NOVELTY_THRESHOLD`.
        """
        point_belief, cell_belief = self._split_candidates(raw_predictions)
        best_point = self._reference_points.decode_belief(point_belief, decoder)
        centroid = self.candidates.decode_belief(raw_predictions, "centroid")
        point_error = self._compute_expected_error(raw_predictions, best_point)
        centroid_error = self._compute_expected_error(raw_predictions, centroid)
        snap_mask = point_error <= centroid_error
        snap_mask &= cell_belief.sum(axis=1) < _NOVELTY_THRESHOLD
        position = np.where(snap_mask[:, None], best_point, centroid)

        # The radius must hold both at and between the points, so reweight the belief to even odds.
        prior_odds = (
            gate.VALIDATED_PRIOR_ODDS if "validated" in self.arrays else gate.UNVALIDATED_PRIOR_ODDS
        )
        balanced_belief = np.concatenate([prior_odds * point_belief, cell_belief], axis=1)
        balanced_belief /= balanced_belief.sum(axis=1, keepdims=True)
        radius = _RADIUS_PER_ERROR * self._compute_expected_error(balanced_belief, position)
        novelty = balanced_belief[:, len(self.points) :].sum(axis=1)
        return Estimate(position, radius, raw_predictions, novelty)

    def _compute_expected_error(self, belief: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        distances = np.abs(self._compute_offsets(predictions) - self._candidate_offsets)
        return np.vecdot(belief, distances).astype(float)

    def _compute_offsets(self, positions: np.ndarray) -> np.ndarray:
        """Return (positions, 1) offsets from one point, as complex64 for fast distances."""
        return (positions - self.points[0]).astype(np.float32).view(np.complex64)

    @cached_property
    def _candidate_offsets(self) -> np.ndarray:
        return self._compute_offsets(self.candidates.positions).T

    def compute_views(self, csi: np.ndarray) -> list[np.ndarray]:
        """Return the ensemble's standardised inputs for `csi` (packets, links, subcarriers)."""
        return invariants.standardise_views(self._compute_raw_views(csi), self.arrays)

    def _compute_raw_views(self, csi: np.ndarray) -> list[np.ndarray]:
        if self.settings["without"] == "phase":
            return invariants.compute_views(np.abs(csi), replace(self.layout, has_phase=False))
        views = invariants.compute_views(csi, self.layout)
        return views[-1:] if self.settings["without"] == "link-products" else views

    def _compute_similarity(self, views: list[np.ndarray]) -> np.ndarray:
        """Return the cosine similarities in the first view, of shape (packets, exemplars)."""
        return invariants.normalise_rows(views[0]) @ self._exemplars.T

    @cached_property
    def _exemplars(self) -> np.ndarray:
        return self.arrays["known"].astype(np.float32)

    @cached_property
    def _fields(self) -> dict[str, Field]:
        arrays_by_feature = {
            name: extract_prefixed(name, self.arrays) for name in field_features.FEATURE_NAMES
        }
        return {
            name: Field.from_arrays(arrays) for name, arrays in arrays_by_feature.items() if arrays
        }

    @cached_property
    def _reference_points(self) -> CandidatePositions:
        return CandidatePositions(self.points)

    @cached_property
    def candidates(self) -> CandidatePositions:
        return CandidatePositions(np.vstack([self.points, self.arrays["cells"]]))

    def get_state(self) -> Arrays:
        return add_prefix("fitted", self.arrays) | add_prefix("weights", self.weights)

    def load_state(self, state: Arrays) -> None:
        self.arrays = extract_prefixed("fitted", state)
        self.weights = extract_prefixed("weights", state)

    @classmethod
    def from_state(
        cls, layout: Layout, points: np.ndarray, settings: Settings, state: Arrays
    ) -> Model:
        if "phase_order" in state:
            return WalkingRobust.from_state(layout, points, settings, state)
        if cls is Robust and "fitted/cells" not in state:
            from indoorlab.csi.models.robust.version_1 import RobustV1

            return RobustV1.from_state(layout, points, settings, state)
        return super().from_state(layout, points, settings, state)

    def count_parameters(self) -> int:
        return sum(array.size for array in self.weights.values())
