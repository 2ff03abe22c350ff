"""The table: immutable named columns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from typing import Any, overload

import numpy as np

from inducer.description import printable
from inducer.errors import InputError
from inducer.table.cells import from_array
from inducer.table.kinds import Kind, declaration
from inducer.table.names import find
from inducer.table.notices import about, column_notices
from inducer.table.series import Series, interpret
from inducer.table.wording import Origin, counted

Rows = np.ndarray | slice | Sequence[int] | Sequence[bool] | int


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Named columns of numbers, dates and text. `read_table` and `as_table` make one.

    >>> table["age"]                   # one column, as a NumPy array
    >>> table[["age", "sex"]]          # some columns, as a table
    >>> table[table["age"] > 60]       # some rows, by mask, indices or slice
    """

    _names: tuple[str, ...]
    _store: tuple[Series, ...] | np.ndarray  # an array of numbers stays whole, so that it reaches a learner uncopied
    _length: int
    named: bool = True
    notices: tuple[str, ...] = ()
    origin: Origin = Origin()  # noqa: RUF009 (it is frozen)

    def __len__(self) -> int:
        return self._length

    @property
    def shape(self) -> tuple[int, int]:
        return self._length, len(self._names)

    @property
    def columns(self) -> list[str]:
        return list(self._names)

    @property
    def kinds(self) -> dict[str, Kind]:
        return {name: series.kind for name, series in zip(self._names, self.series, strict=True)}

    @property
    def matrix(self) -> np.ndarray | None:
        """The array behind a table that was made from an array or frame of numbers."""
        return self._store if isinstance(self._store, np.ndarray) else None

    @property
    def weights(self) -> np.ndarray | None:
        """The row weights of an ARFF file, to pass as `sample_weight`. They are not a column."""
        return None if self.origin.weights is None else self.origin.weights.copy()

    @cached_property
    def series(self) -> tuple[Series, ...]:
        if isinstance(self._store, np.ndarray):
            return tuple(Series(from_array(column), "number") for column in self._store.T)
        return self._store

    def __contains__(self, name: object) -> bool:
        return name in self._positions

    @overload
    def __getitem__(self, key: str) -> np.ndarray: ...
    @overload
    def __getitem__(self, key: list[str] | Rows | tuple[Rows, Any]) -> "Table": ...
    def __getitem__(self, key: Any) -> "np.ndarray | Table":
        if isinstance(key, str):
            return self.series[self._position(key)].values()
        if isinstance(key, list) and key and all(isinstance(name, str) for name in key):
            return self._select(dict.fromkeys(map(self._position, key)))
        if isinstance(key, tuple) and len(key) == 2 and key[1] is Ellipsis:  # how scikit-learn asks for rows
            return self.take(key[0])
        return self.take(key)

    def take(self, rows: Rows, axis: int = 0) -> "Table":
        """Some rows, by indices, mask or slice. They keep the kinds and spellings decided from all rows."""
        if axis != 0:
            raise ValueError("take() selects rows. Select columns by name: table[['a', 'b']].")
        index = rows if isinstance(rows, slice) else self._row_indices(rows)
        length = len(range(self._length)[index]) if isinstance(index, slice) else len(index)
        store = self._store[index] if isinstance(self._store, np.ndarray) else tuple(s.take(index) for s in self._store)
        return replace(self, _store=store, _length=length, origin=self.origin.take(index))

    def drop(self, *names: str) -> "Table":
        dropped = set(map(self._position, names))
        return self._select(position for position in range(len(self._names)) if position not in dropped)

    def find(self, name: str) -> str:
        """The column's real name, forgiving case and stray spaces."""
        return self._names[self._position(name)]

    def as_typed(self, name: str) -> np.ndarray:
        """The cells as the file spelt them (007, 1.50, TRUE), without padding, and None where missing."""
        return self.series[self._position(name)].strings({})

    def with_kinds(self, kinds: Mapping[str, str]) -> "Table":
        """The same table with some columns' kinds declared, as `read_table(kinds=...)` does."""
        series, notices = list(self.series), list(self.notices)
        for name, text in kinds.items():
            position, declared = self._position(name), declaration(name, text)
            if declared.kind in ("id", "constant"):
                series[position] = replace(series[position], kind=declared.kind, declared=True)
            else:
                series[position] = interpret(series[position].cells, declared)
                notices = [notice for notice in notices if not notice.startswith(about(self.find(name)))]
                notices += column_notices(self.find(name), series[position], self.origin)
        return replace(self, _store=tuple(series), notices=tuple(notices))

    def to_pandas(self) -> Any:
        pandas = import_module("pandas")
        frame = pandas.DataFrame({name: self._exported(name) for name in self._names})
        frame = frame.astype(dict.fromkeys(self._categories(), "category"))
        return frame if self.named else frame.set_axis(range(len(self._names)), axis=1)

    def to_polars(self) -> Any:
        polars = import_module("polars")
        columns = []
        for name in self._names:
            values = self._exported(name)
            if values.dtype == object:
                columns.append(polars.Series(name, values.tolist(), polars.String))
            else:
                columns.append(polars.Series(name, values, nan_to_null=True))
        return polars.DataFrame(columns).cast(dict.fromkeys(self._categories(), polars.Categorical))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if isinstance(self._store, np.ndarray):
            return np.array(self._store, dtype, copy=copy)
        if copy is False:
            raise ValueError("The columns of this table cannot become one array without a copy.")
        return np.asarray(np.column_stack([series.values() for series in self._store]), dtype)

    def __repr__(self) -> str:
        lines = [f"Table of {counted(len(self), 'row')} and {counted(len(self._names), 'column')}"]
        head = self[:5]
        names = [printable(name)[:30] for name in self._names[:20]]
        for name, series in zip(names, head.series, strict=False):
            cells = ", ".join("?" if cell is None else printable(cell)[:20] for cell in series.strings({}))
            lines.append(f"  {name:{max(map(len, names))}}  {series.kind:8}  {cells}{', ...' * (len(self) > 5)}")
        return "\n".join(lines + ["  ..."] * (len(self._names) > len(names)))

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self._names)}

    def _position(self, name: str) -> int:
        return self._positions[name] if name in self._positions else find(str(name), self._names)

    def _select(self, positions: Iterable[int]) -> "Table":
        kept = list(positions)
        names = tuple(self._names[position] for position in kept)
        return replace(self, _names=names, _store=tuple(self.series[position] for position in kept))

    def _row_indices(self, rows: Rows) -> np.ndarray:
        index = np.atleast_1d(np.asarray(rows))
        if index.dtype == bool and index.shape == (self._length,):
            return np.flatnonzero(index)
        if index.ndim != 1 or (index.size and index.dtype.kind not in "iu"):
            raise InputError(f"Choose rows with whole numbers, a slice or a mask of {self._length:,} booleans.")
        return index.astype(np.intp, copy=False)

    def _exported(self, name: str) -> np.ndarray:
        series = self.series[self._positions[name]]
        return np.rint(series.numbers() * 1e6).astype("M8[us]") if series.kind == "date" else series.values()

    def _categories(self) -> list[str]:
        return [name for name, kind in self.kinds.items() if kind == "category"]
