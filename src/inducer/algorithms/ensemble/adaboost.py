"""AdaBoost's rounds: how a member is judged, and how the rows are weighted for the next.

Weights are kept summing to the training weight and not to 1, so that a member's limits on leaf size keep their meaning.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from inducer._jit import Floats, bundle, kernel
from inducer._simd import first_true, lane, load, load_part, lower, splat, store, total, where
from inducer.algorithms.casts import truth
from inducer.algorithms.chance import draw_fraction
from inducer.algorithms.exponential import exp

LOSSES = ("linear", "square", "exponential")

_LIGHTEST = 1e-100  # a row that has long been right must not vanish, nor slow the arithmetic as a denormal number
_CHANCE_SLACK = 1e-9
_MANY_DRAWS, _MOST_DRAWS, _HEAVY = 2000, 1 << 53, 16.0


class Rounds(NamedTuple):
    """One round or several."""

    learned: Any  # by their members: trees in one record, or whatever one member of another kind learned
    errors: Sequence[float]
    alphas: Sequence[float]


@kernel
def judge(error: float, n_classes: int, total: float, earlier: float, learning_rate: float) -> tuple[float, bool]:
    """A member's alpha, which is 0 if it is to be left out, and whether boosting ends with it.

    `total` is the training weight and `earlier` the sum of the alphas so far.
    """
    # Chance is an error of 1 - 1 / K, and for a number 1 / 2.
    odds, scale = max(n_classes - 1, 1), 0.5 if n_classes else 1.0
    if error <= 0:  # alpha would be infinite. It outvotes the rest, as if it had got half a row wrong
        return earlier + scale * math.log((2 * total + 1) * odds), truth(True)
    if error >= odds / (odds + 1) - _CHANCE_SLACK:  # nothing else could answer for a number, so the first is kept
        return 0.0 if earlier or n_classes else 1.0, truth(True)
    return learning_rate * scale * math.log(odds * (1 - error) / error), truth(False)


@bundle
class Distribution(NamedTuple):
    """The rows' weights, round by round: AdaBoost and SAMME for classes, AdaBoost.R2 for a number."""

    targets: Floats
    weights: Floats
    losses: Floats  # of the last member, from 0 to 1
    total: float
    n_classes: int  # those that have weight; 0 for a number
    loss: int  # for a number: its place in LOSSES

    def measure(self, answers: Floats) -> float:
        """Note each row's loss, and return their weighted mean."""
        if self.n_classes:
            return mark_mistakes(self, answers)
        losses = np.abs(np.subtract(answers, self.targets, out=self.losses), out=self.losses)
        worst = losses.argmax()
        # Means of equal targets are right only to rounding.
        losses /= losses[worst] if losses[worst] > 1e-14 * abs(self.targets[worst]) else np.inf
        if LOSSES[self.loss] == "square":
            losses *= losses
        elif LOSSES[self.loss] == "exponential":
            np.subtract(1, np.exp(-losses), out=losses)
        return float(np.einsum("i,i", losses, self.weights)) / self.total

    def update(self, error: float, alpha: float) -> None:
        """Shift weight to the rows that the member just measured got wrong."""
        if self.n_classes:
            favour_mistakes(self, error, alpha)
        else:
            _favour_losses(self, alpha, self.losses.max())


def new_distribution(targets: Floats, weights: Floats, n_classes: int, loss: str = "linear") -> Distribution:
    own = np.array(targets, np.float64), np.array(weights, np.float64), np.empty(len(targets))
    return Distribution(*own, float(weights.sum()), n_classes, LOSSES.index(loss))


@kernel
def mark_mistakes(distribution: Distribution, answers: Floats) -> float:
    """Set each loss to 1 for a wrong answer and 0 for a right one. Return the weighted error."""
    targets, weights, losses, wrong = distribution.targets, distribution.weights, distribution.losses, splat(0.0, 8)
    for row in range(len(losses)):
        losses[row] = answers[row] != targets[row]
    for first in range(0, len(losses), 8):
        wrong = wrong + load_part(losses, first, 8) * load_part(weights, first, 8)
    return total(wrong) / distribution.total


@kernel
def favour_mistakes(distribution: Distribution, error: float, alpha: float) -> None:
    """D(i) exp(-alpha) / Z for a right row, and D(i) exp(alpha) / Z for a wrong one."""
    weights, losses, kept = distribution.weights, distribution.losses, math.exp(-2 * alpha)
    scale = 1 / max(error + (1 - error) * kept, _LIGHTEST)
    for row in range(len(weights)):
        weights[row] = max(weights[row] * where(losses[row] > 0, scale, scale * kept), _LIGHTEST)


@kernel
def _favour_losses(distribution: Distribution, alpha: float, worst: float) -> None:
    """D(i) exp(alpha loss(i)) / Z."""
    weights, losses, sums = distribution.weights, distribution.losses, splat(0.0, 8)
    for first in range(0, len(weights), 8):
        raised = load_part(weights, first, 8) * exp((load_part(losses, first, 8) - worst) * alpha)
        sums = sums + raised
        if first + 8 <= len(weights):
            store(weights, first, raised)
        else:
            for row in range(first, len(weights)):
                weights[row] = lane(raised, row - first)
    scale = distribution.total / total(sums)
    for row in range(len(weights)):
        weights[row] = max(weights[row] * scale, _LIGHTEST)


def resample(weights: Floats, seed: int) -> Floats:
    """How often each row comes up in about as many draws, in proportion to the weights, as they add up to.

    In a large sample the counts are as good as independent, and drawing them so is several times as fast.
    """
    n_draws = max(1, round(weights.sum()))
    if not _MANY_DRAWS < n_draws < _MOST_DRAWS:
        counts = np.random.default_rng(seed).multinomial(min(n_draws, _MOST_DRAWS), weights / weights.sum())
        return counts.astype(np.float64)
    padded = np.empty(-(-len(weights) // 8) * 8)
    _draw_poisson(weights, seed, padded)
    if len(heavy := np.flatnonzero(weights > _HEAVY)):
        padded[heavy] = np.random.default_rng(seed).poisson(weights[heavy])
    return padded[: len(weights)]


@kernel
def _draw_poisson(means: Floats, seed: int, counts: Floats) -> None:
    """By inversion, eight at once. `counts` is padded to whole vectors, and is right for means up to _HEAVY."""
    for row in range(len(counts)):
        counts[row] = draw_fraction(seed, row)
    for first in range(0, len(means), 8):
        mean, count = lower(load_part(means, first, 8), splat(_HEAVY, 8)), splat(0.0, 8)
        chance = exp(mean * -1.0)
        left = load(counts, first, 8) - chance
        for step in range(1, 100):
            count, chance = where(left > 0.0, count + 1.0, count), chance * mean * (1 / step)
            left = left - chance
            if step > 3 and first_true(left > 0.0) == 8:
                break
        store(counts, first, count)
