"""Permutation importance: how much worse held-out answers get when a column's cells come from other rows."""

import math
from dataclasses import dataclass

import numpy as np

from inducer.guarantees.conformal import class_scores
from inducer.report.insight.probe import Probe
from inducer.table.series import Series

_MOST_MEASURED, _SCREENING_ROWS = 20, 128
_MOST_DRAWS, _ENOUGH_DRAWS, _MOST_REPEATS = 3000, 1000, 20
_SCREENING_SHARE, _MEASURING_SHARE = 0.35, 0.6  # Of the time that is left.


@dataclass(frozen=True)
class Reliance:
    column: str
    rise: float  # Of the log loss or the RMSE.
    std_error: float


@dataclass(frozen=True)
class Importance:
    ranking: list[Reliance]  # The largest rise first.
    loss: float  # With nothing shuffled.
    n_rows: int
    n_columns: int  # That the model learns from. Of many, only those that move its answers most are ranked.


def importance_of(probe: Probe, rng: np.random.Generator) -> Importance | None:
    columns = _screened(probe, rng)
    n_draws = min(max(len(probe.rows), min(_MOST_REPEATS * len(probe.rows), _ENOUGH_DRAWS)), _MOST_DRAWS)
    rows, donors = np.resize(probe.rows, n_draws), rng.integers(len(probe.data), size=n_draws)
    parts = [
        _losses(probe, rows[block], _shuffled(probe, [[name] for name in columns], rows[block], donors[block]))
        for block in probe.blocks(n_draws if columns else 0, len(columns) + 1, _MEASURING_SHARE)
    ]
    if not parts:
        return None
    losses = np.hstack(parts)
    return _summary(probe, columns, rows[: losses.shape[1]], losses)


def _screened(probe: Probe, rng: np.random.Generator) -> list[str]:
    """Shuffle whole groups of columns and keep the half that moves the answers most, until few are left.

    The cost grows with the logarithm of the width. No label is looked at, so the survivors' scores are not flattered.
    """
    columns, rows = probe.columns, np.resize(probe.rows, _SCREENING_ROWS)
    while len(columns) > 2 * _MOST_MEASURED:
        dealt, donors = rng.permutation(len(columns)), rng.integers(len(probe.data), size=len(rows))
        groups = [[columns[at] for at in group] for group in np.array_split(dealt, 2 * _MOST_MEASURED)]
        share = _SCREENING_SHARE / math.ceil(math.log2(len(columns) / (2 * _MOST_MEASURED)))
        parts = [_shuffled(probe, groups, rows[at], donors[at]) for at in probe.blocks(len(rows), len(groups), share)]
        if not parts:
            return []
        moved = sum(np.abs(answers[1:] - answers[0]).sum(axis=(1, 2)) for answers in parts)
        columns = [name for at in np.argsort(moved, kind="stable")[_MOST_MEASURED:] for name in groups[at]]
    return columns


def _shuffled(probe: Probe, groups: list[list[str]], rows: np.ndarray, donors: np.ndarray) -> np.ndarray:
    """[1 + groups, rows, outputs]: for the rows as they are, then with each group's cells from the donors."""
    copies, swapped = np.tile(rows, (1 + len(groups), 1)), dict[str, Series]()
    for at, group in enumerate(groups, 1):
        sources = copies.copy()
        sources[at] = donors
        swapped |= {name: probe.series(name).take(sources.ravel()) for name in group}
    return probe.answers(copies.ravel(), swapped).reshape(*copies.shape, -1)


def _losses(probe: Probe, rows: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """[versions, rows]: log loss, with the floor that the leaderboard uses, or squared error."""
    y, n_classes = probe.data.y[rows], len(probe.data.target.classes)
    if not n_classes:
        return (answers[:, :, 0] - y) ** 2
    chances = np.array([-class_scores(version, y) for version in answers])
    return -np.log(np.maximum(chances, 1 / (probe.train_rows + n_classes)))


def _summary(probe: Probe, columns: list[str], rows: np.ndarray, losses: np.ndarray) -> Importance:
    """A row that was drawn several times counts once, so the standard errors cover the luck of the rows."""
    distinct, which, draws = np.unique(rows, return_inverse=True, return_counts=True)
    by_row = np.array([np.bincount(which, version) / draws for version in losses])
    weights = probe.weights(distinct) / probe.weights(distinct).sum()
    loss, changes = by_row[0] @ weights, by_row[1:] - by_row[0]
    rises = changes @ weights
    errors = np.linalg.norm((changes - rises[:, None]) * weights, axis=1)
    if not probe.data.target.classes:  # From squared errors to their root.
        after = np.sqrt(np.maximum(loss + rises, 0))
        loss, rises, errors = np.sqrt(loss), after - np.sqrt(loss), errors / np.where(after > 0, 2 * after, 1)
    order = np.argsort(-rises, kind="stable")
    ranking = [Reliance(columns[at], float(rises[at]), float(errors[at])) for at in order]
    return Importance(ranking, float(loss), len(distinct), len(probe.columns))
