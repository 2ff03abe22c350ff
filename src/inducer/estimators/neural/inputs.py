"""What a network sees of a table: robustly scaled numbers that level off, soft steps along them, and held-back rows."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from inducer._jit import Floats, Floats2, Ints, Singles2
from inducer.algorithms.compressed import Compressed
from inducer.algorithms.distinct import distinct_rows
from inducer.algorithms.neural.columns import split_columns
from inducer.algorithms.neural.network import NetworkInputs
from inducer.algorithms.neural.workspace import Examples
from inducer.estimators.base import Encoded, Training
from inducer.estimators.design import NUMBER, Design
from inducer.table import SparseRows

_CLIP = 3  # interquartile ranges
_SAMPLE_ROWS = 2048
# Training magnifies the least difference, so a change of units must not leave one in the last digit.
_SNAP = 384.0  # adding it in float32 rounds to a multiple of 2 ** -15
_FEW_DISTINCT = 100


def learn_inputs(design: Design, data: Training, n_steps: int, more_to_come: bool) -> tuple[Design, NetworkInputs]:
    """The design with medians and interquartile ranges for its means and deviations, and the inputs made from it."""
    dense = data.X.dense if isinstance(data.X, SparseRows) and design.sparse else data.X
    is_scaled = (design.centre != 0) | (design.scale != 1)
    in_block = (design.level == NUMBER) & (design.feature < dense.shape[1])
    numbers = np.flatnonzero(in_block & is_scaled[in_block].any() & (design.spread > 0))
    sample = _sorted_sample(dense, data.weights, design.feature[numbers])
    design = _robust(design, numbers, sample)
    own = np.flatnonzero(in_block) if design.sparse else np.arange(design.width)
    factor, bend = np.ones(design.width), np.zeros(design.width)
    factor[design.spread == 0], bend[numbers] = more_to_come, _CLIP**-2
    parts = [(own, np.zeros(len(own)), factor[own], bend[own])]
    if n_steps and len(numbers):
        parts.append(_steps(numbers, (sample - design.centre[numbers, None]) / design.scale[numbers, None], n_steps))
    source, *curves = map(np.concatenate, zip(*parts, strict=True))
    passed = np.flatnonzero(~in_block & design.sparse)
    return design, NetworkInputs(passed.astype(np.int32), source.astype(np.int32), *curves)


def _sorted_sample(X: Any, weights: Floats, features: NDArray[Any]) -> Floats2:
    """[features, rows] in order, with gaps last. Rows are taken in proportion to their weights."""
    totals = np.cumsum(weights)
    most = _SAMPLE_ROWS if len(features) <= 100 else _SAMPLE_ROWS // 4
    count = round(min(most, float(totals[-1]) / float(weights.min())))
    rows = np.searchsorted(totals, (np.arange(count) + 0.5) * (totals[-1] / count))
    return np.sort(np.ascontiguousarray(X[rows].T[features]), axis=1) if len(features) else np.empty((0, count))


def _quantiles(sample: Floats2, shares: Any) -> Floats2:
    """[shares, features], and NaN for a feature that has only gaps in the sample."""
    present = (sample == sample).sum(axis=1)
    return sample[np.arange(len(sample)), np.rint(np.outer(shares, present - 1)).astype(np.intp)]


def _robust(design: Design, numbers: NDArray[Any], sample: Floats2) -> Design:
    """Where most values are alike, the quartiles say little, and a share of a wider range takes over."""
    lowest, low, middle, high, highest = _quantiles(sample, [0.02, 0.25, 0.5, 0.75, 0.98])
    width = np.maximum(high - low, (highest - lowest) / 8)
    width = np.where(high > low, width, (highest - lowest) / 2)
    fill, centre, scale = design.mean.copy(), design.centre.copy(), design.scale.copy()
    fill[numbers] = centre[numbers] = np.where(middle == middle, middle, fill[numbers])
    scale[numbers] = np.where(width > 0, width, 2 * design.spread[numbers])
    return replace(design, mean=fill, centre=centre, scale=scale)


def _steps(numbers: NDArray[Any], sample: Floats2, n_steps: int) -> tuple[Any, Floats, Floats, Floats]:
    """A soft step between each two neighbouring quantiles, so that a sharp change in one column is easy to learn."""
    edges = _quantiles(sample, np.linspace(0.01, 0.99, n_steps + 1)).T.astype(np.float32)
    edges = (edges + _SNAP - _SNAP).astype(np.float64)
    widths = np.diff(edges, axis=1)
    used = (widths > 0) & ((widths > 0).sum(axis=1, keepdims=True) > 1)
    source = np.broadcast_to(numbers[:, None], used.shape)[used]
    return source, (edges[:, 1:] - widths / 2)[used], 2 / widths[used], np.ones(len(source))


def blocks(design: Design, inputs: NetworkInputs, X: Encoded, dtype: Any, n_threads: int) -> tuple[Any, Any]:
    """The standardised columns that the inputs' sources name, and the passed ones as CSR arrays or None."""
    matrix = design.standardise(X, dtype, n_threads)
    if not design.sparse:
        return matrix, None
    if not len(inputs.source):
        return np.empty((len(X), 0), dtype), Compressed.of(matrix)
    dense, passed = split_columns(matrix, inputs.source[: design.width - len(inputs.passed)])
    return dense.astype(dtype, copy=False), passed if len(inputs.passed) else None


def examples_of(design: Design, inputs: NetworkInputs, data: Training, targets: Singles2, n_threads: int) -> Examples:
    X, snap = data.X, _SNAP if inputs.bend.any() else 0.0
    if isinstance(X, np.ndarray) and X.flags.c_contiguous and design.is_plain and not design.sparse:
        return Examples(design.expand(X, n_threads), None, targets, data.weights, (design.centre, design.scale), snap)
    return Examples(*blocks(design, inputs, X, np.float32, n_threads), targets, data.weights, None, snap)


def hold_back(data: Training, share: float, seed: int) -> NDArray[np.bool_]:
    """That share of each class, rounded down. Copies of a row stay together."""
    random = np.random.default_rng(seed)
    sets, firsts = _copies(data.X, random)
    labels = data.targets[firsts] if data.n_classes else np.zeros(len(firsts))
    order = np.lexsort((random.random(len(firsts)), labels))
    ranks = np.arange(len(order)) - np.searchsorted(labels[order], labels[order])
    held = np.empty(len(order), bool)
    held[order] = np.floor((ranks + 1) * share) > np.floor(ranks * share)
    return held[sets]


def _copies(X: Encoded, random: np.random.Generator) -> tuple[Ints, Ints]:
    """As `distinct_rows`, but where few values leave rows no choice but to repeat, each row stands alone."""
    dense, sparse = (X.dense, X.sparse) if isinstance(X, SparseRows) else (X, None)
    sets, firsts = distinct_rows(dense, sparse)
    if 4 * len(firsts) >= len(sets):
        return sets, firsts
    n_possible = len(sets) if sparse is not None else len(distinct_rows(random.permuted(dense, axis=0))[1])
    if len(firsts) >= _FEW_DISTINCT and n_possible > 2 * len(firsts):
        return sets, firsts
    return np.arange(len(sets)), np.arange(len(sets))
