"""A tree under construction: its arrays, and the nodes that wait to be split."""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from inducer._jit import Floats, Floats2, Int32s, Ints, Ints2, array, bundle, inline
from inducer.algorithms.tree.nodes import HEADER, NODE, Nodes, Trees, single_tree

TASK = np.dtype([("gain", "f8"), ("node", "i8"), ("start", "i8"), ("end", "i8"), ("depth", "i8"), ("column", "i8")])
Tasks = Annotated[NDArray[Any], array(TASK)]

N_NODES, N_VALUES, N_ROUTES, N_TASKS, N_LEAVES = range(5)
ANY_COLUMN = -1


@bundle
class Builder(NamedTuple):
    nodes: Nodes
    weights: Floats
    gains: Floats
    values: Floats2
    routes: Int32s
    tasks: Tasks  # a stack; when growing best-first, a heap by gain
    used: Ints  # indexed by N_NODES and its like

    def start(self, start: int, end: int, depth: int = 0) -> None:
        """Begin a new tree whose root owns positions start to end."""
        self.used[:] = 1, 0, 0, 1, 1
        self.tasks[0] = np.inf, 0, start, end, depth, ANY_COLUMN

    def enlarged(self, n_children: int) -> "Builder":
        """A copy with twice the room in each array that `has_room` finds short."""
        sizes = [self.used[kind] for kind in (N_NODES, N_NODES, N_NODES, N_VALUES, N_ROUTES, N_TASKS)]
        needs = [n_children] * 4 + [HEADER + 2 * n_children, n_children]
        return Builder._make([*map(_with_room, self[:6], sizes, needs), self.used])

    def view(self, n_pure: int = 0) -> Trees:
        n_nodes, n_values, n_routes = self.used[:N_TASKS].tolist()
        per_node = self.nodes[:n_nodes], self.weights[:n_nodes], self.gains[:n_nodes]
        return single_tree(*per_node, self.values[:n_values], self.routes[:n_routes], n_pure)


@bundle
class Shelf(NamedTuple):
    """Room for the trees that one call of a kernel grows, laid out as in `Trees`."""

    nodes: Nodes
    weights: Floats
    gains: Floats
    values: Floats2
    routes: Int32s
    starts: Ints2

    def view(self, n_trees: int) -> Trees:
        return Trees(*self, 0).part(0, n_trees)


def new_shelf(builder: Builder, n_trees: int) -> Shelf:
    """For trees that each fit the builder."""
    room = (np.empty((n_trees * len(part), *part.shape[1:]), part.dtype) for part in builder[:5])
    return Shelf._make([*room, np.zeros((n_trees + 1, 3), np.int64)])


@inline
def put_away(builder: Builder, shelf: Shelf, place: int) -> None:
    """Copy the builder's tree to the shelf, as its tree number `place`."""
    first_node, first_value, first_route = shelf.starts[place, 0], shelf.starts[place, 1], shelf.starts[place, 2]
    for at in range(builder.used[N_NODES]):
        shelf.nodes[first_node + at] = builder.nodes[at]
        shelf.weights[first_node + at], shelf.gains[first_node + at] = builder.weights[at], builder.gains[at]
    for row in range(builder.used[N_VALUES]):
        for output in range(builder.values.shape[1]):
            shelf.values[first_value + row, output] = builder.values[row, output]
    for at in range(builder.used[N_ROUTES]):
        shelf.routes[first_route + at] = builder.routes[at]
    for kind in range(3):
        shelf.starts[place + 1, kind] = shelf.starts[place, kind] + builder.used[kind]


def new_builder(n_outputs: int, room: int = 2048) -> Builder:
    per_node = np.empty(room, NODE), np.empty(room), np.empty(room), np.empty((room, n_outputs))
    return Builder(*per_node, np.empty(room, np.int32), np.empty(room, TASK), np.zeros(5, np.int64))


def _with_room(items: NDArray[Any], size: int, need: int) -> NDArray[Any]:
    if size + need <= len(items):
        return items
    larger = np.empty((2 * (size + need), *items.shape[1:]), items.dtype)
    larger[:size] = items[:size]
    return larger


@inline
def has_room(builder: Builder, n_children: int) -> bool:
    used = builder.used
    return (
        (used[N_NODES] + n_children <= len(builder.nodes))
        & (used[N_VALUES] + n_children <= len(builder.values))
        & (used[N_ROUTES] + HEADER + 2 * n_children <= len(builder.routes))
        & (used[N_TASKS] + n_children <= len(builder.tasks))
    )


@inline
def push(
    builder: Builder, best_first: bool, gain: float, node: int, start: int, end: int, depth: int, column: int
) -> None:
    tasks, at = builder.tasks, builder.used[N_TASKS]
    builder.used[N_TASKS] += 1
    while best_first and at > 0 and tasks[(at - 1) >> 1]["gain"] < gain:
        tasks[at] = tasks[(at - 1) >> 1]
        at = (at - 1) >> 1
    task = tasks[at]
    task["gain"], task["node"], task["start"] = gain, node, start
    task["end"], task["depth"], task["column"] = end, depth, column


@inline
def pop(builder: Builder, best_first: bool) -> tuple[float, int, int, int, int, int]:
    tasks, last = builder.tasks, builder.used[N_TASKS] - 1
    builder.used[N_TASKS] = last
    task = tasks[0 if best_first else last]
    fields = task["gain"], task["node"], task["start"], task["end"], task["depth"], task["column"]
    if best_first:
        at = 0
        while 2 * at + 1 < last:
            child = 2 * at + 1 + (2 * at + 2 < last and tasks[2 * at + 2]["gain"] > tasks[2 * at + 1]["gain"])
            if tasks[child]["gain"] <= tasks[last]["gain"]:
                break
            tasks[at] = tasks[child]
            at = child
        tasks[at] = tasks[last]
    return fields


@inline
def set_leaf(builder: Builder, at: int, value_row: int, weight: float) -> None:
    node = builder.nodes[at]
    node["cut"], node["child"], node["test"] = np.inf, -value_row, 0
    builder.weights[at], builder.gains[at] = weight, 0.0


@inline
def set_empty_leaf(builder: Builder, at: int, parent: int) -> None:
    """A level that no rows have gets the parent's answer."""
    set_leaf(builder, at, at, 0.0)
    for output in range(builder.values.shape[1]):
        builder.values[at, output] = builder.values[parent, output]
