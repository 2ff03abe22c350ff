"""The study's curves for one estimator. `cv`, `groups`, `scoring`, `params` and `n_jobs` are as in `cross_validate`."""

import warnings
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.model_selection._validation import _translate_train_sizes

from inducer.errors import InputError
from inducer.plot.canvas import axes_or_new, name_of
from inducer.report.study.figures import draw_curve
from inducer.selection.curves import check_parameter, folds_of, set_up, single_scoring
from inducer.selection.curves.scores import usual_score
from inducer.selection.study.curves import TRAINING, VALIDATION, Bench, Curve, Measure
from inducer.selection.study.ranges import axes_of


def learning_curve(estimator: Any, X: Any, y: Any, *, train_sizes: Any = None, ax: Any = None, **options: Any) -> Any:
    """Training and validation scores against the number of training rows, which are drawn at random.

    >>> plot.learning_curve(SVC(), X, y, cv=10).figure.savefig("svm.png")
    """
    return _draw(_by_rows(estimator, _bench(estimator, X, y, **options), train_sizes)[0], estimator, ax)


def timing_curve(estimator: Any, X: Any, y: Any, *, train_sizes: Any = None, ax: Any = None, **options: Any) -> Any:
    """The seconds to fit, and to predict a test fold, against the number of training rows. Fits run one by one."""
    options.setdefault("n_jobs", 1)
    return _draw(_by_rows(estimator, _bench(estimator, X, y, **options), train_sizes)[1], estimator, ax)


def validation_curve(
    estimator: Any,
    X: Any,
    y: Any,
    param_name: str | None = None,
    param_range: Any = None,
    *,
    ax: Any = None,
    **options: Any,
) -> Any:
    """Training and validation scores against a parameter: by default the learner's main one, over a range to suit.

    >>> plot.validation_curve(KNeighborsClassifier(), X, y, "n_neighbors")
    """
    bench = _bench(estimator, X, y, **options)
    if param_name is not None:
        check_parameter(estimator, param_name, [None] if param_range is None else param_range)
    axis = next((axis for axis in axes_of(estimator) if param_name in (None, axis.name)), None)
    if param_name is not None and param_range is not None:
        curve = bench.validation(estimator, param_name, list(param_range), axis.meaning if axis else "")
    elif axis is not None and param_range is None:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            values = axis.values(bench.setting(estimator))
        curve = bench.validation(estimator, axis.name, values, axis.meaning)
    else:
        raise InputError(
            f"Give both param_name and param_range: there is no usual choice for this {name_of(estimator)}."
        )
    return _draw(curve, estimator, ax)


def loss_curve(estimator: Any, X: Any = None, y: Any = None, *, ax: Any = None, **options: Any) -> Any:
    """Loss by round, epoch or solver step: cross-validated on X and y, or else as a fitted model recorded it."""
    if X is None:
        return _draw(_recorded_losses(estimator), estimator, ax)
    options.setdefault("scoring", "neg_log_loss" if is_classifier(estimator) else "neg_mean_squared_error")
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # Stopping short is the point.
        curve = _bench(estimator, X, y, **options).by_iteration(estimator)
    if curve is None:
        raise InputError(f"This {name_of(estimator)} does not learn by iterations, so it has no loss curve.")
    return _draw(curve, estimator, ax)


def _recorded_losses(model: Any) -> Curve:
    recorded = {TRAINING: getattr(model, "loss_curve_", ()), VALIDATION: getattr(model, "validation_loss_", ())}
    if not (length := max(map(len, recorded.values()))):
        raise InputError(f"This {name_of(model)} has recorded no losses. Give X and y too.")
    lines = {
        name: np.pad(np.array(losses, float), (0, length - len(losses)), constant_values=np.nan)[:, None]
        for name, losses in recorded.items()
        if len(losses)
    }
    first = 1 if TRAINING in lines else 0  # Boosting starts with the loss of its baseline.
    return Curve("loss", "iterations", range(first, first + length), "loss", lines)


def _bench(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = 5,
    groups: Any = None,
    scoring: Any = None,
    params: dict[str, Any] | None = None,
    n_jobs: int | None = None,
    random_state: int | None = 0,
) -> Bench:
    experiment = set_up(estimator, X, y, single_scoring(scoring), params)
    if isinstance(cv, Integral) and groups is None:
        cv = (StratifiedKFold if is_classifier(estimator) else KFold)(cv, shuffle=True, random_state=random_state)
    name = usual_score(estimator) if scoring is None else scoring
    name = name if isinstance(name, str) else "score"
    is_error = name.startswith("neg_")
    title = {"r2": "R²", "roc_auc": "ROC AUC"}.get(name) or name.removeprefix("neg_").replace("_", " ")
    measure = Measure(title, experiment.scores["score"], not is_error, -1 if is_error else 1)
    return Bench(experiment, list(folds_of(experiment, cv, groups)), measure, n_jobs, random_state)


def _by_rows(estimator: Any, bench: Bench, train_sizes: Any) -> tuple[Curve, Curve]:
    n_rows = len(bench.folds[0].train)
    shares = None if train_sizes is None else _translate_train_sizes(train_sizes, n_rows) / n_rows
    return bench.learning(estimator, shares)


def _draw(curve: Curve, estimator: Any, ax: Any) -> Any:
    return draw_curve(axes_or_new(ax), curve, name_of(estimator))
