"""Columns that give the answer away, and tables that hold no answer at all."""

import math
import warnings
from dataclasses import replace

import numpy as np

from inducer.catalog import CATALOG
from inducer.selection.candidates import Candidate
from inducer.selection.dataset import Dataset
from inducer.selection.findings import Finding
from inducer.selection.metrics import METRICS, Metric, Outcome
from inducer.selection.splits import Fold
from inducer.selection.trials import Trial, join_trials, run_trial
from inducer.table.wording import listed, quoted

# Shares of the baseline's squared error that one column leaves. For classes 0.15 is about 96% right.
_NEXT_TO_NONE = 0.01
_LITTLE = {"classification": 0.15, "regression": 0.03}
_GAP = 4  # How many times as much the other columns together must leave.
_FEWEST_ROWS, _MOST_ROWS, _MOST_ROWS_WITHOUT = 40, 3000, 20_000
# Standard errors: one chance in a hundred, times root 2 because each pair of rows helps to predict each other.
_CERTAIN = 3.3


def leaks(
    train: Dataset, folds: list[Fold], best: Candidate, metric: Metric, rng: np.random.Generator
) -> list[Finding]:
    """A suspect is named and kept, since only the user knows whether it is there when a prediction is wanted."""
    names = [name for name, kind in train.X.kinds.items() if kind not in ("id", "constant")]
    if len(names) < 2 or len(train) < _FEWEST_ROWS:
        return []
    few, task = _thinned(folds, _MOST_ROWS, 500, rng), train.target.task
    leaves = max(16, 4 * len(train.target.classes)) if train.target.classes else 64
    tree = Candidate("tree", {}, CATALOG["tree"].estimators[task](max_leaf_nodes=leaves, n_jobs=1, random_state=0))
    left = {name: _unexplained(_cross_validated(replace(train, X=train.X[[name]]), tree, few)) for name in names}
    blanks = [name for name in names if _blanks_tell(train, name)]
    strongest = min(names, key=left.__getitem__)
    suspects = [name for name in names if name in blanks or left[name] <= 3 * _NEXT_TO_NONE]
    suspects = suspects or [strongest] * (left[strongest] <= _LITTLE[task])
    if not suspects:
        return []
    without = None
    if names != suspects:
        rest = replace(train, X=train.X.drop(*suspects))
        without = _cross_validated(rest, best, _thinned(folds, _MOST_ROWS_WITHOUT, 5000, rng))
    if not (blanks or left[strongest] <= max(_NEXT_TO_NONE, (_unexplained(without) if without else 0) / _GAP)):
        return []
    return [_finding(train, suspects, blanks, best, without, metric)]


def no_signal(outcome: Outcome, units: np.ndarray) -> list[Finding]:
    """Whether out-of-fold answers go with the truth at all. Covariance shows that even for uncalibrated ones."""
    answers, truth = (part - np.average(part, 0, outcome.weights) for part in _answers_and_truth(outcome))
    agreement = np.bincount(units, outcome.weights * (answers * truth).sum(axis=1))
    spread = math.sqrt(np.sum((agreement - np.bincount(units) * agreement.sum() / len(units)) ** 2))
    if agreement.sum() > _CERTAIN * spread:
        return []
    message = (
        f"In cross-validation, the answers go with '{outcome.target.name}' no more than chance allows. "
        "The columns may say nothing about it, or the rows be too few. Do not rely on this model."
    )
    return [Finding("no_signal", [], message)]


def _finding(
    train: Dataset, suspects: list[str], blanks: list[str], best: Candidate, without: Outcome | None, metric: Metric
) -> Finding:
    several, target = len(suspects) > 1, train.target
    how = "Being blank or not, " if blanks == suspects else "Alone, "
    message = f"{how}{'each of ' * several}{listed(suspects)} all but gives away {quoted(target.name)}."
    scores = {}
    if without is not None:
        plain = METRICS["accuracy" if target.classes else "rmse"]
        scores = {one.name: score for one in (plain, metric) if math.isfinite(score := one.score(without))}
        figure = f"is right on {scores['accuracy']:.1%}" if target.classes else f"has an RMSE of {scores['rmse']:.4g}"
        message += f" Without {'them' if several else 'it'}, {best.learner} {figure} in cross-validation."
    advice = " If that is known only after the outcome, these scores are false: fit again with --ignore."
    return Finding("leak", suspects, message + advice, {"score_without": scores})


def _blanks_tell(train: Dataset, name: str) -> bool:
    """Whether the blank cells, or the filled ones, are nearly all of one of two classes and hold most of it."""
    if len(train.target.classes) != 2:
        return False
    blank = train.X[[name]].series[0].missing()
    counts = np.bincount(2 * blank + train.y, minlength=4).reshape(2, 2)
    sizes, classes = counts.sum(axis=1, keepdims=True), counts.sum(axis=0)
    beyond_chance = counts * np.log(len(train) / np.maximum(classes, 1)) > 15
    pure, most_of_class, not_all_rows = counts >= 0.99 * sizes, 2 * counts >= classes, sizes < 0.95 * len(train)
    return bool((pure & most_of_class & beyond_chance & not_all_rows).any())


def _thinned(folds: list[Fold], most_rows: int, enough_tested: int, rng: np.random.Generator) -> list[Fold]:
    needed = 1 + np.searchsorted(np.cumsum([len(fold.test) for fold in folds]), enough_tested)
    return [fold.thinned(most_rows, rng) for fold in folds[:needed]]


def _cross_validated(data: Dataset, candidate: Candidate, folds: list[Fold]) -> Outcome | None:
    with warnings.catch_warnings(action="ignore"):
        trials = [trial for fold in folds if isinstance(trial := run_trial(data, candidate, fold, False), Trial)]
    if len(trials) < len(folds):
        return None
    outputs = join_trials(data, candidate, folds, trials).outputs
    tested = data.without_inputs().take(np.concatenate([fold.test for fold in folds]))
    if data.target.classes:
        return tested.outcome(outputs.argmax(axis=1), outputs, len(data))
    return tested.outcome(outputs[:, 0], outputs[:, :0], len(data))


def _unexplained(outcome: Outcome | None) -> float:
    if outcome is None:
        return math.inf
    (answers, truth), weights = _answers_and_truth(outcome), outcome.weights
    spread = weights @ ((truth - np.average(truth, 0, weights)) ** 2).sum(axis=1)
    return float(weights @ ((answers - truth) ** 2).sum(axis=1) / spread) if spread > 0 else math.inf


def _answers_and_truth(outcome: Outcome) -> tuple[np.ndarray, np.ndarray]:
    if outcome.target.classes:
        return outcome.probabilities, (outcome.y[:, None] == np.arange(outcome.probabilities.shape[1])).astype(float)
    return outcome.predicted[:, None], outcome.y[:, None]
