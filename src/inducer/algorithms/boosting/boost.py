"""The rounds of gradient boosting (Friedman, 2001): each adds one tree for each output."""

from contextlib import AbstractContextManager
from typing import NamedTuple

import numpy as np

from inducer._jit import Floats, Floats2, Ints
from inducer._threads import checkpoint, parallel_map
from inducer.algorithms import crew
from inducer.algorithms.boosting import losses
from inducer.algorithms.boosting.layout import Layout
from inducer.algorithms.boosting.rounds import grow_trees
from inducer.algorithms.boosting.workspace import Problem, Settings, Workspace, new_workspace
from inducer.algorithms.tree.builder import Builder, Shelf, new_shelf
from inducer.algorithms.tree.nodes import Trees, TreeStore

_SHARED_CELLS = 1 << 13
_TEAMED_CELLS = 1 << 16  # of all outputs
_CELLS_PER_CALL, _MOST_ROUNDS_PER_CALL = 1 << 22, 16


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
    scaled = targets if objective.n_classes else (targets - origin) / unit
    problem = _problem(layout, objective, scaled, weights, keys, start, unit)
    rounds = _Rounds(layout, problem, settings, objective, n_threads)
    watch = validation and _Watch(
        problem, validation._replace(targets=(validation.targets - origin) / unit), rounds.level()
    )
    with rounds.helpers():
        for done in range(0, n_rounds, rounds.per_call):
            checkpoint()
            watched = rounds.add(done, min(rounds.per_call, n_rounds - done), seed)
            if watch and watch.should_stop(watched):
                break
    trees = rounds.store.finish()
    if not watch:
        return Boosted(baseline, trees, np.empty(0))
    power = {losses.SQUARED: 2, losses.HUBER: 2, losses.QUANTILE: 1, losses.POISSON: 1}.get(objective.loss, 0)
    n_kept = len(watch.losses) - 1 if validation and validation.keeps_all else max(1, watch.best)
    return Boosted(baseline, trees.part(0, n_kept * len(baseline)), np.array(watch.losses) * unit**power)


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
    raw = np.repeat(start[:, None], width, axis=1)
    normalisers = np.empty((2, width * (objective.loss == losses.SOFTMAX)))
    weighted, raw_unit = bool((weights != 1).any()), unit if objective.loss >= losses.SQUARED else 1.0
    return Problem(objective.loss, targets, weights, weighted, float(weights.sum()), keys, raw, normalisers, raw_unit)


class _Team(NamedTuple):
    """What the threads that grow one tree together work with."""

    work: Workspace
    builder: Builder
    shelf: Shelf
    watched: Floats2


class _Rounds:
    """Several classes give each thread whole trees to grow. One output makes the threads share each tree."""

    def __init__(
        self, layout: Layout, problem: Problem, settings: Settings, objective: Objective, n_threads: int
    ) -> None:
        self._task, self._problem, self._objective = (layout, problem, settings), problem, objective
        n_outputs, n_watched = len(problem.raw), layout.by_column.shape[1] - len(problem.targets)
        cells = layout.by_column.size * n_outputs
        self._n_threads = n_threads if cells > (_SHARED_CELLS if n_outputs == 1 else _TEAMED_CELLS) else 1
        n_teams = min(self._n_threads, n_outputs)
        self._team_size = self._n_threads if n_teams == 1 else 1
        one_by_one = n_teams > 1 or problem.loss == losses.HUBER
        self.per_call = 1 if one_by_one else min(max(_CELLS_PER_CALL // cells, 1), _MOST_ROUNDS_PER_CALL)
        n_trees = 1 if n_teams > 1 else self.per_call * n_outputs
        self._teams = [self._new_team(n_trees, n_watched) for _ in range(n_teams)]
        self.store = TreeStore(1)

    def _new_team(self, n_trees: int, n_watched: int) -> _Team:
        work, builder = new_workspace(*self._task, self._team_size)
        return _Team(work, builder, new_shelf(builder, n_trees), np.empty((n_trees, n_watched)))

    def helpers(self) -> AbstractContextManager[None]:
        board = self._teams[0].work.board
        return crew.helpers(board, lambda worker: self._grow(self._teams[0], worker, 0, 0, 0.0, 0), self._team_size)

    def _grow(self, team: _Team, worker: int, first: int, count: int, level: float, seed: int) -> None:
        work, builder, shelf, watched = team
        grow_trees(*self._task, work, builder, shelf, watched, worker, first, count, level, seed)

    def level(self) -> float:
        problem = self._problem
        if problem.loss != losses.HUBER:
            return self._objective.level
        errors = np.abs(problem.targets - problem.raw[0, : len(problem.targets)])
        return losses.quantile(errors, problem.weights, self._objective.level) or float(errors.mean())

    def add(self, done: int, n_rounds: int, seed: int) -> Floats2:
        """Returns [outputs, rounds, validation rows]: their raw scores after each round."""
        n_outputs, team = len(self._problem.raw), self._teams[0]
        if len(self._teams) > 1:
            self._add_side_by_side(done * n_outputs, seed)
            return self._problem.raw[:, None, len(self._problem.targets) :][:, :, : team.watched.shape[1]]
        count = n_rounds * n_outputs
        self._grow(team, 0, done * n_outputs, count, self.level(), seed)
        self.store.append(team.shelf.view(count))
        return team.watched[:count].reshape(n_rounds, n_outputs, team.watched.shape[1]).swapaxes(0, 1)

    def _add_side_by_side(self, first: int, seed: int) -> None:
        problem = self._problem
        step = 8 * max(1 << 9, -(-len(problem.targets) // (8 * self._n_threads)))
        spans = [(start, min(start + step, len(problem.targets))) for start in range(0, len(problem.targets), step)]
        parallel_map(
            lambda span, _: losses.find_normalisers(problem.raw, problem.normalisers, *span), spans, self._n_threads
        )

        def grow_one(number: int, team: int) -> Trees:
            self._grow(self._teams[team], 0, number, 1, 0.0, seed)
            return self._teams[team].shelf.view(1).copy()

        for tree in parallel_map(grow_one, range(first, first + len(problem.raw)), len(self._teams)):
            self.store.append(tree)


class _Watch:
    """The loss on the validation rows, round by round."""

    def __init__(self, problem: Problem, validation: Validation, level: float) -> None:
        self._validation, self._loss, self._level = validation, problem.loss, level
        self.losses: list[float] = []
        self.best = 0
        self.should_stop(problem.raw[:, None, len(problem.targets) :][:, :, : len(validation.targets)])

    def should_stop(self, raw: Floats2) -> bool:
        """Takes in raw[outputs, rounds, rows], up to any round at which patience runs out."""
        targets, weights, patience, _, tolerance = self._validation
        for loss in losses.mean_losses(self._loss, self._level, raw, targets, weights).tolist():
            self.losses.append(loss)
            if loss < self.losses[self.best] * (1 - tolerance):
                self.best = len(self.losses) - 1
            if len(self.losses) - 1 - self.best >= patience:
                return True
        return False
