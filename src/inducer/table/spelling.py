"""Reading a column's distinct words as numbers or dates: which words are missing, and in what style the rest are."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from inducer.table import dates, numerals
from inducer.table.cells import Words
from inducer.table.kinds import Kind

# These mean "missing" in any column. NA and None are not among them: they are also a region and a severity.
NEVER_VALUES = frozenset({"", "?", "nan", "NaN", "NULL", "null", "#N/A", "<NA>", r"\N"})
_NEVER_NUMBERS = "na n/a n.a. n.a nan nat none nil null missing - -- --- . \u2013 \u2014 #div/0! #value! #num! #null!"
NEVER_NUMBERS = NEVER_VALUES.union(
    *({word, word.upper(), word.title()} for word in _NEVER_NUMBERS.split()), {"NaT", "N/a"}
)

PARSERS = {"number": numerals, "date": dates}
_SAMPLE = 100


@dataclass(frozen=True, eq=False)
class Reading:
    """What each of a column's distinct words is worth as a number or date."""

    kind: Kind
    values: np.ndarray  # NaN for the missing and the strays
    strays: np.ndarray  # marks words that are neither readable nor a usual way to write "missing"
    style: str
    settled: bool  # the style was declared or shown, not assumed
    borrowed: bool = False  # ... but shown only by other columns


def marks(words: Sequence[str], among: frozenset[str]) -> np.ndarray:
    return np.fromiter(map(among.__contains__, words), bool, len(words))


def never_values(cells: Words, lengths: np.ndarray | None = None) -> np.ndarray:
    """Marks the words that are missing in any column. Knowing their lengths spares looking at most of them."""
    if "never values" not in cells.memo:
        if lengths is None:
            found = marks(cells.words, NEVER_VALUES)
        else:
            found = lengths <= max(map(len, NEVER_VALUES))
            found[found] = marks([cells.words[code] for code in np.flatnonzero(found).tolist()], NEVER_VALUES)
        cells.memo["never values"] = found
    return cells.memo["never values"]


def read_as(kind: Kind, words: Sequence[str], style: str = "", assume: str = "") -> Reading:
    """Read in the given style, or else the one that the words show, or else the assumed one."""
    parser = PARSERS[kind]
    present = ~marks(words, NEVER_NUMBERS)
    spelt = words if present.all() else list(compress(words, present.tolist()))
    settled = style or parser.evident_style(spelt)
    style = settled or assume or parser.STYLES[0]
    values = np.full(len(words), np.nan)
    values[present] = parser.parse(spelt, style)
    return Reading(kind, values, present & np.isnan(values), style, bool(settled))


def best_reading(words: Sequence[str]) -> Reading | None:
    """The words as numbers or else as dates, unless a sample shows that parsing them all would be a waste."""
    sample = words[:: max(1, len(words) // _SAMPLE)]
    for kind in ("number", "date"):
        trial = read_as(kind, sample)
        if np.count_nonzero(trial.strays) <= np.count_nonzero(~np.isnan(trial.values)):
            return trial if len(sample) == len(words) else read_as(kind, words)
    return None


def is_convincing(reading: Reading, words: Sequence[str], counts: np.ndarray) -> bool:
    """Whether the strays are slips or stand-ins for "missing", as opposed to categories like the 3+ in 1, 2, 3+."""
    readable = ~np.isnan(reading.values)
    distinct = np.count_nonzero(readable)
    if not reading.strays.any():
        # Nothing but NA is an empty column, while NA and None are two values.
        return bool(distinct) or len({word.lower() for word in compress(words, counts) if word not in NEVER_VALUES}) < 2
    share = counts[reading.strays].sum() / counts[readable | reading.strays].sum()
    stand_ins = distinct >= 20 and np.count_nonzero(reading.strays) <= 2 and reading.kind == "number"
    return bool(stand_ins or share <= (0.05 if distinct >= 10 else 0.002))
