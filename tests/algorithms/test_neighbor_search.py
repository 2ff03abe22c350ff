"""Every way of searching finds just what plain float64 brute force does."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from inducer.algorithms.distinct import distinct_rows
from inducer.algorithms.neighbors.index import ScreenIndex, SparseIndex, TreeIndex, build_index
from inducer.algorithms.neighbors.metric import minkowski
from tests.reference import neighbors as reference

pytestmark = pytest.mark.kernels

INDEXES = {
    "tree": lambda points, metric: TreeIndex(points, metric, 2),
    "screen": lambda points, metric: ScreenIndex(points, metric, 2),
    "sparse": lambda points, metric: SparseIndex(sparse.csr_array(points), metric),
}
SHAPES = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "grid": lambda rng, shape: rng.integers(0, 3, shape) * 1.0,
    "far from zero": lambda rng, shape: 1.7e9 + rng.integers(0, 50, shape),
    "heavy tails": lambda rng, shape: rng.standard_cauchy(shape) ** 3,
    "tight clusters": lambda rng, shape: rng.integers(0, 2, (shape[0], 1)) + 1e-7 * rng.normal(size=shape),
    "sorted": lambda rng, shape: np.sort(rng.normal(size=shape), axis=0),
    "uneven columns": lambda rng, shape: rng.normal(size=shape) * 10.0 ** -np.arange(shape[1]),
    "one hot": lambda rng, shape: np.eye(shape[1])[rng.integers(0, shape[1], shape[0])],
}


def assert_like_brute_force(way, points, queries, k, masses=None, p=2, radius=0.0):
    masses = np.ones(len(points)) if masses is None else masses
    index, seen = INDEXES[way](points, minkowski(p, np.ones(points.shape[1]))), []

    def check(rows, count, found):
        for at, row in enumerate(np.arange(len(queries))[rows]):
            away = reference.distances(points, queries[row], "chebyshev" if p == np.inf else "minkowski", p)
            listed = slice(*found.starts[at : at + 2])
            # A distance may lie within rounding of the tolerance for ties.
            must, may = (reference.neighbourhood(away, k, masses, tie) | (away <= radius) for tie in (99e-14, 101e-14))
            times = np.bincount(found.points[listed], minlength=len(away))
            assert ((must <= times) & (times <= may)).all()
            assert_allclose(found.distances[listed], away[found.points[listed]], rtol=1e-13)
            seen.append(row)

    index.search(sparse.csr_array(queries) if way == "sparse" else queries, index.question(masses, k, radius), check, 2)
    assert sorted(seen) == list(range(len(queries)))


@pytest.mark.parametrize("way", INDEXES)
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("n_points", "width"), [(3000, 3), (700, 37)])
def test_awkward_tables(way, shape, n_points, width):
    rows = SHAPES[shape](np.random.default_rng(0), (n_points + 30, width))
    queries = np.vstack([rows[::80], rows[-30:], rows[:3] * 1e3 + 5])
    assert_like_brute_force(way, rows[:n_points], queries, 5)


@settings(max_examples=120)
@given(
    st.sampled_from(list(INDEXES)), st.sampled_from(list(SHAPES)), st.integers(1, 200), st.integers(1, 19), st.data()
)
def test_any_size_weights_power_and_radius(way, shape, n_points, width, data):
    rng = np.random.default_rng(data.draw(st.integers(0, 99)))
    rows = SHAPES[shape](rng, (n_points + 7, width))
    masses = rng.choice(data.draw(st.sampled_from([[1.0], [0.1, 1, 3], [0.5, 1e30]])), n_points)
    k = min(data.draw(st.integers(1, n_points)), masses.sum())
    p = 2 if way == "screen" else data.draw(st.sampled_from([0.5, 1, 1.5, 2, 3, np.inf]))
    assert_like_brute_force(way, rows[:n_points], rows[-9:], k, masses, p, data.draw(st.sampled_from([0, 0, 1.1])))


@pytest.mark.parametrize("way", INDEXES)
@pytest.mark.parametrize("k", [1500, 2500])
def test_lists_that_outgrow_their_room_come_in_several_batches(way, k):
    rows = np.random.default_rng(0).normal(size=(2540, 5))
    assert_like_brute_force(way, rows[:2500], rows[2500:], k)


def test_a_tree_of_several_branches_answers_sorted_queries_in_their_places():
    rows = np.random.default_rng(0).normal(size=(9100, 9))
    assert_like_brute_force("tree", rows[:8000], rows[8000:], 3)


def test_a_tree_is_chosen_only_where_it_prunes():
    rng = np.random.default_rng(0)
    metric, flat = minkowski(2, np.ones(16)), rng.normal(size=(60_000, 2)) @ rng.normal(size=(2, 16))
    assert isinstance(build_index(flat, metric, "auto", 5, 1), TreeIndex)
    assert isinstance(build_index(rng.normal(size=flat.shape), metric, "auto", 5, 1), ScreenIndex)


@pytest.mark.parametrize("n_dense", [0, 2, 4])
def test_identical_rows_become_one_point(n_dense):
    rows = np.asfortranarray(np.random.default_rng(0).integers(0, 3, (500, 5)) * 1.0)
    point_of, firsts = distinct_rows(rows[:, :n_dense], sparse.csr_array(rows[:, n_dense:4]), rows[:, 4])
    assert_array_equal(firsts, np.sort(np.unique(rows, axis=0, return_index=True)[1]))
    assert_array_equal(rows[firsts][point_of], rows)
