"""Training by epochs: the rate's schedule, the watch on the loss and the reasons to stop."""

import math
from typing import NamedTuple

import numpy as np

from inducer._jit import Floats, Singles, Singles2
from inducer._records import record
from inducer.algorithms.neural.descent import SUM_AVERAGE_LOSS, SUM_LOSS, Descent
from inducer.algorithms.neural.network import LayeredNetwork, NetworkInputs, Padding
from inducer.algorithms.neural.workspace import (
    AVERAGE,
    PENALISED,
    SQUARES,
    VELOCITY,
    WEIGHTS,
    Examples,
    Rule,
    new_workspace,
)

CONVERGED, STOPPED_EARLY, FINISHED, UNFINISHED, DIVERGED = STATUSES = (
    "converged",
    "stopped early",
    "finished its schedule",
    "did not converge",
    "diverged",
)
_BLOWN_UP = 1e4  # times the starting loss
_LEAST_RATE = 1e-6
_TRUSTS = 0.8 ** np.arange(15)
_DOUBTFUL = 0.7  # a network that overfits so soon is not trained again, where no held rows would watch it


class Plan(NamedTuple):
    mode: int  # SGD or ADAM
    rule: Rule
    batch_size: int
    epochs: int
    rate: float
    schedule: str  # "constant", "invscaling", "adaptive" or "cosine"
    power: float  # of "invscaling"
    dropout: float
    shuffle: bool
    patience: float
    tol: float
    refit: bool = False  # whether the held rows only choose the number of epochs
    tempered: bool = False  # whether they also choose how far the outputs may depart from where they began


@record
class DescentMemory(NamedTuple):
    """What SGD or Adam needs to go on where it stopped."""

    moments: Singles2  # [2, weights]
    steps: int


class Outcome(NamedTuple):
    weights: Singles
    losses: Floats  # for each epoch or iteration
    validation_losses: Floats
    status: str
    memory: DescentMemory | None = None
    trust: float = 1.0  # the share of the outputs' departure that did best on the held rows


class Problem(NamedTuple):
    """A network to start from, and rows of which the `held` ones only measure it."""

    network: LayeredNetwork
    inputs: NetworkInputs
    examples: Examples
    held: np.ndarray  # Booleans
    seed: int
    n_threads: int


class Session:
    """A problem in a workspace, with the held rows last."""

    def __init__(self, problem: Problem, rule: Rule, batch_size: int, dropout: float = 0.0) -> None:
        network, inputs, examples, held, seed, _ = problem
        self.n_rows, self._n_all = len(held) - int(held.sum()), len(held)
        batch_size, mean = min(batch_size, self.n_rows), float(examples.weights.mean())
        padding = Padding(network.sizes)
        work = new_workspace(network, padding, inputs, examples, batch_size, dropout, seed)
        if self.n_rows < self._n_all:
            work.order[: self.n_rows], work.order[self.n_rows :] = work.order[~held], work.order[held]
        self.descent = Descent(work, rule._replace(alpha=rule.alpha / mean), batch_size, seed)
        self.state, self.used = work.state, padding.used
        self._held_weight = float(examples.weights[held].sum()) / mean
        self.weight = float(examples.weights.sum(where=~held)) / mean

    def penalty(self) -> float:
        weights = self.state[WEIGHTS]
        return self.descent.rule.alpha / 2 * float(np.einsum("i,i,i", weights, weights, self.state[PENALISED]))

    def validation_loss(self, mode: int = SUM_LOSS) -> float:
        return self.descent.run(mode, self.n_rows, self._n_all) / self._held_weight


class Watch:
    """Keeps the weights of the least loss, and counts the epochs since it last fell by `tol`."""

    def __init__(self, weights: Singles, tol: float) -> None:
        self.weights, self.least, self.stale, self._tol = weights.copy(), math.inf, 0, tol

    def see(self, loss: float, weights: Singles) -> None:
        self.stale = 0 if loss < self.least - self._tol else self.stale + 1
        if loss < self.least:
            self.least, self.weights[:] = loss, weights


