"""Any number of stumps as one step function for each column, so that prediction costs no more for more rounds."""

from typing import NamedTuple

import numpy as np

from inducer._jit import Floats, Floats2, Ints, Ints2, Matrix, bundle, inline, kernel, unsigned
from inducer._simd import load, store, where
from inducer._threads import parallel_map
from inducer.algorithms.tree.nodes import COLUMN_SHIFT, Trees
from inducer.algorithms.tree.predict import sum_values
from inducer.algorithms.tree.sparse import AnyMatrix, dense_blocks

_BLOCK_ROWS = 256  # a block's lines of X stay in cache from one column to the next
_CELLS_PER_CALL = 1 << 17


@bundle
class Steps(NamedTuple):
    columns: Ints2  # [used columns, 4]: the column, its first step, its number of steps and whether it is a category
    tops: Floats  # by step: the highest value on it. A column's last step is for missing values
    heights: Floats2  # [steps, outputs rounded up to even]
    n_outputs: int


def merge_stumps(trees: Trees, n_levels: Ints) -> Steps | None:
    """The sum of the trees' values as steps, or None if a tree has more than one test."""
    roots = trees.starts[:-1, 0]
    if np.count_nonzero(trees.nodes["child"] > 0) > np.count_nonzero(trees.nodes["child"][roots] > 0):
        return None
    used, own = np.unique(trees.nodes["test"][roots] >> COLUMN_SHIFT, return_inverse=True)
    cuts, n_outputs = trees.nodes["cut"][roots], trees.values.shape[1]
    probes = [_probes(cuts[own == place], n_levels[column]) for place, column in enumerate(used)]
    tops, sizes = np.concatenate(probes), np.array(list(map(len, probes)))
    # The stumps themselves say how high each step is. Each skips the probes of the other columns.
    others = np.repeat(used, sizes) != used[:, None]
    skipped = np.packbits(others, axis=1, bitorder="little")[own]
    heights = np.zeros((len(tops), n_outputs + n_outputs % 2))
    heights[:, :n_outputs] = sum_values(trees, np.broadcast_to(tops[:, None], (len(tops), len(n_levels))), 1, skipped)
    columns = np.column_stack([used, np.cumsum(sizes) - sizes, sizes, n_levels[used] > 0]).astype(np.int64)
    return Steps(columns, tops, heights, n_outputs)


def _probes(cuts: Floats, n_levels: int) -> Floats:
    """The top of each of a column's steps, and then a missing value. An unseen level is the one after the last."""
    return np.array([*(range(n_levels + 1) if n_levels else sorted({*cuts.tolist(), np.inf})), np.nan])


def sum_steps(steps: Steps, X: AnyMatrix, n_threads: int) -> Floats2:
    """[rows, outputs]"""
    sums, size = np.zeros((X.shape[0], steps.heights.shape[1])), max(_BLOCK_ROWS, _CELLS_PER_CALL // len(steps.columns))

    def add(first: int, _: int) -> None:
        for start, rows in dense_blocks(X, first, first + size):
            _add_steps(steps, rows, sums[start:])

    parallel_map(add, range(0, len(sums), size), n_threads)
    return sums[:, : steps.n_outputs]


@kernel
def _add_steps(steps: Steps, X: Matrix, sums: Floats2) -> None:
    width = sums.shape[1]
    for block in range(0, len(X), _BLOCK_ROWS):
        for used in steps.columns:
            column, first, n_known, is_category = unsigned(used[0]), used[1], used[2] - 1, used[3]
            for row in range(block, min(block + _BLOCK_ROWS, len(X))):
                value = X[unsigned(row), column]
                if is_category:
                    step = int(where(value < n_known, value, 0.0))
                else:
                    step = _step_of(steps.tops[first:], n_known, value)
                step = first + where(np.isnan(value), n_known, step)
                for output in range(0, width, 2):
                    cell = row * width + output
                    store(sums, cell, load(sums, cell, 2) + load(steps.heights, step * width + output, 2))


@inline
def _step_of(tops: Floats, count: int, value: float) -> int:
    """The first of `count` steps whose top is not below the value."""
    step = 0
    while count > 1:
        half = count >> 1
        step, count = where(tops[unsigned(step + half - 1)] < value, step + half, step), count - half
    return step
