"""Rasters over a floor, including its signed distance field."""

import math
from dataclasses import dataclass

import numpy as np
import shapely
from scipy.ndimage import distance_transform_edt

from indoorlab.traces.maps.floor_plan import FloorPlan

MAX_CELLS = 4_000_000  # a square kilometre in 0.5 m cells, which needs about 300 MB to process
CLEARANCE_CELL_SIZE_M = 0.5
_CLEARANCE_MARGIN_M = 6.0
SURVEY_MARGIN_M = 100.0  # an oversized plan is cropped to this margin around the waypoints


@dataclass(frozen=True)
class Raster:
    """Values on a regular grid. The methods take positions `xy` of shape (..., 2), in metres."""

    origin: np.ndarray  # (2,): the centre of cell (0, 0), in metres
    cell_size: float  # in metres
    values: np.ndarray  # (x, y, ...)

    @property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The lower and upper bounds for which `build_grid` returns this raster's cells."""
        return self.origin, self.origin + self.cell_size * (np.array(self.values.shape[:2]) - 2)

    def to_cell_indices(self, xy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the x and y indices of the cells nearest to `xy`, clipped to the grid."""
        # Python floats preserve the dtype of `xy`.
        west, south = (self.origin - self.cell_size / 2).tolist()
        x = ((xy[..., 0] - west) / self.cell_size).astype(int)
        y = ((xy[..., 1] - south) / self.cell_size).astype(int)
        return x.clip(0, self.values.shape[0] - 1), y.clip(0, self.values.shape[1] - 1)

    def sample_nearest(self, xy: np.ndarray) -> np.ndarray:
        """Return the values of the cells nearest to `xy`."""
        return self.take_values(self.to_flat_indices(xy))

    def to_flat_indices(self, xy: np.ndarray) -> np.ndarray:
        """Return the flat indices of the cells nearest to `xy`, for any raster on this grid."""
        x, y = self.to_cell_indices(xy)
        return x * self.values.shape[1] + y

    def take_values(self, flat_indices: np.ndarray) -> np.ndarray:
        """Return the values at `flat_indices`, which is a result of `to_flat_indices`."""
        return self.values.reshape(-1, *self.values.shape[2:]).take(flat_indices, axis=0)

    def get_bilinear_terms(self, xy: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """Return (values, bilinear weights) for each of the four cells around the points `xy`."""
        max_index = np.array(self.values.shape[:2]) - 1
        grid_xy = np.moveaxis(
            ((xy - self.origin) / self.cell_size).clip(0, max_index - 1e-6), -1, 0
        )
        (x, y), (x_fraction, y_fraction) = grid_xy.astype(int), grid_xy % 1
        return [
            (self.values[x + dx, y + dy], x_weight * y_weight)
            for dx, x_weight in enumerate((1 - x_fraction, x_fraction))
            for dy, y_weight in enumerate((1 - y_fraction, y_fraction))
        ]


def build_grid(lower_bound: np.ndarray, upper_bound: np.ndarray, cell_size: float) -> np.ndarray:
    """Return the multiples of `cell_size` that cover a bounding box, as shape (x, y, 2)."""
    axes = [
        np.arange(start // cell_size, stop // cell_size + 2) * cell_size
        for start, stop in zip(lower_bound, upper_bound, strict=True)
    ]
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)


def choose_cell_size(
    lower_bound: np.ndarray, upper_bound: np.ndarray, min_cell_size: float
) -> float:
    """Return the smallest multiple of `min_cell_size` that covers a box's area in `MAX_CELLS`.

    The bounds come from user data, so this limits a raster's memory.
    """
    return min_cell_size * max(
        1, math.ceil((np.prod(upper_bound - lower_bound) / MAX_CELLS) ** 0.5 / min_cell_size)
    )


def compute_clearance(plan: FloorPlan, waypoints: np.ndarray) -> Raster:
    """Return the signed distance to the nearest wall, in metres, which is negative inside shops.

    Cells that contain one of the surveyed `waypoints` (waypoints, 2) count as walkable.
    """
    bounds = np.vstack([np.reshape(plan.outline.bounds, (2, 2)), waypoints])
    lower_bound = bounds.min(axis=0) - _CLEARANCE_MARGIN_M
    upper_bound = bounds.max(axis=0) + _CLEARANCE_MARGIN_M
    if choose_cell_size(lower_bound, upper_bound, CLEARANCE_CELL_SIZE_M) > CLEARANCE_CELL_SIZE_M:
        lower_bound = np.maximum(lower_bound, waypoints.min(axis=0) - SURVEY_MARGIN_M)
        upper_bound = np.minimum(upper_bound, waypoints.max(axis=0) + SURVEY_MARGIN_M)
    cell_size = choose_cell_size(lower_bound, upper_bound, CLEARANCE_CELL_SIZE_M)
    cells = build_grid(lower_bound, upper_bound, cell_size)
    walkable_mask = shapely.contains_xy(plan.corridors, cells[..., 0], cells[..., 1])
    walkable_mask[Raster(cells[0, 0], cell_size, walkable_mask).to_cell_indices(waypoints)] = True
    signed_distance = (
        distance_transform_edt(walkable_mask) - distance_transform_edt(~walkable_mask)
    ) * cell_size
    return Raster(cells[0, 0].copy(), cell_size, signed_distance.astype(np.float32))
