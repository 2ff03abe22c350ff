"""Pieces of messages: quoted values, counts, options and places in a file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np


def quoted(text: str, limit: int = 60) -> str:
    return repr(text if len(text) <= limit else text[: limit - 3] + "...")


def listed(items: Sequence[str], limit: int = 5) -> str:
    shown = ", ".join(map(quoted, items[:limit]))
    return shown if len(items) <= limit else f"{shown} and {len(items) - limit:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def lines_named(lines: Sequence[int], limit: int = 5) -> str:
    shown = ", ".join(map(str, lines[:limit]))
    more = f" and {len(lines) - limit:,} more" if len(lines) > limit else ""
    return f"line {shown}" if len(lines) == 1 else f"lines {shown}{more}"


def type_option(name: str, kind: str) -> str:
    """How to declare a kind, on the command line and in Python."""
    argument = f"{name}={kind}" if name.isidentifier() or name.isdigit() else repr(f"{name}={kind}")
    return f"--type {argument} (kinds={{{name!r}: {kind!r}}})"


@dataclass(frozen=True, eq=False)
class Origin:
    """Where a table's rows came from. Data in memory has no file and no lines."""

    file: str = ""
    lines: np.ndarray | None = None
    headerless_width: int = 0  # the file's number of columns, if they are known by position only
    weights: np.ndarray | None = None  # that the file gives its rows
    unit: str = "line"  # what `lines` counts

    def take(self, rows: np.ndarray | slice) -> "Origin":
        if self.lines is None:
            return self
        return replace(self, lines=self.lines[rows], weights=None if self.weights is None else self.weights[rows])

    def place(self, row: int) -> str:
        return f"row index {row}" if self.lines is None else f"{self.unit} {self.lines[row]} of {self.file}"
