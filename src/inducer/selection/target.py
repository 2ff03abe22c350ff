"""The column to predict: its task, its classes and how they are spelt."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from inducer._records import record
from inducer.catalog import Task
from inducer.errors import InputError
from inducer.selection.choices import unknown_name
from inducer.table import Table
from inducer.table.wording import counted, listed, quoted
from inducer.theory.conjunctions import USUALLY_POSITIVE

MAX_CLASSES = 1000
_MAX_GUESSED_CLASSES = 10


@record
@dataclass(frozen=True)
class Target:
    """`classes` are the values that estimators learn and `labels` their spellings. Both are empty for regression.

    Everywhere else a class is its code, its position in these lists.
    """

    name: str
    classes: list[Any] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    positive: int | None = None
    costs: list[list[float]] = field(default_factory=list)  # Of each prediction for each true class, if the user said.

    @property
    def task(self) -> Task:
        return "classification" if self.classes else "regression"

    def as_json(self) -> dict[str, Any]:
        positive = None if self.positive is None else self.labels[self.positive]
        about = {"task": self.task, "target": self.name, "classes": self.labels or None}
        return about | {"positive": positive, "costs": self.costs or None}

    def decode(self, y: np.ndarray) -> np.ndarray:
        """Codes to the values that estimators learn."""
        if not self.classes:
            return y
        return np.array(self.classes, object if isinstance(self.classes[0], str) else None)[y]

    def encode(self, values: np.ndarray) -> np.ndarray:
        """An estimator's values to codes."""
        if not self.classes:
            return np.asarray(values, float)
        code = {value: position for position, value in enumerate(self.classes)}
        return np.array([code[value] for value in values.tolist()], np.intp)

    def with_positive(self, label: str | None, y: np.ndarray) -> "Target":
        """The class that precision and recall are about: the one named, or of two the "yes", or else the rarer."""
        if label is not None:
            if not self.classes:
                raise InputError("--positive names a class, but this is regression. Add --task classification.")
            if label not in self.labels:
                raise unknown_name("class", label, self.labels)
            return replace(self, positive=self.labels.index(label))
        if len(self.classes) != 2:
            return self
        says_yes = [text.lower() in USUALLY_POSITIVE for text in self.labels]
        if sum(says_yes) == 1:
            return replace(self, positive=says_yes.index(True))
        return replace(self, positive=int(np.sum(y == 1) <= np.sum(y == 0)))


def is_numeric(column: np.ndarray) -> bool:
    return column.dtype.kind in "iuf"


def is_blank(column: np.ndarray) -> np.ndarray:
    return ~np.isfinite(column) if is_numeric(column) else np.equal(column, None)  # type: ignore[call-overload]


def numbers_in(table: Table, name: str, why: str) -> np.ndarray:
    """A column that must hold numbers, or an error that shows what else it holds."""
    column = table[name]
    if is_numeric(column):
        return column.astype(float)
    words = [value for value in dict.fromkeys(column.tolist()) if value is not None and parse_number(value) is None]
    if not words:
        raise InputError(f"The column '{name}' is read as categories. To read numbers, add --type '{name}=number'.")
    raise InputError(f"The column '{name}' holds {listed(words, limit=3)}, but {why}")


def parse_number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None


def guess_task(name: str, values: np.ndarray) -> tuple[Task, str]:
    """The task that a target without blanks suggests, and why."""
    if not is_numeric(values):
        return "classification", f"'{name}' holds categories"
    n_values = len(np.unique(values))
    few_and_whole = n_values <= min(_MAX_GUESSED_CLASSES, len(values) / 3) and _are_whole(values)
    if n_values == 2 or few_and_whole:
        advice = "; --task regression treats them as amounts" if n_values > 2 else ""
        return "classification", f"'{name}' holds only {n_values} different numbers{advice}"
    return "regression", f"'{name}' holds {n_values:,} different numbers"


def learn_target(table: Table, name: str, task: Task) -> tuple[Target, np.ndarray]:
    """The target of a table without blank targets, and its values or codes."""
    values = table[name]
    if np.all(values == values[0]):
        what = "class" if task == "classification" else "value"
        raise InputError(
            f"The target '{name}' has only one {what}, {quoted(table.as_typed(name)[0])}, so there is nothing to "
            "learn. Choose another --target, or add rows with other outcomes."
        )
    if task == "regression":
        return Target(name), numbers_in(table, name, "regression needs numbers. Fix those cells or drop --task.")
    distinct, first, y = np.unique(values, return_index=True, return_inverse=True)
    _check_class_count(name, len(distinct), len(y))
    labels = [str(label) for label in table.as_typed(name)[first]]
    # Whole numbers stay numbers, so that the loaded model's predictions compare equal to a data frame's column.
    classes = [int(value) for value in distinct] if is_numeric(values) and _are_whole(distinct) else labels
    return Target(name, classes, labels), y


def _are_whole(values: np.ndarray) -> bool:
    return bool(np.all((values == np.round(values)) & (np.abs(values) < 2**53)))


def _check_class_count(name: str, n_classes: int, n_rows: int) -> None:
    if n_classes > MAX_CLASSES or n_classes > max(0.8 * n_rows, 20):
        raise InputError(
            f"The target '{name}' has {n_classes:,} different values in {counted(n_rows, 'row')}, too many to be "
            f"classes. Choose another --target or, if it holds amounts, add --type '{name}=number' --task regression."
        )
