"""The study's curves as numbers, for any estimator on given folds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from inducer.errors import InputError
from inducer.estimators.base import Incremental
from inducer.estimators.neural.plan import BY_BATCHES
from inducer.estimators.tree import GreedyTree
from inducer.selection.curves.runs import Results, Runner
from inducer.selection.curves.trials import Experiment
from inducer.selection.splits import Fold
from inducer.selection.study.ranges import MEMBERS, Setting, axes_of, counts

TRAINING, VALIDATION = "training", "validation"
FIT, PREDICT = "fit", "predict"
_SHARES = 0.5 ** np.arange(5.0, -1, -1)  # Each size is twice the last.
_FEWEST_ROWS = 8


class Measure(NamedTuple):
    title: str
    score: Any  # As in `Experiment.scores`.
    higher_is_better: bool = True
    sign: int = 1  # scikit-learn negates its errors.


@dataclass(frozen=True)
class Curve:
    """lines[name] is [points, folds], with NaN where a fit or a score failed."""

    kind: Literal["learning", "validation", "loss", "time"]
    x_name: str
    x: Sequence[Any]
    measure: str
    lines: dict[str, np.ndarray]
    higher_is_better: bool = False
    x_meaning: str = ""
    n_tested: int = 0  # The rows that a time to predict is for.

    def mean(self, line: str) -> np.ndarray:
        return np.ma.masked_invalid(self.lines[line]).mean(axis=1).filled(np.nan)

    def spread(self, line: str) -> np.ndarray:
        """The standard deviation across folds."""
        return np.ma.masked_invalid(self.lines[line]).std(axis=1).filled(np.nan)

    @property
    def best(self) -> int:
        """The first point that validates best, of those that failed on the fewest folds."""
        losses = self.mean(VALIDATION) * (-1 if self.higher_is_better else 1)
        return int(np.lexsort((losses.round(12), np.isnan(self.lines[VALIDATION]).sum(axis=1)))[0])


def balanced_order(rows: np.ndarray, classes: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
    """A random order in which any first part has each class in about its share, and a rare class early."""
    rows = rng.permutation(rows)
    if classes is None:
        return rows
    own = classes[rows]
    sizes, ranks = np.bincount(own), np.argsort(np.argsort(own, kind="stable"))
    return rows[np.argsort((ranks - (np.cumsum(sizes) - sizes)[own]) / sizes[own], kind="stable")]


def _steps_as_it_fits(model: Any) -> bool:
    """Whether learning an epoch at a time is like `fit`. A network that tunes itself plans all its epochs at once."""
    if not isinstance(model, Incremental):
        return False
    params = model.get_params(deep=False)
    if "hidden_layer_sizes" not in params:
        return True
    tunes_itself = any(isinstance(params[name], str) for name in ("hidden_layer_sizes", "max_iter"))
    plans = tunes_itself or params["early_stopping"] is True or params["learning_rate"] == "cosine"
    return params["solver"] in BY_BATCHES and not plans


@dataclass(frozen=True)
class Bench:
    """A table, its folds and what to measure. The experiment's own estimator and scores are replaced for each curve."""

    experiment: Experiment
    folds: Sequence[Fold]
    measure: Measure
    n_jobs: int | None = None
    seed: int | None = 0

    def setting(self, model: Any) -> Setting:
        experiment, rows = self.experiment, self.folds[-1].train
        n_classes = len(experiment.truth.classes) if experiment.truth else 0
        return Setting(model, _safe_indexing(experiment.X, rows), _safe_indexing(experiment.y, rows), n_classes)

    def validation(self, model: Any, name: str, values: Sequence[Any], meaning: str = "") -> Curve:
        return self._curve(
            "validation", name, values, self._runner(model).over_values(self.folds, name, values), meaning
        )

    def learning(self, model: Any, shares: Sequence[float] | None = None) -> tuple[Curve, Curve]:
        """The scores and the times against the training rows."""
        shortest, rng = min(len(fold.train) for fold in self.folds), np.random.default_rng(self.seed)
        if shares is None:
            shares = [share for share in _SHARES if share * shortest >= _FEWEST_ROWS or share >= 0.5]
        truth = self.experiment.truth
        classes = truth.codes if truth and len(truth.classes) else None
        folds = [Fold(balanced_order(fold.train, classes, rng), fold.test) for fold in self.folds]

        def sizes(fold: Fold) -> list[int]:
            return [max(round(share * len(fold.train)), 1) for share in shares]

        results = self._runner(model).over_sizes(folds, sizes)
        rows = np.mean(list(map(sizes, folds)), axis=0).round().astype(int).tolist()
        scores = self._curve("learning", "training rows", rows, results)
        fitted = np.where([[cell.fit_error is None for cell in row] for row in results.cells], 1, np.nan)
        tested = round(np.mean([len(fold.test) for fold in folds]))
        times = {FIT: results.times("fit_time") * fitted, PREDICT: results.times("score_time") * fitted}
        return scores, Curve("time", "training rows", rows, "seconds", times, n_tested=tested)

    def by_iteration(self, model: Any) -> Curve | None:
        """The measure as learning goes on, or None for a learner that takes no steps."""
        params, setting = model.get_params(deep=False), self.setting(model)
        if "n_estimators" in params:
            axis = next((axis for axis in axes_of(model) if axis.name == "n_estimators"), MEMBERS)
            given = params["n_estimators"]
            most = max(*axis.values(setting), 1 if given == "auto" else given)
            return self._steps(model, "n_estimators", counts(1, most, 30), axis.meaning)
        if isinstance(model, GreedyTree):
            whole = clone(model).set_params(ccp_alpha=0.0, prune=None)
            most = self.setting(whole).fitted().get_n_leaves()
            return self._steps(whole, "max_leaf_nodes", counts(2, most, 10), "leaves grown, before pruning")
        if "max_iter" not in params:
            return None
        most = int(np.max(getattr(setting.fitted(), "n_iter_", 0), initial=0))
        if most < 2:
            return None
        if not _steps_as_it_fits(model):
            return self._steps(model, "max_iter", counts(1, most, 8), "iterations allowed")
        epochs = sorted(set(np.linspace(1, most, 40).round().astype(int).tolist()))
        return self._curve("loss", "epochs", epochs, self._runner(model).over_epochs(self.folds, epochs))

    def _steps(self, model: Any, name: str, values: Sequence[int], meaning: str) -> Curve:
        return replace(self.validation(model, name, values), kind="loss", x_name=meaning)

    def _runner(self, model: Any) -> Runner:
        return Runner(replace(self.experiment, estimator=model, scores={"score": self.measure.score}), self.n_jobs)

    def _curve(self, kind: Any, name: str, x: Sequence[Any], results: Results, meaning: str = "") -> Curve:
        measure = self.measure
        results.complain(np.nan)
        lines = {TRAINING: results.scores("train") * measure.sign, VALIDATION: results.scores("test") * measure.sign}
        if not np.isfinite(lines[VALIDATION]).any():
            raise InputError(f"The {measure.title} is not defined on any fold. Choose another measure.")
        return Curve(kind, name, x, measure.title, lines, measure.higher_is_better, meaning)
