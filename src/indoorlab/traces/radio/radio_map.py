"""A floor's radio map, which scores scans against a grid of positions in its corridors.

A Gaussian process interpolates between the surveyed paths, also using scans from the adjacent
floors. Scans are compared with it after whitening, because one router appears as many access points
with correlated errors.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg
from scipy.ndimage import distance_transform_edt
from scipy.spatial import KDTree

from indoorlab.traces.maps.raster import Raster, build_grid
from indoorlab.traces.radio.body_shadow import apply_forward_offset
from indoorlab.traces.radio.gaussian_process import Fingerprints, GaussianProcess, normalise_rows

# Selection of the map's positions.
_CELL_SIZE_M = 2.0
_MAX_SHOP_DEPTH_M = 1.5
MAX_SURVEY_DISTANCE_M = 40
MAX_POSITIONS = 40_000  # above this the grid is made coarser, to bound memory

# Fitting a Gaussian process is cubic in the scan count, so a large survey is split into tiles.
MAX_TILE_SCANS, TILE_HALO_SCANS = 2000, 600
_FLOOR_HEIGHT_M = 5  # distance added per level of difference, when selecting a tile's scans
_POSITION_BATCH_SIZE = 2000

# Comparison of scans with the map.
_STRENGTH_POWER = 1.5  # emphasises strong transmitters, which are more informative
MAX_TRANSMITTERS = 1200
OTHER_FLOOR_WEIGHT = 0.3  # weight of other floors' scans, when selecting a tile's transmitters
COMPONENT_COUNT, MAX_SAMPLED_POSITIONS = 96, 300  # the map is smooth, so it has low rank
_WHITENED_COSINE_BOUND, _RAW_COSINE_BOUND = 1.001, 1.02  # above 1, so that scores are bounded


@dataclass(frozen=True)
class Projection:
    """The map's vectors projected onto their principal components, and scaled to unit norm."""

    basis: np.ndarray  # (transmitters, components)
    embeddings: np.ndarray  # (positions, components)
    norms: np.ndarray  # (positions,): before that scaling

    @classmethod
    def from_coordinates(cls, basis: np.ndarray, coordinates: np.ndarray) -> Projection:
        return cls(basis, normalise_rows(coordinates), np.linalg.norm(coordinates, axis=1))


@dataclass(frozen=True)
class Tile:
    """A region of a radio map that is fitted by one Gaussian process."""

    position_indices: np.ndarray  # into `RadioMap.positions`
    transmitter_indices: np.ndarray  # into the columns of a scan vector
    whitening_matrix: np.ndarray  # (transmitters, transmitters)
    whitened_projection: Projection
    raw_projection: Projection

    def compute_whitened_cosines(self, vectors: np.ndarray) -> np.ndarray:
        """Return the cosine similarities (scans, positions) of `vectors` after whitening."""
        unit_vectors = normalise_rows(self._whiten_vectors(vectors))
        return unit_vectors @ self.whitened_projection.basis @ self.whitened_projection.embeddings.T

    def compute_norm_ratios(self, vectors: np.ndarray) -> np.ndarray:
        """Return the map's whitened norms over those of `vectors`, (scans, positions).

        The ratio is 0 for a scan that has none of the tile's transmitters.
        """
        norms = np.linalg.norm(self._whiten_vectors(vectors), axis=1, keepdims=True)
        return self.whitened_projection.norms / np.where(norms > 0, norms, np.inf)

    def _whiten_vectors(self, vectors: np.ndarray) -> np.ndarray:
        observed_indices = np.flatnonzero(vectors.sum(axis=0)[self.transmitter_indices])
        observed_vectors = vectors[:, self.transmitter_indices[observed_indices]]
        return observed_vectors @ self.whitening_matrix[observed_indices]

    def compute_raw_cosines(self, vectors: np.ndarray) -> np.ndarray:
        """Return the cosine similarities (scans, positions) of `vectors` without whitening.

        Transmitters that are not in the tile lower the similarity.
        """
        unit_vectors = normalise_rows(vectors)[:, self.transmitter_indices]
        return unit_vectors @ self.raw_projection.basis @ self.raw_projection.embeddings.T


