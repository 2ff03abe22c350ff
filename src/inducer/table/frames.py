"""Dataframes, column by column. No dataframe library is imported unless the caller already has."""

import sys
from typing import Any

import numpy as np

from inducer.errors import InputError
from inducer.table.cells import Cells, Numbers, from_array, from_codes, from_objects


class PandasFrame:
    """Read directly: narwhals has no `factorize`, refuses repeated names, and costs more than a one-row prediction."""

    def __init__(self, native: Any) -> None:
        self._native = native
        self.labels: list[Any] = native.columns.tolist()
        self.length = len(native.index)

    def rows(self) -> list[Any]:
        return self._native.to_numpy(object).tolist()

    def matrix(self) -> np.ndarray | None:
        dtypes = (self._values(position).dtype for position in range(len(self.labels)))
        plain = all(isinstance(dtype, np.dtype) and dtype.kind in "fi" for dtype in dtypes)
        return _if_exact(self._native.to_numpy(np.float64)) if plain else None

    def cells(self, position: int) -> Cells:
        values = self._values(position)
        dtype = values.dtype
        if isinstance(dtype, np.dtype):
            return from_array(np.asarray(values))
        if dtype.name == "category":
            return from_codes(values.codes, dtype.categories.tolist(), categorical=True)
        if dtype.kind in "iuf":
            gappy = values.isna().any()
            return from_array(values.to_numpy(np.float64, na_value=np.nan) if gappy else np.asarray(values))
        if getattr(dtype, "tz", None) is not None:
            return from_array(values.tz_convert(None).to_numpy())
        codes, distinct = values.factorize()
        return from_codes(codes, distinct.tolist(), categorical=dtype.kind == "b")

    def _values(self, position: int) -> Any:
        """The array behind a column. The public way makes a Series, and a few of those cost as much as a small fit."""
        shortcut = getattr(self._native, "_get_column_array", None)
        return shortcut(position) if shortcut else self._native.iloc[:, position].values


class NarwhalsFrame:
    """Polars, and any other eager frame that narwhals knows."""

    def __init__(self, frame: Any) -> None:
        self._frame = frame
        self.labels: list[Any] = frame.columns
        self.length = len(frame)

    def rows(self) -> list[Any]:
        return self._frame.rows()

    def matrix(self) -> np.ndarray | None:
        plain = all(str(dtype) in ("Float64", "Int64") for dtype in self._frame.schema.values())
        return _if_exact(self._frame.to_numpy()) if plain else None

    def cells(self, position: int) -> Cells:
        import narwhals as nw

        column = nw.from_native(self._frame, eager_only=True).get_column(self.labels[position])
        dtype = column.dtype
        if dtype.is_numeric():
            exact = dtype.is_integer() and dtype not in (nw.Int128, nw.UInt128)
            return from_array((column if exact else column.cast(nw.Float64)).to_numpy())
        if dtype in (nw.Date, nw.Datetime):
            micros = column.dt.timestamp("us").cast(nw.Float64).to_numpy()
            return Numbers(micros / 1e6, are_dates=True)
        if dtype == nw.Boolean:
            return from_codes(column.cast(nw.Int8).fill_null(-1).to_numpy(), [False, True], categorical=True)
        if dtype in (nw.String, nw.Categorical, nw.Enum):
            column = column.cast(nw.String).fill_null("")
            distinct = column.unique(maintain_order=True)
            codes = column.replace_strict(distinct.to_list(), range(len(distinct)), return_dtype=nw.Int32)
            return from_codes(codes.to_numpy(), distinct.to_list(), categorical=dtype != nw.String)
        return from_objects(column.to_list())


Frame = PandasFrame | NarwhalsFrame


def open_frame(data: Any) -> Frame | None:
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    if pandas and isinstance(data, pandas.DataFrame):
        return PandasFrame(data)
    if polars and isinstance(data, polars.DataFrame):
        return NarwhalsFrame(data)  # it has the same methods, so wrapping can wait until a column is wanted
    if isinstance(data, np.ndarray | list | tuple):
        return None
    import narwhals as nw

    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise InputError("A lazy frame has no rows yet. Call .collect() on it first.")
    return NarwhalsFrame(frame) if isinstance(frame, nw.DataFrame) else None


def _if_exact(matrix: np.ndarray) -> np.ndarray | None:
    """A frame of numbers is quicker to take whole, unless float64 may have rounded long ids."""
    exact = np.fmax.reduce(matrix, None) < 2**53 and np.fmin.reduce(matrix, None) > -(2**53)
    return matrix if exact else None


def names_of(frame: Frame) -> list[str] | None:
    """The frame's column names, or None if any is not a string."""
    return frame.labels if all(isinstance(label, str) for label in frame.labels) else None
