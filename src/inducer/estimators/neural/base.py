"""What the two multilayer perceptrons share: training, and the fitted network's attributes."""

import warnings
from functools import cached_property
from types import SimpleNamespace
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from inducer._jit import Floats, Floats2, Singles2
from inducer.algorithms.casts import sums_by
from inducer.algorithms.neural.network import ACTIVATIONS, LayeredNetwork, NetworkInputs, count_weights, random_network
from inducer.algorithms.neural.predict import Predictor
from inducer.algorithms.neural.search import optimise
from inducer.algorithms.neural.training import DIVERGED, STATUSES, UNFINISHED, DescentMemory, Problem, train
from inducer.algorithms.soundness import are_finite
from inducer.description import Cell, Description, Grid
from inducer.errors import InputError
from inducer.estimators.base import Encoded, Incremental, Training
from inducer.estimators.design import Design
from inducer.estimators.neural.inputs import blocks, examples_of, hold_back, learn_inputs
from inducer.estimators.neural.plan import BY_BATCHES, plan_of, search_of, settle

_MOST_WEIGHTS = 100_000_000
_ROWS_AT_ONCE = 1024  # of a sparse matrix, for a model that learned from an array


class MultilayerPerceptron(Incremental):
    _takes_sparse = True
    _text_weighting = "tfidf"
    _weights_count_rows = False

    solver: str
    scale: bool
    warm_start: bool
    design_: Design
    inputs_: NetworkInputs
    network_: LayeredNetwork
    memory_: DescentMemory | None
    loss_curve_: list[float]
    validation_loss_: list[float]
    status_: str

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from a table. With `warm_start`, go on from the last fit."""
        if self.warm_start and "network_" in vars(self):
            return self._fit_further(X, y, None, sample_weight, one_epoch=False)
        return super().fit(X, y, sample_weight)

    @property
    def coefs_(self) -> list[Floats2]:
        """[inputs, units] for each layer. The first layer's rows are `input_names_`."""
        return [layer[:-1] for layer in self._in_target_units().layers()]

    @property
    def intercepts_(self) -> list[Floats]:
        return [layer[-1] for layer in self._in_target_units().layers()]

    @property
    def input_names_(self) -> list[str]:
        self._require_fitted()
        inputs, design = self.inputs_, self.design_
        names = design.names(self.schema_)
        cuts = design.centre[inputs.source] + inputs.centre * design.scale[inputs.source]
        n_own = len(np.unique(inputs.source))
        steps = [f"{names[at]} above {cut:.6g}" for at, cut in zip(inputs.source[n_own:], cuts[n_own:], strict=True)]
        return [names[at] for at in (*inputs.passed, *inputs.source[:n_own])] + steps

    @property
    def n_layers_(self) -> int:
        return len(self.network_.sizes)

    @property
    def n_outputs_(self) -> int:
        return int(self.network_.sizes[-1])

    @property
    def out_activation_(self) -> str:
        return ("identity", "logistic", "softmax")[self.network_.loss]

    @property
    def n_iter_(self) -> int:
        return len(self.loss_curve_)

    @property
    def loss_(self) -> float:
        return self.loss_curve_[-1] if self.loss_curve_ else np.inf

    @property
    def best_loss_(self) -> float:
        return min(self.loss_curve_, default=np.inf)

    @property
    def converged_(self) -> bool:
        return self.status_ not in (UNFINISHED, DIVERGED)

    def describe(self) -> Description:
        self._require_fitted()
        facts: dict[str, Cell] = {
            "layers": " - ".join(map(str, self.network_.sizes)),
            "activation": next(name for name, code in ACTIVATIONS.items() if code == self.network_.activation),
            "weights": len(self.network_.weights),
            "solver": self.solver,
            "epochs" if self.solver in BY_BATCHES else "iterations": self.n_iter_,
            "training": self.status_,
        }
        for name, losses in (("training", self.loss_curve_), ("validation", self.validation_loss_)):
            facts |= {f"least {name} loss": min(losses)} if losses else {}
        return Description("Multilayer perceptron", facts, [self._weight_grid()])

    def _weight_grid(self, most: int = 15) -> Grid:
        columns = np.concatenate([self.inputs_.passed, self.inputs_.source])
        squares = np.square(self.network_.layers()[0][:-1], dtype=np.float64).sum(axis=1)
        shares = self._by_column(sums_by(self.design_.feature[columns], squares, self.schema_.n_features))
        rows = [[self.schema_.columns[at].name, float(shares[at])] for at in np.argsort(-shares, kind="stable")[:most]]
        return Grid("Weights into the first layer", ["column", "share of their squares"], rows)

    def _output_layer(self) -> tuple[int, int]:
        """Its size and its loss."""
        raise NotImplementedError

    def _learn_targets(self, data: Training, more_to_come: bool) -> Floats:
        """Keep what `_network_targets` needs, and return the outputs of the best constant."""
        raise NotImplementedError

    def _network_targets(self, data: Training) -> Singles2:
        return data.targets.astype(np.float32)[:, None]

    def _loss_unit(self) -> float:
        return 1.0

    def _in_target_units(self) -> LayeredNetwork:
        self._require_fitted()
        return self.network_._replace(weights=self.network_.weights.astype(np.float64))

    def _fit(self, data: Training) -> None:
        chosen = settle(self, len(data.X), self.schema_.n_features, self.warm_start)
        self._start(data, chosen, more_to_come=False)
        self._train(data, chosen, resumable=self.warm_start)
        self._warn(chosen)

    def _update(self, data: Training, first: bool, one_epoch: bool = True) -> None:
        chosen = settle(self, len(data.X), self.schema_.n_features, True)
        if one_epoch and (self.solver not in BY_BATCHES or chosen.early_stopping or chosen.learning_rate == "cosine"):
            raise InputError("partial_fit needs solver 'adam' or 'sgd', without early_stopping or the cosine schedule.")
        chosen.max_iter = 1 if one_epoch else chosen.max_iter
        if first:
            self._start(data, chosen, more_to_come=True)
        self._train(data, chosen, resumable=True)
        if not one_epoch or self.status_ == DIVERGED:
            self._warn(chosen)

    def _start(self, data: Training, chosen: SimpleNamespace, more_to_come: bool) -> None:
        design = Design.learn(data, self.schema_, scale=self.scale, takes_sparse=True, n_threads=self._n_threads)
        self.design_, self.inputs_ = learn_inputs(design, data, int(chosen.n_bins), more_to_come)
        constant, (n_outputs, loss) = self._learn_targets(data, more_to_come), self._output_layer()
        sizes = [self.inputs_.width, *chosen.hidden_layer_sizes, n_outputs]
        if (count := count_weights(sizes)) > _MOST_WEIGHTS:
            raise InputError(
                f"Layers of {sizes} need {count:,} weights; the limit is {_MOST_WEIGHTS:,}. Lower hidden_layer_sizes."
            )
        random = np.random.default_rng(self._seeds(2)[0])
        self.network_ = random_network(sizes, ACTIVATIONS[chosen.activation], loss, random)
        self.network_.layers()[-1][-1] = constant
        self.loss_curve_, self.validation_loss_, self.memory_ = [], [], None

    def _train(self, data: Training, chosen: SimpleNamespace, resumable: bool) -> None:
        examples = examples_of(self.design_, self.inputs_, data, self._network_targets(data), self._n_threads)
        seed, held = int(self._seeds(2)[1]), np.zeros(len(data.X), bool)
        if chosen.early_stopping:
            held = hold_back(data, chosen.validation_fraction, seed)
        problem = Problem(self.network_, self.inputs_, examples, held, seed, self._n_threads)
        if self.solver in BY_BATCHES:
            outcome = train(problem, plan_of(chosen), self.memory_)
        else:
            outcome = optimise(problem, search_of(chosen))
        self.network_, self.status_ = self.network_._replace(weights=outcome.weights), outcome.status
        self.memory_ = outcome.memory if resumable else None
        self.loss_curve_ = self.loss_curve_ + (outcome.losses * self._loss_unit()).tolist()
        self.validation_loss_ = self.validation_loss_ + (outcome.validation_losses * self._loss_unit()).tolist()
        _ = self._predictor  # made now, since scikit-learn forbids predict to add an attribute

    def _warn(self, chosen: SimpleNamespace) -> None:
        if self.status_ == DIVERGED:
            message = (
                f"Training diverged after {self.n_iter_} epochs, and the best weights before that are kept. Lower "
                f"learning_rate_init from {chosen.learning_rate_init:g}{'' if self.scale else ', or set scale=True'}."
            )
        elif self.status_ == UNFINISHED:
            message = f"Training did not converge within max_iter={chosen.max_iter}. Raise it for a closer fit."
        else:
            return
        warnings.warn(message, ConvergenceWarning, stacklevel=5)

    @cached_property
    def _reads_rows_as_they_are(self) -> bool:
        return self.design_.is_plain and not self.design_.sparse

    @cached_property
    def _predictor(self) -> Predictor:
        """It takes a plain table in the user's units, which spares a copy, and any other from `blocks`."""
        inputs, design, at = self.inputs_, self.design_, self.inputs_.source
        if self._reads_rows_as_they_are:
            centre = design.centre[at] + inputs.centre * design.scale[at]
            inputs = inputs._replace(centre=centre, factor=inputs.factor / design.scale[at])
        inputs = inputs._replace(source=np.unique(at, return_inverse=True)[1].astype(np.int32))
        return Predictor(self._in_target_units(), inputs, design.mean[at])

    def _outputs(self, X: Encoded) -> Floats2:
        if not self._reads_rows_as_they_are:
            return self._predictor(*blocks(self.design_, self.inputs_, X, np.float64, self._n_threads), self.n_jobs)
        if isinstance(X, np.ndarray):
            return self._predictor(X, None, self.n_jobs)
        parts = (
            [X] if len(X) <= _ROWS_AT_ONCE else (X[at : at + _ROWS_AT_ONCE] for at in range(0, len(X), _ROWS_AT_ONCE))
        )
        return np.concatenate([self._outputs(part.toarray()) for part in parts])

    def _is_sound(self) -> bool:
        design, inputs, network, memory = self.design_, self.inputs_, self.network_, self.memory_
        return (
            (type(design), type(inputs), type(network)) == (Design, NetworkInputs, LayeredNetwork)
            and design.is_sound(self.schema_)
            and inputs.suit(design.width, design.sparse)
            and network.is_sound()
            and (network.sizes[0], network.sizes[-1], network.loss) == (inputs.width, *self._output_layer())
            and (memory is None or _suits(memory, len(network.weights)))
            and all(type(loss) is float for loss in self.loss_curve_ + self.validation_loss_)
            and self.status_ in STATUSES
        )


def _suits(memory: Any, n_weights: int) -> bool:
    if not (isinstance(memory, DescentMemory) and are_finite(memory.moments, (2, n_weights), np.float32)):
        return False
    return type(memory.steps) is int and 0 <= memory.steps < 2**52
