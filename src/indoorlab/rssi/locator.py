"""The locator for RSSI scans, and the configuration that fits one."""

from dataclasses import dataclass, field
from typing import Any

from indoorlab.core.serialization import Arrays
from indoorlab.fingerprinting.inference import locator
from indoorlab.fingerprinting.model_selection import fitting
from indoorlab.rssi.labels import SiteLabels
from indoorlab.rssi.model import Model
from indoorlab.rssi.models import REGISTRY
from indoorlab.rssi.scans import Layout, Scans

FILE_TYPE = "RSSI model"


@dataclass
class Locator(locator.Locator[Model, Scans]):
    """A fitted RSSI model with its decoder, radius calibration and training report."""

    file_type = FILE_TYPE
    registry = REGISTRY

    labels: SiteLabels = field(default_factory=SiteLabels)  # of the training table

    @classmethod
    def deserialize_layout(cls, header: dict[str, Any], format_version: int) -> Layout:
        return Layout.from_dict(header["layout"])

    def serialize_signal_fields(self) -> tuple[dict[str, Any], Arrays]:
        return {"labels": self.labels.to_dict()}, {}

    @classmethod
    def deserialize_signal_fields(cls, header: dict[str, Any], arrays: Arrays) -> dict[str, Any]:
        return {"labels": SiteLabels.from_dict(header["labels"])}


class ModelConfig(fitting.ModelConfig[Model, Locator]):
    """An RSSI model's name or `FILE.py:CLASS`, with its fixed and its tuned settings."""

    @property
    def locator_type(self) -> type[Locator]:
        return Locator
