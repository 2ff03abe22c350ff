"""The rounds of gradient boosting (Friedman, 2001): each adds one tree for each output."""

from contextlib import AbstractContextManager
from typing import NamedTuple

import numpy as np

from inducer._jit import Floats, Floats2, Ints
from inducer._threads import checkpoint, parallel_map
from inducer.algorithms import crew
from inducer.algorithms.boosting import losses
from inducer.algorithms.boosting.grower import grow
from inducer.algorithms.boosting.layout import Layout
from inducer.algorithms.boosting.workspace import Problem, Settings, new_workspace
from inducer.algorithms.tree.nodes import Trees, TreeStore

_SHARED_CELLS = 1 << 13


class Objective(NamedTuple):
    loss: int
    level: float  # the quantile sought, or the share of errors that Huber's loss squares
    n_classes: int


class Validation(NamedTuple):
    """The targets of the layout's last rows, and when to give up on them."""

    targets: Floats
    weights: Floats
    patience: int
    keeps_all: bool  # the rounds after the best too, for a caller that will choose among them
    tolerance: float  # the share by which the loss must fall


class Boosted(NamedTuple):
    baseline: Floats
    trees: Trees  # tree t adds to output t % len(baseline)
    validation_losses: Floats  # of the baseline, then after each round that was tried


def boost(
    layout: Layout,
    objective: Objective,
    targets: Floats,
    weights: Floats,
    keys: Ints,
    settings: Settings,
    n_rounds: int,
    seed: int,
    n_threads: int,
    validation: Validation | None = None,
) -> Boosted:
    """With a validation set, the trees are those up to the round of its least loss."""
    baseline = losses.best_constant(objective.loss, objective.level, targets, weights, objective.n_classes)
    origin, unit, start = _standard_scale(objective, targets, weights, baseline)
    problem = _problem(
        layout, objective, targets if objective.n_classes else (targets - origin) / unit, weights, keys, start, unit
    )
    rounds = _Rounds(layout, problem, settings, objective, n_threads)
    watch = validation and _Watch(
        problem, validation._replace(targets=(validation.targets - origin) / unit), rounds.level()
    )
    with rounds.helpers():
        for done in range(n_rounds):
            checkpoint()
            rounds.add(seed + done * len(baseline))
            if watch and watch.should_stop():
                break
    trees = rounds.store.finish()
    if not watch:
        return Boosted(baseline, trees, np.empty(0))
    power = {losses.SQUARED: 2, losses.HUBER: 2, losses.QUANTILE: 1, losses.POISSON: 1}.get(objective.loss, 0)
    kept = trees if validation and validation.keeps_all else trees.part(0, max(1, watch.best) * len(baseline))
    return Boosted(baseline, kept, np.array(watch.losses) * unit**power)


def _standard_scale(
    objective: Objective, targets: Floats, weights: Floats, baseline: Floats
) -> tuple[float, float, Floats]:
    """The target's origin and unit, and the baseline in them. Learning on that scale makes the units irrelevant."""
    if objective.n_classes:
        return 0.0, 1.0, baseline
    if objective.loss < losses.SQUARED:
        return 0.0, float(np.exp(baseline[0])), np.zeros(1)
    return baseline[0], float(np.average(np.abs(targets - baseline[0]), weights=weights)) or 1.0, np.zeros(1)


def _problem(
    layout: Layout, objective: Objective, targets: Floats, weights: Floats, keys: Ints, start: Floats, unit: float
) -> Problem:
    width = layout.by_column.shape[1] + 8
    raw, normalisers = (
        np.repeat(start[:, None], width, axis=1),
        np.empty((2, width * (objective.loss == losses.SOFTMAX))),
    )
    weighted, raw_unit = bool((weights != 1).any()), unit if objective.loss >= losses.SQUARED else 1.0
    return Problem(objective.loss, targets, weights, weighted, float(weights.sum()), keys, raw, normalisers, raw_unit)


class _Rounds:
    """Several classes give each thread whole trees to grow. One output makes the threads share each tree."""

    def __init__(
        self, layout: Layout, problem: Problem, settings: Settings, objective: Objective, n_threads: int
    ) -> None:
        self._task, self._problem, self._objective = (layout, problem, settings), problem, objective
        self._n_threads = n_threads if layout.by_column.size > _SHARED_CELLS else 1
        n_teams = min(self._n_threads, len(problem.raw))
        self._team_size = self._n_threads if n_teams == 1 else 1
        self._teams = [new_workspace(*self._task, self._team_size) for _ in range(n_teams)]
        self.store = TreeStore(1)

    def helpers(self) -> AbstractContextManager[None]:
        work, builder = self._teams[0]
        return crew.helpers(
            work.board, lambda worker: grow(*self._task, work, builder, worker, 0, 0.0, 0), self._team_size
        )

    def level(self) -> float:
        problem = self._problem
        if problem.loss != losses.HUBER:
            return self._objective.level
        errors = np.abs(problem.targets - problem.raw[0, : len(problem.targets)])
        return losses.quantile(errors, problem.weights, self._objective.level) or float(errors.mean())

    def add(self, seed: int) -> None:
        problem, level, n_outputs = self._problem, self.level(), len(self._problem.raw)
        if problem.loss == losses.SOFTMAX:
            step = 8 * max(1 << 9, -(-len(problem.targets) // (8 * self._n_threads)))
            spans = [(first, min(first + step, len(problem.targets))) for first in range(0, len(problem.targets), step)]
            parallel_map(
                lambda span, _: losses.find_normalisers(problem.raw, problem.normalisers, *span), spans, self._n_threads
            )

        def grow_for(output: int, team: int) -> Trees:
            work, builder = self._teams[team]
            grow(*self._task, work, builder, 0, output, level, seed + output)
            return builder.view().copy() if n_outputs > 1 else builder.view()

        for tree in parallel_map(grow_for, range(n_outputs), len(self._teams)):
            self.store.append(tree)


class _Watch:
    """The loss on the validation rows, round by round."""

    def __init__(self, problem: Problem, validation: Validation, level: float) -> None:
        self._validation, self._loss, self._level = validation, problem.loss, level
        self._raw: Floats2 = problem.raw[:, len(problem.targets) :][:, : len(validation.targets)]
        self.losses: list[float] = []
        self.best = 0
        self.should_stop()

    def should_stop(self) -> bool:
        targets, weights, patience, _, tolerance = self._validation
        self.losses.append(losses.mean_loss(self._loss, self._level, self._raw, targets, weights))
        if self.losses[-1] < self.losses[self.best] * (1 - tolerance):
            self.best = len(self.losses) - 1
        return len(self.losses) - 1 - self.best >= patience
