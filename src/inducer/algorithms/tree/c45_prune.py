"""C4.5's pessimistic pruning: from the bottom up, a subtree gives way to a leaf or to its own largest branch.

Each is judged by an upper confidence limit on its errors among the training rows (Quinlan, 1993, chapter 4).
"""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from inducer._jit import Floats, Floats2, Ints, Matrix, bundle, inline, kernel
from inducer._threads import checkpoint
from inducer.algorithms.tree.builder import N_TASKS, TASK, Builder, set_leaf
from inducer.algorithms.tree.c45_predict import branch_of, count_children, spread_row
from inducer.algorithms.tree.c45_rows import (
    CELLS_PER_CALL,
    FINISH,
    VISIT,
    add_step,
    hand_down,
    record_node,
    start_at_root,
    take_step,
)
from inducer.algorithms.tree.nodes import Trees, child_counts
from inducer.algorithms.tree.shape import ancestors_among, collapse, keep_nodes, ranges, subtree_sums
from inducer.algorithms.tree.summary import summarise
from inducer.algorithms.tree.workspace import Rules, Sample, Scratch

_ALLOWANCE = 0.1  # the simpler tree wins unless it is expected to make this many more errors


@bundle
class Pruning(NamedTuple):
    confidence: float
    deviate: float  # the normal distribution's upper `confidence` point
    raising: bool
    errors: Floats  # by node: the estimate for its subtree as pruned so far
    extra: Floats2  # [nodes, classes]: weight that a leaf would gain if its branch were raised; 0 between uses
    gaining: Ints  # those leaves
    gained: Floats  # by node: the sum of its extra
    ends: Ints  # room for `spread_row`
    parts: Floats


def drop_idle_subtrees(tree: Trees) -> Trees:
    """The tree without the subtrees that get no more training rows right than a leaf would."""
    errors = tree.weights * (1 - tree.values.max(axis=1))
    below = subtree_sums(tree, np.where(tree.nodes["child"] > 0, 0, errors)[:, None])[:, 0]
    return collapse(tree, below >= errors - 1e-3)


def prune_pessimistically(
    tree: Trees,
    X: Matrix,
    sample: Sample,
    n_rows: int,
    rules: Rules,
    scratch: Scratch,
    confidence: float,
    raising: bool,
) -> Trees:
    """Overwrites `tree`, which grew from the sample's first `n_rows` positions."""
    size, deviate = len(tree.nodes), -NormalDist().inv_cdf(confidence)
    by_node = np.zeros(size), np.zeros(tree.values.shape), np.empty(size, np.int64), np.zeros(size)
    pruning = Pruning(confidence, deviate, raising, *by_node, np.empty(size, np.int64), np.empty(size))
    builder = Builder._make([*tree[:5], np.empty(3 * size, TASK), np.zeros(5, np.int64)])
    start_at_root(builder, n_rows)
    while builder.used[N_TASKS]:
        checkpoint()
        _prune(X, sample, rules, scratch, builder, pruning)
    return keep_nodes(tree, _is_attached(tree), tree.nodes["child"] <= 0)


def _is_attached(tree: Trees) -> NDArray[np.bool_]:
    orphans = np.arange(len(tree.nodes)) > 0
    orphans[ranges(tree.nodes["child"], child_counts(tree))] = False
    return ~orphans & (ancestors_among(tree, orphans) == 0)


@kernel
def _prune(X: Matrix, sample: Sample, rules: Rules, scratch: Scratch, builder: Builder, pruning: Pruning) -> None:
    """Take steps for a short while. A visit counts the node's rows afresh, since raising changes them."""
    cells = 0
    while builder.used[N_TASKS] and cells < CELLS_PER_CALL:
        step, at, start, end = take_step(X, sample, builder)
        cells += 16 * (end - start + 16)
        if step == FINISH:
            _simplify(X, sample, builder, pruning, at, start, end)
        elif step == VISIT:
            node = summarise(sample, start, end, rules, scratch)
            record_node(builder, at, node, scratch)
            pruning.errors[at] = _leaf_errors(builder, pruning, at)
            if builder.nodes[at]["child"] > 0:
                add_step(builder, FINISH, at, start, end, 1.0, 0)
                hand_down(X, sample, node, scratch, builder, at)


