"""Arrays, lists and frames as tables. The wording of several errors is what scikit-learn's checks look for."""

import os
import sys
from typing import Any

import numpy as np

from inducer.errors import InputError
from inducer.table.assemble import RawTable, assemble
from inducer.table.cells import from_array
from inducer.table.frames import Frame, open_frame
from inducer.table.names import positional_names
from inducer.table.table import Table


def as_table(X: Any) -> Table:
    """A table from a 2-D array, a list of rows or dicts, or a dataframe. Nothing is modified."""
    if isinstance(X, Table):
        check_shape(X.shape)
        return X
    if (frame := open_frame(X)) is not None:
        return _from_frame(frame)
    array = as_array(X)
    if array.dtype.kind in "fiu":
        return Table(positional_names(array.shape[1]), array, len(array), named=False)
    raw = RawTable(positional_names(array.shape[1]), list(map(from_array, array.T)), named=False)
    documents = getattr(X, "ndim", None) == 1 or (isinstance(X, list | tuple) and isinstance(X[0], str))
    return assemble(raw, {"x0": "text"} if documents else None)


def as_array(X: Any, *, documents: bool = False, as_objects: bool = False) -> np.ndarray:
    """A 2-D array with at least one cell, whose numbers have not been turned into strings.

    A list of strings is one column, if it is known to hold `documents` or has a space to show it. With
    `as_objects`, the cells of a list of rows keep their Python types.
    """
    array = X if type(X) is np.ndarray else _to_array(X, as_objects)
    are_words = array.ndim == 1 and array.dtype.kind in "OUT"
    if are_words and (documents or any(isinstance(cell, str) and " " in cell for cell in array)):
        array = array[:, None]
    if array.ndim != 2:
        raise InputError(
            f"Expected a 2D array, got {array.ndim}D array instead. Reshape your data: "
            "array.reshape(-1, 1) makes one column, and array.reshape(1, -1) one row."
        )
    check_shape(array.shape)
    return array


def check_shape(shape: tuple[int, ...]) -> None:
    if 0 in shape:
        what = "sample" if shape[0] == 0 else "feature"
        raise InputError(f"Found a table with 0 {what}(s) (shape={shape}) while a minimum of 1 is required.")


def _from_frame(frame: Frame) -> Table:
    width, given = len(frame.labels), frame.names
    check_shape((frame.length, width))
    names = given or positional_names(width)
    if len(set(names)) == width and (matrix := frame.matrix()) is not None:
        return Table(names, matrix, frame.length, named=given is not None)
    return assemble(RawTable(names, [frame.cells(position) for position in range(width)], named=given is not None))


def _to_array(X: Any, as_objects: bool) -> np.ndarray:
    if (sparse := sys.modules.get("scipy.sparse")) and sparse.issparse(X):
        raise InputError("Sparse data was passed, but this learner does not take sparse input. Use X.toarray().")
    if isinstance(X, str | os.PathLike):
        raise InputError("Expected a table, got a file name. Read the file with inducer.read_table(path).")
    if isinstance(X, dict):
        raise InputError("Expected a table, got a dict. Give one row as [row], or columns as a dataframe.")
    if isinstance(X, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(X), np.nan if X.dtype.kind in "fiu" else np.array(None), X.data)
    if isinstance(X, list | tuple) and X and isinstance(X[0], str):
        return np.fromiter(X, object, len(X))  # NumPy would pad every text to the longest
    try:
        array = np.asarray(X)
    except ValueError as error:
        raise InputError("The rows must all have the same length, with one value in each cell.") from error
    return np.array(X, object) if (as_objects or array.dtype.kind in "US") and isinstance(X, list | tuple) else array
