"""One column's fields, and the distinct words among them."""

from typing import Any, NamedTuple

import numpy as np

from inducer._jit import Bytes, ConstBytes, Int32s, Ints, Ints2, bundle, inline, kernel, unsigned
from inducer._simd import lane, load, prefetch, reinterpret
from inducer._threads import checkpoint
from inducer.algorithms.casts import signed
from inducer.algorithms.parsing.rows import QUOTE, SPACE, TAB

ROWS_PER_CALL = 1 << 20
_CACHED_WORDS = 30_000  # Most columns fit a table that stays in cache.
_MIXER: Any = np.uint64(0x9E3779B97F4A7C15)


@bundle
class Fields(NamedTuple):
    """Row n's field is data[starts[n] + begins[n] : starts[n] + stops[n] - 1]."""

    data: ConstBytes
    starts: Ints
    begins: Int32s
    stops: Int32s
    quote: int  # the byte that may enclose a field, or -1

    def take(self, rows: np.ndarray | slice) -> "Fields":
        return self._replace(starts=self.starts[rows], begins=self.begins[rows], stops=self.stops[rows])


class Dictionary(NamedTuple):
    codes: Int32s  # of the rows that were reached
    words: list[str]  # in order of appearance
    distinct: bool  # false if undoubling quotes may have made two words the same


def dictionary(fields: Fields, most_words: int | None = None) -> Dictionary:
    """Stops at the first row that has a word beyond `most_words`."""
    codes = np.empty(len(fields.starts), np.int32)
    done, entries = _fill(fields, most_words or _CACHED_WORDS, codes)
    if most_words is None and done < len(codes):
        done, entries = _fill(fields, len(codes), codes)
    return Dictionary(codes[:done], *_words(fields, entries))


def _fill(fields: Fields, room: int, codes: Int32s) -> tuple[int, Ints2]:
    slots, entries = np.zeros(2 << max(12, room.bit_length()), np.int32), np.empty((room, 3), np.int64)
    done = count = 0
    for first in range(0, len(codes), ROWS_PER_CALL):
        if done == first:
            checkpoint()
            done, count = _look_up(fields, first, min(len(codes), first + ROWS_PER_CALL), count, slots, entries, codes)
    return done, entries[:count]


def _words(fields: Fields, entries: Ints2) -> tuple[list[str], bool]:
    letters, ends = np.empty(entries[:, 2].sum() + len(entries), np.uint8), np.zeros(len(entries) + 1, np.int64)
    _spell(fields, entries, letters, ends)
    words = str(letters[: ends[-1]].data, "utf-8").split("\0")
    if len(words) == len(ends):
        words.pop()
    else:
        words = [str(letters[ends[n] : ends[n + 1] - 1].data, "utf-8") for n in range(len(entries))]
    return words, ends[-1] == len(letters)


@inline
def span(fields: Fields, row: int) -> tuple[int, int]:
    """Where the field's text begins and ends, without padding or enclosing quotes."""
    data, ahead = fields.data, unsigned(min(row + 24, len(fields.starts) - 1))
    prefetch(data, fields.starts[ahead] + fields.begins[ahead])
    prefetch(data, fields.starts[ahead] + fields.stops[ahead])
    begin = fields.starts[unsigned(row)] + fields.begins[unsigned(row)]
    end = max(begin, fields.starts[unsigned(row)] + fields.stops[unsigned(row)] - 1)
    while begin < end and data[unsigned(begin)] == SPACE:
        begin += 1
    if begin + 1 < end and data[unsigned(begin)] == fields.quote:
        begin, end = begin + 1, end - 1
    while begin < end and (data[unsigned(end - 1)] == SPACE or data[unsigned(end - 1)] == TAB):
        end -= 1
    return begin, end


@inline
def eight_bytes(data: ConstBytes, at: int, end: int) -> int:
    """The first eight of data[at:end] as a little-endian number, with zeros for any that it lacks."""
    if at + 8 <= len(data):
        half = unsigned(4 * min(end - at, 8))
        return signed(lane(reinterpret(load(data, at, 8), np.uint64), 0) & ~(~unsigned(0) << half << half))
    bits = 0
    for place in range(end - at):
        bits |= signed(data[at + place]) << 8 * place
    return bits


@kernel
def _look_up(
    fields: Fields, first: int, last: int, count: int, slots: Int32s, entries: Ints2, codes: Int32s
) -> tuple[int, int]:
    """Code the rows from `first` to `last` while there is room. Returns the row reached and the words known.

    entries[word] is its hash, position and length. A slot holds a word's number plus one, or 0.
    """
    data, mask = fields.data, len(slots) - 1
    for row in range(first, last):
        begin, end = span(fields, row)
        bits = _hash(data, begin, end)
        slot = (bits >> 32) & mask
        while slots[unsigned(slot)]:
            word = unsigned(slots[unsigned(slot)] - 1)
            alike = entries[word, 0] == bits and entries[word, 2] == end - begin
            if alike and (end - begin <= 8 or _same(data, begin, entries[word, 1], end - begin)):
                break
            slot = (slot + 1) & mask
        if not slots[unsigned(slot)]:
            if count == len(entries):
                return row, count
            entries[count, 0], entries[count, 1], entries[count, 2] = bits, begin, end - begin
            count += 1
            slots[unsigned(slot)] = count
        codes[unsigned(row)] = slots[unsigned(slot)] - 1
    return last, count


@inline
def _hash(data: ConstBytes, begin: int, end: int) -> int:
    """Every step can be undone, so words of one length up to eight bytes never share a hash."""
    bits = unsigned(0)
    for at in range(begin, end, 8):
        bits = (bits ^ unsigned(eight_bytes(data, at, end))) * _MIXER
        bits = (bits ^ (bits >> unsigned(32))) * _MIXER
    return signed(bits)


@inline
def _same(data: ConstBytes, one: int, other: int, length: int) -> bool:
    at = 0
    while at < length and eight_bytes(data, one + at, one + length) == eight_bytes(data, other + at, other + length):
        at += 8
    return at >= length


@kernel
def _spell(fields: Fields, entries: Ints2, letters: Bytes, ends: Ints) -> None:
    """Write each word and a zero into `letters`, and where they stop into ends[1:]. "" within quotes becomes one."""
    data, size = fields.data, 0
    for word in range(len(entries)):
        at, end = entries[word, 1], entries[word, 1] + entries[word, 2]
        quoted = 0 < at < end and data[at - 1] == fields.quote
        while at < end:
            byte = letters[unsigned(size)] = data[unsigned(at)]
            at += 2 if quoted and byte == QUOTE else 1
            size += 1
        letters[size] = 0
        size += 1
        ends[word + 1] = size
