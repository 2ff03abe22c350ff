"""Finding rows that look the same, so that random draws keep them together.

Then a copied row cannot vouch for itself from the validation part, and a row of weight 3 is drawn as three rows are.
"""

import numpy as np

from inducer._jit import Bytes2, Floats, Ints, Matrix, kernel
from inducer.algorithms.boosting.bins import MOST_BINS, bin_columns, find_edges
from inducer.algorithms.chance import draw
from inducer.algorithms.tree.sparse import AnyMatrix

_MOST_REPEATS = 4


def twin_groups(X: AnyMatrix, n_levels: Ints, weights: Floats, n_threads: int) -> Ints:
    """A number for each row, from 0 up, that it shares with the rows in the same bins and levels.

    In a table of few patterns, repeats are ordinary rows, and each is its own group.
    """
    edges = find_edges(X, np.minimum(n_levels, 1), weights, MOST_BINS - 1, n_threads)
    hashes, levels = np.zeros(len(weights), np.int64), X if n_levels.any() else np.empty((0, 0))
    _hash_rows(levels, bin_columns(X, edges, n_threads), n_levels, hashes)
    groups = np.unique(hashes, return_inverse=True)[1]
    return groups if (groups.max() + 1) * _MOST_REPEATS >= len(groups) else np.arange(len(groups))


@kernel
def _hash_rows(X: Matrix, bins: Bytes2, n_levels: Ints, hashes: Ints) -> None:
    for column in range(len(bins)):
        for row in range(len(hashes)):
            level = X[row, column] if n_levels[column] else np.nan
            hashes[row] = draw(hashes[row], int(level) + MOST_BINS if level >= 0 else bins[column, row])
