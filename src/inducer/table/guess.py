"""The guesses that the commands make and plain estimators do not: numeric ids, and constant columns."""

import re

import numpy as np

from inducer.table.cells import Numbers
from inducer.table.convert import as_table
from inducer.table.kinds import SMALL_TABLE
from inducer.table.series import Series
from inducer.table.table import Table

_ID_NAME = re.compile(
    r"(?i:(?:^|[\W_])(?:id|uid|uuid|guid|key)$|^id[\W_]|(?:row|user|customer|order|patient|record|case)[\W_]?"
    r"(?:id|no|nr|num|number|names?)$|^(?:index|idx|row|no\.?|nr\.?|#|unnamed: \d+|column 1)$)|[a-z](?:Id|ID)$"
)


def guess_kinds(table: Table) -> Table:
    """The table with its id and constant columns declared as such. Kinds that the user declared stay."""
    table = as_table(table)
    kinds = {}
    for position, (name, series) in enumerate(zip(table.columns, table.series, strict=True)):
        if series.declared:
            continue
        if _is_constant(series.take(slice(100))) and _is_constant(series):
            kinds[name] = "constant"
        elif _is_id(series, bool(_ID_NAME.search(name)), leads=position == 0 and table.shape[1] > 2):
            kinds[name] = "id"
    return table.with_kinds(kinds) if kinds else table


def _is_constant(series: Series) -> bool:
    """One value with gaps is not constant: being there or not may be the information."""
    return series.distinct() + bool(series.missing().any()) <= 1


def _is_id(series: Series, id_name: bool, leads: bool) -> bool:
    """`leads` says that it is the first column, and that setting it aside leaves more than a target."""
    rows = len(series.cells)
    if not (id_name or leads) or rows < 5 or series.kind not in ("number", "category"):
        return False
    if series.kind == "category":
        if not isinstance(series.cells, Numbers) and series.cells.categorical:
            return False
        return _mostly_distinct(series) if id_name else rows >= 10 and series.distinct() == rows
    numbers = series.numbers()[~series.missing()]
    if not len(numbers) or not np.array_equal(np.rint(numbers), numbers):
        return False
    if id_name:
        return _mostly_distinct(series)
    return rows >= SMALL_TABLE and numbers.min() in (0, 1) and np.ptp(numbers) + 1 == series.distinct() == rows


def _mostly_distinct(series: Series) -> bool:
    """Repeated rows repeat their ids, so in a table of some size a quarter is enough."""
    distinct, rows = series.distinct(), len(series.cells)
    return distinct >= 0.9 * rows or distinct >= max(SMALL_TABLE, rows / 4)
