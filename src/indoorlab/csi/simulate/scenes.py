"""The two scenes of the MHSA-EC paper. Values that the paper omits are assumptions."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Wall:
    """A partition at `x = offset_m` if `axis` is 0, or at `y = offset_m` if it is 1.

    It extends from 0 to `end_m` along the other axis.
    """

    axis: int
    offset_m: float
    end_m: float
    loss_db: float
    label: str


@dataclass(frozen=True)
class Scene:
    """A rectangular room with its transmitters and reference points, all in metres."""

    size: tuple[float, float]
    walls: tuple[Wall, ...]
    transmitters: np.ndarray
    points: np.ndarray
    unsurveyed_points: np.ndarray  # recorded in the test session only
    furniture_count: int
    person_count: int
    seed: int


def _build_grid(x: float, column_count: int, y: float, row_count: int, step_m: float) -> np.ndarray:
    return np.array(
        [(x + i * step_m, y + j * step_m) for j in range(row_count) for i in range(column_count)]
    ).round(3)


SCENES = {
    "sim-lab": Scene(
        size=(5.0, 4.0),
        walls=(),
        transmitters=np.array([[0.43, 0.37]]),
        points=_build_grid(1.5, 5, 1.25, 4, 0.5),
        unsurveyed_points=_build_grid(1.75, 4, 1.5, 3, 0.5),
        furniture_count=20,
        person_count=2,
        seed=1,
    ),
    "sim-office": Scene(
        size=(18.2, 8.4),
        walls=(Wall(1, 4.4, 16.4, 2.0, "glass"), Wall(0, 16.4, 8.4, 6.0, "corridor wall")),
        transmitters=np.array([[0.53, 0.47], [15.83, 0.61], [0.67, 7.93], [15.71, 7.87]]),
        points=np.vstack(
            [
                _build_grid(1.0, 13, 1.6, 2, 1.2),
                _build_grid(1.0, 13, 5.8, 2, 1.2),
                _build_grid(17.3, 1, 0.6, 7, 1.2),
            ]
        ),
        unsurveyed_points=np.vstack(
            [_build_grid(1.6, 12, 2.2, 1, 1.2), _build_grid(1.6, 12, 6.4, 1, 1.2)]
        ),
        furniture_count=50,
        person_count=5,
        seed=2,
    ),
}
