"""One exact tree on all cores: the large nodes share out their columns, and then the subtrees are shared out."""

from typing import Any

import numpy as np

from inducer._jit import Floats
from inducer._threads import parallel_map
from inducer.algorithms.tree.builder import N_TASKS, Builder, new_builder
from inducer.algorithms.tree.columns import Columns
from inducer.algorithms.tree.divide import settle_thresholds
from inducer.algorithms.tree.grow import grow, search_share
from inducer.algorithms.tree.nodes import Trees, is_listed, single_tree
from inducer.algorithms.tree.summary import Summary, summary_fields
from inducer.algorithms.tree.workspace import (
    GAIN_RATIO,
    UNLIMITED,
    Rules,
    Sample,
    Scratch,
    new_sample,
    new_scratch,
    take_weighted_rows,
)

_SHARED_CELLS = 1 << 15  # a node with fewer is not worth handing to other threads
_SUBTREES = 6


def grow_tree(columns: Columns, targets: Floats, weights: Floats, rules: Rules, seed: int, n_threads: int) -> Trees:
    """Learn from the rows of positive weight.

    The tree does not depend on the number of threads, and neither does the numbering of its nodes.
    """
    tree = _graft(*_grow_parts(columns, targets, weights, rules, seed, n_threads))
    if not rules.random_cuts:
        settle_thresholds(tree.nodes, columns, True)
    return tree


def _grow_parts(
    columns: Columns, targets: Floats, weights: Floats, rules: Rules, seed: int, n_threads: int
) -> tuple[Trees, list[int], list[Trees]]:
    """The top of the tree, the stubs where it ends, and their subtrees."""
    sample, top = new_sample(targets), new_builder(max(1, rules.n_classes))
    n_rows, n_columns = take_weighted_rows(sample, weights), len(columns.n_codes)
    top.start(0, n_rows)
    large = max(n_rows // _SUBTREES, _SHARED_CELLS // n_columns)
    if n_rows <= large:
        n_threads = 1
    scratches = [new_scratch(columns, n_rows, rules) for _ in range(n_threads)]
    best_first, stubs = rules.max_leaves < UNLIMITED, []
    while top.used[N_TASKS]:
        task = top.tasks[0 if best_first else top.used[N_TASKS] - 1]
        if task["end"] - task["start"] > large:
            _search_in_parallel(columns, sample, rules, scratches, top, task)
        elif not best_first and task["node"]:
            stubs.append(task.item())
            top.used[N_TASKS] -= 1
            continue
        top = grow(columns, sample, rules, scratches[0], top, seed, one_node=n_rows > large)

    def grow_subtree(stub: tuple[Any, ...], worker: int) -> Trees:
        builders[worker].start(*stub[2:5])
        builders[worker] = grow(columns, sample, rules, scratches[worker], builders[worker], seed)
        return builders[worker].view().copy()

    # A builder has room for a child of every level, and a multiway split may leave as many stubs. So they share.
    builders = [new_builder(max(1, rules.n_classes)) for _ in scratches if stubs]
    stubs.sort(key=lambda stub: stub[2] - stub[3])
    subtrees = parallel_map(grow_subtree, stubs, n_threads)
    return top.view(), [stub[1] for stub in stubs], subtrees


def _search_in_parallel(
    columns: Columns, sample: Sample, rules: Rules, scratches: list[Scratch], builder: Builder, task: Any
) -> None:
    """Note the task's best column, where a share of the columns can be searched without the rest."""
    n_columns = len(columns.n_codes)
    whole_view = rules.criterion == GAIN_RATIO or rules.max_columns < n_columns or rules.random_cuts
    if len(scratches) == 1 or whole_view or task["column"] >= 0 or task["depth"] >= rules.max_depth:
        return
    node = Summary(*summary_fields(sample, task["start"], task["end"], rules, scratches[0]))
    if node.impurity <= 0:
        return
    for scratch in scratches[1:]:
        scratch.totals[:] = scratches[0].totals
    step = -(-n_columns // len(scratches))

    def search(first: int, worker: int) -> Any:
        scratch = scratches[worker]
        return search_share(columns, sample, node, rules, scratch, builder, scratch.every_column[first : first + step])

    bar = -np.inf
    for split in parallel_map(search, range(0, n_columns, step), len(scratches)):
        if split.column >= 0 and split.gain > bar:
            task["column"], bar = split.column, split.bar


def _graft(top: Trees, stubs: list[int], subtrees: list[Trees]) -> Trees:
    """One tree, in which each subtree's root takes the place of its stub."""
    n_nodes, n_routes = len(top.nodes), len(top.routes)
    for stub, subtree in zip(stubs, subtrees, strict=True):
        children = subtree.nodes["child"]
        children += np.sign(children) * np.int32(n_nodes - 1)
        if children[0] <= 0:
            children[0] = -stub
        if len(subtree.routes):
            subtree.nodes["cut"][is_listed(subtree.nodes)] += n_routes
        top.nodes[stub], top.weights[stub] = subtree.nodes[0], subtree.weights[0]
        top.gains[stub], top.values[stub] = subtree.gains[0], subtree.values[0]
        n_nodes, n_routes = n_nodes + len(children) - 1, n_routes + len(subtree.routes)
    nodes, weights, gains, values = (
        np.concatenate([getattr(top, field), *(getattr(tree, field)[1:] for tree in subtrees)])
        for field in ("nodes", "weights", "gains", "values")
    )
    return single_tree(nodes, weights, gains, values, np.concatenate([tree.routes for tree in (top, *subtrees)]))
