"""From the columns that an export is given to the features that a learner saw."""

from collections.abc import Sequence
from functools import cache
from itertools import groupby

import numpy as np

from inducer._jit import Floats2, Ints
from inducer.estimators.design import GAP, NUMBER, Design
from inducer.export.values import Value, constant, each, is_gap, join, look_up, one_hot, total, where
from inducer.table import Schema
from inducer.table.columns import Column
from inducer.table.spelling import NEVER_NUMBERS

GAP_SLOT = 0  # a category's levels follow it, and the last slot is for an unseen level
_LARGEST = 1e150
_DAY = 86_400


class Source:
    """The given columns, each read once however many models use it.

    A "number" is itself, a "date" is seconds since 1970, and a "category" is the slot of its spelling.
    """

    def __init__(self, schema: Schema) -> None:
        self.columns = {schema.columns[at].name: schema.columns[at] for at in np.unique(schema.sources).tolist()}
        self.read = cache(self._read)

    def _read(self, column: Column, part: str = "") -> Value:
        given = self.columns.get(column.name)
        if given is None or given.kind != column.kind:  # it was blank in a member's share of the rows
            return constant(GAP_SLOT if column.levels else np.nan)
        if part:
            return _date_part(self.read(column), part)
        return Value(column.kind, 1, (), column)


class Features:
    """One model's view of the source."""

    def __init__(self, source: Source, schema: Schema) -> None:
        self.source, self.schema = source, schema
        self.n_levels: Ints = schema.n_levels.astype(np.int64)

    def __getitem__(self, index: int) -> Value:
        """A number, or a category's slot."""
        feature = self.schema.features[index]
        return self.source.read(self.schema.columns[feature.source], feature.part)

    def some(self, indices: Sequence[int] | np.ndarray) -> Value:
        return join(self[index] for index in indices)

    def expanded(self, design: Design, columns: Ints) -> Value:
        """Some columns of `Design.expand`, in rising order."""
        runs = groupby(columns.tolist(), lambda at: self._run(design, at))
        return join(self._run_values(design, np.array(list(run))) for _, run in runs)

    def standardised(self, design: Design) -> Value:
        values = (self.expanded(design, np.arange(design.width)) - design.centre) * (1 / design.scale)
        return values.clip(-_LARGEST, _LARGEST)

    def scores(self, design: Design, weights: Floats2, intercepts: np.ndarray) -> Value:
        """`Design.scores`. Levels are looked up, so that many of them cost no more than a few."""
        used, of_numbers = weights.any(axis=0), self.n_levels[design.feature] == 0
        numbers, parts = np.flatnonzero(used & of_numbers), [constant(intercepts)]
        if len(numbers):
            parts.append(self.expanded(design, numbers) @ weights[:, numbers].T)
        for feature in np.unique(design.feature[used & ~of_numbers]).tolist():
            own, table = design.feature == feature, np.zeros((self.n_levels[feature] + 2, len(weights)))
            table[_slots(design.level[own])] = weights[:, own].T
            parts.append(look_up(table, self[feature]))
        return total(parts)

    def _run(self, design: Design, at: int) -> int:
        """Neighbouring columns that share this are computed together."""
        return design.feature[at] if self.n_levels[design.feature[at]] else design.level[at]

    def _run_values(self, design: Design, run: Ints) -> Value:
        features, levels = design.feature[run], design.level[run]
        if self.n_levels[features[0]]:
            return one_hot(self[features[0]], _slots(levels))
        cells = self.some(features)
        return where(is_gap(cells), design.mean[run], cells) if levels[0] == NUMBER else where(is_gap(cells), 1, 0)


def as_slots(codes: np.ndarray) -> np.ndarray:
    """From the codes of `Schema.encode`."""
    return np.fmax(codes + 1, GAP_SLOT).astype(np.int64)


def range_slot(cell: Value, cuts: np.ndarray) -> Value:
    """The slot that a number would have if the ranges between the cuts were levels."""
    return where(is_gap(cell), GAP_SLOT, where(cell > cuts, 1, 0).sum() + 1 if len(cuts) else 1)


def spellings(column: Column) -> dict[str, int]:
    """The slot that `predict` gives each level, the usual ways to respell it, and each word for a gap."""
    words = [*column.levels, *(word for level in column.levels for word in _respelt(level)), *sorted(NEVER_NUMBERS)]
    slots = as_slots(np.array([column.index.code(word) for word in words])).tolist()
    return {word: slot for word, slot in zip(words, slots, strict=True) if slot <= len(column.levels)}


def _respelt(level: str) -> list[str]:
    truths = [("1", "1.0", "true", "True", "TRUE"), ("0", "0.0", "false", "False", "FALSE")]
    found = [level.lower(), level.upper(), level.title(), *next((same for same in truths if level in same), ())]
    return [*found, f"{level}.0"] if level.lstrip("-").isdigit() else found


def _slots(levels: np.ndarray) -> Ints:
    return np.where(levels == GAP, GAP_SLOT, levels + 1)


def _date_part(seconds: Value, part: str) -> Value:
    """`dates.part`. Arithmetic keeps a gap a gap."""
    if part == "trend":
        return seconds
    seconds = each("floor", seconds)
    if part == "hour":
        return _remainder(_quotient(seconds, 3600), 24)
    days = _quotient(seconds, _DAY)
    return _remainder(days + 3, 7) + 1 if part == "weekday" else _month(days)


def _month(days: Value) -> Value:
    """Years run from March, so that a leap day is the last, in eras of 400 (Hinnant's civil_from_days)."""
    day = _remainder(days + 719_468, 146_097)
    year = _quotient(day - _quotient(day, 1460) + _quotient(day, 36_524) - _quotient(day, 146_096), 365)
    of_year = day - (year * 365 + _quotient(year, 4) - _quotient(year, 100))
    return _remainder(_quotient(of_year * 5 + 2, 153) + 2, 12) + 1


def _quotient(whole: Value, divisor: int) -> Value:
    return each("floor", whole / divisor)


def _remainder(whole: Value, divisor: int) -> Value:
    return whole - _quotient(whole, divisor) * divisor
