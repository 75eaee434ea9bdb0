"""The locator for CSI packets."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from indoorlab.core.serialization import Arrays, add_prefix, extract_prefixed
from indoorlab.csi.data.packets import Layout, Packets
from indoorlab.csi.inference.imputation import TransmitterImputer
from indoorlab.csi.inference.outlier_detection import OutlierDetector
from indoorlab.csi.models import REGISTRY
from indoorlab.csi.models.base import Model
from indoorlab.csi.readers.capture import ReadOptions
from indoorlab.fingerprinting.inference import locator
from indoorlab.fingerprinting.inference.estimate import Estimate

FILE_TYPE = "CSI model"


@dataclass
class Locator(locator.Locator[Model, Packets]):
    """A fitted CSI model with its decoder, radius calibration and training report."""

    file_type = FILE_TYPE
    registry = REGISTRY

    options: ReadOptions = field(default_factory=ReadOptions)  # of the training captures
    # `train` sets these two, for captures that differ from the survey's. Format version 1 has
    # neither.
    outlier_detector: OutlierDetector | None = None
    imputer: TransmitterImputer | None = None  # only with several transmitters

    def estimate_pooled_position(self, packets: Packets) -> Estimate:
        """Return a one-row estimate for `packets` that were all recorded at one position."""
        raw_predictions = np.vstack(list(self.iter_raw_predictions(packets)))
        return self.decode_predictions(self.model.pool_predictions(raw_predictions)[None])

    @classmethod
    def deserialize_layout(cls, header: dict[str, Any], format_version: int) -> Layout:
        if format_version == 1:
            return Layout.from_version_1_dict(header["layout"], header["transmitters"])
        return Layout.from_dict(header["layout"])

    def serialize_signal_fields(self) -> tuple[dict[str, Any], Arrays]:
        arrays: Arrays = {}
        if self.outlier_detector:
            arrays |= add_prefix("familiarity", self.outlier_detector.to_arrays())
        if self.imputer:
            arrays |= add_prefix("stand_ins", self.imputer.to_arrays())
        return {"options": self.options.to_dict()}, arrays

    @classmethod
    def deserialize_signal_fields(cls, header: dict[str, Any], arrays: Arrays) -> dict[str, Any]:
        detector_arrays = extract_prefixed("familiarity", arrays)
        imputer_arrays = extract_prefixed("stand_ins", arrays)
        detector = OutlierDetector.from_arrays(detector_arrays) if detector_arrays else None
        return {
            "options": ReadOptions.from_dict(header["options"]),
            "outlier_detector": detector,
            "imputer": TransmitterImputer.from_arrays(imputer_arrays) if imputer_arrays else None,
        }
