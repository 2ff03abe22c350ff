"""Concept learning: Find-S and candidate elimination over conjunctions.

These follow scikit-learn's spelling without being its estimators, so that they load at once.
"""

import math
import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from inducer.description import Cell, Description, Listing
from inducer.errors import InputError
from inducer.theory.boundary import ConjunctionSpace, Query
from inducer.theory.conjunctions import (
    Conjunction,
    Examples,
    Row,
    find_conflict,
    levels_of,
    most_specific,
    rows_of,
    two_labels,
)
from inducer.theory.finite import Exhaustion, InconsistentData, epsilon_exhausted


class _ConceptLearner:
    """`positive` is the label of the concept's members. By default it is the one spelt like 1, yes or true."""

    def __init__(self, positive: Any = None) -> None:
        self.positive = positive

    def _examples(self, X: Any, y: Any) -> Examples:
        rows, self._columns = rows_of(X)
        labels = two_labels(y, self.positive)
        self.classes_ = np.array(labels, None if type(labels[0]) is type(labels[1]) else object)
        self.names_ = self._columns or [f"x{position + 1}" for position in range(len(rows[0]))]
        return Examples(rows, self._is_positive(y, len(rows)))

    def _is_positive(self, y: Any, n_rows: int) -> list[bool]:
        if np.shape(y) != (n_rows,):
            raise InputError(f"There are {n_rows:,} examples, but y has the shape {np.shape(y)}.")
        return (np.asarray(y, object) == self.classes_[1]).tolist()

    def _require_fitted(self) -> None:
        if not hasattr(self, "names_"):
            raise InputError(f"This {type(self).__name__} is not fitted yet. Call 'fit' first.")

    def _rows(self, X: Any) -> list[Row]:
        self._require_fitted()
        rows, _ = rows_of(X, self._columns)
        if len(rows[0]) != len(self.names_):
            raise InputError(f"The concept has {len(self.names_)} attributes, but these rows have {len(rows[0])}.")
        return rows


class FindS(_ConceptLearner):
    """The most specific conjunction that accepts every positive example.

    `mistakes_` counts the examples that it got wrong as they came. If some conjunction fits them all, that is at most
    `mistake_bound_`, the number of attributes plus one. If none does, it warns and `conflict_` names the rows.

    >>> FindS().fit([[1, 0, 1], [1, 1, 1], [0, 1, 1]], [True, True, False]).hypothesis_
    (1, '?', 1)
    """

    def fit(self, X: Any, y: Any) -> Self:
        examples = self._examples(X, y)
        self.hypothesis_, _ = most_specific([], len(self.names_))
        self.mistakes_, self.mistake_bound_ = 0, len(self.names_) + 1
        for row, positive in zip(*examples, strict=True):
            self.mistakes_ += self.hypothesis_(row) != positive
            if positive:
                self.hypothesis_ = self.hypothesis_.generalised(row)
        self.conflict_ = find_conflict(examples)
        if self.conflict_:
            warnings.warn(f"{_conflict_message(self.conflict_)} The mistake bound does not apply.", stacklevel=2)
        return self

    def describe(self) -> Description:
        self._require_fitted()
        return Description("Find-S", {"concept": self.hypothesis_.spell(self.names_), "mistakes": self.mistakes_})

    def predict(self, X: Any) -> np.ndarray:
        rows = self._rows(X)
        return self.classes_[[int(self.hypothesis_(row)) for row in rows]]


class CandidateElimination(_ConceptLearner):
    """Every conjunction that fits the examples: those between the specific boundary `S_` and the general one `G_`.

    `levels` lists each attribute's values, where the examples do not show them all. If no conjunction fits, `fit`
    raises InconsistentData with the rows that conflict. `predict` is the version space's vote, and a tie is negative.

    >>> space = CandidateElimination().fit([[1, 0, 1], [0, 1, 1]], [True, False])
    >>> space.G_, space.count()
    ([(1, '?', '?'), ('?', 0, '?')], 6)
    """

    def __init__(self, positive: Any = None, levels: Sequence[Sequence[Any]] | None = None) -> None:
        self.positive, self.levels = positive, levels

    def fit(self, X: Any, y: Any) -> Self:
        examples = self._examples(X, y)
        if conflict := find_conflict(examples):
            del self.names_  # An earlier version space must not go on answering.
            raise InconsistentData(f"{_conflict_message(conflict)} Correct a label, or use a richer learner.", conflict)
        positives = [row for row, positive in zip(*examples, strict=True) if positive]
        negatives = [row for row, positive in zip(*examples, strict=True) if not positive]
        specific, _ = most_specific(positives, len(self.names_))
        self.levels_ = levels_of(examples.rows, self.levels)
        self.class_size_ = math.prod(len(values) + 1 for values in self.levels_) + 1
        self._space = ConjunctionSpace(specific, list(dict.fromkeys(negatives)), self.levels_)
        self.S_, self.G_ = [specific], self._space.general()
        return self

    def count(self) -> int:
        """The size of the version space, found without listing it."""
        self._require_fitted()
        return self._space.count()

    def hypotheses(self) -> list[Conjunction]:
        self._require_fitted()
        return self._space.members()

    def predict_proba(self, X: Any) -> np.ndarray:
        """[rows, 2]: the shares of the version space that refuse and accept each row."""
        rows, total = self._rows(X), self.count()
        shares = np.array([self._space.count(row) / total for row in rows])
        return np.column_stack([1 - shares, shares])

    def predict(self, X: Any) -> np.ndarray:
        accepted = self.predict_proba(X)[:, 1] > 0.5
        return self.classes_[accepted.astype(np.intp)]

    def best_query(self, X: Any = None) -> Query | None:
        """The row, of X or of all that are possible, that splits the version space most evenly; None if none does."""
        self._require_fitted()
        if X is None:
            return self._space.best_query()
        rows, total = dict.fromkeys(self._rows(X)), self.count()
        queries = [Query(row, votes, total - votes) for row in rows if 0 < (votes := self._space.count(row)) < total]
        return min(queries, key=lambda query: abs(query.positive - query.negative), default=None)

    def epsilon_exhausted(self, X: Any, y: Any, epsilon: float, weights: Any = None) -> Exhaustion:
        """Whether every member is within epsilon of the truth on a whole population. `worst` indexes `hypotheses()`."""
        rows = self._rows(X)
        return epsilon_exhausted(self.hypotheses(), self._is_positive(y, len(rows)), epsilon, rows, weights)

    def describe(self) -> Description:
        facts: dict[str, Cell] = {"hypotheses": f"{self.count():,} of {self.class_size_:,}"}
        boundaries = {"Most specific (S)": self.S_, "Most general (G)": self.G_}
        sections = [Listing(title, [one.spell(self.names_) for one in ones]) for title, ones in boundaries.items()]
        return Description("Version space", facts, [*sections])


def _conflict_message(rows: list[int]) -> str:
    return f"No conjunction fits the examples at positions {rows} together."
