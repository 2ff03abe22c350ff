"""A tree small enough to read, and how much of the model's skill it has."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from inducer.catalog import CATALOG
from inducer.errors import InputError
from inducer.estimators.tree import SingleTree
from inducer.selection.dataset import predict_with
from inducer.selection.metrics import METRICS
from inducer.selection.result import Result
from inducer.table.series import Series

DEPTH = 3
_MOST_LEVELS = 30
_MOST_ROWS, _MOST_TEXTS, _FEWEST_IN_LEAF = 10_000, 2000, 5


@dataclass(frozen=True)
class Sketch:
    tree: SingleTree
    n_rows: int | None  # That it learned from; None if it is the saved model itself.
    score: float | None  # Its accuracy or RMSE on the holdout.


def sketch_of(result: Result, columns: list[str], rng: np.random.Generator) -> Sketch | None:
    """A model that is a tree stands for itself. Otherwise one is grown on `columns` of the training rows."""
    if isinstance(result.model, SingleTree):
        return Sketch(result.model, None, None)
    if not columns:
        return None
    train, holdout = result.material.train, result.material.holdout
    columns = [name for name in columns if not _invites_overfitting(train.X[[name]].series[0])] or columns
    X = train.X[columns]
    some = replace(train, X=X).sample(_MOST_TEXTS if "text" in X.kinds.values() else _MOST_ROWS, rng)
    leaf = max(min(_FEWEST_IN_LEAF, len(some) // 10), len(some) // 200, 1)
    learner: Any = CATALOG["tree"].estimators[train.target.task]
    try:
        tree: Any = some.fit(
            learner(max_depth=DEPTH, max_leaf_nodes=7, min_samples_leaf=leaf, n_jobs=1, random_state=0)
        )
    except InputError:  # The sample has no words.
        return None
    if holdout is None:
        return Sketch(tree, len(some), None)
    outcome = holdout.outcome(*predict_with(tree, train.target, holdout.X[columns]), len(some))
    return Sketch(tree, len(some), METRICS["accuracy" if train.target.classes else "rmse"].score(outcome))


def _invites_overfitting(series: Series) -> bool:
    """A test on dozens of levels fits the training rows by luck, and nobody can read it."""
    return series.kind == "category" and series.distinct() > _MOST_LEVELS
