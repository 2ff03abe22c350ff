"""Splitting rows into a holdout and folds.

Everything works on units: sets of rows that no split may part, such as a row and its copies, a group, or one moment
in time. `units` gives each row's unit, and for splits in time the units' numbers rise with time.
"""

from typing import Literal, NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

DEFAULT_HOLDOUT = 0.2
MAX_HOLDOUT_ROWS = 20_000
MIN_ROWS_FOR_HOLDOUT = 100
_ONE_FOLD_FROM, _ONE_FOLD_TESTS = 100_000, 50_000  # Enough rows to tell any two candidates apart.
_SMALL_FROM, _MEDIUM_FROM, _FIRST_ROUND_ROWS = 100, 3_000, (2_000, 20_000)
_FIRST_ROUND_SHARE = 0.3  # Of the folds of a small table.
# A fit's work grows with its rows x features x classes.
_ONE_FOLD_CELLS, _FIRST_ROUND_CELLS = 1_500_000, 400_000
_MOST_BLOCKS = 10


class Fold(NamedTuple):
    train: np.ndarray
    test: np.ndarray

    def thinned(self, most_rows: int, rng: np.random.Generator) -> "Fold":
        """With at most so many rows on each side."""
        return Fold(*(np.sort(rng.permutation(rows)[:most_rows]) for rows in self))


class FirstRound(NamedTuple):
    """A cheap test for all candidates: the last few folds, the last one, or for a large table a sample of it."""

    size: Literal["small", "medium", "large"]
    folds: list[Fold]


def join_units(copies: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The smallest units that part neither copies nor groups. `groups` holds codes below the number of rows."""
    n = len(copies)
    links = coo_array((np.ones(n), (copies, groups + n)), shape=(2 * n, 2 * n))
    return connected_components(links, directed=False)[1][copies]


def draw_holdout(units: np.ndarray, fraction: float | None, in_time: bool, rng: np.random.Generator) -> np.ndarray:
    """A mask of the held-out rows: the latest units, or else random ones. At least two units stay for training.

    The draw never looks at the labels. Stratifying would make the holdout's mix of classes depend on the training
    rows, and the binomial bound needs rows that are independent of them.
    """
    names, sizes = np.unique(units, return_counts=True)
    order = np.arange(len(names))[::-1] if in_time else rng.permutation(len(names))
    wanted = round(len(names) * (DEFAULT_HOLDOUT if fraction is None else fraction))
    if fraction is None:
        wanted = min(wanted, int(np.searchsorted(np.cumsum(sizes[order]), MAX_HOLDOUT_ROWS, "right")))
    return np.isin(units, names[order[: min(max(wanted, 1), len(names) - 2)]])


def make_folds(
    units: np.ndarray, classes: np.ndarray | None, in_time: bool, rng: np.random.Generator, row_cells: int = 1
) -> list[Fold]:
    """Folds that share out each class evenly or, in time, that each learn from the past and test on what follows."""
    _, first, unit_of_row = np.unique(units, return_index=True, return_inverse=True)
    heavy = len(units) >= _ONE_FOLD_FROM or (len(units) >= 5_000 and len(units) * row_cells >= _ONE_FOLD_CELLS)
    large = heavy and len(first) >= 100  # Then one fold is all that is used.
    n_folds = max(5, len(units) // _ONE_FOLD_TESTS) if large else _fold_count(len(units), len(first))
    if in_time:
        n_blocks = min(n_folds + 1, 6, len(first))
        block = unit_of_row * n_blocks // len(first)
        tested = range(n_blocks - 1 if large else 1, n_blocks)
        return [Fold(np.flatnonzero(block < k), np.flatnonzero(block == k)) for k in tested]
    # Dealt like cards, since scikit-learn's splitters refuse classes with fewer rows than folds.
    order = rng.permutation(len(first))
    if classes is not None:
        order = order[np.argsort(classes[first][order], kind="stable")]
    fold = (np.argsort(order) % n_folds)[unit_of_row]
    return [Fold(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(1 if large else n_folds)]


def first_round(folds: list[Fold], row_cells: int, rng: np.random.Generator) -> FirstRound | None:
    """None for a tiny table. It takes the last folds because, in time, those have the most to learn from."""
    n_sampled, n_train = int(np.clip(_FIRST_ROUND_CELLS // row_cells, *_FIRST_ROUND_ROWS)), len(folds[-1].train)
    if len(folds) == 1 or n_train > 2 * n_sampled:
        return FirstRound("large", [folds[-1].thinned(n_sampled, rng)])
    if n_train >= _MEDIUM_FROM or n_train * row_cells > _FIRST_ROUND_CELLS / 4:
        return FirstRound("medium", folds[-1:])
    n_folds = max(int(_FIRST_ROUND_SHARE * len(folds)), 1)
    return FirstRound("small", folds[-n_folds:]) if n_train >= _SMALL_FROM else None


def blocks_of(folds: list[Fold], units: np.ndarray) -> np.ndarray:
    """For the folds' test rows, end to end: a few parts that share no unit, which are the folds where those do."""
    if len(folds) == 1:
        return np.unique(units[folds[0].test], return_inverse=True)[1] % 5
    return np.repeat(np.arange(len(folds)) % _MOST_BLOCKS, [len(fold.test) for fold in folds])


def _fold_count(n_rows: int, n_units: int) -> int:
    """Small tables can spare few rows."""
    wanted = n_rows if n_rows <= 30 else 10 if n_rows < 1_000 else 5
    return min(wanted, n_units)
