"""Cross-validation, validation curves and learning curves, with scikit-learn's arguments and results."""

import warnings
from collections.abc import Iterator, Sized
from dataclasses import replace
from importlib.util import find_spec
from itertools import chain, islice
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn import get_config, model_selection
from sklearn.base import is_classifier
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, check_cv
from sklearn.model_selection._validation import _translate_train_sizes
from sklearn.utils import check_random_state, indexable

from inducer.errors import InputError
from inducer.estimators.base import Estimator
from inducer.selection.choices import unknown_name
from inducer.selection.curves.runs import Runner
from inducer.selection.curves.scores import Truth, scores_for
from inducer.selection.curves.trials import Experiment
from inducer.selection.splits import Fold
from inducer.table import Table

_FIFTHS = tuple(np.linspace(0.1, 1.0, 5))


def cross_validate(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    scoring: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: dict[str, Any] | None = None,
    pre_dispatch: Any = "2*n_jobs",
    return_train_score: bool = False,
    return_estimator: bool = False,
    return_indices: bool = False,
    error_score: Any = np.nan,
) -> dict[str, Any]:
    """`test_score`, `fit_time` and `score_time` for each fold; with several scores, `test_<name>` for each.

    Under leave-one-out, a score that needs several rows, such as R2, is taken over all folds together.

    >>> cross_validate(RandomForestClassifier(), table.drop("churn"), table["churn"], cv=10)["test_score"].mean()
    """
    if _routes_metadata():
        return dict(model_selection.cross_validate(**locals()))
    experiment = set_up(estimator, X, y, scoring, params, error_score)
    experiment = replace(experiment, scores_training=return_train_score, keeps_models=return_estimator)
    folds = (list if return_indices else iter)(folds_of(experiment, cv, groups))
    results = Runner(experiment, n_jobs, verbose, pre_dispatch).as_given(folds)
    results.complain(error_score)
    found: dict[str, Any] = {name: results.times(name)[0] for name in ("fit_time", "score_time")}
    if return_estimator:
        found["estimator"] = [cell.model for cell in results.cells[0]]
    if return_indices:
        found["indices"] = dict(zip(Fold._fields, zip(*folds, strict=True), strict=True))
    for name in (results.names if callable(scoring) else ()) or experiment.scores:
        for side in ("test", "train") if return_train_score else ("test",):
            found[f"{side}_{name}"] = results.scores(side, name, error_score)[0]
    return found


