"""C4.5's fractional rows, as growing and pruning carry them down the tree.

A row whose tested value is unknown belongs to every child, with its weight scaled by that child's share of the known
rows. It is never copied. A node's positions are arranged as [unknown, child 0, child 1, ...], and the unknown rows
move along from one child to the next, so memory stays that of the table however deep the tree is.

The builder's tasks serve as a stack of steps:

- VISIT a node, whose first `count` rows are borrowed and count for `share` of their weight.
- GIVE_BACK the rows that the children of a node borrow: restore their weight and move them to the end of the range.
- FINISH a node after all its children.
"""

from inducer._jit import Matrix, inline, subroutine
from inducer.algorithms.tree.builder import N_VALUES, Builder, pop, push, set_empty_leaf
from inducer.algorithms.tree.c45_predict import branch_of, count_children
from inducer.algorithms.tree.divide import partition
from inducer.algorithms.tree.summary import Summary
from inducer.algorithms.tree.workspace import Sample, Scratch

VISIT, GIVE_BACK, FINISH = range(3)
CELLS_PER_CALL = 1 << 24  # about a tenth of a second, which is how long Ctrl-C waits


def start_at_root(builder: Builder, n_rows: int) -> None:
    builder.start(0, n_rows)
    builder.tasks[0], builder.used[N_VALUES] = (1.0, 0, 0, n_rows, VISIT, 0), 1


@inline
def add_step(builder: Builder, step: int, at: int, start: int, end: int, share: float, count: int) -> None:
    push(builder, False, share, at, start, end, step, count)


@subroutine
def take_step(X: Matrix, sample: Sample, builder: Builder) -> tuple[int, int, int, int]:
    """Pop a step and move the rows as it says. Return its kind, its node and the range of its rows."""
    share, at, start, end, step, count = pop(builder, False)
    rows, pairs = sample.rows, sample.pairs
    if step == VISIT:
        for i in range(start, start + count):
            pairs[i, 0] *= share
    elif step == GIVE_BACK:
        last = end
        for i in range(end - 1, start - 1, -1):
            if branch_of(builder.nodes, builder.routes, at, X, rows[i]) < 0:
                last -= 1
                row, weight = rows[i], pairs[i, 0] / share
                rows[i], pairs[i, 0] = rows[last], pairs[last, 0]
                rows[last], pairs[last, 0] = row, weight
    return step, at, start, end


@subroutine
def hand_down(X: Matrix, sample: Sample, node: Summary, scratch: Scratch, builder: Builder, at: int) -> None:
    """Arrange the node's rows by its test, and add the steps for its children: up to two for each."""
    n_children, first = count_children(builder.nodes, builder.routes, at), builder.nodes[at]["child"]
    for i in range(node.start, node.end):
        scratch.keys[i - node.start] = max(branch_of(builder.nodes, builder.routes, at, X, sample.rows[i]) + 1, 0)
    partition(sample, node, scratch, n_children + 1)
    n_unknown = scratch.counts[0]
    known = _weight_between(sample, node.start + n_unknown, node.end)
    for branch in range(n_children - 1, -1, -1):
        child, start, end = first + branch, node.start + scratch.counts[branch], node.start + scratch.counts[branch + 1]
        if start == end:
            set_empty_leaf(builder, child, at)
            continue
        share = _weight_between(sample, start, end) / known
        if n_unknown:
            add_step(builder, GIVE_BACK, at, start - n_unknown, end, share, 0)
        add_step(builder, VISIT, child, start - n_unknown, end, share, n_unknown)


@inline
def _weight_between(sample: Sample, start: int, end: int) -> float:
    weight = 0.0
    for i in range(start, end):
        weight += sample.pairs[i, 0]
    return weight


@inline
def record_node(builder: Builder, at: int, node: Summary, scratch: Scratch) -> None:
    """Note the weight and class shares of the node just summarised."""
    builder.weights[at] = node.weight
    for label in range(builder.values.shape[1]):
        builder.values[at, label] = scratch.class_weights[label] / node.weight
