"""Passes over batches of rows: steps of SGD or Adam, or only the sum of the gradient or of the loss."""

import math
from contextlib import AbstractContextManager

import numpy as np

from inducer._jit import kernel, subroutine
from inducer._simd import load, magnitude, root, splat, store, where
from inducer._threads import checkpoint
from inducer.algorithms import crew
from inducer.algorithms.chance import draw
from inducer.algorithms.neural.backpropagation import backward, forward
from inducer.algorithms.neural.order import shuffle
from inducer.algorithms.neural.workspace import (
    AVERAGE,
    GRADIENT,
    PENALISED,
    SQUARES,
    VELOCITY,
    WEIGHTS,
    Rule,
    Workspace,
)

SGD, ADAM, SUM_GRADIENT, SUM_LOSS, SUM_AVERAGE_LOSS = range(5)
_MODE, _UPDATING, _FIRST, _COUNT, _STEP, _RATE, _SEED = range(7)  # the cells of `job`
_WORK_PER_CALL = 500_000_000  # weights times rows
_TINY = np.float32(1e-18)  # what decays below this becomes zero, before it is subnormal and slow


class Descent:
    """Runs passes over a workspace. `steps` counts the batches learned from."""

    def __init__(self, work: Workspace, rule: Rule, batch_size: int, seed: int, steps: int = 0) -> None:
        self.work, self.rule, self.batch_size, self.steps, self._seed = work, rule, batch_size, steps, seed
        self._span = batch_size * max(1, _WORK_PER_CALL // ((batch_size + 20) * (work.state.shape[1] + 1000)))
        work.job[_SEED] = seed % 2**52

    def threads(self, n_threads: int) -> AbstractContextManager[None]:
        def serve(_: int) -> None:
            _run(self.work, self.rule, False, 0, 0, 0, 1, 0, 0.0, 0.0)

        return crew.helpers(self.work.board, serve, min(n_threads, len(self.work.units)))

    def shuffle(self, n_rows: int) -> None:
        shuffle(self.work.order, n_rows, self._seed + self.steps)

    def run(self, mode: int, first: int, last: int, rate: float = 0.0, last_rate: float = 0.0) -> float:
        """The weighted sum of the losses of rows order[first:last]. The rate moves evenly to `last_rate`."""
        loss, slope = 0.0, (last_rate - rate) / (last - first)
        for start in range(first, last, self._span):
            checkpoint()
            stop, now = min(start + self._span, last), rate + slope * (start - first)
            loss += _run(self.work, self.rule, True, mode, start, stop, self.batch_size, self.steps, now, slope)
            self.steps += -(-(stop - start) // self.batch_size) if mode <= ADAM else 0
        return loss


@kernel
def _run(
    work: Workspace,
    rule: Rule,
    leading: bool,
    mode: int,
    first: int,
    last: int,
    batch_size: int,
    steps: int,
    rate: float,
    slope: float,
) -> float:
    """Lead the batches of order[first:last] and return their loss, or help the leader until dismissed."""
    if not leading:
        _serve(work, rule, leading)
    job, loss = work.job, 0.0
    for start in range(first, last, batch_size):
        steps += 1
        job[_MODE], job[_FIRST], job[_COUNT], job[_STEP] = mode, start, min(batch_size, last - start), steps
        job[_RATE] = rate + slope * (start - first + job[_COUNT] / 2)
        for updating in range(2 if mode < SUM_LOSS else 1):
            job[_UPDATING] = updating
            crew.post(work.board, len(work.units))
            _serve(work, rule, leading)
        for part in range(len(work.units)):
            loss += work.losses[part, 0]
    return loss


@subroutine
def _serve(work: Workspace, rule: Rule, leading: bool) -> None:
    while True:
        part = crew.claim(work.board, leading)
        if part < 0:
            return
        if work.job[_UPDATING]:
            _update(work, rule, part)
        else:
            _propagate(work, part)
        crew.finish(work.board)


@subroutine
def _propagate(work: Workspace, part: int) -> None:
    """The loss and gradient of one part of the batch."""
    mode, count, n_parts = int(work.job[_MODE]), int(work.job[_COUNT]), len(work.units)
    first, last = int(work.job[_FIRST]) + count * part // n_parts, int(work.job[_FIRST]) + count * (part + 1) // n_parts
    weights, gradient = work.state[AVERAGE if mode == SUM_AVERAGE_LOSS else WEIGHTS], work.state[GRADIENT + part]
    work.losses[part, 0] = 0.0
    for at in range(len(gradient) if first == last else 0):
        gradient[at] = 0
    for start in range(first, last, work.block_rows):
        seed = draw(int(work.job[_SEED] + work.job[_STEP]), start) if mode <= ADAM else -1
        size = min(work.block_rows, last - start)
        work.losses[part, 0] += forward(work, part, weights, start, size, seed)
        if mode < SUM_LOSS:
            backward(work, part, weights, gradient, start, size, start > first)


@subroutine
def _update(work: Workspace, rule: Rule, part: int) -> None:
    """One step for a slice of the weights, along g = (the parts' gradients + alpha * w) / rows.

    SGD: v = momentum * v + g, and w -= rate * v, or with Nesterov's look-ahead rate * (momentum * v + g).
    Adam: v and s are running means of g and g ** 2, and w -= rate * v / (sqrt(s) + epsilon), corrected for their start.
    """
    state, size, n_parts, mode = work.state, work.state.shape[1], len(work.units), int(work.job[_MODE])
    rate, share, step = work.job[_RATE], 1 / work.job[_COUNT], work.job[_STEP]
    pace = rate * math.sqrt(1 - rule.beta_2**step) / (1 - rule.momentum**step) if mode == ADAM else rate
    zeros, tiny, fresh = splat(np.float32(0), 16), splat(_TINY, 16), max(rule.averaging, 4 / (step + 3))
    for at in range(size // 16 * part // n_parts * 16, size // 16 * (part + 1) // n_parts * 16, 16):
        w, v, g = load(state, at, 16), load(state, VELOCITY * size + at, 16), zeros
        for row in range(GRADIENT, GRADIENT + n_parts):
            g = g + load(state, row * size + at, 16)
        if mode == SUM_GRADIENT:
            store(state, VELOCITY * size + at, v + g)
            continue
        penalised = w * load(state, PENALISED * size + at, 16)
        g = (g + penalised * rule.alpha) * share
        if mode == ADAM:
            v = v * rule.momentum + g * (1 - rule.momentum)
            s = load(state, SQUARES * size + at, 16) * rule.beta_2 + (g * g + _TINY * 1e-9) * (1 - rule.beta_2)
            store(state, SQUARES * size + at, s)
            move = v / (root(s) + rule.epsilon)
        else:
            v = v * rule.momentum + g
            move = v * rule.momentum + g if rule.nesterov else v
        w = w - move * pace - penalised * (rate * rule.decay)
        store(state, VELOCITY * size + at, where(magnitude(v) < tiny, zeros, v))
        store(state, at, where(magnitude(w) < tiny, zeros, w))
        if rule.averaging:
            store(state, AVERAGE * size + at, load(state, AVERAGE * size + at, 16) * (1 - fresh) + w * fresh)
