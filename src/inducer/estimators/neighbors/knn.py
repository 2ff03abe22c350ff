"""k nearest neighbours."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from inducer._jit import Floats, Floats2
from inducer.algorithms.neighbors.found import ENOUGH, TIE, Found, sort_lists
from inducer.algorithms.neighbors.index import Rows
from inducer.algorithms.neighbors.votes import GIVEN, INVERSE, NOBODY, UNIFORM, LeftOut, vote
from inducer.description import Cell
from inducer.errors import InputError
from inducer.estimators.base import Classifier, Encoded, Regressor, Training
from inducer.estimators.neighbors.base import NeighborModel
from inducer.estimators.parameters import StrOptions, at_least

_WHOLE_LIST = np.array([np.inf])
_STRONGEST = 1e150  # an infinite pull, as from 1 / 0, outweighs every other
_OUTPUTS_AT_ONCE = 1 << 18


class _KNeighbors(NeighborModel):
    _takes_sparse = True
    _sweeps = ("n_neighbors",)
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **NeighborModel._parameter_constraints,
        "n_neighbors": [at_least(1), StrOptions({"cv"})],
        "max_neighbors": [at_least(1)],
        "weights": [StrOptions({"uniform", "distance"}), callable, None],
        "leaf_size": [at_least(1)],
    }
    n_neighbors: Any
    max_neighbors: int
    weights: Any

    def __init__(
        self,
        n_neighbors: int | str = 5,
        *,
        weights: Any = "uniform",
        metric: Any = "minkowski",
        p: float = 2,
        metric_params: dict[str, Any] | None = None,
        column_weights: Any = None,
        scale: bool = True,
        max_neighbors: int = 50,
        algorithm: str = "auto",
        leaf_size: int = 30,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self._keep_parameters(locals())

    def _fit(self, data: Training) -> None:
        self._remember(data)
        self.n_neighbors_ = self._count_for(self.n_neighbors)

    def _count_for(self, setting: Any) -> int:
        if setting != "cv":
            return self._checked_count(setting)
        weights = self.rows_.weights
        if weights.sum() < 2 * ENOUGH:
            raise InputError(f"n_neighbors='cv' needs two rows or more (n_samples = {len(weights)}). Give a number.")
        self.n_neighbors_ = int(min(self.max_neighbors, weights.sum() / ENOUGH - 1))
        self.cv_scores_ = self._leave_one_out(np.arange(1.0, self.n_neighbors_ + 1))
        return int(np.argmax(self.cv_scores_ >= self.cv_scores_.max() - (TIE - 1))) + 1

    def _leave_one_out(self, ks: Floats) -> Floats:
        """The score for each k. A heavy row stands for several, of which one is left out."""
        rows, lookup = self.rows_, self._lookup()

        def use(part: Rows, count: int, found: Found) -> Floats:
            targets, weights = rows.targets[part], rows.weights[part]
            outputs = self._vote(found, count, ks, LeftOut(lookup.point_of[part], targets, np.minimum(weights, 1)))
            losses = self._losses(outputs.reshape(count, len(ks), -1), targets[:, None])
            return (weights[:, None] * losses).sum(axis=0)

        X, question = rows.encoded(self.schema_.n_features), lookup.question(ks[-1] + 1)
        losses = self._search(X, question, use, 1 + _OUTPUTS_AT_ONCE // (len(ks) * self._n_outputs))
        return 1 - np.sum(losses, axis=0) / rows.weights.sum() / self._loss_unit()

    def _losses(self, outputs: Any, targets: Floats2) -> Floats2:
        """[rows, ks], from outputs[rows, ks, outputs]."""
        raise NotImplementedError

    def _loss_unit(self) -> float:
        """The mean loss that scores 0."""
        return 1.0

    def _outputs(self, X: Encoded) -> Floats2:
        return self._answer(X, self.n_neighbors_, _WHOLE_LIST)

    def _answer(self, X: Encoded, widest: int, ks: Floats) -> Floats2:
        outputs = np.empty((len(X), len(ks) * self._n_outputs))

        def use(rows: Rows, count: int, found: Found) -> None:
            outputs[rows] = self._vote(found, count, ks, NOBODY)

        self._search(X, self._lookup().question(widest), use)
        return outputs

    def _vote(self, found: Found, count: int, ks: Floats, absent: LeftOut) -> Floats2:
        if ks is not _WHOLE_LIST or callable(self.weights):
            sort_lists(found, count)
        rule = GIVEN if callable(self.weights) else INVERSE if self.weights == "distance" else UNIFORM
        pulls, n_outputs = self._given_pulls(found, count) if rule == GIVEN else found.distances, self._n_outputs
        outputs = np.empty((count, len(ks) * n_outputs))
        vote(found, ks, self._lookup().ballots, rule, pulls, absent, outputs, np.empty((2, n_outputs)))
        return outputs

    def _given_pulls(self, found: Found, count: int) -> Floats:
        pulls = []
        for distances in np.split(found.distances[: found.starts[count]].copy(), found.starts[1:count]):
            given = np.asarray(self.weights(distances[None]), np.float64).ravel()
            if not (given.shape == distances.shape and given.min() >= 0):
                raise InputError("The function given as weights must return a number, not negative, for each distance.")
            pulls.append(np.clip(given, 1 / _STRONGEST, _STRONGEST))  # where all are 0, they count alike
        return np.concatenate(pulls)

    def _sweep(self, name: str, values: Sequence[Any], data: Training, X: Encoded) -> list[Floats2]:
        self._remember(data)
        ks, places = np.unique([self._count_for(value) for value in values], return_inverse=True)
        self.n_neighbors_ = int(ks[-1])
        outputs = self._answer(X, self.n_neighbors_, ks.astype(np.float64)).reshape(len(X), len(ks), -1)
        return [outputs[:, place] for place in places]

    def _facts(self) -> dict[str, Cell]:
        weights = "a function of distance" if callable(self.weights) else self.weights or "uniform"
        facts: dict[str, Cell] = {"neighbours": self.n_neighbors_, "weights": weights}
        if "cv_scores_" in vars(self):
            facts["leave-one-out score"] = float(self.cv_scores_.max())
        return facts

    def _is_sound(self) -> bool:
        scores = vars(self).get("cv_scores_", _WHOLE_LIST)
        return isinstance(scores, np.ndarray) and scores.dtype == np.float64 and scores.size > 0 and super()._is_sound()


class KNeighborsClassifier(Classifier, _KNeighbors):
    """The vote of the k nearest training rows and of all that tie with the last. The nearer row wins a tied vote.

    - `n_neighbors`: k, which counts weight; or "cv" for the best up to `max_neighbors`, by leave-one-out.
    - `weights`: "uniform", "distance" for 1 / distance, or a function of an array of distances.
    - `metric`: "minkowski" with power `p`, "euclidean", "manhattan", "chebyshev", "cosine", "hamming", "gower", or a
      function of two rows.
    - `column_weights`: one for each column, or a dict by name.
    - `scale`: whether numeric columns are measured in standard deviations.

    `algorithm` affects only the speed. `leaf_size` and `random_state` are accepted and have no effect.

    >>> KNeighborsClassifier("cv", metric="gower").fit(table.drop("species"), table["species"]).n_neighbors_
    """

    _title = "Nearest neighbours classifier"

    def _losses(self, outputs: Any, targets: Floats2) -> Floats2:
        return outputs.argmax(axis=2) != targets


class KNeighborsRegressor(Regressor, _KNeighbors):
    """The mean target of the k nearest training rows and of all that tie with the last.

    The parameters are those of `KNeighborsClassifier`.

    >>> KNeighborsRegressor(10, weights="distance").fit(X, y).predict(new)
    """

    _title = "Nearest neighbours regressor"

    def _losses(self, outputs: Any, targets: Floats2) -> Floats2:
        return (outputs[:, :, 0] - targets) ** 2

    def _loss_unit(self) -> float:
        targets, weights = self.rows_.targets, self.rows_.weights
        variance = np.average((targets - np.average(targets, weights=weights)) ** 2, weights=weights)
        return float(variance) if np.ptp(targets) else np.inf
