"""Cross-validating the candidates and ranking them."""

import math
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba.core.event import install_timer

from inducer.errors import InputError
from inducer.selection.candidates import Candidate
from inducer.selection.dataset import Dataset, predict_prior, predict_with
from inducer.selection.metrics import Metric, Outcome
from inducer.selection.splits import Fold

Progress = Callable[[str, int, int], None]  # What is being fitted, fits done, fits in all.


@dataclass(frozen=True)
class Entry:
    learner: str
    params: dict[str, Any]
    score: float
    std_error: float
    seconds: float


@dataclass(frozen=True)
class Failure:
    learner: str
    params: dict[str, Any]
    reason: str


@dataclass(frozen=True)
class Search:
    leaderboard: list[Entry]  # Best first; of equals, the earlier in the catalog.
    failed: list[Failure]
    winner: Candidate
    folds: list[Fold]
    outcome: Outcome  # The winner's out-of-fold predictions.


def search(candidates: list[Candidate], data: Dataset, folds: list[Fold], metric: Metric, progress: Progress) -> Search:
    """Candidates run one after another, since each uses every core."""
    entries, failed, best = [], [], None
    n_fits = len(candidates) * len(folds) + 1  # The caller fits the winner once more.
    for position, candidate in enumerate(candidates):
        report = _reporter(progress, candidate.learner, position * len(folds), n_fits)
        try:
            entry, outcome = _cross_validate(candidate, data, folds, metric, report)
        except Exception as error:  # One learner's trouble must not cost the user the others' results.
            failed.append(Failure(candidate.learner, candidate.params, _reason(error)))
            continue
        entries.append(entry)
        if best is None or metric.loss(entry.score) < best[0]:
            best = metric.loss(entry.score), candidate, outcome
    if best is None:
        raise InputError(f"No learner could be fitted. The first, {failed[0].learner}, said: {failed[0].reason}")
    progress(best[1].learner, n_fits - 1, n_fits)
    return Search(sorted(entries, key=lambda entry: metric.loss(entry.score)), failed, best[1], folds, best[2])


def _reporter(progress: Progress, learner: str, before: int, total: int) -> Callable[[int], None]:
    return lambda fold: progress(learner, before + fold, total)


def _reason(error: Exception) -> str:
    return str(error) if isinstance(error, ValueError) else f"{type(error).__name__}: {error}"


def _cross_validate(
    candidate: Candidate, data: Dataset, folds: list[Fold], metric: Metric, report: Callable[[int], None]
) -> tuple[Entry, Outcome]:
    """The folds' predictions are pooled and scored together: a fold of a few rows has no R² or AUC of its own."""
    start = time.perf_counter()
    parts = []
    compiling: list[float] = []  # Paid once, by whichever learner comes first, so it is not that learner's time.
    with install_timer("numba:compiler_lock", compiling.append):
        for number, fold in enumerate(folds):
            report(number)
            parts.append(_fit_and_predict(candidate, data.take(fold.train), data.take(fold.test)))
    seconds = time.perf_counter() - start - sum(compiling)
    predicted, probabilities = map(np.concatenate, zip(*parts, strict=True))
    outcome = data.take(np.concatenate([fold.test for fold in folds])).outcome(predicted, probabilities, len(data))
    score = metric.score(outcome)
    if not math.isfinite(score):
        raise InputError(f"{metric.title} is undefined on these rows. Choose another --metric.")
    std_error = _std_error(outcome, folds, metric)
    return Entry(candidate.learner, candidate.params, score, std_error, round(seconds, 3)), outcome


def _fit_and_predict(candidate: Candidate, train: Dataset, test: Dataset) -> tuple[np.ndarray, np.ndarray]:
    if train.target.classes and np.all(train.y == train.y[0]):  # The other class's only row is in this test fold.
        return predict_prior(train.prior(), train.target, len(test))
    with warnings.catch_warnings(action="ignore"):  # The winner repeats any that matter when it is fitted.
        return predict_with(train.fit(candidate.estimator), train.target, test.X)


def _std_error(outcome: Outcome, folds: list[Fold], metric: Metric) -> float:
    """The jackknife over folds: for a mean, the usual standard error of the folds' scores, but defined for any."""
    fold_of_row = np.repeat(np.arange(len(folds)), [len(fold.test) for fold in folds])
    scores = np.array([metric.score(outcome.take(fold_of_row != k)) for k in range(len(folds)) if len(folds) > 1])
    scores = scores[np.isfinite(scores)]
    return math.sqrt((len(scores) - 1) * scores.var()) if len(scores) else 0.0
