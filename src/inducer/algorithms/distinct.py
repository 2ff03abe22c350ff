"""Finding identical rows, so that thousands of copies cost no more than one and cannot vouch for each other."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from inducer._jit import ConstInt32s, ConstInts, Int32s, Ints, Matrix, Uint64s, array, kernel, unsigned
from inducer._simd import prefetch
from inducer.algorithms.chance import draw

_Bits2 = Annotated[NDArray[np.uint64], array(np.uint64, 2, readonly=True)]
_ODD, _HALF = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)
_CELLS_AT_ONCE = 1 << 17


def distinct_rows(dense: Matrix, sparse: Any = None, targets: Any = None) -> tuple[Ints, Ints]:
    """Each row's set of copies, and each set's first row. Sets are in the order of their first rows.

    Copies also agree in any CSR columns and targets. Those are compared by a 63-bit hash, and the dense cells exactly.
    """
    keys = np.zeros(len(dense), np.uint64) if targets is None else np.array(targets, np.float64).view(np.uint64)
    if sparse is not None:
        columns, starts = np.asarray(sparse.indices, np.int32), np.asarray(sparse.indptr, np.int32)
        _hash_entries(sparse.data.view(np.int64), columns, starts, keys)
    step = 1 + _CELLS_AT_ONCE // (1 + dense.shape[1])
    for first in range(0, len(dense), step):
        _hash_cells(np.ascontiguousarray(dense[first : first + step]).view(np.uint64), keys[first : first + step])
    sets, firsts = np.empty(len(dense), np.int64), np.empty(len(dense), np.int64)
    n_sets = _number_rows(dense, keys, np.zeros(2 << len(dense).bit_length(), np.int32), sets, firsts)
    return sets, firsts[:n_sets]


@kernel
def _hash_entries(bits: ConstInts, columns: ConstInt32s, starts: ConstInt32s, keys: Uint64s) -> None:
    """Mix each row's entries into its key, whatever their order."""
    for row in range(len(keys)):
        key = draw(keys[row], -2)
        for entry in range(starts[row], starts[row + 1]):
            key += draw(bits[entry], columns[entry])
        keys[row] = key


@kernel
def _hash_cells(rows: _Bits2, keys: Uint64s) -> None:
    """Mix each row's cells into its key. Equal cells with unequal keys still get unequal ones."""
    for row in range(len(rows)):
        code, salt = keys[row] ^ (keys[row] >> _HALF), _ODD
        for column in range(rows.shape[1]):
            cell = rows[row, column]
            cell = (cell ^ (cell >> _HALF)) * salt
            code += cell ^ (cell >> _HALF)
            salt += _ODD + _ODD
        keys[row] = code * _ODD


@kernel
def _number_rows(rows: Matrix, keys: Uint64s, slots: Int32s, sets: Ints, firsts: Ints) -> int:
    """Fills sets[rows] and firsts[sets], and returns the number of sets. slots[2^n] starts at zero."""
    count, mask = 0, unsigned(len(slots) - 1)
    for row in range(len(rows)):
        prefetch(slots, (keys[min(row + 16, len(rows) - 1)] >> _HALF) & mask)
        slot = (keys[row] >> _HALF) & mask
        while slots[slot]:
            other = unsigned(slots[slot] - 1)
            same = keys[other] == keys[row]
            for column in range(rows.shape[1] if same else 0):
                one, two = rows[other, column], rows[row, column]
                same &= (one == two) | ((one != one) & (two != two))
            if same:
                sets[row] = sets[other]
                break
            slot = (slot + unsigned(1)) & mask
        else:
            slots[slot], sets[row], firsts[count] = row + 1, count, row
            count += 1
    return count
