"""Random tables, and the engine's trees read back without its kernels."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from inducer import DecisionTreeClassifier, DecisionTreeRegressor, ID3Classifier
from inducer.algorithms.tree import nodes as format_
from inducer.algorithms.tree.nodes import child_counts
from tests.reference import tree as reference

CRITERIA = ["gini", "entropy", "gain_ratio", "squared_error"]


def category(codes):
    """A column whose levels sort as their codes do. A negative code is missing."""
    return pd.Categorical([f"v{code:05}" if code >= 0 else None for code in codes])


def random_table(seed, n_rows, columns, n_classes, gaps=0.0):
    """`columns` holds "real", "whole" (counted, not sorted), "coarse" (few fractions), or a number of levels."""
    rng, frame, signal = np.random.default_rng(seed), {}, np.zeros(n_rows)
    for index, kind in enumerate(columns):
        size = {"real": 4 * n_rows, "whole": max(2, n_rows // 2), "coarse": 6}.get(kind, kind)
        codes, blank = rng.integers(0, size, n_rows), rng.random(n_rows) < gaps
        signal += rng.normal() * np.where(blank, rng.normal(), np.sin(codes * (5 / size if size != kind else 2)))
        if size == kind:
            frame[f"c{index}"] = category(np.where(blank, -1, codes))
        else:
            frame[f"c{index}"] = np.where(blank, np.nan, codes - 3 if kind == "whole" else codes / 8 - 0.3125)
    signal += rng.normal(0, 0.5, n_rows)
    return pd.DataFrame(frame), np.argsort(np.argsort(signal)) * n_classes // n_rows if n_classes else signal


def new_tree(criterion, **settings):
    return (DecisionTreeRegressor if criterion == "squared_error" else DecisionTreeClassifier)(
        criterion=criterion, **settings
    )


def problem_of(model, frame, y, weights=None, **limits):
    y = y if model.criterion == "squared_error" else np.searchsorted(model.classes_, y)
    weights = np.ones(len(y)) if weights is None else np.asarray(weights, float)
    X, is_category = model.schema_.encode(frame), list(model.schema_.n_levels > 0)
    return reference.Problem(X, is_category, y, weights, model.criterion, isinstance(model, ID3Classifier), **limits)


def branch_of(tree, at, row):
    """Which child a row takes, as the format's documentation has it."""
    cut, _, test = tree.nodes[at].item()
    value, kind = row[test >> format_.COLUMN_SHIFT], test & format_.KIND
    if kind == format_.LISTED:
        _, missing, absent, count, *route = tree.routes[int(cut) :][: 4 + 2 * tree.routes[int(cut) + 3]].tolist()
        children = dict(zip(route[:count], route[count:], strict=True))
        return missing if np.isnan(value) else children.get(value, absent)
    if np.isnan(value):
        return int(bool(test & format_.MISSING_RIGHT))
    return int(value > cut) if kind == format_.NUMBER else int(tree.nodes["cut"].view(np.uint64)[at]) >> int(value) & 1


def path_of(tree, row):
    path = [0]
    while (child := tree.nodes["child"][path[-1]]) > 0 and (branch := branch_of(tree, path[-1], row)) != format_.STOP:
        path.append(child + branch)
    return path


def as_reference(tree, X):
    """The tree's nodes, in its own order, each with the rows of X that pass through it."""
    passing = [[] for _ in tree.nodes]
    for index, row in enumerate(X):
        for at in path_of(tree, row):
            passing[at].append(index)
    nodes = [reference.Node(np.array(rows, int)) for rows in passing]
    for node, first, count in zip(nodes, tree.nodes["child"], child_counts(tree), strict=True):
        node.children = nodes[first : first + count] if count else []
        for child in node.children:
            child.depth = node.depth + 1
    return nodes


def audit(model, problem):
    """Every node holds the right numbers and is split as well as the reference can, whichever way ties went."""
    tree = model.tree_
    nodes = as_reference(tree, problem.X)
    for at, node in enumerate(nodes):
        assert tree.weights[at] == pytest.approx(problem.weight(node.rows))
        if not len(node.rows):
            continue
        assert_allclose(tree.values[at], problem.answer(node.rows), atol=1e-10)
        best = reference.best_split(problem, node.rows, node.depth)
        assert bool(node.children) == bool(best)
        if best:
            parts = [child.rows for child in node.children if len(child.rows)]
            assert min(map(problem.weight, parts)) >= problem.min_leaf
            assert problem.merit(parts) == pytest.approx(problem.merit(best), abs=1e-7)
            assert tree.gains[at] == pytest.approx(problem.gain(parts), abs=1e-7)
    return nodes[0]


def play_tennis():
    rows = """sunny hot high weak no, sunny hot high strong no, overcast hot high weak yes, rain mild high weak yes,
        rain cool normal weak yes, rain cool normal strong no, overcast cool normal strong yes, sunny mild high weak no,
        sunny cool normal weak yes, rain mild normal weak yes, sunny mild normal strong yes,
        overcast mild high strong yes, overcast hot normal weak yes, rain mild high strong no"""
    names = ["outlook", "temperature", "humidity", "wind", "play"]
    frame = pd.DataFrame([row.split() for row in rows.split(",")], columns=names)
    return frame.drop(columns="play"), frame["play"]
