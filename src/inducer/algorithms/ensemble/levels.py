"""Growing a tree by one level, with the engine's own splitting, from what the presorted search found."""

from inducer._jit import inline, unsigned
from inducer._simd import load, store
from inducer.algorithms.casts import truth
from inducer.algorithms.ensemble.presorted import (
    CUT,
    GAIN,
    LEFT,
    MISSING_RIGHT,
    Frontier,
    Lists,
)
from inducer.algorithms.tree.builder import N_NODES, N_TASKS, N_VALUES, Builder, pop, set_leaf
from inducer.algorithms.tree.columns import Columns
from inducer.algorithms.tree.grow import may_split, push_children, split_node, write_values
from inducer.algorithms.tree.splits import Split
from inducer.algorithms.tree.summary import TIE, Summary, summarise
from inducer.algorithms.tree.workspace import (
    Rules,
    Sample,
    Scratch,
)


@inline
def advance(
    columns: Columns,
    lists: Lists,
    sample: Sample,
    by_row: Sample,
    rules: Rules,
    masking: Rules,
    scratch: Scratch,
    builder: Builder,
    frontier: Frontier,
) -> None:
    """Split the frontier's nodes as the search found best, and put their children there.

    Each node is a leaf until it is split. `masking` is `rules` for leaves only, which writes sets of levels as masks.
    """
    for slot in range(1, frontier.n_slots[0]):
        own = frontier.nodes[slot]
        node = Summary(own["start"], own["end"], own["weight"], own["impurity"], own["mean"], 0, own["scale"], 0.0)
        split = _best_split(columns, lists, frontier, slot, scratch)
        if split.column >= 0:
            split_node(columns, sample, node, masking, scratch, builder, own["node"], split, 0)
            push_children(builder, own["node"], node, scratch, 2, own["depth"] + 1, False)
        else:
            _close(sample, node, own["node"], frontier)
    n_slots = 1
    while builder.used[N_TASKS]:
        _, at, start, end, depth, _ = pop(builder, False)
        node = summarise(sample, start, end, rules, scratch)
        set_leaf(builder, at, write_values(builder, at, node, rules, scratch), node.weight)
        if may_split(node, rules, depth):
            _open(frontier, n_slots, at, depth, node, scratch)
            _enrol_rows(sample, by_row, node, frontier, n_slots)
            n_slots += 1
        else:
            _close(sample, node, at, frontier)
    builder.used[N_VALUES], frontier.n_slots[0] = builder.used[N_NODES], n_slots


@inline
def _best_split(columns: Columns, lists: Lists, frontier: Frontier, slot: int, scratch: Scratch) -> Split:
    """The first of the best columns, as in the engine. A category's sides go to the scratch."""
    found, best, bar = frontier.found[slot], -1, -0.5
    for column in range(len(found)):
        if found[column, GAIN] > bar:
            best, bar = column, found[column, GAIN] + TIE * frontier.nodes[slot]["impurity"]
    if columns.n_levels[best]:
        for code in range(columns.n_codes[best]):
            scratch.branches[code] = frontier.branches[slot, lists.first_branch[best] + code]
    cut = found[best]
    return Split(best, bar, cut[GAIN], cut[CUT], truth(cut[MISSING_RIGHT]), cut[LEFT], 0, 2)


@inline
def _open(frontier: Frontier, slot: int, at: int, depth: int, node: Summary, scratch: Scratch) -> None:
    own = frontier.nodes[slot]
    own["node"], own["start"], own["end"], own["depth"] = at, node.start, node.end, depth
    own["weight"], own["impurity"], own["mean"] = node.weight, node.impurity, node.mean
    own["scale"], own["min_leaf"] = node.scale, node.min_leaf
    frontier.totals[slot, 0] = node.weight  # and deviations from the mean add up to nothing
    for label in range(frontier.n_classes):
        frontier.totals[slot, label] = scratch.class_weights[label]


@inline
def _enrol_rows(sample: Sample, by_row: Sample, node: Summary, frontier: Frontier, slot: int) -> None:
    rows, pairs = sample.rows[node.start : node.end], sample.pairs[node.start : node.end]
    for i in range(len(rows)):
        row = rows[i]
        store(by_row.pairs, 2 * row, load(pairs, 2 * i, 2))
        frontier.slots[row], frontier.cells[row] = slot, slot * frontier.stride + by_row.labels[row]


@inline
def _close(sample: Sample, node: Summary, at: int, frontier: Frontier) -> None:
    for i in range(node.start, node.end):
        row = sample.rows[unsigned(i)]
        frontier.ends[row], frontier.slots[row], frontier.cells[row] = at, 0, 0
