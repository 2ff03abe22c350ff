"""Conjunctions over Boolean and category attributes, and the examples that they are learned from."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from inducer.errors import InputError
from inducer.theory.finite import minimal_subset

ANY, NOTHING = "?", "∅"
USUALLY_POSITIVE = {"1", "+1", "+", "1.0", "yes", "y", "true", "t", "positive"}
_USUALLY_NEGATIVE = {"0", "-1", "-", "0.0", "-1.0", "no", "n", "false", "f", "negative"}

Row = tuple[Any, ...]


class Conjunction(tuple[Any, ...]):
    """For each attribute, the value that it must have, or "?" for any. All "∅" accepts nothing. Call it on a row."""

    __slots__ = ()

    def __call__(self, row: Sequence[Any]) -> bool:
        cells = zip(self, row, strict=True)
        return not self.is_empty and all(wanted == ANY or wanted == _cell(value) for wanted, value in cells)

    @property
    def is_empty(self) -> bool:
        return self[0] == NOTHING and self.count(NOTHING) == len(self)

    def generalised(self, row: Row) -> "Conjunction":
        """The most specific conjunction that also accepts the row."""
        if self.is_empty:
            return Conjunction(row)
        return Conjunction(wanted if wanted == value else ANY for wanted, value in zip(self, row, strict=True))

    def spell(self, names: Sequence[str]) -> str:
        if self.is_empty:
            return "nothing"
        tests = [(name, value) for name, value in zip(names, self, strict=True) if value != ANY]
        return " AND ".join(f"{name} is blank" if v is None else f"{name} = {v}" for name, v in tests) or "everything"


class Examples(NamedTuple):
    rows: list[Row]
    positive: list[bool]


def rows_of(X: Any, names: Sequence[str] | None = None) -> tuple[list[Row], list[str] | None]:
    """The rows, and the columns' names if they have any. Given `names`, those columns in that order."""
    array = np.asarray(X, object)
    if array.ndim != 2 or not array.size:
        raise InputError("The examples must be a table with at least one row and one column, and rows of one length.")
    found = [str(name) for name in X.columns] if hasattr(X, "columns") else None
    if names is not None and found is not None:
        if absent := [name for name in names if name not in found]:
            raise InputError(f"The examples have no column {absent[0]!r}, which the concept was learned with.")
        array = array[:, [found.index(name) for name in names]]
    return [tuple(map(_cell, row)) for row in array.tolist()], found


def _cell(value: Any) -> Any:
    """A blank is a value of its own, None. A question mark is a blank, and so can stand for "any"."""
    if isinstance(value, str):
        return None if value == ANY else value
    same = value == value  # Neither NaN nor pandas' NA equals itself.
    return value if same is True or same is np.True_ else None


def two_labels(y: Any, positive: Any) -> tuple[Any, Any]:
    """The negative and the positive label. One that the examples lack is given as False or True."""
    labels = list(dict.fromkeys(map(_cell, np.asarray(y, object).ravel().tolist())))
    if None in labels:
        raise InputError("Some examples have no label. Leave those rows out.")
    shown = ", ".join(map(repr, labels[:5])) + ", ..." * (len(labels) > 5)
    if positive is None:
        says_yes = [label for label in labels if str(label).lower() in USUALLY_POSITIVE]
        only_no = len(labels) == 1 and str(labels[0]).lower() in _USUALLY_NEGATIVE
        if not only_no and (len(says_yes) != 1 or len(labels) > 2):
            raise InputError(f"Which of the labels {shown} is the concept? Name it with --positive (positive=...).")
        positive = True if only_no else says_yes[0]
    others = [label for label in labels if label != positive]
    if len(others) == len(labels) > 1:
        raise InputError(f"No example has the positive label {positive!r}. The labels are {shown}.")
    if len(others) == 1:
        return others[0], positive
    return (f"not {positive}" if isinstance(positive, str) else False), positive


def levels_of(rows: list[Row], given: Sequence[Sequence[Any]] | None = None) -> list[list[Any]]:
    """Each attribute's values: those given, then those seen. A Boolean attribute has both of its values."""
    if given is not None and len(given) != len(rows[0]):
        raise InputError(f"levels must list the values of each of the {len(rows[0])} attributes; got {len(given)}.")
    levels = []
    for position, column in enumerate(zip(*rows, strict=True)):
        values = list(dict.fromkeys([*(given[position] if given else ()), *column]))
        if values in ([0], [1]):
            values.append(type(values[0])(not values[0]))  # 0 beside 1, and False beside True
        levels.append(values)
    return levels


def most_specific(rows: list[Row], n_attributes: int) -> tuple[Conjunction, list[int]]:
    """The least conjunction that accepts all the rows, and the positions of those that changed it."""
    hypothesis, changed = Conjunction([NOTHING] * n_attributes), []
    for position, row in enumerate(rows):
        if not hypothesis(row):
            hypothesis = hypothesis.generalised(row)
            changed.append(position)
    return hypothesis, changed


def find_conflict(examples: Examples) -> list[int]:
    """A negative example and a minimal set of positive ones that force every conjunction to accept it; else none."""
    rows, width = examples.rows, len(examples.rows[0])
    positives = np.flatnonzero(examples.positive).tolist()
    hypothesis, changed = most_specific([rows[i] for i in positives], width)
    accepted = [i for i, row in enumerate(rows) if not examples.positive[i] and hypothesis(row)]
    if not accepted:
        return []
    twins = {rows[i]: i for i in reversed(positives)}
    for negative in accepted:  # The same row with both labels is the plainest conflict.
        if rows[negative] in twins:
            return sorted([twins[rows[negative]], negative])

    def force(some: list[int]) -> bool:
        return most_specific([rows[i] for i in some], width)[0](rows[accepted[0]])

    return sorted([*minimal_subset([positives[i] for i in changed], force), accepted[0]])


def teaching_sequence(concept: Sequence[Any], levels: Sequence[Sequence[Any]] | None = None) -> Examples:
    """At most k + 2 labelled rows that leave only this conjunction of k tests. Attributes are 0 or 1 by default.

    Two positive rows differ in every attribute that does not matter. Each negative row breaks just one test.

    >>> teaching_sequence([1, "?", 0])
    Examples(rows=[(1, 0, 0), (1, 1, 0), (0, 0, 0), (1, 0, 1)], positive=[True, True, False, False])
    """
    levels = [list(dict.fromkeys(values)) for values in levels or [(0, 1)] * len(concept)]
    if not len(concept) or len(levels) != len(concept) or min(map(len, levels)) < 2:
        raise InputError("levels must list at least two values for each attribute of the concept.")
    for position, (wanted, values) in enumerate(zip(concept, levels, strict=True)):
        if wanted != ANY and wanted not in values:
            raise InputError(f"Attribute {position} of the concept is {wanted!r}. Make it '?' or one of {values}.")
    first, second = (tuple(v[k] if w == ANY else w for w, v in zip(concept, levels, strict=True)) for k in (0, 1))
    positives = list(dict.fromkeys([first, second]))
    negatives = [
        (*first[:position], next(value for value in levels[position] if value != wanted), *first[position + 1 :])
        for position, wanted in enumerate(concept)
        if wanted != ANY
    ]
    return Examples(positives + negatives, [True] * len(positives) + [False] * len(negatives))
