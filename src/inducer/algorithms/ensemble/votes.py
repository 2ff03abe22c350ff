"""Members' answers as votes."""

import numpy as np

from inducer._jit import ConstFloats2, Floats, Floats2, Ints, kernel
from inducer.algorithms.tree.nodes import COLUMN_SHIFT, Trees


@kernel
def find_top_classes(shares: ConstFloats2, classes: Floats) -> None:
    """Each row's first class of greatest share. Boosting makes exact ties common, and rounding must not break them."""
    for row in range(len(shares)):
        best = 0
        for label in range(shares.shape[1]):
            best = label if shares[row, label] > shares[row, best] + 1e-9 else best
        classes[row] = best


def plain_answers(outputs: Floats2, classes: bool) -> Floats:
    """Each row's answer in the form of a target: the index of its top class, or its number."""
    if not classes:
        return np.ascontiguousarray(outputs[:, 0])
    answers = np.empty(len(outputs))
    find_top_classes(np.ascontiguousarray(outputs, np.float64), answers)
    return answers


def as_votes(shares: Floats2) -> Floats2:
    return (plain_answers(shares, True)[:, None] == np.arange(shares.shape[1])).astype(np.float64)


def weighted_trees(trees: Trees, weights: Floats, hard: bool) -> Trees:
    """Trees whose values add up to the weighted sum of these trees' values, or if `hard` of their votes."""
    if not hard and (weights == 1).all():
        return trees
    values = as_votes(trees.values) if hard else trees.values
    return trees._replace(values=values * np.repeat(weights, np.diff(trees.starts[:, 1]))[:, None])


def renumber_columns(tree: Trees, numbers: Ints) -> Trees:
    """The tree that tests column numbers[c] where this one tests c."""
    nodes = tree.nodes.copy()
    inner = nodes["child"] > 0
    tests = nodes["test"][inner]
    nodes["test"][inner] = numbers[tests >> COLUMN_SHIFT] << COLUMN_SHIFT | tests & (1 << COLUMN_SHIFT) - 1
    return tree._replace(nodes=nodes)
