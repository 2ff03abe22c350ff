"""All that naive Bayes learns from rows: sums by class, which batches and threads can add together."""

from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from inducer._jit import ConstFloats, ConstInt32s, Floats, Floats2, Matrix, kernel, unsigned
from inducer._records import record
from inducer._simd import load, load_part, splat, store, where
from inducer._threads import parallel_map
from inducer.algorithms.casts import sums_by
from inducer.algorithms.compressed import Compressed

# A feature's role is its number of levels, or one of these.
GAUSSIAN, COUNT = 0, -1
_CELLS_PER_TASK = 1 << 20
_LANES = 8


@record
class Tallies(NamedTuple):
    """Each level and each counted feature has a slot, in the order of the features."""

    class_weight: Floats
    weight: Floats2  # [classes, Gaussian features], as are the next two; of the rows that have a value
    mean: Floats2
    squares: Floats2  # about the mean
    counts: Floats2  # [slots, classes]

    @np.errstate(all="ignore")
    def merged(self, other: "Tallies") -> "Tallies":
        weight, step = self.weight + other.weight, other.mean - self.mean
        share = np.divide(other.weight, weight, out=np.zeros_like(weight), where=weight > 0)
        squares = self.squares + other.squares + step * share * step * self.weight
        classes = self.class_weight + other.class_weight
        return Tallies(classes, weight, self.mean + step * share, squares, self.counts + other.counts)


def slot_starts(roles: np.ndarray) -> np.ndarray:
    """Each feature's first slot, and then the number of slots."""
    starts = np.zeros(len(roles) + 1, np.int32)
    np.abs(roles).cumsum(dtype=np.int32, out=starts[1:])
    return starts


def tally(
    dense: Matrix, sparse: Any, roles: np.ndarray, labels: Floats, weights: Floats, n_classes: int, n_threads: int
) -> Tallies:
    """`sparse` is None or a CSR matrix of counts, whose features follow those of `dense`."""
    starts, width = slot_starts(roles), dense.shape[1]
    gaussian = np.flatnonzero(roles[:width] == GAUSSIAN).astype(np.int32)
    counted = np.flatnonzero(roles[:width] != GAUSSIAN).astype(np.int32)
    padded = -(-len(gaussian) // _LANES) * _LANES
    step = max(_CELLS_PER_TASK // max(width, 1), 16 * n_classes, len(dense) // 16) if width else len(dense)

    @np.errstate(all="ignore")  # the caller refuses what overflows
    def tally_part(first: int, _: int) -> Tallies:
        rows = slice(first, first + step)
        sums, counts = np.zeros((n_classes, 4 * padded)), np.zeros((starts[width], n_classes))
        _sum_numbers(dense[rows], gaussian, labels[rows], weights[rows], np.zeros(padded), sums)
        _count_cells(dense[rows], counted, roles, starts, labels[rows], weights[rows], counts)
        weight, origin, total, squares = sums.reshape(n_classes, 4, padded)[..., : len(gaussian)].swapaxes(0, 1)
        shift = np.divide(total, weight, out=np.zeros_like(total), where=weight > 0)
        classes = sums_by(labels[rows].astype(np.intp), weights[rows], n_classes)
        return Tallies(classes, weight.copy(), origin + shift, np.maximum(squares - shift * total, 0), counts)

    found = reduce(Tallies.merged, parallel_map(tally_part, range(0, len(dense), step), n_threads))
    if sparse is None:
        return found
    counts = np.zeros((starts[-1], n_classes))
    counts[: starts[width]] = found.counts
    _count_entries(Compressed.of(sparse), labels, weights, counts[starts[width] :])
    return found._replace(counts=counts)


@kernel
def _sum_numbers(
    X: Matrix, features: ConstInt32s, labels: ConstFloats, weights: ConstFloats, cells: Floats, sums: Floats2
) -> None:
    """sums[classes, 4 * len(cells)]: the weight, the class's first value, and the sum and squares about that value.

    `cells` is scratch for a row's features, in whole vectors.
    """
    n, zeros, are_all = len(cells), splat(0.0, _LANES), len(features) == X.shape[1] and X.strides[1] == 8
    for row in range(len(X) if n else 0):
        own, line, share = X[row], sums[unsigned(labels[row])], splat(weights[row], _LANES)
        for at in range(0 if are_all else len(features)):
            cells[at] = own[unsigned(features[at])]
        for at in range(0, n, _LANES):
            values, earlier = load_part(own, at, _LANES) if are_all else load(cells, at, _LANES), load(line, at, _LANES)
            present = values == values
            origin = where(present & (earlier == 0), values, load(line, n + at, _LANES))
            step = where(present, values - origin, zeros)
            store(line, at, earlier + where(present, share, zeros))
            store(line, n + at, origin)
            store(line, 2 * n + at, load(line, 2 * n + at, _LANES) + share * step)
            store(line, 3 * n + at, load(line, 3 * n + at, _LANES) + share * step * step)


@kernel
def _count_cells(
    X: Matrix,
    features: ConstInt32s,
    roles: ConstInt32s,
    starts: ConstInt32s,
    labels: ConstFloats,
    weights: ConstFloats,
    counts: Floats2,
) -> None:
    for row in range(len(X) if len(features) else 0):
        label = unsigned(labels[row])
        for at in range(len(features)):
            feature = unsigned(features[at])
            cell = X[row, feature]
            if roles[feature] == COUNT:
                counts[unsigned(starts[feature]), label] += weights[row] * cell if cell == cell else 0.0
            elif cell < roles[feature]:
                counts[unsigned(starts[feature] + int(cell)), label] += weights[row]


@kernel
def _count_entries(rows: Compressed, labels: ConstFloats, weights: ConstFloats, counts: Floats2) -> None:
    for row in range(len(labels)):
        label, weight = unsigned(labels[row]), weights[row]
        for entry in range(rows.starts[row], rows.starts[row + 1]):
            counts[unsigned(rows.indices[unsigned(entry)]), label] += weight * rows.values[unsigned(entry)]


@kernel
def any_outside(cells: ConstFloats, largest: float) -> bool:
    """Whether some cell that is no gap is negative or beyond `largest`."""
    found = False
    for at in range(len(cells)):
        found |= (cells[at] < 0) | (cells[at] > largest)
    return found
