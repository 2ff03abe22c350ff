"""Columns as ranks, made once for all the trees of a fit.

A code is 0 for a missing value, 1 + the level for a category, and 1 + the rank among the distinct values for a number.
Splits are searched on codes, and each column's codes take as few bytes as they need, to stay in cache.
"""

from typing import NamedTuple

import numpy as np

from inducer._jit import Bytes, Bytes2, Floats, Floats2, Ints, Ints2, Matrix, Uint32s, bundle, inline, kernel, unsigned
from inducer._simd import bit_length, load_word, splat, store, store_word
from inducer._threads import parallel_map

_BLOCK_CELLS = 1 << 14
_SHARED_CELLS = 1 << 15


@bundle
class Columns(NamedTuple):
    codes: Bytes2  # [columns, bytes], with room to read four bytes at the last row
    n_codes: Ints  # per column, counting the code for missing
    n_levels: Ints  # per column; 0 for a number


def rank_columns(X: Matrix, n_levels: Ints, n_threads: int, *, numbers: bool = True) -> Columns:
    """Encode X[rows, columns] of finite numbers, level indices and NaN. Without `numbers`, only its categories."""
    n_rows, n_columns = X.shape
    widest = (max(n_rows, int(n_levels.max(initial=0)) + 1).bit_length() + 7) // 8
    codes = np.empty((n_columns, n_rows * widest + 4), np.uint8)
    columns = Columns(codes, np.zeros(n_columns, np.int64), n_levels)
    step = max(1, _BLOCK_CELLS // n_rows)
    # Memory that another thread allocates is not reused by this one, so each gets its scratch from here.
    blocks, ranks = np.empty((n_threads, min(step, n_columns), n_rows)), np.empty((n_threads, n_rows + 2), np.uint32)

    def encode(first: int, worker: int) -> None:
        block = blocks[worker, : n_columns - first]
        unranked = np.empty(len(block), np.int64)
        count = _encode_whole_numbers(X, first, columns, block, unranked, ranks[worker])
        if count and numbers:
            _encode_in_order(block, np.argsort(block[:count], axis=1), unranked, columns)

    parallel_map(encode, range(0, n_columns, step), n_threads if X.size > _SHARED_CELLS else 1)
    return columns


@inline
def _code_width(n_codes: int) -> int:
    return (bit_length((n_codes - 1) | 1) + 7) >> 3


@inline
def gather_codes(columns: Columns, column: int, rows: Uint32s, keys: Uint32s) -> None:
    """keys[i] = the code of rows[i]. The last is repeated after them, so that they can be read as whole vectors."""
    codes = columns.codes[unsigned(column)]
    width = _code_width(columns.n_codes[unsigned(column)])
    mask = (1 << (8 * width)) - 1
    code = 0
    for i in range(len(rows)):
        keys[i] = code = load_word(codes, rows[i] * width) & mask
    store(keys, len(rows), splat(np.uint32(code), 8))


@kernel
def _encode_whole_numbers(
    X: Matrix, first: int, columns: Columns, block: Floats2, unranked: Ints, ranks: Uint32s
) -> int:
    """Encode the columns from `first` that need no sort. Copy the rest to `block`, and list them in `unranked`."""
    count = 0
    for column in range(first, first + len(block)):
        values, low, high, whole = block[count], np.inf, -np.inf, True
        for row in range(len(X)):
            value = X[row, unsigned(column)]
            missing = np.isnan(value)
            values[row] = -np.inf if missing else value  # NaN would take NumPy's sort off its vector path
            low, high = value if value < low else low, value if value > high else high
            whole &= missing | (value == np.floor(value))
        if columns.n_levels[column]:
            columns.n_codes[column] = columns.n_levels[column] + 1
            _write_levels(values, columns.codes[column], _code_width(columns.n_codes[column]))
        elif whole and 0 <= high - low < len(X) and abs(low) < 2.0**52:
            columns.n_codes[column] = _rank_by_counting(
                values, low - 1, ranks[: int(high - low) + 2], columns.codes[column]
            )
        else:
            unranked[count] = column
            count += 1
    return count


@inline
def _write_levels(levels: Floats, codes: Bytes, width: int) -> None:
    for row in range(len(levels)):
        store_word(codes, row * width, int(max(levels[row] + 1, 0.0)))


@inline
def _rank_by_counting(values: Floats, origin: float, ranks: Uint32s, codes: Bytes) -> int:
    """Write the codes of whole numbers above `origin`, and return how many codes there are."""
    for slot in range(len(ranks)):
        ranks[slot] = 0
    for value in values:
        ranks[unsigned(int(max(value - origin, 0.0)))] = 1
    ranks[0] = 0
    for slot in range(1, len(ranks)):
        ranks[slot] += ranks[slot - 1]
    n_codes = ranks[len(ranks) - 1] + 1
    width = _code_width(n_codes)
    for row in range(len(values)):
        store_word(codes, row * width, ranks[unsigned(int(max(values[row] - origin, 0.0)))])
    return n_codes


@kernel
def _encode_in_order(block: Floats2, orders: Ints2, unranked: Ints, columns: Columns) -> None:
    """Encode block[k], which orders[k] sorts, as column unranked[k]. Overwrites the block."""
    for k in range(len(orders)):
        values, previous, code = block[k], -np.inf, 0
        for row in orders[k]:
            value = values[unsigned(row)]
            code += value > previous
            values[unsigned(row)], previous = code - 1, value
        columns.n_codes[unranked[k]] = code + 1
        _write_levels(values, columns.codes[unranked[k]], _code_width(code + 1))
