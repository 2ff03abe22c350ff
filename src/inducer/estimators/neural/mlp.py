"""Multilayer perceptrons."""

from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn.utils._param_validation import Interval, Options

from inducer._jit import Floats, Floats2, Singles2
from inducer.algorithms.casts import sums_by
from inducer.algorithms.neural.network import ACTIVATIONS, BINARY, SOFTMAX, SQUARED, LayeredNetwork
from inducer.algorithms.soundness import are_finite
from inducer.errors import InputError
from inducer.estimators.base import Classifier, Regressor, Training
from inducer.estimators.growth import CLASS_WEIGHT_CONSTRAINTS
from inducer.estimators.neural.base import MultilayerPerceptron
from inducer.estimators.neural.plan import BY_BATCHES, BY_CHANCE
from inducer.estimators.parameters import COMMON_CONSTRAINTS, StrOptions, at_least, between

_AUTO = StrOptions({"auto"})
_CONSTRAINTS: dict[str, list[Any]] = {
    **COMMON_CONSTRAINTS,
    "hidden_layer_sizes": ["array-like", at_least(1), _AUTO],
    "activation": [StrOptions({*ACTIVATIONS, "auto"})],
    "solver": [StrOptions({*BY_BATCHES, "lbfgs", *BY_CHANCE})],
    "alpha": [between(0, 1e20, "left")],
    "weight_decay": [between(0, None, "left"), _AUTO],
    "dropout": [between(0, 1, "left"), _AUTO],
    "batch_size": [at_least(1), _AUTO],
    "learning_rate": [StrOptions({"constant", "invscaling", "adaptive", "cosine", "auto"})],
    "learning_rate_init": [between(0, None, "neither"), _AUTO],
    "power_t": [between(0, 10, "both")],
    "max_iter": [at_least(1), _AUTO],
    "shuffle": ["boolean"],
    "tol": [between(0, None, "left")],
    "momentum": [between(0, 1, "both")],
    "nesterovs_momentum": ["boolean"],
    "beta_1": [between(0, 1, "left")],
    "beta_2": [between(0, 1, "left"), _AUTO],
    "epsilon": [between(0, None, "neither")],
    "early_stopping": ["boolean", _AUTO],
    "validation_fraction": [between(0, 1, "neither")],
    "n_iter_no_change": [at_least(1), Options(float, {np.inf}), _AUTO],
    "n_restarts": [at_least(0)],
    "temperature": [between(0, None, "left")],
    "population_size": [at_least(2)],
    "scale": ["boolean"],
    "n_bins": [Interval(Integral, 0, 256, closed="both"), _AUTO],
    "warm_start": ["boolean"],
}


