"""What every solver is given, what it returns, and how a sum over rows is shared among threads."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from inducer._jit import ConstFloats, Floats, Floats2, aligned, kernel
from inducer._simd import load_part, multiply_add, splat, total
from inducer._threads import checkpoint, parallel_map

BLOCK = 96  # rows that are worked on together: a multiple of a vector's 8 lanes and of a tile's 6 rows
_LEAST_PART, _LONGEST_CALL = 4e5, 2e8  # in clock cycles, roughly


class Problem(NamedTuple):
    """Solvers work on X - centre in the user's units, and never write that matrix out unless it is wide."""

    X: Any  # finite float64: an array in any layout, CSR with 32-bit indices, or see `paths.reads_in_blocks`
    weights: Floats
    centre: Floats  # the weighted means, or zeros if there is no intercept
    spread: Floats  # about the centre; exactly 0 for a column that has nothing to tell
    scale: Floats  # the penalty is on coefficient * scale
    has_intercept: bool
    n_threads: int

    @property
    def is_sparse(self) -> bool:
        return sparse.issparse(self.X)

    @property
    def entries_per_row(self) -> float:
        return self.X.nnz / self.X.shape[0] if self.is_sparse else self.X.shape[1]

    def reweighted(self, weights: Floats) -> "Problem":
        """Weight zero leaves a row out without copying the rest."""
        means = np.where(self.spread > 0, weights @ self.X / weights.sum(), self.centre)
        return self._replace(weights=weights, centre=means if self.has_intercept else self.centre)

    def mean_of(self, targets: Floats2) -> Floats:
        """What a model without columns predicts."""
        return self.totals(targets).means

    def totals(self, targets: Floats2) -> "Totals":
        (means, squares), weights = np.empty((2, targets.shape[1])), np.ascontiguousarray(self.weights)
        for at in range(targets.shape[1]):
            weight, means[at], squares[at] = _total(np.ascontiguousarray(targets[:, at]), weights, self.has_intercept)
        return Totals(weight, means, squares)


class Totals(NamedTuple):
    weight: float  # of all rows
    means: Floats  # of each target, or zeros if there is no intercept
    squares: Floats  # weighted, about those


@kernel
def _total(values: ConstFloats, weights: ConstFloats, centred: bool) -> tuple[float, float, float]:
    """Totals for one target. Summing about its first value keeps a constant exact."""
    weight = sums = squares = splat(0.0, 32)
    for at in range(0, len(values), 32):
        shares = load_part(weights, at, 32)
        weight, sums = weight + shares, multiply_add(shares, load_part(values, at, 32) - values[0], sums)
    mean = values[0] + total(sums) / total(weight) if centred else 0.0
    for at in range(0, len(values), 32):
        offsets = load_part(values, at, 32) - mean
        squares = multiply_add(load_part(weights, at, 32) * offsets, offsets, squares)
    return total(weight), mean, total(squares)


class Evidence(NamedTuple):
    """What least squares knows beyond its answer."""

    factor: Floats2  # [columns, rank]: the coefficients' covariance is factor @ factor.T times the noise's variance
    null: Floats2  # [columns, relations]: combinations of centred columns that vanish
    residual_squares: Floats  # for each target
    totals: Totals


class Solution(NamedTuple):
    """scores = X @ weights.T + intercepts"""

    weights: Floats2  # [outputs, columns]
    intercepts: Floats
    n_iter: int = 1
    converged: bool = True
    evidence: Evidence | None = None

    def scores(self, X: Any) -> Floats2:
        return X @ self.weights.T + self.intercepts


class Effort(NamedTuple):
    tol: float
    max_iter: int


def sum_over_rows(
    add: Callable[[int, int, Floats], None], n_rows: int, cycles_per_row: float, size: int, n_threads: int
) -> Floats:
    """`add(start, stop, sums)` adds some rows' share to sums[size]. The parts do not depend on the threads."""
    worthwhile = n_rows * cycles_per_row / max(_LEAST_PART, 8 * size)
    n_parts = 1 if worthwhile < 2 else 2 if worthwhile < 32 or size > 1 << 19 else 8
    step = -(-n_rows // (n_parts * BLOCK)) * BLOCK
    call = BLOCK * (1 + int(_LONGEST_CALL / (cycles_per_row * BLOCK)))

    def sum_part(first: int, _: int) -> Floats:
        sums = aligned(1, size, np.float64, np.zeros)[0] if size > 4096 else np.zeros(size)
        last = min(first + step, n_rows)
        for start in range(first, last, call):
            checkpoint()
            add(start, min(start + call, last), sums)
        return sums

    if n_parts == 1:
        return sum_part(0, 0)
    sums, *others = parallel_map(sum_part, range(0, n_rows, step), n_threads)
    for other in others:
        sums += other
    return sums
