"""Sums of coefficient * K(row, support vector) in float64, for every pair of classes at once."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse

from inducer._jit import Floats2, Ints, Ints2, aligned
from inducer._threads import parallel_map, thread_count
from inducer.algorithms.svm.kernels import Points, SVMKernel
from inducer.algorithms.svm.tiles import DOUBLE_LANES, add_expansions, new_scratch, panels_of, panels_per_strip

_PRODUCTS_PER_TASK = 1 << 22
_VALUES_PER_TASK = 1 << 16  # so that they stay in the cache


@cache
def pairs_of(n_classes: int) -> Ints2:
    """[pairs, 2] in LIBSVM's order: (0, 1), (0, 2), ..., (1, 2), ..."""
    return np.ascontiguousarray(np.transpose(np.triu_indices(n_classes, 1)), np.int64)


@cache
def pair_numbers(n_groups: int) -> Ints2:
    """[classes, classes - 1]: the pair that a class forms with each other one. A regressor has one group."""
    if n_groups == 1:
        return np.zeros((1, 1), np.int64)
    pairs, numbers = pairs_of(n_groups), np.empty((n_groups, n_groups - 1), np.int64)
    numbers[pairs[:, 0], pairs[:, 1] - 1] = numbers[pairs[:, 1], pairs[:, 0]] = np.arange(len(pairs))
    return numbers


class Expansion:
    """Support vectors come class by class, counts[class] of each, with coefficients[other class, vector]."""

    def __init__(self, against: Callable[[Points], Floats2], counts: Ints, coefficients: Floats2) -> None:
        """`against` gives the kernel's values for some rows and all the support vectors."""
        self._against, self._coefficients, self._numbers = against, coefficients, pair_numbers(len(counts))
        self._ends, self._n_pairs = np.cumsum(counts).tolist(), int(self._numbers[-1, -1]) + 1
        self._step = max(16, _VALUES_PER_TASK // max(1, self._ends[-1]))

    def sums(self, points: Points, n_jobs: int | None) -> Floats2:
        """[rows, pairs]"""
        out, step = np.zeros((points.shape[0], self._n_pairs)), self._step
        if len(out) <= step:
            self._add(points, out)
            return out

        def add(start: int, _: int) -> None:
            self._add(points[start : start + step], out[start : start + step])

        parallel_map(add, range(0, len(out), step), thread_count(n_jobs))
        return out

    def _add(self, points: Points, out: Floats2) -> None:
        if not self._ends[-1]:
            return
        values = self._against(points)
        with np.errstate(over="ignore", invalid="ignore"):
            if self._n_pairs == 1:
                out += values @ self._coefficients.T
                return
            for start, end, numbers in zip([0, *self._ends], self._ends, self._numbers, strict=False):
                out[:, numbers] += values[:, start:end] @ self._coefficients[:, start:end].T


class _DenseExpansion(Expansion):
    def __init__(self, kernel: SVMKernel, vectors: Floats2, counts: Ints, coefficients: Floats2) -> None:
        numbers, width = pair_numbers(len(counts)), vectors.shape[1]
        panels, factors, strips, first, step = [], [], [], 0, -(-panels_per_strip(width) // 4) * 4
        for end, count, outputs in zip(np.cumsum(counts).tolist(), counts.tolist(), numbers.tolist(), strict=True):
            panels.append(panels_of(vectors[end - count : end], DOUBLE_LANES))
            factors += [coefficients[:, end - count : end], np.zeros((len(outputs), -count % DOUBLE_LANES))]
            last = first + len(panels[-1])
            strips += [[at, min(at + step, last), *outputs] for at in range(first, last, step)]
            first = last
        self._panels = np.concatenate(panels, out=aligned(first, width * DOUBLE_LANES, float))
        self._strips = np.array(strips, np.int64).reshape(-1, 2 + len(coefficients))
        self._formula, self._n_pairs = kernel.formula, int(numbers[-1, -1]) + 1
        self._coefficients = np.ascontiguousarray(np.hstack(factors))
        self._step = 4 * max(8, _PRODUCTS_PER_TASK // (4 * max(1, len(vectors)) * (width + 16)))

    def _add(self, points: Points, out: Floats2) -> None:
        scratch = new_scratch(np.float64, len(out))
        add_expansions(self._formula, points, self._panels, self._strips, self._coefficients, scratch, out)


def expansion_of(kernel: Any, vectors: Points, counts: Ints, coefficients: Floats2) -> Expansion:
    """`kernel` is an `SVMKernel` with a formula, or any function of two sets of rows."""
    if not isinstance(kernel, SVMKernel):
        return Expansion(lambda points: kernel(points, vectors), counts, coefficients)
    if sparse.issparse(vectors) or kernel.kind == "linear":
        return Expansion(kernel.against(vectors), counts, coefficients)
    return _DenseExpansion(kernel, vectors, counts, coefficients)
