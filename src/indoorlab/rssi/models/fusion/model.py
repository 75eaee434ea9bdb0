"""The default RSSI model: three experts score candidate locations, and their scores are pooled."""

import math
from functools import cached_property
from typing import ClassVar

import numpy as np

from indoorlab.core.serialization import add_prefix, extract_prefixed
from indoorlab.fingerprinting.inference.decoding import COVERAGE
from indoorlab.fingerprinting.inference.estimate import Estimate
from indoorlab.fingerprinting.models.base import History, Settings, TrainingRun
from indoorlab.rssi.model import Model
from indoorlab.rssi.models.fingerprint_index import FingerprintIndex
from indoorlab.rssi.models.fusion.decoder import Decoder
from indoorlab.rssi.models.fusion.radio_map import RadioMap
from indoorlab.rssi.models.fusion.residual_map import ResidualMap
from indoorlab.rssi.models.fusion.shortlists import (
    COLUMN_COUNT,
    LOG_DISTANCE,
    READING_COUNT,
    SCORES,
)
from indoorlab.rssi.models.levels import (
    MAX_LEVEL_DB,
    estimate_noise_floor,
    normalise_levels,
    to_levels,
)
from indoorlab.rssi.models.locations import (
    average_rows,
    get_locations,
    label_limited_cells,
)
from indoorlab.rssi.models.perceptron import Perceptron
from indoorlab.rssi.scans import Scans, Survey

MAX_REFERENCES = 10_000
MAX_FINGERPRINTS = 30_000  # approximate, since every reference point keeps one
MAX_CELLS = 1200  # The radio map's cost is cubic in this.
PRESELECTION_SIZE = 384  # candidates that the radio map scores
SHORTLIST_SIZE = 128
_MIN_DISTANCE, _UNRELATED_DISTANCE = 0.01, 0.9  # Sorensen distances
_PADDING_SCORE = -1e4
_SELECTION_WEIGHTS = np.array([1.0, 1.6, 0.4])  # of each expert's score


