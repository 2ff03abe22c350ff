"""Every learner by name. Saving, comparing and the common tests all work from this list."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from inducer.estimators.adaboost import AdaBoostClassifier, AdaBoostRegressor
from inducer.estimators.bagging import BaggingClassifier, BaggingRegressor
from inducer.estimators.base import Estimator
from inducer.estimators.bayes_net import BayesNetClassifier
from inducer.estimators.blend import BlendClassifier, BlendRegressor
from inducer.estimators.boosting import GradientBoostingClassifier, GradientBoostingRegressor
from inducer.estimators.c45 import C45Classifier
from inducer.estimators.forest import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from inducer.estimators.linear.logistic import LogisticRegression
from inducer.estimators.linear.polynomial import PolynomialRegression
from inducer.estimators.linear.regression import LinearRegression
from inducer.estimators.naive_bayes.models import MultinomialNB, NaiveBayesClassifier
from inducer.estimators.neighbors.knn import KNeighborsClassifier, KNeighborsRegressor
from inducer.estimators.neighbors.local import LocallyWeightedRegressor
from inducer.estimators.neural.mlp import MLPClassifier, MLPRegressor
from inducer.estimators.neural.perceptron import Perceptron
from inducer.estimators.svm.models import SVC, SVR
from inducer.estimators.tree import DecisionTreeClassifier, DecisionTreeRegressor, ID3Classifier

Task = Literal["classification", "regression"]
WIDE = 150


@dataclass(frozen=True)
class Learner:
    """A learner's estimator for each task that it suits, and the settings that `inducer fit` compares.

    A setting's parameters that an estimator lacks are left out for it.
    """

    estimators: Mapping[Task, type[Estimator]]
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
        return (
            f"too slow beyond {self.most_columns:,} columns, levels and words"
            if n_columns > self.most_columns
            else None
        )


def _both(classifier: type[Estimator], regressor: type[Estimator]) -> dict[Task, type[Estimator]]:
    return {"classification": classifier, "regression": regressor}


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
        _both(DecisionTreeClassifier, DecisionTreeRegressor), [{"prune": "cv", "cv": 3, "min_samples_leaf": 0.005}]
    ),
    "linear": Learner(
        _both(LogisticRegression, LinearRegression), [{}, {"alpha": "cv", "C": 0.05}, {"C": 30}], tries_log_scale=True
    ),
    "c45": Learner({"classification": C45Classifier}, [{"min_samples_leaf": 0.01}]),
    "id3": Learner(
        {"classification": ID3Classifier}, [{"prune": "cv", "cv": 3, "criterion": "gain_ratio", "max_depth": 12}]
    ),
    "naive-bayes": Learner({"classification": NaiveBayesClassifier}, [{}, {"n_bins": 12, "alpha": 0.3}]),
    "perceptron": Learner({"classification": Perceptron}, [{"average": True, "tol": 0.01, "n_iter_no_change": 5}]),
    "polynomial": Learner({"regression": PolynomialRegression}, [{"degree": 2, "alpha": "cv"}], most_columns=40),
    "bayes-net": Learner({"classification": BayesNetClassifier}, [{"alpha": 5.0}], most_columns=500),
    "knn": Learner(
        _both(KNeighborsClassifier, KNeighborsRegressor),
        [{"n_neighbors": "cv", "weights": "distance"}],
        most_rows=100_000,
        slow=True,
    ),
    "local": Learner({"regression": LocallyWeightedRegressor}, most_rows=50_000, most_columns=40, slow=True),
    "svm": Learner(_both(SVC, SVR), [{}, {"C": 10}], most_rows=20_000, tries_log_scale=True, slow=True),
    "adaboost": Learner(_both(AdaBoostClassifier, AdaBoostRegressor), most_rows=100_000),
    "bagging": Learner(
        _both(BaggingClassifier, BaggingRegressor),
        [{"n_estimators": 25, "max_samples": 0.5}],
        most_rows=10_000,
        most_columns=500,
        slow=True,
    ),
    "forest": Learner(
        _both(RandomForestClassifier, RandomForestRegressor),
        [{"max_features": 0.3, "min_samples_leaf": 2}],
        if_wide={"max_features": "sqrt"},
        slow=True,
    ),
    "extra-trees": Learner(
        _both(ExtraTreesClassifier, ExtraTreesRegressor),
        [{"max_features": 0.6, "min_samples_leaf": 2}],
        if_wide={"max_features": "sqrt"},
        slow=True,
    ),
    "boosting": Learner(
        _both(GradientBoostingClassifier, GradientBoostingRegressor),
        [{}, _GREEDY, _SMOOTH, {"max_depth": 2, "learning_rate": 0.1}],
        averages_folds=True,
        tries_log_scale=True,
        slow=True,
    ),
    "mlp": Learner(
        _both(MLPClassifier, MLPRegressor),
        [{"early_stopping": True}],
        averages_folds=True,
        tries_log_scale=True,
        slow=True,
    ),
}
# These are saved like the rest, but do not suit every table and so are not compared.
SAVED: dict[str, Learner] = CATALOG | {
    "multinomial-nb": Learner({"classification": MultinomialNB}),
    "ensemble": Learner(_both(BlendClassifier, BlendRegressor)),
}
