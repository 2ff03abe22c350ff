"""The PAC-Bayes tandem bound for a bagged forest, from its out-of-bag rows.

A tree's loss on a row is 1 minus the probability that it gives the true class: for a pure leaf, whether its vote is
wrong. The forest errs only where its trees' mean loss is at least 1/2, so by Markov's inequality its error is at most
4 times the mean, over pairs of trees, of the expected product of their losses. Each pair's product is measured on
the rows that neither tree saw.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from inducer._threads import thread_count
from inducer.algorithms.ensemble.sampling import Bootstrap
from inducer.algorithms.tree.predict import leaves, sum_values
from inducer.estimators.forest import ExtraTreesClassifier, RandomForestClassifier
from inducer.guarantees.copies import copies_caveat
from inducer.guarantees.rows import NoGuarantee, classes_of, dense_rows, first_copies, predicted_and_true
from inducer.guarantees.training import TrainingBound, is_vacuous
from inducer.theory.bounds import LIKE_NEW_ROWS, kl_upper
from inducer.theory.checks import check_fraction

ASSUMES = f"It assumes that the rows were {LIKE_NEW_ROWS}, and that the forest's settings were not tuned on them."
UNBINNED_VALUES = 32  # A random forest tries every cut of a column with no more values than this.
_ROWS_AT_ONCE = 1 << 14


class _Member(NamedTuple):
    """One tree's view of each training row."""

    draws: np.ndarray
    leaf: np.ndarray
    probabilities: np.ndarray
    node_weights: np.ndarray


def tandem_bound(model: Any, X: Any, y: Any, delta: float = 0.05) -> TrainingBound:
    """Bound the true error of a bagged classification forest, inducer's or scikit-learn's.

    X and y must be its training rows, in their order. If it was the best of k forests, divide delta by k.

    >>> print(tandem_bound(RandomForestClassifier().fit(X, y), X, y))
    """
    delta = check_fraction("delta", delta)
    _, truth = predicted_and_true(model, X, y)
    ours = _check_forest(model)
    encoded = dense_rows(model, X) if ours else X
    members = _our_members(model, encoded) if ours else _scikit_learn_members(model, X, len(truth))
    is_true, first = truth[:, None] == model.classes_, first_copies(X, truth)
    losses, unseen = map(np.array, zip(*(_out_of_bag(member, is_true, first) for member in members), strict=True))
    tandem, overlap = mean_tandem_loss(losses, unseen)
    # The trees' weights are uniform before and after seeing the rows, so the divergence term is zero.
    bound = min(1.0, 4 * kl_upper(tandem, math.log(2 * math.sqrt(overlap) / delta) / overlap)) if overlap else 1.0
    details = {"tandem_loss": tandem, "least_overlap": overlap, "trees": len(losses), "n": len(truth)}
    caveat = copies_caveat(len(first) - len(np.unique(first))) or _binning_caveat(model, encoded)
    return TrainingBound("tandem", bound, 1 - delta, is_vacuous(bound, len(model.classes_)), ASSUMES, details, caveat)


def mean_tandem_loss(losses: np.ndarray, unseen: np.ndarray) -> tuple[float, int]:
    """The mean over all pairs, and the fewest rows behind any. Both are [trees, rows]; a seen row's loss is 0."""
    products, overlaps = np.zeros((2, len(losses), len(losses)))
    for start in range(0, losses.shape[1], _ROWS_AT_ONCE):
        for total, amounts in (products, losses), (overlaps, unseen):
            block = amounts[:, start : start + _ROWS_AT_ONCE].astype(float)
            total += block @ block.T
    return float(np.mean(products / np.maximum(overlaps, 1))), int(overlaps.min())


def _check_forest(model: Any) -> bool:
    """Whether it is ours. scikit-learn's forests are known by what they offer; its bagging also draws columns."""
    ours = isinstance(model, RandomForestClassifier | ExtraTreesClassifier)
    theirs = hasattr(type(model), "estimators_samples_") and hasattr(model, "decision_path")
    if not (classes_of(model) and (ours or theirs)):
        raise NoGuarantee(f"the tandem bound is for forests that classify, not a {type(model).__name__}")
    if not model.bootstrap:
        raise NoGuarantee("every tree saw every row", "Fit it with bootstrap=True.")
    if model.class_weight is not None or getattr(model, "_sample_weight", None) is not None:
        raise NoGuarantee("weights let rows outside a bag shape its tree", "Fit it without weights.")
    return ours


def _our_members(forest: Any, X: np.ndarray) -> Iterator[_Member]:
    bootstrap, n_threads = Bootstrap(np.ones(len(X)), forest.max_samples), thread_count(forest.n_jobs)
    for seed, tree in zip(forest.seeds_.tolist(), forest.trees_.each(), strict=True):
        leaf, probabilities = leaves(tree, X, n_threads)[:, 0], sum_values(tree, X, n_threads)
        yield _Member(bootstrap.draw(seed), leaf, probabilities, tree.weights)


def _scikit_learn_members(forest: Any, X: Any, n_rows: int) -> Iterator[_Member]:
    for tree, drawn, leaf in zip(forest.estimators_, forest.estimators_samples_, forest.apply(X).T, strict=True):
        shares = tree.tree_.value[leaf, 0]
        yield _Member(np.bincount(drawn, minlength=n_rows)[:n_rows], leaf, shares, tree.tree_.weighted_n_node_samples)


def _out_of_bag(member: _Member, is_true: np.ndarray, first: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The losses and the mask of the rows outside the bag, after checking that this bag explains the tree's leaves."""
    draws, leaf, probabilities, node_weights = member
    right = (probabilities * is_true).sum(axis=1)
    sizes_match = draws.sum() == node_weights[0] and np.array_equal(np.bincount(leaf, draws)[leaf], node_weights[leaf])
    # A leaf's shares are those of the labels drawn into it, so their mean share is its sum of squares.
    if not (sizes_match and math.isclose(draws @ right, draws @ (probabilities**2).sum(axis=1), rel_tol=1e-7)):
        raise NoGuarantee(
            "the forest was not fitted to just these rows, in this order and without weights",
            "Give the X and y that were given to fit.",
        )
    # A tree that drew a copy has seen the original, and only originals count.
    unseen = (np.bincount(first, draws, len(first)) == 0) & (first == np.arange(len(first)))
    return np.where(unseen, np.clip(1 - right, 0, 1), 0).astype(np.float32), unseen


def _binning_caveat(model: Any, X: Any) -> str | None:
    if not isinstance(model, RandomForestClassifier):
        return None
    numbers = (X[:, column] for column in np.flatnonzero(model.schema_.n_levels == 0))
    if all(len(np.unique(values)) <= UNBINNED_VALUES for values in numbers):
        return None
    return "the trees' candidate cuts were placed by the values, though not the labels, of all rows"
