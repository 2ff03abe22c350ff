"""Gradient boosting's parameters, with each "auto" settled, as a plan for the algorithm."""

import math
from typing import Any

import numpy as np

from inducer._jit import Ints
from inducer.algorithms.boosting.train import Plan
from inducer.algorithms.boosting.workspace import Settings
from inducer.algorithms.tree.nodes import MASK_LEVELS
from inducer.algorithms.tree.workspace import UNLIMITED
from inducer.errors import InputError
from inducer.estimators.base import Training
from inducer.estimators.growth import column_count, size_limit
from inducer.table import Schema

_USUAL: dict[str, Any] = {
    "learning_rate": 0.1,
    "max_leaf_nodes": 31,
    "min_samples_leaf": 20,
    "l2_regularization": 0.0,
    "subsample": 1.0,
    "max_features": None,
    "most_levels": MASK_LEVELS,
    "min_bin_share": 0.0,
    "level_smoothing": 20.0,
    "level_penalty": 0.5,
}


def _sized_to(n_rows: float, n_columns: int, n_classes: int) -> dict[str, Any]:
    """Chosen by held-out loss on public tables; see `python -m benchmarks defaults`."""
    return _USUAL | {
        "n_estimators": min(max(round(3 * n_rows), 300), 3000),
        "learning_rate": min(max(math.sqrt(n_rows * max(1, n_classes - 1)) / 4000, 0.04), 0.12),
        "max_leaf_nodes": min(max(round(math.sqrt(n_rows) / 5), 6), 127),
        "min_samples_leaf": min(max(round(math.sqrt(n_rows) / 15), 1), 20),
        "l2_regularization": 2.0,
        "most_levels": 16,
        # Each node reads every bin, so on a wide table bins of a few rows would take nearly all the time.
        "min_bin_share": 0.5 / math.sqrt(n_rows) if n_columns > 100 and n_rows >= 1000 else 0.0,
        "subsample": 0.8,
        "max_features": 0.4,
    }


def plan_for(model: Any, data: Training, validation_given: bool) -> Plan:
    total, n_columns, sized = float(data.weights.sum()), data.X.shape[1], model.n_estimators == "auto"
    chosen = _sized_to(total, n_columns, data.n_classes) if sized else dict(_USUAL)
    chosen |= {name: value for name, value in vars(model).items() if not (isinstance(value, str) and value == "auto")}
    stopping = chosen.get("early_stopping", sized or validation_given)
    if validation_given and not stopping:
        raise InputError("X_val is for early stopping, but early_stopping=False.")
    if sized and not stopping:
        chosen["n_estimators"] = math.ceil(10 / chosen["learning_rate"])
    directions = _directions(model.monotonic_cst, model.schema_)
    max_depth = min(int(model.max_depth or UNLIMITED), UNLIMITED)
    settings = Settings(
        learning_rate=float(chosen["learning_rate"]),
        max_leaves=min(int(chosen["max_leaf_nodes"] or UNLIMITED), 1 << min(max_depth, 62), len(data.targets) + 1),
        max_depth=max_depth,
        min_leaf=size_limit(chosen["min_samples_leaf"], 1, total),
        l2=float(chosen["l2_regularization"]),
        row_share=float(chosen["subsample"]),
        column_share=column_count(chosen["max_features"], n_columns) / n_columns,
        level_smoothing=chosen["level_smoothing"],
        level_penalty=chosen["level_penalty"],
        directions=directions,
        monotone=bool(directions.any()),
    )
    patience = chosen.get("n_iter_no_change", max(10, math.ceil(3 / settings.learning_rate)))
    share = model.validation_fraction if stopping and not validation_given else 0.0
    return Plan(
        settings=settings,
        n_rounds=int(chosen["n_estimators"]),
        max_bins=int(model.max_bins),
        min_bin_share=chosen["min_bin_share"],
        most_levels=chosen["most_levels"],
        validation_share=share,
        refit=sized,
        patience=patience,
        tolerance=model.tol,
    )


def _directions(constraints: Any, schema: Schema) -> Ints:
    """For each feature: 1, 0 or -1, from a list by column or a dictionary by name."""
    if constraints is None:
        return np.zeros(schema.n_features, np.int64)
    names = [column.name for column in schema.columns]
    if isinstance(constraints, dict):
        if unknown := [name for name in constraints if name not in names]:
            raise InputError(f"monotonic_cst names {unknown[0]!r}, which is not a column.")
        constraints = [constraints.get(name, 0) for name in names]
    by_column = np.asarray(constraints)
    if by_column.shape != (len(names),) or not np.isin(by_column, (-1, 0, 1)).all():
        raise InputError(f"monotonic_cst needs -1, 0 or 1 for each of the {len(names)} columns.")
    for column, direction in zip(schema.columns, by_column, strict=True):
        if direction and column.kind != "number":
            raise InputError(f"monotonic_cst applies to numbers, but {column.name!r} is a {column.kind} column.")
    return by_column[schema.sources].astype(np.int64)
