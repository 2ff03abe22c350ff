"""What growing a tree works with: its rules, its training rows and one thread's scratch memory."""

from typing import NamedTuple

import numpy as np

from inducer._jit import Floats, Floats2, Int32s, Ints, Uint32s, Uint64s, bundle, kernel, unsigned
from inducer.algorithms.tree.columns import Columns

VARIANCE, ENTROPY, GAIN_RATIO = range(3)  # Gini impurity is the variance of the class indicators
UNLIMITED = 1 << 62
MAX_BINS = 256
RADIX_BITS = 11


@bundle
class Rules(NamedTuple):
    """How a tree grows. Sizes are in units of weight."""

    n_classes: int  # 0 for regression
    criterion: int = VARIANCE
    max_depth: int = UNLIMITED
    max_leaves: int = UNLIMITED  # a limit makes growth best-first
    max_columns: int = UNLIMITED  # drawn afresh at each node
    min_leaf: float = 0.0
    min_split: float = 0.0
    min_gain: float = 0.0
    multiway: bool = False  # one child for each level of a category
    random_cuts: bool = False  # extremely randomised trees
    sampled: bool = False  # one of many random trees: search large nodes in bins, and break ties by chance
    leaves_only: bool = False  # keep no values for inner nodes


@bundle
class Sample(NamedTuple):
    """The training rows, arranged so that each node owns a range of positions."""

    targets: Floats  # by row: the number, or the index of the class
    rows: Uint32s  # by position, like the rest
    pairs: Floats2  # the weight, and the weighted deviation from the mean of the node
    labels: Uint32s  # the class, numbered among those present in the node


@bundle
class Scratch(NamedTuple):
    keys: Uint32s  # a code, bin or child for each of a node's rows
    order: Uint64s  # sorted key << 32 | index
    spare: Uint64s
    spare_floats: Floats  # the same memory as spare
    tags: Int32s
    counts: Uint32s
    buckets: Uint32s
    table: Floats  # [bins, stride]: sums of pairs, or weight by class
    used: Uint32s  # a category's bins that hold rows
    bins: Uint32s  # the order in which a category's bins are scanned
    levels: Uint32s  # the code in each of a category's bins
    branches: Uint32s  # the child that each of a category's codes takes
    places: Uint32s  # for a sparse matrix, by row: its place in the node, or anything if it is not there
    counting: Uint32s  # 0, 1, 2, ...
    class_weights: Floats  # of the node, by class
    class_numbers: Uint32s  # among those present in the node, by class
    totals: Floats  # weight of each class present
    left: Floats  # the part of totals on the left of a cut
    x_log_x: Floats
    every_column: Ints
    candidates: Ints  # columns, in the order drawn
    found: Floats2  # [columns, 2]: each one's gain and split information


def new_sample(targets: Floats) -> Sample:
    n_rows = len(targets)
    return Sample(targets, np.empty(n_rows, np.uint32), np.empty((n_rows, 2)), np.empty(n_rows, np.uint32))


@kernel
def take_weighted_rows(sample: Sample, weights: Floats) -> int:
    """Put the rows of positive weight in the first positions, and return their number."""
    count = 0
    for row in range(len(weights)):
        sample.rows[unsigned(count)], sample.pairs[unsigned(count), 0] = row, weights[row]
        count += weights[row] > 0
    return count


def new_scratch(columns: Columns, n_rows: int, rules: Rules) -> Scratch:
    n_columns, n_levels = len(columns.n_codes), int(columns.n_levels.max(initial=0)) + 2
    stride = max(2, -(-rules.n_classes // 4) * 4)
    # A stump's one node can be counted straight into bins, which spares its sort.
    n_bins = max(MAX_BINS + 10, n_levels, min(n_rows + 9, (1 << 24 if rules.max_depth == 1 else 1 << 14) // stride))
    room = max(n_rows, n_levels) + 16  # vectors read past the end
    spare = np.empty(room, np.uint64)
    whole = np.arange(1 if rules.criterion == VARIANCE else min(n_rows, 1 << 22) + 1.0, dtype=np.float64)
    return Scratch(
        keys=np.empty(room, np.uint32),
        order=np.empty(room, np.uint64),
        spare=spare,
        spare_floats=spare.view(np.float64),
        tags=np.empty(256, np.int32),
        counts=np.empty(max(1 << RADIX_BITS, n_levels + 1), np.uint32),
        buckets=np.empty(1 << RADIX_BITS, np.uint32),
        table=np.empty(n_bins * stride),
        used=np.empty(n_levels, np.uint32),
        bins=np.empty(n_levels, np.uint32),
        levels=np.empty(n_levels, np.uint32),
        branches=np.empty(n_levels, np.uint32),
        places=np.zeros(columns.n_sparse_rows, np.uint32),
        counting=np.arange(n_bins, dtype=np.uint32),
        class_weights=np.zeros(max(1, rules.n_classes)),
        class_numbers=np.empty(stride, np.uint32),
        totals=np.empty(stride + 4),
        left=np.empty(stride + 4),
        x_log_x=whole * np.log2(np.maximum(whole, 1)),
        every_column=np.arange(n_columns, dtype=np.int64),
        candidates=np.arange(n_columns, dtype=np.int64),
        found=np.empty((n_columns, 2)),
    )
