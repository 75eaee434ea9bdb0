"""The centroid baseline, which gives the error of a model that ignores the signal."""

import numpy as np

from indoorlab.csi.data.packets import Packets, Survey
from indoorlab.csi.models.base import Classifier, History, TrainingRun


class Centroid(Classifier):
    """A classifier with a uniform belief, which decodes to the mean of the reference points."""

    decoders = ("centroid",)

    def fit(self, train: Survey, validation: Survey, run: TrainingRun) -> History:
        return []

    def predict_raw(self, packets: Packets) -> np.ndarray:
        return np.full((len(packets), len(self.points)), 1 / len(self.points))