def train(problem: Problem, plan: Plan, memory: DescentMemory | None = None) -> Outcome:
    """With held rows, the result is the epoch that did best on them. After divergence it is the best before it."""
    outcome = _train_once(problem, plan, memory)
    if plan.refit and len(outcome.validation_losses) and outcome.trust > _DOUBTFUL:
        epochs = min(plan.epochs, int(outcome.validation_losses.argmin()) + 2)
        everything = problem._replace(held=np.zeros_like(problem.held))
        again = _train_once(everything, plan._replace(patience=math.inf, epochs=epochs), memory)
        outcome = outcome if again.status == DIVERGED else outcome._replace(weights=again.weights)
    return outcome._replace(weights=_tempered(problem.network, outcome.weights, outcome.trust))


def _tempered(start: LayeredNetwork, weights: Singles, trust: float) -> Singles:
    """With the outputs drawn towards the biases that the last layer began with, which are the best constant."""
    network = start._replace(weights=weights.copy())
    last = network.layers()[-1]
    last *= trust
    last[-1] += (1 - trust) * start.layers()[-1][-1]
    return network.weights


def _best_trust(session: Session, start: LayeredNetwork, weights: Singles) -> float:
    """A network can memorise noise within its first epoch, which stopping early cannot undo. The loss is convex."""
    best, least = 1.0, math.inf
    for trust in _TRUSTS.tolist():
        session.state[WEIGHTS][session.used] = _tempered(start, weights, trust)
        if not (loss := session.validation_loss()) < least:
            break
        best, least = trust, loss
    return best


def _train_once(problem: Problem, plan: Plan, memory: DescentMemory | None) -> Outcome:
    session, validating = Session(problem, plan.rule, plan.batch_size, plan.dropout), bool(problem.held.any())
    velocity, squares, used = session.state[VELOCITY], session.state[SQUARES], session.used
    if memory is not None:
        (velocity[used], squares[used]), session.descent.steps = memory
    weights = session.state[AVERAGE if plan.rule.averaging else WEIGHTS]
    watch = Watch(weights, plan.tol)
    with session.descent.threads(problem.n_threads), np.errstate(over="ignore", invalid="ignore"):
        losses, held_losses, status = _epochs(session, plan, watch, weights, validating)
        kept = (watch.weights if validating or status == DIVERGED else weights)[used]
        trust = _best_trust(session, problem.network, kept) if validating and plan.tempered else 1.0
    memory = DescentMemory(np.array([velocity[used], squares[used]]), session.descent.steps)
    return Outcome(kept, np.array(losses), np.array(held_losses), status, None if status == DIVERGED else memory, trust)


def _epochs(
    session: Session, plan: Plan, watch: Watch, weights: Singles, validating: bool
) -> tuple[list[float], list[float], str]:
    descent, n_rows = session.descent, session.n_rows
    losses: list[float] = []
    held_losses: list[float] = []
    limit = _BLOWN_UP * (1 + descent.run(SUM_LOSS, 0, descent.batch_size) / descent.batch_size + session.penalty())
    for epoch in range(plan.epochs):
        if plan.shuffle:
            descent.shuffle(n_rows)
        loss = descent.run(plan.mode, 0, n_rows, *_rates(plan, epoch, descent.steps * descent.batch_size))
        loss = (loss + session.penalty() * -(-n_rows // descent.batch_size)) / session.weight
        if not loss < limit:  # the penalty is NaN if any weight is not finite, even where alpha is 0
            return losses, held_losses, DIVERGED
        losses.append(loss)
        if validating:
            held_losses.append(session.validation_loss(SUM_AVERAGE_LOSS if plan.rule.averaging else SUM_LOSS))
        watch.see(held_losses[-1] if validating else loss, weights)
        if watch.stale > plan.patience:
            if plan.schedule != "adaptive" or plan.rate <= _LEAST_RATE:
                return losses, held_losses, STOPPED_EARLY if validating else CONVERGED
            plan, watch.stale = plan._replace(rate=plan.rate / 5), 0
    return losses, held_losses, FINISHED if plan.schedule == "cosine" else UNFINISHED


def _rates(plan: Plan, epoch: int, rows_seen: int) -> tuple[float, float]:
    """At the start and the end of an epoch. The cosine falls to zero, after rising through the first epoch."""
    if plan.schedule == "cosine":
        start, end = (plan.rate * (1 + math.cos(math.pi * at / plan.epochs)) / 2 for at in (epoch, epoch + 1))
        return (start if epoch or plan.epochs == 1 else 0.0), end
    rate = plan.rate / (rows_seen + 1) ** plan.power if plan.schedule == "invscaling" else plan.rate
    return rate, rate
