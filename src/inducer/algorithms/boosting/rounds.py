"""Several rounds in one call. A small tree takes less time than Python needs to ask for it and store it."""

from typing import NamedTuple

import numpy as np

from inducer._jit import Floats, Floats2, Ints2, bundle, inline, kernel
from inducer.algorithms.boosting.grower import grow
from inducer.algorithms.boosting.layout import Layout
from inducer.algorithms.boosting.losses import SOFTMAX, normalise
from inducer.algorithms.boosting.tasks import serve
from inducer.algorithms.boosting.workspace import Problem, Settings, Workspace
from inducer.algorithms.tree.builder import N_NODES, N_VALUES, Builder
from inducer.algorithms.tree.nodes import NODE, Nodes, Trees


@bundle
class Shelf(NamedTuple):
    """Room for the trees of one call, laid out as in `Trees`."""

    nodes: Nodes
    weights: Floats
    gains: Floats
    values: Floats2
    starts: Ints2
    watched: Floats2  # [trees, validation rows]: their raw scores for that tree's output, once it has been added

    def view(self, n_trees: int) -> Trees:
        n_nodes, n_values, _ = self.starts[n_trees].tolist()
        per_node = self.nodes[:n_nodes], self.weights[:n_nodes], self.gains[:n_nodes]
        return Trees(*per_node, self.values[:n_values], np.empty(0, np.int32), self.starts[: n_trees + 1], 0)


def new_shelf(n_trees: int, max_leaves: int, n_watched: int) -> Shelf:
    room, starts = 2 * max_leaves * n_trees, np.zeros((n_trees + 1, 3), np.int64)
    per_node = np.empty(room, NODE), np.empty(room), np.empty(room)
    return Shelf(*per_node, np.empty((room // 2, 1)), starts, np.empty((n_trees, n_watched)))


@kernel
def grow_trees(
    layout: Layout,
    problem: Problem,
    settings: Settings,
    work: Workspace,
    builder: Builder,
    shelf: Shelf,
    worker: int,
    first: int,
    count: int,
    level: float,
    seed: int,
) -> None:
    """Worker 0 grows `count` trees from number `first` on. Others help until they are dismissed.

    Tree t is for output t % outputs. For part of a round, the caller must have set the softmax's normalisers.
    """
    if worker:
        serve(layout, problem, settings, work, worker)
        return
    n_outputs, n_rows = len(problem.raw), len(problem.targets)
    for place in range(count):
        output = (first + place) % n_outputs
        if problem.loss == SOFTMAX and output == 0 and count >= n_outputs:
            normalise(problem.raw, problem.normalisers, 0, n_rows)
        grow(layout, problem, settings, work, builder, output, level, seed + first + place)
        _put_away(builder, shelf, place)
        scores, kept = problem.raw[output, n_rows:], shelf.watched[place]
        for row in range(len(kept)):
            kept[row] = scores[row]


@inline
def _put_away(builder: Builder, shelf: Shelf, place: int) -> None:
    at, row = shelf.starts[place, 0], shelf.starts[place, 1]
    for node in range(builder.used[N_NODES]):
        shelf.nodes[at + node] = builder.nodes[node]
        shelf.weights[at + node], shelf.gains[at + node] = builder.weights[node], builder.gains[node]
    for leaf in range(builder.used[N_VALUES]):
        shelf.values[row + leaf, 0] = builder.values[leaf, 0]
    shelf.starts[place + 1, 0], shelf.starts[place + 1, 1] = at + builder.used[N_NODES], row + builder.used[N_VALUES]
