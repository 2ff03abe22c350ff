"""Category levels: merging spellings of one word, ordering them, and recognising them in later data."""

import math
import re
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property

import numpy as np

from inducer.table import dates, numerals
from inducer.table.names import folded
from inducer.table.spelling import NEVER_NUMBERS

_TIME_OF_DAY = re.compile(r"(\d\d?)[:.](\d\d)(?:[:.](\d\d))?")
_TRUTH = {"false": 0.0, "true": 1.0}


def merged_spellings(words: Sequence[str], counts: np.ndarray) -> dict[str, str]:
    """Map yes and YES to a commoner Yes. Short or mixed-case codes (Aa, AA, mW, MW) may differ on purpose."""
    groups: dict[str, list[int]] = {}
    for index, word in enumerate(words):
        groups.setdefault(_bare(word), []).append(index)
    merged = {}
    for key, group in groups.items():
        if len(group) > 1 and (key == "no" or _is_word([words[index] for index in group])):
            commonest = words[min(group, key=lambda index: (-counts[index], words[index]))]
            merged.update({words[index]: commonest for index in group if words[index] != commonest})
    return merged


def _bare(word: str) -> str:
    text = folded(word)
    return text.removesuffix(".") if len(text) > 3 else text


def _is_word(spellings: list[str]) -> bool:
    irregular = {
        word for word in spellings if word not in (word.lower(), word.upper(), word.title(), word.capitalize())
    }
    return sum(map(str.isalpha, spellings[0])) >= 3 and len(irregular) <= 1


def in_order(levels: Iterable[str]) -> tuple[str, ...]:
    """Numerals by value, then other words alphabetically, so that row order has no effect."""
    return tuple(sorted(levels, key=_rank))


def _rank(level: str) -> tuple[float, str, str]:
    value = math.nan if level.isalpha() else numerals.parse_one(level)
    return (math.inf if math.isnan(value) else value, level.casefold(), level)


class LevelIndex:
    """Finds a word's level: as spelt, or else the only level that means the same (TRUE and True, 1.0 and 1)."""

    def __init__(self, levels: Sequence[str]) -> None:
        self._levels = levels
        self.exact = {level: float(index) for index, level in enumerate(levels)}

    def code(self, word: str) -> float:
        """The level's index, NaN for a missing cell, or the number of levels for an unseen value."""
        if word in self.exact:
            return self.exact[word]
        if not word:
            return math.nan
        for key in _meanings(word):
            if len(matches := self._by_meaning.get(key, [])) == 1:
                return float(matches[0])
        return math.nan if word in NEVER_NUMBERS else float(len(self._levels))

    @cached_property
    def _by_meaning(self) -> dict[Hashable, list[int]]:
        index: dict[Hashable, list[int]] = {}
        for position, level in enumerate(self._levels):
            for key in _meanings(level):
                index.setdefault(key, []).append(position)
        return index


def _meanings(word: str) -> list[Hashable]:
    text = _bare(word)
    if text.isascii() and text.isdigit() and len(text) < 100:
        return [text, int(text)]  # exact, where a float would confuse long codes
    if not math.isnan(value := _TRUTH.get(text, numerals.parse_one(word))):
        return [text, value]
    if clock := _TIME_OF_DAY.fullmatch(word):
        return [text, ("time", *map(int, clock.groups("0")))]
    moment = dates.parse_one(word, "dmy")
    return [text, ("date", moment)] if moment == dates.parse_one(word, "mdy") else [text]
