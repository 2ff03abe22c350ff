"""C4.5 from end to end: grow, drop what does not help even the training rows, and prune."""

import numpy as np
from scipy.special import entr

from inducer._jit import Floats, Matrix
from inducer.algorithms.casts import sums_by
from inducer.algorithms.tree.c45_grow import grow_c45
from inducer.algorithms.tree.c45_prune import drop_idle_subtrees, prune_pessimistically
from inducer.algorithms.tree.columns import Columns
from inducer.algorithms.tree.nodes import Trees
from inducer.algorithms.tree.shape import parents
from inducer.algorithms.tree.workspace import ENTROPY, Rules, new_sample, new_scratch, take_weighted_rows


def learn_c45(
    X: Matrix,
    columns: Columns,
    targets: Floats,
    weights: Floats,
    n_classes: int,
    *,
    min_leaf: float,
    confidence: float | None,
    raising: bool,
) -> Trees:
    """Learn from the rows of positive weight. Without a `confidence`, the tree is not pruned."""
    rules, sample = Rules(n_classes, ENTROPY, min_leaf=min_leaf * (1 - 1e-9)), new_sample(targets)
    n_rows = take_weighted_rows(sample, weights)
    scratch = new_scratch(columns, n_rows, rules)
    tree = drop_idle_subtrees(grow_c45(X, columns, sample, n_rows, rules, scratch))
    if confidence is not None:
        tree = prune_pessimistically(tree, X, sample, n_rows, rules, scratch, confidence, raising)
    return tree._replace(gains=_entropy_removed(tree))


def _entropy_removed(tree: Trees) -> Floats:
    """By each split, in the final tree: raising a branch gives it other rows than those that chose its tests."""
    entropies = tree.weights * entr(tree.values).sum(axis=1) / np.log(2)
    below = sums_by(parents(tree)[1:], entropies[1:], len(entropies))
    return np.where(tree.nodes["child"] > 0, np.maximum(entropies - below, 0), 0.0)
