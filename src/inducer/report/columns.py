"""How each column was read, as a table. `inducer inspect` uses this, so it imports nothing slow."""

from collections.abc import Mapping
from typing import Any

from inducer.description import Cell, Grid, format_cell
from inducer.table.wording import counted, listed


def columns_grid(columns: list[dict[str, Any]], roles: Mapping[str, str] | None = None) -> Grid:
    """`columns` are those of `summarise`. Where given, `roles` says what the job did with each."""
    header = ["column", "kind", "missing", "values"]
    rows: list[list[Cell]] = [[one["name"], one["kind"], one["missing"], _values(one)] for one in columns]
    if roles is not None:
        header.insert(2, "use")
        for row, column in zip(rows, columns, strict=True):
            row.insert(2, roles[column["name"]])
    return Grid("How each column was read", header, rows)


def _values(column: dict[str, Any]) -> str:
    if column.get("levels"):
        return f"{counted(len(column['levels']), 'level')}: {listed(column['levels'], limit=4)}"
    if column.get("min") is None:
        return counted(column["distinct"], "distinct value")  # No examples: reports get passed on, and ids are names.
    parts = [f"{format_cell(column['min'])} to {format_cell(column['max'])}"]
    if "mean" in column:
        parts.append(f"mean {format_cell(column['mean'])}")
    return ", ".join([*parts, column["spelling"]] if "spelling" in column else parts)
