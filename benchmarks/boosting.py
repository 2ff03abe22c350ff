"""Gradient boosting beside LightGBM and XGBoost, with the same rounds, rate, leaves, bins and threads."""

import os
from typing import Any

import lightgbm
import numpy as np
import xgboost

import inducer
from benchmarks.cases import Case
from benchmarks.measure import Entrant, Options, race

CASES = ("small", "medium", "narrow", "million", "wide", "many-classes", "mostly-zero", "spam", "diamonds", "flights")
CASES += ("earners", "movies")


def held_out_loss(model: Any, case: Case) -> float:
    """Log loss, or the root mean squared error over the target's standard deviation."""
    if case.regression:
        return float(np.sqrt(np.mean((model.predict(case.X_test) - case.y_test) ** 2)) / case.y_test.std())
    chances = model.predict_proba(case.X_test)[np.arange(len(case.y_test)), case.y_test]
    return float(-np.log(np.maximum(chances.astype(np.float64), 1e-15)).mean())


def boosters(case: Case) -> list[Entrant]:
    kind = "Regressor" if case.regression else "Classifier"
    same = {"n_estimators": 100, "learning_rate": 0.1, "n_jobs": os.cpu_count()}
    by_leaves = {"grow_policy": "lossguide", "max_leaves": 31, "max_depth": 0, "enable_categorical": True}
    return [
        Entrant("inducer", getattr(inducer, f"GradientBoosting{kind}")(**same, max_leaf_nodes=31), case),
        Entrant("LightGBM", getattr(lightgbm, f"LGBM{kind}")(**same, num_leaves=31, verbose=-1), case),
        Entrant("XGBoost", getattr(xgboost, f"XGB{kind}")(**same, **by_leaves), case),
    ]


def run(options: Options) -> None:
    race(
        "Gradient boosting, 100 rounds of 31 leaves",
        CASES,
        boosters,
        options,
        ("Log loss or relative RMSE", held_out_loss),
    )
