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
    lengths: Ints  # in bytes
    tidy: bool  # the words are surely unpadded, and undoubling quotes has not made two of them the same


def dictionary(fields: Fields, most_words: int | None = None) -> Dictionary:
    """Stops at the first row that has a word beyond `most_words`."""
    codes = np.empty(len(fields.starts), np.int32)
    done, entries = _fill(fields, most_words or _CACHED_WORDS, codes)
    if most_words is None and done < len(codes):
        done, entries = _fill(fields, len(codes), codes)
    return Dictionary(codes[:done], *_words(fields, entries))


def _fill(fields: Fields, room: int, codes: Int32s) -> tuple[int, Ints2]:
    slots, entries = np.zeros(2 << max(12, room.bit_length()), np.int32), np.empty((room, 3), np.int64)
    done, count, batch = 0, 0, np.empty((64, 3), np.int64)
    for first in range(0, len(codes), ROWS_PER_CALL):
        if done == first:
            checkpoint()
            last = min(len(codes), first + ROWS_PER_CALL)
            done, count = _look_up(fields, first, last, count, slots, entries, batch, codes)
    return done, entries[:count]


def _words(fields: Fields, entries: Ints2) -> tuple[list[str], Ints, bool]:
    letters, ends = np.empty(entries[:, 2].sum() + len(entries), np.uint8), np.zeros(len(entries) + 1, np.int64)
    unpadded = _spell(fields, entries, letters, ends)
    words = str(letters[: ends[-1]].data, "utf-8").split("\0")
    if len(words) == len(ends):
        words.pop()
    else:
        words = [str(letters[ends[n] : ends[n + 1] - 1].data, "utf-8") for n in range(len(entries))]
    return words, entries[:, 2], unpadded and ends[-1] == len(letters)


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
    fields: Fields, first: int, last: int, count: int, slots: Int32s, entries: Ints2, batch: Ints2, codes: Int32s
) -> tuple[int, int]:
    """Code the rows from `first` to `last` while there is room. Returns the row reached and the words known.

    entries[word] is its hash, position and length. `batch` holds the same for a few rows, whose slots are on their way
    from memory. A slot is 0, or holds a word's number plus one below more bits of its hash.
    """
    data, mask = fields.data, len(slots) - 1
    for start in range(first, last, len(batch)):
        for row in range(min(len(batch), last - start)):
            begin, end = span(fields, start + row)
            batch[row, 0], batch[row, 1], batch[row, 2] = _hash(data, begin, end), begin, end - begin
            prefetch(slots, (batch[row, 0] >> 32) & mask)
        for row in range(min(len(batch), last - start)):
            bits, begin, length = batch[row, 0], batch[row, 1], batch[row, 2]
            tag, slot = bits & 0x7FFFFFFF & ~mask, _slot(data, slots, entries, bits, begin, length)
            if not slots[unsigned(slot)]:
                if count == len(entries):
                    return start + row, count
                entries[count, 0], entries[count, 1], entries[count, 2] = bits, begin, length
                count += 1
                slots[unsigned(slot)] = tag | count
            codes[unsigned(start + row)] = (slots[unsigned(slot)] & mask) - 1
    return last, count


@inline
def _slot(data: ConstBytes, slots: Int32s, entries: Ints2, bits: int, begin: int, length: int) -> int:
    """The slot that holds the word, or the empty one where it belongs."""
    mask = len(slots) - 1
    slot = (bits >> 32) & mask
    while slots[unsigned(slot)]:
        if not (slots[unsigned(slot)] ^ bits) & 0x7FFFFFFF & ~mask:
            word = unsigned((slots[unsigned(slot)] & mask) - 1)
            alike = entries[word, 0] == bits and entries[word, 2] == length
            if alike and (length <= 8 or _same(data, begin, entries[word, 1], length)):
                break
        slot = (slot + 1) & mask
    return slot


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
def _spell(fields: Fields, entries: Ints2, letters: Bytes, ends: Ints) -> bool:
    """Write each word and a zero into `letters`, and where they stop into ends[1:]. "" within quotes becomes one.

    Returns whether all begin and end with visible ASCII.
    """
    data, size, doubtful = fields.data, 0, 0
    for word in range(len(entries)):
        at, end = entries[word, 1], entries[word, 1] + entries[word, 2]
        doubtful += at < end and not (SPACE < data[at] < 128 and SPACE < data[end - 1] < 128)
        quoted = 0 < at < end and data[at - 1] == fields.quote
        while at < end:
            byte = letters[unsigned(size)] = data[unsigned(at)]
            at += 2 if quoted and byte == QUOTE else 1
            size += 1
        letters[size] = 0
        size += 1
        ends[word + 1] = size
    return doubtful == 0
