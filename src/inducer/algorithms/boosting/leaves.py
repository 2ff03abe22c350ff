"""The values of a grown tree's leaves."""

import numpy as np

from inducer._jit import inline, subroutine
from inducer._simd import lane, load, splat
from inducer.algorithms.boosting.losses import HUBER, QUANTILE, SQUARED, weighted_quantile
from inducer.algorithms.boosting.workspace import Problem, Settings, Workspace
from inducer.algorithms.tree.builder import N_NODES, N_VALUES, Builder, set_leaf
from inducer.algorithms.tree.nodes import COLUMN_SHIFT

# Newton's step explodes where the curvature is near zero, as in the first rounds of a rare class.
_LONGEST_STEP = 10.0


@subroutine
def measure_leaf(problem: Problem, work: Workspace, node: int) -> None:
    """Set the fraction that is the leaf's best value: Newton's step, or a quantile of its residuals."""
    span, state = work.spans[node], work.state[0]
    rows = work.rows[span["start"] : span["end"]]
    if problem.loss <= SQUARED:
        sums = splat(0.0, 2)
        for row in rows:
            pair = load(work.pairs, 2 * np.int64(row), 2)
            sums = sums + (pair * problem.weights[row] if problem.weighted else pair)
        span["numerator"], span["denominator"] = -lane(sums, 0), lane(sums, 1)
        return
    items, weight, pull = work.residuals[span["start"] : span["end"]], 0.0, 0.0
    for i in range(len(rows)):
        items[i, 0], items[i, 1] = problem.targets[rows[i]] - problem.raw[0, rows[i]], problem.weights[rows[i]]
        weight += items[i, 1]
    centre = weighted_quantile(items, state["level"] if problem.loss == QUANTILE else 0.5)
    for i in range(len(rows) if problem.loss == HUBER else 0):  # Friedman's one step from the median
        pull += items[i, 1] * min(max(items[i, 0] - centre, -state["level"]), state["level"])
    span["numerator"], span["denominator"] = centre * weight + pull, weight


@inline
def bound_children(work: Workspace, node: int, child: int, direction: int, middle: float) -> None:
    """Under a monotonic constraint, neither child's leaves may cross the value midway between the two."""
    parent, left, right = work.spans[node], work.spans[child], work.spans[child + 1]
    left["low"], left["high"] = right["low"], right["high"] = parent["low"], parent["high"]
    if direction > 0:
        left["high"] = right["low"] = middle
    elif direction < 0:
        left["low"] = right["high"] = middle


@inline
def _value(work: Workspace, node: int, bounds: int, l2: float) -> float:
    value = work.spans[node]["numerator"] / max(work.spans[node]["denominator"] + l2, 1e-300)
    return min(max(value, work.spans[bounds]["low"]), work.spans[bounds]["high"])


@subroutine
def write_leaves(problem: Problem, settings: Settings, work: Workspace, builder: Builder) -> None:
    """Bound the measured leaves and shrink them into the tree. A leaf's numerator becomes its step."""
    spans, nodes = work.spans, builder.nodes[: builder.used[N_NODES]]
    for node in range(len(nodes) - 1, -1, -1):
        child = nodes[node]["child"]
        if child > 0:
            spans[node]["numerator"] = spans[child]["numerator"] + spans[child + 1]["numerator"]
            spans[node]["denominator"] = spans[child]["denominator"] + spans[child + 1]["denominator"]
    spans[0]["high"] = _LONGEST_STEP if problem.loss < SQUARED else np.inf
    spans[0]["low"] = -spans[0]["high"]
    for node in range(len(nodes)):
        child = nodes[node]["child"]
        if child > 0:
            middle = (_value(work, child, node, settings.l2) + _value(work, child + 1, node, settings.l2)) / 2
            bound_children(work, node, child, settings.directions[nodes[node]["test"] >> COLUMN_SHIFT], middle)
        else:
            spans[node]["numerator"] = step = settings.learning_rate * _value(work, node, node, settings.l2)
            builder.values[builder.used[N_VALUES], 0] = step * problem.unit
            set_leaf(builder, node, builder.used[N_VALUES], builder.weights[node])
            builder.used[N_VALUES] += 1
