"""Merging identical rows into one point, so that thousands of copies cost no more than one."""

from itertools import pairwise
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from inducer._jit import Int32s, Ints, Uint64s, array, kernel, unsigned
from inducer._simd import prefetch

_Bits2 = Annotated[NDArray[np.uint64], array(np.uint64, 2, readonly=True)]
_ODD, _HALF = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)


def distinct_rows(rows: Any) -> tuple[Ints, Ints]:
    """Each row's point and each point's first row, for a C array or canonical CSR. Points follow their first rows."""
    if not isinstance(rows, np.ndarray):
        return _distinct_sparse(rows)
    point_of, firsts = np.empty(len(rows), np.int64), np.empty(len(rows), np.int64)
    slots = np.zeros(2 << len(rows).bit_length(), np.int32)
    return point_of, firsts[
        : _number_rows(rows.view(np.uint64), slots, np.empty(len(rows), np.uint64), point_of, firsts)
    ]


def _distinct_sparse(rows: Any) -> tuple[Ints, Ints]:
    seen: dict[bytes, int] = {}
    spelled = (rows.indices[a:b].tobytes() + rows.data[a:b].tobytes() for a, b in pairwise(rows.indptr.tolist()))
    point_of = np.array([seen.setdefault(row, len(seen)) for row in spelled], np.int64)
    return point_of, np.unique(point_of, return_index=True)[1]


@kernel
def _number_rows(rows: _Bits2, slots: Int32s, hashes: Uint64s, point_of: Ints, firsts: Ints) -> int:
    """Fills point_of[rows] and firsts[points], and returns the number of points. slots[2^n] starts at zero."""
    for row in range(len(rows)):
        code, salt = unsigned(0), _ODD
        for column in range(rows.shape[1]):
            cell = rows[row, column]
            cell = (cell ^ (cell >> _HALF)) * salt
            code += cell ^ (cell >> _HALF)
            salt += _ODD + _ODD
        hashes[row] = code * _ODD
    count, mask = 0, unsigned(len(slots) - 1)
    for row in range(len(rows)):
        prefetch(slots, (hashes[min(row + 16, len(rows) - 1)] >> _HALF) & mask)
        slot = (hashes[row] >> _HALF) & mask
        while slots[slot]:
            other = unsigned(slots[slot] - 1)
            same = hashes[other] == hashes[row]
            for column in range(rows.shape[1] if same else 0):
                same &= rows[other, column] == rows[row, column]
            if same:
                point_of[row] = point_of[other]
                break
            slot = (slot + unsigned(1)) & mask
        else:
            slots[slot], point_of[row], firsts[count] = row + 1, count, row
            count += 1
    return count
