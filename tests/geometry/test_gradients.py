"""Each geometry's distance and gradient, against finite differences of a plain float64 geodesic."""

import numba
import numpy as np
import pytest

from skdreval._geometry import GEOMETRIES
from skdreval._geometry.gradients import lift, measure
from skdreval._simd.lanes import constant, load, store
from skdreval._umap.pool import LANES_PER_VECTOR

N_PAIRS = 32 * LANES_PER_VECTOR
ONE = constant(1)


def flat_distance(x, y):
    return np.linalg.norm(x - y, axis=1)


def on_sphere(angles):
    polar, azimuth = angles.T
    return np.column_stack([np.sin(polar) * np.cos(azimuth), np.sin(polar) * np.sin(azimuth), np.cos(polar)])


def sphere_distance(x, y):
    u = on_sphere(x)
    v = on_sphere(y)
    return np.arctan2(np.linalg.norm(np.cross(u, v), axis=1), np.sum(u * v, axis=1))


def hyperbolic_distance(x, y):
    """In the Poincare ball, a model that the kernel does not use."""
    u, v = (point / (1 + np.sqrt(1 + np.sum(point**2, axis=1, keepdims=True))) for point in (x, y))
    room = (1 - np.sum(u**2, axis=1)) * (1 - np.sum(v**2, axis=1))
    return 2 * np.arcsinh(flat_distance(u, v) / np.sqrt(room))


DISTANCES = {"euclidean": flat_distance, "haversine": sphere_distance, "hyperboloid": hyperbolic_distance}


@numba.njit
def measure_vectors(surface, dimensions, xs, ys, squares, slopes):
    for i in range(len(xs)):
        x = load(xs[i], 0, dimensions, ONE)
        y = load(ys[i], 0, dimensions, ONE)
        square, slope = measure(surface, x, lift(surface, y))
        store(squares[i], 0, square)
        store(slopes[i], 0, slope)


def in_lanes(points):
    return np.ascontiguousarray(points.reshape(-1, LANES_PER_VECTOR, points.shape[1]).mT, np.float32)


def kernel_values(geometry, x, y):
    """Give the squared distances, and half their gradients at x."""
    squares = in_lanes(np.zeros((len(x), 1)))
    slopes = in_lanes(np.zeros_like(x))
    surface = GEOMETRIES[geometry].surface
    measure_vectors(surface, constant(x.shape[1]), in_lanes(x), in_lanes(y), squares, slopes)
    return squares.ravel(), slopes.mT.reshape(x.shape)


def finite_differences(distance, x, y):
    steps = 1e-6 * np.eye(x.shape[1])
    return np.column_stack([distance(x + step, y) ** 2 - distance(x - step, y) ** 2 for step in steps]) / 4e-6


def pairs(dimensions, extent, gap):
    """Give points within `extent` of 0, and others `gap` from them. float32 holds both exactly."""
    rng = np.random.default_rng(0)
    x = rng.uniform(-extent, extent, (N_PAIRS, dimensions))
    directions = rng.normal(size=x.shape)
    y = x + gap * directions / np.linalg.norm(directions, axis=1, keepdims=True)
    return x.astype(np.float32).astype(float), y.astype(np.float32).astype(float)


def assert_matches(geometry, x, y, relative, absolute=0.0):
    squares, slopes = kernel_values(geometry, x, y)
    distance = DISTANCES[geometry]
    expected = finite_differences(distance, x, y)
    errors = np.linalg.norm(slopes - expected, axis=1)
    np.testing.assert_allclose(np.sqrt(squares), distance(x, y), rtol=relative, atol=absolute)
    np.testing.assert_array_less(errors, relative * np.linalg.norm(expected, axis=1) + absolute)


@pytest.mark.parametrize("gap", [1e-3, 1, 100])
@pytest.mark.parametrize("dimensions", [1, 2, 7])
def test_flat_space(dimensions, gap):
    assert_matches("euclidean", *pairs(dimensions, 10, gap), relative=1e-5)


@pytest.mark.parametrize("gap", [1e-2, 0.3, 1, 2.5])
@pytest.mark.parametrize("extent", [3, 200])  # Runs never wrap their angles.
def test_the_sphere(extent, gap):
    assert_matches("haversine", *pairs(2, extent, gap), relative=1e-3, absolute=1e-4)


@pytest.mark.parametrize("gap", [1e-2, 0.45, 3, 30])  # A series gives way to the logarithm near 0.45.
@pytest.mark.parametrize("extent", [0.5, 15])
@pytest.mark.parametrize("dimensions", [1, 2, 5])
def test_the_hyperboloid(dimensions, extent, gap):
    assert_matches("hyperboloid", *pairs(dimensions, extent, gap), relative=1.5e-3)


@pytest.mark.parametrize("geometry", GEOMETRIES)
def test_points_that_coincide_have_no_slope_and_a_distance_to_divide_by(geometry):
    x = pairs(2, 10, 0)[0]
    squares, slopes = kernel_values(geometry, x, x)
    assert 0 < squares.min() <= squares.max() < 1e-6
    assert np.abs(slopes).max() < 5e-4


def test_opposite_points_of_the_sphere_have_a_bounded_slope():
    x = pairs(2, 10, 0)[0]
    squares, slopes = kernel_values("haversine", x, x + np.array([np.pi, 0]))
    np.testing.assert_allclose(np.sqrt(squares), np.pi, rtol=0.01)
    assert np.linalg.norm(slopes, axis=1).max() < np.pi
