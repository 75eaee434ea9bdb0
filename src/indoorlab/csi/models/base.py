"""The base classes of CSI models, which estimate a position from each packet."""

from abc import abstractmethod
from functools import cached_property
from typing import ClassVar

import numpy as np

from indoorlab.csi.data.packets import Layout, Packets, Survey
from indoorlab.fingerprinting.inference import decoding
from indoorlab.fingerprinting.inference.estimate import Estimate
from indoorlab.fingerprinting.models import base
from indoorlab.fingerprinting.models.base import History, Settings, TrainingRun
from indoorlab.fingerprinting.survey import compute_shared_point_mask

__all__ = ["Classifier", "History", "Model", "Settings", "TrainingRun", "compute_shared_point_mask"]


class Model(base.Model[Layout, Packets, Survey]):
    """A fingerprinting model whose samples are CSI packets."""

    @staticmethod
    def get_samples(survey: Survey) -> Packets:
        return survey.packets

    @abstractmethod
    def pool_predictions(self, raw_predictions: np.ndarray) -> np.ndarray:
        """Combine the rows of packets from one position into a single row."""


class Classifier(Model):
    """A model whose raw prediction is a belief: a distribution over candidate positions."""

    decoders: ClassVar[tuple[str, ...]] = ("best", "centroid")

    @cached_property
    def candidates(self) -> decoding.CandidatePositions:
        return decoding.CandidatePositions(self.points)

    def decode_predictions(self, raw_predictions: np.ndarray, decoder: str) -> Estimate:
        position = self.candidates.decode_belief(raw_predictions, decoder)
        radius = self.candidates.compute_credible_radius(raw_predictions, position)
        return Estimate(position, radius, raw_predictions)

    def pool_predictions(self, raw_predictions: np.ndarray) -> np.ndarray:
        return raw_predictions.mean(axis=0)

    def compute_labels(self, survey: Survey) -> np.ndarray:
        """Return the index of the reference point nearest to each packet of `survey`."""
        return decoding.find_nearest_indices(survey.positions, self.points)
