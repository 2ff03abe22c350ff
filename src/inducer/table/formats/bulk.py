"""Large, regular delimited files, parsed by DuckDB in one pass on all cores.

This is only a short cut. DuckDB guesses nothing: it takes every cell as text and converts those that are beyond
doubt. Whatever is irregular (a ragged line, a stray quote, a footer) is left to the general reader.
"""

import glob
import re
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from inducer.table import numerals
from inducer.table.cells import Cells, Numbers, Words, factorise
from inducer.table.formats.contents import Contents
from inducer.table.formats.layout import Body, Layout, is_footer
from inducer.table.formats.lines import NO_VALUES, row_lines, skipped_lines
from inducer.table.formats.records import Records, split, split_lines
from inducer.table.notices import about, read_as_missing
from inducer.table.spelling import NEVER_NUMBERS

_MAX_WIDTH = 2000  # planning a wider query takes longer than the general reader
_FEW_VALUES = 100  # such columns may be labels, so they stay text, as spelt
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d")

# A cell that is no plain number comes back as a huge one. A small multiple of _FLAG says which missing token it was.
_FLAG = 2.0**1000
_TOKENS = sorted(NEVER_NUMBERS)


@dataclass(frozen=True)
class _Plan:
    """How to fetch one column, judging by the head of the file."""

    cell: str  # SQL for the cell's text
    style: str = ""  # whole, point or comma for numbers; iso for times to the second
    known: Sequence[str] = ()  # words that are fetched as codes; others come back as strings
    complete: bool = False  # no others are expected
    underscores: bool = False  # the file has some

    def outputs(self, name: str) -> list[str]:
        if self.style:
            token = f"(enum_code(try_cast({self.cell} AS {_enum(_TOKENS)})) + 1) * {_FLAG!r}"
            return [f"coalesce({self._number()}, {token}, 'inf'::DOUBLE) AS {name}"]
        if not self.known:
            return [f"{self.cell} AS {name}_rest"]
        code = f"enum_code(try_cast({self.cell} AS {_enum(self.known)}))"
        rest = [] if self.complete else [f"CASE WHEN {code} IS NULL THEN {self.cell} END AS {name}_rest"]
        return [f"{code} AS {name}", *rest]

    def cells(self, found: np.ndarray | None, rest: np.ndarray | None) -> Cells | None:
        """The fetched column, or None if the file did not go on as it began."""
        if found is None:
            return None if rest is None else Words.of(rest.tolist())
        if self.style:
            return None if _is_doubtful(found) else Numbers(found, are_dates=self.style == "iso")
        codes, words = np.ma.getdata(found).astype(np.int32), list(self.known)
        if np.ma.is_masked(found):
            if rest is None:
                return None
            unknown = np.flatnonzero(np.ma.getmask(found))
            more_codes, more_words = factorise(np.ma.getdata(rest)[unknown].tolist())
            codes[unknown] = more_codes + len(words)
            words += more_words
        return Words.tidied(codes, words)

    def _number(self) -> str:
        """Doubtful cells are spoilt by arithmetic, which is much faster than CASE."""
        cell = self.cell
        doubts = [f"contains({cell}, '_')"] if self.underscores else []  # DuckDB reads 1_0 as 10
        if self.style == "whole":  # only as Python would write it, so that 007 and long ids keep their spelling
            number = f"try_cast({cell} AS BIGINT)"
            doubts = [f"{number}::VARCHAR <> {cell}", f"strlen({cell}) > 15"]
        elif self.style == "iso":
            number = f"epoch(try_cast({cell} AS TIMESTAMP))"
            doubts = [f"{cell} NOT LIKE '____-__-_____:__:__'"]
        elif self.style == "comma":
            number = f"try_cast(replace({cell}, ',', '.') AS DOUBLE)"
            doubts.append(f"contains({cell}, '.')")
        else:
            number = f"try_cast({cell} AS DOUBLE)"
        return " + ".join([number, *(f"({doubt})::DOUBLE * 1e307" for doubt in doubts)])


