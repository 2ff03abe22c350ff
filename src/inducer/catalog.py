"""Every learner by name. Saving, comparing and the common tests all work from this list."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any, Literal

from inducer.estimators.base import Estimator

Task = Literal["classification", "regression"]
WIDE = 150


class Estimators(Mapping[Task, type[Estimator]]):
    """A class for each task, imported on first use, so that opening one model does not import every family."""

    def __init__(self, classifier: str | None = None, regressor: str | None = None, module: str = "inducer") -> None:
        names: dict[Task, str | None] = {"classification": classifier, "regression": regressor}
        self._names = {task: name for task, name in names.items() if name}
        self._module = module

    def __getitem__(self, task: Task) -> type[Estimator]:
        return resolve_name(f"{self._module}:{self._names[task]}")

    def __iter__(self) -> Iterator[Task]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def task_of(self, cls: type) -> Task | None:
        return next((task for task, name in self._names.items() if name == cls.__name__ and self[task] is cls), None)


@dataclass(frozen=True)
class Learner:
    """A learner's estimator for each task that it suits, and the settings that `inducer fit` compares.

    A setting's parameters that an estimator lacks are left out for it.
    """

    estimators: Estimators
    settings: list[dict[str, Any]] = field(default_factory=lambda: [{}])
    if_wide: dict[str, Any] = field(default_factory=dict)  # Changes to each setting, beyond WIDE features.
    most_rows: float = math.inf  # Beyond these it is too slow to be tried unasked.
    most_columns: float = math.inf  # Each level and each word counts as one.
    slow: bool = False  # Whether a weak first fold ends its run, even on a table of moderate size.
    averages_folds: bool = False  # Whether an ensemble takes the mean of its folds' models rather than a new fit.
    tries_log_scale: bool = False

    def unsuited(self, n_rows: int, n_columns: int) -> str | None:
        if n_rows > self.most_rows:
            return f"too slow beyond {self.most_rows:,} rows"
        if n_columns > self.most_columns:
            return f"too slow beyond {self.most_columns:,} columns, levels and words"
        return None


_GREEDY = {
    "max_leaf_nodes": 40,
    "max_features": 0.8,
    "min_samples_leaf": 10,
    "l2_regularization": 0.1,
    "subsample": 1.0,
}
_SMOOTH = {
    "max_depth": 6,
    "max_leaf_nodes": None,
    "max_features": 0.7,
    "min_samples_leaf": 1,
    "l2_regularization": 10,
    "subsample": 0.6,
}

# The easier a model is to read, the earlier it stands.
CATALOG: dict[str, Learner] = {
    "tree": Learner(
        Estimators("DecisionTreeClassifier", "DecisionTreeRegressor"),
        [{"prune": "cv", "cv": 3, "min_samples_leaf": 0.005}],
    ),
    "linear": Learner(
        Estimators("LogisticRegression", "LinearRegression"),
        [{}, {"alpha": "cv", "C": 0.05}, {"C": 30}],
        tries_log_scale=True,
    ),
    "c45": Learner(Estimators("C45Classifier"), [{"min_samples_leaf": 0.01}]),
    "id3": Learner(Estimators("ID3Classifier"), [{"prune": "cv", "cv": 3, "criterion": "gain_ratio", "max_depth": 12}]),
    "naive-bayes": Learner(Estimators("NaiveBayesClassifier"), [{}, {"n_bins": 12, "alpha": 0.3}]),
    "perceptron": Learner(Estimators("Perceptron"), [{"average": True, "tol": 0.01, "n_iter_no_change": 5}]),
    "polynomial": Learner(
        Estimators(regressor="PolynomialRegression"), [{"degree": 2, "alpha": "cv"}], most_columns=40
    ),
    "bayes-net": Learner(Estimators("BayesNetClassifier"), [{"alpha": 5.0}], most_columns=500),
    "knn": Learner(
        Estimators("KNeighborsClassifier", "KNeighborsRegressor"),
        [{"n_neighbors": "cv", "weights": "distance"}],
        most_rows=100_000,
        slow=True,
    ),
    "local": Learner(Estimators(regressor="LocallyWeightedRegressor"), most_rows=50_000, most_columns=40, slow=True),
    "svm": Learner(Estimators("SVC", "SVR"), [{}, {"C": 10}], most_rows=20_000, tries_log_scale=True, slow=True),
    "adaboost": Learner(Estimators("AdaBoostClassifier", "AdaBoostRegressor"), most_rows=100_000),
    "bagging": Learner(
        Estimators("BaggingClassifier", "BaggingRegressor"),
        [{"n_estimators": 25, "max_samples": 0.5}],
        most_rows=10_000,
        most_columns=500,
        slow=True,
    ),
    "forest": Learner(
        Estimators("RandomForestClassifier", "RandomForestRegressor"),
        [{"max_features": 0.3, "min_samples_leaf": 2}],
        if_wide={"max_features": "sqrt"},
        slow=True,
    ),
    "extra-trees": Learner(
        Estimators("ExtraTreesClassifier", "ExtraTreesRegressor"),
        [{"max_features": 0.6, "min_samples_leaf": 2}],
        if_wide={"max_features": "sqrt"},
        slow=True,
    ),
    "boosting": Learner(
        Estimators("GradientBoostingClassifier", "GradientBoostingRegressor"),
        [{}, _GREEDY, _SMOOTH, {"max_depth": 2, "learning_rate": 0.1}],
        if_wide={"max_bins": 31},
        averages_folds=True,
        tries_log_scale=True,
        slow=True,
    ),
    "mlp": Learner(
        Estimators("MLPClassifier", "MLPRegressor"),
        [{"early_stopping": True}],
        averages_folds=True,
        tries_log_scale=True,
        slow=True,
    ),
}
# These are saved like the rest, but do not suit every table and so are not compared.
SAVED: dict[str, Learner] = CATALOG | {
    "multinomial-nb": Learner(Estimators("MultinomialNB")),
    "ensemble": Learner(Estimators("BlendClassifier", "BlendRegressor", module="inducer.estimators.blend")),
}
