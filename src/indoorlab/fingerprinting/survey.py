"""The interfaces of a signal's data. A sample is one CSI packet or one RSSI scan."""

from typing import Any, Protocol, Self

import numpy as np


class Layout(Protocol):
    """The properties that all samples of a survey and its model share."""

    def to_dict(self) -> dict[str, Any]:
        """Return the fields under the keys of the saved-model format."""


class Samples(Protocol):
    """A sequence of samples without positions."""

    @property
    def layout(self) -> Layout: ...

    def __len__(self) -> int: ...

    def __getitem__(self, rows: np.ndarray | slice) -> Self: ...


class Survey(Protocol):
    """Samples labelled with their positions. `Model.get_samples` returns the samples."""

    @property
    def positions(self) -> np.ndarray:
        """The position of each sample in metres, (samples, 2)."""

    @property
    def points(self) -> np.ndarray:
        """The distinct reference points in metres, (points, 2)."""

    def __getitem__(self, rows: np.ndarray | slice) -> Self: ...


def compute_shared_point_mask(train: Survey, query: Survey) -> np.ndarray:
    """Return a mask of the samples of `query` whose position also occurs in `train`."""
    train_points, query_points = (survey.positions @ [1, 1j] for survey in (train, query))
    return np.isin(query_points, train_points)
