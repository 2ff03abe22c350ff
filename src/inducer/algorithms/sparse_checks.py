"""Whether a user's CSR arrays are what the other kernels trust them to be."""

import numpy as np

from inducer._jit import ConstFloats, ConstInt32s, Int32s, kernel, unsigned

SORTED, UNSORTED, NOT_FINITE, DAMAGED = range(4)


@kernel
def inspect_rows(values: ConstFloats, columns: ConstInt32s, starts: ConstInt32s, n_rows: int, width: int) -> int:
    """The worst that is true of them. Columns are sorted if they fall, or stay, only where a row starts."""
    if len(starts) != n_rows + 1 or starts[0] != 0 or not starts[n_rows] == len(columns) == len(values):
        return DAMAGED
    n_outside = n_infinite = n_falls = 0
    for entry in range(len(columns)):
        n_outside += (columns[entry] < 0) | (columns[entry] >= width)
        n_infinite += not abs(values[entry]) < np.inf
    for entry in range(len(columns) - 1):
        n_falls += columns[unsigned(entry + 1)] <= columns[entry]
    for row in range(n_rows):
        start, end = starts[row], starts[row + 1]
        if not start <= end <= len(columns):
            return DAMAGED
        if 0 < start < end:
            n_falls -= columns[start] <= columns[start - 1]
    return DAMAGED if n_outside else NOT_FINITE if n_infinite else UNSORTED if n_falls else SORTED


@kernel
def repeats_a_column(columns: ConstInt32s, starts: ConstInt32s, rows_so_far: Int32s) -> bool:
    """Whether some row has two entries for one column. rows_so_far[columns] is scratch, and starts at 0."""
    for row in range(len(starts) - 1):
        for entry in range(starts[row], starts[row + 1]):
            if rows_so_far[unsigned(columns[entry])] > row:
                return True
            rows_so_far[unsigned(columns[entry])] = row + 1
    return False
