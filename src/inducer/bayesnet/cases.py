"""Tables of cases, to and from codes[variables, cases]."""

import warnings
from collections.abc import Mapping, Sequence, Sized
from typing import Any

import numpy as np

from inducer.algorithms.bayesnet.net import UNSEEN, Codes
from inducer.bayesnet.variables import Variables, no_such_state, spelt
from inducer.errors import InputError
from inducer.table.cells import Words, from_array, from_objects
from inducer.table.convert import check_shape
from inducer.table.frames import open_frame
from inducer.table.inputs import Input, open_input
from inducer.table.names import locate
from inducer.table.series import Series
from inducer.table.table import Table
from inducer.table.wording import Origin, listed

_NO_COLUMN = ""  # holds the number of cases where nothing at all is observed
_FEW_ROWS = 300  # up to which taking every cell from a frame is quicker than taking each column


def encode_cases(variables: Variables, data: Any) -> tuple[Codes, Origin]:
    """Columns are matched by name, or by position if they have none. A blank or absent one is UNSEEN."""
    given = open_cases(data)
    if given.rows is not None and given.shape[0] <= _FEW_ROWS:
        columns = list(zip(*given.rows(), strict=True))
        given = given._replace(column=lambda position: from_objects(columns[position]))
    codes = np.full((len(variables.names), given.shape[0]), UNSEEN, np.int32)
    for variable, position in enumerate(_positions(variables, given)):
        if position is not None:
            column = given.column(position)
            words = (column.cells if isinstance(column, Series) else column).as_words()
            codes[variable] = _states(variables, variable, words, given.origin).take(words.codes)
    return codes, given.origin


def as_cases(variables: Variables, codes: Codes) -> Table:
    columns = (
        Words(own, list(states), categorical=True, declared=True)
        for own, states in zip(codes, variables.states, strict=True)
    )
    return Table(tuple(variables.names), tuple([Series(words, "category") for words in columns]), codes.shape[1])


def open_cases(data: Any) -> Input:
    """Also takes {variable: column} and a list of {variable: state}."""
    if is_list_of_cases(data):
        names = dict.fromkeys(name for row in data for name in row)
        data = {name: [row.get(name) for row in data] for name in names} or {_NO_COLUMN: [None] * len(data)}
    if isinstance(data, Mapping):
        return _open_columns(data)
    given, frame = open_input(data), None if isinstance(data, Table) else open_frame(data)
    return given if frame is None or given.names else given._replace(names=tuple(map(spelt, frame.labels)))


def is_list_of_cases(data: Any) -> bool:
    return isinstance(data, list | tuple) and len(data) > 0 and all(isinstance(row, Mapping) for row in data)


def _open_columns(data: Mapping[Any, Any]) -> Input:
    columns = list(data.values())
    are_columns = all(isinstance(own, Sized) and not isinstance(own, str) for own in columns)
    if not are_columns or len(set(map(len, columns))) != 1:
        raise InputError("Give the cases as a table, as {variable: column} of equal lengths, or as a list of cases.")
    check_shape(shape := (len(columns[0]), len(columns)))
    cells = [from_array(own) if isinstance(own, np.ndarray) else from_objects(list(own)) for own in columns]
    return Input(tuple(map(spelt, data)), shape, cells.__getitem__)


def _positions(variables: Variables, given: Input) -> Sequence[int | None]:
    if given.names == (_NO_COLUMN,):
        return []
    positions = locate(variables.names, given.names or ())
    unnamed = given.names is None or given.names == tuple(map(str, range(given.shape[1])))
    if all(position is None for position in positions) or given.origin.headerless_width:
        if (unnamed or given.origin.headerless_width) and given.shape[1] == len(variables.names):
            return range(given.shape[1])
        raise InputError(f"The columns must be named after variables, which are {listed(variables.names, 20)}.")
    used = set(positions)
    if spare := [name for position, name in enumerate(given.names or ()) if position not in used]:
        warnings.warn(f"These columns are not in the network, and are ignored: {listed(spare)}.", stacklevel=4)
    return positions


def _states(variables: Variables, variable: int, words: Words, origin: Origin) -> np.ndarray:
    """The state of each distinct word."""
    states, found = variables.states[variable], list(map(variables.levels[variable].code, words.words))
    if len(states) in found and (row := words.first_row(np.equal(found, len(states)))) is not None:
        raise no_such_state(words.word_at(row), variables.names[variable], states, f" ({origin.place(row)})")
    return np.array([code if code < len(states) else UNSEEN for code in found], np.int32)
