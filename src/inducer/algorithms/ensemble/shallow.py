"""Shallow trees for boosting, grown level by level from presorted columns. They have the engine's splits."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import NamedTuple

import numpy as np

from inducer._jit import Floats, Int32s, Ints, bundle, inline, kernel, subroutine, unsigned
from inducer._threads import checkpoint
from inducer.algorithms.casts import truth
from inducer.algorithms.crew import claim, finish, helpers, new_board, post
from inducer.algorithms.ensemble.adaboost import Distribution, Rounds, favour_mistakes, judge, mark_mistakes
from inducer.algorithms.ensemble.levels import advance
from inducer.algorithms.ensemble.presorted import OPEN, Frontier, Lists, list_rows, search_level
from inducer.algorithms.ensemble.votes import find_top_classes
from inducer.algorithms.tree.builder import (
    ANY_COLUMN,
    N_NODES,
    N_ROUTES,
    Builder,
    Shelf,
    new_builder,
    new_shelf,
    push,
    put_away,
)
from inducer.algorithms.tree.columns import Columns
from inducer.algorithms.tree.divide import settle_thresholds
from inducer.algorithms.tree.nodes import HEADER, Trees
from inducer.algorithms.tree.predict import leaves
from inducer.algorithms.tree.sparse import AnyMatrix
from inducer.algorithms.tree.workspace import (
    GAIN_RATIO,
    UNLIMITED,
    VARIANCE,
    Rules,
    Sample,
    Scratch,
    new_sample,
    new_scratch,
    take_weighted_rows,
)

_DEEPEST = 6
_MOST_CELLS = 1 << 22  # in the bins of one column
_SHARED_CELLS = 1 << 15  # a tree with fewer is not worth sharing with other threads
_CELLS_PER_CALL = 1 << 26  # about a tenth of a second, which is how long Ctrl-C waits


def suits(rules: Rules, columns: Columns) -> bool:
    """Whether `ShallowGrower` can grow by these rules."""
    plain = not (
        rules.multiway or rules.random_cuts or rules.sampled or rules.min_gain or rules.criterion == GAIN_RATIO
    )
    unlimited = rules.max_leaves == UNLIMITED and rules.max_columns >= len(columns.n_codes)
    return plain and unlimited and rules.max_depth <= _DEEPEST and columns.n_levels.max() * _width(rules) <= _MOST_CELLS


def _n_classes(rules: Rules) -> int:
    return 0 if rules.n_classes <= 2 and rules.criterion == VARIANCE else rules.n_classes


def _stride(rules: Rules) -> int:
    return -(-_n_classes(rules) // 4) * 4 or 2


def _n_slots(rules: Rules) -> int:
    return (1 << rules.max_depth - 1) + 1


def _width(rules: Rules) -> int:
    """Numbers in one code's bins at the last level."""
    return _n_slots(rules) * _stride(rules)


@bundle
class _Log(NamedTuple):
    """How each tree of one call was judged."""

    errors: Floats
    alphas: Floats
    learning_rate: float
    earlier: float  # the sum of the alphas before these


