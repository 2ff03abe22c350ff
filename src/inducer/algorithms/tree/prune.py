"""Cutting a grown tree back: by cost and complexity, or by its errors on rows that it did not learn from."""

from collections.abc import Callable

import numpy as np

from inducer._jit import Floats, Floats2, Ints, Ints2, Matrix, inline, kernel
from inducer.algorithms.tree.nodes import Trees, child_counts
from inducer.algorithms.tree.predict import leaves
from inducer.algorithms.tree.shape import collapse, parents, subtree_sums

_ROUNDING = 1e-9


def collapse_alphas(tree: Trees) -> Floats:
    """For each node, the price of a leaf from which it is best not split (Breiman et al., 1984); 0 for a leaf."""
    gains, added = tree.gains / tree.weights[0], np.maximum(child_counts(tree) - 1.0, 0)
    alphas = np.zeros(len(gains))
    _weakest_links(parents(tree), gains, added, alphas, np.full((len(gains), 3), -1, np.int64))
    return alphas


def prune_at(tree: Trees, alpha: float) -> Trees:
    return collapse(tree, collapse_alphas(tree) <= alpha * (1 + _ROUNDING))


@kernel
def _weakest_links(above: Ints, gains: Floats, added: Floats, alphas: Floats, links: Ints2) -> None:
    """All alphas in O(n log n). A split and the stronger splits below it stand or fall together, as one block.

    links[node] is the two branches of a skew heap of blocks by alpha, then the top of the heap under that node.
    Overwrites `gains` and the leaves `added` with each block's totals.
    """
    for node in range(len(above) - 1, -1, -1):
        if added[node] == 0:
            continue
        top = links[node, 2]
        while top >= 0 and alphas[top] * added[node] >= gains[node]:
            gains[node], added[node] = gains[node] + gains[top], added[node] + added[top]
            top = _merge_heaps(alphas, links, links[top, 0], links[top, 1])
        alphas[node], links[node, 0] = gains[node] / added[node], top
        if node:
            links[above[node], 2] = _merge_heaps(alphas, links, links[above[node], 2], node)
    for node in range(1, len(above)):
        alphas[node] = min(alphas[node], alphas[above[node]])


@inline
def _merge_heaps(alphas: Floats, links: Ints2, one: int, other: int) -> int:
    top, last = -1, -1
    while one >= 0 or other >= 0:
        if one < 0 or (other >= 0 and alphas[other] > alphas[one]):
            one, other = other, one
        if last < 0:
            top = one
        else:
            links[last, 0] = one
        if other < 0:
            break
        last, one = one, links[one, 1]
        links[last, 1] = links[last, 0]
    return top


def cross_validate_alphas(
    grow: Callable[[Floats], Trees],
    alphas: Floats,
    X: Matrix,
    targets: Floats,
    weights: Floats,
    folds: Ints,
    classify: bool,
) -> Floats:
    """The held-out mean squared error (for classes, the Brier score) at each alpha, from one tree a fold."""
    losses = np.zeros(len(alphas))
    for fold in np.unique(folds):
        held = folds == fold
        tree = grow(np.where(held, 0, weights))
        root_loss, savings = split_savings(
            tree, X[held], targets[held], weights[held], _brier if classify else squared_error
        )
        limits = collapse_alphas(tree)
        order = np.argsort(-limits)
        n_standing = np.searchsorted(-limits[order], -alphas * (1 + _ROUNDING))
        losses += root_loss - np.append(0, np.cumsum(savings[order]))[n_standing]
    return losses / weights.sum()


def reduced_error(tree: Trees, savings: Floats) -> Trees:
    """The smallest subtree with the least held-out loss (Quinlan, 1987)."""
    best = savings.copy()
    _best_savings(parents(tree), best)
    return collapse(tree, best <= _ROUNDING * np.abs(savings))


def stop_early(tree: Trees, savings: Floats) -> Trees:
    """The tree that grows only while each split lowers the held-out loss."""
    return collapse(tree, savings <= 0)


@kernel
def _best_savings(above: Ints, savings: Floats) -> None:
    for node in range(len(above) - 1, 0, -1):
        savings[above[node]] += max(savings[node], 0.0)


# A loss takes the tree, each row's last node, targets and weights. It returns sums by last node, and a function from
# any such sums to the loss of answering them with each node's values.
Loss = Callable[[Trees, Ints, Floats, Floats], tuple[Floats2, Callable[[Floats2, Floats2], Floats]]]


def split_savings(tree: Trees, X: Matrix, targets: Floats, weights: Floats, loss: Loss) -> tuple[float, Floats]:
    """The loss of the root alone on these rows, and how much each node's split lowers it."""
    ending, loss_of = loss(tree, leaves(tree, X, 1)[:, 0].astype(np.int64), targets, weights)
    passing, above = subtree_sums(tree, ending), parents(tree)
    own = loss_of(passing, tree.values)
    return own[0], np.bincount(above, loss_of(passing, tree.values[above]) - own, len(above))


def _class_weights(tree: Trees, ends: Ints, targets: Floats, weights: Floats) -> Floats2:
    cells = ends * tree.values.shape[1] + targets.astype(np.int64)
    return np.bincount(cells, weights, tree.values.size).reshape(tree.values.shape)


def misclassification(
    tree: Trees, ends: Ints, targets: Floats, weights: Floats
) -> tuple[Floats2, Callable[..., Floats]]:
    def loss_of(sums: Floats2, shares: Floats2) -> Floats:
        return sums.sum(axis=1) - sums[np.arange(len(sums)), shares.argmax(axis=1)]

    return _class_weights(tree, ends, targets, weights), loss_of


def _brier(tree: Trees, ends: Ints, targets: Floats, weights: Floats) -> tuple[Floats2, Callable[..., Floats]]:
    def loss_of(sums: Floats2, shares: Floats2) -> Floats:
        return sums.sum(axis=1) * (1 + (shares**2).sum(axis=1)) - 2 * (sums * shares).sum(axis=1)

    return _class_weights(tree, ends, targets, weights), loss_of


def squared_error(tree: Trees, ends: Ints, targets: Floats, weights: Floats) -> tuple[Floats2, Callable[..., Floats]]:
    origin = tree.values[0, 0]

    def loss_of(sums: Floats2, means: Floats2) -> Floats:
        mean = means[:, 0] - origin
        return sums[:, 2] - 2 * mean * sums[:, 1] + mean**2 * sums[:, 0]

    moments = [np.bincount(ends, weights * (targets - origin) ** power, len(tree.nodes)) for power in range(3)]
    return np.column_stack(moments), loss_of
