"""Encoding one row in plain Python, since each NumPy call costs about as much as a prediction."""

import math
import struct
from collections.abc import Sequence
from datetime import date
from typing import Any

import numpy as np

from inducer.table import dates
from inducer.table.cells import from_objects, word_for
from inducer.table.columns import Column
from inducer.table.wording import Origin

_FEW_CELLS = 512
_INFINITY, _MINUS_INFINITY = np.float64(np.inf).tobytes(), np.float64(-np.inf).tobytes()


def is_small_and_finite(array: np.ndarray) -> bool:
    """For float64, gaps aside. Bytes that only look like an infinity send the caller the slow way."""
    if array.size > _FEW_CELLS:
        return False
    cells = array.tobytes()
    return _INFINITY not in cells and _MINUS_INFINITY not in cells


def as_finite_numbers(row: Sequence[Any]) -> np.ndarray | None:
    """float64[1, cells], if all are Python's own numbers and none is infinite."""
    try:
        total = sum(row, 0.0)
    except (TypeError, OverflowError):
        return None
    if type(total) is not float or (not math.isfinite(total) and any(map(math.isinf, row))):
        return None
    return np.ndarray((1, len(row)), np.float64, struct.pack(f"{len(row)}d", *row))


def encode_cells(columns: Sequence[tuple[Column, int]], row: Sequence[Any]) -> np.ndarray:
    """float64[1, features], from each column and its position in the row. Unusual cells go the general way."""
    values: list[float] = []
    for column, position in columns:
        cell, kind = row[position], column.kind
        if kind == "number" and type(cell) in (float, int) and not abs(cell) > 1e308:
            values.append(cell)
        elif kind == "category":
            values.append(column.index.code((cell if type(cell) is str else word_for(cell)).strip()))
        elif kind == "number" and cell is None:
            values.append(math.nan)
        elif kind == "date" and isinstance(cell, date) and cell == cell:
            values += dates.parts_of_one(cell, column.parts)
        else:
            values += [part[0] for part in column.encode(from_objects([cell]), Origin())]
    return np.array([values], np.float64)


def text_of(cell: Any) -> str:
    return cell.strip() if type(cell) is str else from_objects([cell]).as_words().word_at(0)
