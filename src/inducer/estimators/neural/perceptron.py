"""The perceptron."""

import warnings
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from inducer._jit import Floats, Floats2, Ints
from inducer.algorithms.casts import sums_by
from inducer.algorithms.compressed import as_array
from inducer.algorithms.neural import perceptron
from inducer.algorithms.neural.perceptron import Course, Schooling, UnitWeights, teach
from inducer.algorithms.neural.rules import DELTA, PERCEPTRON, SIGMOID, Lesson, dense_rows, sparse_rows
from inducer.algorithms.neural.sharpness import sharpness
from inducer.algorithms.soundness import are_counts, are_finite
from inducer.description import Cell, Description
from inducer.estimators.base import Incremental, Training
from inducer.estimators.growth import CLASS_WEIGHT_CONSTRAINTS
from inducer.estimators.linear.model import LinearClassifier, LinearWeights
from inducer.estimators.parameters import COMMON_CONSTRAINTS, StrOptions, at_least, between

_RULES = {"perceptron": PERCEPTRON, "delta": DELTA, "sigmoid": SIGMOID}
_AUTO = StrOptions({"auto"})
_SMALL_CELLS = 20_000
_AMPLE_EPOCHS = 1000  # after which more would seldom separate the classes
_ENDLESS = 1 << 62
_CALIBRATION_SCORES = 8192
_CELLS_AT_ONCE = 1 << 17
_SEPARATED, _SETTLED = "converged: an epoch passed without a mistake", "converged: the error stopped falling"
_SETTLED_WRONG = "converged: the error stopped falling, but mistakes remain"
_STALLED = "did not converge: mistakes remain and progress stopped, so the classes may not be linearly separable"
_AVERAGED = "did not converge: the classes may not be linearly separable, so the weights are averaged"
_TIMED_OUT = "did not converge: mistakes remained in the last epoch, so the classes may not be linearly separable"
_UNFINISHED, _DIVERGED = "did not converge: the error was still changing", "diverged: the last finite weights are kept"


