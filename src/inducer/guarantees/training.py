"""The record of a bound that needs no holdout."""

import math
from dataclasses import dataclass

from inducer.theory.bounds import LIKE_NEW_ROWS

ASSUMES = f"It assumes that the rows were {LIKE_NEW_ROWS}."


@dataclass(frozen=True)
class TrainingBound:
    method: str  # "occam" or "tandem"
    error_at_most: float
    confidence: float
    vacuous: bool  # Picking a class at random would do as well as it promises.
    assumes: str
    details: dict[str, float]
    caveat: str | None = None  # Why it is only approximate.

    def __str__(self) -> str:
        name = {"occam": "Occam bound", "tandem": "out-of-bag tandem bound"}[self.method]
        if self.vacuous:
            return f"The {name}, which needs no holdout, is vacuous here: it promises no more than guessing would."
        promise = f"with {self.confidence * 100:.4g}% confidence, the error is at most {rounded_up(self.error_at_most)}"
        caveat = f" It is approximate, because {self.caveat}." if self.caveat else ""
        return f"By the {name}, which needs no holdout: {promise}. {self.assumes}{caveat}"


def is_vacuous(bound: float, n_classes: int) -> bool:
    return bound >= 1 - 1 / max(n_classes, 2)


def rounded_up(bound: float) -> str:
    """Rounding a bound down would overstate it."""
    return f"{math.ceil(bound * 1000) / 1000:.1%}"
