"""The kernel matrix of the training rows, never held whole: any part of it on request, and a cache of its rows."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from inducer._jit import ConstInts, ConstSingles2, Floats, Floats2, Ints, Singles2, aligned, kernel, unsigned
from inducer._threads import parallel_map
from inducer.algorithms.svm.expansion import expansion_of
from inducer.algorithms.svm.kernels import Points, SVMKernel, squared_norms
from inducer.algorithms.svm.tiles import (
    LANES,
    add_stored_rows,
    fill_rows,
    new_scratch,
    padded,
    panels_of,
    panels_per_strip,
)

_WIDEST_UNCACHED = 40  # up to here, computing a value takes no longer than storing and fetching it
_FURTHEST = 1e3  # from the centre in widths of the kernel, beyond which float32 would blur the rows
_PRODUCTS_PER_TASK = 1 << 24
_VALUES_PER_TASK = 1 << 18
_FEW_VALUES = 1 << 16  # are computed sooner than their rows could be laid out in panels
_NO_WEIGHTS, _NO_SLOTS = np.empty(0), np.empty(0, np.int64)


class Gram:
    """For any kernel function. Rows and columns are numbers of training rows."""

    rounding = 2.0**-23  # of a float32 value, as a share of the largest
    is_cheap = False  # whether `add_rows` exists, and is as fast as a cache

    def __init__(self, kernel: Any, points: Points) -> None:
        self.kernel, self.points = kernel, points

    def values(self, rows: Ints, columns: Ints) -> Floats2:
        return self.kernel(self.points[rows], self.points[columns])

    def sums(self, rows: Ints, columns: Ints, weights: Floats, n_threads: int) -> Floats:
        """values(rows, columns) @ weights"""
        if len(rows) * len(columns) <= _FEW_VALUES:
            return self.values(rows, columns) @ weights
        left = self.points[rows]

        def sum_part(part: slice) -> Floats:
            right = self.points[columns[part]]
            expansion = expansion_of(self.kernel, right, np.array([right.shape[0]]), weights[None, part])
            return expansion.sums(left, n_threads)[:, 0]

        step = 4096 if sparse.issparse(left) else max(256, _VALUES_PER_TASK // 4 // left.shape[1])
        return sum(_in_parts(sum_part, len(columns), step, n_threads), np.zeros(len(rows)))

    def prepare(self, columns: Ints) -> Any:
        """The columns in the form that `fill` takes."""
        right = self.points[columns]
        if isinstance(self.kernel, SVMKernel):
            return self.kernel.against(right)
        return lambda left: self.kernel(left, right)

    def fill(self, rows: Ints, prepared: Any, out: Singles2, slots: Ints, n_threads: int) -> None:
        """out[slots] = values(rows, columns), and anything finite in the padding after them."""

        def fill_part(part: slice) -> None:
            values = prepared(self.points[rows[part]])
            with np.errstate(over="ignore"):
                out[slots[part], : values.shape[1]], out[slots[part], values.shape[1] :] = values, 0

        _in_parts(fill_part, len(rows), max(8, _VALUES_PER_TASK // out.shape[1]), n_threads)


class DenseGram(Gram):
    """For a formula on dense rows, straight from float32 copies of them."""

    def __init__(self, kernel: SVMKernel, points: Floats2, reach: float) -> None:
        super().__init__(kernel, points)
        self._singles = np.multiply(points, np.sqrt(kernel.gamma), out=np.empty(points.shape, np.float32))
        self._formula, self._step = kernel.formula, panels_per_strip(points.shape[1])
        self._formula[1] = 1.0
        self._cost = points.shape[1] + 16
        self.is_cheap = points.shape[1] <= _WIDEST_UNCACHED
        self.rounding = 2.0**-21 * {"rbf": 1 + reach, "poly": kernel.degree}.get(kernel.kind, 1 + reach**2)

    def prepare(self, columns: Ints) -> Any:
        return panels_of(self._singles.take(columns, axis=0), LANES)

    def fill(self, rows: Ints, prepared: Any, out: Singles2, slots: Ints, n_threads: int) -> None:
        def fill_part(part: slice) -> None:
            unweighted = _NO_WEIGHTS, _NO_WEIGHTS
            fill_rows(self._formula, self._singles, rows[part], prepared, self._step, out, slots[part], *unweighted)

        _in_parts(fill_part, len(rows), 4 * max(8, _PRODUCTS_PER_TASK // (4 * out.shape[1] * self._cost)), n_threads)

    def add_rows(self, rows: Ints, weights: Floats, prepared: Any, n_threads: int) -> Floats:
        """weights @ values(rows, columns), with padding after it. No kernel value is kept."""
        sums = np.zeros(len(prepared) * LANES)

        def add_part(part: slice) -> None:
            scratch, into = new_scratch(np.float32, len(rows)), sums[part.start * LANES : part.stop * LANES]
            fill_rows(self._formula, self._singles, rows, prepared[part], self._step, scratch, _NO_SLOTS, weights, into)

        step = max(self._step, _PRODUCTS_PER_TASK // (len(rows) * LANES * self._cost))
        _in_parts(add_part, len(prepared), step, n_threads)
        return sums


def gram_of(kernel: Any, points: Points) -> Gram:
    if isinstance(kernel, SVMKernel) and kernel.kind != "linear" and not sparse.issparse(points):
        reach = float(np.sqrt(kernel.gamma) * np.sqrt(squared_norms(points).max()))
        if reach <= _FURTHEST:
            return DenseGram(kernel, points, reach)
    return Gram(kernel, points)


class Columns:
    """Some members of a problem, as places among them, and their form for `Gram.fill` once it is needed."""

    def __init__(self, gram: Gram, members: Ints, places: Ints) -> None:
        self._gram, self._members, self.places = gram, members, places

    @cached_property
    def prepared(self) -> Any:
        return self._gram.prepare(self._members[self.places])


class KernelRows:
    """The float32 matrix among the members of one problem. The rows that were used last stay in a cache.

    The size of the cache changes no digit of any answer.
    """

    def __init__(self, gram: Gram, members: Ints, n_bytes: float, n_threads: int) -> None:
        self.gram, self.members, self.n_threads = gram, members, n_threads
        self._width = padded(len(members))
        self._n_slots = 0 if gram.is_cheap else int(min(len(members), max(1, n_bytes // (4 * self._width))))
        self._stored = aligned(self._n_slots, self._width, np.float32)
        self._slot_of, self._owner = np.full(len(members), -1), np.full(self._n_slots, -1)
        self._last_use, self._clock = np.zeros(self._n_slots, np.int64), 0
        self._everyone = self.columns(np.arange(len(members)))
        self.n_computed = 0  # rows put into the cache

    def columns(self, places: Ints) -> Columns:
        return Columns(self.gram, self.members, places)

    def fill_block(self, places: Ints, out: Singles2) -> None:
        """out[i, j] = K(places[i], places[j]). Most of a working set will move, so its whole rows are seldom wasted."""
        if len(places) <= self._n_slots and self._is_worth_storing(places, len(places), 8 * len(places) ** 2):
            _gather(self._stored, self._fetch(places), places, out)
        else:
            rows = self.members[places]
            self.gram.fill(rows, self.gram.prepare(rows), out, np.arange(len(rows)), self.n_threads)

    def combine(self, places: Ints, weights: Floats, columns: Columns) -> Floats:
        """weights @ K(places, columns)"""
        if isinstance(self.gram, DenseGram) and not self._is_worth_storing(places, len(columns.places), np.inf):
            sums = self.gram.add_rows(self.members[places], weights, columns.prepared, self.n_threads)
            return sums[: len(columns.places)]
        sums = np.zeros(self._width)
        for start in range(0, len(places), self._n_slots):
            batch = slice(start, start + self._n_slots)
            self._add_stored(self._fetch(places[batch]), weights[batch], sums)
        return sums[columns.places]

    def _is_worth_storing(self, places: Ints, n_columns: int, most_ahead: float) -> bool:
        """Whole rows pay if they cost less than the wanted part, or up to `most_ahead` values if there is room."""
        n_missing = int(np.count_nonzero(self._slot_of[places] < 0))
        ahead = most_ahead if n_missing <= self._n_slots - self.n_computed else 0
        return self._n_slots > 0 and n_missing * len(self.members) < max(ahead, 0.8 * len(places) * n_columns)

    def _fetch(self, places: Ints) -> Ints:
        """The slots of these rows, after computing any that the cache lacks."""
        self._clock += 1
        slots = self._slot_of[places]
        self._last_use[slots[slots >= 0]] = self._clock
        missing = places[slots < 0]
        if len(missing):
            spare = np.argsort(self._last_use, kind="stable")[: len(missing)]
            evicted = self._owner[spare]
            self._slot_of[evicted[evicted >= 0]] = -1
            self.gram.fill(self.members[missing], self._everyone.prepared, self._stored, spare, self.n_threads)
            self._slot_of[missing], self._owner[spare], self._last_use[spare] = spare, missing, self._clock
            self.n_computed += len(missing)
        return self._slot_of[places]

    def _add_stored(self, slots: Ints, weights: Floats, sums: Floats) -> None:
        def add_part(part: slice) -> None:
            add_stored_rows(self._stored, slots, weights, part.start, sums[part])

        _in_parts(add_part, self._width, padded(max(2048, 4 * _VALUES_PER_TASK // len(slots))), self.n_threads)


def _in_parts(task: Callable[[slice], Any], count: int, step: int, n_threads: int) -> list[Any]:
    return parallel_map(lambda start, _: task(slice(start, start + step)), range(0, count, step), n_threads)


@kernel
def _gather(stored: ConstSingles2, slots: ConstInts, places: ConstInts, out: Singles2) -> None:
    """out[i, j] = stored[slots[i], places[j]], and zeros after that."""
    for row in range(len(slots)):
        line, into = stored[slots[row]], out[row]
        for column in range(len(places)):
            into[column] = line[unsigned(places[column])]
        for column in range(len(places), len(into)):
            into[column] = 0
