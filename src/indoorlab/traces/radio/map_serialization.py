"""Conversion of a fitted radio map to and from named arrays."""

from itertools import count, takewhile

import numpy as np

from indoorlab.core.serialization import Arrays, add_prefix, extract_prefixed
from indoorlab.traces.maps.raster import Raster
from indoorlab.traces.radio.radio_map import Projection, RadioMap, Tile


def serialize_radio_map(radio_map: RadioMap) -> Arrays:
    """Return the arrays of `radio_map`, apart from its forward offset, which the site holds."""
    raster = radio_map.position_index_raster
    arrays = {
        "positions": radio_map.positions,
        "origin": raster.origin,
        "cell_size": np.array([raster.cell_size]),
        "position_indices": raster.values,
    }
    for index, tile in enumerate(radio_map.tiles):
        arrays |= add_prefix(f"tile{index}", _serialize_tile(tile))
    return arrays


def deserialize_radio_map(arrays: Arrays, forward_offset_m: float) -> RadioMap:
    """Return the map from which `serialize_radio_map` made `arrays`."""
    raster = Raster(arrays["origin"], arrays["cell_size"].item(), arrays["position_indices"])
    tile_arrays = takewhile(bool, (extract_prefixed(f"tile{index}", arrays) for index in count()))
    tiles = list(map(_deserialize_tile, tile_arrays))
    return RadioMap(arrays["positions"], raster, tiles, forward_offset_m)


def _serialize_tile(tile: Tile) -> Arrays:
    arrays = {
        "position_indices": tile.position_indices,
        "transmitter_indices": tile.transmitter_indices,
        "whitening_matrix": tile.whitening_matrix,
    }
    for name, projection in (("whitened", tile.whitened_projection), ("raw", tile.raw_projection)):
        arrays[f"{name}_basis"] = projection.basis
        arrays[f"{name}_embeddings"] = projection.embeddings
        arrays[f"{name}_norms"] = projection.norms
    return arrays


def _deserialize_tile(arrays: Arrays) -> Tile:
    whitened_projection, raw_projection = (
        Projection(arrays[f"{name}_basis"], arrays[f"{name}_embeddings"], arrays[f"{name}_norms"])
        for name in ("whitened", "raw")
    )
    return Tile(
        arrays["position_indices"],
        arrays["transmitter_indices"],
        arrays["whitening_matrix"],
        whitened_projection,
        raw_projection,
    )
