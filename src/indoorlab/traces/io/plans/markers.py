"""Location of control points that are drawn on the image as coloured dots, as IPIN's are."""

from itertools import permutations

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

MIN_MARKER_COUNT = 4  # fewer points can match other dots by chance
_MAX_MARKER_COUNT = 200
_MIN_CHROMA = 60  # the largest RGB channel minus the smallest
_MARKER_SIZE_RANGE = (3, 60)  # in pixels
_MAX_ASPECT_RATIO, _MIN_FILL_FRACTION = 1.5, 0.6  # of a marker's bounding box
_MATCH_TOLERANCE = 0.005  # as a fraction of the distance between the two furthest points


def detect_markers(pixels: np.ndarray) -> np.ndarray:
    """Return the centre (x, y) of each small, round, coloured region of the RGB image `pixels`."""
    labels = ndimage.label(np.ptp(pixels, axis=2) > _MIN_CHROMA)[0]
    centres = []
    for label, (rows, columns) in enumerate(ndimage.find_objects(labels), start=1):
        mask = labels[rows, columns] == label
        short_side, long_side = sorted(mask.shape)
        if (
            short_side >= _MARKER_SIZE_RANGE[0]
            and long_side <= min(_MARKER_SIZE_RANGE[1], _MAX_ASPECT_RATIO * short_side)
            and mask.mean() >= _MIN_FILL_FRACTION
        ):
            row, column = ndimage.center_of_mass(mask)
            centres.append((columns.start + column + 0.5, rows.start + row + 0.5))
    return np.reshape(centres, (-1, 2))


def match_markers(
    markers: np.ndarray, positions: np.ndarray, is_mirrored: bool
) -> np.ndarray | None:
    """Return the row of `markers` for each of `positions`, or None unless exactly one match exists.

    Every pair of markers is tried as the two furthest positions. The similarity that this implies
    must take each position to a marker of its own. `is_mirrored` is as in `build_similarity`.
    """
    if not MIN_MARKER_COUNT <= len(positions) <= len(markers) <= _MAX_MARKER_COUNT:
        return None
    points, dots = positions @ [1, 1j if is_mirrored else -1j], markers @ [1, 1j]
    distances = np.abs(points[:, None] - points)
    if not distances.any():
        return None
    start, end = points[list(np.unravel_index(distances.argmax(), distances.shape))]
    start_dots, end_dots = np.array(list(permutations(dots, 2))).T[..., None]
    expected = start_dots + (end_dots - start_dots) * (points - start) / (end - start)
    errors, indices = KDTree(markers).query(np.stack([expected.real, expected.imag], axis=-1))
    is_close = (errors < _MATCH_TOLERANCE * np.abs(end_dots - start_dots)).all(axis=1)
    matches = [row for row in indices[is_close] if len(set(row)) == len(row)]
    return markers[matches[0]] if len(matches) == 1 else None