@dataclass(frozen=True)
class RadioMap:
    """The predicted fingerprints of a floor, on a grid of positions."""

    positions: np.ndarray  # (positions, 2), in metres
    position_index_raster: Raster  # the index of the position nearest to each grid cell
    tiles: list[Tile]
    forward_offset_m: float  # see `body_shadow`

    @classmethod
    def from_survey(
        cls, survey: Fingerprints, clearance: Raster, forward_offset_m: float
    ) -> RadioMap:
        """Fit a floor's radio map.

        Args:
            survey: The scans of the floor and of adjacent floors, in this floor's coordinates.
            clearance: The signed distance to the nearest wall, which determines the map's
                positions.
            forward_offset_m: The body shadow offset, by which each scan is moved along its walk.
        """
        positions, position_index_raster = _select_positions(survey.positions, clearance)
        paths = [
            apply_forward_offset(survey.positions[rows], forward_offset_m)
            for rows in survey.walk_slices
        ]
        survey = replace(survey, positions=np.vstack(paths))
        scan_positions = survey.positions[survey.floor_offsets == 0]
        scan_tiles = _assign_tiles(scan_positions)  # the tile index of each scan on this floor
        # that of the nearest scan
        position_tiles = scan_tiles[KDTree(scan_positions).query(positions)[1]]
        tiles = [
            _build_tile(
                _select_tile_scans(survey, scan_positions[scan_tiles == tile_index]),
                positions,
                position_tiles == tile_index,
            )
            for tile_index in np.unique(position_tiles)
        ]
        return cls(positions, position_index_raster, tiles, forward_offset_m)

    def compute_log_likelihood(self, vectors: np.ndarray) -> np.ndarray:
        """Return unscaled log-likelihoods (scans, positions) of `vectors` (scans, transmitters).

        They come from the whitened cosine similarity, and peak sharply near the true position.
        """
        return compute_match_scores(self.compute_whitened_cosines(vectors))

    def compute_whitened_cosines(self, vectors: np.ndarray) -> np.ndarray:
        """Return the cosine similarities (scans, positions) of `vectors` after whitening."""
        return self._apply_metric(vectors, Tile.compute_whitened_cosines)

    def compute_norm_ratios(self, vectors: np.ndarray) -> np.ndarray:
        """Return the map's whitened norms over those of `vectors`, (scans, positions)."""
        return self._apply_metric(vectors, Tile.compute_norm_ratios)

    def compute_similarity(self, vectors: np.ndarray) -> np.ndarray:
        """Return similarity scores (scans, positions) of `vectors` (scans, transmitters).

        They are not whitened, so they are less sharp than `compute_log_likelihood`, but they also
        discriminate between distant positions.
        """
        return compute_similarity_scores(self._apply_metric(vectors, Tile.compute_raw_cosines))

    def _apply_metric(
        self, vectors: np.ndarray, tile_metric: Callable[[Tile, np.ndarray], np.ndarray]
    ) -> np.ndarray:
        powered_vectors = vectors**_STRENGTH_POWER
        values = np.empty((len(vectors), len(self.positions)), np.float32)
        for tile in self.tiles:
            values[:, tile.position_indices] = tile_metric(tile, powered_vectors)
        return values


def compute_match_scores(cosines: np.ndarray) -> np.ndarray:
    """Convert whitened `cosines` to unscaled log-likelihoods."""
    return -np.log(_WHITENED_COSINE_BOUND - cosines)


def compute_similarity_scores(cosines: np.ndarray) -> np.ndarray:
    """Convert unwhitened `cosines` to scores, which rise steeply as a cosine approaches 1."""
    return -np.log(_RAW_COSINE_BOUND - cosines)


