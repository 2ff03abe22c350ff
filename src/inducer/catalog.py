"""Every learner by name. Saving, comparing and the common tests all work from this list."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from inducer.estimators.adaboost import AdaBoostClassifier, AdaBoostRegressor
from inducer.estimators.bagging import BaggingClassifier, BaggingRegressor
from inducer.estimators.base import Estimator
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
    """A learner's estimator for each task that it suits, and the settings that `inducer fit` compares."""

    estimators: Mapping[Task, type[Estimator]]
    settings: list[dict[str, Any]] = field(default_factory=lambda: [{}])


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
    "boosting": Learner({"classification": GradientBoostingClassifier, "regression": GradientBoostingRegressor}),
    "naive-bayes": Learner({"classification": NaiveBayesClassifier}, [{}, {"n_bins": 12, "alpha": 0.3}]),
}
# These are saved like the rest, but do not suit every table and so are not compared.
SAVED: dict[str, Learner] = CATALOG | {"multinomial-nb": Learner({"classification": MultinomialNB})}
