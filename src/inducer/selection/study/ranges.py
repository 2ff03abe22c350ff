"""What the study varies in each learner, and over which values. A learner that is not listed gets the usual ones."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from inducer.catalog import CATALOG
from inducer.table import Table

DEFAULT_LEARNERS = ("tree", "boosting", "mlp", "svm", "knn")


class Setting(NamedTuple):
    """An estimator and one fold's training rows, to size a range by."""

    model: Any
    X: Any
    y: Any
    n_classes: int

    @property
    def n_rows(self) -> int:
        return len(self.y)

    @property
    def is_wide(self) -> bool:
        """Then a network has many weights, and needs few epochs."""
        return isinstance(self.X, Table) and (self.X.shape[1] > 500 or "text" in self.X.kinds.values())

    def fitted(self, **params: Any) -> Any:
        return clone(self.model).set_params(**params).fit(self.X, self.y)


@dataclass(frozen=True)
class Axis:
    """A parameter and its values, from the least flexible model to the most."""

    name: str
    meaning: str
    values: Callable[[Setting], Sequence[Any]]
    kept: bool = True  # Whether the later curves take its best value.


@dataclass(frozen=True)
class Subject:
    """One section of the study. `variant` sets it apart from the others of its learner."""

    title: str
    axes: Sequence[Axis]
    start: Callable[[Setting], Mapping[str, Any]] = lambda _: {}
    variant: Mapping[str, Any] = field(default_factory=dict)
    finish: Mapping[str, Any] = field(default_factory=dict)  # Set once the validation curves are drawn.


def counts(low: int, high: float, most: int) -> list[int]:
    """Whole numbers, about evenly spaced on a log scale."""
    return sorted({round(value) for value in np.geomspace(low, max(low, high), most).tolist()})


def _amounts(first: float, last: float, count: int) -> list[float]:
    return [float(f"{value:.2g}") for value in np.geomspace(first, last, count)]


def _fixed(*values: Any) -> Callable[[Setting], Sequence[Any]]:
    return lambda _: values


def _depths(setting: Setting) -> list[int]:
    whole = setting.fitted(max_depth=None) if hasattr(setting.model, "get_depth") else None
    deepest = max(whole.get_depth() if whole else 24, 2)
    return list(range(1, deepest + 1)) if deepest <= 30 else counts(1, deepest, 24)


def _prunings(setting: Setting) -> list[float]:
    path = setting.model.cost_complexity_pruning_path(setting.X, setting.y).ccp_alphas[1:]
    return _amounts(path[-1], min(np.quantile(path, 0.1), path[-1] / 100), 20) if len(path) else [0.0]


def _widths(setting: Setting) -> list[float]:
    """Around the width that suits the table's spread, which a few steps of the solver suffice to learn."""
    usual = setting.fitted(gamma="scale", max_iter=1).gamma_
    return _amounts(usual / 100, usual * 10, 7)