def validation_curve(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    param_name: str,
    param_range: Any,
    groups: Any = None,
    cv: Any = None,
    scoring: Any = None,
    n_jobs: int | None = None,
    pre_dispatch: Any = "all",
    verbose: int = 0,
    error_score: Any = np.nan,
    params: dict[str, Any] | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The training and the test scores, each [values, folds]. Where it can, one fit a fold serves every value.

    >>> train, test = validation_curve(DecisionTreeClassifier(), X, y, param_name="max_depth", param_range=range(1, 21))
    """
    if _routes_metadata():
        return model_selection.validation_curve(**locals())
    experiment = set_up(estimator, X, y, single_scoring(scoring), params, error_score)
    check_parameter(estimator, param_name, values := list(param_range))
    runner = Runner(experiment, n_jobs, verbose, pre_dispatch)
    results = runner.over_values(folds_of(experiment, cv, groups), param_name, values)
    results.complain(error_score)
    return results.scores("train", "score", error_score), results.scores("test", "score", error_score)


def learning_curve(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    train_sizes: Any = _FIFTHS,
    cv: Any = None,
    scoring: Any = None,
    exploit_incremental_learning: bool = False,
    n_jobs: int | None = None,
    pre_dispatch: Any = "all",
    verbose: int = 0,
    shuffle: bool = False,
    random_state: Any = None,
    error_score: Any = np.nan,
    return_times: bool = False,
    params: dict[str, Any] | None = None,
) -> tuple[np.ndarray, ...]:
    """The sizes, then the training and the test scores as [sizes, folds], then with `return_times` the two times.

    Without `shuffle`, a size takes the first rows of each fold, which is wrong for a table that is sorted by class.

    >>> sizes, train, test = learning_curve(SVC(), X, y, shuffle=True, random_state=0)
    """
    if exploit_incremental_learning or _routes_metadata():
        return tuple(model_selection.learning_curve(**locals()))
    experiment = set_up(estimator, X, y, single_scoring(scoring), params, error_score)
    first, folds = _peek(folds_of(experiment, cv, groups))
    sizes = _translate_train_sizes(train_sizes, len(first[0].train)) if first else ()
    if shuffle:
        random = check_random_state(random_state)
        folds = (Fold(random.permutation(fold.train), fold.test) for fold in folds)
    results = Runner(experiment, n_jobs, verbose, pre_dispatch).over_sizes(folds, lambda _: sizes)
    results.complain(error_score)
    times = [results.times(name) for name in ("fit_time", "score_time") if return_times]
    return np.asarray(sizes), *(results.scores(side, "score", error_score) for side in ("train", "test")), *times


def set_up(estimator: Any, X: Any, y: Any, scoring: Any, params: Any = None, error_score: Any = np.nan) -> Experiment:
    if isinstance(estimator, type) or not hasattr(estimator, "fit"):
        raise InputError(f"estimator must be an instance with a fit method, such as SVC(). Got {estimator!r}.")
    if not (isinstance(error_score, Real) or error_score == "raise"):
        raise InputError(f"error_score must be a number or 'raise'. Got {error_score!r}.")
    if isinstance(X, Table) and not isinstance(estimator, Estimator):
        X = X.to_pandas() if X.named and find_spec("pandas") else np.asarray(X)
    X, y = indexable(X, y)
    truth = Truth.of(y, is_classifier(estimator)) if y is not None and np.asarray(y[:1]).ndim == 1 else None
    scores = scores_for(estimator, scoring, truth)
    return Experiment(estimator, X, y, truth, scores, params or {}, raises=error_score == "raise")


def folds_of(experiment: Experiment, cv: Any, groups: Any) -> Iterator[Fold]:
    """A number of folds is stratified for a classifier, and keeps any groups whole."""
    y, truth, classify = experiment.y, experiment.truth, is_classifier(experiment.estimator)
    if cv is None or isinstance(cv, Integral):
        y = truth.codes if truth and classify else y
        if groups is not None:
            cv = (StratifiedGroupKFold if truth and classify else GroupKFold)(5 if cv is None else cv)
    splits = check_cv(cv, y, classifier=classify).split(*indexable(experiment.X, y, groups))
    with warnings.catch_warnings():  # A class that is too rare is named later, if it matters.
        warnings.filterwarnings("ignore", "The least populated class")
        _, splits = _peek(iter(splits))
    return (Fold(_positions(train), _positions(test)) for train, test in splits)


def check_parameter(estimator: Any, name: str, values: Sized) -> None:
    if name not in estimator.get_params():
        raise unknown_name("parameter", name, estimator.get_params())
    if not len(values):
        raise InputError(f"param_range is empty. Give the values of {name} to try.")


def _positions(rows: Any) -> np.ndarray:
    rows = np.asarray(rows)
    return np.flatnonzero(rows) if rows.dtype == bool else rows


def _peek(items: Iterator[Any]) -> tuple[list[Any], Iterator[Any]]:
    first = list(islice(items, 1))
    return first, chain(first, items)


def single_scoring(scoring: Any) -> Any:
    if isinstance(scoring, list | tuple | set | dict):
        raise InputError("A curve takes one scoring. For several, draw it once for each, or use cross_validate.")
    return scoring


def _routes_metadata() -> bool:
    """Then only scikit-learn knows where each of `params` should go."""
    return bool(get_config()["enable_metadata_routing"])
