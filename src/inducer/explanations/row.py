"""The row to be explained, in the user's own columns and words."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from inducer._jit import Floats, Floats2, Ints
from inducer.errors import InputError
from inducer.estimators.base import Estimator
from inducer.explanations.explanation import Contribution
from inducer.table import Schema, SparseRows, Table, dates
from inducer.table.cells import Words, from_objects
from inducer.table.schema import Numbered
from inducer.table.series import Series, interpret
from inducer.table.sparse import is_sparse
from inducer.table.text import Vocabulary, words_of


@dataclass(frozen=True)
class Row:
    X: Any  # as `predict` takes it
    schema: Schema
    values: Floats  # as `column_values` gives them

    @staticmethod
    def read(given: Any, model: Estimator) -> "Row":
        X, schema = _as_rows(given), model.schema_
        if (n_rows := X.shape[0] if is_sparse(X) else schema.open(X).shape[0]) != 1:
            raise InputError(f"explain takes one row, such as X[:1], but was given {n_rows:,}.")
        X = X.toarray() if is_sparse(X) and not isinstance(schema.columns, Numbered) else X
        return Row(X, schema, column_values(schema, schema.encode_sparse(X, type(model).__name__))[0])

    @property
    def is_sparse(self) -> bool:
        """Whether the model learned from a sparse matrix, whose zeros are then like absent words."""
        return isinstance(self.schema.columns, Numbered)

    @cached_property
    def plain(self) -> Ints:
        return plain_columns(self.schema)[0]

    @cached_property
    def words(self) -> dict[int, dict[str, float]]:
        """For each text column, how often each of its words occurs."""
        found = {}
        for source in np.unique(self.schema.sources[self.schema.n_features - self.schema.n_words :]).tolist():
            text = self.typed(source)
            own = Vocabulary(" ".join(words_of(text)), np.empty(0))
            counts = own.encode(Words.of([text])).toarray()[0].tolist() if len(own) else []
            found[source] = {word: count for word, count in zip(own.words, counts, strict=True) if count}
        return found

    def typed(self, source: int) -> str:
        given = self.schema.open(self.X)
        cells = given.column(self.schema.positions(given)[source])
        return (cells.cells if isinstance(cells, Series) else cells).as_words().word_at(0)

    def contribution(self, source: int, word: str | None, amount: float, error: float | None = None) -> Contribution:
        column = self.schema.columns[source]
        if word is not None:
            return Contribution(column.name, word, self.words[source].get(word), amount, error)
        unseen = column.kind == "category" and self.values[source] == len(column.levels)
        value = self.typed(source) if unseen else cell_of(self.schema, source, float(self.values[source]))
        return Contribution(column.name, None, value, amount, error)


def plain_columns(schema: Schema) -> tuple[Ints, Ints]:
    """The columns that a model reads, other than texts, and the first feature of each."""
    return np.unique(schema.sources[: schema.n_features - schema.n_words], return_index=True)


def column_values(schema: Schema, encoded: Any) -> Floats2:
    """[rows, columns] from encoded rows: a number, a date's seconds or a level's index. Other columns are NaN."""
    if isinstance(encoded, SparseRows):
        encoded = encoded.dense if schema.n_words else encoded.toarray()
    sources, firsts = plain_columns(schema)
    values = np.full((len(encoded), len(schema.columns)), np.nan)
    values[:, sources] = encoded[:, firsts]
    return values


def cell_of(schema: Schema, source: int, value: float) -> str | float | None:
    column = schema.columns[source]
    if value != value:
        return None
    return column.levels[int(value)] if column.levels else dates.spell(value) if column.kind == "date" else value


def _as_rows(given: Any) -> Any:
    """One row in any of its forms as a table. Anything else is left for the schema to judge."""
    if is_sparse(given):
        return given.reshape(1, -1) if given.ndim == 1 else given
    if getattr(given, "ndim", None) == 1:
        named = hasattr(given, "to_dict") and all(isinstance(name, str) for name in given.index)
        given = given.to_dict() if named else list(given)
    if isinstance(given, Mapping):
        series = tuple(interpret(from_objects([cell]), None) for cell in given.values())
        return Table(tuple(map(str, given)), series, 1)
    if isinstance(given, list | tuple) and not any(np.ndim(cell) for cell in given):
        return [list(given)]
    return [[given]] if isinstance(given, str) else given
