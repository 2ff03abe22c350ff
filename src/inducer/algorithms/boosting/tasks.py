"""The jobs of growing a tree, each cut into tasks that any thread may take."""

from inducer._jit import Int32s, inline, subroutine, unsigned
from inducer.algorithms import crew
from inducer.algorithms.boosting.histogram import collect, cumulate, subtract, sum_rows, unpack
from inducer.algorithms.boosting.layout import DENSE_STRIDE, VECTOR, Layout
from inducer.algorithms.boosting.leaves import measure_leaf
from inducer.algorithms.boosting.losses import fill_derivatives
from inducer.algorithms.boosting.splitting import Scan, scan_of, search_levels, search_number, varies
from inducer.algorithms.boosting.workspace import CHUNK_ROWS, Problem, Settings, Workspace
from inducer.algorithms.chance import draw, draw_below, draw_fraction

DIFFERENTIATE, SUM, SEARCH, PARTITION, MEASURE, STEP = range(6)


@subroutine
def run(
    layout: Layout, problem: Problem, settings: Settings, work: Workspace, job: int, n_tasks: int, shared: bool
) -> None:
    """Do a job, as the leader. A small one is not worth sharing."""
    work.state[0]["job"], work.state[0]["n_tasks"] = job, n_tasks
    if shared and len(work.sums) > 1:
        crew.post(work.board, n_tasks)
        serve(layout, problem, settings, work, 0)
    else:
        for task in range(n_tasks):
            _do(layout, problem, settings, work, 0, task)


@inline
def serve(layout: Layout, problem: Problem, settings: Settings, work: Workspace, worker: int) -> None:
    while True:
        task = crew.claim(work.board, worker == 0)
        if task < 0:
            return
        _do(layout, problem, settings, work, worker, task)
        crew.finish(work.board)


@inline
def share(start: int, end: int, task: int, n_tasks: int) -> tuple[int, int]:
    """A task's part of a range."""
    return start + (end - start) * task // n_tasks, start + (end - start) * (task + 1) // n_tasks


@subroutine
def _do(layout: Layout, problem: Problem, settings: Settings, work: Workspace, worker: int, task: int) -> None:
    state = work.state[0]
    job, span = state["job"], work.spans[state["node"]]
    start, end = share(span["start"], span["end"], task, state["n_tasks"])
    if job == DIFFERENTIATE:
        first, last = share(0, len(work.chunk_sums), task, state["n_tasks"])
        for chunk in range(first, last):
            _differentiate(problem, work, chunk)
    elif job == SUM:
        sum_rows(
            layout, problem, work, worker, work.rows[start:end], 0, len(layout.packs) - 1 if state["summed"] else 0
        )
    elif job == SEARCH:
        _search(layout, problem, settings, work, worker, task)
    elif job == PARTITION:
        work.kept[task] = partition(layout, work, state["node"], start, end)
    elif job == STEP:
        _add_steps(problem, work, task)
    elif work.splits[task]["column"] < 0:
        measure_leaf(problem, work, task)


@inline
def _add_steps(problem: Problem, work: Workspace, task: int) -> None:
    """A task takes the same share of every leaf. Rows are in order, so threads seldom write to one cache line."""
    state = work.state[0]
    raw = problem.raw[state["output"]]
    for node in range(state["n_nodes"]):
        span = work.spans[node]
        for idle in range(2 if work.splits[node]["column"] < 0 else 0):
            start, end = (span["idle_start"], span["idle_end"]) if idle else (span["start"], span["end"])
            start, end = share(start, end, task, state["n_tasks"])
            step = span["numerator"]
            for row in work.rows[start:end]:
                raw[row] += step


@inline
def _differentiate(problem: Problem, work: Workspace, chunk: int) -> None:
    state, start = work.state[0], chunk * CHUNK_ROWS
    rows, end = work.rows[start : start + CHUNK_ROWS], min(start + CHUNK_ROWS, len(problem.targets))
    for i in range(len(rows)):
        rows[i] = start + i
    work.chunk_sums[chunk, 0], work.chunk_sums[chunk, 1], work.chunk_sums[chunk, 2] = fill_derivatives(
        problem.loss,
        state["level"],
        problem.raw,
        state["output"],
        problem.normalisers,
        problem.targets,
        problem.weights,
        start,
        end,
        work.pairs,
    )


