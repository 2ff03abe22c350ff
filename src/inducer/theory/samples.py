"""Sample complexity: how examples, error and confidence trade off for a class of hypotheses."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import ClassVar

import scipy

from inducer.errors import InputError
from inducer.theory.bounds import LIKE_NEW_ROWS, MAX_EXAMPLES
from inducer.theory.checks import check_count, check_fraction

_SAME_SOURCE = f"the examples were {LIKE_NEW_ROWS}"


@dataclass(frozen=True)
class SampleSize:
    """One of the three figures solved from the other two. An epsilon or delta of 1 promises nothing."""

    bound: str
    examples: int
    epsilon: float
    delta: float
    vacuous: bool
    assumes: str


class SampleBound:
    """Every bound has the form: examples >= (capacity(epsilon) + price * ln(1 / delta)) / epsilon**power."""

    name: ClassVar[str]
    price: ClassVar[float] = 1
    power: ClassVar[int] = 1
    assumes: ClassVar[str] = (
        f"It assumes that the class holds the target, that no label is wrong, and that {_SAME_SOURCE}."
    )

    def capacity(self, epsilon: float) -> float:
        raise NotImplementedError

    def examples(self, epsilon: float, delta: float) -> int:
        """The fewest examples that the bound accepts."""
        epsilon, delta = check_fraction("epsilon", epsilon), check_fraction("delta", delta)
        return math.ceil(Fraction(self._cost(epsilon, delta)) / Fraction(epsilon) ** self.power)  # cannot overflow

    def epsilon(self, examples: int, delta: float) -> float:
        """The error that so many examples can promise, or 1 if they promise nothing."""
        examples, delta = check_count("examples", examples, 1, MAX_EXAMPLES), check_fraction("delta", delta)

        def shortfall(log_epsilon: float) -> float:
            return math.log(self._cost(math.exp(log_epsilon), delta) / examples) - self.power * log_epsilon

        return 1.0 if shortfall(0) >= 0 else math.exp(scipy.optimize.brentq(shortfall, -100, 0, xtol=1e-15))

    def delta(self, examples: int, epsilon: float) -> float:
        """The chance that so many examples mislead by more than epsilon, or 1 if they promise nothing."""
        examples, epsilon = check_count("examples", examples, 1, MAX_EXAMPLES), check_fraction("epsilon", epsilon)
        exponent = (self.capacity(epsilon) - examples * epsilon**self.power) / self.price
        return max(math.exp(min(exponent, 0)), math.ulp(0))  # A chance that underflows is still not zero.

    def solve(
        self, examples: int | None = None, epsilon: float | None = None, delta: float | None = None
    ) -> SampleSize:
        """Give two of the three."""
        if examples is None and epsilon is not None and delta is not None:
            examples = self.examples(epsilon, delta)
        elif epsilon is None and examples is not None and delta is not None:
            epsilon = self.epsilon(examples, delta)
        elif delta is None and examples is not None and epsilon is not None:
            delta = self.delta(examples, epsilon)
        else:
            raise InputError("Give exactly two of examples, epsilon and delta; the third is solved for.")
        return SampleSize(self.name, examples, epsilon, delta, epsilon >= 1 or delta >= 1, self.assumes)

    def _cost(self, epsilon: float, delta: float) -> float:
        return self.capacity(epsilon) - self.price * math.log(delta)


class HausslerBound(SampleBound):
    """With probability 1 - delta, every hypothesis that fits all the examples has true error at most epsilon."""

    name = "haussler"

    def __init__(self, n_hypotheses: int) -> None:
        self._log_size = math.log(check_count("n_hypotheses", n_hypotheses, 1))

    def capacity(self, epsilon: float) -> float:
        return self.price * self._log_size


class AgnosticBound(HausslerBound):
    """With probability 1 - delta, no hypothesis's true error exceeds its training error by more than epsilon."""

    name, price, power = "agnostic", 0.5, 2
    assumes = f"It assumes that the class was fixed beforehand and that {_SAME_SOURCE}."


class VCBound(SampleBound):
    """Haussler's promise for any class: examples >= (8 d log2(13 / epsilon) + 4 log2(2 / delta)) / epsilon."""

    name, price = "vc", 4 / math.log(2)

    def __init__(self, vc_dimension: float) -> None:
        if vc_dimension == math.inf:
            raise InputError("The VC dimension is unbounded, so no number of examples is enough. Use a smaller class.")
        self._dimension = check_count("vc_dimension", vc_dimension, 0, MAX_EXAMPLES)

    def capacity(self, epsilon: float) -> float:
        return 8 * self._dimension * (math.log2(13) - math.log2(epsilon)) + 4


def haussler_samples(n_hypotheses: int, epsilon: float, delta: float) -> int:
    """(ln|H| + ln(1 / delta)) / epsilon, rounded up.

    >>> haussler_samples(10, 0.1, 0.2)
    40
    """
    return HausslerBound(n_hypotheses).examples(epsilon, delta)


def agnostic_samples(n_hypotheses: int, epsilon: float, delta: float) -> int:
    """(ln|H| + ln(1 / delta)) / (2 epsilon^2), rounded up."""
    return AgnosticBound(n_hypotheses).examples(epsilon, delta)


def vc_samples(vc_dimension: int, epsilon: float, delta: float) -> int:
    """(8 d log2(13 / epsilon) + 4 log2(2 / delta)) / epsilon, rounded up."""
    return VCBound(vc_dimension).examples(epsilon, delta)
