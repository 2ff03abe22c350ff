"""Dataframes and lists of dicts, column by column. No dataframe library is imported unless the caller already has."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from inducer.errors import InputError
from inducer.table.cells import Cells, Numbers, from_array, from_codes, from_objects
from inducer.table.names import locate, suggestion


class Frame:
    labels: list[Any]
    length: int
    gives_rows = True  # whether `rows` is quick, and gives the values that `cells` would

    @property
    def names(self) -> tuple[str, ...] | None:
        """The labels, if every one is a string."""
        try:
            "".join(self.labels)  # the quickest test of them all
        except TypeError:
            return None
        return tuple(self.labels)

    def cells(self, position: int) -> Cells:
        raise NotImplementedError

    def rows(self) -> list[Any]:
        """All cells as Python values."""
        raise NotImplementedError

    def first_row(self) -> Sequence[Any]:
        """Like `rows()[0]`, where the columns are of several types."""
        return self.rows()[0]

    def matrix(self) -> np.ndarray | None:
        """All cells at once, if they are numbers that float64 holds exactly."""
        return None


class PandasFrame(Frame):
    """Read directly: narwhals has no `factorize`, refuses repeated names, and costs more than a one-row prediction."""

    def __init__(self, native: Any) -> None:
        self._native, self.labels, self.length = native, native.columns.tolist(), len(native.index)
        # The array behind a column. The public way makes a Series, and a few of those cost as much as a small fit.
        self._values = getattr(native, "_get_column_array", lambda position: native.iloc[:, position].values)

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

    def rows(self) -> list[Any]:
        return self._native.to_numpy(object).tolist()

    def first_row(self) -> Sequence[Any]:
        columns = map(self._values, range(len(self.labels)))
        return [values.item(0) if type(values) is np.ndarray else values[0] for values in columns]

    def matrix(self) -> np.ndarray | None:
        kinds = set()
        for position in range(len(self.labels)):
            dtype = self._values(position).dtype
            if not (isinstance(dtype, np.dtype) and dtype.kind in "fi"):
                return None
            kinds.add(dtype.kind)
        matrix = self._native.to_numpy(np.float64)
        return _if_exact(matrix) if "i" in kinds else matrix


class NarwhalsFrame(Frame):
    """Any eager frame that narwhals knows."""

    gives_rows = False

    def __init__(self, frame: Any) -> None:
        self._frame, self.labels, self.length = frame, frame.columns, len(frame)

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
            return from_codes(self._codes(column, distinct), distinct.to_list(), categorical=dtype != nw.String)
        return from_objects(column.to_list())

    def _codes(self, column: Any, distinct: Any) -> np.ndarray:
        return column.replace_strict(distinct.to_list(), range(len(distinct))).to_numpy()


class PolarsFrame(NarwhalsFrame):
    """It has narwhals' methods itself, so wrapping can wait until a column is wanted."""

    gives_rows = True

    def rows(self) -> list[Any]:
        return self._frame.rows()

    def matrix(self) -> np.ndarray | None:
        polars, kinds = sys.modules["polars"], set(map(type, self._frame.dtypes))
        if not kinds <= {polars.Float64, polars.Int64}:
            return None
        return _if_exact(self._frame.to_numpy()) if polars.Int64 in kinds else self._frame.to_numpy()

    def _codes(self, column: Any, distinct: Any) -> np.ndarray:
        return _polars_codes(column.to_native(), distinct.to_native())


class Records(Frame):
    """A dict for each row, as JSON gives them. A key that some rows lack is a blank there."""

    def __init__(self, records: Sequence[Mapping[Any, Any]]) -> None:
        keys: dict[Any, Any] = {}
        for record in records:
            if type(record) is not dict and not isinstance(record, Mapping):
                raise InputError(f"The first row is a dict, so all must be. One is a {type(record).__name__}.")
            keys.update(record)
        self._records, self.labels, self.length = records, list(keys), len(records)
        if self.names is None:
            raise InputError("The keys of a row must be strings, the names of its columns.")

    def expect(self, names: Sequence[str]) -> None:
        """Take the columns that every row lacks for blank, unless that looks like a slip."""
        if set(self.labels).issuperset(names):
            return
        positions = locate(names, self.labels)
        absent = [name for name, position in zip(names, positions, strict=True) if position is None]
        spare = [label for position, label in enumerate(self.labels) if position not in positions]
        if len(absent) < len(names) and not (spare and any(suggestion(name, spare) for name in absent)):
            self.labels += absent

    def cells(self, position: int) -> Cells:
        label = self.labels[position]
        return from_objects([record.get(label) for record in self._records])

    def rows(self) -> list[Any]:
        return [list(map(record.get, self.labels)) for record in self._records]


def open_frame(data: Any) -> Frame | None:
    if isinstance(data, np.ndarray):
        return None
    if isinstance(data, list | tuple):
        return Records(data) if data and isinstance(data[0], Mapping) else None
    if (pandas := sys.modules.get("pandas")) and isinstance(data, pandas.DataFrame):
        return PandasFrame(data)
    if (polars := sys.modules.get("polars")) and isinstance(data, polars.DataFrame):
        return PolarsFrame(data)
    import narwhals as nw

    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise InputError("A lazy frame has no rows yet. Call .collect() on it first.")
    return NarwhalsFrame(frame) if isinstance(frame, nw.DataFrame) else None


def dictionary_of(series: Any) -> tuple[np.ndarray, np.ndarray] | None:
    """The distinct values of a series of words without gaps, and each cell's index among them. Else None.

    Its own library finds them several times as fast as Python can from an array.
    """
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    if pandas and isinstance(series, pandas.Series) and series.dtype.name in ("str", "string", "category"):
        codes, distinct = series.factorize()
        return None if codes.min(initial=0) < 0 else (np.asarray(distinct), codes)
    if polars and isinstance(series, polars.Series) and series.dtype == polars.String and not series.has_nulls():
        return np.asarray(distinct := series.unique()), _polars_codes(series, distinct)
    return None


def _polars_codes(series: Any, distinct: Any) -> np.ndarray:
    return series.cast(sys.modules["polars"].Enum(distinct)).to_physical().to_numpy()


def _if_exact(matrix: np.ndarray) -> np.ndarray | None:
    """Float64 may have rounded long ids."""
    exact = np.fmax.reduce(matrix, None) < 2**53 and np.fmin.reduce(matrix, None) > -(2**53)
    return matrix if exact else None
