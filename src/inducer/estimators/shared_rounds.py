"""Boosting's number of rounds, chosen once for all folds of a cross-validation.

Each fold watches its own test rows, which spares it a validation part and a second fit. Stopping each at its own best
round would flatter it, so all are cut back to the round that is best for them together.
"""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import clone

from inducer.estimators.boosting import GradientBoostingClassifier, GradientBoostingRegressor


def can_share_rounds(model: Any) -> bool:
    boosts = isinstance(model, GradientBoostingClassifier | GradientBoostingRegressor)
    return boosts and model.n_estimators == "auto" and model.early_stopping in ("auto", True)


def fit_past_the_best(model: Any, rows: tuple[Any, Any, Any], watched: tuple[Any, Any, Any]) -> Any:
    """Each is X, y and the weights."""
    return model._fit_table(*rows, held=watched, keeps_all=True)


def with_shared_rounds(models: list[Any]) -> list[Any]:
    """Copies of the models. One that gave up before the shared round keeps all that it has."""
    longest = max((len(model.validation_loss_) for model in models), default=0)
    losses = [np.pad(model.validation_loss_, (0, longest - len(model.validation_loss_)), "edge") for model in models]
    best = max(1, int(np.sum(losses, axis=0).argmin()))
    cut = list(map(copy.copy, models))
    for model in cut:
        model.trees_ = model.trees_.part(0, min(best, model.n_estimators_) * len(model.baseline_))
    return cut


def fit_with_rounds_of(models: Sequence[Any], rows: tuple[Any, Any, Any], growth: float) -> Any:
    """One fit to `growth` times the rows that the folds' models had. More rows bear more rounds."""
    n_rounds = round(max(model.n_estimators_ for model in models) * min(growth, 3) ** 0.5)
    return clone(models[0])._fit_table(*rows, n_rounds=n_rounds, validation_share=0.0)
