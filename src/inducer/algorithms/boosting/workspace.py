"""What growing one boosted tree works with.

Gradients, Hessians and weights are summed as 32-bit whole numbers, scaled afresh for each tree so that the totals use
30 bits. Such sums do not depend on their order, so neither threads nor subtracting a sibling can change a split.
Leaf values are then found from the unrounded numbers.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from inducer._jit import Bytes, Bytes2, Floats, Floats2, Int32s2, Ints, Ints2, Uint32s, aligned, array, bundle
from inducer.algorithms.boosting.bins import MOST_BINS
from inducer.algorithms.boosting.layout import Layout
from inducer.algorithms.crew import new_board
from inducer.algorithms.tree.builder import Builder, new_builder

BLOCK_ROWS = 1024
CHUNK_ROWS = 1 << 11
NO_SLOT = -1
_POOL_BYTES = 1 << 28


def _fields(whole: str, real: str = "") -> list[tuple[str, str]]:
    return [(name, "i8") for name in whole.split()] + [(name, "f8") for name in real.split()]


# A split: the last bin on the left or the set of levels on the right, and the left side's sums.
SPLIT = np.dtype(_fields("column last levels missing_right saw_missing g h c", "gain merit"))
# A node: its rows, those that only pass through it, its histogram, sums, bounds and the fraction that is its value.
SPAN = np.dtype(_fields("start end idle_start idle_end depth slot g h c", "low high numerator denominator"))
# The tree in hand, and the job that its threads are working on.
STATE = np.dtype(
    _fields(
        "output seed n_nodes n_free job n_tasks node sibling summed",
        "level g_scale h_scale c_scale dispersion",
    )
)
Splits = Annotated[NDArray[Any], array(SPLIT)]
Spans = Annotated[NDArray[Any], array(SPAN)]
States = Annotated[NDArray[Any], array(STATE)]


@bundle
class Problem(NamedTuple):
    """Rows past the targets are for validation: they pass down each tree, but it does not learn from them."""

    loss: int
    targets: Floats
    weights: Floats
    weighted: bool
    total_weight: float
    keys: Ints  # by row, for drawing samples
    raw: Floats2  # [outputs, rows padded to whole vectors]: the scores so far
    normalisers: Floats2
    unit: float  # of the raw scores, in the units of the finished trees


@bundle
class Settings(NamedTuple):
    learning_rate: float
    max_leaves: int
    max_depth: int
    min_leaf: float
    l2: float
    row_share: float
    column_share: float
    level_smoothing: float
    level_penalty: float
    directions: Ints  # by column: 1 if the model must rise with it, -1 if it must fall
    monotone: bool


@bundle
class Workspace(NamedTuple):
    state: States
    board: Ints
    pairs: Floats2  # by row: gradient and Hessian
    pair_bytes: Bytes2  # the same memory
    rows: Uint32s  # each node owns a range
    spare: Uint32s
    chunk_sums: Floats2
    spans: Spans  # by node, like splits
    splits: Splits
    goes_right: Bytes  # by bin
    histograms: Int32s2  # [slots, bins / 8 * (g, h, c) * 8], cumulative along each column
    free_slots: Ints
    residuals: Floats2  # by position: value and weight, for losses whose leaves are quantiles
    found: Splits  # by task and child
    kept: Ints  # by task: rows on the left
    sums: Int32s2  # by thread, like the rest: [bins * (g, h, c, unused)], all zero between nodes
    blocks: Int32s2  # the rounded (g, h, c, unused) of a block of rows
    totals: Int32s2
    levels: Int32s2  # a category's histogram in order of value
    level_keys: Ints2


def new_workspace(layout: Layout, problem: Problem, settings: Settings, n_threads: int) -> tuple[Workspace, Builder]:
    n_rows, n_nodes = layout.by_column.shape[1], 2 * settings.max_leaves
    width = 3 * int(layout.histogram_start[-1])
    n_slots = max(4, min(settings.max_leaves + 2, _POOL_BYTES // (4 * width)))
    pairs = np.empty((len(problem.targets) + 8, 2))
    workspace = Workspace(
        state=np.zeros(1, STATE),
        board=new_board(),
        pairs=pairs,
        pair_bytes=pairs.view(np.uint8),
        rows=np.empty(n_rows, np.uint32),
        spare=np.empty(n_rows, np.uint32),
        chunk_sums=np.empty((n_rows // CHUNK_ROWS + 1, 3)),
        spans=np.empty(n_nodes, SPAN),
        splits=np.empty(n_nodes, SPLIT),
        goes_right=np.empty(256, np.uint8),
        histograms=aligned(n_slots, width, np.int32),
        free_slots=np.empty(n_slots, np.int64),
        residuals=np.empty((len(problem.targets), 2)),
        found=np.empty(4 * n_threads, SPLIT),  # spare entries keep tasks off each other's cache lines
        kept=np.empty(n_threads, np.int64),
        sums=aligned(n_threads, 4 * int(layout.sums_start[-1]), np.int32, np.zeros),
        blocks=aligned(n_threads, 4 * max(BLOCK_ROWS, MOST_BINS), np.int32),
        totals=aligned(n_threads, 32, np.int32, np.zeros),
        levels=aligned(n_threads, 512, np.int32),
        level_keys=np.empty((n_threads, 80), np.int64),
    )
    return workspace, new_builder(1, n_nodes)
