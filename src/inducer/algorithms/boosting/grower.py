"""Growing one tree on the gradients, best leaf first."""

import numpy as np

from inducer._jit import Uint32s, inline, subroutine, unsigned
from inducer._simd import load, splat, store
from inducer.algorithms.boosting import tasks
from inducer.algorithms.boosting.layout import Layout
from inducer.algorithms.boosting.leaves import bound_children, write_leaves
from inducer.algorithms.boosting.splitting import bounded_value, scan_of
from inducer.algorithms.boosting.tasks import may_split, partition, run, share
from inducer.algorithms.boosting.workspace import NO_SLOT, Problem, Settings, Workspace
from inducer.algorithms.chance import draw_fraction
from inducer.algorithms.tree import nodes
from inducer.algorithms.tree.builder import N_NODES, N_TASKS, N_VALUES, Builder, pop, push, set_leaf

_SHARED_ROWS = 1 << 12
_SUMMED_ROWS = 1 << 13  # from here, threads share out a node's rows; below, its columns
_SHARED_CELLS = 1 << 12
_BINS_PER_ROW = 32  # merging this many takes as long as a second thread's visit to a row


@subroutine
def grow(
    layout: Layout,
    problem: Problem,
    settings: Settings,
    work: Workspace,
    builder: Builder,
    output: int,
    level: float,
    seed: int,
) -> None:
    """Grow a tree into the builder, and add it to the raw scores."""
    state = work.state[0]
    state["output"], state["level"], state["seed"], state["node"] = output, level, seed, 0
    large = len(problem.targets) > _SHARED_ROWS
    run(layout, problem, settings, work, tasks.DIFFERENTIATE, len(work.sums), large)
    _choose_scales(problem, work)
    _plant(problem, settings, work, builder)
    _search(layout, problem, settings, work, builder, 0, -1)
    while builder.used[N_TASKS]:
        node = pop(builder, True)[1]
        child = _divide(layout, problem, settings, work, builder, node)
        if builder.used[N_NODES] + 1 >= 2 * settings.max_leaves:
            break
        _search_children(layout, problem, settings, work, builder, node, child)
    state["n_nodes"] = builder.used[N_NODES]
    for node in range(builder.used[N_NODES]):
        if builder.nodes[node]["child"] <= 0:
            work.splits[node]["column"] = -1
    run(layout, problem, settings, work, tasks.MEASURE, builder.used[N_NODES], large)
    write_leaves(problem, settings, work, builder)
    run(layout, problem, settings, work, tasks.STEP, len(work.sums), large)


@inline
def _scale_for(total: float) -> float:
    """A power of two, so that rounding in the total cannot change it."""
    return np.exp2(np.floor(29.99 - np.log2(max(total, 1e-100))))


@inline
def _choose_scales(problem: Problem, work: Workspace) -> None:
    state, sizes, curvatures, squares = work.state[0], 0.0, 0.0, 0.0
    for sums in work.chunk_sums:
        sizes, curvatures, squares = sizes + sums[0], curvatures + sums[1], squares + sums[2]
    state["g_scale"], state["h_scale"] = _scale_for(max(sizes, 1e-12 * problem.total_weight)), _scale_for(curvatures)
    state["c_scale"] = _scale_for(problem.total_weight)
    state["dispersion"] = squares / max(curvatures, 1e-100) * state["g_scale"] * state["g_scale"] / state["h_scale"]


@inline
def _plant(problem: Problem, settings: Settings, work: Workspace, builder: Builder) -> None:
    """Make the root, with this tree's sample of the rows."""
    state, root, n_rows = work.state[0], work.spans[0], len(problem.targets)
    count = n_rows
    if settings.row_share < 1:
        count = 0
        for row in range(n_rows):
            work.rows[unsigned(count)] = work.spare[unsigned(row - count)] = row
            count += draw_fraction(state["seed"], problem.keys[row]) < settings.row_share
        _copy(work.spare[: n_rows - count], work.rows[count:])
        count = count or n_rows
    root["start"], root["end"], root["idle_start"], root["idle_end"] = 0, count, count, len(work.rows)
    root["depth"], root["slot"], root["low"], root["high"] = 0, 0, -np.inf, np.inf
    state["n_free"] = len(work.free_slots) - 1
    for at in range(state["n_free"]):
        work.free_slots[at] = state["n_free"] - at
    builder.used[N_NODES], builder.used[N_VALUES], builder.used[N_TASKS] = 1, 0, 0
    for worker in range(len(work.totals)):
        store(work.totals[worker], 0, splat(np.int32(0), 4))


@inline
def _copy(source: Uint32s, target: Uint32s) -> None:
    """Forwards, so the target may overlap the source from below."""
    whole = len(source) & -8
    for at in range(0, whole, 8):
        store(target, at, load(source, at, 8))
    for at in range(whole, len(source)):
        target[at] = source[at]


@inline
def _search_children(
    layout: Layout, problem: Problem, settings: Settings, work: Workspace, builder: Builder, node: int, child: int
) -> None:
    """Only the child with fewer rows is summed, if the parent's histogram was kept to take it from."""
    spans = work.spans
    small = child + (2 * spans[child]["end"] > spans[node]["start"] + spans[node]["end"])
    large = 2 * child + 1 - small
    spans[large]["slot"] = spans[node]["slot"]
    if not (may_split(settings, work, small) or may_split(settings, work, large)):
        _release(work, large)
    elif spans[large]["slot"] != NO_SLOT:
        _search(layout, problem, settings, work, builder, small, large)
    else:
        _search(layout, problem, settings, work, builder, small, -1)
        _search(layout, problem, settings, work, builder, large, -1)


