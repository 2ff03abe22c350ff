"""C4.5 puts no threshold between values that are all but equal."""

import numpy as np

from inducer._jit import Floats, Ints, Matrix

# Only stray near-ties merge. A long or wide run of them is a finely measured column, which keeps every value.
_LONGEST_RUN = 8
_WIDEST_RUN = 0.005  # of the column's range


def merge_near_ties(X: Matrix, n_levels: Ints, min_gap: float) -> Matrix:
    """X with each short run of values within `min_gap` of the next, absolutely and relatively, raised to its last."""
    merged = X
    for column in np.flatnonzero(n_levels == 0) if min_gap else ():
        known = ~np.isnan(X[:, column])
        distinct = np.unique(X[known, column])
        raised = _raised(distinct, min_gap)
        if (raised != distinct).any():
            merged = np.array(X) if merged is X else merged
            merged[known, column] = raised[np.searchsorted(distinct, X[known, column])]
    return merged


def _raised(distinct: Floats, min_gap: float) -> Floats:
    if len(distinct) < 2:
        return distinct
    apart = distinct[:-1] + min_gap * np.minimum(np.abs(distinct[:-1]), 1) < distinct[1:]
    lasts = np.flatnonzero(np.append(apart, True))
    lengths = np.diff(lasts, prepend=-1)
    narrow = distinct[lasts] - distinct[lasts + 1 - lengths] <= _WIDEST_RUN * distinct[-1] - _WIDEST_RUN * distinct[0]
    return np.where(
        np.repeat(narrow & (lengths <= _LONGEST_RUN), lengths), np.repeat(distinct[lasts], lengths), distinct
    )
