"""Numbers as people spell them: decimal commas, thousands, currency, percent and accountants' brackets."""

import math
import re
import unicodedata
from collections.abc import Sequence

import numpy as np

STYLES = ("point", "comma")

_CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₪฿]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|kr\.?|zł)"
_MINUS = "\u2212\u2013-"
_DRESSED = re.compile(
    rf"(?P<before>[+{_MINUS}]?(?:{_CURRENCY}\s?[{_MINUS}]?)?)(?P<digits>[\d.,](?:[\d.,'\u2019\s]*[\d.])?)"
    rf"(?P<exponent>[eE][-+]?\d+)?(?P<minus>-)?(?:\s?(?:%|{_CURRENCY}))?",
    re.ASCII,
)
_WIDE = re.compile("[\u00a0\u2009\u202f\uff01-\uffe6]")  # no-break spaces and full-width digits
_GROUPED = r"[1-9]\d{{0,2}}(?:(?:[{0} '\u2019]\d{{3}})+|(?:,\d\d)+,\d{{3}})"  # or India's 12,34,567
_DIGITS = {
    "point": re.compile(rf"(\d*|{_GROUPED.format(',')})(?:\.(\d*))?"),
    "comma": re.compile(rf"(\d*|{_GROUPED.format('.')})(?:,(\d+))?"),
}
_AT_ONCE = 1000
_PLAIN_CHARACTERS = b"0123456789.eE+-"
_INFINITY = re.compile(r"[-+]?inf(inity)?", re.IGNORECASE)
_ZERO_PADDED = re.compile(r"\n(0\d+)(?=\n)")


def spell(value: float) -> str:
    """The shortest text that reads back as exactly this number."""
    return repr(value).removesuffix(".0")


def parse(words: Sequence[str], style: str) -> np.ndarray:
    """Each word's value, or NaN. The style matters only to words that can be read both ways, such as 1,234."""
    if len(words) > _AT_ONCE:  # so that one unusual word slows only its neighbours
        return np.concatenate([parse(words[at : at + _AT_ONCE], style) for at in range(0, len(words), _AT_ONCE)])
    plain = _parse_plain(words, style)
    return np.array([parse_one(word, style) for word in words], np.float64) if plain is None else plain


def parse_one(word: str, style: str = "point") -> float:
    value = _parse_strictly(word, style)
    return value if value == value else _parse_strictly(word, "point" if style == "comma" else "comma")


def evident_style(words: Sequence[str], votes: int = 200) -> str:
    """The style of most of the first words that can be read in only one, or "" if there are none."""
    lead = 0
    for word in words:
        if "." in word or "," in word:
            vote = math.isnan(_parse_strictly(word, "comma")) - math.isnan(_parse_strictly(word, "point"))
            lead += vote
            votes -= abs(vote)
            if not votes:
                break
    return "point" if lead > 0 else "comma" if lead < 0 else ""


def zero_padded(words: Sequence[str]) -> str | None:
    """The first word like 007, which is a code and not a quantity."""
    found = _ZERO_PADDED.search("\n".join(["", *words, ""]))
    return found[1] if found else None


def is_plain(words: Sequence[str], also: bytes = b"") -> bool:
    return not "".join(words).encode(errors="replace").translate(None, _PLAIN_CHARACTERS + also)


def _parse_plain(words: Sequence[str], style: str) -> np.ndarray | None:
    """The common case at C speed: digits and one kind of decimal mark."""
    if style == "comma":
        if any("." in word for word in words):
            return None
        words = [word.replace(",", ".") for word in words]
    try:
        return np.fromiter(map(float, words), np.float64, len(words)) if is_plain(words) else None
    except ValueError:
        return None


def _parse_strictly(word: str, style: str) -> float:
    bracketed = word.startswith("(") and word.endswith(")")
    bare = word[1:-1] if bracketed else word
    dressed = _DRESSED.fullmatch(unicodedata.normalize("NFKC", bare) if _WIDE.search(bare) else bare)
    if not dressed:
        return float(word) if _INFINITY.fullmatch(word) else math.nan
    digits = _DIGITS[style].fullmatch(dressed["digits"])
    if not digits or not (digits[1] or digits[2]):
        return math.nan
    whole = digits[1] if digits[1].isdigit() else "".join(filter(str.isdigit, digits[1]))
    value = float(f"{whole}.{digits[2] or 0}{dressed['exponent'] or ''}")
    return -value if bracketed or dressed["minus"] or any(sign in dressed["before"] for sign in _MINUS) else value
