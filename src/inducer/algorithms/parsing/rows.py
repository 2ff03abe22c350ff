"""Where each row and field of delimited text lies. Whatever is irregular is only marked, for the caller to judge."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from inducer._jit import Bytes, ConstBytes, Int32s2, Ints, inline, kernel, unsigned
from inducer._simd import convert, first_true, load, total
from inducer._threads import parallel_map

TAB, FEED, RETURN, SPACE, QUOTE, HASH = b'\t\n\r "#'

# What a line starts. A row is QUOTED if it is regular but has a field in quotes that the dialect leaves as they are.
NOTHING, REGULAR, QUOTED, BLANK, ODD, STRAY, UNCLOSED = range(7)

_BLOCK = 1 << 21


class Dialect(NamedTuple):
    separator: int
    gap: int  # how many spaces part aligned fields, or 0 if they are not aligned
    quoting: bool
    needed: int  # the fewest fields that a row may have


class Grid(NamedTuple):
    """Field c of the row on line n is data[starts[n] + stops[c, n] : starts[n] + stops[c + 1, n] - 1]."""

    starts: Ints
    stops: Int32s2
    states: Bytes


def split_rows(data: ConstBytes, width: int, dialect: Dialect, header: bytes, n_threads: int) -> Grid:
    """Each block is split as if no quoted field ran into it. Those of which that is untrue are split again."""
    bounds = sorted({0, len(data), *(_next_line(data, at) for at in range(_BLOCK, len(data), _BLOCK))})
    blocks = list(pairwise(bounds))
    counts = parallel_map(lambda block, _: _count_line_ends(data, *block), blocks, n_threads)
    firsts = np.cumsum([0, *counts]).tolist()
    firsts[-1] += 1
    grid = Grid(np.empty(firsts[-1], np.int64), np.zeros((width + 1, firsts[-1]), np.int32), np.zeros(firsts[-1], "u1"))
    letters = np.frombuffer(header.translate(None, bytes([SPACE, TAB, QUOTE, dialect.separator])), np.uint8)

    def split(block: int, start: int, line: int) -> tuple[int, int]:
        return _split(data, start, bounds[block + 1], line, dialect, letters, grid)

    reached = parallel_map(lambda block, _: split(block, bounds[block], firsts[block]), range(len(blocks)), n_threads)
    for block in range(1, len(blocks)):
        if reached[block - 1][0] != bounds[block]:
            grid.states[firsts[block] : firsts[block + 1]] = NOTHING
            reached[block] = split(block, *reached[block - 1])
    return grid


@inline
def byte_at(data: ConstBytes, at: int) -> int:
    """The data is taken to end with a line feed."""
    return int(data[unsigned(at)]) if at < len(data) else FEED


@inline
def _ends_line(byte: int) -> bool:
    return (byte == FEED) | (byte == RETURN)


@inline
def _find(data: ConstBytes, at: int, one: int, other: int) -> int:
    """The first position from `at` of either byte or of a line's end."""
    while at + 32 <= len(data):
        octets = load(data, at, 32)
        found = first_true((octets == one) | (octets == other) | (octets == FEED) | (octets == RETURN))
        at += found
        if found < 32:
            return at
    while not (_ends_line(byte_at(data, at)) or data[at] == one or data[at] == other):
        at += 1
    return at


@inline
def _past_line_end(data: ConstBytes, at: int) -> int:
    return min(len(data), at + 1 + (byte_at(data, at) == RETURN and byte_at(data, at + 1) == FEED))


@kernel
def _next_line(data: ConstBytes, at: int) -> int:
    return _past_line_end(data, _find(data, at, FEED, FEED))


@kernel
def _count_line_ends(data: ConstBytes, at: int, end: int) -> int:
    count = 0
    while at + 64 < end:
        octets = load(data, at, 64)
        pairs = (octets == RETURN) & (load(data, at + 1, 64) == FEED)
        count += int(total(convert((octets == FEED) | (octets == RETURN), np.uint8) - convert(pairs, np.uint8)))
        at += 64
    for last in range(at, end):
        count += data[last] == FEED or (data[last] == RETURN and (last + 1 == end or data[last + 1] != FEED))
    return count


@kernel
def _split(
    data: ConstBytes, at: int, end: int, line: int, dialect: Dialect, header: ConstBytes, grid: Grid
) -> tuple[int, int]:
    """Fill in the rows that start from `at` to `end`. Returns the position and the line after the last of them."""
    while at < end:
        stop, breaks, state = _row(data, at, line, dialect, grid.stops)
        if state >= STRAY:  # Such a row is one line, so that a stray quote swallows nothing.
            stop, breaks = _find(data, at, FEED, FEED), 0
        else:
            same = _shared_letters(data, at, stop, dialect.separator, header)
            state = BLANK if same == 0 else ODD if same == len(header) > 0 else state
        grid.starts[line], grid.states[line] = at, state
        at, line = _past_line_end(data, stop), line + 1 + breaks
    return at, line


@inline
def _row(data: ConstBytes, start: int, line: int, dialect: Dialect, stops: Int32s2) -> tuple[int, int, int]:
    """Fill stops[:, line]. Returns where the row ends, how many line breaks its fields hold, and its state."""
    at, count, breaks, state, width = start, 0, 0, REGULAR, len(stops) - 1
    other = TAB if dialect.gap else dialect.separator
    while True:
        while byte_at(data, at) == SPACE or (dialect.gap and byte_at(data, at) == TAB):
            at += 1
        first, begin = byte_at(data, at), at
        if dialect.gap and _ends_line(first):
            break
        if first == QUOTE and dialect.quoting:
            at, breaks = _past_closing_quote(data, at + 1, breaks)
            after = byte_at(data, at)
            if at > len(data):
                return at, 0, UNCLOSED
            if not (_ends_line(after) or after == dialect.separator or after == other) or (dialect.gap and breaks):
                return at, 0, STRAY
        else:
            state = max(state, QUOTED) if first == QUOTE else state
            at = _find(data, at, dialect.separator, other)
            while dialect.gap == 2 and byte_at(data, at) == SPACE and byte_at(data, at + 1) > SPACE:
                at = _find(data, at + 1, SPACE, TAB)
        count += 1
        if count <= width:
            stops[unsigned(count), unsigned(line)] = at + 1 - start
        elif at > begin:
            state = ODD
        if _ends_line(byte_at(data, at)):
            break
        at += 1
    for absent in range(count, width):
        stops[absent + 1, line] = stops[absent, line]
    return at, breaks, ODD if count < dialect.needed or (count != width and data[start] == HASH) else state


@inline
def _past_closing_quote(data: ConstBytes, at: int, breaks: int) -> tuple[int, int]:
    """The position is beyond the data if there is none. The line breaks on the way are added to `breaks`."""
    while True:
        at = _find(data, at, QUOTE, QUOTE)
        if at == len(data) or (data[unsigned(at)] == QUOTE and byte_at(data, at + 1) != QUOTE):
            return at + 1, breaks
        if data[unsigned(at)] == QUOTE:
            at += 2
        else:
            at, breaks = _past_line_end(data, at), breaks + 1


@inline
def _shared_letters(data: ConstBytes, start: int, end: int, separator: int, letters: ConstBytes) -> int:
    """How many letters the row has beside spaces, quotes and separators, or -1 unless `letters` begins with them."""
    count = 0
    for at in range(start, end):
        byte = data[unsigned(at)]
        if byte > SPACE and byte != QUOTE and byte != separator:
            if count == len(letters) or byte != letters[count]:
                return -1
            count += 1
    return count