@inline
def _release(work: Workspace, node: int) -> None:
    state, span = work.state[0], work.spans[node]
    if span["slot"] != NO_SLOT:
        work.free_slots[state["n_free"]], span["slot"] = span["slot"], NO_SLOT
        state["n_free"] += 1


@subroutine
def _search(
    layout: Layout, problem: Problem, settings: Settings, work: Workspace, builder: Builder, node: int, sibling: int
) -> None:
    """Find the best splits of a node and of any sibling, and queue them."""
    state, span, n_threads = work.state[0], work.spans[node], len(work.sums)
    count = span["end"] - span["start"]
    if node:
        state["n_free"] -= 1
        span["slot"] = work.free_slots[state["n_free"]]
    state["node"], state["sibling"] = node, sibling
    # Sharing out the rows means that threads merge their sums, which is dear if there are few rows for each bin.
    worth_merging = (node == 0 or len(layout.sparse_starts) > 0) and _BINS_PER_ROW * count > layout.sums_start[-1]
    state["summed"] = count > _SUMMED_ROWS or worth_merging
    if state["summed"] or node == 0:  # otherwise the root needs only its totals
        run(layout, problem, settings, work, tasks.SUM, n_threads if count > 256 else 1, count > 256)
    if node == 0:
        span["g"] = span["h"] = span["c"] = 0
        for totals in work.totals:
            span["g"], span["h"], span["c"] = span["g"] + totals[0], span["h"] + totals[1], span["c"] + totals[2]
        set_leaf(builder, 0, 0, span["c"] / state["c_scale"])
    n_packs = len(layout.packs) - 1
    cells = count * n_packs + 2 * layout.histogram_start[-1]
    n_tasks = min(n_threads, n_packs) if cells > _SHARED_CELLS else 1
    run(layout, problem, settings, work, tasks.SEARCH, n_tasks, n_tasks > 1)
    for side in range(2 if sibling >= 0 else 1):
        best, searched = side, sibling if side else node
        for result in range(side, 4 * n_tasks, 4):
            best = result if work.found[result]["merit"] > work.found[best]["merit"] else best
        work.splits[searched] = work.found[best]
        if work.found[best]["column"] >= 0:
            push(builder, True, work.found[best]["merit"], searched, 0, 0, 0, 0)
        if work.found[best]["column"] < 0 or state["n_free"] == 0:
            _release(work, searched)


@subroutine
def _divide(layout: Layout, problem: Problem, settings: Settings, work: Workspace, builder: Builder, node: int) -> int:
    """Carry out a node's split, and return its first child."""
    state, span, split, child = work.state[0], work.spans[node], work.splits[node], builder.used[N_NODES]
    left, right = work.spans[child], work.spans[child + 1]
    _write_test(layout, work, builder, node, child)
    builder.gains[node] = split["gain"] * state["h_scale"] / state["g_scale"] / state["g_scale"]
    builder.used[N_NODES] += 2
    state["node"], n_tasks = node, len(work.sums) if span["end"] - span["start"] > _SHARED_ROWS else 1
    run(layout, problem, settings, work, tasks.PARTITION, n_tasks, n_tasks > 1)
    left["start"], right["end"] = span["start"], span["end"]
    left["end"] = right["start"] = _gather_sides(work, span["start"], span["end"], n_tasks)
    work.kept[0] = partition(layout, work, node, span["idle_start"], span["idle_end"])
    left["idle_start"], right["idle_end"] = span["idle_start"], span["idle_end"]
    left["idle_end"] = right["idle_start"] = _gather_sides(work, span["idle_start"], span["idle_end"], 1)
    left["g"], left["h"], left["c"] = split["g"], split["h"], split["c"]
    right["g"], right["h"], right["c"] = span["g"] - split["g"], span["h"] - split["h"], span["c"] - split["c"]
    left["depth"] = right["depth"] = span["depth"] + 1
    scan = scan_of(settings, work, node)
    middle = (bounded_value(scan, left["g"], left["h"]) + bounded_value(scan, right["g"], right["h"])) / 2
    bound_children(work, node, child, settings.directions[split["column"]], middle)
    set_leaf(builder, child, 0, left["c"] / state["c_scale"])
    set_leaf(builder, child + 1, 0, right["c"] / state["c_scale"])
    return child


@inline
def _write_test(layout: Layout, work: Workspace, builder: Builder, node: int, child: int) -> None:
    """The split as a node of the tree, and as a table of the bins that go right."""
    split, test = work.splits[node], builder.nodes[node]
    column, last, levels, goes_right = split["column"], split["last"], split["levels"], work.goes_right
    if layout.n_levels[column]:
        kind, test["cut"] = nodes.MASK, nodes.mask_cut(levels)
        for level in range(layout.n_bins[column]):
            goes_right[level + 1] = levels >> level & 1
    else:
        kind, test["cut"] = nodes.NUMBER, layout.upper[column, last]
        for at in range(layout.n_bins[column]):
            goes_right[at] = at > last
    goes_right[0] = split["missing_right"]
    test["child"] = child
    test["test"] = nodes.pack_test(column, kind, split["missing_right"] > 0, split["saw_missing"] > 0)


@subroutine
def _gather_sides(work: Workspace, start: int, end: int, n_tasks: int) -> int:
    """Join the left parts of the tasks' partitions and then their right parts. Return where the two meet."""
    middle = start + work.kept[0]
    for task in range(1, n_tasks):
        first = share(start, end, task, n_tasks)[0]
        _copy(work.rows[first : first + work.kept[task]], work.rows[middle:])
        middle += work.kept[task]
    at = middle
    for task in range(n_tasks):
        first, last = share(start, end, task, n_tasks)
        _copy(work.spare[first : last - work.kept[task]], work.rows[at:])
        at += last - first - work.kept[task]
    return middle
