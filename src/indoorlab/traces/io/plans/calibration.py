"""Finding and reading the file that positions a plan's image."""

import cmath
import math
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from indoorlab.core.errors import InputError
from indoorlab.core.files import decode_text, read_json, validate_file_size
from indoorlab.core.geodesy import LocalProjection
from indoorlab.core.tables.tabular import parse_number
from indoorlab.traces.io.plans.calibration_table import describe_table, read_calibration_table
from indoorlab.traces.io.plans.control_points import build_similarity
from indoorlab.traces.io.plans.image import DecodedImage
from indoorlab.traces.io.plans.surveyed_area import SurveyedArea
from indoorlab.traces.maps.drawing import PlanImage

_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".txt")
_SHARED_TABLE_STEMS = ("calibration", "control_points", "control-points", "references")
_WORLD_FILE_SUFFIXES = (".pgw", ".pngw", ".jgw", ".jpgw", ".jpegw", ".wld")
_CAL_ROW_COUNT = 7  # file, floor, building, latitude, longitude, rotation and scale

# Returns the affine map (2, 3) from the file's pixels to metres, or None if it has no such image.
CalibrationReader = Callable[[Path, DecodedImage, SurveyedArea], np.ndarray | None]


def calibrate_image(image: DecodedImage, area: SurveyedArea) -> PlanImage:
    """Position `image` by the first calibration beside it, or raise `InputError` if it has none."""
    for path, read_calibration in iter_calibration_files(image.path):
        if (affine := read_calibration(path, image, area)) is not None:
            return PlanImage(image.pixels, affine * [image.reduction, image.reduction, 1])
    raise build_missing_calibration_error(image.path, area.projection)


def build_missing_calibration_error(
    image_path: Path, projection: LocalProjection | None
) -> InputError:
    """Return the error that tells the user which table to write for `image_path`."""
    return InputError(f"{image_path}: has no calibration. {describe_table(image_path, projection)}")


def iter_calibration_files(image_path: Path) -> Iterator[tuple[Path, CalibrationReader]]:
    """Yield the files that may calibrate `image_path`, with their readers, most specific first."""
    paths = {path.name.lower(): path for path in sorted(image_path.parent.iterdir())}
    image_stems = (image_path.stem.lower(), image_path.name.lower())
    cal_stems = [name.removesuffix(".cal") for name in paths if name.endswith(".cal")]
    for stems, suffixes, reader in (
        (image_stems, _TABLE_SUFFIXES, read_calibration_table),
        (image_stems, _WORLD_FILE_SUFFIXES, _read_world_file),
        (cal_stems, (".cal",), _read_cal_file),
        (_SHARED_TABLE_STEMS, _TABLE_SUFFIXES, read_calibration_table),
        (("floor_info",), (".json",), _read_floor_info),
    ):
        names = (stem + suffix for stem in stems for suffix in suffixes)
        yield from ((paths[name], reader) for name in names if name in paths)


def _read_rows(path: Path) -> list[list[str]]:
    """Return the words of each line of a small text file, without blank lines and comments."""
    validate_file_size(path, 1)
    rows = map(str.split, decode_text(path.read_bytes()).splitlines())
    return [row for row in rows if row and not row[0].startswith("%")]


def _parse_numbers(words: list[str], path: Path) -> list[float]:
    numbers = list(map(parse_number, words))
    if None in numbers:
        raise InputError(f"{path}: {words[numbers.index(None)]!r} is not a number")
    return [number for number in numbers if number is not None]


def _read_world_file(path: Path, image: DecodedImage, area: SurveyedArea) -> np.ndarray:
    """Read an Esri world file, whose offset is that of the centre of the top left pixel."""
    numbers = _parse_numbers([word for row in _read_rows(path) for word in row], path)
    if len(numbers) != 6 or numbers[0] * numbers[3] == numbers[1] * numbers[2]:
        raise InputError(f"{path}: a world file has six numbers, and pixel sizes that are not zero")
    affine = np.reshape(numbers, (3, 2)).T @ np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]])
    if not area.projection:
        return affine
    corners = np.array([[0, 0, 1], [image.size[0], 0, 1], [0, image.size[1], 1]])
    positions = area.project_degrees((corners @ affine.T)[:, ::-1], path)
    return np.linalg.solve(corners, positions).T


def _read_cal_file(path: Path, image: DecodedImage, area: SurveyedArea) -> np.ndarray | None:
    """Read a calibration of IPIN's MATLAB tools, which has a column for each image."""
    rows = _read_rows(path)[:_CAL_ROW_COUNT]
    if not rows or image.path.name not in rows[0]:
        return None
    if len(rows) < _CAL_ROW_COUNT or any(len(row) != len(rows[0]) for row in rows):
        raise InputError(f"{path}: needs {_CAL_ROW_COUNT} rows, with a value for each image")
    words = [row[rows[0].index(image.path.name)] for row in rows[3:]]
    latitude, longitude, rotation_degrees, scale = _parse_numbers(words, path)
    centre = area.project_degrees(np.array([[latitude, longitude]]), path)[0]
    factor = cmath.rect(scale, -math.radians(rotation_degrees))
    return build_similarity(factor, np.array(image.size) / 2, centre, is_mirrored=False)


def _read_floor_info(path: Path, image: DecodedImage, area: SurveyedArea) -> np.ndarray:
    """Read the competition's floor_info.json, which has the image's size in metres."""
    try:
        map_info = read_json(path)["map_info"]
        width_m, height_m = float(map_info["width"]), float(map_info["height"])
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: needs map_info with a width and a height") from error
    return np.array([[width_m / image.size[0], 0, 0], [0, -height_m / image.size[1], height_m]])
