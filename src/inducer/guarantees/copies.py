"""Telling copied rows from rows that are alike by chance.

A copy in the test rows of a row in the training rows rewards memory, so copies must stay together. But a table of
few categories repeats itself by chance, its future rows will too, and parting those repeats is the honest test.
"""

from collections.abc import Sequence

import numpy as np

from inducer.table import as_table
from inducer.table.wording import counted

_FEW_VALUES = 30
_CROWD = 5


def find_copies(features: Sequence[np.ndarray], y: np.ndarray, ids: Sequence[np.ndarray] = ()) -> np.ndarray:
    """For each row, the index of the first row of which it is a copy, or else its own."""
    columns = [codes_of(column) for column in features]
    keys = _row_keys([*columns, codes_of(y)])
    own = np.arange(len(y))
    first = _first_alike(keys)
    if np.array_equal(first, own) or _all_multiplied(first):
        return first
    if _by_chance(columns, list(map(_is_open_ended, features, columns)), first):
        return own
    first = np.where(_in_mixed_crowds(_row_keys(columns), first), own, first)
    if ids and np.mean(first != own) < 0.05:  # A few look-alikes with ids of their own are different cases.
        return _first_alike(_row_keys([first, *map(codes_of, ids)]))
    return first


def copies_caveat(n_copies: int) -> str | None:
    """Counting a row once mends copying, but if it repeats by chance it deserved to count again."""
    return f"{counted(n_copies, 'copied row')} did not count, though new rows may repeat too" if n_copies else None


def codes_of(column: np.ndarray) -> np.ndarray:
    """Equal values, blanks included, get equal codes from 0."""
    if column.dtype.kind != "O":
        return np.unique(column, return_inverse=True)[1].astype(np.int32)
    values = column.tolist()
    code = {value: number for number, value in enumerate(dict.fromkeys(values))}
    return np.fromiter(map(code.__getitem__, values), np.int32, len(values))


def _hashes(column: np.ndarray, position: int) -> np.ndarray:
    """A fixed random 64-bit word for each value. Summed over columns they identify a row, and one can be taken out."""
    return np.random.default_rng(position).integers(2**64, size=column.max() + 1, dtype=np.uint64)[column]


def _row_keys(columns: list[np.ndarray]) -> np.ndarray:
    keys = np.zeros(len(columns[0]), np.uint64)
    for position, column in enumerate(columns):
        keys += _hashes(column, position)
    return keys


def _first_alike(keys: np.ndarray) -> np.ndarray:
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return first[inverse]


def _all_multiplied(first: np.ndarray) -> bool:
    """Chance does not repeat every row a multiple of k times."""
    sizes = np.unique(first, return_counts=True)[1]
    return len(sizes) >= _FEW_VALUES and bool(np.gcd.reduce(sizes) > 1)


def _in_mixed_crowds(inputs: np.ndarray, first: np.ndarray) -> np.ndarray:
    """Marks the rows whose inputs are common with more than one target, such as all zeros among measurements.

    Memory cannot get these right, and counting them once would hide a large share of the error.
    """
    common, n_targets = np.unique(inputs[np.flatnonzero(np.bincount(first) >= _CROWD)], return_counts=True)
    return np.isin(inputs, common[n_targets > 1])


def _is_open_ended(column: np.ndarray, codes: np.ndarray) -> bool:
    """Whether a new row is likely to bring a new value, as with measurements, times and prose."""
    if codes.max() < _FEW_VALUES:
        return False
    if column.dtype.kind == "f" or 3 * np.count_nonzero(np.bincount(codes) == 1) > len(codes):
        return True
    return column.dtype.kind == "O" and "text" in as_table(column[:, None]).kinds.values()


def _by_chance(columns: list[np.ndarray], open_ended: list[bool], first: np.ndarray) -> bool:
    """Whether most repeated rows lie where the table is so crowded that a twin is to be expected."""
    distinct, sizes = np.unique(first, return_counts=True)
    repeated, sizes = distinct[sizes > 1], sizes[sizes > 1]
    keys = _row_keys(columns)
    twins = _matches(keys, repeated)
    if_independent, if_like_neighbours = np.full(len(repeated), float(len(first))), np.zeros(len(repeated))
    for position, column in enumerate(columns):
        own = sizes if open_ended[position] else 0  # Such a value is common only as far as other rows have it too.
        share = (np.bincount(column)[column[repeated]] - own) / len(first)
        neighbours = _matches(keys - _hashes(column, position), repeated) - twins
        if_independent *= share
        # Related columns crowd rows together, which shows as rows that differ in this column alone.
        if_like_neighbours += neighbours * share / np.maximum(1 - share, 0.1)
    return bool(np.mean(np.maximum(if_independent, if_like_neighbours) > 0.1) > 0.5)


def _matches(keys: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """How many keys equal that of each of `rows`."""
    ordered = np.sort(keys)
    return np.searchsorted(ordered, keys[rows], "right") - np.searchsorted(ordered, keys[rows], "left")