class ShallowGrower:
    """Grows one tree after another on the same rows. A level that a node did not see takes its heavier side."""

    def __init__(
        self, X: AnyMatrix, columns: Columns, distribution: Distribution, rules: Rules, n_threads: int
    ) -> None:
        n_rows, self._X, self._rules, self._distribution = X.shape[0], X, rules, distribution
        binned = (columns.n_levels > 0) | (columns.n_codes * _width(rules) <= min(2 * n_rows, _MOST_CELLS))
        self._n_threads = min(n_threads, X.shape[1]) if X.size * rules.max_depth >= _SHARED_CELLS else 1
        sample, by_row = new_sample(distribution.targets), new_sample(distribution.targets)
        by_row.pairs[:], by_row.labels[:] = 0, distribution.targets if _n_classes(rules) else 0
        self._frontier, self._board = _new_frontier(columns, n_rows, rules), new_board()
        routes = np.empty((HEADER + 2 * columns.n_levels.max() + 2) * (_n_slots(rules) * 2 - 3), np.int32)
        self._builder = new_builder(max(1, rules.n_classes), 2 << rules.max_depth)._replace(routes=routes)
        lists, n_bins = list_rows(columns, n_rows, binned, self._n_threads), int(columns.n_codes[binned].max(initial=0))
        self._shared = columns, lists, sample, by_row, self._frontier, rules, rules._replace(leaves_only=True)
        self._own = [_new_workspace(columns, n_rows, rules, n_bins) for _ in range(self._n_threads)]
        self._no_rounds = new_shelf(self._builder, 0), _Log(np.empty(0), np.empty(0), 0.0, 0.0)

    def at_work(self) -> AbstractContextManager[None]:
        """Inside this block, other threads stand by to search their share of the columns."""
        return helpers(
            self._board, lambda worker: self._work(self._distribution, *self._no_rounds, worker), self._n_threads
        )

    def grow(self, weights: Floats) -> tuple[Trees, Int32s]:
        """A tree for these weights, and the leaf of every row, even of weight zero."""
        self._work(self._distribution._replace(weights=weights), *self._no_rounds, 0)
        tree = self._builder.view().copy()
        return tree, self._frontier.ends if weights.all() else leaves(tree, self._X, 1)[:, 0]

    def boost(self, n_rounds: int, learning_rate: float) -> Iterator[Rounds]:
        """For classes: all the rounds of reweighting, many in each call of the kernel."""
        most = max(1, min(_CELLS_PER_CALL // (self._X.size * self._rules.max_depth + len(self._builder.routes)), 256))
        earlier, last = 0.0, False
        while n_rounds and not last:
            checkpoint()
            size = min(n_rounds, most)
            shelf, log = new_shelf(self._builder, size), _Log(np.empty(size), np.empty(size), learning_rate, earlier)
            count, last = self._work(self._distribution, shelf, log, 0)
            if count:
                yield Rounds(shelf.view(count).copy(), log.errors[:count].tolist(), log.alphas[:count].tolist())
            n_rounds, earlier = n_rounds - count, earlier + float(log.alphas[:count].sum())

    def _work(self, distribution: Distribution, shelf: Shelf, log: _Log, worker: int) -> tuple[int, bool]:
        own, leading = self._own[worker], worker == 0
        return _work(*self._shared, *own, self._builder, self._board, distribution, shelf, log, leading)


def _new_workspace(columns: Columns, n_rows: int, rules: Rules, n_bins: int) -> tuple[Scratch, Floats]:
    # With the limit on depth the engine would set aside bins for every row.
    scratch = new_scratch(columns, n_rows, rules._replace(max_depth=UNLIMITED))
    if n_bins > len(scratch.counting):
        table = np.empty(n_bins * len(scratch.class_numbers))
        scratch = scratch._replace(table=table, counting=np.arange(n_bins, dtype=np.uint32))
    return scratch, np.empty(_n_slots(rules) + n_bins * _width(rules))


def _new_frontier(columns: Columns, n_rows: int, rules: Rules) -> Frontier:
    n_slots, stride = _n_slots(rules), _stride(rules)
    return Frontier(
        n_classes=_n_classes(rules),
        stride=stride,
        n_slots=np.ones(1, np.int64),
        nodes=np.empty(n_slots, OPEN),
        totals=np.zeros((n_slots, stride)),
        ends=np.empty(n_rows, np.int32),
        slots=np.zeros(n_rows, np.uint8),
        cells=np.zeros(n_rows, np.uint32),
        found=np.zeros((n_slots, len(columns.n_codes), 4)),
        branches=np.empty((n_slots, columns.n_codes[columns.n_levels > 0].sum()), np.uint8),
    )


@kernel
def _work(
    columns: Columns,
    lists: Lists,
    sample: Sample,
    by_row: Sample,
    frontier: Frontier,
    rules: Rules,
    masking: Rules,
    scratch: Scratch,
    room: Floats,
    builder: Builder,
    board: Ints,
    distribution: Distribution,
    shelf: Shelf,
    log: _Log,
    leading: bool,
) -> tuple[int, bool]:
    """Boost until the log is full; return the rounds kept and whether boosting is over. With no log, grow one tree.

    Helpers stay in the search until they are dismissed. They run this same kernel, so that it is compiled only once.
    """
    count, earlier, last = 0, log.earlier, truth(False)
    if not leading:
        _search(columns, lists, by_row, frontier, rules, scratch, room, board, leading)
    while leading:
        _plant(builder, take_weighted_rows(sample, distribution.weights))
        while True:
            advance(columns, lists, sample, by_row, rules, masking, scratch, builder, frontier)
            if frontier.n_slots[0] == 1:
                break
            post(board, len(lists.shares))
            _search(columns, lists, by_row, frontier, rules, scratch, room, board, leading)
        settle_thresholds(builder.nodes[: builder.used[N_NODES]], columns, True)
        if len(log.errors):
            put_away(builder, shelf, count)
            alpha, last = _end_round(builder, frontier, distribution, log, count, earlier)
            count, earlier = count + (alpha > 0), earlier + alpha
        if last or count == len(log.errors):
            break
    return count, last


@subroutine
def _search(
    columns: Columns,
    lists: Lists,
    by_row: Sample,
    frontier: Frontier,
    rules: Rules,
    scratch: Scratch,
    room: Floats,
    board: Ints,
    leading: bool,
) -> None:
    while True:
        share = claim(board, leading)
        if share < 0:
            return
        search_level(columns, lists, by_row, frontier, rules, scratch, room, lists.shares[share])
        finish(board)


@inline
def _plant(builder: Builder, n_rows: int) -> None:
    builder.used[N_NODES], builder.used[N_ROUTES] = 1, 0
    push(builder, False, np.inf, 0, 0, n_rows, 0, ANY_COLUMN)


@inline
def _end_round(
    builder: Builder, frontier: Frontier, distribution: Distribution, log: _Log, count: int, earlier: float
) -> tuple[float, bool]:
    """Judge the builder's tree, note that as the log's round number `count`, and reweight the rows."""
    classes, answers = builder.gains, distribution.losses  # both are free by now
    find_top_classes(builder.values[: builder.used[N_NODES]], classes)
    for row in range(len(answers)):
        answers[row] = classes[unsigned(frontier.ends[row])]
    log.errors[count] = error = mark_mistakes(distribution, answers)
    alpha, last = judge(error, distribution.n_classes, distribution.total, earlier, log.learning_rate)
    log.alphas[count] = alpha
    favour_mistakes(distribution, error, alpha)
    return alpha, last