def scan(
    contents: Contents, separator: str, layout: Layout, head: Records, names: Sequence[str], keep_blank_rows: bool
) -> Body | None:
    """The file's body, or None if it needs the general reader."""
    import duckdb

    # The head may end within a quoted cell.
    sample = list(filter(None, head.rows[layout.start : len(head.rows) * 9 // 10]))
    regular = sample and all(len(row) == layout.width for row in sample) and not head.stray_quotes[:-1]
    if not regular or layout.width > _MAX_WIDTH or " " in separator or _has_footer(contents, separator, layout):
        return None
    first_line = head.lines[layout.start]
    padded = b"%s " % separator.encode() in contents.data[: 1 << 16]
    underscores = contents.data.find(b"_", contents.data.find(b"\n") if layout.header else 0) >= 0
    plans = {
        f"c{n}": _plan(f"trim(c{n})" if padded else f"c{n}", cells, underscores)
        for n, cells in enumerate(zip(*sample, strict=True))
    }
    try:
        with _on_disk(contents) as path:
            columns = _fetch(_source(path, separator, first_line - 1, list(plans)), plans)
    except (duckdb.Error, OSError):
        return None
    lines = row_lines(contents, columns, first_line)
    if lines is None or _is_irregular(columns, layout):
        return None
    empty_rows = _empty_rows(columns)
    if keep_blank_rows:
        if layout.width == 1 and len(empty_rows) + len(lines.blank):
            return None  # DuckDB does not tell an empty line from ""
        n_rows = len(lines.of_rows)
        empty_rows = empty_rows[empty_rows == np.arange(n_rows - len(empty_rows), n_rows)]  # those at the end
    skipped = np.union1d(lines.blank, lines.of_rows[empty_rows]).tolist()
    kept = np.delete(np.arange(len(lines.of_rows)), empty_rows) if len(empty_rows) else slice(None)
    columns = [cells.take(kept) for cells in columns]
    notices = [skipped_lines(skipped, NO_VALUES)] if skipped else []
    notices += [notice for name, cells in zip(names, columns, strict=True) for notice in _clear_flags(name, cells)]
    return Body(columns, lines.of_rows[kept], notices, frozenset(plan.style for plan in plans.values()))


def _plan(cell: str, cells: Sequence[str], underscores: bool) -> _Plan:
    counts = Counter(cells)
    distinct = list(counts)
    present = [word for word in map(str.strip, distinct) if word not in NEVER_NUMBERS]
    many = len(present) > min(_FEW_VALUES, len(cells) // 2)
    if many and all(map(_ISO_TIME.fullmatch, present)):
        return _Plan(cell, "iso")
    if many and numerals.is_plain(present, also=b","):
        if all(word.removeprefix("-").isdigit() and len(word) < 16 for word in present):
            return _Plan(cell, "" if numerals.zero_padded(present) else "whole")
        style = numerals.evident_style(present)
        if style and not np.isnan(numerals.parse(present, style)).any():
            return _Plan(cell, style, underscores=underscores)
    repeats = len(distinct) <= 0.8 * len(cells) and "\0" not in "".join(distinct)
    return _Plan(cell, known=distinct if repeats else (), complete=len(counts) > 1 and min(counts.values()) > 5)


def _fetch(source: str, plans: dict[str, _Plan]) -> list[Cells]:
    columns = _query(source, plans)
    if again := {name: _Plan(plan.cell, known=plan.known) for name, plan in plans.items() if columns[name] is None}:
        columns |= _query(source, again)
    return [cells for cells in columns.values() if cells is not None]


def _query(source: str, plans: dict[str, _Plan]) -> dict[str, Cells | None]:
    import duckdb

    outputs = ", ".join(output for name, plan in plans.items() for output in plan.outputs(name))
    config: dict[str, Any] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    with duckdb.connect(config=config | {"temp_directory": ""}) as connection:
        connection.execute("SET enable_progress_bar = false")
        found: dict[str, Any] = connection.execute(f"SELECT {outputs} FROM {source}").fetchnumpy()
    return {name: plan.cells(found.get(name), found.get(f"{name}_rest")) for name, plan in plans.items()}


def _source(path: Path, separator: str, skip: int, names: Sequence[str]) -> str:
    columns = ", ".join(f"{name}: 'VARCHAR'" for name in names)
    return (
        f"read_csv({_literal(glob.escape(str(path.absolute())))}, auto_detect = false, header = false, skip = {skip}, "
        f"delim = {_literal(separator)}, quote = '\"', escape = '\"', strict_mode = true, compression = 'none', "
        f"hive_partitioning = false, columns = {{{columns}}}, force_not_null = {list(names)})"
    )


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _enum(words: Sequence[str]) -> str:
    return f"ENUM({', '.join(map(_literal, words))})"


@contextmanager
def _on_disk(contents: Contents) -> Iterator[Path]:
    if contents.path is not None:
        yield contents.path
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        path.write_bytes(contents.data)
        yield path


def _is_doubtful(values: np.ndarray) -> bool:
    """Whether some cell was neither a plain number nor a token for "missing"."""
    if values.min() > -_FLAG and values.max() < _FLAG:
        return False
    return not np.isin(values[np.abs(values) >= _FLAG] / _FLAG, np.arange(len(_TOKENS)) + 1).all()


def _clear_flags(name: str, cells: Cells) -> Iterator[str]:
    """Turn flagged cells into NaN, and say which tokens they were."""
    if isinstance(cells, Numbers) and not cells.values.max() < _FLAG:
        cells.values[np.isnan(cells.values)] = (_TOKENS.index("NaN") + 1) * _FLAG
        flagged = np.flatnonzero(cells.values >= _FLAG)
        counts = np.bincount((cells.values[flagged] / _FLAG).astype(int) - 1)
        cells.values[flagged] = np.nan
        tokens = {token: int(count) for token, count in zip(_TOKENS, counts, strict=False) if token and count}
        if tokens:
            yield about(name, read_as_missing(list(tokens), sum(tokens.values())))


def _has_footer(contents: Contents, separator: str, layout: Layout) -> bool:
    last = split_lines(contents.data[-(1 << 16) :].decode(errors="replace").rstrip("\r\n" + separator))[-1:]
    return any(is_footer(row, layout, after_gap=True) for row in split(last, separator).rows)


def _empty_rows(columns: Sequence[Cells]) -> np.ndarray:
    rows: np.ndarray | None = None
    for cells in columns:
        if isinstance(cells, Numbers):
            values, blank = cells.values, (_TOKENS.index("") + 1) * _FLAG
        else:
            values, blank = cells.codes, cells.words.index("") if "" in cells.words else -1
        rows = np.flatnonzero(values == blank) if rows is None else rows[values[rows] == blank]
    assert rows is not None
    return rows


def _is_irregular(columns: Sequence[Cells], layout: Layout) -> bool:
    """Whether there may be a repeated header, or a quote that DuckDB reads differently."""
    texts = [cells.words if isinstance(cells, Words) else [] for cells in columns]
    repeated = layout.header is not None and all(n in words for n, words in zip(layout.header, texts, strict=True))
    return repeated or any('\0"' in "\0" + "\0".join(words) for words in texts)
