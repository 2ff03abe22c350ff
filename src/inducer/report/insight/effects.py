"""Partial dependence: the mean answer for held-out rows when all are given the same value in one column."""

from dataclasses import dataclass

import numpy as np

from inducer.report.insight.probe import Probe
from inducer.table import Table
from inducer.table.kinds import Kind
from inducer.table.series import Series

_POINTS, _MOST_LEVELS, _MOST_WORDS = 20, 8, 10
_MOST_ROWS, _MOST_DOCUMENTS, _MOST_DONORS = 200, 2000, 20_000
_FEWEST_ROWS = 5  # A rarer word or level says little, and may be somebody's name.


@dataclass(frozen=True)
class Effect:
    """For a text, `values` are words, and `answers` the mean for the rows that hold each: nothing is swapped."""

    column: str
    kind: Kind
    values: list  # Rising numbers or seconds, levels with None for blank, or words.
    answers: np.ndarray  # [values, classes or 1]
    n_values: int  # That there were to choose from.


def effects_of(probe: Probe, train: Table, columns: list[str]) -> list[Effect]:
    """The values come from `train`, which has more of them than the held-out rows."""
    effects, donors = [], slice(None, None, 1 + len(train) // _MOST_DONORS)
    for at, column in enumerate(columns):
        series, share = train[[column]].series[0].take(donors), 1 / (len(columns) - at)
        is_text = series.kind == "text"
        effects.append(_of_words(probe, column, share) if is_text else _of_values(probe, column, series, share))
    return [effect for effect in effects if effect is not None and len(effect.values) > 1]


def _of_values(probe: Probe, column: str, series: Series, share: float) -> Effect | None:
    values, donors, n_values = _levels(series) if series.kind == "category" else _quantiles(series)
    rows, totals, weight = probe.rows[:_MOST_ROWS], 0.0, 0.0
    for block in probe.blocks(len(rows) if len(values) > 1 else 0, max(len(values), 1), share):
        some, weights = rows[block], probe.weights(rows[block])
        answers = probe.answers(np.tile(some, len(donors)), {column: series.take(np.repeat(donors, len(some)))})
        totals, weight = totals + weights @ answers.reshape(len(donors), len(some), -1), weight + weights.sum()
    return Effect(column, series.kind, values, np.divide(totals, weight), n_values) if weight else None


def _levels(series: Series) -> tuple[list, np.ndarray, int]:
    """The commonest levels in their usual order, a row that holds each, and how many levels there are."""
    cells = np.array([cell or "" for cell in series.strings(series.merged)], object)
    levels, first, counts = np.unique(cells, return_index=True, return_counts=True)
    place = {level: at for at, level in enumerate(series.levels())}
    common = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
    enough = min(_FEWEST_ROWS, counts[common[:2]].min())
    kept = sorted(common[counts[common] >= enough], key=lambda at: place.get(levels[at], len(place)))
    return [levels[at] or None for at in kept], first[kept], len(levels)


def _quantiles(series: Series) -> tuple[list, np.ndarray, int]:
    """Values spread over the middle 96% of the rows or, if one value fills that, of the distinct values."""
    numbers = series.numbers()
    distinct, first = np.unique(numbers, return_index=True)
    distinct = distinct[np.isfinite(distinct)]
    kept = np.arange(len(distinct))
    if len(distinct) > _POINTS:
        kept = _spread_over(numbers[np.isfinite(numbers)], distinct)
        kept = kept if len(kept) > 2 else _spread_over(distinct, distinct)
    return distinct[kept].tolist(), first[kept], len(distinct)


def _spread_over(numbers: np.ndarray, distinct: np.ndarray) -> np.ndarray:
    """The places in `distinct` of evenly spaced quantiles of the numbers."""
    return np.unique(distinct.searchsorted(np.quantile(numbers, np.linspace(0.02, 0.98, _POINTS), method="nearest")))


def _of_words(probe: Probe, column: str, share: float) -> Effect | None:
    """The words whose rows get answers furthest from the usual, allowing for how few rows hold them."""
    vocabulary = next(one.vocabulary for one in probe.models[0].schema_.columns if one.name == column)
    parts = [probe.answers(probe.rows[at], {}) for at in probe.blocks(min(len(probe.rows), _MOST_DOCUMENTS), 1, share)]
    if not parts or vocabulary is None:
        return None
    answers = np.vstack(parts)
    holds = (vocabulary.encode(probe.series(column).take(probe.rows[: len(answers)]).cells.as_words()) > 0).T.tocsr()
    common = np.flatnonzero((counts := holds.sum(axis=1)) >= _FEWEST_ROWS)
    means = holds[common] @ answers / counts[common, None]
    kept = _strongest((means - answers.mean(axis=0)) * np.sqrt(counts[common, None]))
    return Effect(column, "text", [vocabulary.words[at] for at in common[kept]], means[kept], len(common))


def _strongest(lifts: np.ndarray) -> np.ndarray:
    """Of [words, outputs]. The classes take turns, or the most distinctive one would get all the words."""
    order = np.argsort(-np.abs(lifts).max(axis=1), kind="stable")
    favoured, turns = lifts[order].argmax(axis=1), np.zeros(len(order))
    for code in np.unique(favoured):
        turns[favoured == code] = np.arange(np.count_nonzero(favoured == code))
    return order[np.argsort(turns, kind="stable")[:_MOST_WORDS]]
