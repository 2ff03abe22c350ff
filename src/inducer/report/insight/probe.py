"""Asking a model about rows that it did not learn from, for as long as there is time."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import reduce

import numpy as np

from inducer._clock import working_time
from inducer.errors import InputError
from inducer.estimators.base import Estimator
from inducer.selection.dataset import Dataset, predict_with
from inducer.selection.result import Result
from inducer.selection.splits import Fold
from inducer.table import Table
from inducer.table.series import Series

_MOST_FOLDS, _FITTING_SHARE, _FEWEST_TO_FIT = 5, 0.4, 200
_FIRST_BLOCK, _GROWTH, _MOST_CELLS, _DENSE_WORDS = 8, 4, 2_000_000, 1000


@dataclass(frozen=True)
class Probe:
    data: Dataset
    rows: np.ndarray  # Those of `data` that can be asked about, in random order.
    models: list[Estimator]
    owners: np.ndarray  # For each row of `data`, the model that never saw it.
    columns: list[str]  # That the model learns from.
    train_rows: int
    deadline: float

    def series(self, column: str) -> Series:
        return self.data.X[[column]].series[0]

    def weights(self, rows: np.ndarray) -> np.ndarray:
        return np.ones(len(rows)) if self.data.weights is None else self.data.weights[rows]

    def answers(self, rows: np.ndarray, swapped: Mapping[str, Series]) -> np.ndarray:
        """[rows, classes or 1], after some columns' cells are swapped for others."""
        X, target = self.data.X, self.data.target
        own = {X.find(name): series for name, series in swapped.items()}
        cells = tuple(own.get(name) or series.take(rows) for name, series in zip(X.columns, X.series, strict=True))
        table = Table(tuple(X.columns), cells, len(rows), X.named)
        answers, owners = np.empty((len(rows), len(target.classes) or 1)), self.owners[rows]
        for owner in np.unique(owners):
            asked = owners == owner
            predicted, chances = predict_with(self.models[owner], target, table if asked.all() else table.take(asked))
            answers[asked] = chances if target.classes else predicted[:, None]
        return answers

    def blocks(self, count: int, copies: int, share: float) -> Iterator[slice]:
        """Growing slices of `range(count)`, while a share of the time that is left lasts.

        The caller asks about `copies` versions of each row. The pace of one block sets the size of the next.
        """
        width = self.data.X.shape[1] + len(self.data.target.classes) + min(self.models[0].schema_.n_words, _DENSE_WORDS)
        largest, now = max(_MOST_CELLS // (copies * width), _FIRST_BLOCK), working_time()
        end, done, size = now + share * (self.deadline - now), 0, _FIRST_BLOCK
        while done < count and size >= _FIRST_BLOCK and now < self.deadline:
            yield slice(done, min(done + size, count))
            done, before, now = done + size, now, working_time()
            size = int(min(_GROWTH * size, largest, size * (end - now) / max(now - before, 1e-9)))


def make_probe(result: Result, deadline: float, rng: np.random.Generator) -> Probe | None:
    """The tested model on the holdout or, without one, copies of it on the folds that they were not fitted to."""
    material, schema = result.material, result.material.tested.schema_
    if material.train.is_sparse:
        return None
    if material.holdout is not None:
        data, models, owners = material.holdout, [material.tested], np.zeros(len(material.holdout), np.intp)
    else:
        data, models, owners = material.train, [], np.full(len(material.train), -1)
        for model, unseen in _fold_models(result, _FITTING_SHARE * (deadline - working_time()), rng):
            owners[unseen] = len(models)
            models.append(model)
    columns = [schema.columns[source].name for source in np.unique(schema.sources).tolist()]
    rows = rng.permutation(np.flatnonzero(owners >= 0))
    return Probe(data, rows, models, owners, columns, len(material.train), deadline) if models else None


def _fold_models(result: Result, seconds: float, rng: np.random.Generator) -> Iterator[tuple[Estimator, np.ndarray]]:
    train, folds, end = result.material.train, result.material.folds, working_time() + seconds
    cost = 2 * result.chosen.seconds / len(folds) + 1e-9  # Boosting needs two fits where folds share no rounds.
    share = min(seconds / cost, 1.0)
    for fold in _merged(folds):
        before, size = working_time(), int(share * len(fold.train))
        if before >= end or size < min(_FEWEST_TO_FIT, len(fold.train) // 2):
            return
        try:
            with warnings.catch_warnings(action="ignore"):  # The search has given them.
                model = train.take(fold.train).sample(size, rng).fit(result.material.tested)
        except InputError:  # Such as when the fold lacks a class.
            continue
        yield model, fold.test
        if 2 * working_time() - before > end:
            return


def _merged(folds: list[Fold]) -> Iterator[Fold]:
    """Fewer and larger folds. The last comes first, since in time it has the most to learn from."""
    for group in np.array_split(np.arange(len(folds)), min(len(folds), _MOST_FOLDS))[::-1]:
        trains, tests = zip(*(folds[at] for at in group), strict=True)
        yield Fold(reduce(np.intersect1d, trains), np.concatenate(tests))
