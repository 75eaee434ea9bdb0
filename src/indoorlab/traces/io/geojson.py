"""Tables of positions as GeoJSON (RFC 7946), with a point feature for each row."""

import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from indoorlab.core.errors import InputError
from indoorlab.core.files import read_json, validate_file_size
from indoorlab.core.tables.cell_reader import MAX_FILE_MB
from indoorlab.core.tables.tabular import Row


def is_geojson(path: Path) -> bool:
    return path.suffix.lower() == ".geojson"


def write_geojson(path: Path, rows: Iterable[Mapping[str, Any]]) -> int:
    """Write `rows`, which have `latitude` and `longitude`, to `path`, and return their count."""
    row_count = 0
    with path.open("w", encoding="utf-8", newline="\n") as stream:
        stream.write('{"type": "FeatureCollection", "features": [')
        for row_count, row in enumerate(rows, start=1):
            geometry = {"type": "Point", "coordinates": [row["longitude"], row["latitude"]]}
            feature = {"type": "Feature", "geometry": geometry, "properties": dict(row)}
            stream.write(("\n" if row_count == 1 else ",\n") + json.dumps(feature))
        stream.write("\n]}\n")
    return row_count


def read_geojson(path: Path) -> Iterator[Row]:
    """Yield a row for each point feature at `path`, with its properties and its coordinates."""
    validate_file_size(path, MAX_FILE_MB)
    try:
        features = read_json(path)["features"]
        if not features:
            raise InputError(f"{path}: has no features")
        for feature_number, feature in enumerate(features, start=1):
            longitude, latitude, *_ = feature["geometry"]["coordinates"]
            cells = feature["properties"] | {"latitude": latitude, "longitude": longitude}
            yield Row(path, feature_number, {name: str(cell) for name, cell in cells.items()})
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path}: not a GeoJSON collection of points ({error!r})") from error