def _most_rounds(setting: Setting) -> int:
    """A round of gradient boosting grows a tree for each class."""
    return min(max(1200 // max(setting.n_classes, 1), 60), 400)


def _boosting(setting: Setting) -> dict[str, Any]:
    rounds = _most_rounds(setting)
    leaf = min(max(setting.n_rows // 40, 1), 20)
    return {"n_estimators": rounds // 4, "learning_rate": 0.1 if rounds > 200 else 0.2, "min_samples_leaf": leaf}


def _network(setting: Setting) -> dict[str, Any]:
    """One plain layer and a fixed number of epochs, so that each curve shows only its own parameter."""
    steps, fewest = (300, 10) if setting.is_wide else (2000, 30)
    epochs = min(max(round(steps / math.ceil(setting.n_rows / 64)), fewest), 200)
    plain = {"hidden_layer_sizes": 32, "batch_size": 64, "learning_rate_init": 0.005, "alpha": 0.01}
    return plain | {"max_iter": epochs, "n_iter_no_change": epochs}


DEPTH = Axis("max_depth", "depth", _depths)
PRUNING = Axis("ccp_alpha", "pruning", _prunings, kept=False)
LEAF = Axis("min_samples_leaf", "rows per leaf", lambda setting: counts(1, setting.n_rows / 10, 7)[::-1])
MEMBERS = Axis("n_estimators", "members", lambda _: counts(1, 100, 12))
ROUNDS = Axis("n_estimators", "rounds", lambda setting: counts(1, _most_rounds(setting), 20))
NEIGHBOURS = Axis("n_neighbors", "neighbours", lambda setting: counts(1, min(setting.n_rows / 2, 150), 18)[::-1])
COST = Axis("C", "cost of an error", lambda _: _amounts(0.01, 100, 9))
PENALTY = Axis("alpha", "penalty", lambda _: _amounts(1e4, 1e-3, 15))
SMOOTHING = Axis("alpha", "smoothing", lambda _: _amounts(100, 0.01, 9))
BINS = Axis("n_bins", "bins for a number", _fixed(2, 4, 8, 16, 32))
DEGREE = Axis("degree", "degree", _fixed(1, 2, 3, 4))
LEAVES = Axis("max_leaf_nodes", "leaves per tree", _fixed(2, 4, 8, 16, 32))
GAMMA = Axis("gamma", "narrowness of the kernel", _widths)
UNITS = Axis(
    "hidden_layer_sizes", "hidden units", lambda setting: [2**power for power in range(6 if setting.is_wide else 8)]
)
_USUAL_AXES = (MEMBERS, DEPTH, NEIGHBOURS, COST, PENALTY, LEAF, DEGREE, BINS)

_COLUMNS = Axis("max_features", "share of columns", _fixed(0.1, 0.2, 0.4, 0.7, 1.0))
_TREE_AXES = [Axis("max_depth", "depth, unpruned", _depths, kept=False), PRUNING]
_PRUNED = {"prune": "cv", "cv": 3}  # The alpha that suits all rows would hardly prune a tree of fewer.
_FOREST_AXES = [_COLUMNS, MEMBERS]


def _few_members(_: Setting) -> dict[str, Any]:
    return {"n_estimators": 25}


SUBJECTS: dict[str, list[Subject]] = {
    "tree": [Subject("Pruned decision tree", _TREE_AXES, finish=_PRUNED)],
    "id3": [Subject("ID3 tree", _TREE_AXES, finish=_PRUNED)],
    "c45": [Subject("C4.5 tree", [Axis("confidence", "less pruning", _fixed(0.001, 0.01, 0.05, 0.25, 0.5)), LEAF])],
    "forest": [Subject("Random forest", _FOREST_AXES, _few_members)],
    "extra-trees": [Subject("Extra trees", _FOREST_AXES, _few_members)],
    "bagging": [Subject("Bagging", [Axis("max_samples", "share of rows", _fixed(0.1, 0.2, 0.4, 0.7, 1.0)), MEMBERS])],
    "adaboost": [Subject("AdaBoost", [Axis("max_depth", "depth of a member", _fixed(1, 2, 3, 5, 8)), ROUNDS])],
    "boosting": [Subject("Gradient boosting", [LEAVES, ROUNDS], _boosting)],
    "linear": [Subject("Linear model", [COST, PENALTY, Axis("l1_ratio", "share of L1", _fixed(1.0, 0.5, 0.0))])],
    "polynomial": [Subject("Polynomial", [Axis("degree", "degree", _fixed(1, 2, 3)), PENALTY], lambda _: {"alpha": 1})],
    "perceptron": [
        Subject(
            "Perceptron",
            [Axis("max_iter", "epochs", _fixed(1, 3, 10, 30, 100)), Axis("average", "averaging", _fixed(True, False))],
        )
    ],
    "mlp": [Subject("Neural network", [UNITS, Axis("alpha", "L2 penalty", lambda _: _amounts(10, 1e-4, 6))], _network)],
    "svm": [
        Subject("SVM, RBF kernel", [GAMMA, COST], variant={"kernel": "rbf"}),
        Subject(
            "SVM, polynomial kernel",
            [DEGREE, Axis("C", COST.meaning, lambda _: _amounts(0.001, 10, 9))],
            lambda _: {"coef0": 1.0},
            {"kernel": "poly"},
        ),
    ],
    "knn": [
        Subject(
            "Nearest neighbours", [NEIGHBOURS, Axis("metric", "distance", _fixed("euclidean", "manhattan", "cosine"))]
        )
    ],
    "local": [
        Subject(
            "Locally weighted regression",
            [
                Axis("n_neighbors", "neighbours", lambda setting: counts(3, min(setting.n_rows, 400), 6)[::-1]),
                Axis("degree", "degree", _fixed(0, 1)),
            ],
        )
    ],
    "naive-bayes": [Subject("Naive Bayes", [BINS, SMOOTHING])],
    "bayes-net": [Subject("Bayesian network", [BINS, SMOOTHING])],
}


def subjects_of(learner: str, model: Any) -> list[Subject]:
    """Each has at most two axes, and only those that the estimator takes."""
    taken = model.get_params(deep=False)
    return [
        replace(one, axes=[axis for axis in one.axes if axis.name in taken][:2])
        for one in SUBJECTS.get(learner) or [Subject(learner, _USUAL_AXES)]
    ]


def axes_of(model: Any) -> list[Axis]:
    """Every axis that suits an estimator, its own learner's first."""
    learners = [name for name, learner in CATALOG.items() if isinstance(model, tuple(learner.estimators.values()))]
    own = [axis for name in learners for subject in SUBJECTS.get(name, ()) for axis in subject.axes]
    return [axis for axis in (*own, *_USUAL_AXES) if axis.name in model.get_params(deep=False)]
