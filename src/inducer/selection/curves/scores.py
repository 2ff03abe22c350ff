"""scikit-learn's `scoring` argument as functions of a model's answers, so that the answers may come from a shortcut."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import check_scoring, get_scorer
from sklearn.metrics._scorer import _Scorer
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import _check_response_method

from inducer.estimators.targets import as_vector, encode_labels

PREDICT, PROBABILITY, DECISION = "predict", "predict_proba", "decision_function"
RANKING = "ranking"  # decision values of which only the order matters
Answers = Mapping[str, np.ndarray]  # by method; probabilities have a column for every class of the whole table

_USUAL_SCORES = {ClassifierMixin.score: "accuracy", RegressorMixin.score: "r2"}
_TINY = np.finfo(np.float64).eps


class Truth(NamedTuple):
    """A single target. `classes` and `codes` are empty for a number."""

    y: np.ndarray
    classes: np.ndarray
    codes: np.ndarray

    @classmethod
    def of(cls, y: Any, classify: bool) -> "Truth":
        vector = as_vector(y, len(y), "Cross-validation")
        classes, codes = encode_labels(vector) if classify else (np.empty(0), np.empty(0))
        return cls(vector, classes, codes.astype(np.intp))


class Score(NamedTuple):
    """A function of some rows' positions and a model's answers for them."""

    methods: tuple[str, ...]
    function: Callable[[np.ndarray, Answers], float]
    pooled: bool = False  # Whether it means nothing for one row, so that leave-one-out scores all folds together.


# A scorer that takes the fitted model itself, and may give several scores by name.
Opaque = Callable[..., Any]


def scores_for(estimator: Any, scoring: Any, truth: Truth | None) -> dict[str, Score | Opaque]:
    """By the names that `cross_validate` gives them. Without a single target, every scorer is left as it is."""
    check_scoring(estimator, scoring)
    if isinstance(scoring, list | tuple | set):
        scoring = {name: name for name in scoring}
    wanted = scoring if isinstance(scoring, dict) else {"score": scoring}
    return {name: _score(estimator, given, truth) for name, given in wanted.items()}


def _score(estimator: Any, given: Any, truth: Truth | None) -> Score | Opaque:
    if given is None:
        given = usual_score(estimator)
    scorer = check_scoring(estimator) if given is None else get_scorer(given)
    if truth is None or not isinstance(scorer, _Scorer):
        return scorer
    try:
        method = _check_response_method(estimator, scorer._response_method).__name__
    except AttributeError:  # Some have the method only once they are fitted.
        return scorer
    name = given if isinstance(given, str) else ""
    if method not in (PREDICT, PROBABILITY, DECISION):
        return scorer
    pooled = bool(name) and not (name.startswith("neg_") or name in ("accuracy", "top_k_accuracy"))
    asked = RANKING if method == DECISION and name in ("roc_auc", "average_precision") else method
    if name in _QUICK and bool(len(truth.classes)) == (name in ("accuracy", "neg_log_loss")):
        return Score((asked,), lambda rows, answers: float(_QUICK[name](truth, rows, answers[asked])), pooled)
    echo = _echo(method, truth.classes)
    return Score((asked,), lambda rows, answers: float(scorer(echo, answers[asked], truth.y[rows])), pooled)


def usual_score(estimator: Any) -> str | None:
    """What the estimator's own `score` measures, unless it has changed that."""
    while isinstance(estimator, Pipeline):
        estimator = estimator[-1]
    return _USUAL_SCORES.get(getattr(type(estimator), "score", None))


class _EchoClassifier(ClassifierMixin, BaseEstimator):
    pass


class _EchoRegressor(RegressorMixin, BaseEstimator):
    pass


def _echo(method: str, classes: np.ndarray) -> Any:
    """An estimator that answers with its input, through which a scorer is given answers that are already known."""

    def answer(answers: np.ndarray) -> np.ndarray:
        return answers

    answer.__name__ = method
    echo = _EchoClassifier() if len(classes) else _EchoRegressor()
    echo.__dict__.update({method: answer, "classes_": classes})
    return echo


def _misses(truth: Truth, rows: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return truth.y[rows].astype(np.float64, copy=False) - predicted.reshape(len(rows))


def _mean_miss(power: int, root: float, truth: Truth, rows: np.ndarray, predicted: np.ndarray) -> float:
    return -float(np.mean(np.abs(_misses(truth, rows, predicted)) ** power) ** root)


def _r2(truth: Truth, rows: np.ndarray, predicted: np.ndarray) -> float:
    if len(rows) < 2:
        return np.nan
    missed, spread = np.mean(_misses(truth, rows, predicted) ** 2), np.var(truth.y[rows], dtype=np.float64)
    return float(1 - missed / spread if spread else not missed)


def _log_likelihood(truth: Truth, rows: np.ndarray, shares: np.ndarray) -> float:
    return float(np.log(np.clip(shares[np.arange(len(rows)), truth.codes[rows]], _TINY, 1 - _TINY)).mean())


# scikit-learn's functions spend longer checking their input than a shortcut spends on a whole value.
_QUICK: dict[str, Callable[[Truth, np.ndarray, np.ndarray], Any]] = {
    "accuracy": lambda truth, rows, predicted: np.mean(truth.y[rows] == predicted.reshape(len(rows))),
    "neg_log_loss": _log_likelihood,
    "r2": _r2,
    "neg_mean_squared_error": partial(_mean_miss, 2, 1),
    "neg_root_mean_squared_error": partial(_mean_miss, 2, 0.5),
    "neg_mean_absolute_error": partial(_mean_miss, 1, 1),
}


def ask(model: Any, X: Any, method: str, truth: Truth) -> np.ndarray:
    answers = np.asarray(getattr(model, DECISION if method == RANKING else method)(X))
    return _for_every_class(answers, model.classes_, truth) if method == PROBABILITY else answers


def can_derive(method: str, truth: Truth) -> bool:
    """Whether `derive` can give this kind of answer."""
    return method in (PREDICT, PROBABILITY) or (method == RANKING and len(truth.classes) == 2)


def derive(model: Any, outputs: np.ndarray, method: str, truth: Truth) -> np.ndarray:
    """What `ask` gives, from the `_outputs` of one of our estimators."""
    if method == PREDICT:
        return np.asarray(model._labels(outputs)) if len(truth.classes) else outputs[:, 0]
    shares = _for_every_class(outputs, model.classes_, truth)
    if method == PROBABILITY:
        return shares
    if not shares.all():
        raise FloatingPointError("A chance that is rounded to zero has lost its place in the order.")
    return np.log(shares[:, 1]) - np.log(shares[:, 0])  # A chance near 1 is rounded, but its complement is not.


def _for_every_class(shares: np.ndarray, learned: np.ndarray, truth: Truth) -> np.ndarray:
    if len(learned) >= len(truth.classes):
        return shares
    widened = np.zeros((len(shares), len(truth.classes)))
    widened[:, np.searchsorted(truth.classes, learned)] = shares
    return widened
