"""Columns as ranks, made once for all the trees of a fit.

A code is 0 for a missing value, 1 + the level for a category, and 1 + the rank among the distinct values for a number.
Splits are searched on codes, and each column's codes take as few bytes as they need, to stay in cache.
"""

from typing import NamedTuple

import numpy as np

from inducer._jit import Bytes, Floats, Floats2, Ints, Ints2, Matrix, Uint32s, Uint64s, bundle, inline, kernel, unsigned
from inducer._simd import bit_length, load_word, splat, store, store_word
from inducer._threads import parallel_map
from inducer.algorithms.casts import signed
from inducer.algorithms.tree.sparse import ZEROS, AnyMatrix, sort_columns

_BLOCK_CELLS = 1 << 14
_SHARED_CELLS = 1 << 15
# A code's value is at FIRST_VALUE + code. ZERO_CODE means nothing in a column without zeros.
FIRST_VALUE, FIRST_ENTRY, END_ENTRY, ZERO_CODE = range(4)
_HIGHEST = (1 << 63) - 1
_SPARSE_CELLS_PER_CALL = 1 << 26


@bundle
class Columns(NamedTuple):
    codes: Bytes  # column after column, each with room to read four bytes at its last row
    starts: Ints  # by column, like the next two
    n_codes: Ints  # counting the code for missing
    n_levels: Ints  # 0 for a number
    X: Matrix  # the values. For a sparse matrix it has no rows, and the rest stand in
    values: Floats = np.empty(0)  # each column's distinct values
    entries: Uint64s = np.empty(0, np.uint64)  # code << 32 | row, for the cells that are not zero
    sparse: Ints2 = np.empty((0, 4), np.int64)  # by column: FIRST_VALUE and its like
    n_sparse_rows: int = 0

    def select(self, chosen: Ints | slice) -> "Columns":
        by_column = self.starts[chosen], self.n_codes[chosen], self.n_levels[chosen]
        sparse = self.sparse[chosen] if len(self.sparse) else self.sparse
        return Columns(self.codes, *by_column, self.X[:, chosen], self.values, self.entries, sparse, self.n_sparse_rows)


