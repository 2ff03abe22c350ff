"""Taking the numbers out of a sparse design, since a network bends them and passes the rest on as they are."""

from typing import Any

import numpy as np

from inducer._jit import ConstInt32s, Floats, Floats2, Int32s, inline, kernel, unsigned
from inducer.algorithms.compressed import Compressed

LIMIT = 1e15  # of a standardised number, so that float32 can square it


def split_columns(matrix: Any, chosen: Int32s) -> tuple[Floats2, Compressed]:
    """The chosen columns of a CSR matrix, whose numbers rise, as an array; and the others as CSR."""
    rows = Compressed.of(matrix)
    dense, starts = np.zeros((len(rows.starts) - 1, len(chosen))), np.empty_like(rows.starts)
    values, columns = np.empty_like(rows.values), np.empty_like(rows.indices)
    count = _split(rows, chosen, dense, values, columns, starts)
    return dense, Compressed(values[:count], columns[:count], starts)


@kernel
def _split(
    rows: Compressed, chosen: ConstInt32s, dense: Floats2, values: Floats, columns: Int32s, starts: Int32s
) -> int:
    count = starts[0] = 0
    for row in range(len(dense)):
        for entry in range(rows.starts[row], rows.starts[row + 1]):
            column, value = rows.indices[entry], rows.values[entry]
            place = _count_below(chosen, column)
            if place < len(chosen) and chosen[place] == column:
                dense[row, place] = min(max(value, -LIMIT), LIMIT)
            else:
                columns[count], values[count] = column - place, value
                count += 1
        starts[row + 1] = count
    return count


@inline
def _count_below(rising: ConstInt32s, limit: int) -> int:
    low, high = 0, len(rising)
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if rising[unsigned(middle)] < limit else (low, middle)
    return low
