"""A column's cells as they arrived, before any decision about what they mean."""

import datetime
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from enum import Enum
from itertools import compress, count
from numbers import Complex, Real
from typing import Any

import numpy as np

from inducer.errors import InputError
from inducer.table import dates, numerals


@dataclass(frozen=True, eq=False)
class Numbers:
    """Cells that came as numbers (NaN where missing) or as dates (seconds since 1970)."""

    values: np.ndarray
    are_dates: bool = False
    typed: "Words | None" = None  # their spelling, in a format that declares its types

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: np.ndarray | slice) -> "Numbers":
        return Numbers(self.values[rows], self.are_dates, None if self.typed is None else self.typed.take(rows))

    def as_words(self) -> "Words":
        if self.typed is not None:
            return self.typed
        distinct, codes = np.unique(self.values, return_inverse=True)
        spell = dates.spell if self.are_dates else numerals.spell
        return Words.tidied(codes, ["" if value != value else spell(value) for value in distinct.tolist()])


@dataclass(frozen=True, eq=False)
class Words:
    """Cells that came as text: `words[codes[row]]`. Words are distinct and unpadded; a blank cell is the word ""."""

    codes: np.ndarray
    words: list[str]
    categorical: bool = False  # the source says that these are categories
    declared: bool = False  # ... and lists them: the words are the levels, in order, whether or not they occur
    memo: dict[str, Any] = field(default_factory=dict)  # work on the words, which subsets of the rows share

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: np.ndarray | slice) -> "Words":
        return replace(self, codes=self.codes[rows])

    def as_words(self) -> "Words":
        return self

    def counts(self) -> np.ndarray:
        return np.bincount(self.codes, minlength=len(self.words))

    def first_row(self, marked: np.ndarray) -> int | None:
        """The first row whose word is marked."""
        rows = np.flatnonzero(marked[self.codes]) if marked.any() else np.empty(0)
        return int(rows[0]) if len(rows) else None

    def word_at(self, row: int) -> str:
        return self.words[self.codes[row]]

    @staticmethod
    def of(strings: Sequence[str]) -> "Words":
        codes, words = factorise(strings)
        stripped = list(map(str.strip, words))
        return Words(codes, words) if stripped == words else Words.tidied(codes, stripped)

    @staticmethod
    def tidied(codes: np.ndarray, words: Sequence[str], categorical: bool = False) -> "Words":
        """From words that may be padded or repeated."""
        merged, distinct = factorise(list(map(str.strip, words)))
        unchanged = len(distinct) == len(words) and codes.dtype == np.int32
        return Words(codes if unchanged else merged.take(codes), distinct, categorical)


Cells = Numbers | Words


def factorise(items: Sequence[Any]) -> tuple[np.ndarray, list[Any]]:
    """Codes, and the distinct items in order of appearance."""
    if len(items) > 100_000 and len(set(sample := items[::50])) > 0.95 * len(sample):
        return _factorise_mostly_distinct(items)
    index: defaultdict[Any, int] = defaultdict(count().__next__)
    return np.fromiter(map(index.__getitem__, items), np.int32, len(items)), list(index)


def _factorise_mostly_distinct(items: Sequence[Any]) -> tuple[np.ndarray, list[Any]]:
    """A huge dict is slow, so only items that share a hash go through one."""
    hashes = np.fromiter(map(hash, items), np.int64, len(items))
    order = np.argsort(hashes)
    tied = np.flatnonzero(np.diff(hashes[order]) == 0)
    suspects = np.union1d(order[tied], order[tied + 1]).tolist()
    seen: dict[Any, int] = {}
    first = np.arange(len(items))
    first[suspects] = [seen.setdefault(items[row], row) for row in suspects]
    is_first = first == np.arange(len(items))
    return (np.cumsum(is_first, dtype=np.int32) - 1)[first], list(compress(items, is_first.tolist()))


def from_array(values: np.ndarray) -> Cells:
    kind = values.dtype.kind
    if kind in "fiu":
        exact = kind != "f" and np.can_cast(values.dtype, np.int64)
        return Numbers(values.astype(np.int64 if exact else np.float64, copy=False))
    if kind == "b":
        return Words(values.astype(np.int32), ["False", "True"], categorical=True)
    if kind in "Mm":
        return Numbers(dates.seconds_of(values), are_dates=kind == "M")
    if kind == "c":
        raise InputError("Complex data not supported. Give the real and imaginary parts as two columns.")
    return from_objects(values.tolist())


def from_objects(items: Sequence[Any]) -> Cells:
    types = set(map(type, items))
    if types <= {str}:
        return Words.of(items)
    if types <= {float, int, type(None), np.float64}:
        return _from_numbers(items, whole=types == {int})
    if all(issubclass(each, Real | Decimal | None) and each is not bool for each in types):
        return _from_numbers([None if item is None else float(item) for item in items], whole=False)
    return Words.of([item if type(item) is str else word_for(item) for item in items])


def from_codes(codes: np.ndarray, distinct: Sequence[Any], categorical: bool = False) -> Cells:
    """From a dataframe library's own dictionary encoding, in which -1 is a missing cell."""
    dictionary = from_objects([*distinct, None])
    if isinstance(dictionary, Numbers) and not categorical:
        return Numbers(dictionary.values.take(codes))
    words = dictionary.as_words()
    return Words(words.codes.take(codes), words.words, categorical)


def word_for(item: Any) -> str:
    """A Python value as a file would spell it."""
    if item is None or type(item).__name__ in ("NAType", "NaTType"):
        return ""
    if isinstance(item, str | bytes):
        return str.__str__(item) if isinstance(item, str) else item.decode(errors="backslashreplace")
    if isinstance(item, np.datetime64 | np.timedelta64):
        return from_array(np.array([item])).as_words().word_at(0)
    if isinstance(item, bool | np.bool_ | datetime.date | datetime.time):
        return str(item).removesuffix(" 00:00:00")
    if isinstance(item, datetime.timedelta):
        return numerals.spell(item.total_seconds())
    if isinstance(item, Real | Decimal):
        return "" if item != item else numerals.spell(int(item) if isinstance(item, int | np.integer) else float(item))
    return _word_for_object(item)


def _word_for_object(item: Any) -> str:
    if isinstance(item, Enum):
        return item.name
    if isinstance(item, Complex):
        from_array(np.array([item], complex))
    if hasattr(item, "__len__") or type(item).__str__ is object.__str__:
        raise TypeError(f"Each cell of the argument must be a string, a number or a date, not {type(item).__name__!r}.")
    return str(item)  # intervals, periods, UUIDs and the like


def _from_numbers(items: Sequence[Any], whole: bool) -> Cells:
    try:
        return Numbers(np.array(items, np.int64 if whole else np.float64))
    except OverflowError:
        return Words.of([word_for(item) for item in items])
