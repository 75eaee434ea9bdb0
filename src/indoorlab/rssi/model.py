"""The base class of RSSI models, which estimate a position, a floor and a building per scan."""

from indoorlab.fingerprinting.models import base
from indoorlab.rssi.scans import Layout, Scans, Survey


class Model(base.Model[Layout, Scans, Survey]):
    """A fingerprinting model whose samples are RSSI scans.

    `decode_predictions` must set the estimate's `floor` and `building` to values of the training
    survey. `predict_raw` must accept a scan in which no access point is detected.
    """

    @staticmethod
    def get_samples(survey: Survey) -> Scans:
        return survey.scans
