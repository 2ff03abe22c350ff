import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.svm import SVC

from inducer import DecisionTreeClassifier, InputError
from inducer.theory import (
    BooleanFunctions,
    Boxes,
    Circles,
    Conjunctions,
    ConvexPolygons,
    HalfSpaces,
    Intervals,
    SearchTooLarge,
    Thresholds,
    shatters,
    vc_dimension,
)

SQUARE = [(0, 0), (0, 1), (1, 0), (1, 1)]
KNOWN = [
    (Thresholds(), 1),
    (Intervals(), 2),
    (HalfSpaces(2), 3),
    (HalfSpaces(4), 5),
    (Boxes(2), 4),
    (Boxes(3), 6),
    (Circles(), 3),
    (Conjunctions(1), 2),
    (Conjunctions(4), 4),
    (BooleanFunctions(3), 8),
]


@pytest.mark.parametrize(("kind", "dimension"), KNOWN)
def test_the_witness_is_shattered_and_one_more_point_is_not(kind, dimension):
    found = vc_dimension(kind)
    assert (found.dimension, found.exact, len(found.witness)) == (dimension, True, dimension)
    assert shatters(kind, found.witness)
    rng, shape = np.random.default_rng(0), (dimension + 1, kind.dimensions)
    for _ in range(3):
        assert not shatters(kind, rng.integers(2, size=shape) if kind.size else rng.normal(size=shape))


def test_convex_polygons_are_unbounded():
    found, angles = vc_dimension("convex-polygons"), np.linspace(0, 6, 20)
    assert found.dimension == math.inf
    assert shatters(ConvexPolygons(), found.witness)
    assert shatters(ConvexPolygons(), np.column_stack([np.cos(angles), np.sin(angles)]))
    assert shatters(ConvexPolygons(), [*SQUARE, (0.5, 0.5)]).failing == (True, True, True, True, False)


@pytest.mark.parametrize(("scale", "origin"), [(1, 0), (1e-12, 0), (1, 1.7e9)])
def test_failing_labellings_whatever_the_units(scale, origin):
    square = np.array(SQUARE) * scale + origin
    assert shatters("half-spaces", square).failing == (False, True, True, False)
    assert shatters("half-spaces", square[:3])
    assert shatters("circles", square[:3])
    assert shatters("intervals", np.arange(3) * scale + origin).failing == (True, False, True)


def test_circles_are_neither_lines_nor_their_outsides():
    line = np.array([(0, 0), (0.1, 0.1), (0.3, 0.3)])
    assert shatters(HalfSpaces(), line).failing == (False, True, False)
    assert shatters(Circles(), line).failing == (True, False, True)
    kite = np.array([(-10, 0), (10, 0), (0, 1), (0, -2)], float)
    assert [Circles().realises(kite, np.array(mask, bool)) for mask in ([1, 1, 0, 0], [0, 0, 1, 1])] == [False, True]


@pytest.mark.parametrize("n", [1, 2, 3])
def test_the_theorem_for_conjunctions_matches_a_search(n):
    cube = np.array(list(itertools.product([0, 1], repeat=n)))
    table = [((np.array(h) == 2) | (cube == h)).all(axis=1) for h in itertools.product([0, 1, 2], repeat=n)]
    table.append(np.zeros(len(cube), bool))
    assert (len(table), vc_dimension(table).dimension) == (Conjunctions(n).size, Conjunctions(n).vc_dimension)


@settings(max_examples=60)
@given(arrays(bool, st.tuples(st.integers(1, 20), st.integers(1, 6)), fill=st.nothing()))
def test_a_finite_class_matches_brute_force_and_its_size_limit(table):
    def labellings(columns):
        return set(map(tuple, table[:, list(columns)].tolist()))

    columns = range(table.shape[1])
    shattered = [c for k in range(7) for c in itertools.combinations(columns, k) if len(labellings(c)) == 2**k]
    found = vc_dimension(table)
    assert (found.dimension, found.exact) == (max(map(len, shattered)), True)
    assert found.dimension <= math.log2(len(table))
    assert tuple(found.witness) in shattered
    result = shatters(table)
    assert tuple(columns) in shattered if result else result.failing not in labellings(columns)


def test_functions_on_a_domain():
    found = vc_dimension([lambda x, a=a: x >= a for a in range(101)], range(100))
    assert (found.dimension, found.witness) == (1, [0])


def test_a_search_among_points_is_exact_only_if_it_reaches_the_theorem():
    assert str(vc_dimension(HalfSpaces(), [(0, 0), (1, 1), (2, 2)])) == "at least 2 (a lower bound)"
    assert str(vc_dimension(HalfSpaces(), SQUARE)) == "3 (exact)"


def test_an_estimator_gives_a_lower_bound():
    stump = DecisionTreeClassifier(max_depth=1)
    found = vc_dimension(stump, dimensions=1)
    assert (found.dimension, found.exact) == (2, False)
    assert shatters(DecisionTreeClassifier(), SQUARE)
    assert not hasattr(stump, "tree_")
    result = shatters(SVC(kernel="linear", C=1000), SQUARE)
    assert (result.failing, result.exact) == ((False, True, True, False), False)


class Unusable:
    def fit(self, X, y):
        pytest.fail("The search began.")


@pytest.mark.parametrize(("kind", "n"), [(Boxes(), 17), (HalfSpaces(), 13), (Unusable(), 11)])
def test_a_search_beyond_the_limit_never_begins(kind, n):
    with pytest.raises(SearchTooLarge, match="limit"):
        shatters(kind, np.zeros((n, 2)))


def test_a_refused_search_says_what_it_had_found():
    with pytest.raises(SearchTooLarge, match="at least 2"):
        vc_dimension(np.random.default_rng(0).integers(2, size=(200, 500)))


@pytest.mark.parametrize(
    ("kind", "points"),
    [
        ("blobs", [1]),
        (Intervals(), SQUARE),
        (Boxes(), [(0, np.nan)]),
        (Conjunctions(1), [2]),
        (Boxes(), None),
        ([[0, 1, 2]], None),
    ],
)
def test_bad_input(kind, points):
    with pytest.raises(InputError):
        shatters(kind, points)
