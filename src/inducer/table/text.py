"""Free text as a bag of words. Numba and SciPy are imported only once a text column is learned from."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import repeat
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from inducer._records import record
from inducer.errors import InputError
from inducer.table.cells import Words
from inducer.table.sparse import csr_of
from inducer.table.spelling import NEVER_VALUES

if TYPE_CHECKING:
    from inducer.algorithms.words import Bags

MOST_WORDS = 1_000_000
_MOST_ENTRIES = 2**31 - 1


class TextRule(NamedTuple):
    """How a learner takes text, unless the column's declared kind says otherwise."""

    weighting: str = "counts"
    most_words: int = MOST_WORDS

    def overruled(self, style: str) -> "TextRule":
        """`style` is what follows "text:" in a declaration, such as "tfidf" or "counts:500"."""
        rule = self
        for part in filter(None, style.split(":")):
            rule = rule._replace(most_words=int(part)) if part.isdigit() else rule._replace(weighting=part)
        return rule


def words_of(text: str) -> list[str]:
    """The distinct words of a text, in order: runs of letters, marks, digits and underscores, without case."""
    return list(dict.fromkeys(_kernels().split_words(_as_bytes(text))))


@record
@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The words of a column that training kept. Each batch adds its own in alphabetical order."""

    spelt: str  # separated by spaces, since one string is saved and loaded far faster than many
    rarity: np.ndarray  # ln((1 + rows) / (1 + rows with the word)) + 1 for TF-IDF; empty for counts

    @staticmethod
    def learn(cells: Words, weights: np.ndarray | None, rule: TextRule) -> "Vocabulary":
        """Keeps the words that the most rows hold."""
        bags = _bags(cells)
        by_document = np.bincount(cells.codes, weights, len(cells.words))
        held = np.bincount(bags.numbers, np.repeat(by_document, np.diff(bags.starts)), len(bags.words))
        kept = np.flatnonzero(held)
        if len(kept) > rule.most_words:
            kept = kept[held[kept] >= np.partition(held[kept], -rule.most_words)[-rule.most_words]]
        kept = np.array(sorted(kept.tolist(), key=bags.words.__getitem__), np.intp)
        if len(kept) > rule.most_words:
            kept = kept[np.sort(np.argsort(-held[kept], kind="stable")[: rule.most_words])]
        rarity = np.log((1 + by_document.sum()) / (1 + held[kept])) + 1 if rule.weighting == "tfidf" else np.empty(0)
        vocabulary = Vocabulary(" ".join(map(bags.words.__getitem__, kept.tolist())), rarity)
        places = np.full(len(bags.words), -1, np.int32)
        places[kept] = np.arange(len(kept))
        cells.memo["places"] = vocabulary, places
        return vocabulary

    @cached_property
    def words(self) -> list[str]:
        return self.spelt.split(" ") if self.spelt else []

    def __len__(self) -> int:
        return self._length

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Vocabulary) and self.spelt == other.spelt and np.array_equal(self.rarity, other.rarity)

    def __getstate__(self) -> dict[str, Any]:
        return {"spelt": self.spelt, "rarity": self.rarity}

    def encode(self, cells: Words) -> Any:
        """CSR [rows, words]. Words that training did not keep are skipped."""
        bags, documents = _bags(cells), np.ascontiguousarray(cells.codes, np.int32)
        room = int(np.diff(bags.starts)[documents].sum(dtype=np.int64))
        if room > _MOST_ENTRIES:
            raise InputError(f"A text column may hold {_MOST_ENTRIES:,} words in all. Use fewer rows at a time.")
        values, columns, starts = np.empty(room), np.empty(room, np.int32), np.empty(len(cells) + 1, np.int32)
        _kernels().gather_words(*bags[1:], documents, self._places(cells), self.rarity, values, columns, starts)
        return csr_of(values[: starts[-1]], columns[: starts[-1]], starts, len(self))

    def encode_one(self, text: str) -> Any:
        """CSR [1, words], as `encode` would give it."""
        words = [] if text in NEVER_VALUES else _kernels().split_words(_as_bytes(text))
        counts = Counter(map(self._index.get, words))
        counts.pop(None, None)
        columns, values = np.fromiter(counts, np.int32, size := len(counts)), np.fromiter(counts.values(), float, size)
        if len(self.rarity):
            _kernels().weigh_words(values, columns, self.rarity)
        return csr_of(values, columns, np.array((0, size), np.int32), self._length)

    def extended(self, cells: Words, rule: TextRule) -> "Vocabulary":
        """With these rows' new words, as far as the rule has room. Rarities stay as the first rows gave them."""
        if len(self.rarity):
            return self
        new = [word for word in Vocabulary.learn(cells, None, rule).words if word not in self._index]
        return Vocabulary(" ".join([self.spelt, *new[: max(rule.most_words - len(self), 0)]]), self.rarity)

    def is_sound(self) -> bool:
        if not (type(self.spelt) is str and isinstance(self.rarity, np.ndarray) and self.rarity.dtype == np.float64):
            return False
        whole = self.rarity.shape in ((0,), (len(self),)) and len(self._index) == len(self)
        return whole and bool(np.all((self.rarity > 0) & (self.rarity < 1e3)))

    @cached_property
    def _length(self) -> int:
        return self.spelt.count(" ") + bool(self.spelt)

    @cached_property
    def _index(self) -> dict[str, int]:
        return dict(zip(self.words, range(len(self)), strict=True))

    def _places(self, cells: Words) -> np.ndarray:
        """Each of the cells' words' place in this vocabulary, or -1."""
        owner, places = cells.memo.get("places", (None, None))
        if owner is self:
            return places
        words = _bags(cells).words
        return np.fromiter(map(self._index.get, words, repeat(-1)), np.int32, len(words))


def _bags(cells: Words) -> "Bags":
    """Splitting into words learns nothing, so all subsets of a table's rows share it."""
    if "bags" not in cells.memo:
        cells.memo["bags"] = _count(["" if text in NEVER_VALUES else text for text in cells.words])
    return cells.memo["bags"]


def _count(texts: Sequence[str]) -> "Bags":
    parts = list(map(_as_bytes, texts))
    lengths = np.fromiter(map(len, parts), np.int64, len(parts))
    if lengths.sum() > _MOST_ENTRIES:
        raise InputError("A text column may hold 2 GB. Use fewer rows at a time.")
    return _kernels().count_words(b" ".join([*parts, b""]), lengths)


def _as_bytes(text: str) -> bytes:
    """Leave nothing beyond ASCII but parts of words. Scripts without spaces give a word for each character."""
    return (text if text.isascii() else _respace()(unicodedata.normalize("NFKC", text).casefold())).encode()


@cache
def _kernels() -> Any:
    from inducer.algorithms import words

    return words


@cache
def _respace() -> Callable[[str], str]:
    import regex

    return partial(regex.compile(r"([\p{Ideographic}\p{Hiragana}])|[^\w\x00-\x7f]").sub, r" \1 ")
