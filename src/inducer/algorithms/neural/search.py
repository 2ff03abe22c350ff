"""Optimising all rows' loss at once: by L-BFGS, or without gradients by hill climbing, annealing or breeding."""

import math
from collections.abc import Iterator
from itertools import chain, count, islice
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize

from inducer._jit import Floats
from inducer.algorithms.blas import one_blas_thread
from inducer.algorithms.neural.descent import SUM_GRADIENT, SUM_LOSS
from inducer.algorithms.neural.network import random_network
from inducer.algorithms.neural.training import (
    CONVERGED,
    DIVERGED,
    FINISHED,
    STOPPED_EARLY,
    UNFINISHED,
    Outcome,
    Problem,
    Session,
    Watch,
)
from inducer.algorithms.neural.workspace import PENALISED, VELOCITY, WEIGHTS, Rule

_BATCH_SIZE = 1024
_MOVED_WEIGHTS = 3  # in one random move, on average
_FINAL_COOLING = 1e-3


class Search(NamedTuple):
    solver: str
    alpha: float
    iterations: int
    patience: float  # on the held rows
    tol: float
    step: float  # the typical size of a random move
    n_restarts: int
    temperature: float
    population_size: int


class Objective:
    """(The weighted loss + alpha / 2 * |W| ** 2) / the rows' weight, and a record of the best weights so far."""

    def __init__(self, problem: Problem, search: Search) -> None:
        self.session = Session(problem, Rule(alpha=search.alpha), _BATCH_SIZE)
        self.losses: list[float] = []
        self.held_losses: list[float] = []
        self.watch = Watch(problem.network.weights, search.tol)
        self._validating, self._patience = bool(problem.held.any()), search.patience

    def loss(self, weights: Any, mode: int = SUM_LOSS) -> float:
        session = self.session
        session.state[WEIGHTS][session.used] = weights
        loss = (session.descent.run(mode, 0, session.n_rows) + session.penalty()) / session.weight
        return loss if math.isfinite(loss) else math.inf

    def loss_and_gradient(self, weights: Floats) -> tuple[float, Floats]:
        state = self.session.state
        state[VELOCITY] = 0
        loss = self.loss(weights, SUM_GRADIENT)
        gradient = state[VELOCITY] + self.session.descent.rule.alpha * state[PENALISED] * state[WEIGHTS]
        return loss, gradient[self.session.used].astype(np.float64) / self.session.weight

    def record(self, weights: Any, loss: float) -> bool:
        """End an iteration, and say whether the held rows call for a stop."""
        if loss == math.inf:
            return False
        self.losses.append(loss)
        if self._validating:
            self.session.state[WEIGHTS][self.session.used] = weights
            self.held_losses.append(loss := self.session.validation_loss())
        self.watch.see(loss, weights)
        return self.is_stale

    @property
    def is_stale(self) -> bool:
        return self._validating and self.watch.stale > self._patience


def optimise(problem: Problem, search: Search) -> Outcome:
    objective, status = Objective(problem, search), FINISHED
    with (
        one_blas_thread(),
        objective.session.descent.threads(problem.n_threads),
        np.errstate(over="ignore", invalid="ignore"),
    ):
        if search.solver == "lbfgs":
            status = _lbfgs(objective, problem.network.weights.astype(np.float64), search)
        else:
            for weights, loss in _visits(objective, problem, search):
                if objective.record(weights, loss):
                    break
    status = STOPPED_EARLY if objective.is_stale else status if objective.losses else DIVERGED
    return Outcome(objective.watch.weights, np.array(objective.losses), np.array(objective.held_losses), status)


def _lbfgs(objective: Objective, start: Floats, search: Search) -> str:
    def record(intermediate_result: Any) -> None:
        if objective.record(intermediate_result.x, float(intermediate_result.fun)):
            raise StopIteration

    options = {"maxiter": search.iterations, "maxfun": 50 * search.iterations, "gtol": search.tol}
    result = minimize(objective.loss_and_gradient, start, method="L-BFGS-B", jac=True, callback=record, options=options)
    if not objective.losses:
        objective.record(start, objective.loss(start))
    # A line search that fails after some progress has reached the precision of float32.
    return CONVERGED if result.status == 0 or (result.status == 2 and result.nit) else UNFINISHED


def _visits(objective: Objective, problem: Problem, search: Search) -> Iterator[tuple[Any, float]]:
    """The weights and loss after each iteration of each start."""
    network, random = problem.network, np.random.default_rng(problem.seed)
    sizes = network.sizes.tolist()
    fresh = (random_network(sizes, network.activation, network.loss, random).weights for _ in count())
    starts = chain([network.weights], fresh)
    for _ in range(search.n_restarts + 1):
        if search.solver == "genetic":
            yield from _breed(objective, np.array(list(islice(starts, search.population_size))), search, random)
        else:
            yield from _walk(objective, next(starts), search, random)


def _moved(weights: Any, step: float, random: np.random.Generator) -> Any:
    """A neighbour: a few weights move, by a size drawn from a range so that both coarse and fine moves are tried."""
    places, neighbour = random.integers(len(weights), size=random.geometric(1 / _MOVED_WEIGHTS)), weights.copy()
    neighbour[places] += random.normal(0, step * math.exp(random.normal()), len(places))
    return neighbour


def _walk(
    objective: Objective, weights: Any, search: Search, random: np.random.Generator
) -> Iterator[tuple[Any, float]]:
    """Take a neighbour that is worse by d with probability exp(-d / temperature). Hill climbing has temperature 0."""
    loss, heat = objective.loss(weights), search.temperature if search.solver == "annealing" else 0.0
    for iteration in range(search.iterations):
        neighbour = _moved(weights, search.step, random)
        allowed = heat * _FINAL_COOLING ** (iteration / search.iterations) * random.exponential()
        if (trial := objective.loss(neighbour)) <= loss + allowed:
            weights, loss = neighbour, trial
        yield weights, loss


def _breed(
    objective: Objective, population: Any, search: Search, random: np.random.Generator
) -> Iterator[tuple[Any, float]]:
    """The best survives. Each other child takes each weight from one of two tournament winners, and then mutates."""
    losses = np.array([objective.loss(member) for member in population])
    for _ in range(search.iterations):
        rivals = random.integers(len(population), size=(3, 2, len(population) - 1))
        mothers, fathers = population[np.take_along_axis(rivals, losses[rivals].argmin(axis=0)[None], 0)[0]]
        crossed = np.where(random.random(mothers.shape) < 0.5, mothers, fathers)
        children = [_moved(child, search.step, random) for child in crossed]
        population = np.array([population[losses.argmin()], *children])
        losses = np.array([losses.min(), *map(objective.loss, children)])
        yield population[losses.argmin()], float(losses.min())