@inline
def _simplify(X: Matrix, sample: Sample, builder: Builder, pruning: Pruning, at: int, start: int, end: int) -> None:
    """Keep the node's subtree, or put a leaf in its place, or put its largest branch there and prune that again."""
    first, as_leaf, as_tree, as_branch = builder.nodes[at]["child"], pruning.errors[at], 0.0, np.inf
    largest = first + 0
    for child in range(first, first + count_children(builder.nodes, builder.routes, at)):
        as_tree += pruning.errors[child]
        if builder.weights[child] >= builder.weights[largest] * (1 - 1e-9):
            largest = child
    if pruning.raising and builder.nodes[largest]["child"] > 0:
        n_gaining = _send_the_rest(X, sample, builder, pruning, at, largest, start, end)
        as_branch = pruning.errors[largest] + _added_errors(builder, pruning, n_gaining)
    if as_leaf <= min(as_tree, as_branch) + _ALLOWANCE:
        set_leaf(builder, at, at, builder.weights[at])
    elif as_branch <= as_tree + _ALLOWANCE:
        builder.nodes[at] = builder.nodes[largest]
        set_leaf(builder, largest, largest, 0.0)
        add_step(builder, VISIT, at, start, end, 1.0, 0)
    else:
        pruning.errors[at] = as_tree


@inline
def _send_the_rest(
    X: Matrix, sample: Sample, builder: Builder, pruning: Pruning, at: int, largest: int, start: int, end: int
) -> int:
    """Send the weight of the node's other branches down the largest. Return the number of leaves that gain some.

    Sending all the node's rows would take time in the cube of the depth.
    """
    nodes, weights, routes, n_gaining = builder.nodes, builder.weights, builder.routes, 0
    for i in range(start, end):
        row = sample.rows[i]
        branch = branch_of(nodes, routes, at, X, row)
        if nodes[at]["child"] + branch == largest:
            continue
        weight = sample.pairs[i, 0] * (1 - weights[largest] / weights[at] if branch < 0 else 1.0)
        for k in range(spread_row(nodes, weights, routes, X, row, largest, True, pruning.ends, pruning.parts)):
            leaf, amount = pruning.ends[k], weight * pruning.parts[k]
            if amount > 0:
                pruning.gaining[n_gaining] = leaf
                n_gaining += pruning.gained[leaf] == 0
                pruning.gained[leaf] += amount
                pruning.extra[leaf, int(sample.targets[row])] += amount
    return n_gaining


@inline
def _added_errors(builder: Builder, pruning: Pruning, n_gaining: int) -> float:
    """How much the extra weight raises the estimates of its leaves. Clears it."""
    added = 0.0
    for leaf in pruning.gaining[:n_gaining]:
        added += _leaf_errors(builder, pruning, leaf) - pruning.errors[leaf]
        pruning.gained[leaf] = 0
        for label in range(pruning.extra.shape[1]):
            pruning.extra[leaf, label] = 0
    return added


@inline
def _leaf_errors(builder: Builder, pruning: Pruning, at: int) -> float:
    weight, right = builder.weights[at] + pruning.gained[at], 0.0
    for label in range(pruning.extra.shape[1]):
        right = max(right, builder.weights[at] * builder.values[at, label] + pruning.extra[at, label])
    return pessimistic_errors(weight, max(weight - right, 0.0), pruning.confidence, pruning.deviate)


@kernel
def pessimistic_errors(weight: float, errors: float, confidence: float, deviate: float) -> float:
    """N U(E, N): N times the upper confidence limit of an error rate seen as E in N.

    It is exact for no errors, the normal approximation with a continuity correction from one, and linear between.
    """
    seen = max(errors, 1.0) + 0.5
    limit = max(weight, 1.0)
    if seen < weight:
        square = deviate * deviate
        limit = weight * (seen + square / 2 + deviate * math.sqrt(seen * (1 - seen / weight) + square / 4))
        limit /= weight + square
    if errors >= 1:
        return limit
    flawless = weight * (1 - confidence ** (1 / weight))
    return flawless + errors * (limit - flawless)
