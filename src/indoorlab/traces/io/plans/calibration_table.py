"""The table that calibrates a plan's image: control points, a scale, or both."""

import unicodedata
from pathlib import Path

import numpy as np

from indoorlab.core.errors import InputError
from indoorlab.core.geodesy import LocalProjection
from indoorlab.core.tables.tabular import MissingHeaderError, Row, read_table
from indoorlab.traces.io.plans import markers
from indoorlab.traces.io.plans.control_points import build_similarity, fit_control_points
from indoorlab.traces.io.plans.image import DecodedImage
from indoorlab.traces.io.plans.surveyed_area import SurveyedArea

_MAX_ROWS = 1000
_PIXEL_COLUMNS, _METRE_COLUMNS = ("pixel_x", "pixel_y"), ("x", "y")
_DEGREE_COLUMNS = ("latitude", "longitude")
_SCALE_COLUMNS = ("metres_per_pixel", "pixels_per_metre", "width_m", "height_m")
_HEADINGS = {
    "pixel_x": "px x_px px_x x_pixel x_pixels pixelx image_x img_x u column col",
    "pixel_y": "py y_px px_y y_pixel y_pixels pixely image_y img_y v row",
    "x": "x_m x_metres x_meters",
    "y": "y_m y_metres y_meters",
    "latitude": "lat lat_deg latitude_deg",
    "longitude": "lon lng long lon_deg longitude_deg",
    "metres_per_pixel": "meters_per_pixel m_per_pixel m_per_px m_px scale_m_px resolution",
    "pixels_per_metre": "pixels_per_meter pixels_per_m px_per_m px_m",
    "file": "image plan filename file_name",
}
_ALIASES = {alias: column for column, aliases in _HEADINGS.items() for alias in aliases.split()}


def describe_table(image_path: Path, projection: LocalProjection | None) -> str:
    """Return instructions for the table that would calibrate the image at `image_path`."""
    table_name = image_path.with_suffix(".csv").name
    if projection:
        header = "pixel_x,pixel_y,latitude,longitude"
        points = projection.to_degrees(np.array([[0, 0], [50, 20]]))
        first, second = (f"{latitude:.6f},{longitude:.6f}" for latitude, longitude in points)
    else:
        header, first, second = "pixel_x,pixel_y,x,y", "0,0", "50,20"
    text = (
        f"Write {table_name} beside the image, with two or more points that are far apart. Count "
        f"pixels from the top left corner. For example:\n{header}\n100,500,{first}\n"
        f"1100,100,{second}"
    )
    if projection:
        return text
    return (
        f"{text}\nOr, if the waypoints are measured from a left corner of the image, along its "
        "edges, give only its scale:\nmetres_per_pixel\n0.05"
    )


def read_calibration_table(
    path: Path, image: DecodedImage, area: SurveyedArea
) -> np.ndarray | None:
    """Return the affine map (2, 3) from the file pixels of `image` to metres.

    Returns:
        None if the table at `path` has a `file` column, and no row for `image`.

    Raises:
        InputError: If the table is malformed, or does not determine the map.
    """
    instructions = describe_table(image.path, area.projection)
    column_sets = [_METRE_COLUMNS, _DEGREE_COLUMNS, *((column,) for column in _SCALE_COLUMNS)]
    try:
        rows = read_table(path, *column_sets, aliases=_ALIASES, max_rows=_MAX_ROWS)
    except MissingHeaderError:
        raise InputError(f"{path}: has no control points and no scale. {instructions}") from None
    if not (rows := [row for row in rows if _is_for_image(row, image.path)]):
        return None
    scale, (pixels, positions) = _parse_scale(rows, image), _parse_points(rows, area)
    if pixels is None and len(positions):
        dots = markers.detect_markers(image.pixels) * image.reduction
        if (pixels := markers.match_markers(dots, positions, area.is_mirrored)) is None:
            raise InputError(
                f"{path}: has no pixel_x and pixel_y, and its {len(positions)} points match no "
                f"unique pattern among the {len(dots)} coloured dots of {image.path.name}. "
                f"{instructions}"
            )
    if pixels is not None and len(pixels):
        if len(pixels) == 1 and scale:
            return build_similarity(scale, pixels[0], positions[0], area.is_mirrored)
        return fit_control_points(pixels, positions, area.is_mirrored, path)
    if not scale or area.projection:
        raise InputError(f"{path}: does not say where the image lies. {instructions}")
    # The origin is the left corner that puts the waypoints on the image.
    is_origin_at_top = area.is_mirrored == (np.median(area.waypoints[:, 1]) >= 0)
    origin_pixel = np.array([0, 0 if is_origin_at_top else image.size[1]])
    return build_similarity(scale, origin_pixel, np.zeros(2), area.is_mirrored)


def _is_for_image(row: Row, image_path: Path) -> bool:
    file_name = row.get_text("file").replace("\\", "/").rpartition("/")[2].casefold()
    names = (image_path.name, image_path.stem)
    return not file_name or file_name in (unicodedata.normalize("NFC", n).casefold() for n in names)


def _parse_scale(rows: list[Row], image: DecodedImage) -> float | None:
    """Return the first scale in `rows`, in metres per pixel."""
    width, height = image.size
    for row in rows:
        for column in filter(row.get_text, _SCALE_COLUMNS):
            if (value := row.parse_number(column)) <= 0:
                raise InputError(f"{row.location}: {column} must be positive, not {value:g}")
            scales = (value, 1 / value, value / width, value / height)
            return scales[_SCALE_COLUMNS.index(column)]
    return None


def _parse_points(rows: list[Row], area: SurveyedArea) -> tuple[np.ndarray | None, np.ndarray]:
    """Return the control points' pixels, or None if `rows` has none, and their metres."""
    path, columns = rows[0].path, set(rows[0].cells)
    has_degrees, has_metres = columns >= set(_DEGREE_COLUMNS), columns >= set(_METRE_COLUMNS)
    is_in_degrees = has_degrees and (bool(area.projection) or not has_metres)
    position_columns = _DEGREE_COLUMNS if is_in_degrees else _METRE_COLUMNS
    rows = [row for row in rows if any(map(row.get_text, position_columns))]

    def parse_columns(names: tuple[str, str]) -> np.ndarray:
        return np.reshape([[row.parse_number(name) for name in names] for row in rows], (-1, 2))

    positions = parse_columns(position_columns)
    if is_in_degrees and rows:
        positions = area.project_degrees(positions, path)
    elif area.projection and rows:
        raise InputError(f"{path}: needs latitude and longitude, as the waypoints have")
    if columns >= set(_PIXEL_COLUMNS):
        return parse_columns(_PIXEL_COLUMNS), positions
    # Beside degrees, x and y can only be pixels.
    return parse_columns(_METRE_COLUMNS) if is_in_degrees and has_metres else None, positions
