"""The model that a pick stands for."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

import numpy as np

from inducer._clock import working_time
from inducer._threads import OutOfTime, parallel_map, thread_count, time_limit
from inducer.estimators.base import Estimator
from inducer.estimators.blend import BlendClassifier, BlendRegressor, Finish, Member, Mixture
from inducer.estimators.shared_rounds import can_share_rounds, fit_with_rounds_of
from inducer.selection.dataset import Dataset
from inducer.selection.ranking import Pick
from inducer.selection.runners import MOST_ROWS_SIDE_BY_SIDE
from inducer.selection.splits import Fold
from inducer.selection.trials import TIME_GROWTH, Run, on_scale
from inducer.table.sparse import sparse_rows

_Result = TypeVar("_Result")
_Models = tuple[Estimator, ...]
_CAUTION = 1.15  # A fit that overruns is lost.


def affordable(runs: list[Run], folds: list[Fold], n_rows: int, deadline: float | None) -> list[Run]:
    """The runs that have their models, or can be fitted to all rows in a third of the time that is left."""
    if deadline is None:
        return runs
    limit = max((deadline - working_time()) / 3, min(_refit_seconds(run, folds, n_rows) for run in runs))
    return [run for run in runs if run.models or _refit_seconds(run, folds, n_rows) <= limit]


def assemble(pick: Pick, train: Dataset, folds: list[Fold], jobs: int, deadline: float | None) -> Estimator:
    """Fit the pick's members to `train`, or average the models of `folds`, which is often better and costs nothing."""

    def models(run: Run) -> _Models:
        if run.models and _keeps_folds(pick, run, folds, len(train), deadline):
            return run.models
        return (_fit(run, train, folds),)

    return _model_of(pick, _for_each_run(models, pick, len(train), jobs), train)


def refit(pick: Pick, rows: Dataset, folds: list[Fold] | None, jobs: int) -> Estimator:
    """Fit every member anew. Given the search's `folds`, boosting keeps to the rounds that those found."""
    return _model_of(pick, _for_each_run(lambda run: (_fit(run, rows, folds),), pick, len(rows), jobs), rows)


def grow(
    pick: Pick, train: Dataset, sample: Fold, jobs: int, deadline: float, rng: np.random.Generator
) -> tuple[Estimator, int]:
    """After a search that only saw a sample: the pick fitted to as many rows as time allows, and their number."""
    fitted = [run.models or (_fit(run, train.take(sample.train), None),) for run in pick.runs]
    n_rows, seconds = len(sample.train), sum(run.seconds for run in pick.runs)
    with suppress(OutOfTime), time_limit(deadline):
        while size := _next_size(n_rows, seconds, len(train), deadline - working_time()):
            start, fit = working_time(), partial(_fit, train=train.sample(size, rng), folds=[sample])
            fitted = [(model,) for model in _for_each_run(fit, pick, size, jobs)]
            n_rows, seconds = size, working_time() - start
    return _model_of(pick, fitted, train), n_rows


def _next_size(n_rows: int, seconds: float, most: int, seconds_left: float) -> int:
    """How many rows to fit next, if `n_rows` took `seconds`, or 0. Before a long leap, a short one learns the pace."""
    size = int(n_rows * (max(seconds_left, 0) / (_CAUTION * seconds + 1e-9)) ** (1 / TIME_GROWTH))
    if size >= most:
        return most if n_rows < most else 0
    return size // 3 if size > 6 * n_rows else size if size > 1.3 * n_rows else 0


def _for_each_run(work: Callable[[Run], _Result], pick: Pick, n_rows: int, jobs: int) -> list[_Result]:
    n_threads = thread_count(jobs) if n_rows <= MOST_ROWS_SIDE_BY_SIDE else 1
    with warnings.catch_warnings(action="ignore" if pick.mixed else None):  # The user chose none of these settings.
        return parallel_map(lambda run, _: work(run), pick.runs, n_threads)


def _fit(run: Run, train: Dataset, folds: list[Fold] | None) -> Estimator:
    rows, estimator = on_scale(train, run.candidate), run.candidate.estimator
    if folds is not None and run.models and can_share_rounds(estimator):
        return fit_with_rounds_of(run.models, rows.arguments(), len(train) / len(folds[-1].train))
    return rows.fit(estimator)


def _model_of(pick: Pick, fitted: list[_Models], train: Dataset) -> Estimator:
    """A lone member that needs no finishing is the plain estimator that it is."""
    members = tuple(
        Member(run.candidate.learner, models, weight, run.log_scale)
        for run, models, weight in zip(pick.runs, fitted, pick.weights, strict=True)
    )
    finish = pick.finish._replace(prior=np.array(train.prior()))  # A refit may know a class that the search did not.
    is_plain = finish.sharpness == 1 and finish.costs is None and not members[0].log_scale
    if is_plain and len(members) == len(members[0].models) == 1:
        return members[0].models[0]
    blend = BlendClassifier() if train.target.classes else BlendRegressor()
    blend._learn_schema(sparse_rows(train.matrix) if train.is_sparse else train.X, np.ones(len(train)))
    if train.target.classes:
        blend.classes_ = np.sort(train.target.decode(np.unique(train.y)))
        finish = _in_order(finish, train.target.encode(blend.classes_))
    return blend.of(Mixture(members, finish), blend)


def _keeps_folds(pick: Pick, run: Run, folds: list[Fold], n_rows: int, deadline: float | None) -> bool:
    if deadline is not None and working_time() + _refit_seconds(run, folds, n_rows) > deadline:
        return True
    # Several folds see every row between them. One must have seen nearly all by itself.
    return pick.mixed and len(folds[0].train) >= n_rows * (0.6 if len(folds) > 1 else 0.88)


def _refit_seconds(run: Run, folds: list[Fold], n_rows: int) -> float:
    """Generously: most learners take longer for each added row."""
    return 1.2 * run.seconds / len(folds) * (n_rows * len(folds) / sum(len(fold.train) for fold in folds)) ** 1.3


def _in_order(finish: Finish, codes: np.ndarray) -> Finish:
    costs = None if finish.costs is None else finish.costs[np.ix_(codes, codes)]
    return Finish(finish.prior[codes], finish.sharpness, costs)
