"""The local projection, against published geodesic lengths."""

import numpy as np
import pytest

from indoorlab.core.geodesy import LocalProjection


@pytest.mark.parametrize(
    ("latitude", "north_m", "east_m"),  # the lengths of one degree on WGS84
    [(0, 110_574, 111_319), (-30, 110_852, 96_486), (45, 111_132, 78_847), (75, 111_618, 28_902)],
)
@pytest.mark.parametrize("longitude", [-70, 11, 179.9995])
def test_lengths_of_a_degree(latitude, longitude, north_m, east_m):
    degrees = np.array([latitude, longitude]) + np.eye(2) / 1000
    xy = LocalProjection(latitude, longitude).to_metres(degrees)
    np.testing.assert_allclose(xy, np.array([[0, north_m], [east_m, 0]]) / 1000, atol=1e-3)


def test_inverse_is_exact_to_a_millimetre_within_five_kilometres():
    projection, xy = LocalProjection(60.17, 24.94), np.array([[0, 0], [5000, -5000], [-3, 4000]])
    np.testing.assert_allclose(projection.to_metres(projection.to_degrees(xy)), xy, atol=1e-3)
