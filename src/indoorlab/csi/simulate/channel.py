"""A geometric multipath channel: the direct path, image sources and point scatterers."""

from itertools import product

import numpy as np

from indoorlab.csi.readers.capture import ASSUMED_CENTRE_HZ, SUBCARRIER_SPACING_HZ
from indoorlab.csi.readers.intel import SUBCARRIERS_40
from indoorlab.csi.simulate.scenes import Scene

LIGHT_SPEED_M_PER_S = 299_792_458.0
WAVELENGTH_M = LIGHT_SPEED_M_PER_S / ASSUMED_CENTRE_HZ
REFLECTION_COEFFICIENT = -0.7
MAX_REFLECTION_ORDER = 4
_WAVENUMBERS = (
    2 * np.pi * (ASSUMED_CENTRE_HZ + SUBCARRIERS_40 * SUBCARRIER_SPACING_HZ) / LIGHT_SPEED_M_PER_S
)
_ANTENNA_OFFSETS_M = np.array([[-1, 0], [0, 0], [1, 0]]) * WAVELENGTH_M / 2


def compute_room_response(
    scene: Scene, transmitter: np.ndarray, receiver: np.ndarray
) -> np.ndarray:
    """Return the complex (antennas, subcarriers) response of the empty room of `scene`.

    It uses the image-source method. `transmitter` and `receiver` are `(x, y)` in metres.
    """
    orders = np.array(
        [
            order
            for order in product(range(-MAX_REFLECTION_ORDER, MAX_REFLECTION_ORDER + 1), repeat=2)
            if abs(order[0]) + abs(order[1]) <= MAX_REFLECTION_ORDER
        ]
    )
    image_sources = orders * scene.size + np.where(
        orders % 2, scene.size - transmitter, transmitter
    )
    path_lengths = np.linalg.norm(image_sources - (receiver + _ANTENNA_OFFSETS_M)[:, None], axis=2)
    # Every reflected path has the same wall loss as the direct path.
    transmission = _compute_transmission(scene, transmitter[None], receiver)
    gains = transmission * REFLECTION_COEFFICIENT ** np.abs(orders).sum(axis=1) / path_lengths
    return _compute_path_responses(gains, path_lengths).sum(axis=0)


def compute_scatter_response(
    scene: Scene,
    transmitter: np.ndarray,
    receiver: np.ndarray,
    scatterers: np.ndarray,
    size_m: float,
) -> np.ndarray:
    """Return the complex (scatterers, antennas, subcarriers) response, by the radar equation.

    Args:
        scene: The room, whose walls attenuate the paths.
        transmitter: Its `(x, y)` in metres.
        receiver: The `(x, y)` of the middle antenna in metres.
        scatterers: Their positions, (scatterers, 2), in metres.
        size_m: The effective size of a scatterer, which scales its amplitude.
    """
    incident_lengths = np.linalg.norm(scatterers - transmitter, axis=1)
    scattered_lengths = np.linalg.norm(
        scatterers - (receiver + _ANTENNA_OFFSETS_M)[:, None], axis=2
    )
    incident_transmission = _compute_transmission(scene, scatterers, transmitter)
    transmission = incident_transmission * _compute_transmission(scene, scatterers, receiver)
    return _compute_path_responses(
        transmission * size_m / ((incident_lengths + 0.5) * (scattered_lengths + 0.5)),
        incident_lengths + scattered_lengths,
    )


def _compute_path_responses(gains: np.ndarray, path_lengths: np.ndarray) -> np.ndarray:
    """Return (paths, antennas, subcarriers) responses from (antennas, paths) gains and lengths."""
    return gains.T[..., None] * np.exp(-1j * path_lengths.T[..., None] * _WAVENUMBERS)


def _compute_transmission(scene: Scene, sources: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Return the amplitude gain through the walls between each of `sources` and `target`."""
    loss_db = np.zeros(len(sources))
    for wall in scene.walls:
        is_target_below = target[wall.axis] < wall.offset_m
        crossing_mask = (sources[:, wall.axis] < wall.offset_m) != is_target_below
        within_wall_mask = np.maximum(sources[:, 1 - wall.axis], target[1 - wall.axis]) < wall.end_m
        loss_db += wall.loss_db * (crossing_mask & within_wall_mask)
    return 10 ** (-loss_db / 20)
