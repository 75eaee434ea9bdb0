"""`robust` for a walking survey: networks with a belief over a fine grid.

One network predicts from a single packet. The other predicts from moving averages of the features,
and serves the causal filter. Only fitting imports torch.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from indoorlab.core.serialization import add_prefix, extract_prefixed
from indoorlab.csi.data.dataset import subsample_evenly
from indoorlab.csi.data.packets import Packets, Survey, snap_to_cells
from indoorlab.csi.models.base import Classifier, History, Model, Settings, TrainingRun
from indoorlab.csi.models.robust.walking import averaging, label_alignment
from indoorlab.csi.models.robust.walking.features import PHASE_ORDERS, compute_feature_parts
from indoorlab.csi.models.robust.walking.network import CellNetwork
from indoorlab.csi.models.robust.walking.tracker import BlendParameters, fit_blend
from indoorlab.fingerprinting.inference.decoding import CandidatePositions
from indoorlab.fingerprinting.inference.estimate import Estimate

_CELLS_PER_SURVEY_CELL = 3  # along each axis
MAX_CELLS, _CELL_GROWTH_FACTOR = 1500, 1.2
_PACKET_PASSES, _SEQUENCE_PASSES = 3, 2  # per epoch; the inputs are drawn anew in each pass
_EXCHANGE_RADIUS_M = 0.2
_MEDIAN_ITERATIONS = 3
_RADIUS_PER_ERROR = 1.7  # 90th percentile / mean error of a 2-D Gaussian
_CHUNK_VALUES = 2**16
MAX_VALIDATION_PACKETS = 2000
# The nearest-neighbour test that selects the phase order.
_MAX_REFERENCES, _MAX_QUERIES, _NEIGHBOUR_COUNT = 3000, 500, 5
MAX_BLEND_PACKETS = 4000  # consecutive validation packets


class WalkingRobust(Classifier):
    """A classifier whose belief covers the grid cells that the survey's walks crossed.

    The setting `without` ablates "phase", "link-products" (the phase between antennas) or
    "networks", which leaves a uniform belief. This model has no field to ablate.
    """

    defaults: ClassVar[Settings] = {
        "batch_size": 256,
        "learning_rate": 0.005,
        "epochs": 8,
        "weight_decay": 0.3,
        "without": "",
    }
    decoders = ("median",)

    def fit(self, train: Survey, validation: Survey, run: TrainingRun) -> History:
        from indoorlab.csi.models.robust.walking.training import CellTrainer

        self._fit_grid(train)
        if "phase_order" not in self.arrays:
            self.arrays["phase_order"] = np.array([self._select_phase_order(train, validation)])
        feature_parts = self._compute_feature_parts(train.packets.csi[:1], 1)
        self.arrays["feature_counts"] = np.array([part.shape[2] for part in feature_parts])
        self.arrays["speed_m_per_row"] = np.array([averaging.estimate_speed(train)])
        features = self.compute_features(train.packets)
        wideband_features = features[..., : self.feature_counts[0]].reshape(len(features), -1)
        positions = label_alignment.align_labels(train, wideband_features)
        trainer = CellTrainer(
            positions, self.arrays["cells"], self.point_spacing, self.settings, run
        )
        packet_network, history = trainer.train_network(
            features, _PACKET_PASSES, _EXCHANGE_RADIUS_M, self._build_scorer(validation)
        )
        averages = [
            averaging.FeatureAverager(*self.feature_counts).update_averages(
                features[rows], self.speed_m_per_row * row_steps
            )
            for rows, row_steps in averaging.iter_capture_steps(train.packets)
        ]
        sequence_network, _ = trainer.train_network(
            np.concatenate(averages), _SEQUENCE_PASSES, _EXCHANGE_RADIUS_M
        )
        self.arrays |= add_prefix("packet", packet_network.arrays)
        self.arrays |= add_prefix("sequence", sequence_network.arrays)

        if len(validation.packets):
            blend_parameters = fit_blend(self, validation[:MAX_BLEND_PACKETS])
            self.arrays |= add_prefix("blend", blend_parameters.to_arrays())
        elif not extract_prefixed("blend", self.arrays):
            self.arrays |= add_prefix("blend", BlendParameters(self.speed_m_per_row).to_arrays())
        return history

    def copy_calibration(self, validated_model: Model) -> None:
        self.arrays |= add_prefix("blend", extract_prefixed("blend", validated_model.arrays))
        self.arrays["phase_order"] = validated_model.arrays["phase_order"]

    def _build_scorer(self, validation: Survey) -> Callable[[CellNetwork], float] | None:
        """Return a function that gives a network's mean error on `validation`, if there is any."""
        if not len(validation.packets):
            return None
        rows = subsample_evenly(np.arange(len(validation.packets)), MAX_VALIDATION_PACKETS)
        features = self.compute_features(validation.packets[rows])

        def compute_mean_error(network: CellNetwork) -> float:
            positions = self.candidates.decode_belief(network.predict_belief(features), "centroid")
            return float(np.linalg.norm(positions - validation.positions[rows], axis=1).mean())

        return compute_mean_error

    def _fit_grid(self, train: Survey) -> None:
        cell_size_m = train.cell_size_m / _CELLS_PER_SURVEY_CELL
        while (
            len(cells := np.unique(snap_to_cells(train.positions, cell_size_m), axis=0)) > MAX_CELLS
        ):
            cell_size_m *= _CELL_GROWTH_FACTOR
        self.arrays |= {"cells": cells, "cell_size_m": np.array([cell_size_m])}

    def _select_phase_order(self, train: Survey, validation: Survey) -> int:
        """Return the phase order whose wideband features best locate `validation`.

        A card's offsets between antennas may be fixed, or may change with each packet or restart.
        """
        if self.settings["without"] == "link-products":
            return 0
        antenna_count = self.layout.link_count // self.layout.transmitter_count
        antenna_count //= self.layout.stream_count
        if antenna_count < 2 or not self.layout.has_phase or not len(validation.packets):
            return 1
        references = train[subsample_evenly(np.arange(len(train.packets)), _MAX_REFERENCES)]
        queries = validation[subsample_evenly(np.arange(len(validation.packets)), _MAX_QUERIES)]
        neighbour_count = min(_NEIGHBOUR_COUNT, len(references.packets))

        def compute_neighbour_error(phase_order: int) -> float:
            reference_rows, query_rows = (
                self._compute_feature_parts(survey.packets.csi, phase_order)[0].reshape(
                    len(survey.packets), -1
                )
                for survey in (references, queries)
            )
            dissimilarity = (reference_rows**2).sum(axis=1) / 2 - query_rows @ reference_rows.T
            indices = dissimilarity.argpartition(neighbour_count - 1)[:, :neighbour_count]
            residuals = references.positions[indices].mean(axis=1) - queries.positions
            return float(np.linalg.norm(residuals, axis=1).mean())

        return min(PHASE_ORDERS, key=compute_neighbour_error)

    def compute_features(self, packets: Packets) -> np.ndarray:
        """Return the (packets, transmitters, features) inputs, the wideband features first."""
        chunk_size = max(1, _CHUNK_VALUES // packets.csi[0].size)
        phase_order = int(self.arrays["phase_order"][0])
        chunks = (
            self._compute_feature_parts(packets.csi[start : start + chunk_size], phase_order)
            for start in range(0, len(packets), chunk_size)
        )
        return np.concatenate([np.concatenate(parts, axis=2) for parts in chunks])

    def _compute_feature_parts(
        self, csi: np.ndarray, phase_order: int
    ) -> tuple[np.ndarray, np.ndarray]:
        if self.settings["without"] == "phase":
            amplitude_layout = replace(self.layout, has_phase=False)
            return compute_feature_parts(np.abs(csi), amplitude_layout, phase_order)
        return compute_feature_parts(csi, self.layout, phase_order)

    def predict_raw(self, packets: Packets) -> np.ndarray:
        belief = self.packet_network.predict_belief(self.compute_features(packets))
        if self.settings["without"] == "networks":
            belief[:] = 1 / belief.shape[1]
        return belief

    def decode_predictions(self, raw_predictions: np.ndarray, decoder: str) -> Estimate:
        """Decode to the belief's geometric median, by Weiszfeld's algorithm from its mean."""
        cells, smoothing_m = self._cell_offsets, np.float32(self.point_spacing / 2)
        position = raw_predictions @ cells
        for _ in range(_MEDIAN_ITERATIONS):
            weights = raw_predictions / (np.abs(position[:, None] - cells) + smoothing_m)
            position = weights @ cells / weights.sum(axis=1)
        expected_error = np.vecdot(raw_predictions, np.abs(position[:, None] - cells))
        xy = self.arrays["cells"][0] + np.column_stack([position.real, position.imag])
        return Estimate(xy, _RADIUS_PER_ERROR * expected_error.astype(float), raw_predictions)

    @cached_property
    def _cell_offsets(self) -> np.ndarray:
        """The cells' offsets from the first, as complex64, whose distances are fast to compute."""
        return ((self.arrays["cells"] - self.arrays["cells"][0]) @ [1, 1j]).astype(np.complex64)

    @cached_property
    def packet_network(self) -> CellNetwork:
        return CellNetwork(extract_prefixed("packet", self.arrays))

    @cached_property
    def sequence_network(self) -> CellNetwork:
        return CellNetwork(extract_prefixed("sequence", self.arrays))

    @cached_property
    def candidates(self) -> CandidatePositions:
        return CandidatePositions(self.arrays["cells"])

    @cached_property
    def point_spacing(self) -> float:
        """The side of a grid cell, in metres."""
        return float(self.arrays["cell_size_m"][0])

    @cached_property
    def blend_parameters(self) -> BlendParameters:
        return BlendParameters.from_arrays(extract_prefixed("blend", self.arrays))

    @property
    def feature_counts(self) -> list[int]:
        """The counts of wideband and of per-delay features for each transmitter."""
        return self.arrays["feature_counts"].tolist()

    @property
    def speed_m_per_row(self) -> float:
        """The survey's median distance between consecutive packets."""
        return float(self.arrays["speed_m_per_row"][0])

    def count_parameters(self) -> int:
        return self.packet_network.count_parameters()
