"""The weighted median of the members' answers, which is how AdaBoost.R2 predicts.

Answers come as ranks, so that no row needs a sort: each bit of the median's rank is settled by one pass over the
members, for many rows at once in vector registers.
"""

import numpy as np

from inducer._jit import Floats, Floats2, Int32s, Int32s2, Ints, kernel, unsigned
from inducer._simd import load, splat, store, where
from inducer._threads import parallel_map
from inducer.algorithms.tree.nodes import Trees, is_listed
from inducer.algorithms.tree.predict import leaves
from inducer.algorithms.tree.sparse import AnyMatrix

_LANES = 32
_BLOCK_CELLS = 1 << 16
_WHOLE = 1 << 30  # weights become whole numbers that add up to about this


def median_of_answers(answers: Floats2, weights: Floats) -> Floats:
    """For answers[rows, members]: in each row, the least at which the weight so far reaches half."""
    order = np.argsort(answers, axis=1, kind="stable")
    votes = np.cumsum(whole_votes(weights)[order], axis=1, dtype=np.int64)
    rows = np.arange(len(answers))
    return answers[rows, order[rows, (2 * votes >= votes[:, -1:]).argmax(axis=1)]]


def whole_votes(weights: Floats) -> Int32s:
    return np.rint(weights / weights.sum() * _WHOLE).astype(np.int32)


class TreeMedian:
    """The same for single trees, straight from the table."""

    def __init__(self, trees: Trees, weights: Floats) -> None:
        self._trees, self._votes, self._firsts = trees, whole_votes(weights), trees.starts[:-1, 0].copy()
        is_leaf = trees.nodes["child"] <= 0
        # A level without a branch is answered by its test.
        answering = is_leaf | is_listed(trees.nodes)
        self._answers = np.unique(trees.values[answering, 0])
        self._ranks = np.searchsorted(self._answers, trees.values[:, 0]).astype(np.int32)

    def predict(self, X: AnyMatrix, n_threads: int) -> Floats:
        ranks, n_trees = np.empty(X.shape[0] + _LANES, np.int32), self._trees.n_trees
        size, n_bits = max(_BLOCK_CELLS // n_trees // _LANES, 8) * _LANES, (len(self._answers) - 1).bit_length()

        def run(first: int, _: int) -> None:
            ends, room = leaves(self._trees, X[first : first + size], 1).T, np.zeros(n_trees * _LANES, np.int32)
            _median_ranks(ends, self._firsts, self._ranks, self._votes, n_bits, room, ranks[first:])

        parallel_map(run, range(0, X.shape[0], size), n_threads)
        return self._answers[ranks[: X.shape[0]]]


@kernel
def _median_ranks(
    ends: Int32s2, firsts: Ints, ranks: Int32s, votes: Int32s, n_bits: int, room: Int32s, medians: Int32s
) -> None:
    """From each row's node in each tree, ends[trees, rows], to the rank of its median. Writes whole vectors."""
    n_trees, total = len(votes), 0
    for vote in votes:
        total += vote
    for first in range(0, ends.shape[1], _LANES):
        for tree in range(n_trees):
            own, own_ranks, lanes = ends[tree, first : first + _LANES], ranks[firsts[tree] :], room[tree * _LANES :]
            for lane in range(len(own)):
                lanes[lane] = own_ranks[unsigned(own[lane])]
        median = splat(np.int32(0), _LANES)
        for bit in range(n_bits - 1, -1, -1):
            trial, below = median + (1 << bit), splat(np.int32(0), _LANES)
            for tree in range(n_trees):
                below = where(load(room, tree * _LANES, _LANES) < trial, below + votes[tree], below)
            median = where(below < (total + 1) >> 1, trial, median)
        store(medians, first, median)
