"""The files of an official split. The test locations are in a file that no model's job reads."""

from dataclasses import dataclass

import numpy as np

from indoorlab.core.files import StrPath
from indoorlab.core.serialization import Arrays, read_arrays, write_arrays
from indoorlab.rssi.models.locations import compute_neighbour_distance, get_locations
from indoorlab.rssi.scans import Layout, Scans, Survey

_INPUTS_FILE_TYPE, _TRUTH_FILE_TYPE = "RSSI dataset", "RSSI ground truth"


@dataclass(frozen=True)
class ModelInputs:
    """The training survey, and the test scans without their locations."""

    train: Survey
    test_scans: Scans
    test_phones: np.ndarray | None  # integer codes, which need not match those of `train`

    def save(self, path: StrPath) -> None:
        arrays = {
            "rssi": self.train.scans.rssi,
            "positions": self.train.positions,
            "floors": self.train.floors,
            "buildings": self.train.buildings,
            "users": self.train.users,
            "phones": self.train.phones,
            "times_s": self.train.times_s,
            "test_rssi": self.test_scans.rssi,
            "test_phones": self.test_phones,
        }
        write_arrays(path, _INPUTS_FILE_TYPE, self.test_scans.layout.to_dict(), _drop_none(arrays))

    @classmethod
    def load(cls, path: StrPath) -> ModelInputs:
        header, arrays = read_arrays(path, _INPUTS_FILE_TYPE)
        layout = Layout.from_dict(header)
        train = Survey(
            Scans(layout, arrays["rssi"]),
            arrays["positions"],
            arrays["floors"],
            arrays["buildings"],
            users=arrays.get("users"),
            phones=arrays.get("phones"),
            times_s=arrays.get("times_s"),
        )
        return cls(train, Scans(layout, arrays["test_rssi"]), arrays.get("test_phones"))


@dataclass(frozen=True)
class GroundTruth:
    """The locations and phones of the test scans, with the dimensions of the training survey."""

    locations: np.ndarray  # (scans, 4): x_m, y_m, floor and building
    phones: np.ndarray | None
    facts: dict[str, float]

    def save(self, path: StrPath) -> None:
        arrays = {"locations": self.locations, "phones": self.phones}
        write_arrays(path, _TRUTH_FILE_TYPE, self.facts, _drop_none(arrays))

    @classmethod
    def load(cls, path: StrPath) -> GroundTruth:
        facts, arrays = read_arrays(path, _TRUTH_FILE_TYPE)
        return cls(arrays["locations"], arrays.get("phones"), facts)


def separate_truth(train: Survey, test: Survey) -> tuple[ModelInputs, GroundTruth]:
    """Divide a split into what the models may read, and what only scoring may read."""
    points = np.unique(get_locations(train), axis=0)
    facts = {
        "spacing_m": compute_neighbour_distance(points),
        "floors": float(len(np.unique(points[:, 2:], axis=0))),
    }
    truth = GroundTruth(get_locations(test), test.phones, facts)
    return ModelInputs(train, test.scans, test.phones), truth


def _drop_none(arrays: dict[str, np.ndarray | None]) -> Arrays:
    return {name: array for name, array in arrays.items() if array is not None}
