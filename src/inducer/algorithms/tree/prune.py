"""Cutting a grown tree back: by cost and complexity, or by its errors on rows that it did not learn from."""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import NDArray

from inducer._jit import Floats, Floats2, Ints, Ints2, inline, kernel
from inducer.algorithms.casts import sums_by
from inducer.algorithms.tree.nodes import Trees, child_counts
from inducer.algorithms.tree.predict import leaves
from inducer.algorithms.tree.shape import collapse, parents, subtree_sums
from inducer.algorithms.tree.sparse import AnyMatrix

_ROUNDING = 1e-9


def collapse_alphas(tree: Trees) -> Floats:
    """For each node, the price of a leaf from which it is best not split (Breiman et al., 1984); 0 for a leaf."""
    gains, added = tree.gains / tree.weights[0], np.maximum(child_counts(tree) - 1.0, 0)
    alphas = np.zeros(len(gains))
    _weakest_links(parents(tree), gains, added, alphas, np.full((len(gains), 3), -1, np.int64))
    return alphas


def alpha_path(tree: Trees) -> tuple[Floats, Ints]:
    """0 and the alphas at which the best subtree changes, and for each node the first at which it is not split."""
    alphas, ranks = np.unique(np.append(collapse_alphas(tree), 0), return_inverse=True)
    distinct = np.append(True, alphas[1:] > alphas[:-1] * (1 + _ROUNDING))
    # Of alphas that differ only by rounding the last is kept, since it cuts them all.
    return alphas[np.roll(distinct, -1)], (np.cumsum(distinct) - 1)[ranks[:-1]]


def prune_at(tree: Trees, alpha: float) -> Trees:
    return collapse(tree, cut_at(collapse_alphas(tree), alpha))


def cut_at(alphas: Floats, alpha: float) -> NDArray[np.bool_]:
    """Which nodes are not split at this price for a leaf, given their `collapse_alphas`. A price of 0 cuts none."""
    return (alphas <= alpha * (1 + _ROUNDING)) & (alpha > 0)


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
    X: AnyMatrix,
    targets: Floats,
    weights: Floats,
    splits: Iterable[tuple[Ints, Ints]],
    classify: bool,
) -> Floats:
    """The held-out mean squared error (for classes, the Brier score) at each alpha, from one tree a split.

    A split is the rows to learn from and the rows to score, neither of them empty.
    """
    losses, scored, loss = np.zeros(len(alphas)), 0.0, brier if classify else squared_error
    for learned, held in splits:
        tree = grow(sums_by(learned, weights[learned], len(weights)))
        root_loss, savings = split_savings(tree, X[held], targets[held], weights[held], loss)
        limits = collapse_alphas(tree)
        order = np.argsort(-limits)
        n_standing = np.searchsorted(-limits[order], -alphas * (1 + _ROUNDING))
        losses += root_loss - np.append(0, np.cumsum(savings[order]))[n_standing]
        scored += weights[held].sum()
    return losses / scored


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


def split_savings(tree: Trees, X: AnyMatrix, targets: Floats, weights: Floats, loss: Loss) -> tuple[float, Floats]:
    """The loss of the root alone on these rows, and how much each node's split lowers it."""
    ending, loss_of = loss(tree, leaves(tree, X, 1)[:, 0].astype(np.int64), targets, weights)
    passing, above = subtree_sums(tree, ending), parents(tree)
    own = loss_of(passing, tree.values)
    return own[0], sums_by(above, loss_of(passing, tree.values[above]) - own, len(above))


def _class_weights(tree: Trees, ends: Ints, targets: Floats, weights: Floats) -> Floats2:
    cells = ends * tree.values.shape[1] + targets.astype(np.int64)
    return sums_by(cells, weights, tree.values.size).reshape(tree.values.shape)


def misclassification(
    tree: Trees, ends: Ints, targets: Floats, weights: Floats
) -> tuple[Floats2, Callable[..., Floats]]:
    def loss_of(sums: Floats2, shares: Floats2) -> Floats:
        return sums.sum(axis=1) - sums[np.arange(len(sums)), shares.argmax(axis=1)]

    return _class_weights(tree, ends, targets, weights), loss_of


def brier(tree: Trees, ends: Ints, targets: Floats, weights: Floats) -> tuple[Floats2, Callable[..., Floats]]:
    def loss_of(sums: Floats2, shares: Floats2) -> Floats:
        return sums.sum(axis=1) * (1 + (shares**2).sum(axis=1)) - 2 * (sums * shares).sum(axis=1)

    return _class_weights(tree, ends, targets, weights), loss_of


def squared_error(tree: Trees, ends: Ints, targets: Floats, weights: Floats) -> tuple[Floats2, Callable[..., Floats]]:
    origin = tree.values[0, 0]

    def loss_of(sums: Floats2, means: Floats2) -> Floats:
        mean = means[:, 0] - origin
        return sums[:, 2] - 2 * mean * sums[:, 1] + mean**2 * sums[:, 0]

    moments = [sums_by(ends, weights * (targets - origin) ** power, len(tree.nodes)) for power in range(3)]
    return np.column_stack(moments), loss_of
