"""Counting the words of many documents at once, with a hash table over their bytes."""

from typing import NamedTuple

import numpy as np

from inducer._jit import Bytes, ConstBytes, ConstFloats, ConstInt32s, Floats, Int32s, Ints, inline, kernel, unsigned
from inducer.algorithms.casts import signed

# What each byte counts as inside a word, or 0 if it ends one. Text beyond ASCII has been cleaned before it gets here.
_FOLDED = np.array(
    [ord(chr(byte).lower()) * (chr(byte).isalnum() or chr(byte) == "_") for byte in range(128)] + [*range(128, 256)],
    np.uint8,
)
_SPACED = _FOLDED.tobytes().replace(b"\0", b" ")
_PRIME, _MIXER = np.uint64(0x100000001B3), np.uint64(0x9E3779B97F4A7C15)
_BYTES_PER_CALL = 1 << 24


class Bags(NamedTuple):
    """How often each document holds each word, as CSR arrays. Words are numbered as they first appear."""

    words: list[str]
    counts: Int32s
    numbers: Int32s
    starts: Int32s


class _Lexicon(NamedTuple):
    slots: Int32s  # a word's number plus one, or 0 if empty; twice as many as there is room for words
    hashes: Ints
    ends: Ints  # word n is letters[ends[n] : ends[n + 1] - 1], and a space follows it
    latest: Int32s  # its last entry in the bags, plus one
    letters: Bytes


def count_words(text: bytes, lengths: Ints) -> Bags:
    """`text` is the documents in UTF-8, each followed by a space that `lengths` does not count."""
    octets, bounds = np.frombuffer(text, np.uint8), np.concatenate([[0], np.cumsum(lengths + 1)])
    # Untouched pages cost no memory, so the worst case can be reserved.
    counts, numbers = np.empty((2, len(text) // 2 + 1), np.int32)
    starts = np.zeros(len(bounds), np.int32)
    lexicon = _new_lexicon(1 << min(15, len(text).bit_length()), np.empty(len(text), np.uint8))
    done = n_words = 0
    while done < len(lengths):
        needed = 1 << int(n_words + lengths[done] // 2 + 1).bit_length()
        if needed > len(lexicon.hashes):
            lexicon = _larger(lexicon, n_words, 2 * needed)
        done, n_words = _count(octets, bounds, done, n_words, lexicon, counts, numbers, starts)
    words = lexicon.letters[: lexicon.ends[n_words]].tobytes().decode().split(" ")[:-1]
    return Bags(words, counts[: starts[-1]].copy(), numbers[: starts[-1]].copy(), starts)


def split_words(text: bytes) -> list[str]:
    """The words of one document, for which a hash table would take longer to make than to fill."""
    return text.translate(_SPACED).decode().split()


def _new_lexicon(room: int, letters: Bytes) -> _Lexicon:
    slots, latest = np.zeros(2 * room, np.int32), np.zeros(room, np.int32)
    return _Lexicon(slots, np.zeros(room, np.int64), np.zeros(room + 1, np.int64), latest, letters)


def _larger(old: _Lexicon, n_words: int, room: int) -> _Lexicon:
    new = _new_lexicon(room, old.letters)
    new.hashes[:n_words], new.ends[: n_words + 1] = old.hashes[:n_words], old.ends[: n_words + 1]
    _rehash(new, n_words)
    return new


@kernel
def _rehash(lexicon: _Lexicon, n_words: int) -> None:
    mask = len(lexicon.slots) - 1
    for word in range(n_words):
        slot = lexicon.hashes[word] & mask
        while lexicon.slots[slot]:
            slot = (slot + 1) & mask
        lexicon.slots[slot] = word + 1


@kernel
def _count(
    text: ConstBytes,
    bounds: Ints,
    first: int,
    n_words: int,
    lexicon: _Lexicon,
    counts: Int32s,
    numbers: Int32s,
    starts: Int32s,
) -> tuple[int, int]:
    """Go on from document `first` while the lexicon has room. Returns the documents done and the words known."""
    entry = int(starts[first])
    for document in range(first, len(bounds) - 1):
        at, end = bounds[document], bounds[document + 1]
        if n_words + (end - at) // 2 > len(lexicon.hashes) or at - bounds[first] > _BYTES_PER_CALL:
            return document, n_words
        while at < end:
            spelt, length, bits = lexicon.ends[n_words], 0, np.uint64(0)
            while _FOLDED[text[unsigned(at + length)]]:
                letter = lexicon.letters[unsigned(spelt + length)] = _FOLDED[text[unsigned(at + length)]]
                bits = (bits ^ np.uint64(letter)) * _PRIME
                length += 1
            at += length + 1
            if length:
                word = _look_up(lexicon, n_words, length, signed((bits * _MIXER) >> np.uint64(20)))
                n_words += word == n_words
                if lexicon.latest[unsigned(word)] <= starts[document]:
                    counts[entry], numbers[entry] = 0, word
                    entry += 1
                    lexicon.latest[unsigned(word)] = entry
                counts[unsigned(lexicon.latest[unsigned(word)] - 1)] += 1
        starts[document + 1] = entry
    return len(bounds) - 1, n_words


@inline
def _look_up(lexicon: _Lexicon, n_words: int, length: int, bits: int) -> int:
    """The number of the word that was just spelt after the last known one. If it is new, it stays there."""
    mask, letters, spelt = len(lexicon.slots) - 1, lexicon.letters, lexicon.ends[n_words]
    slot = bits & mask
    while lexicon.slots[unsigned(slot)]:
        word = lexicon.slots[unsigned(slot)] - 1
        known = lexicon.ends[unsigned(word)]
        if lexicon.hashes[unsigned(word)] == bits and lexicon.ends[unsigned(word + 1)] - known == length + 1:
            same = 0
            while same < length and letters[unsigned(known + same)] == letters[unsigned(spelt + same)]:
                same += 1
            if same == length:
                return word
        slot = (slot + 1) & mask
    lexicon.slots[unsigned(slot)], lexicon.hashes[n_words] = n_words + 1, bits
    letters[spelt + length], lexicon.ends[n_words + 1] = 32, spelt + length + 1
    return n_words


@kernel
def gather_words(
    bag_counts: ConstInt32s,
    bag_numbers: ConstInt32s,
    bag_starts: ConstInt32s,
    documents: ConstInt32s,
    places: ConstInt32s,
    rarity: ConstFloats,
    values: Floats,
    columns: Int32s,
    starts: Int32s,
) -> None:
    """CSR rows for these documents, with word n in column places[n], or dropped if that is -1.

    Values are counts, or TF-IDF if `rarity` is not empty.
    """
    count, starts[0] = 0, 0
    for row in range(len(documents)):
        for entry in range(bag_starts[documents[row]], bag_starts[documents[row] + 1]):
            column = places[unsigned(bag_numbers[entry])]
            if column >= 0:
                columns[count], values[count] = column, bag_counts[entry]
                count += 1
        starts[row + 1] = count
        if len(rarity):
            first = starts[row]
            weigh_words(values[first:count], columns[first:count], rarity)


@kernel
def weigh_words(values: Floats, columns: Int32s, rarity: ConstFloats) -> None:
    """Turn one document's counts into (1 + ln count) * rarity[column], scaled to length 1."""
    squares = 0.0
    for entry in range(len(values)):
        count = values[entry]
        values[entry] = (1 + np.log(count) if count > 1 else 1.0) * rarity[unsigned(columns[entry])]
        squares += values[entry] * values[entry]
    for entry in range(len(values)):
        values[entry] /= np.sqrt(squares)
