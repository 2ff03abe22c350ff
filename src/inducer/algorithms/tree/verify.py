"""Checking trees that came from a file. Kernels trust every index, so each one is checked here first."""

from typing import Any

import numpy as np

from inducer._jit import Ints
from inducer.algorithms.soundness import is_array
from inducer.algorithms.tree import nodes as format_
from inducer.algorithms.tree.nodes import NODE, Trees, child_counts, is_listed
from inducer.algorithms.tree.shape import ranges

_FORMS = (NODE, 1), (np.float64, 1), (np.float64, 1), (np.float64, 2), (np.int32, 1), (np.int64, 2)


def are_sound(trees: Any, n_levels: Ints, n_outputs: int, *, single: bool = False) -> bool:
    """Whether these are whole trees over columns with `n_levels`. `single` trees have values for every node."""
    if not (isinstance(trees, Trees) and _has_form(trees, n_outputs)):
        return False
    has_all_values = trees.n_pure == 0 and np.array_equal(trees.starts[:, 0], trees.starts[:, 1])
    return (has_all_values or not single) and all(
        _tests_are_sound(some, n_levels) and _routes_are_sound(some, n_levels, has_all_values) and _are_linked(some)
        for some in trees.batches()
    )


def _has_form(trees: Trees, n_outputs: int) -> bool:
    return (
        all(is_array(items, *form) for items, form in zip(trees, _FORMS, strict=False))
        and trees.starts.shape[1] == 3
        and trees.n_trees >= 1
        and trees.starts[0].tolist() == [0, 0, 0]
        and trees.starts[-1].tolist() == [len(trees.nodes), len(trees.values), len(trees.routes)]
        and bool((trees.starts[1:] >= trees.starts[:-1]).all() and np.diff(trees.starts[:, 0]).all())
        and len(trees.weights) == len(trees.gains) == len(trees.nodes)
        and trees.values.shape[1] == n_outputs
        and type(trees.n_pure) is int
        and trees.n_pure in (0, n_outputs)
        and all(np.isfinite(numbers).all() for numbers in (trees.values, trees.weights, trees.gains))
        and bool((trees.weights >= 0).all())
    )


def _tests_are_sound(trees: Trees, n_levels: Ints) -> bool:
    """A leaf has no test and an answer of its own tree's. Any other node has a test that suits its column."""
    child, test = trees.nodes["child"].astype(np.int64), trees.nodes["test"].copy()
    column, kind = test >> format_.COLUMN_SHIFT, test & format_.KIND
    if column.max() >= len(n_levels) or kind.max() > format_.LISTED:
        return False
    n_answers = trees.by_node(trees.n_pure + np.diff(trees.starts[:, 1]))
    as_leaf = (child <= 0) & (test == 0) & (trees.nodes["cut"] == np.inf) & (-child < n_answers)
    as_test = (child > 0) & ((kind == format_.NUMBER) == (n_levels == 0).take(column))
    return bool((as_leaf | as_test).all())


def _routes_are_sound(trees: Trees, n_levels: Ints, may_stop: bool) -> bool:
    listed, routes = np.flatnonzero(is_listed(trees.nodes)), trees.routes.astype(np.int64)
    owners, cuts = np.searchsorted(trees.starts[:, 0], listed, "right") - 1, trees.nodes["cut"][listed]
    first_routes, last_routes = trees.starts[owners, 2], trees.starts[owners + 1, 2]
    if not ((cuts >= 0) & (cuts == np.floor(cuts)) & (cuts + format_.HEADER <= last_routes - first_routes)).all():
        return False
    starts = first_routes + cuts.astype(np.int64)
    n_listed, n_children = routes[starts + format_.N_LISTED], routes[starts + format_.N_CHILDREN]
    firsts = starts + format_.HEADER
    if (n_listed < 0).any() or (firsts + 2 * n_listed > last_routes).any() or n_listed.sum() > len(routes):
        return False
    levels, branches = routes[ranges(firsts, n_listed)], routes[ranges(firsts + n_listed, n_listed)]
    others = routes[np.add.outer(starts, [format_.MISSING_CHILD, format_.ABSENT_CHILD])]
    own_levels = n_levels[trees.nodes["test"][listed] >> format_.COLUMN_SHIFT]
    return bool(
        (n_children >= 2).all()
        and ((levels >= 0) & (levels < np.repeat(own_levels, n_listed))).all()
        and ((np.diff(levels) > 0) | (np.diff(np.repeat(starts, n_listed)) != 0)).all()  # they are searched by halves
        and ((branches >= 0) & (branches < np.repeat(n_children, n_listed))).all()
        and ((others >= (format_.STOP if may_stop else 0)) & (others < n_children[:, None])).all()
    )


def _are_linked(trees: Trees) -> bool:
    """Whether every node but a root is the child of just one earlier node of its own tree."""
    inner = np.flatnonzero(trees.nodes["child"] > 0)
    firsts = trees.nodes["child"][inner] + trees.by_node(trees.starts[:-1, 0])[inner]
    counts, limits = child_counts(trees.joined())[inner], trees.by_node(trees.starts[1:, 0])[inner]
    if counts.sum() != len(trees.nodes) - trees.n_trees or ((firsts <= inner) | (firsts + counts > limits)).any():
        return False
    reached = np.zeros(len(trees.nodes), bool)
    reached[trees.starts[:-1, 0]] = reached[ranges(firsts, counts)] = True
    return bool(reached.all())
