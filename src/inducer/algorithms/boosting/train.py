"""From a table to a boosted model: its validation part, its level tables, its bins and its rounds."""

from typing import NamedTuple

import numpy as np

from inducer._jit import Bytes2, Floats, Ints
from inducer.algorithms.boosting.bins import Edges, bin_columns, find_edges
from inducer.algorithms.boosting.boost import Boosted, Objective, Validation, boost
from inducer.algorithms.boosting.layout import arrange
from inducer.algorithms.boosting.levels import N_FOLDS, LevelTables, learn_tables
from inducer.algorithms.boosting.losses import POISSON
from inducer.algorithms.boosting.twins import twin_groups
from inducer.algorithms.boosting.workspace import Settings
from inducer.algorithms.ensemble.sampling import draw_validation
from inducer.algorithms.tree.sparse import AnyMatrix

_FEWEST_VALIDATED = 40
_ROUNDS_WITHOUT_VALIDATION = 3.0  # over the learning rate


class Rows(NamedTuple):
    X: AnyMatrix
    targets: Floats
    weights: Floats

    def take(self, chosen: Ints) -> "Rows":
        return Rows(self.X[chosen], self.targets[chosen], self.weights[chosen])


class Plan(NamedTuple):
    settings: Settings
    n_rounds: int
    max_bins: int
    min_bin_share: float  # see find_edges
    most_levels: int  # a category with more gets level tables
    validation_share: float  # 0 for no validation part
    refit: bool  # once validation has found the number of rounds, learn from all rows
    patience: int
    tolerance: float
    keeps_all: bool = False  # see Validation


def train(
    rows: Rows, n_levels: Ints, objective: Objective, plan: Plan, validation: Rows | None, seed: int, n_threads: int
) -> tuple[LevelTables, Boosted]:
    draws = plan.validation_share or plan.settings.row_share < 1 or (n_levels > plan.most_levels).any()
    groups = twin_groups(rows.X, n_levels, rows.weights, n_threads) if draws else np.empty(0, np.int64)

    def fit(rows: Rows, groups: Ints, validation: Rows | None, n_rounds: int) -> tuple[LevelTables, Boosted]:
        return _fit(rows, groups, n_levels, objective, plan._replace(n_rounds=n_rounds), validation, seed, n_threads)

    if validation is not None or not plan.validation_share:
        return fit(rows, groups, validation, plan.n_rounds)
    labels = np.zeros(groups.max() + 1)
    np.maximum.at(labels, groups, rows.targets)
    held = draw_validation(labels, np.ones(len(labels)), objective.n_classes > 0, plan.validation_share, seed)[groups]
    kept = np.flatnonzero(~held)
    too_few = not held.any() or (plan.refit and len(labels) < _FEWEST_VALIDATED)
    if too_few or not _can_learn(objective, rows.targets[kept]):
        n_rounds = int(_ROUNDS_WITHOUT_VALIDATION / plan.settings.learning_rate) + 1 if plan.refit else plan.n_rounds
        return fit(rows, groups, None, min(n_rounds, plan.n_rounds))
    tables, stopped = fit(rows.take(kept), groups[kept], rows.take(np.flatnonzero(held)), plan.n_rounds)
    if not plan.refit:
        return tables, stopped
    # More rows bear more rounds.
    n_rounds = round(stopped.trees.n_trees / len(stopped.baseline) / (1 - plan.validation_share))
    tables, refitted = fit(rows, groups, None, n_rounds)
    return tables, refitted._replace(validation_losses=stopped.validation_losses)


def _can_learn(objective: Objective, targets: Floats) -> bool:
    return objective.loss != POISSON or bool(targets.any())


def _fit(
    rows: Rows,
    groups: Ints,
    n_levels: Ints,
    objective: Objective,
    plan: Plan,
    held: Rows | None,
    seed: int,
    n_threads: int,
) -> tuple[LevelTables, Boosted]:
    tables, edges, bins = _bin_training_rows(rows, groups, n_levels, objective.n_classes, plan, seed, n_threads)
    validation = None
    if held is not None:
        bins = np.concatenate([bins, bin_columns(tables.widen(held.X), edges, n_threads)], axis=1)
        validation = Validation(held.targets, held.weights, plan.patience, plan.keeps_all, plan.tolerance)
    directions = np.pad(plan.settings.directions, (0, len(bins) - len(n_levels)))
    settings = plan.settings._replace(directions=directions)
    layout = arrange(bins, edges, 0.9 * settings.min_leaf / rows.weights.max(), n_threads)
    task = layout, objective, rows.targets, rows.weights, groups, settings
    return tables, boost(*task, plan.n_rounds, seed, n_threads, validation)


def _bin_training_rows(
    rows: Rows, groups: Ints, n_levels: Ints, n_classes: int, plan: Plan, seed: int, n_threads: int
) -> tuple[LevelTables, Edges, Bytes2]:
    """The looked-up columns are binned apart and then put in their places, which spares a copy of the table."""

    def binned(X: AnyMatrix, n_levels: Ints) -> tuple[Edges, Bytes2]:
        edges = find_edges(X, n_levels, rows.weights, plan.max_bins, n_threads, plan.min_bin_share)
        return edges, bin_columns(X, edges, n_threads)

    folds = np.random.default_rng(seed).integers(N_FOLDS, size=groups.max(initial=0) + 1, dtype=np.uint8)[groups]
    tables, looked_up = learn_tables(rows.X, n_levels, rows.targets, rows.weights, n_classes, folds, plan.most_levels)
    edges, bins = binned(rows.X, n_levels)
    if not len(tables.columns):
        return tables, edges, bins
    wide_levels = tables.widen_levels(n_levels)
    more_edges, more_bins = binned(looked_up, wide_levels[tables.columns])
    order = np.arange(len(wide_levels))
    order[tables.columns] = len(n_levels) + np.arange(len(tables.columns))
    upper, n_bins = np.concatenate([edges.upper, more_edges.upper]), np.append(edges.n_bins, more_edges.n_bins)
    return tables, Edges(upper[order], n_bins[order], wide_levels), np.concatenate([bins, more_bins])[order]