class Perceptron(LinearClassifier, Incremental):
    """A linear threshold unit, or one for each of three or more classes, that learns from one row at a time.

    `rule` is "perceptron" (move only on a mistake), "delta" (descend the squared error of the unthresholded sum) or
    "sigmoid" (descend that of its sigmoid). `average=True` answers with the mean of all the weights passed through,
    which is far steadier where no plane separates the classes. By default a unit does so if it stops making progress.

    >>> model = Perceptron().fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 0, 0, 1])
    >>> model.converged_, model.mistakes_, model.coef_history_
    """

    _parameter_constraints: ClassVar = {
        **COMMON_CONSTRAINTS,
        **CLASS_WEIGHT_CONSTRAINTS,
        "rule": [StrOptions(set(_RULES))],
        "eta0": [between(0, 1e20, "right"), _AUTO],
        "average": ["boolean", _AUTO],
        "fit_intercept": ["boolean"],
        "max_iter": [at_least(1)],
        "tol": [between(0, None, "left"), None, _AUTO],
        "n_iter_no_change": [at_least(1), _AUTO],
        "shuffle": ["boolean"],
        "scale": ["boolean"],
    }
    _learns_design: ClassVar[bool] = True
    rule: str
    eta0: Any
    average: Any
    tol: Any
    n_iter_no_change: Any
    units_: UnitWeights
    mistakes_: Ints
    loss_curve_: Floats
    history_: Any
    status_: str
    rate_: float
    sharpness_: float

    def __init__(
        self,
        *,
        rule: str = "perceptron",
        eta0: float | str = "auto",
        average: bool | str = "auto",
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float | str | None = "auto",
        n_iter_no_change: int | str = "auto",
        shuffle: bool = True,
        scale: bool = True,
        class_weight: dict[Any, float] | str | None = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self._keep_parameters(locals())

    @property
    def converged_(self) -> bool:
        return self.status_ in (_SEPARATED, _SETTLED, _SETTLED_WRONG)

    @property
    def n_iter_(self) -> int:
        return len(self.mistakes_)

    @property
    def coef_history_(self) -> Any:
        """[epochs, units, columns]: the weights after each epoch, averaged only with `average=True`."""
        return self.history_[:, :, :-1] / self.design_.scale

    @property
    def intercept_history_(self) -> Floats2:
        return self.history_[:, :, -1] - self.coef_history_ @ self.design_.centre

    def describe(self) -> Description:
        self._require_fitted()
        facts: dict[str, Cell] = {"rule": self.rule + ", averaged" * self._always_averages, "epochs": self.n_iter_}
        facts |= {"training": self.status_, "mistakes in the last epoch": int(self.mistakes_[-1])}
        headings = list(map(str, self.classes_)) if self._n_scores > 1 else [f"weight for {self.classes_[-1]}"]
        return Description("Perceptron", facts, [self._coefficient_grid(headings)])

    @property
    def _always_averages(self) -> bool:
        return self.average != "auto" and bool(self.average)

    def _fit(self, data: Training) -> None:
        may_average = self.average == self.tol == "auto" and self.rule == "perceptron"
        self._update(data, first=True, epochs=int(self.max_iter), may_average=may_average)
        if self.status_ in (_TIMED_OUT, _UNFINISHED) and self.tol is not None:
            self._warn(f"Raise max_iter from {self.max_iter} to try for longer")
        elif self.status_ == _STALLED and not self._always_averages:
            self._warn("Set average=True for steadier weights, or tol=None to go on")
        elif self.status_ == _AVERAGED and not self._beats_guessing(data):
            self._warn("They do no better than guessing, so try MLPClassifier or more columns")

    def _update(self, data: Training, first: bool, epochs: int = 1, may_average: bool = False) -> None:
        if first:
            self._start(data)
            self.rate_ = self._safe_rate(data) if self.eta0 == "auto" else float(self.eta0)
        has_averaged = self.average == "auto" and bool(self.units_.lag.any())
        lesson = self._lesson(data, first, self._always_averages or may_average or has_averaged)
        positives = list(range(data.n_classes))[-self._n_scores :]
        schooling = teach(lesson, self.units_, positives, self._course(data, epochs), self._n_threads)
        self.status_, units = self._status(schooling), schooling.units
        if may_average:
            is_stalled = self.status_ == _STALLED or (self.status_ == _TIMED_OUT and epochs >= _AMPLE_EPOCHS)
            units = units.averaged_except(schooling.is_separated if is_stalled else [True] * len(positives))
            self.status_ = _AVERAGED if is_stalled else self.status_
        self._keep(units, schooling)
        self.sharpness_ = self._calibrate(data)
        if self.status_ == _DIVERGED:
            self._warn("Lower eta0")

    def _lesson(self, data: Training, first: bool, averaging: bool) -> Lesson:
        design = self.design_
        if design.sparse:
            rows = sparse_rows(design.standardise(data.X))
        else:
            X = data.X if first and design.is_plain else as_array(design.expand(data.X, self._n_threads))
            rows = dense_rows(X, design.centre, design.scale)
        labels, weights = np.ascontiguousarray(data.targets), np.ascontiguousarray(data.weights)
        return Lesson(*rows, labels, weights, _RULES[self.rule], float(self.fit_intercept), averaging)

    def _start(self, data: Training) -> None:
        design = self._learn_design(data)
        # Centring would move the plane off the user's origin.
        self.design_ = design if self.fit_intercept else replace(design, centre=np.zeros(design.width))
        shape = self._n_scores, design.width + 1
        self.units_ = UnitWeights(np.zeros(shape), np.zeros(shape), np.zeros(shape[0], np.int64))
        self.mistakes_, self.loss_curve_, self.history_ = np.empty(0, np.int64), np.empty(0), np.empty((0, *shape))

    def _safe_rate(self, data: Training) -> float:
        """Under the delta rule, no row's step may overshoot its own target."""
        if self.rule == "perceptron":
            return 1.0
        step = len(data.X) if self.design_.sparse else 1 + _CELLS_AT_ONCE // self.design_.width
        blocks = (self.design_.standardise(data.X[at : at + step]) for at in range(0, len(data.X), step))
        lengths = data.weights * (1 + np.concatenate([(block**2).sum(axis=1) for block in blocks]))
        return float(4 / lengths.mean() if self.rule == "sigmoid" else min(0.2 / lengths.mean(), 1 / lengths.max()))

    def _course(self, data: Training, epochs: int) -> Course:
        """The perceptron rule's loss wanders until it drops to zero, so it gets patience wherever that is cheap."""
        by_mistakes, patience = self.rule == "perceptron", self.n_iter_no_change
        if patience == "auto":
            patience = max(5, min(_SMALL_CELLS // len(data.X), 500)) if by_mistakes else 5
        tol = (1e-3 if by_mistakes else 1e-5) if self.tol == "auto" else self.tol
        return Course(
            rate=self.rate_ if self.eta0 == "auto" else float(self.eta0),
            decaying=self.eta0 == "auto" and not by_mistakes,
            epochs=min(epochs, _ENDLESS),
            patience=min(int(patience), _ENDLESS),
            tol=-np.inf if tol is None else float(tol * data.weights.mean()),
            seed=int(self._seeds(1)[0]) if self.shuffle else -1,
            shows_mean=self._always_averages,
        )

    def _keep(self, units: UnitWeights, schooling: Schooling) -> None:
        self.units_, weights = units, units.effective()
        self.linear_ = LinearWeights.from_standardised(self.design_, weights[:, :-1], weights[:, -1])
        if len(self.history_) == len(self.mistakes_) and self.history_.size < perceptron.MOST_HISTORY:
            self.history_ = np.ascontiguousarray(np.concatenate([self.history_, schooling.history]))
        self.mistakes_ = np.concatenate([self.mistakes_, schooling.mistakes])
        self.loss_curve_ = np.concatenate([self.loss_curve_, schooling.losses])

    def _status(self, schooling: Schooling) -> str:
        by_mistakes, has_mistakes = self.rule == "perceptron", schooling.mistakes[-1] > 0
        if perceptron.DIVERGED in schooling.states:
            return _DIVERGED
        if perceptron.LEARNING in schooling.states:
            return _TIMED_OUT if by_mistakes else _UNFINISHED
        if by_mistakes:
            return _STALLED if has_mistakes else _SEPARATED
        return _SETTLED_WRONG if has_mistakes else _SETTLED

    def _calibrate(self, data: Training) -> float:
        """The factor that best turns the sums into log odds."""
        rows = _sample(data)
        scores = self._scores(data.X[rows])
        return sharpness(scores * [0.0, 1.0] if data.n_classes == 2 else scores, data.targets[rows], data.weights[rows])

    def _beats_guessing(self, data: Training) -> bool:
        """Whether the probabilities have a lower log loss than the classes' shares."""
        rows = _sample(data)
        labels, weights = data.targets[rows].astype(np.intp), data.weights[rows]
        chances = self._outputs(data.X[rows])[np.arange(len(labels)), labels]
        shares = sums_by(labels, weights, data.n_classes)[labels] / weights.sum()
        return bool(weights @ np.log(np.maximum(chances, 1e-15) / shares) > 1e-6 * weights.sum())

    def _warn(self, advice: str) -> None:
        warnings.warn(f"The perceptron {self.status_}. {advice}.", ConvergenceWarning, stacklevel=5)

    def _chances(self, scores: Floats2) -> Floats2:
        return super()._chances(scores * self.sharpness_)

    def _is_sound(self) -> bool:
        if not (super()._is_sound() and isinstance(self.units_, UnitWeights)):
            return False
        shape = self._n_scores, self.design_.width + 1
        return (
            are_finite(self.units_.weights, shape)
            and are_finite(self.units_.lag, shape)
            and are_counts(self.units_.n_seen, shape[0])
            and are_counts(self.mistakes_, None)
            and len(self.mistakes_) > 0
            and are_finite(self.loss_curve_, self.mistakes_.shape)
            and are_finite(self.history_, (len(self.history_), *shape))
            and all(type(number) is float and 0 < number < np.inf for number in (self.rate_, self.sharpness_))
            and type(self.status_) is str
        )


def _sample(data: Training) -> slice:
    return slice(None, None, 1 + len(data.X) * data.n_classes // _CALIBRATION_SCORES)