class MLPClassifier(Classifier, MultilayerPerceptron):
    """A neural network trained on the log loss, with categories, text and missing values as they come.

    The "auto" settings are sized to the table. Given both `hidden_layer_sizes` and `max_iter`, they are the usual ones
    instead: ReLU, batches of 200, a constant rate of 0.001, no dropout and no early stopping. `solver` is "adam",
    "sgd", "lbfgs", or one that needs no gradient: "hill_climbing", "annealing" or "genetic".

    >>> model = MLPClassifier().fit(table.drop("churn"), table["churn"])
    >>> model.loss_curve_, model.validation_loss_, model.predict_proba(new_rows)
    """

    _parameter_constraints: ClassVar = _CONSTRAINTS | CLASS_WEIGHT_CONSTRAINTS

    def __init__(
        self,
        hidden_layer_sizes: Any = "auto",
        activation: str = "auto",
        *,
        solver: str = "adam",
        alpha: float = 1e-4,
        weight_decay: float | str = "auto",
        dropout: float | str = "auto",
        batch_size: int | str = "auto",
        learning_rate: str = "auto",
        learning_rate_init: float | str = "auto",
        power_t: float = 0.5,
        max_iter: int | str = "auto",
        shuffle: bool = True,
        tol: float = 1e-4,
        momentum: float = 0.9,
        nesterovs_momentum: bool = True,
        beta_1: float = 0.9,
        beta_2: float | str = "auto",
        epsilon: float = 1e-8,
        early_stopping: bool | str = "auto",
        validation_fraction: float = 0.15,
        n_iter_no_change: int | str = "auto",
        n_restarts: int = 0,
        temperature: float = 0.01,
        population_size: int = 50,
        scale: bool = True,
        n_bins: int | str = "auto",
        warm_start: bool = False,
        class_weight: dict[Any, float] | str | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self._keep_parameters(locals())

    def _output_layer(self) -> tuple[int, int]:
        return (1, BINARY) if len(self.classes_) == 2 else (len(self.classes_), SOFTMAX)

    def _learn_targets(self, data: Training, more_to_come: bool) -> Floats:
        totals = sums_by(data.targets.astype(np.intp), data.weights / data.weights.mean(), data.n_classes)
        scores = np.log(totals + 1)
        return np.diff(scores) if data.n_classes == 2 else scores - scores.mean()


class MLPRegressor(Regressor, MultilayerPerceptron):
    """A neural network trained on half the squared error of one or several standardised targets.

    See `MLPClassifier` for the settings.
    """

    _parameter_constraints: ClassVar = _CONSTRAINTS
    _takes_several_targets = True
    target_centre_: Floats
    target_scale_: Floats

    def __init__(
        self,
        hidden_layer_sizes: Any = "auto",
        activation: str = "auto",
        *,
        solver: str = "adam",
        alpha: float = 1e-4,
        weight_decay: float | str = "auto",
        dropout: float | str = "auto",
        batch_size: int | str = "auto",
        learning_rate: str = "auto",
        learning_rate_init: float | str = "auto",
        power_t: float = 0.5,
        max_iter: int | str = "auto",
        shuffle: bool = True,
        tol: float = 1e-4,
        momentum: float = 0.9,
        nesterovs_momentum: bool = True,
        beta_1: float = 0.9,
        beta_2: float | str = "auto",
        epsilon: float = 1e-8,
        early_stopping: bool | str = "auto",
        validation_fraction: float = 0.15,
        n_iter_no_change: int | str = "auto",
        n_restarts: int = 0,
        temperature: float = 0.01,
        population_size: int = 50,
        scale: bool = True,
        n_bins: int | str = "auto",
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self._keep_parameters(locals())

    def _labels(self, outputs: Floats2) -> Floats:
        return outputs[:, 0] if outputs.shape[1] == 1 else outputs

    def _output_layer(self) -> tuple[int, int]:
        return len(self.target_scale_), SQUARED

    def _learn_targets(self, data: Training, more_to_come: bool) -> Floats:
        """A constant target has scale 0, and so is predicted exactly, unless later batches may vary."""
        targets = data.targets.reshape(len(data.targets), -1)
        self.target_centre_ = targets[0] + np.average(targets - targets[0], 0, data.weights)
        spread = np.sqrt(np.average((targets - self.target_centre_) ** 2, 0, data.weights))
        guess = np.where(targets[0] == 0, 1.0, np.abs(targets[0])) * (more_to_come or self.warm_start)
        self.target_scale_ = np.where(spread > 0, spread, guess)
        return np.zeros(len(spread))

    def _network_targets(self, data: Training) -> Singles2:
        targets, scale = data.targets.reshape(len(data.targets), -1), self.target_scale_
        if targets.shape[1] != len(scale):
            raise InputError(f"y has {targets.shape[1]} targets, but the network has learned {len(scale)}.")
        standard = (targets - self.target_centre_) / np.where(scale > 0, scale, 1.0)
        return np.ascontiguousarray(np.clip(standard, -1e15, 1e15), np.float32)

    def _loss_unit(self) -> float:
        return float(self.target_scale_[0] ** 2) if len(self.target_scale_) == 1 else 1.0

    def _in_target_units(self) -> LayeredNetwork:
        network = super()._in_target_units()
        last = network.layers()[-1]
        last *= self.target_scale_
        last[-1] += self.target_centre_
        return network

    def _is_sound(self) -> bool:
        centre, scale = self.target_centre_, self.target_scale_
        whole = are_finite(centre, (None,)) and are_finite(scale, centre.shape)
        return whole and super()._is_sound()
