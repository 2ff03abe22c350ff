"""Fitting and scoring an estimator on one fold: once, or for many values of a parameter with the work shared."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing, get_tags
from sklearn.utils.validation import _check_method_params

from inducer._clock import working_time
from inducer.errors import InputError
from inducer.estimators.base import Training, table_to_learn
from inducer.estimators.members import is_ours
from inducer.estimators.svm.base import SupportVectors
from inducer.estimators.sweeping import altered
from inducer.selection.curves.scores import Answers, Opaque, Score, Truth, ask, can_derive, derive
from inducer.selection.splits import Fold


@dataclass
class Scored:
    """One setting on one fold. A score that could not be had is absent, and the reason is given."""

    train: dict[str, float] = field(default_factory=dict)
    test: dict[str, float] = field(default_factory=dict)
    fit_time: float = 0.0
    score_time: float = 0.0
    model: Any = None
    fit_error: str | None = None
    score_errors: list[str] = field(default_factory=list)
    unseen: Sequence[Any] = ()  # The classes that the training rows lack.
    single: tuple[np.ndarray, Answers] | None = None  # A lone test row and its answers, which are scored later.


@dataclass(frozen=True)
class Experiment:
    """An estimator, its data and how to score it."""

    estimator: Any
    X: Any
    y: Any
    truth: Truth | None
    scores: Mapping[str, Score | Opaque]
    fit_params: Mapping[str, Any] = field(default_factory=dict)
    raises: bool = False
    scores_training: bool = True
    keeps_models: bool = False

    @cached_property
    def is_transparent(self) -> bool:
        """Whether the estimator is ours and the scores need only its answers, so that it may run on threads."""
        return is_ours(self.estimator) and all(isinstance(score, Score) for score in self.scores.values())

    def can_sweep(self, name: str, values: Sequence[Any]) -> bool:
        if not (self._can_derive and name in self.estimator._sweeps):
            return False
        try:
            for value in values:
                altered(self.estimator, **{name: value})._check_parameters()
        except InputError:
            return False
        return True

    def refit(self, setting: Mapping[str, Any], fold: Fold) -> Scored:
        model = clone(self.estimator).set_params(**clone(dict(setting), safe=False))
        X, y = self._inputs(fold.train, fold), self._targets(fold.train)
        scored, start = Scored(model=model if self.keeps_models else None), working_time()
        try:
            model.fit(X, *y, **self._fit_params(fold.train))
        except Exception as error:
            scored.fit_error = self._reason(error)
        scored.fit_time = working_time() - start
        if scored.fit_error is None:
            scored.unseen = self._unseen(model)
            self._score_model(model, self._inputs(fold.test, fold), fold.test, scored, scored.test)
            if self.scores_training:
                self._score_model(model, X, fold.train, scored, scored.train)
        return scored

    def sweep(self, name: str, values: Sequence[Any], fold: Fold) -> list[Scored]:
        try:
            model, data = self._start(fold.train, fold)
            X = model._encode(self._inputs(np.concatenate(fold), fold))
            return [self._score_outputs(model, outputs, fold) for outputs in model._sweep(name, values, data, X)]
        except Exception:  # Refitting finds which of the values is at fault.
            return [self.refit({name: value}, fold) for value in values]

    def sweep_folds(self, values: Sequence[Any], folds: Sequence[Fold]) -> list[list[Scored]] | None:
        """[folds][values] from one cache of kernel rows, or None unless every fold would learn the same kernel."""
        if not (isinstance(self.estimator, SupportVectors) and self.truth is not None) or self.estimator.scale:
            return None
        rows = np.arange(len(self.truth.y))
        try:
            model, data = self._start(rows, Fold(rows, rows))
            numbers = all(column.kind == "number" for column in model.schema_.columns)
            if not (numbers and data.kept.all() and model._shares_kernel(data) and self._hold_every_class(folds)):
                return None
            paths = model._sweep_folds(values, data, [(fold.train, np.concatenate(fold)) for fold in folds])
            pairs = zip(paths, folds, strict=True)
            return [[self._score_outputs(model, outputs, fold) for outputs in path] for path, fold in pairs]
        except Exception:  # Going fold by fold finds the fault.
            return None

    def epochs(self, counts: Sequence[int], fold: Fold) -> list[Scored]:
        """After each of these numbers of passes of an incremental learner of ours over the training rows."""
        model, data = self._start(fold.train, fold)
        X = model._encode(self._inputs(np.concatenate(fold), fold))

        def snapshots() -> Iterator[Any]:
            for epoch in range(max(counts)):
                model._update(data, not epoch)
                if epoch + 1 in counts:
                    yield altered(model)

        return [self._score_outputs(model, snapshot._outputs(X), fold) for snapshot in snapshots()]

    def score(self, rows: np.ndarray, answers: Answers, scored: Scored, pooled: bool | None = None) -> dict[str, float]:
        """The scores that need only answers: all, or those that are or are not `pooled`."""
        found = {}
        for name, score in self.scores.items():
            if isinstance(score, Score) and pooled in (None, score.pooled):
                try:
                    found[name] = score.function(rows, answers)
                except Exception as error:
                    scored.score_errors.append(self._reason(error))
        return found

    @cached_property
    def _methods(self) -> set[str]:
        return {method for score in self.scores.values() if isinstance(score, Score) for method in score.methods}

    @cached_property
    def _can_derive(self) -> bool:
        if not (self.is_transparent and self.truth is not None and self.fit_params.keys() <= {"sample_weight"}):
            return False
        return all(can_derive(method, self.truth) for method in self._methods)

    @cached_property
    def _is_pairwise(self) -> bool:
        if not get_tags(self.estimator).input_tags.pairwise:
            return False
        if np.shape(self.X)[:1] != np.shape(self.X)[1:]:
            raise InputError(f"X should be a square kernel matrix, but its shape is {np.shape(self.X)}.")
        return True

    def _inputs(self, rows: np.ndarray, fold: Fold) -> Any:
        """Rows in the user's own form, so that even the kinds of the columns are decided within the fold."""
        X = _safe_indexing(self.X, rows)
        return _safe_indexing(X, fold.train, axis=1) if self._is_pairwise else X

    def _targets(self, rows: np.ndarray) -> tuple[Any, ...]:
        return () if self.y is None else (_safe_indexing(self.y, rows),)

    def _fit_params(self, rows: np.ndarray) -> dict[str, Any]:
        return dict(_check_method_params(self.X, self.fit_params, rows)) if self.fit_params else {}

    def _start(self, rows: np.ndarray, fold: Fold) -> tuple[Any, Training]:
        """A model that has learned its schema from these rows and nothing more, and the rows as it sees them."""
        model = clone(self.estimator)
        table = table_to_learn(self._inputs(rows, fold), model._takes_sparse_matrices)
        return model, model._training(table, *self._targets(rows), self._fit_params(rows).get("sample_weight"))

    def _score_outputs(self, model: Any, outputs: np.ndarray, fold: Fold) -> Scored:
        """`outputs` are for the training rows and then the test rows."""
        assert self.truth is not None
        answers = {method: derive(model, outputs, method, self.truth) for method in self._methods}
        scored, cut = Scored(unseen=self._unseen(model)), len(fold.train)
        self._record(fold.train, {method: one[:cut] for method, one in answers.items()}, scored, scored.train)
        self._record(fold.test, {method: one[cut:] for method, one in answers.items()}, scored, scored.test)
        return scored

    def _score_model(self, model: Any, X: Any, rows: np.ndarray, scored: Scored, side: dict[str, float]) -> None:
        start = working_time()
        for name, scorer in self.scores.items():
            if not isinstance(scorer, Score):
                try:
                    found = scorer(model, X, *self._targets(rows))
                except Exception as error:
                    scored.score_errors.append(self._reason(error))
                else:
                    side |= _named_numbers(name, found)
        try:
            answers = {method: ask(model, X, method, self.truth) for method in self._methods} if self.truth else {}
        except Exception as error:
            scored.score_errors.append(self._reason(error))
            return
        if side is scored.test:
            scored.score_time = working_time() - start
        self._record(rows, answers, scored, side)

    def _record(self, rows: np.ndarray, answers: Answers, scored: Scored, side: dict[str, float]) -> None:
        if side is scored.test and len(rows) == 1:
            scored.single = rows, {method: one.copy() for method, one in answers.items()}
        else:
            side |= self.score(rows, answers, scored)

    def _unseen(self, model: Any) -> Sequence[Any]:
        if self.truth is None or len(getattr(model, "classes_", self.truth.classes)) >= len(self.truth.classes):
            return ()
        return list(np.setdiff1d(self.truth.classes, model.classes_).tolist())

    def _hold_every_class(self, folds: Sequence[Fold]) -> bool:
        assert self.truth is not None
        codes, count = self.truth.codes, len(self.truth.classes)
        return not count or all(np.bincount(codes[fold.train], minlength=count).all() for fold in folds)

    def _reason(self, error: Exception) -> str:
        if self.raises:
            raise error
        return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


def _named_numbers(name: str, found: Any) -> dict[str, float]:
    numbers = found if isinstance(found, dict) else {name: found}
    for number in numbers.values():
        if not isinstance(number.item() if getattr(number, "size", 0) == 1 else number, Real):
            raise InputError(f"scoring must return a number, or a dictionary of them, but gave {number!r}.")
    return {name: float(np.ravel(number)[0]) for name, number in numbers.items()}
