"""The kinds of column, how users declare them, and which of them a column of words is."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

import numpy as np

from inducer.errors import InputError
from inducer.table import dates, numerals
from inducer.table.wording import quoted

Kind = Literal["number", "category", "text", "date", "id", "constant"]
KINDS: tuple[Kind, ...] = get_args(Kind)

SMALL_TABLE = 30  # in fewer rows, distinct values are no sign of an id


class Declaration(NamedTuple):
    """A kind named by the user, with the style that settles an ambiguous spelling."""

    kind: Kind
    style: str = ""


_DECLARATIONS: dict[str, Declaration] = {
    **{kind: Declaration(kind) for kind in KINDS},
    **{f"number:{style}": Declaration("number", style) for style in numerals.STYLES},
    **{f"date:{style}": Declaration("date", style) for style in dates.STYLES},
}
_TEXT_STYLE = re.compile(r"text((?::counts|:tfidf)?(?::[1-9][0-9]{0,5}|:1000000)?)")


def declaration(name: str, text: str) -> Declaration:
    spelt = str(text).strip().lower()
    if styled := _TEXT_STYLE.fullmatch(spelt):
        return Declaration("text", styled[1])
    found = _DECLARATIONS.get(spelt)
    if found is None:
        choices = ", ".join([*_DECLARATIONS, "text:counts", "text:tfidf", "text:5000 (the most words)"])
        raise InputError(f"Column {quoted(name)} cannot have the kind {text!r}. Choose from: {choices}.")
    return found


def kind_of_words(words: Sequence[str], counts: np.ndarray) -> Kind:
    """Category, id or text, from the distinct words that are present and how often each occurs."""
    rows = counts.sum()
    # The share of rows whose word occurs once estimates the chance that a new row's word is unseen (Good-Turing).
    mostly_new = 2 * np.count_nonzero(counts == 1) > rows
    if (mostly_new or len(words) >= max(100, rows / 5)) and _is_prose(words, small=rows < SMALL_TABLE):
        return "text"
    return "id" if mostly_new and rows >= SMALL_TABLE else "category"


def _is_prose(words: Sequence[str], small: bool) -> bool:
    """Long, or several words that are not capitalised as names are."""
    sample = words[:: max(1, len(words) // 1000)]
    tokens = " ".join(word[:200] for word in sample).split()
    length = len(tokens) / len(sample)
    return length >= 8 or (not small and length >= 3 and 2 * sum(map(str.islower, tokens)) > len(tokens))
