"""Every learner by name. Saving, comparing and the common tests all work from this list."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from inducer.estimators.adaboost import AdaBoostClassifier, AdaBoostRegressor
from inducer.estimators.bagging import BaggingClassifier, BaggingRegressor
from inducer.estimators.base import Estimator
from inducer.estimators.blend import BlendClassifier, BlendRegressor
from inducer.estimators.boosting import GradientBoostingClassifier, GradientBoostingRegressor
from inducer.estimators.c45 import C45Classifier
from inducer.estimators.forest import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from inducer.estimators.naive_bayes import MultinomialNB, NaiveBayesClassifier
from inducer.estimators.tree import DecisionTreeClassifier, DecisionTreeRegressor, ID3Classifier

Task = Literal["classification", "regression"]


@dataclass(frozen=True)
class Learner:
    """A learner's estimator for each task that it suits, and the settings that `inducer fit` compares.

    A setting's parameters that an estimator lacks are left out for it.
    """

    estimators: Mapping[Task, type[Estimator]]
    settings: list[dict[str, Any]] = field(default_factory=lambda: [{}])
    most_rows: float = math.inf  # Beyond these it is too slow to be tried unasked.
    most_columns: float = math.inf
    averages_folds: bool = False  # Whether an ensemble takes the mean of its folds' models rather than a new fit.
    tries_log_scale: bool = False

    def unsuited(self, n_rows: int, n_columns: int) -> str | None:
        if n_rows > self.most_rows:
            return f"too slow beyond {self.most_rows:,} rows"
        return f"too slow beyond {self.most_columns:,} columns" if n_columns > self.most_columns else None


_PRUNED: list[dict[str, Any]] = [{"prune": "cv", "cv": 3, "min_samples_leaf": 0.005}]

CATALOG: dict[str, Learner] = {
    "tree": Learner({"classification": DecisionTreeClassifier, "regression": DecisionTreeRegressor}, _PRUNED),
    "id3": Learner(
        {"classification": ID3Classifier}, [{"prune": "cv", "cv": 3, "criterion": "gain_ratio", "max_depth": 12}]
    ),
    "c45": Learner({"classification": C45Classifier}, [{}, {"min_samples_leaf": 0.01}]),
    "forest": Learner(
        {"classification": RandomForestClassifier, "regression": RandomForestRegressor},
        [{"max_features": "sqrt"}, {"max_features": 0.4, "min_samples_leaf": 5}],
    ),
    "extra-trees": Learner(
        {"classification": ExtraTreesClassifier, "regression": ExtraTreesRegressor},
        [{"max_features": 0.6}, {"max_features": 0.6, "min_samples_leaf": 5}],
    ),
    "bagging": Learner(
        {"classification": BaggingClassifier, "regression": BaggingRegressor},
        [{"n_estimators": 25, "max_samples": 0.5}],
    ),
    "adaboost": Learner(
        {"classification": AdaBoostClassifier, "regression": AdaBoostRegressor},
        [{}, {"max_depth": 4, "n_estimators": 100, "learning_rate": 0.2}],
    ),
    "boosting": Learner(
        {"classification": GradientBoostingClassifier, "regression": GradientBoostingRegressor},
        [{}, {"max_depth": 2, "learning_rate": 0.1}, {"max_leaf_nodes": 48, "max_features": 0.7}],
        averages_folds=True,
        tries_log_scale=True,
    ),
    "naive-bayes": Learner({"classification": NaiveBayesClassifier}, [{}, {"n_bins": 12, "alpha": 0.3}]),
}
# These are saved like the rest, but do not suit every table and so are not compared.
SAVED: dict[str, Learner] = CATALOG | {
    "multinomial-nb": Learner({"classification": MultinomialNB}),
    "ensemble": Learner({"classification": BlendClassifier, "regression": BlendRegressor}),
}
