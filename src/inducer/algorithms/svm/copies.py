"""Merging identical rows, so that a repeated row is the same problem as a heavier one."""

import numpy as np
from scipy import sparse

from inducer._jit import ConstInt32s, ConstInts, Ints, kernel
from inducer.algorithms.chance import draw
from inducer.algorithms.svm.kernels import Points


def distinct_rows(points: Points, targets: np.ndarray) -> tuple[Ints, Ints]:
    """The first of each set of rows that are equal and have one target, in order; and each row's set."""
    keys, everyone = np.array(targets, np.float64).view(np.int64), np.arange(len(targets))
    if sparse.issparse(points):
        _hash_rows(points.data.view(np.int64), points.indices, points.indptr.astype(np.int64), keys)
    else:
        starts = np.arange(len(points) + 1) * points.shape[1]
        _hash_rows(points.ravel().view(np.int64), np.empty(0, np.int32), starts, keys)
    ordered = np.sort(keys)
    if (ordered[1:] != ordered[:-1]).all():
        return everyone, everyone
    _, firsts, sets = np.unique(keys, return_index=True, return_inverse=True)
    is_first = firsts[sets] == everyone
    return np.flatnonzero(is_first), (np.cumsum(is_first) - 1)[firsts[sets]]


@kernel
def _hash_rows(bits: ConstInts, columns: ConstInt32s, starts: ConstInts, keys: Ints) -> None:
    """Mixes each row's values into its key, in any order. Without `columns`, they are in column order."""
    for row in range(len(keys)):
        key = draw(keys[row], -2)
        for entry in range(starts[row], starts[row + 1]):
            key += draw(bits[entry], columns[entry] if len(columns) else entry - starts[row])
        keys[row] = key
