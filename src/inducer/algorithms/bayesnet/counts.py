"""Counting cases."""

import math
from collections.abc import Sequence

import numpy as np

from inducer._jit import ConstFloats, Floats, Floats2, Int32s, Ints, kernel, unsigned
from inducer._threads import checkpoint
from inducer.algorithms.bayesnet.net import UNSEEN, Codes, starts_of

_CELLS_PER_CALL = 50_000_000


@kernel
def _combine(codes: Codes, variables: Ints, sizes: Ints, groups: Int32s) -> None:
    """Set groups[cases] to the number of each case's combination of states, or UNSEEN if it lacks one."""
    for case in range(len(groups)):
        groups[case] = 0
    for variable in variables:
        size = sizes[variable]
        for case in range(len(groups)):
            group, state = groups[case], codes[variable, case]
            groups[case] = group * size + state if (group | state) >= 0 else UNSEEN


@kernel
def _tally(codes: Codes, variables: Ints, starts: Ints, groups: Int32s, weights: ConstFloats, counts: Floats2) -> None:
    """Add each case's weight to counts[its group, starts[i] + its state of variables[i]]."""
    for which in range(len(variables)):
        variable, start = variables[which], starts[which]
        for case in range(len(groups)):
            group, state = groups[case], codes[variable, case]
            if (group | state) >= 0:
                counts[unsigned(group), unsigned(start + state)] += weights[case]


class Cases:
    """Weighted cases. A count uses those that have all of its variables."""

    def __init__(self, codes: Codes, sizes: Sequence[int] | Ints, weights: Floats | None = None) -> None:
        self.codes, self.sizes = codes, np.array(sizes, np.int64)
        self.weights = np.ones(codes.shape[1]) if weights is None else np.ascontiguousarray(weights)

    def beside_each(self, given: Sequence[int], others: Sequence[int] | Ints) -> tuple[np.ndarray, Ints]:
        """counts[*given, the states of all the others end to end], and where each of the others starts."""
        variables, groups = np.asarray(others, np.int64), np.empty(len(self.weights), np.int32)
        shape, starts = self.sizes[list(given)].tolist(), starts_of(self.sizes[variables].tolist())
        counts = np.zeros((math.prod(shape), starts[-1]))
        _combine(self.codes, np.array(given, np.int64), self.sizes, groups)
        step = max(1, _CELLS_PER_CALL // len(groups))
        for first in range(0, len(variables), step):
            checkpoint()
            _tally(self.codes, variables[first : first + step], starts[first:], groups, self.weights, counts)
        return counts.reshape(*shape, -1), starts[:-1]

    def table(self, family: Sequence[int]) -> np.ndarray:
        return self.beside_each(family[:-1], family[-1:])[0]


def as_shares(counts: np.ndarray) -> np.ndarray:
    """Each row as a distribution, uniform if it has no counts."""
    filled = counts + (counts.sum(axis=-1, keepdims=True) == 0)
    return filled / filled.sum(axis=-1, keepdims=True)
