"""scikit-learn's parameters for growing a tree, as the engine's rules."""

import math
from numbers import Integral
from typing import Any

from sklearn.utils._param_validation import Interval, RealNotInt

from inducer.algorithms.tree.workspace import ENTROPY, GAIN_RATIO, UNLIMITED, VARIANCE, Rules
from inducer.estimators.base import Training
from inducer.estimators.parameters import COMMON_CONSTRAINTS, StrOptions, at_least, between

_CRITERIA = {
    "gini": VARIANCE,
    "squared_error": VARIANCE,
    "entropy": ENTROPY,
    "log_loss": ENTROPY,
    "gain_ratio": GAIN_RATIO,
}
SHARE = Interval(RealNotInt, 0, 1, closed="right")

GROWTH_CONSTRAINTS = {
    **COMMON_CONSTRAINTS,
    "max_depth": [at_least(1), None],
    "min_samples_split": [at_least(2), SHARE],
    "min_samples_leaf": [at_least(1), Interval(RealNotInt, 0, 1, closed="neither")],
    "min_weight_fraction_leaf": [between(0, 0.5, "both")],
    "max_features": [at_least(1), SHARE, StrOptions({"sqrt", "log2"}), None],
    "max_leaf_nodes": [at_least(2), None],
    "min_impurity_decrease": [between(0, None, "left")],
}
CLASS_WEIGHT_CONSTRAINTS = {"class_weight": [dict, StrOptions({"balanced"}), None]}
CLASSIFIER_CONSTRAINTS = {
    **CLASS_WEIGHT_CONSTRAINTS,
    "criterion": [StrOptions({"gini", "entropy", "log_loss", "gain_ratio"})],
}
REGRESSOR_CONSTRAINTS = {"criterion": [StrOptions({"squared_error"})]}


def growth_rules(model: Any, data: Training) -> Rules:
    total = float(data.weights.sum())
    return Rules(
        n_classes=data.n_classes,
        criterion=_CRITERIA[model.criterion],
        max_depth=min(int(model.max_depth or UNLIMITED), UNLIMITED),
        max_leaves=min(int(model.max_leaf_nodes or UNLIMITED), UNLIMITED),
        max_columns=column_count(model.max_features, data.X.shape[1]),
        min_leaf=max(size_limit(model.min_samples_leaf, 1, total), model.min_weight_fraction_leaf * total * (1 - 1e-9)),
        min_split=size_limit(model.min_samples_split, 2, total),
        min_gain=float(model.min_impurity_decrease * total),
    )


def size_limit(setting: float, smallest: int, total: float) -> float:
    """Sizes count weight. The smallest setting, which every row meets, sets no limit however light the rows are."""
    rows = setting if isinstance(setting, Integral) else math.ceil(setting * total)
    return float(rows) * (1 - 1e-9) if rows > smallest else 0.0


def column_count(max_features: Any, n_columns: int) -> int:
    if max_features is None:
        return n_columns
    if isinstance(max_features, Integral):
        return min(int(max_features), n_columns)
    if isinstance(max_features, str):
        return max(1, int(math.sqrt(n_columns) if max_features == "sqrt" else math.log2(n_columns)))
    return max(1, int(max_features * n_columns))