def _select_positions(scan_positions: np.ndarray, clearance: Raster) -> tuple[np.ndarray, Raster]:
    """Select the grid cells that are in or next to a corridor, and near the surveyed scans.

    Returns:
        The cells' positions, and a raster with the index of the nearest of them to each cell.
    """
    lower_bound, upper_bound = clearance.bounds
    cell_size, scan_tree = max(_CELL_SIZE_M, clearance.cell_size), KDTree(scan_positions)
    while True:
        cells = build_grid(lower_bound, upper_bound, cell_size)  # (x, y, 2)
        clearance_m = clearance.sample_nearest(cells)
        cell_mask = clearance_m >= min(-_MAX_SHOP_DEPTH_M, clearance_m.max())
        distances = scan_tree.query(cells[cell_mask])[0]
        cell_mask[cell_mask] = distances <= max(MAX_SURVEY_DISTANCE_M, distances.min())
        if cell_mask.sum() <= MAX_POSITIONS:
            break
        cell_size *= 1.5
    position_indices = (cell_mask.cumsum() - 1).reshape(cell_mask.shape)
    x, y = distance_transform_edt(~cell_mask, return_distances=False, return_indices=True)
    return cells[cell_mask], Raster(cells[0, 0].copy(), cell_size, position_indices[x, y])


def _assign_tiles(positions: np.ndarray) -> np.ndarray:
    """Return a tile index for each position, by recursive median splits along the longer axis."""
    if len(positions) <= MAX_TILE_SCANS:
        return np.zeros(len(positions), int)
    coordinates = positions[:, np.ptp(positions, axis=0).argmax()]
    lower_half, upper_half = np.array_split(np.argsort(coordinates, kind="stable"), 2)
    tile_indices = np.empty(len(positions), int)
    tile_indices[lower_half] = _assign_tiles(positions[lower_half])
    tile_indices[upper_half] = (
        _assign_tiles(positions[upper_half]) + tile_indices[lower_half].max() + 1
    )
    return tile_indices


def _select_tile_scans(survey: Fingerprints, tile_positions: np.ndarray) -> Fingerprints:
    """Return the tile's scans, and a halo of the scans nearest to them on any floor."""
    horizontal_distances = KDTree(tile_positions).query(survey.positions)[0]
    distances = horizontal_distances + _FLOOR_HEIGHT_M * np.abs(survey.floor_offsets)
    nearest_indices = np.argsort(distances, kind="stable")[: MAX_TILE_SCANS + TILE_HALO_SCANS]
    return survey[np.sort(nearest_indices)]


def _build_tile(scans: Fingerprints, positions: np.ndarray, is_inside: np.ndarray) -> Tile:
    """Fit a Gaussian process to `scans`, and embed its predictions at `positions[is_inside]`."""
    total_strengths = scans.vectors.T @ np.where(scans.floor_offsets == 0, 1, OTHER_FLOOR_WEIGHT)
    transmitter_indices = np.sort(np.argsort(-total_strengths, kind="stable")[:MAX_TRANSMITTERS])
    powered_vectors = scans.vectors[:, transmitter_indices].power(_STRENGTH_POWER)
    process = GaussianProcess.fit(replace(scans, vectors=powered_vectors))
    cholesky_factor = linalg.cholesky(process.error_covariance, check_finite=False)
    whitening_matrix = np.ascontiguousarray(linalg.lapack.strtri(cholesky_factor)[0])  # ty: ignore[missing-attribute]

    tile_positions = positions[is_inside]
    sample = process.predict(tile_positions[:: 1 + len(tile_positions) // MAX_SAMPLED_POSITIONS])
    whitened_basis = _compute_principal_basis(sample @ whitening_matrix)
    raw_basis = _compute_principal_basis(sample)
    # (transmitters, 2 * components)
    joint_basis = np.hstack([whitening_matrix @ whitened_basis, raw_basis])
    batches = np.array_split(tile_positions, 1 + len(tile_positions) // _POSITION_BATCH_SIZE)
    embeddings = np.hsplit(
        np.vstack([process.predict(batch) @ joint_basis for batch in batches]), 2
    )
    bases = whitened_basis, raw_basis
    projections = map(Projection.from_coordinates, bases, embeddings, strict=True)
    return Tile(np.flatnonzero(is_inside), transmitter_indices, whitening_matrix, *projections)


def _compute_principal_basis(vectors: np.ndarray) -> np.ndarray:
    """Return an orthonormal basis (columns, components) of the rows' leading principal subspace."""
    vectors = normalise_rows(vectors)
    eigenvectors = linalg.eigh(vectors @ vectors.T, check_finite=False)[1][:, ::-1]
    components = vectors.T @ eigenvectors[:, :COMPONENT_COUNT]
    return linalg.qr(components, mode="economic", check_finite=False)[0]
