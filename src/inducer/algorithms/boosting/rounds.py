"""Several rounds in one call. A small tree takes less time than Python needs to ask for it and store it."""

from inducer._jit import Floats2, kernel
from inducer.algorithms.boosting.grower import grow
from inducer.algorithms.boosting.layout import Layout
from inducer.algorithms.boosting.losses import SOFTMAX, normalise
from inducer.algorithms.boosting.tasks import serve
from inducer.algorithms.boosting.workspace import Problem, Settings, Workspace
from inducer.algorithms.tree.builder import Builder, Shelf, put_away


@kernel
def grow_trees(
    layout: Layout,
    problem: Problem,
    settings: Settings,
    work: Workspace,
    builder: Builder,
    shelf: Shelf,
    watched: Floats2,
    worker: int,
    first: int,
    count: int,
    level: float,
    seed: int,
) -> None:
    """Worker 0 grows `count` trees from number `first` on. Others help until they are dismissed.

    Tree t is for output t % outputs. For part of a round, the caller must have set the softmax's normalisers.
    watched[trees, validation rows] gets their raw scores for each tree's output, once it has been added.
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
        put_away(builder, shelf, place)
        scores, kept = problem.raw[output, n_rows:], watched[place]
        for row in range(len(kept)):
            kept[row] = scores[row]