class Fusion(Model):
    """A radio map, nearest neighbours and a classifier. docs/rssi-methods.md describes them.

    A raw prediction is a flattened shortlist of candidates. It includes their locations, so the
    predictions of models from different folds can be pooled for `fit_decoder`.
    """

    defaults: ClassVar[Settings] = {"epochs": 40}
    decoders = ("median",)

    def fit(self, train: Survey, validation: Survey, run: TrainingRun) -> History:
        # These import scipy, which prediction does not need.
        from indoorlab.rssi.models.cell_classifier import fit_classifier
        from indoorlab.rssi.models.fusion.candidates import select_candidate_pairs
        from indoorlab.rssi.models.fusion.map_fitting import fit_maps

        noise_floor_dbm = estimate_noise_floor(train.scans.rssi)
        columns = np.flatnonzero(~np.isnan(train.scans.rssi).all(axis=0))
        levels = to_levels(train.scans.rssi.take(columns, axis=1), noise_floor_dbm)
        locations = get_locations(train)
        reference_indices = label_limited_cells(locations, MAX_REFERENCES)
        references = average_rows(locations, reference_indices)
        reference_cells = label_limited_cells(references, MAX_CELLS)
        cell_indices = reference_cells[reference_indices]
        cells = average_rows(references, reference_cells)
        pairs = select_candidate_pairs(references)
        candidates = references[pairs].mean(axis=1)

        fingerprint_rows, reference_starts = _select_fingerprints(reference_indices)
        fingerprints = _to_fingerprints(levels[fingerprint_rows])
        radio_map, residual_map = fit_maps(levels, cell_indices, cells, candidates)
        classifier = fit_classifier(levels, cell_indices, cells, self.settings["epochs"], run.seed)
        self.arrays |= {
            "noise_floor_dbm": noise_floor_dbm,
            "columns": columns,
            "candidates": candidates,
            "reference_starts": reference_starts,
            "reference_pairs": pairs.T.copy(),
            "cell_pairs": reference_cells[pairs.T.copy()],
            **add_prefix("index", FingerprintIndex.from_fingerprints(fingerprints).to_arrays()),
            **add_prefix("radio_map", radio_map.to_arrays()),
            **add_prefix("residual_map", residual_map.to_arrays()),
            **add_prefix("classifier", classifier.to_arrays()),
        }
        return []

    @cached_property
    def _experts(self) -> tuple[RadioMap, FingerprintIndex, Perceptron]:
        return (
            RadioMap.from_arrays(extract_prefixed("radio_map", self.arrays)),
            FingerprintIndex.from_arrays(extract_prefixed("index", self.arrays)),
            Perceptron.from_arrays(extract_prefixed("classifier", self.arrays)),
        )

    @cached_property
    def _residual_map(self) -> ResidualMap:
        return ResidualMap.from_arrays(extract_prefixed("residual_map", self.arrays))

    def predict_raw(self, scans: Scans, /) -> np.ndarray:
        rssi = scans.rssi.take(self.arrays["columns"], axis=1)
        levels = to_levels(rssi, self.arrays["noise_floor_dbm"])
        radio_map, index, classifier = self._experts
        cell_logits = classifier.compute_outputs(normalise_levels(levels))
        shortlists = np.empty((len(scans), SHORTLIST_SIZE, COLUMN_COUNT))
        for row, query in enumerate(_to_fingerprints(levels)):
            distances = np.minimum.reduceat(
                index.compute_sorensen_distances(query), self.arrays["reference_starts"]
            )
            log_distances = np.log(distances + _MIN_DISTANCE)
            neighbour_scores = -log_distances[self.arrays["reference_pairs"]].mean(axis=0)
            classifier_scores = cell_logits[row][self.arrays["cell_pairs"]].mean(axis=0)
            scores = np.column_stack([neighbour_scores, classifier_scores])
            indices = _find_largest(scores @ _SELECTION_WEIGHTS[1:], PRESELECTION_SIZE)
            map_scores = radio_map.score_candidates(levels[row], indices)
            scores = np.column_stack([map_scores, scores[indices]])
            ranks = np.argsort(scores @ -_SELECTION_WEIGHTS, kind="stable")[:SHORTLIST_SIZE]
            residual_scores = self._residual_map.score_candidates(levels[row], indices[ranks])
            shortlist = shortlists[row]
            shortlist[:, :4] = self.arrays["candidates"][np.resize(indices[ranks], SHORTLIST_SIZE)]
            shortlist[: len(ranks), SCORES] = np.hstack([scores[ranks], residual_scores])
            shortlist[len(ranks) :, SCORES] = _PADDING_SCORE
            shortlist[:, LOG_DISTANCE] = log_distances.min()
            shortlist[:, READING_COUNT] = np.count_nonzero(query)
        return shortlists.reshape(len(scans), SHORTLIST_SIZE * COLUMN_COUNT)

    def decode_predictions(self, raw_predictions: np.ndarray, decoder: str) -> Estimate:
        arrays = extract_prefixed("decoder", self.arrays)
        fitted_decoder = Decoder.from_arrays(arrays) if arrays else Decoder()
        shortlists = _to_shortlists(raw_predictions)
        estimate = fitted_decoder.decode_shortlists(shortlists)
        # A scan that resembles no fingerprint could be anywhere, and not only in its shortlist.
        for row in np.flatnonzero(shortlists[:, 0, LOG_DISTANCE] > np.log(_UNRELATED_DISTANCE)):
            distances_m = np.linalg.norm(self.points - estimate.position[row], axis=1)
            estimate.radius[row] = max(estimate.radius[row], np.quantile(distances_m, COVERAGE))
        return estimate

    def fit_decoder(self, raw_predictions: np.ndarray, true_positions: np.ndarray) -> None:
        """Fit the experts' weights and the radius to the `raw_predictions` of held-out scans."""
        decoder = Decoder.fit(_to_shortlists(raw_predictions), true_positions)
        self.arrays |= add_prefix("decoder", decoder.to_arrays())

    def copy_calibration(self, validated_model: Fusion) -> None:
        self.arrays |= add_prefix("decoder", extract_prefixed("decoder", validated_model.arrays))

    def count_parameters(self) -> int:
        return self._experts[2].count_parameters()


def _select_fingerprints(reference_indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows to index, sorted by reference point, and where each point's rows start."""
    rows = reference_indices.argsort(kind="stable")
    sorted_indices = reference_indices[rows]
    ranks = np.arange(len(rows)) - np.searchsorted(sorted_indices, sorted_indices)
    keep_mask = ranks % math.ceil(len(rows) / MAX_FINGERPRINTS) == 0
    return rows[keep_mask], np.flatnonzero(ranks[keep_mask] == 0)


def _to_fingerprints(levels: np.ndarray) -> np.ndarray:
    """Return `levels` to the power 2.5, so that the strong readings dominate a distance.

    Each scan is divided by the square root of its total, which halves the effect of gain.
    """
    fractions = levels / MAX_LEVEL_DB
    powers = np.square(fractions) * np.sqrt(fractions)
    return powers / np.sqrt(powers.sum(axis=1, keepdims=True) + 1e-12)


def _find_largest(values: np.ndarray, count: int) -> np.ndarray:
    """Return the indices of the `count` largest `values`, or of all if there are fewer, sorted."""
    if len(values) <= count:
        return np.arange(len(values))
    return np.sort(np.argpartition(values, -count)[-count:])


def _to_shortlists(raw_predictions: np.ndarray) -> np.ndarray:
    return raw_predictions.reshape(-1, SHORTLIST_SIZE, COLUMN_COUNT)