@subroutine
def partition(layout: Layout, work: Workspace, node: int, start: int, end: int) -> int:
    """Move the rows that go left to the front of these positions, and the rest to the spare's. Count the former."""
    bins, goes_right = layout.by_column[work.splits[node]["column"]], work.goes_right
    rows, spare, moved = work.rows[start:end], work.spare[start:end], 0
    for i in range(len(rows)):
        row = rows[i]
        rows[unsigned(i - moved)] = spare[unsigned(moved)] = row
        moved += goes_right[bins[row]]
    return len(rows) - moved


@inline
def _search(layout: Layout, problem: Problem, settings: Settings, work: Workspace, worker: int, task: int) -> None:
    """For a share of the packs: finish a node's histogram, take it from its sibling's, and search both."""
    state = work.state[0]
    node, sibling, span = state["node"], state["sibling"], work.spans[state["node"]]
    first, last = share(0, len(layout.packs) - 1, task, state["n_tasks"])
    if not state["summed"]:
        sum_rows(layout, problem, work, worker, work.rows[span["start"] : span["end"]], first, last)
    for side in range(2):
        work.found[4 * task + side]["column"], work.found[4 * task + side]["merit"] = -1, -1e300
    for pack in range(first, last):
        _gather_sums(layout, work, worker, pack)
    scan, other_scan = scan_of(settings, work, node), scan_of(settings, work, sibling if sibling >= 0 else node)
    splits, other_splits = may_split(settings, work, node), sibling >= 0 and may_split(settings, work, sibling)
    for column in layout.order[layout.packs[first] : layout.packs[last]]:
        start = 3 * layout.histogram_start[column]
        end = start + 3 * ((layout.n_bins[column] + VECTOR - 1) & -VECTOR)
        own = work.histograms[span["slot"], start:end]
        cumulate(layout, work, worker, column, node, own)
        if splits and varies(own, layout.common[column], scan):
            _search_column(layout, settings, work, worker, own, scan, node, column, 4 * task)
        if sibling >= 0:
            other = work.histograms[work.spans[sibling]["slot"], start:end]
            subtract(other, own)
            if other_splits and varies(other, layout.common[column], other_scan):
                _search_column(layout, settings, work, worker, other, other_scan, sibling, column, 4 * task + 1)


@inline
def _gather_sums(layout: Layout, work: Workspace, worker: int, pack: int) -> None:
    """Bring a pack's sums to where `cumulate` finds them for each of its columns."""
    column, is_packed = layout.order[layout.packs[pack]], layout.packs[pack + 1] > layout.packs[pack] + 1
    if work.state[0]["summed"]:
        start = DENSE_STRIDE * pack if is_packed else layout.sums_start[column]
        collect(work, worker, start, DENSE_STRIDE if is_packed else (layout.n_bins[column] + 3) & -4)
    if is_packed:
        unpack(layout, work.sums[worker], pack)


@inline
def may_split(settings: Settings, work: Workspace, node: int) -> bool:
    span = work.spans[node]
    heavy = span["c"] >= 2 * settings.min_leaf * work.state[0]["c_scale"]
    return heavy and span["depth"] < settings.max_depth and span["end"] - span["start"] > 1 and span["h"] > 0


@subroutine
def _search_column(
    layout: Layout,
    settings: Settings,
    work: Workspace,
    worker: int,
    histogram: Int32s,
    scan: Scan,
    node: int,
    column: int,
    result: int,
) -> None:
    if settings.column_share < 1:
        seed = draw(work.state[0]["seed"], node)
        if draw_fraction(seed, column) >= settings.column_share and draw_below(seed, -1, len(layout.n_bins)) != column:
            return
    if layout.n_levels[column]:
        search_levels(layout, settings, work, worker, histogram, scan, column, result)
    else:
        search_number(settings, work, histogram, scan, column, result)
