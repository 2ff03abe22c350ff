"""Running an experiment over folds, side by side, and gathering the scores."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

import numpy as np
from sklearn.exceptions import FitFailedWarning
from sklearn.utils.parallel import Parallel, delayed

from inducer._threads import parallel_map, thread_count
from inducer.algorithms.blas import one_blas_thread
from inducer.errors import InputError
from inducer.selection.curves.scores import Score
from inducer.selection.curves.trials import Experiment, Scored
from inducer.selection.splits import Fold
from inducer.table.wording import listed

_Item = TypeVar("_Item")
_FOLDS_AT_ONCE = 64  # All the folds of leave-one-out would take memory in the square of the rows.
_SMALL = 5_000  # With fewer rows, one fit cannot keep many threads busy.


@dataclass(frozen=True)
class Results:
    """cells[point][fold]. A point is a value of a parameter or a size of the training set."""

    cells: list[list[Scored]]

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for cell in self._all() for name in (*cell.test, *cell.train)))

    def scores(self, side: str, name: str = "score", error_score: Any = np.nan) -> np.ndarray:
        """[points, folds], for the side "train" or "test"."""
        return np.array([[getattr(cell, side).get(name, error_score) for cell in row] for row in self.cells], float)

    def times(self, name: str) -> np.ndarray:
        return np.array([[getattr(cell, name) for cell in row] for row in self.cells])

    def failures(self) -> Counter[str]:
        return Counter(cell.fit_error for cell in self._all() if cell.fit_error is not None)

    def complain(self, error_score: Any) -> None:
        """Warn of what failed, and raise if every fit did."""
        failures, n_fits = self.failures(), sum(map(len, self.cells))
        reasons = "\n".join(f"{count} with: {reason}" for reason, count in failures.most_common(5))
        if failures.total() == n_fits:
            raise InputError(f"All the {n_fits} fits failed.\n{reasons}")
        if failures:
            message = f"{failures.total()} fits failed out of a total of {n_fits}, and score {error_score}.\n{reasons}"
            warnings.warn(message, FitFailedWarning, stacklevel=3)
        for reason in islice(dict.fromkeys(reason for cell in self._all() for reason in cell.score_errors), 5):
            warnings.warn(f"Scoring failed, so the score is set to {error_score}: {reason}", stacklevel=3)
        if unseen := list(dict.fromkeys(str(label) for cell in self._all() for label in cell.unseen)):
            message = f"Some training sets have no row of the class {listed(unseen)}, so their models never predict it."
            warnings.warn(message, stacklevel=3)

    def _all(self) -> Iterator[Scored]:
        return (cell for row in self.cells for cell in row)


@dataclass(frozen=True)
class Runner:
    """Our estimators run on threads, by default as many as their own `n_jobs`. Others are left to joblib."""

    experiment: Experiment
    n_jobs: int | None = None
    verbose: int = 0
    pre_dispatch: Any = "all"

    def as_given(self, folds: Iterable[Fold]) -> Results:
        return self._refit(folds, lambda fold: [({}, fold)])

    def over_sizes(self, folds: Iterable[Fold], sizes: Callable[[Fold], Iterable[int]]) -> Results:
        """Learning from the first rows of each fold."""
        return self._refit(folds, lambda fold: [({}, Fold(fold.train[:size], fold.test)) for size in sizes(fold)])

    def over_values(self, folds: Iterable[Fold], name: str, values: Sequence[Any]) -> Results:
        experiment = self.experiment
        if not experiment.can_sweep(name, values):
            return self._refit(folds, lambda fold: [({name: value}, fold) for value in values])
        by_fold: list[list[Scored]] = []
        for batch in _batches(folds):
            shared = experiment.sweep_folds(values, batch)
            by_fold += shared or self._map(lambda fold: experiment.sweep(name, values, fold), batch)
        return self._gather(by_fold)

    def over_epochs(self, folds: Iterable[Fold], counts: Sequence[int]) -> Results:
        return self._gather(self._map(lambda fold: self.experiment.epochs(counts, fold), list(folds)))

    def _refit(self, folds: Iterable[Fold], fits: Callable[[Fold], list[tuple[Mapping[str, Any], Fold]]]) -> Results:
        by_fold: list[list[Scored]] = []
        refit = self.experiment.refit
        for batch in _batches(folds):
            tasks = list(map(fits, batch))
            done = iter(self._map(lambda task: refit(*task), [task for own in tasks for task in own]))
            by_fold += [list(islice(done, len(own))) for own in tasks]
        return self._gather(by_fold)

    def _map(self, task: Callable[[_Item], Any], items: Sequence[_Item]) -> list[Any]:
        experiment = self.experiment
        if not experiment.is_transparent:
            pool = Parallel(self.n_jobs, verbose=self.verbose, pre_dispatch=self.pre_dispatch)
            return list(pool(map(delayed(task), items)))
        own_jobs = getattr(experiment.estimator, "n_jobs", None)
        n_threads = thread_count(own_jobs if self.n_jobs is None else self.n_jobs)
        assert experiment.truth is not None
        if len(items) < n_threads <= thread_count(own_jobs) and len(experiment.truth.y) > _SMALL:
            n_threads = 1  # Each fit then has every core.
        with one_blas_thread():
            return parallel_map(lambda item, _: task(item), items, n_threads)

    def _gather(self, by_fold: list[list[Scored]]) -> Results:
        if not by_fold:
            raise InputError("cv gives no splits. Give a number of folds, a splitter or a list of (train, test) rows.")
        cells = [list(row) for row in zip(*by_fold, strict=True)]
        for row in cells:
            self._score_single_rows(row)
        return Results(cells)

    def _score_single_rows(self, row: list[Scored]) -> None:
        """If every fold tests one row, a score such as R2 is taken over them all, and each fold is given that."""
        experiment, singles = self.experiment, [(cell, *cell.single) for cell in row if cell.single]
        pools = len(singles) == sum(cell.fit_error is None for cell in row) > 0
        pooled = {}
        if pools and any(isinstance(score, Score) and score.pooled for score in experiment.scores.values()):
            _, rows, answers = zip(*singles, strict=True)
            joined = {method: np.concatenate([own[method] for own in answers]) for method in answers[0]}
            pooled = experiment.score(np.concatenate(rows), joined, row[0], pooled=True)
        for cell, own_rows, own_answers in singles:
            cell.test |= pooled | experiment.score(own_rows, own_answers, cell, pooled=False if pools else None)


def _batches(folds: Iterable[Fold]) -> Iterator[list[Fold]]:
    remaining = iter(folds)
    while batch := list(islice(remaining, _FOLDS_AT_ONCE)):
        yield batch
