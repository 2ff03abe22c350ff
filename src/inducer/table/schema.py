"""The schema: what training showed about each column, applied to every later input."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from inducer._records import record
from inducer.errors import InputError, ModelFileError
from inducer.table.cells import Cells, Words
from inducer.table.columns import Column, Feature, is_column
from inducer.table.convert import as_table
from inducer.table.inputs import Expected, Input, by_name, by_position, open_input
from inducer.table.one_row import as_finite_numbers, encode_cells, is_small_and_finite, text_of
from inducer.table.series import Series
from inducer.table.sparse import SparseRows, is_sparse, side_by_side, sparse_rows
from inducer.table.table import Table
from inducer.table.text import TextRule, Vocabulary

_DENSE_WORDS, _DENSE_WORD_CELLS = (50, 1000), 50_000_000
_FLOAT64 = np.dtype(np.float64)


@record
@dataclass(frozen=True)
class Numbered(Sequence[Column]):
    """The columns of a sparse matrix, which may be too many to make an object for each."""

    width: int

    def __len__(self) -> int:
        return self.width

    def __getitem__(self, position: Any) -> Any:
        return Column(f"x{range(self.width)[position]}", "number")


class _Match(NamedTuple):
    positions: list[int]  # of each column in the input
    in_place: bool  # the input has just these columns, in order
    plain: list[tuple[Column, int]]  # each column that gives features other than words, and its position


@record
@dataclass(frozen=True)
class Schema:
    """Turns anything that `as_table` takes into the float64 matrix that learners see.

    >>> schema = Schema.learn(training_rows)
    >>> schema.encode(new_rows)
    """

    columns: tuple[Column, ...] | Numbered
    named: bool
    headerless_width: int = 0  # of a training file whose columns were known by position only

    @staticmethod
    def learn(
        table: Table | SparseRows, weights: np.ndarray | None = None, weighting: str = "counts", *, sparse: bool = False
    ) -> "Schema":
        """Levels, date parts and words come from these rows alone. A `sparse` learner can afford every word."""
        if isinstance(table, SparseRows):
            return Schema(Numbered(table.shape[1]), False)
        table = as_table(table)
        if table.matrix is not None:
            return _of_numbers(tuple(table.columns), table.named)
        text = TextRule(weighting)
        if not sparse:
            text = text._replace(most_words=sorted([*_DENSE_WORDS, _DENSE_WORD_CELLS // len(table)])[1])
        columns = (Column.learn(*named, text, weights) for named in zip(table.columns, table.series, strict=True))
        return Schema(tuple(columns), table.named, table.origin.headerless_width)

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        """The words of any texts come last."""
        words = (feature for source in self._texts for feature in self.columns[source].features(source))
        return (*self._plain_features, *words)

    @cached_property
    def n_features(self) -> int:
        return len(self.n_levels)

    @cached_property
    def n_words(self) -> int:
        return sum(map(len, self._texts.values()))

    @cached_property
    def sources(self) -> np.ndarray:
        """For each feature, the index of its column."""
        if self._numeric_shape:
            return np.arange(len(self.columns))
        words = np.repeat(list(self._texts), [len(vocabulary) for vocabulary in self._texts.values()])
        return np.concatenate([[feature.source for feature in self._plain_features], words]).astype(np.int64)

    @cached_property
    def n_levels(self) -> np.ndarray:
        """For each feature, its number of levels, or 0 if it is numeric."""
        if self._numeric_shape:
            return np.zeros(len(self.columns), np.int32)
        counts = np.array([len(feature.levels) for feature in self._plain_features], np.int32)
        return np.concatenate([counts, np.zeros(self.n_words, np.int32)])

    def encode(self, X: Any, owner: str = "the model") -> np.ndarray:
        """float64[rows, features]: a category as its level's index, missing as NaN, an unseen level as len(levels).

        The result may be X itself, so do not write to it. `owner` is what error messages call the model.
        """
        if type(X) is np.ndarray and (ready := self._if_ready(X)) is not None:
            return ready
        return dense if isinstance(dense := self._encode(self.open(X), owner), np.ndarray) else dense.toarray()

    def encode_sparse(self, X: Any, owner: str = "the model") -> np.ndarray | SparseRows:
        """Like `encode`, but words and sparse matrices stay sparse."""
        if type(X) is np.ndarray:
            if (ready := self._if_ready(X)) is not None:
                return ready
        elif type(X) is SparseRows or is_sparse(X):
            rows = X if type(X) is SparseRows else sparse_rows(X)
            by_position(self.columns, rows.shape[1], owner)
            return rows if self._numeric_shape else self.encode_sparse(rows.toarray(), owner)
        return self._encode(self.open(X), owner)

    def open(self, X: Any) -> Input:
        return open_input(X, self._expected)

    def positions(self, given: Input, owner: str = "the model") -> Sequence[int]:
        """Where each column is in the input; -1 for one that is absent and not needed."""
        return self._match(given, owner).positions

    def unseen(self, X: Any, owner: str = "the model") -> dict[str, dict[str, int]]:
        """For each category column, the values that training did not have and how often each occurs."""
        given = self.open(X)
        found = {}
        for column, position in zip(self.columns, self.positions(given, owner), strict=False):
            if column.kind == "category":
                cells = _words_in(given.column(position))
                counts = cells.counts() * (column.level_codes(cells) == len(column.levels))
                pairs = sorted((-int(counts[code]), cells.words[code]) for code in np.flatnonzero(counts))
                found[column.name] = {word: -count for count, word in pairs}
        return {name: values for name, values in found.items() if values}

    def extended(self, table: Table, owner: str) -> "Schema":
        """With the levels and counted words that these rows add, each after the known ones of its column."""
        if self._numeric_shape:
            return self
        given, columns, unseen = self.open(table), list(self.columns), self.unseen(table, owner)
        for source, position in enumerate(self.positions(given, owner)):
            column, series = columns[source], table.series[position]
            if column.name in unseen:
                added = (series.merged.get(word, word) for word in unseen[column.name])
                columns[source] = replace(column, levels=(*column.levels, *dict.fromkeys(added)))
            elif column.vocabulary is not None:
                rule = TextRule().overruled(series.text_style)
                columns[source] = replace(column, vocabulary=column.vocabulary.extended(_words_in(series), rule))
        return replace(self, columns=tuple(columns))

    def check(self) -> None:
        """Refuse a loaded schema that `learn` could not have made."""
        if isinstance(self.columns, Numbered):
            if not (type(self.columns.width) is int and 0 < self.columns.width < 2**31):
                raise ModelFileError("The model file is damaged: its number of columns is not valid.")
        elif not (isinstance(self.columns, tuple) and self.columns and all(map(is_column, self.columns))):
            raise ModelFileError("The model file is damaged: its description of the columns is not valid.")
        elif len({column.name for column in self.columns}) != len(self.columns):
            raise ModelFileError("The model file is damaged: two of its columns have the same name.")
        if type(self.named) is not bool or type(self.headerless_width) is not int or self.headerless_width < 0:
            raise ModelFileError("The model file is damaged: it does not say how to match columns.")

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}  # without the cached lookups

    @cached_property
    def _texts(self) -> dict[int, Vocabulary]:
        columns = () if self._numeric_shape else self.columns
        return {source: column.vocabulary for source, column in enumerate(columns) if column.vocabulary is not None}

    @cached_property
    def _expected(self) -> Expected:
        names = tuple(self.columns[source].name for source in (*self._needed, *self._texts)) if self.named else None
        return Expected(names, len(self.columns) == len(self._texts) == 1, bool(self.n_levels.any()))

    @cached_property
    def _plain_features(self) -> tuple[Feature, ...]:
        plain = ((source, column) for source, column in enumerate(self.columns) if source not in self._texts)
        return tuple(feature for source, column in plain for feature in column.features(source))

    @cached_property
    def _needed(self) -> tuple[int, ...]:
        """The columns that give features other than words."""
        return tuple(dict.fromkeys(feature.source for feature in self._plain_features))

    @cached_property
    def _numeric_shape(self) -> tuple[int] | None:
        numeric = isinstance(self.columns, Numbered) or all(column.kind == "number" for column in self.columns)
        return (len(self.columns),) if numeric else None

    @cached_property
    def _last_match(self) -> list[tuple[Any, _Match]]:
        """Holds one input's names and width, and its match: the next input is nearly always laid out alike."""
        return []

    def _if_ready(self, array: np.ndarray) -> np.ndarray | None:
        """The array as float64, if it needs no other encoding. If it is faulty, the general path says how."""
        if array.shape[1:] != self._numeric_shape or not array.size:
            return None
        if array.dtype is _FLOAT64 and is_small_and_finite(array):
            return array
        is_ready = array.dtype.kind in "fiu" and not _holds_infinity(array)
        return array.astype(np.float64, copy=False) if is_ready else None

    def _match(self, given: Input, owner: str) -> _Match:
        names = given.names if self.named and given.names and not self._lost_columns(given) else None
        key = names, given.shape[1]
        for last_key, last in self._last_match:  # comparing names is quicker than hashing them
            if last_key == key:
                return last
        if names is None:
            positions = list(by_position(self.columns, given.shape[1], owner))
        else:
            positions = by_name(self.columns, (*self._needed, *self._texts), given, owner)
        plain = [(self.columns[source], positions[source]) for source in self._needed]
        match = _Match(positions, positions == list(range(given.shape[1])), plain)
        self._last_match[:] = [(key, match)]
        return match

    def _lost_columns(self, given: Input) -> bool:
        """Without headers, leaving out the target renumbers the columns after it, so the numbers cannot be trusted."""
        width = given.origin.headerless_width
        if not width or self.headerless_width in (0, width):
            return False
        if width == self.headerless_width + 1 and _is_blank(given.column(given.shape[1] - 1)):
            return False  # each line ends with a separator
        if given.shape[1] != len(self.columns):
            raise InputError(
                f"{given.origin.file} has no header and {width} columns. Give it the training file's "
                f"{self.headerless_width} columns, or just the {len(self.columns)} that the model was given."
            )
        return True

    def _encode(self, given: Input, owner: str) -> np.ndarray | SparseRows:
        match = self._match(given, owner)
        if given.shape[0] == 1 and given.rows is not None:
            return self._encode_row(given, match)
        if self._numeric_shape and (array := given.matrix()) is not None:
            ready = self._if_ready(array if match.in_place else array[:, match.positions])
            if ready is not None:
                return ready
        blocks = [words.encode(_words_in(given.column(match.positions[at]))) for at, words in self._texts.items()]
        return _with_words(self._encode_columns(given, match.positions), blocks)

    def _encode_columns(self, given: Input, positions: Sequence[int]) -> np.ndarray:
        matrix = np.empty((len(self._plain_features), given.shape[0]))
        outputs = iter(matrix)
        for source in self._needed:
            for values in self.columns[source].encode(given.column(positions[source]), given.origin):
                next(outputs)[:] = values
        return matrix.T

    def _encode_row(self, given: Input, match: _Match) -> np.ndarray | SparseRows:
        assert given.rows is not None
        row = given.rows()[0] if self._numeric_shape or given.first_row is None else given.first_row()
        if self._numeric_shape and match.in_place and (numbers := as_finite_numbers(row)) is not None:
            return numbers
        dense = encode_cells(match.plain, row)
        if not self._texts:
            return dense
        blocks = [words.encode_one(text_of(row[match.positions[at]])) for at, words in self._texts.items()]
        return _with_words(dense, blocks)


@lru_cache(maxsize=16)
def _of_numbers(names: tuple[str, ...], named: bool) -> Schema:
    return Schema(tuple(Column(name, "number") for name in names), named)


def _with_words(dense: np.ndarray, blocks: list[Any]) -> np.ndarray | SparseRows:
    return SparseRows(dense, side_by_side(blocks)) if blocks else dense


def _holds_infinity(array: np.ndarray) -> bool:
    """BLAS sums squares several times as fast as NumPy tests cells, and a finite sum settles it."""
    if array.dtype == np.float64 and array.flags.forc:
        cells = array.ravel("K")
        parts = (cells[at : at + 8192] for at in range(0, len(cells), 8192))  # too short to wake BLAS's threads
        if math.isfinite(np.vdot(cells, cells) if len(cells) <= 8192 else sum(float(np.vdot(p, p)) for p in parts)):
            return False
    return bool(np.count_nonzero(np.isinf(array)))


def _words_in(column: Series | Cells) -> Words:
    return (column.cells if isinstance(column, Series) else column).as_words()


def _is_blank(column: Series | Cells) -> bool:
    return isinstance(column, Series) and column.is_blank()
