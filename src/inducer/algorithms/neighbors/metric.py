"""Distances. Differences are taken in the user's units and scaled afterwards, so that equal gaps stay equal.

Searches compare *reduced* distances: the square for SQUARES and POWER, and otherwise the distance itself.
"""

import math
from typing import NamedTuple

import numpy as np

from inducer._jit import ConstFloats, Floats, bundle, inline, subroutine

SQUARES, POWER, SUM, LARGEST, MIXED = range(5)
FAR = 1e300  # reduced distances stop here, short of infinity
PADDING = 8  # zeros after each array of a Metric, for whole vectors


@bundle
class Metric(NamedTuple):
    """A column's gap is |difference| * factor. SUM and MIXED hold each gap to its cap.

    MIXED divides the sum of the gaps by the shares of the columns that both rows have.
    """

    kind: int
    power: float
    cosine: bool  # rows have length 1, and the distance is half the sum of squares
    floor: float  # reduced distances up to this are rounding, and count as zero
    factors: ConstFloats
    caps: ConstFloats
    shares: ConstFloats


def minkowski(power: float, factors: Floats) -> Metric:
    kind = {1: SUM, 2: SQUARES, math.inf: LARGEST}.get(power, POWER)
    padded = _padded(factors)
    return Metric(kind, float(power), False, 0.0, padded, np.full(len(padded), np.inf), padded)


def cosine(width: int) -> Metric:
    return minkowski(2, np.ones(width))._replace(cosine=True, floor=1e-28)


def mixed(shares: Floats, factors: Floats) -> Metric:
    """Gower's distance, for shares that sum to 1. Where the factor is 0, any difference costs the whole share."""
    matched = factors == 0
    gains, caps = shares * np.where(matched, FAR, factors), np.where(matched, shares, np.inf)
    return Metric(MIXED, 1.0, False, 0.0, _padded(gains), _padded(caps), _padded(shares))


def _padded(values: Floats) -> Floats:
    return np.concatenate([values, np.zeros(PADDING)])


def reduced(distance: float, metric: Metric) -> float:
    return min(2 * distance if metric.cosine else distance * distance if metric.kind <= POWER else distance, FAR)


@inline
def restored(distance: float, metric: Metric) -> float:
    """The distance that a reduced one stands for."""
    if metric.cosine:
        return distance / 2 if distance > metric.floor else 0.0
    return math.sqrt(distance) if metric.kind <= POWER else distance


@subroutine
def combined(gaps: Floats, count: int, metric: Metric) -> float:
    """The reduced distance from gaps[:count], which are already capped, between rows that lack no value."""
    largest, total = 0.0, 0.0
    for at in range(count):
        largest = max(largest, gaps[at])
        total += gaps[at] * gaps[at] if metric.kind == SQUARES else gaps[at]
    if metric.kind == POWER and 0 < largest < FAR:
        total = 0.0
        for at in range(count):
            total += (gaps[at] / largest) ** metric.power  # so that no power overflows
        total = (largest * total ** (1 / metric.power)) ** 2.0
    return min(largest if metric.kind == LARGEST else total, FAR)
