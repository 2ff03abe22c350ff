"""Checking trees that came from a file. Kernels trust every index, so each one is checked here first."""

from typing import Any

import numpy as np

from inducer._jit import Ints
from inducer.algorithms.tree import nodes as format_
from inducer.algorithms.tree.nodes import NODE, Trees, child_counts, is_listed
from inducer.algorithms.tree.shape import ranges

_FORMS = (NODE, 1), (np.float64, 1), (np.float64, 1), (np.float64, 2), (np.int32, 1), (np.int64, 2)


def is_array(items: Any, dtype: Any, ndim: int) -> bool:
    return isinstance(items, np.ndarray) and items.dtype == dtype and items.ndim == ndim and items.flags.c_contiguous


def are_sound(trees: Any, n_levels: Ints, n_outputs: int, *, single: bool = False) -> bool:
    """Whether these are whole trees over columns with `n_levels`. A `single` tree has values for every node."""
    if not isinstance(trees, Trees) or not all(
        is_array(items, *form) for items, form in zip(trees, _FORMS, strict=False)
    ):
        return False
    sizes = [len(trees.nodes), len(trees.values), len(trees.routes)]
    return (
        trees.starts.shape[1] == 3
        and trees.n_trees >= 1
        and trees.starts[0].tolist() == [0, 0, 0]
        and trees.starts[-1].tolist() == sizes
        and bool((trees.starts[1:] >= trees.starts[:-1]).all())
        and len(trees.weights) == len(trees.gains) == len(trees.nodes)
        and trees.values.shape[1] == n_outputs
        and type(trees.n_pure) is int
        and trees.n_pure in (0, n_outputs)
        and all(np.isfinite(numbers).all() for numbers in (trees.values, trees.weights, trees.gains))
        and bool((trees.weights >= 0).all())
        and (not single or (trees.n_trees == 1 and _has_all_values(trees)))
        and all(_is_tree(tree, n_levels) for tree in trees.each())
    )


def _has_all_values(tree: Trees) -> bool:
    return len(tree.values) == len(tree.nodes) and tree.n_pure == 0


def _is_tree(tree: Trees, n_levels: Ints) -> bool:
    child, test, cut = tree.nodes["child"].astype(np.int64), tree.nodes["test"], tree.nodes["cut"]
    leaf, column, kind = child <= 0, test >> format_.COLUMN_SHIFT, test & format_.KIND
    if not len(child) or (test[leaf] != 0).any() or (cut[leaf] != np.inf).any():
        return False
    if (-child[leaf] >= tree.n_pure + len(tree.values)).any() or (column[~leaf] >= len(n_levels)).any():
        return False
    if (kind > format_.LISTED).any() or ((kind[~leaf] == format_.NUMBER) != (n_levels[column[~leaf]] == 0)).any():
        return False
    if not _routes_are_sound(tree, n_levels[column[is_listed(tree.nodes)]]):
        return False
    counts = child_counts(tree)
    if counts.sum() != len(child) - 1 or (child[~leaf] <= np.flatnonzero(~leaf)).any():
        return False
    return np.array_equal(np.sort(ranges(child, counts)), np.arange(1, len(child)))


def _routes_are_sound(tree: Trees, n_levels: Ints) -> bool:
    routes, cuts = tree.routes.astype(np.int64), tree.nodes["cut"][is_listed(tree.nodes)]
    if not ((cuts >= 0) & (cuts + format_.HEADER <= len(routes))).all():
        return False
    starts = cuts.astype(np.int64)
    n_listed, n_children, firsts = (
        routes[starts + format_.N_LISTED],
        routes[starts + format_.N_CHILDREN],
        starts + format_.HEADER,
    )
    if (n_listed < 0).any() or (firsts + 2 * n_listed > len(routes)).any() or n_listed.sum() > len(routes):
        return False
    levels, branches = routes[ranges(firsts, n_listed)], routes[ranges(firsts + n_listed, n_listed)]
    others = routes[np.add.outer(starts, [format_.MISSING_CHILD, format_.ABSENT_CHILD])]
    lowest = format_.STOP if _has_all_values(tree) else 0
    return bool(
        (n_children >= 2).all()
        and ((levels >= 0) & (levels < np.repeat(n_levels, n_listed))).all()
        and ((np.diff(levels) > 0) | (np.diff(np.repeat(starts, n_listed)) != 0)).all()  # they are searched by halves
        and ((branches >= 0) & (branches < np.repeat(n_children, n_listed))).all()
        and ((others >= lowest) & (others < n_children[:, None])).all()
    )
