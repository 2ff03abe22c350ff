"""Noticing that new rows are unlike those of training, from a few figures that the model's card keeps."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from inducer._records import record
from inducer.description import format_cell
from inducer.selection.findings import Finding, unseen_category
from inducer.table import Schema, Table

_MOST_ROWS = 50_000
_N_CUTS = 19
_LARGE = 0.25  # The share of rows that must have moved, beyond what chance moves.
_FAR = 3  # Times the training range, beyond its ends.


@record
class Profile(NamedTuple):
    """How one feature's training values fell into bins. Blanks have the last."""

    feature: int
    cuts: np.ndarray  # A number's bins hold what is up to each cut. The first and last are far outside its range.
    shares: np.ndarray

    def is_sound(self, schema: Schema) -> bool:
        arrays = all(isinstance(one, np.ndarray) and one.dtype == np.float64 and one.ndim == 1 for one in self[1:])
        known = type(self.feature) is int and 0 <= self.feature < schema.n_features - schema.n_words
        return arrays and known and len(self.shares) == len(self.cuts) + 2


def profile_rows(schema: Schema, X: Table, skip: Iterable[str | None]) -> list[Profile]:
    """Dates are left out, as is any column in `skip`: time is meant to move on."""
    encoded, profiles = _without_words(schema).encode(X[:: math.ceil(len(X) / _MOST_ROWS)]), []
    for at, cells in enumerate(encoded.T):
        column, present = schema.columns[schema.sources[at]], cells[cells == cells]
        if column.kind == "date" or column.name in skip or not len(present) or len(column.levels) > 50:
            continue
        cuts = np.arange(len(column.levels), dtype=float) if column.levels else _number_cuts(present)
        profiles.append(Profile(at, cuts, _counts(cells, cuts) / len(cells)))
    return profiles


class Watch:
    """Adds up new rows, batch by batch."""

    def __init__(self, schema: Schema, profiles: list[Profile], train_rows: int) -> None:
        self._schema, self._profiles = _without_words(schema), profiles
        self._train_rows = min(train_rows, _MOST_ROWS)
        self._counts = [np.zeros(len(profile.shares)) for profile in profiles]
        self._unseen: dict[str, Counter[str]] = {}
        self._n_rows = 0

    def add(self, table: Table) -> "Watch":
        self._n_rows += len(table)
        for name, sizes in self._schema.unseen(table).items():
            self._unseen.setdefault(name, Counter()).update(sizes)
        if self._profiles:
            encoded = self._schema.encode(table)
            for profile, counts in zip(self._profiles, self._counts, strict=True):
                counts += _counts(encoded[:, profile.feature], profile.cuts)
        return self

    def findings(self) -> list[Finding]:
        found = [unseen_category(name, dict(sizes.most_common()), self._n_rows) for name, sizes in self._unseen.items()]
        for profile, counts in zip(self._profiles, self._counts, strict=True):
            column = self._schema.columns[self._schema.sources[profile.feature]]
            if change := self._change(profile, counts / self._n_rows, column.levels):
                message = f"'{column.name}' is unlike training: {change}. Check its unit and meaning, or fit again."
                found.append(Finding("shift", [column.name], message))
        return found

    def _change(self, profile: Profile, now: np.ndarray, levels: tuple[str, ...]) -> str | None:
        """The chance allowance is the Kolmogorov-Smirnov limit at about 1 in 1,000."""
        limit, before = _LARGE + 1.95 * math.sqrt(1 / self._n_rows + 1 / self._train_rows), profile.shares
        if abs(now[-1] - before[-1]) > limit:
            return _sentence("blank", now[-1], before[-1])
        if levels:  # Unseen levels have a finding of their own.
            at = np.abs(now - before)[: len(levels)].argmax()
            moved = np.abs(now - before)[: len(levels)].max() > limit
            return _sentence(repr(levels[at]), now[at], before[at]) if moved else None
        below_now, below_before = np.cumsum(now[:-2]), np.cumsum(before[:-2])
        above_now, above_before = 1 - now[-1] - below_now, 1 - before[-1] - below_before
        at = np.abs(above_now - above_before).argmax()
        if abs(above_now[at] - above_before[at]) > limit:
            return _sentence(f"above {format_cell(float(profile.cuts[at]))}", above_now[at], above_before[at])
        if now[0] + now[-2] > 0.05 and self._train_rows >= 100:
            return f"{now[0] + now[-2]:.0%} of its values are far outside their range there"
        return None


def _sentence(what: str, now: float, before: float) -> str:
    return f"{now:z.0%} of the rows are {what}, against {before:z.0%}"


def _number_cuts(present: np.ndarray) -> np.ndarray:
    low, high = float(present.min()), float(present.max())
    reach = _FAR * (high - low) or math.inf
    inner = np.quantile(present, np.linspace(0, 1, _N_CUTS + 2), method="nearest")
    return np.unique([low - reach, *inner, high + reach])


def _counts(cells: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    return np.bincount(np.where(cells == cells, cuts.searchsorted(cells), len(cuts) + 1), minlength=len(cuts) + 2)


def _without_words(schema: Schema) -> Schema:
    """Words come last, so the other features keep their places."""
    if not schema.n_words:
        return schema
    return replace(schema, columns=tuple(replace(column, vocabulary=None) for column in schema.columns))
