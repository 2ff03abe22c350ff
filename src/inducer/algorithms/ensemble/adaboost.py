"""AdaBoost's rounds: how a member is judged, and how the rows are weighted for the next.

Weights are kept summing to the training weight and not to 1, so that a member's limits on leaf size keep their meaning.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from inducer._jit import Floats, Uint32s, bundle, inline, kernel, unsigned
from inducer._simd import lane, load_part, splat, store, total, where
from inducer.algorithms.casts import truth
from inducer.algorithms.chance import draw_fraction
from inducer.algorithms.exponential import exp

LOSSES = ("linear", "square", "exponential")

_LIGHTEST = 1e-100  # a row that has long been right must not vanish, nor slow the arithmetic as a denormal number
_CHANCE_SLACK = 1e-9
_DRAWS_PER_ROW = 8  # beyond this it is quicker to draw each row's count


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
    """How often each row comes up in as many draws, in proportion to the weights, as they add up to."""
    cumulative = np.cumsum(weights)
    n_draws = max(1, round(cumulative[-1]))
    if n_draws > _DRAWS_PER_ROW * len(weights):
        return np.random.default_rng(seed).multinomial(min(n_draws, 1 << 53), weights / cumulative[-1]).astype(float)
    counts = np.zeros(len(weights))
    _count_weighted_draws(cumulative, np.zeros(len(weights) + 2, np.uint32), n_draws, seed, counts)
    return counts


@kernel
def _count_weighted_draws(cumulative: Floats, guide: Uint32s, n_draws: int, seed: int, counts: Floats) -> None:
    """Scale `cumulative` to end at n. guide[k] counts the rows that end before k, so a search starts beside its row."""
    n_rows = len(counts)
    scale = n_rows / cumulative[n_rows - 1]
    for row in range(n_rows):
        cumulative[row] *= scale
        guide[unsigned(int(cumulative[row]) + 1)] += 1
    cumulative[n_rows - 1] = np.inf
    for at in range(n_rows + 1):
        guide[at + 1] = min(guide[at + 1] + guide[at], n_rows - 1)
    for position in range(n_draws):
        counts[_row_at(cumulative, guide, draw_fraction(seed, position) * n_rows)] += 1


@inline
def _row_at(cumulative: Floats, guide: Uint32s, point: float) -> int:
    row = unsigned(guide[unsigned(int(point))])
    for _ in range(3):  # most searches end within these steps, which have no branch to mispredict
        row += unsigned(cumulative[row] <= point)
    while cumulative[row] <= point:
        row += unsigned(1)
    return row
