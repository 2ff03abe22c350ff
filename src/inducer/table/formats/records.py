"""Delimited text as rows of cells, each with the line that it starts on."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

SPACES = " "  # any run of spaces and tabs
GAPS = "  "  # two or more spaces, for aligned columns whose values hold single ones

_ALIGNED_CELL = {
    SPACES: re.compile(r'"((?:[^"]|"")*)"(?!\S)|(\S+)'),
    GAPS: re.compile(r'"((?:[^"]|"")*)"(?!\S)|(\S+(?: \S+)*)'),
}
_MAX_CELL = 1 << 30


@dataclass
class Records:
    rows: list[list[str]] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    stray_quotes: list[int] = field(default_factory=list)  # lines whose quotes do not enclose cells


def split_lines(text: str) -> list[str]:
    """Unlike `str.splitlines`, only at the line ends that editors count."""
    return io.StringIO(text, newline="").readlines()


def split(lines: Sequence[str], separator: str, literal_tabs: bool = True) -> Records:
    if separator in _ALIGNED_CELL:
        return Records([_aligned_cells(line, separator) for line in lines], list(range(1, len(lines) + 1)))
    records = _split_quoted(lines, separator)
    if literal_tabs and separator == "\t" and (records.stray_quotes or len(records.rows) < len(lines)):
        return _split_literally(lines) or records
    return records


def split_unquoted(line: str) -> list[str]:
    """A line of a tab file whose quotes enclose nothing."""
    return line.rstrip("\r\n").split("\t")


def in_parts(lines: Iterable[tuple[int, str]], size: int | None, width: int) -> Iterator[list[tuple[int, str]]]:
    """Numbered lines in lists of about `size` bytes, counting the cells that sparse rows leave out."""
    part, taken = [], 0
    for numbered in lines:
        part.append(numbered)
        taken += len(numbered[1]) + 4 * width
        if size is not None and taken >= size:
            yield part
            part, taken = [], 0
    if part:
        yield part


def is_blank(row: Sequence[str]) -> bool:
    return not "".join(row).strip()


def _aligned_cells(line: str, separator: str) -> list[str]:
    if separator == SPACES and '"' not in line:
        return line.split()
    return [bare or inside.replace('""', '"') for inside, bare in _ALIGNED_CELL[separator].findall(line)]


def _reader(lines: Any, separator: str, **options: Any) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, **options)


def _split_quoted(lines: Sequence[str], separator: str) -> Records:
    """By the rules of CSV. A row that breaks them is taken as one line, so that a stray quote swallows nothing."""
    csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL))
    records, done = Records(), 0
    while done < len(lines):
        start = done
        reader = _reader(map(lines.__getitem__, range(start, len(lines))), separator, strict=True)
        try:
            for row in reader:
                records.rows.append([] if row == [""] and '"' not in lines[done] else row)  # only "" is a cell
                records.lines.append(done + 1)
                done = start + reader.line_num
        except csv.Error:
            records.rows.append(_split_faulty(lines[done].rstrip("\r\n"), separator))
            done += 1
            records.lines.append(done)
            records.stray_quotes.append(done)
    return records


def _split_faulty(line: str, separator: str) -> list[str]:
    if line.replace('\\"', "").count('"') % 2:
        return line.split(separator)
    return next(_reader([line], separator, escapechar="\\" if '\\"' in line else None))


def _split_literally(lines: Sequence[str]) -> Records | None:
    """Tab files are often written without quoting. That is so if every line has the same number of tabs."""
    if len({line.count("\t") for line in lines if line.strip()}) != 1:
        return None
    rows = list(map(split_unquoted, lines))
    quotes = [number for number, row in enumerate(rows, 1) if any(cell.startswith('"') for cell in row)]
    return Records(rows, list(range(1, len(lines) + 1)), quotes)
