"""Data to be scored: its columns are fetched only when wanted, and matched to those of training."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from inducer.errors import InputError
from inducer.table.cells import Cells, from_array
from inducer.table.columns import Column
from inducer.table.convert import as_array, check_shape
from inducer.table.frames import Frame, Records, open_frame
from inducer.table.names import distinct_names, locate, suggestion
from inducer.table.series import Series
from inducer.table.table import Table
from inducer.table.wording import Origin, listed

_IN_MEMORY = Origin()


class Input(NamedTuple):
    names: tuple[str, ...] | None
    shape: tuple[int, ...]
    column: Callable[[int], Series | Cells]
    rows: Callable[[], list[Any]] | None = None  # all cells as Python values, where that is quick
    origin: Origin = _IN_MEMORY
    matrix: Callable[[], np.ndarray | None] = lambda: None  # all cells as one array, if they are all numbers
    first_row: Callable[[], Sequence[Any]] | None = None  # quicker than `rows`, for columns of several types

    def shared(self) -> "Input":
        """For several schemas to read: each column is fetched, and each text split into words, only once."""
        row = self.first_row() if self.first_row and self.shape[0] == 1 else None
        return self._replace(
            column=cache(self.column), matrix=cache(self.matrix), first_row=None if row is None else lambda: row
        )


class Expected(NamedTuple):
    """What a model's columns say about how to take an input."""

    names: tuple[str, ...] | None = ()  # of those that it reads; None if it knows them by position
    documents: bool = False  # it reads just one text, so a list of strings is that column
    words: bool = False  # it has categories, so the numbers in a list must stay as they were typed


def open_input(X: Any, expected: Expected = Expected()) -> Input:  # noqa: B008 (it is a tuple)
    if type(X) is Input:
        return X
    if isinstance(X, Table):
        names = tuple(X.columns) if X.named else None
        found = Input(names, X.shape, lambda position: X.series[position], None, X.origin, lambda: X.matrix)
    elif (frame := open_frame(X)) is not None:
        found = _from_frame(frame, expected.names)
    else:
        found = _from_array(as_array(X, documents=expected.documents, as_objects=expected.words))
    check_shape(found.shape)
    return found


def _from_frame(frame: Frame, names: Sequence[str] | None) -> Input:
    if isinstance(frame, Records):
        if names is None:
            raise InputError("The model learned from columns without names, so give each row as a list, not a dict.")
        frame.expect(names)
    rows, first_row = (frame.rows, frame.first_row) if frame.gives_rows else (None, None)
    return Input(frame.names, (frame.length, len(frame.labels)), frame.cells, rows, _IN_MEMORY, frame.matrix, first_row)


def _from_array(array: np.ndarray) -> Input:
    rows = array.tolist if array.dtype.kind in "OU" else None
    return Input(None, array.shape, lambda position: from_array(array[:, position]), rows, matrix=lambda: array)


def by_position(columns: Sequence[Column], width: int, owner: str) -> Sequence[int]:
    if width != len(columns):
        raise InputError(f"X has {width} features, but {owner} is expecting {len(columns)} features as input.")
    return range(width)


def by_name(columns: Sequence[Column], needed: Sequence[int], given: Input, owner: str) -> list[int]:
    """Where each of the columns is in the input; -1 for one that is absent and not needed."""
    names, _ = distinct_names(given.names or ())
    positions = locate([column.name for column in columns], names)
    absent = [columns[source].name for source in needed if positions[source] is None]
    if absent:
        spare = [name for position, name in enumerate(names) if position not in positions]
        hint = suggestion(absent[0], spare) + _header_hint(columns, given)
        lacks = f"{given.origin.file or 'The data'} has no column{'s' * (len(absent) > 1)} {listed(absent)}"
        raise InputError(f"{lacks}, which {owner} was trained on.{hint}")
    return [-1 if position is None else position for position in positions]


def _header_hint(columns: Sequence[Column], given: Input) -> str:
    headerless = all(column.name.isdigit() for column in columns)
    if not given.origin.file or headerless == bool(given.origin.headerless_width):
        return ""
    if headerless:
        return " If its first line is data, use --no-header (header=False)."
    return " It was read as having no header: add one, or use --header (header=True)."
