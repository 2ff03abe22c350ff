"""Putting a node's rows in order of their keys, or into bins. Neither has a branch that depends on the data."""

import numpy as np

from inducer._jit import Uint32s, Uint64s, inline, subroutine, unsigned
from inducer._simd import bit_length, load, splat, store, where
from inducer.algorithms.tree.summary import Summary
from inducer.algorithms.tree.workspace import RADIX_BITS, Sample, Scratch

FEW_ROWS = 64
_MANY_ROWS = 1 << 13
FEW_ROWS_KEYS = 1 << 25  # a key and an index among few rows share 31 bits
INDEX = np.uint64(0xFFFFFFFF)
KEY_SHIFT = np.uint64(32)


@subroutine
def sort_keys(scratch: Scratch, count: int, limit: int) -> None:
    """Fill scratch.order with key << 32 | index for the first `count` keys, which are below `limit`, stably sorted."""
    keys = scratch.keys[:count]
    if count <= FEW_ROWS and limit <= FEW_ROWS_KEYS:
        _sort_few(keys, scratch)
        return
    bits, order = bit_length(limit - 1), scratch.order[:count]
    if count <= _MANY_ROWS:
        for i in range(count):
            order[i] = (np.uint64(keys[i]) << KEY_SHIFT) | np.uint64(i)
        _sort_low_bits(order, bits, scratch)
        return
    # Buckets by the top bits are sorted within the cache, and need little of the spare memory.
    low_bits = max(0, bits - min(bit_length(count // _MANY_ROWS) + 2, RADIX_BITS))
    places = scratch.buckets[: 1 << (bits - low_bits)]
    for bucket in range(len(places)):
        places[bucket] = 0
    for key in keys:
        places[key >> low_bits] += 1
    _start_places(places)
    for i in range(count):
        bucket = unsigned(keys[i] >> low_bits)
        order[places[bucket]] = (np.uint64(keys[i]) << KEY_SHIFT) | np.uint64(i)
        places[bucket] += 1
    start = 0
    for end in places:
        _sort_low_bits(order[start:end], low_bits, scratch)
        start = end


@subroutine
def _sort_low_bits(items: Uint64s, bits: int, scratch: Scratch) -> None:
    widest = min(RADIX_BITS, bit_length(len(items)) + 1)
    passes = (bits + widest - 1) // widest
    source, target = items, scratch.spare[: len(items)]
    for done in range(passes):
        digit_bits = (bits + passes - 1) // passes
        _sort_by_digit(source, target, 32 + done * digit_bits, scratch.counts[: 1 << digit_bits])
        source, target = target, source
    for i in range(len(items) if passes & 1 else 0):
        items[i] = source[i]


@inline
def _start_places(counts: Uint32s) -> None:
    place = 0
    for digit in range(len(counts)):
        counts[digit], place = place, place + counts[digit]


@inline
def _sort_few(keys: Uint32s, scratch: Scratch) -> None:
    """Each key's place is the number of smaller ones, counted for sixteen keys at once."""
    tags, places = scratch.tags[:128], scratch.tags[128:]
    for i in range(len(keys)):
        tags[i] = (keys[i] << 6) | i
    for first in range(0, len(keys), 16):
        block, smaller = load(tags, first, 16), splat(np.int32(0), 16)
        for i in range(len(keys)):
            smaller = where(block > tags[i], smaller + 1, smaller)
        store(places, first, smaller)
    for i in range(len(keys)):
        scratch.order[np.uint32(places[i])] = (np.uint64(keys[i]) << KEY_SHIFT) | np.uint64(i)


@inline
def _sort_by_digit(source: Uint64s, target: Uint64s, shift: int, places: Uint32s) -> None:
    low_bits, mask = np.uint64(shift), np.uint64(len(places) - 1)
    for digit in range(len(places)):
        places[digit] = 0
    for item in source:
        places[(item >> low_bits) & mask] += 1
    _start_places(places)
    for item in source:
        at = (item >> low_bits) & mask
        target[places[at]] = item
        places[at] += 1


@inline
def bin_stride(node: Summary) -> int:
    """Numbers in a bin: a pair, or the classes padded to whole vectors."""
    return (node.n_classes + 3) & -4 if node.n_classes else 2


@subroutine
def fill_bins(sample: Sample, node: Summary, scratch: Scratch, n_bins: int) -> None:
    """Sum the node's rows into table[key]."""
    pairs, labels = sample.pairs[node.start : node.end], sample.labels[node.start : node.end]
    table, keys, stride = scratch.table, scratch.keys, bin_stride(node)
    size = n_bins * stride
    # With few bins each addition would wait for the last, so rows take turns among four copies.
    turns = 3 if size <= 128 and len(pairs) > 8 * size else 0
    for cell in range(size * (turns + 1)):
        table[cell] = 0
    if node.n_classes:
        for i in range(len(pairs)):
            table[unsigned((i & turns) * size + keys[i] * stride + labels[i])] += pairs[i, 0]
    else:
        for i in range(len(pairs)):
            cell = (i & turns) * size + keys[i] * 2
            store(table, cell, load(table, cell, 2) + load(pairs, 2 * i, 2))
    if turns:
        for cell in range(0, size, 2):
            first = load(table, cell, 2) + load(table, cell + size, 2)
            store(table, cell, first + (load(table, cell + 2 * size, 2) + load(table, cell + 3 * size, 2)))
