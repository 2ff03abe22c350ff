"""Learning with a finite list of hypotheses.

Each function takes `hypotheses` as a table of answers, with a row for each hypothesis and a column for each example,
or as a list of functions together with the examples `X`. Hypotheses and examples are named by their positions.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from inducer.errors import InputError
from inducer.theory.checks import check_fraction


class InconsistentData(InputError):
    """No hypothesis fits every example. None fits even those at the positions `rows`, and all of these are needed."""

    def __init__(self, message: str, rows: Sequence[int] = ()) -> None:
        super().__init__(message)
        self.rows = list(rows)


@dataclass(frozen=True)
class OnlineRun:
    """Each example was predicted before its label was seen."""

    predictions: list[Any]
    mistakes: int
    mistake_bound: int  # It holds for any order of the examples, however they were chosen.
    weights: np.ndarray  # Each hypothesis's final share of the vote.


@dataclass(frozen=True)
class Exhaustion:
    """True if no hypothesis has true error above epsilon. `worst_error` is the least epsilon for which that holds."""

    exhausted: bool
    worst_error: float
    worst: int

    def __bool__(self) -> bool:
        return self.exhausted


@dataclass(frozen=True)
class HardestDistribution:
    distribution: np.ndarray  # Over the examples.
    error: float  # Of the best hypothesis under that distribution. Under any other, some hypothesis does as well.
    is_weak_learner: bool  # Whether that error is below one half.
    vote: np.ndarray  # Weights of the hypotheses that put at most `error` on the wrong side of every example.


def are_functions(hypotheses: Any) -> bool:
    return isinstance(hypotheses, Sequence) and bool(hypotheses) and all(map(callable, hypotheses))


def answers_of(hypotheses: Any, X: Any = None) -> np.ndarray:
    """[hypotheses, examples]."""
    if are_functions(hypotheses):
        if X is None:
            raise InputError("Hypotheses that are functions need the examples to apply them to.")
        examples = X if isinstance(X, Sequence) else np.asarray(X, object).tolist()
        hypotheses = [[hypothesis(example) for example in examples] for hypothesis in hypotheses]
    try:
        answers = np.asarray(hypotheses)
    except ValueError:
        answers = np.empty(0)
    if answers.ndim != 2 or not answers.size or (answers != answers).any() or None in answers.flat:
        raise InputError(
            "Give the hypotheses as a list of functions, or as a table without blanks that has a row for each "
            "hypothesis and a column for each example."
        )
    return answers


def version_space(hypotheses: Any, y: Any, X: Any = None) -> list[int]:
    """The hypotheses that get every example right. If there are none, InconsistentData names rows that conflict."""
    wrong = _wrong(answers_of(hypotheses, X), y)
    _require_consistent(wrong)
    return np.flatnonzero(~wrong.any(axis=1)).tolist()


def epsilon_exhausted(hypotheses: Any, y: Any, epsilon: float, X: Any = None, weights: Any = None) -> Exhaustion:
    """Whether all of a version space is within epsilon of the truth `y`, on a whole population with these weights."""
    epsilon, wrong = check_fraction("epsilon", epsilon), _wrong(answers_of(hypotheses, X), y)
    chances = np.ones(wrong.shape[1]) if weights is None else np.asarray(weights, float)
    if chances.shape != wrong.shape[1:] or not (chances >= 0).all() or not 0 < chances.sum() < np.inf:
        raise InputError("weights must hold a finite chance for each example, none negative and not all zero.")
    errors = np.round(wrong @ chances / chances.sum(), 12)  # So that 0.1 + 0.2 does not exceed 0.3.
    return Exhaustion(bool(errors.max() <= epsilon), float(errors.max()), int(errors.argmax()))


def best_query(hypotheses: Any, X: Any = None) -> int:
    """The example whose label leaves the fewest hypotheses standing, in the worst case."""
    return int(np.argmin([np.unique(column, return_counts=True)[1].max() for column in answers_of(hypotheses, X).T]))


def halving(hypotheses: Any, y: Any, X: Any = None) -> OnlineRun:
    """Predict by the vote of the hypotheses that have never erred: at most log2|H| mistakes if one is always right."""
    answers = answers_of(hypotheses, X)
    wrong = _wrong(answers, y)
    _require_consistent(wrong)
    return _vote_in_turn(answers, y, wrong, 0.0, len(answers).bit_length() - 1)


def weighted_majority(hypotheses: Any, y: Any, X: Any = None, beta: float = 0.5) -> OnlineRun:
    """Multiply a hypothesis's weight by `beta` whenever it errs. None needs to be always right.

    If the best makes k mistakes, the vote makes at most (k ln(1 / beta) + ln|H|) / ln(2 / (1 + beta)).
    """
    beta, answers = check_fraction("beta", beta), answers_of(hypotheses, X)
    wrong = _wrong(answers, y)
    bound = (math.log(len(answers)) - wrong.sum(axis=1).min() * math.log(beta)) / -math.log1p((beta - 1) / 2)
    return _vote_in_turn(answers, y, wrong, beta, math.floor(bound + 1e-9))


def hardest_distribution(hypotheses: Any, y: Any = None, X: Any = None) -> HardestDistribution:
    """The distribution over the examples on which the best hypothesis does worst, by linear programming.

    Without `y`, the table says where each hypothesis is right (1 or True) and where it is wrong (0, -1 or False).

    >>> hardest_distribution([[1, 1, 0], [1, 0, 1], [0, 1, 1]]).is_weak_learner
    True
    """
    answers = answers_of(hypotheses, X)
    if y is None and not set(answers.ravel().tolist()) <= {1, 0, -1}:
        raise InputError("Give the true labels y, or a table of 1 where a hypothesis is right and 0 where it is wrong.")
    wrong = _wrong(answers, np.ones(answers.shape[1]) if y is None else y).astype(float)
    n_hypotheses, n_examples = wrong.shape
    # Maximise v, where every hypothesis's error is at least v and the chances add up to 1.
    is_v = np.append(np.zeros(n_examples), 1)
    best = scipy.optimize.linprog(
        -is_v, np.column_stack([-wrong, np.ones(n_hypotheses)]), np.zeros(n_hypotheses), [1 - is_v], [1]
    )
    distribution, vote = np.abs(best.x[:-1]), np.abs(best.ineqlin.marginals)
    error = round(float((wrong @ distribution).min()), 9)
    return HardestDistribution(distribution, error, error < 0.5, vote / vote.sum())


def minimal_subset(items: list[int], suffices: Callable[[list[int]], bool]) -> list[int]:
    """Drop items for as long as the rest suffice."""
    for item in list(items):
        if suffices(rest := [other for other in items if other != item]):
            items = rest
    return items


def _wrong(answers: np.ndarray, y: Any) -> np.ndarray:
    labels = np.asarray(y)
    if labels.shape != answers.shape[1:]:
        raise InputError(f"The hypotheses answer {answers.shape[1]:,} examples, but y has the shape {labels.shape}.")
    return answers != labels


def _require_consistent(wrong: np.ndarray) -> None:
    if wrong.any(axis=1).all():
        first_errors = np.unique(wrong.argmax(axis=1)).tolist()
        rows = minimal_subset(first_errors, lambda rows: bool(wrong[:, rows].any(axis=1).all()))
        raise InconsistentData(
            f"No hypothesis fits the examples at positions {rows} together. Correct a label or add hypotheses.", rows
        )


def _vote_in_turn(answers: np.ndarray, y: Any, wrong: np.ndarray, beta: float, bound: int) -> OnlineRun:
    labels, codes = np.unique(answers, return_inverse=True)
    errors, winners = np.zeros(len(answers)), []
    for said, erred in zip(codes.reshape(answers.shape).T, wrong.T, strict=True):
        winners.append(np.bincount(said, beta ** (errors - errors.min())).argmax())  # Relative, or all would underflow.
        errors += erred
    predictions, weights = labels[winners], beta ** (errors - errors.min())
    return OnlineRun(predictions.tolist(), int(np.sum(predictions != np.asarray(y))), bound, weights / weights.sum())
