"""Layout decisions that the terminal and the page share."""

import re

from inducer.description import Grid, format_cell

_FIGURE = re.compile(r"[-+\d.,e%]*")


def numeric_columns(grid: Grid) -> list[bool]:
    """Which columns to align right. The first never is, since it names the rows."""
    return [
        position > 0 and all(_FIGURE.fullmatch(format_cell(row[position])) for row in grid.rows)
        for position in range(len(grid.header))
    ]
