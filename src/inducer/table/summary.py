"""How each column was read, as plain data."""

from typing import Any

import numpy as np

from inducer.table import dates
from inducer.table.convert import as_table
from inducer.table.notices import STYLE_NAMES
from inducer.table.series import Series
from inducer.table.table import Table


def summarise(table: Table) -> list[dict[str, Any]]:
    """One JSON-safe dict for each column.

    All have `name`, `kind`, `missing` and `distinct`. Numbers add `mean`, `min` and `max` (of the finite values),
    dates `min` and `max`, categories `levels`, and other kinds `examples`. `spelling` notes an unusual style.
    """
    table = as_table(table)
    return [_summary(name, series) for name, series in zip(table.columns, table.series, strict=True)]


def _summary(name: str, series: Series) -> dict[str, Any]:
    missing = series.missing()
    summary = {"name": name, "kind": series.kind, "missing": int(missing.sum()), "distinct": series.distinct()}
    if series.kind == "category":
        return summary | {"levels": list(series.levels())}
    if series.kind not in ("number", "date"):
        examples = series.take(np.flatnonzero(~missing)[:3]).strings({})
        return summary | {"examples": list(dict.fromkeys(examples))}
    reading = series.reading
    if reading is not None and reading.settled and not reading.borrowed and reading.style != "point":
        summary["spelling"] = STYLE_NAMES[reading.style]
    numbers = series.numbers()
    return summary | _range(numbers[np.isfinite(numbers)], series.kind == "date")


def _range(numbers: np.ndarray, are_dates: bool) -> dict[str, Any]:
    if not len(numbers):
        return dict.fromkeys(["min", "max"] if are_dates else ["mean", "min", "max"])
    low, high = numbers.min().item(), numbers.max().item()
    if are_dates:
        return {"min": dates.spell(low), "max": dates.spell(high)}
    mean = numbers.mean() if max(-low, high) < 1e290 else (numbers / len(numbers)).sum()  # the sum could overflow
    return {"mean": float(mean), "min": low, "max": high}
