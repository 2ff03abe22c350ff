"""Validation curves beside scikit-learn's `validation_curve` on its own estimators, on all cores."""

import time
from collections.abc import Callable
from functools import partial
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np
from sklearn import ensemble, linear_model, model_selection, neighbors, svm, tree
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import inducer
from benchmarks.cases import TABLES, classes, load
from benchmarks.measure import Options

TABLES["seven-classes"] = partial(classes, 1_500, 20, 7)
_ROUNDS = list(range(10, 101, 10))


class Race(NamedTuple):
    ours: Any
    parameter: str
    theirs: Any
    their_parameter: str
    values: Any
    tables: dict[str, int]  # and how many of their rows


def _scaled(model: Any) -> Any:
    """Ours standardise by default."""
    return make_pipeline(StandardScaler(), model)


def _races() -> dict[str, Race]:
    trees, ours = {"medium": 3_000, "spam": 3_600}, inducer.DecisionTreeClassifier()
    cart = tree.DecisionTreeClassifier(random_state=0)
    return {
        "k": Race(
            inducer.KNeighborsClassifier(), "n_neighbors",
            _scaled(neighbors.KNeighborsClassifier()), "kneighborsclassifier__n_neighbors", range(1, 40, 2), trees,
        ),
        "depth": Race(ours, "max_depth", cart, "max_depth", range(1, 21), trees),
        "pruning": Race(ours, "ccp_alpha", cart, "ccp_alpha", np.geomspace(1e-4, 0.1, 20), trees),
        "adaboost": Race(
            inducer.AdaBoostClassifier(), "n_estimators", ensemble.AdaBoostClassifier(), "n_estimators", _ROUNDS,
            {"small": 1_000},
        ),
        "boosting": Race(
            inducer.GradientBoostingClassifier(), "n_estimators",
            ensemble.HistGradientBoostingClassifier(early_stopping=False), "max_iter", _ROUNDS, trees,
        ),
        "forest": Race(
            inducer.RandomForestClassifier(), "n_estimators", ensemble.RandomForestClassifier(), "n_estimators",
            _ROUNDS, {"small": 1_000},
        ),
        "svm": Race(
            inducer.SVC(), "C", _scaled(svm.SVC()), "svc__C", np.geomspace(0.01, 100, 10),
            trees | {"seven-classes": 1_500},
        ),
        "logistic": Race(
            inducer.LogisticRegression(), "C", _scaled(linear_model.LogisticRegression()), "logisticregression__C",
            np.geomspace(1e-4, 100, 20), {"medium": 20_000, "spam": 3_600},
        ),
        "ridge": Race(
            inducer.LinearRegression(), "alpha", _scaled(linear_model.Ridge()), "ridge__alpha",
            np.geomspace(1e-3, 1e4, 20), {"friedman": 20_000},
        ),
    }  # fmt: skip


def _timed(curve: Callable[..., Any], model: Any, name: str, values: Any, X: Any, y: Any) -> tuple[float, float]:
    """The least seconds of up to five runs, and the best mean test score. A first, tiny run starts the workers."""
    curve(model, X[:200], y[:200], param_name=name, param_range=values[:2], cv=2, n_jobs=-1)
    times: list[float] = []
    while len(times) < 5 and sum(times) < 0.5:
        start = time.perf_counter()
        _, test = curve(model, X, y, param_name=name, param_range=values, n_jobs=-1)
        times.append(time.perf_counter() - start)
    return min(times), float(test.mean(axis=1).max())


def run(options: Options) -> None:
    print("\nFive-fold validation curves\n\n| Curve | Table | Values | Ours s | scikit-learn s | Ratio | Best scores |")
    print("|---" * 7 + "|")
    ratios, races = [], _races()
    for name in options.among(races):
        race = races[name]
        for table, n_rows in race.tables.items():
            X, y = load(table).X[:n_rows], load(table).y[:n_rows]
            ours = _timed(inducer.validation_curve, race.ours, race.parameter, race.values, X, y)
            theirs = _timed(model_selection.validation_curve, race.theirs, race.their_parameter, race.values, X, y)
            ratios.append(theirs[0] / ours[0])
            about = f"{name} | {table}, {len(X):,} x {X.shape[1]} | {len(race.values)}"
            scores = f"{ours[1]:.4f}, {theirs[1]:.4f}"
            print(f"| {about} | {ours[0]:.3g} | {theirs[0]:.3g} | {ratios[-1]:.1f}x | {scores} |", flush=True)
    if ratios:
        print(f"| geometric mean | | | | | **{geometric_mean(ratios):.1f}x** | |")
