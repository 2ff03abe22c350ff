"""Which separator a file uses."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from inducer.errors import InputError
from inducer.table.formats.records import GAPS, SPACES, is_blank, split
from inducer.table.numerals import parse_one
from inducer.table.spelling import NEVER_NUMBERS

ONE_COLUMN = "\x1f"  # a separator that text does not hold
_NAMES = {
    "comma": ",",
    "semicolon": ";",
    "tab": "\t",
    r"\t": "\t",
    "pipe": "|",
    "space": SPACES,
    "whitespace": SPACES,
    "none": ONE_COLUMN,
}
_NUMBERS_LINE = re.compile(r"\s*(?:[-+.\d][-+.\deE]*\s+)+[-+.\d][-+.\deE]*\s*")


class _Fit(NamedTuple):
    separator: str
    share: float  # of rows with the usual number of cells
    rows: list[list[str]]  # those rows


def named_separator(text: str) -> str:
    separator = _NAMES.get(text.lower(), text if text.isspace() else text.strip())
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"--separator (separator=...) takes one character, or tab, space or none, not {text!r}.")
    return separator


def find_separator(lines: Sequence[str]) -> str:
    """The one that splits the first lines most evenly. Commas lose ties, because they also occur within values."""
    if declared := re.fullmatch(r'"?sep=([^"\r\n])"?\W*', "".join(lines[:1]), re.IGNORECASE):
        return declared[1]
    if prose_before_numbers(lines):
        return SPACES
    lines = [line for line in lines if not line.startswith("#")] or lines
    best = max((_fit(lines, separator) for separator in "\t;|,"), key=lambda fit: fit.share)
    gaps = (SPACES, GAPS) if any("  " in line for line in lines) else (SPACES,)
    spaced = max((_fit(lines, separator) for separator in gaps), key=lambda fit: fit.share)
    if _is_aligned(spaced, best, lines):
        return ONE_COLUMN if _is_column_of_phrases(spaced, lines) else spaced.separator
    if not best.share or (best.separator == "," and _is_column_of_numbers(lines)):
        return ONE_COLUMN
    return best.separator


def doubts(lines: Sequence[str], separator: str) -> list[str]:
    """Notices for a detected separator, where one column and several look alike."""
    if separator == SPACES and _could_be_phrases(lines):
        return ["Spaces are taken to separate the cells. If this is one column, use --separator none (separator=...)."]
    if separator == ONE_COLUMN and _fit(lines, ",").share:
        return ["This is read as one column. If commas separate its cells, use --separator comma (separator=...)."]
    return []


def _could_be_phrases(lines: Sequence[str]) -> bool:
    """Whether nothing but single spaces parts the words, as in names and amounts with units."""
    return not any(sign in line.strip() for line in lines for sign in ("  ", "\t", '"'))


def prose_before_numbers(lines: Sequence[str]) -> int:
    """How many lines of description stand above a block of aligned numbers, as in reference data sets, or 0."""
    start = len(lines)
    while start and (lines[start - 1].isspace() or _NUMBERS_LINE.fullmatch(lines[start - 1])):
        start -= 1
    widths = Counter(len(line.split()) for line in lines[:start] if line.strip())
    uneven = len(widths) >= 6 and 2 * max(widths.values()) < widths.total()
    return start if uneven and sum(not line.isspace() for line in lines[start:]) > 1 else 0


def usual_width(rows: Sequence[Sequence[str]]) -> int:
    """The number of cells in the rows that hold most cells, so that a short table outweighs its titles."""
    counts = Counter(map(len, rows))
    return max(counts, key=lambda width: (counts[width] * min(width, 3), counts[width]))


def _fit(lines: Sequence[str], separator: str) -> _Fit:
    rows = [row for row in split(lines, separator).rows if not is_blank(row)]
    split_rows = [row for row in rows if len(row) > 1]
    too_few = not split_rows or 2 * len(split_rows) < len(rows) - 3
    only_a_name = len(split_rows) == 1 and len(rows[-1]) == 1  # such as "Price, net" above one column
    if too_few or only_a_name:
        return _Fit(separator, 0, [])
    width = usual_width(split_rows)
    usual = [row for row in split_rows if len(row) == width]
    return _Fit(separator, len(usual) / len(rows), usual)


def _is_aligned(spaced: _Fit, best: _Fit, lines: Sequence[str]) -> bool:
    if spaced.share < 0.6:
        return False
    if best.separator == "\t" and best.share and spaced.share >= best.share:  # tabs and spaces mixed
        padded = any("  " in cell.strip() or not cell for cell in best.rows[-1])
        return padded and len(spaced.rows[0]) != len(best.rows[0]) and spaced.share >= 0.9
    may_be_within_values = best.separator == "," and best.share < spaced.share and ", " not in lines[0]
    if best.share >= min(spaced.share, 0.5) and not may_be_within_values:
        return False
    return any(map(is_number, spaced.rows[-1])) or spaced.share == 1


def _is_column_of_phrases(spaced: _Fit, lines: Sequence[str]) -> bool:
    """Whether the first line is one name above values such as 5 kg, and not a title above a table."""
    first, last = spaced.rows[0], spaced.rows[-1]
    if not _could_be_phrases(lines) or lines[0].split() == first or not "".join(lines[1:2]).strip():
        return False
    is_header = any(is_number(below) and not is_number(cell) for cell, below in zip(first, last, strict=True))
    return len(lines[0].split()) < len(first) and not is_header and not all(map(is_number, last))


def _is_column_of_numbers(lines: Sequence[str]) -> bool:
    """Whether each line is one number with a decimal or thousands comma, and some line, such as the name, has none."""
    rows = [row for row in split(lines, ",").rows if not is_blank(row)]
    cells = [",".join(row).strip() for row in rows]
    below_name = cells[1:] if len(rows[0]) == 1 else cells
    values = [cell for cell in below_name if cell not in NEVER_NUMBERS]
    return any(len(row) == 1 for row in rows) and all(map(is_number, values)) and ", " not in "".join(lines[1:])


def is_number(cell: str) -> bool:
    return not math.isnan(parse_one(cell))
