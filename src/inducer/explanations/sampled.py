"""Shapley values by sampling, for any model (Strumbelj and Kononenko, 2014).

A sample starts from one background row, and gives it the explained row's cells one at a time in a random order, and
again in the reverse order. The steps of each walk add up to the whole difference, so the estimates do too.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
from scipy import sparse

from inducer._jit import Floats, Floats2, Ints, Ints2
from inducer.estimators.base import Estimator
from inducer.explanations.background import background_rows, models_in
from inducer.explanations.explanation import Account
from inducer.explanations.question import Question
from inducer.explanations.row import Row
from inducer.table import Table
from inducer.table.cells import Numbers, Words
from inducer.table.series import Series

_PREDICTIONS, _SAMPLES = 20_000, (8, 512)  # by default, and the range of samples that these may buy
_CELLS_AT_ONCE = 1 << 21
_UNSEEN = "\0unseen"


@dataclass(frozen=True)
class _Hybrids:
    """Rows that hold some of the explained row. The players are `columns` and then `words`."""

    row: Row
    columns: Ints
    words: list[tuple[int, str]]

    def rows(self, held: np.ndarray, donors: Floats2) -> Any:
        """From held[rows, players], and donors[rows, the playing columns] for the cells that are not held."""
        schema, n_columns = self.row.schema, len(self.columns)
        cells = np.where(held[:, :n_columns], self.row.values[self.columns], donors)
        if self.row.is_sparse:
            rows, places = np.nonzero(cells)
            return sparse.csr_array(
                (cells[rows, places], (rows, self.columns[places])), (len(held), len(schema.columns))
            )
        names = tuple(column.name for column in schema.columns)
        if all(column.kind == "number" for column in schema.columns):
            return Table(names, cells, len(held), schema.named)
        made = {source: self._plain(source, own) for source, own in zip(self.columns.tolist(), cells.T, strict=True)}
        made |= {source: self._text(source, held[:, n_columns:]) for source in self.row.words}
        blank = Series(Words(np.zeros(len(held), np.int32), [""]), "category")
        return Table(names, tuple(made.get(source, blank) for source in range(len(names))), len(held), schema.named)

    def _plain(self, source: int, cells: Floats) -> Series:
        column = self.row.schema.columns[source]
        if not column.levels:
            return Series(Numbers(np.ascontiguousarray(cells), column.kind == "date"), column.kind)
        codes = np.nan_to_num(cells, nan=len(column.levels) + 1).astype(np.int32)
        return Series(Words(codes, [*column.levels, _UNSEEN, ""]), "category")

    def _text(self, source: int, held: np.ndarray) -> Series:
        """The full stop keeps a lone word such as "null" from being read as a gap."""
        own, whole = held[:, self._owners == source], self.row.typed(source)
        pieces = [f"{word} " * int(self.row.words[at][word]) for at, word in self.words if at == source]
        texts = [whole if all(marks) else "".join(compress(pieces, marks)) + "." for marks in own.tolist()]
        return Series(Words.of(texts), "text")

    @cached_property
    def _owners(self) -> Ints:
        return np.array([source for source, _ in self.words], np.int64)


def sampled_account(model: Estimator, question: Question, background: Any, samples: int | None, seed: int) -> Account:
    row, random = question.row, np.random.default_rng(seed)
    hybrids = _Hybrids(row, np.flatnonzero(row.values) if row.is_sparse else row.plain, _known_words(model, row))
    players = [*((source, None) for source in hybrids.columns.tolist()), *hybrids.words]
    count = samples or int(np.clip(_PREDICTIONS // (2 * len(players) + 2), *_SAMPLES))
    donors, reference = background_rows(model, row, hybrids.columns, background, count, random)
    direction, scale = question.of_outputs()
    turns = random.permuted(np.tile(np.arange(len(players)), (len(donors), 1)), axis=1)
    turns = np.vstack([turns, len(players) - 1 - turns])
    worths = _walk(model, hybrids, turns, np.vstack([donors, donors]), direction)
    steps = np.take_along_axis(np.diff(worths, axis=1), turns, axis=1)
    gains = (steps[: len(donors)] + steps[len(donors) :]) / 2
    amounts, errors = gains.mean(axis=0).tolist(), (gains.std(axis=0, ddof=1) / np.sqrt(len(gains))).tolist()
    found = [row.contribution(*player, *figures) for player, *figures in zip(players, amounts, errors, strict=True)]
    return Account("sampled", scale, reference, float(worths[:, 0].mean()), found)


def _walk(model: Estimator, hybrids: _Hybrids, turns: Ints2, donors: Floats2, direction: Floats) -> Floats2:
    """[walks, players + 1]: the answer before each player has taken its turn, and after the last."""
    worths = np.empty((len(turns), turns.shape[1] + 1))
    width = turns.shape[1] + (1 if hybrids.row.is_sparse else model.schema_.n_features - model.schema_.n_words)
    step = 1 + _CELLS_AT_ONCE // (width + 1000 * len(hybrids.row.words))  # a text may become a thousand columns
    for first in range(0, worths.size, step):
        walk, stage = np.divmod(np.arange(first, min(first + step, worths.size)), worths.shape[1])
        rows = hybrids.rows(turns[walk] < stage[:, None], donors[walk])
        worths[walk, stage] = model._outputs(model._encode(rows)) @ direction
    return worths


def _known_words(model: Estimator, row: Row) -> list[tuple[int, str]]:
    """The row's words that any part of the model has learned."""
    found = []
    for source, held in row.words.items():
        name, known = row.schema.columns[source].name, set[str]()
        for column in (column for part in models_in(model) for column in part.schema_.columns):
            if column.name == name and column.vocabulary is not None:
                known.update(filter(held.__contains__, column.vocabulary.words))
        found += [(source, word) for word in held if word in known]
    return found
