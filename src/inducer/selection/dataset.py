"""From a table and the columns' roles to rows that can be learned from or scored."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from inducer.errors import InputError
from inducer.estimators.base import Estimator
from inducer.selection import findings
from inducer.selection.findings import Finding
from inducer.selection.labels import read_truth
from inducer.selection.metrics import Outcome
from inducer.selection.target import Target, is_blank, is_numeric, numbers_in
from inducer.table import Schema, Table
from inducer.table.names import locate
from inducer.table.sparse import sparse_rows
from inducer.table.spelling import NEVER_NUMBERS


@dataclass(frozen=True)
class Dataset:
    X: Table
    y: np.ndarray  # Numbers, or the codes of classes.
    weights: np.ndarray | None
    target: Target
    matrix: Any = None  # Inputs that are a sparse matrix. X then has no columns, and only numbers the rows.

    def __len__(self) -> int:
        return len(self.y)

    @property
    def is_sparse(self) -> bool:
        return self.matrix is not None

    @property
    def inputs(self) -> Any:
        """What a model takes."""
        return self.matrix if self.is_sparse else self.X

    def schema(self) -> Schema:
        return Schema.learn(sparse_rows(self.matrix) if self.is_sparse else self.X)

    def take(self, rows: np.ndarray) -> "Dataset":
        weights, matrix = (None if part is None else part[rows] for part in (self.weights, self.matrix))
        return Dataset(self.X.take(rows), self.y[rows], weights, self.target, matrix)

    def sample(self, size: int, rng: np.random.Generator) -> "Dataset":
        """About `size` random rows, with every class among them."""
        if size >= len(self):
            return self
        rows = rng.choice(len(self), size, replace=False)
        return self.take(np.union1d(rows, np.unique(self.y, return_index=True)[1]) if self.target.classes else rows)

    def fit(self, estimator: Estimator) -> Estimator:
        return clone(estimator).fit(*self.arguments())

    def arguments(self) -> tuple[Any, np.ndarray, np.ndarray | None]:
        return self.inputs, self.target.decode(self.y), self.weights

    def without_inputs(self) -> "Dataset":
        """For work on the targets alone, which then copies no columns."""
        return replace(self, X=Table((), (), len(self)), matrix=None)

    def prior(self) -> list[float]:
        """All that the baseline knows: each class's share, or the mean."""
        if not self.target.classes:
            return [float(np.average(self.y, weights=self.weights))]
        n_classes = len(self.target.classes)
        totals = np.bincount(self.y, self.weights, minlength=n_classes)[:n_classes]
        return (totals / totals.sum()).tolist()

    def outcome(self, predicted: np.ndarray, probabilities: np.ndarray, train_rows: int) -> Outcome:
        weights = np.ones(len(self)) if self.weights is None else self.weights
        return Outcome(self.target, self.y, predicted, probabilities, weights, train_rows)


def predict_with(model: Any, target: Target, X: Any) -> tuple[np.ndarray, np.ndarray]:
    """Values or codes, and a probability for each of the target's classes, even those that the model never saw."""
    outputs = model._outputs(model._encode(X))
    probabilities = np.zeros((len(outputs), len(target.classes)))
    if not target.classes:
        if outputs.shape[1] > 1:
            raise InputError("This model predicts several targets, and the commands take one. Use it from Python.")
        return outputs[:, 0], probabilities
    codes = target.encode(model.classes_)
    probabilities[:, codes] = outputs
    return codes[model.classes_.searchsorted(model._labels(outputs))], probabilities


def predict_prior(prior: list[float], target: Target, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """What `predict_with` gives for the baseline."""
    if not target.classes:
        return np.full(n_rows, prior[0]), np.zeros((n_rows, 0))
    best = np.argmin(np.array(prior) @ target.costs) if target.costs else np.argmax(prior)
    return np.full(n_rows, best), np.broadcast_to(prior, (n_rows, len(prior)))


def has_column(table: Table, name: str) -> bool:
    """Whether `table.find` would find it."""
    return locate([name], table.columns) != [None]


def usable_rows(table: Table, target: str, weight: str | None) -> tuple[Table, np.ndarray | None, list[Finding]]:
    """The rows with a target and some weight, and their weights: the column's, or else the file's own."""
    dropped, numeric = is_blank(table[target]), is_numeric(table[target])
    if dropped.all():
        raise InputError(f"The target '{target}' is blank in every row. Choose another --target or another file.")
    found = findings.dropped_rows(table, dropped, target, "blank or not a number" if numeric else "blank")
    weights = table.weights if weight is None else _read_weights(table, weight, ~dropped)
    if weights is not None:
        if not weights[~dropped].any():
            named = "" if weight is None else f" '{weight}'"
            raise InputError(f"The weight{named} is zero in every row. Name another --weight.")
        found += findings.dropped_rows(table, (weights == 0) & ~dropped, weight, "zero")
        dropped = dropped | (weights == 0)
        weights = weights[~dropped]
    return table.take(np.flatnonzero(~dropped)) if dropped.any() else table, weights, found


def _read_weights(table: Table, name: str, needed: np.ndarray) -> np.ndarray:
    weights = numbers_in(table, name, "weights must be numbers. Fix those cells or name another --weight.")
    bad = np.flatnonzero(needed & (is_blank(weights) | (weights < 0)))
    if len(bad):
        place = table.origin.place(int(bad[0]))
        raise InputError(f"The weight '{name}' is blank or negative at {place}. Make it 0 or more.")
    return weights


def labelled_rows(table: Table, name: str, target: Target, weight: str | None) -> tuple[Dataset, list[Finding]]:
    """A test file's rows, with the truth from the column `name`. Without the weight column they count equally."""
    name = table.find(name)
    found = []
    if weight is not None and not has_column(table, weight):
        how = "all rows count equally" if table.weights is None else "rows count by the file's own weights"
        found.append(Finding("unweighted", [weight], f"The weight '{weight}' is absent, so {how}."))
        weight = None
    if NEVER_NUMBERS.intersection(target.labels):  # The class None is no blank, even if this file has no other.
        table = table.with_kinds({name: "category"})
    table, weights, dropped = usable_rows(table, name, weight)
    y, mismatches = read_truth(table, name, target)
    return Dataset(table.drop(name), y, weights, target), found + dropped + mismatches