def rank_columns(X: AnyMatrix, n_levels: Ints, n_threads: int, *, numbers: bool = True) -> Columns:
    """Encode X[rows, columns] of finite numbers, level indices and NaN. Without `numbers`, only its categories."""
    if not isinstance(X, np.ndarray):
        return _rank_sparse(X, n_levels, n_threads)
    n_rows, n_columns = X.shape
    columns = _new_columns(X, n_rows, np.where(n_levels > 0, n_levels, n_rows), n_levels)
    step = max(1, _BLOCK_CELLS // n_rows)
    # Memory that another thread allocates is not reused by this one, so each gets its scratch from here.
    blocks, ranks = np.empty((n_threads, min(step, n_columns), n_rows)), np.empty((n_threads, n_rows + 2), np.uint32)
    orders = np.empty(blocks.shape, np.int64)

    def encode(first: int, worker: int) -> None:
        block = blocks[worker, : n_columns - first]
        unranked = np.empty(len(block), np.int64)
        count = _encode_whole_numbers(first, columns, block, unranked, ranks[worker])
        if count and numbers:
            _encode_in_order(block, _argsort(block[:count], orders[worker, :count]), unranked, columns)

    parallel_map(encode, range(0, n_columns, step), n_threads if X.size > _SHARED_CELLS else 1)
    return columns


def _argsort(block: Floats2, orders: Ints2) -> Ints2:
    """NumPy sorts several times as fast as it finds an order, so each value carries its row in its low bits."""
    row_bits, bits = (1 << block.shape[1].bit_length()) - 1, block.view(np.int64)
    np.right_shift(bits, 63, out=orders)
    orders &= _HIGHEST
    orders ^= bits  # as whole numbers, negative floats would run backwards
    orders &= ~row_bits
    orders |= np.arange(block.shape[1], dtype=np.uint32)
    orders.sort(axis=1)
    orders &= row_bits
    return orders if _finish_sort(block, orders) else np.argsort(block, axis=1)


@kernel
def _finish_sort(block: Floats2, orders: Ints2) -> bool:
    """Put right the values that differ only in their low bits, by insertion. Give up if they are many."""
    moves_left = orders.size
    for k in range(len(block)):
        values, order, highest = block[k], orders[k], -np.inf
        for place in range(len(order)):
            row, at = order[place], place
            value = values[unsigned(row)]
            while value < highest and at and values[order[at - 1]] > value:
                order[at], order[at - 1], at = order[at - 1], row, at - 1
            moves_left, highest = moves_left - (place - at), max(highest, value)
            if moves_left < 0:
                return False
    return True


def _new_columns(X: Matrix, n_rows: int, highest_codes: Ints, n_levels: Ints) -> Columns:
    sizes = n_rows * (1 + np.searchsorted([1 << 8, 1 << 16, 1 << 24], highest_codes, "right").astype(np.int64)) + 4
    ends = sizes.cumsum()
    return Columns(np.empty(ends[-1], np.uint8), ends - sizes, np.zeros(len(sizes), np.int64), n_levels, X)


def _rank_sparse(X: AnyMatrix, n_levels: Ints, n_threads: int) -> Columns:
    """The codes that the dense matrix would get."""
    (n_rows, n_columns), (starts, rows, values) = X.shape, sort_columns(X)
    is_new, is_zero = np.append(True, values[1:] != values[:-1]), rows == ZEROS
    is_new[starts[:-1]] = True
    places = np.cumsum(is_new, dtype=np.int64) - 1  # among the distinct values of all columns
    first_value = places[starts[:-1]] - 1
    codes = places - np.repeat(first_value, np.diff(starts))
    bounds = starts - np.append(0, np.cumsum(is_zero))[starts]
    sparse = np.column_stack([first_value, bounds[:-1], bounds[1:], np.add.reduceat(codes * is_zero, starts[:-1])])
    entries, highest_codes = (codes << 32 | rows)[~is_zero].view(np.uint64), codes[starts[1:] - 1]
    columns = _new_columns(np.empty((0, n_columns)), n_rows, highest_codes, n_levels)
    columns = columns._replace(
        n_codes=highest_codes + 1, values=values[is_new], entries=entries, sparse=sparse, n_sparse_rows=n_rows
    )
    step = max(1, _SPARSE_CELLS_PER_CALL // n_rows)

    def encode(first: int, _: int) -> None:
        _encode_sparse(columns, first, min(first + step, n_columns))

    parallel_map(encode, range(0, n_columns, step), n_threads)
    return columns


@kernel
def _encode_sparse(columns: Columns, first: int, last: int) -> None:
    for column in range(first, last):
        (start, width), own = place_of(columns, column), columns.sparse[column]
        zero_code = own[ZERO_CODE]
        for row in range(columns.n_sparse_rows):
            store_word(columns.codes, start + row * width, zero_code)
        for entry in columns.entries[own[FIRST_ENTRY] : own[END_ENTRY]]:
            code, row = signed(entry) >> 32, signed(entry) & 0xFFFFFFFF
            for octet in range(width):  # a whole word would spoil the next rows
                columns.codes[start + row * width + octet] = code >> 8 * octet


@inline
def _code_width(n_codes: int) -> int:
    return (bit_length((n_codes - 1) | 1) + 7) >> 3


class Place(NamedTuple):
    """Of a column's codes."""

    start: int
    width: int  # bytes in each


@inline
def place_of(columns: Columns, column: int) -> Place:
    return Place(columns.starts[unsigned(column)], _code_width(columns.n_codes[unsigned(column)]))


@inline
def code_at(columns: Columns, place: Place, row: int) -> int:
    return load_word(columns.codes, place.start + row * place.width) & (1 << 8 * place.width) - 1


@inline
def value_at(columns: Columns, row: int, column: int) -> float:
    if len(columns.X):
        return columns.X[unsigned(row), unsigned(column)]
    code = code_at(columns, place_of(columns, column), row)
    return columns.values[unsigned(columns.sparse[unsigned(column), FIRST_VALUE] + code)]


@inline
def gather_codes(columns: Columns, column: int, rows: Uint32s, keys: Uint32s) -> None:
    """keys[i] = the code of rows[i]. The last is repeated after them, so that they can be read as whole vectors."""
    place, code = place_of(columns, column), 0
    for i in range(len(rows)):
        keys[i] = code = code_at(columns, place, rows[i])
    store(keys, len(rows), splat(np.uint32(code), 8))


@kernel
def _encode_whole_numbers(first: int, columns: Columns, block: Floats2, unranked: Ints, ranks: Uint32s) -> int:
    """Encode the columns from `first` that need no sort. Copy the rest to `block`, and list them in `unranked`."""
    count, X = 0, columns.X
    for column in range(first, first + len(block)):
        values, low, high, whole = block[count], np.inf, -np.inf, True
        for row in range(len(X)):
            value = X[row, unsigned(column)]
            missing = np.isnan(value)
            values[row] = -np.inf if missing else value  # the lowest value
            low, high = value if value < low else low, value if value > high else high
            whole &= missing | (value == np.floor(value))
        codes = columns.codes[columns.starts[column] :]
        if columns.n_levels[column]:
            columns.n_codes[column] = columns.n_levels[column] + 1
            _write_levels(values, codes, _code_width(columns.n_codes[column]))
        elif whole and 0 <= high - low < len(X) and abs(low) < 2.0**52:
            columns.n_codes[column] = _rank_by_counting(values, low - 1, ranks[: int(high - low) + 2], codes)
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
        _write_levels(values, columns.codes[columns.starts[unranked[k]] :], _code_width(code + 1))
