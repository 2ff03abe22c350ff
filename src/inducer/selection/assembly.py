"""The model that a pick stands for."""

import warnings

import numpy as np

from inducer._clock import working_time
from inducer._threads import parallel_map, thread_count
from inducer.estimators.base import Estimator
from inducer.estimators.blend import BlendClassifier, BlendRegressor, Finish, Member, Mixture
from inducer.estimators.shared_rounds import can_share_rounds, fit_with_rounds_of
from inducer.selection.dataset import Dataset
from inducer.selection.ranking import Pick
from inducer.selection.runners import MOST_ROWS_SIDE_BY_SIDE
from inducer.selection.splits import Fold
from inducer.selection.trials import Run, on_scale


def affordable(runs: list[Run], folds: list[Fold], n_rows: int, deadline: float | None) -> list[Run]:
    """The runs that have their models, or can be fitted to all rows in a third of the time that is left."""
    if deadline is None:
        return runs
    limit = max((deadline - working_time()) / 3, min(_refit_seconds(run, folds, n_rows) for run in runs))
    return [run for run in runs if run.models or _refit_seconds(run, folds, n_rows) <= limit]


def assemble(
    pick: Pick, train: Dataset, folds: list[Fold] | None, jobs: int, deadline: float | None = None
) -> Estimator:
    """Fit the pick's members to `train`, or average the models of `folds`, which is often better and costs nothing.

    A lone member that needs no finishing is returned as the plain estimator that it is.
    """

    def member(at: int, _: int) -> Member:
        run = pick.runs[at]
        if folds is not None and run.models and _keeps_folds(pick, run, folds, len(train), deadline):
            return Member(run.candidate.learner, run.models, pick.weights[at], run.log_scale)
        rows, estimator = on_scale(train, run.candidate), run.candidate.estimator
        if folds is not None and run.models and can_share_rounds(estimator):
            model = fit_with_rounds_of(run.models, rows.arguments(), len(train) / len(folds[-1].train))
        else:
            model = rows.fit(estimator)
        return Member(run.candidate.learner, (model,), pick.weights[at], run.log_scale)

    n_threads = thread_count(jobs) if len(train) <= MOST_ROWS_SIDE_BY_SIDE else 1
    with warnings.catch_warnings(action="ignore" if pick.mixed else None):  # The user chose none of these settings.
        members = tuple(parallel_map(member, range(len(pick.runs)), n_threads))
    first, finish = members[0], pick.finish
    if (
        len(members) == len(first.models) == 1
        and not first.log_scale
        and finish.sharpness == 1
        and finish.costs is None
    ):
        return first.models[0]
    blend = BlendClassifier() if train.target.classes else BlendRegressor()
    blend._learn_schema(train.X, np.ones(len(train)))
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
