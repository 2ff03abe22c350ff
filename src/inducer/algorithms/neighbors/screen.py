"""Euclidean brute force: 16-bit dot products rule out nearly every point, and float64 measures the rest.

Rows are scaled, moved onto a ball if they lie outside it, and rounded. Rounding moves a row by at most sqrt(width) / 2
and the ball never moves two rows apart, so a rounded distance less sqrt(width) is a lower bound. For two rows inside
the ball, the same distance plus sqrt(width) is an upper bound. The integer arithmetic is exact.
"""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np
from llvmlite import binding
from numba import types

from inducer._jit import (
    Bytes,
    ConstFloats,
    ConstFloats2,
    Floats,
    Int32s,
    Int32s2,
    Ints,
    aligned,
    bundle,
    inline,
    kernel,
    subroutine,
    unsigned,
)
from inducer._simd import (
    Vector,
    bit_length,
    convert,
    every,
    first_true,
    greatest,
    half,
    higher,
    load,
    load_part,
    multiply_add,
    prefetch,
    reinterpret,
    splat,
    store,
    total,
    true_bits,
    where,
)
from inducer._threads import parallel_map
from inducer.algorithms.neighbors.found import (
    BUDGET,
    NO_LIMIT,
    Found,
    Heap,
    Question,
    admit,
    choose,
    has_room,
    keep_within,
    mass_of,
    reach,
)
from inducer.algorithms.neighbors.metric import FAR, PADDING, Metric

_TILE = (
    64 if "+avx512bw" in binding.get_host_cpu_features().flatten() else 16
)  # four rows of sums fill half the registers
_BLOCK = 32  # queries that share each tile while it is in the cache
_BALL = 32000.0  # so that no sum overflows 32 bits
_ALL, _NONE = -2_000_000_000, 2**31 - 1  # thresholds
_LONGEST_LOG = 4100
_CELLS_PER_TASK = 1 << 17
_LANES = np.arange(_TILE, dtype=np.int32)
_Sums = Annotated[Any, Vector(types.int32, _TILE)]


@bundle
class Screen(NamedTuple):
    points: ConstFloats2
    centre: Floats
    gains: Floats  # the metric's factors times `zoom`
    zoom: float
    order: Ints  # the point in each place, scattered so that sorted rows do not come ever nearer
    tiles: Int32s2  # [tile, (1 + pairs of columns) * _TILE]: minus half of each squared length, then two columns a word
    inside: Bytes  # of the ball, by place


@bundle
class Block(NamedTuple):
    """The state of the queries that are being screened. Each has its own part of the log and of the heap."""

    words: Int32s2
    lengths: Floats  # squared
    thresholds: Int32s
    bounds: Floats  # on the rounded squared distance
    counts: Ints  # in the log, or -1 where every point has to be measured
    sizes: Ints
    held: Floats
    sums: Int32s
    log: Found
    heap: Heap

    @staticmethod
    def make(screen: Screen) -> "Block":
        room, (counts, sizes) = _BLOCK * min(len(screen.order) + 1, _LONGEST_LOG), np.empty((2, _BLOCK), np.int64)
        words, (lengths, bounds, held) = np.zeros((_BLOCK, len(screen.gains) // 2), np.int32), np.empty((3, _BLOCK))
        log, heap = Found(counts, np.empty(room, np.int64), np.empty(room)), Heap(np.empty(room), np.empty(room))
        thresholds, sums = np.empty(_BLOCK, np.int32), np.empty(4 * _TILE, np.int32)
        return Block(words, lengths, thresholds, bounds, counts, sizes, held, sums, log, heap)


def build_screen(points: ConstFloats2, metric: Metric, n_threads: int) -> Screen:
    n_points, width = points.shape
    stride = next(step for step in range(int(0.618 * n_points) + 1, 2 * n_points + 1) if math.gcd(step, n_points) == 1)
    order = np.arange(0, n_points * stride, stride) % n_points
    centre, zoom = _ball(points[order[:128]], metric.factors[:width])
    tiles = aligned(-(-n_points // _TILE), (1 + (width + 1) // 2) * _TILE, np.int32)
    screen = Screen(points, centre, metric.factors * zoom, zoom, order, tiles, np.empty(n_points, np.uint8))
    step = 1 + _CELLS_PER_TASK // (_TILE * width)

    def fill(first: int, _: int) -> None:
        _fill_tiles(screen, first, min(first + step, len(tiles)), np.empty((1, len(centre) // 2), np.int32))

    parallel_map(fill, range(0, len(tiles), step), n_threads)
    return screen


def _ball(sample: ConstFloats2, factors: ConstFloats) -> tuple[Floats, float]:
    """A centre and a zoom that leave only outliers outside the ball. They affect the speed alone."""
    centre = np.sort(sample[:15], axis=0)[min(len(sample), 15) // 2]
    offsets = (sample - centre) * factors
    squares = np.sort(np.einsum("ij,ij->i", offsets, offsets))
    radius = math.sqrt(min(16 * squares[-1], 4096 * squares[len(squares) // 2]))
    return np.concatenate([centre, np.zeros(PADDING)]), _BALL / radius if 1e-100 < radius < 1e140 else 1.0


@subroutine
def _round(rows: ConstFloats2, row: int, screen: Screen, words: Int32s2, to: int) -> tuple[float, bool]:
    """Writes words[to]. Returns the rounded row's squared length, and whether the row lay inside the ball."""
    width, squares = rows.shape[1], splat(0.0, 8)
    for at in range(0, width, 8):
        offsets = (load_part(rows, row * width + at, 8) - load(screen.centre, at, 8)) * load(screen.gains, at, 8)
        squares = multiply_add(offsets, offsets, squares)
    length, whole_squares = math.sqrt(total(squares)), splat(np.int32(0), 8)
    for at in range(0, width if length < FAR else 0, 8):
        offsets = (load_part(rows, row * width + at, 8) - load(screen.centre, at, 8)) * load(screen.gains, at, 8)
        whole = convert(offsets * min(1.0, _BALL / length) + 32768.5, np.int32) - 32768
        store(words, to * words.shape[1] + at // 2, reinterpret(convert(whole, np.int16), np.int32))
        whole_squares = whole_squares + whole * whole
    return float(total(whole_squares)), length <= _BALL


@kernel
def _fill_tiles(screen: Screen, first: int, end: int, words: Int32s2) -> None:
    """Write tiles[first:end]. Places past the last point pass no threshold."""
    width = screen.points.shape[1]
    for place in range(first * _TILE, end * _TILE):
        tile, at, real = screen.tiles[place // _TILE], place % _TILE, place < len(screen.order)
        for pair in range(words.shape[1]):
            words[0, pair] = 0
        tile[at] = -_NONE
        if real:
            ahead = screen.order[min(place + 4, len(screen.order) - 1)] * width
            for cell in range(0, min(width + 7, 64), 8):
                prefetch(screen.points, ahead + cell)
            length, inside = _round(screen.points, screen.order[place], screen, words, 0)
            tile[at], screen.inside[place] = -(int(length) // 2), inside
        for pair in range(len(tile) // _TILE - 1):
            tile[unsigned((pair + 1) * _TILE + at)] = words[0, pair]


@inline
def _pair_products(cells: _Sums, word: Annotated[int, types.int32]) -> _Sums:
    """The dot product of each lane's two halves with the word's. LLVM makes one instruction of this where it can."""
    products = convert(reinterpret(cells, np.int16), np.int32) * convert(
        reinterpret(splat(word, _TILE), np.int16), np.int32
    )
    return every(products, 0, 2) + every(products, 1, 2)


@inline
def _passes(sums: _Sums, threshold: int) -> int:
    pairs = higher(half(sums, 0), half(sums, 1))
    return int(true_bits(higher(half(pairs, 0), half(pairs, 1)) >= threshold) != 0)


@subroutine
def _scan(screen: Screen, block: Block, n_queries: int, room: int, question: Question, metric: Metric) -> None:
    """Log each query's candidates. A sum is query . point - |point|^2 / 2, so the larger, the nearer."""
    tiles, words, thresholds, size = screen.tiles, block.words, block.thresholds, screen.tiles.shape[1]
    least_bound = math.sqrt(reach(0.0, question, metric)) * screen.zoom
    for tile in range(len(tiles)):
        for first in range(0, n_queries, 4):
            a = b = c = d = load(tiles, tile * size, _TILE)
            for pair in range(size // _TILE - 1):
                cells = load(tiles, tile * size + (pair + 1) * _TILE, _TILE)
                a = a + _pair_products(cells, words[unsigned(first), pair])
                b = b + _pair_products(cells, words[unsigned(first + 1), pair])
                c = c + _pair_products(cells, words[unsigned(first + 2), pair])
                d = d + _pair_products(cells, words[unsigned(first + 3), pair])
            passed = _passes(a, thresholds[unsigned(first)]) | _passes(b, thresholds[unsigned(first + 1)]) << 1
            passed |= (
                _passes(c, thresholds[unsigned(first + 2)]) << 2 | _passes(d, thresholds[unsigned(first + 3)]) << 3
            )
            if passed:
                store(block.sums, 0, a)
                store(block.sums, _TILE, b)
                store(block.sums, 2 * _TILE, c)
                store(block.sums, 3 * _TILE, d)
                while passed:
                    number = bit_length(passed) - 1
                    _log_tile(screen, block, tile, first + number, room, question, least_bound)
                    passed ^= 1 << number


@inline
def _log_tile(
    screen: Screen, block: Block, tile: int, query: int, room: int, question: Question, least_bound: float
) -> None:
    """Log the points that pass a query's threshold, nearest first, and tighten it."""
    error = math.sqrt(screen.points.shape[1]) + 0.01  # the last covers float rounding, and the tolerance for ties
    own, base, sums = unsigned(query), query * room, load(block.sums, query % 4 * _TILE, _TILE)
    count, size, held, best = block.counts[own], block.sizes[own], block.held[own], greatest(sums)
    while best >= block.thresholds[own]:
        at = first_true(sums == best)
        place, distance = unsigned(tile * _TILE + at), block.lengths[own] - 2.0 * best
        sums = where(load(_LANES, 0, _TILE) == at, splat(np.int32(-_NONE), _TILE), sums)
        point, best = screen.order[place], greatest(sums)
        block.log.points[unsigned(base + count)], block.log.distances[unsigned(base + count)] = point, distance
        count += 1
        if screen.inside[place]:
            size, held = admit(block.heap, base, size, held, distance, mass_of(point, question), question.k)
            if held >= question.k:  # halving the lengths may have taken 1 from a squared distance
                bound = max(math.sqrt(block.heap.keys[unsigned(base)] + 1) + error, least_bound) + error
                block.bounds[own] = bound * bound
                block.thresholds[own] = int(max((block.lengths[own] - bound * bound) / 2 - 1, _ALL))
        if count == room:
            count = keep_within(block.log, base, base + room, block.bounds[own]) - base
            if 4 * count > 3 * room:
                count, block.thresholds[own] = -1, _NONE
    block.counts[own], block.sizes[own], block.held[own] = count, size, held


@inline
def _exact(points: ConstFloats2, point: int, queries: ConstFloats2, row: int, metric: Metric) -> float:
    width, squares = points.shape[1], splat(0.0, 8)
    for at in range(0, width, 8):
        gaps = load_part(points, point * width + at, 8) - load_part(queries, row * width + at, 8)
        gaps = gaps * load(metric.factors, at, 8)
        squares = multiply_add(gaps, gaps, squares)
    return min(total(squares), FAR)


@kernel
def search_screen(
    screen: Screen, queries: ConstFloats2, question: Question, metric: Metric, found: Found, heap: Heap, block: Block
) -> int:
    """Fills `found` for the first few queries, and returns how many."""
    n_points, work = len(screen.order), 0
    room = int(min(len(block.heap.keys) // _BLOCK, 4 * question.k + 500))
    for row in range(len(queries)):
        query = row % _BLOCK
        if not has_room(found, row, n_points) or work > (4 * BUDGET if query else BUDGET):
            return row
        if not query:
            n_screened = 0
            for at in range(_BLOCK):
                block.counts[at], block.thresholds[at] = -1, _NONE
                if row + at < len(queries) and 2 * question.k < room:
                    block.lengths[at], inside = _round(queries, row + at, screen, block.words, at)
                    if inside:
                        block.counts[at], block.thresholds[at], block.bounds[at] = 0, _ALL, NO_LIMIT
                        block.sizes[at], block.held[at], n_screened = 0, 0.0, at + 1
            _scan(screen, block, n_screened, room, question, metric)
            work += n_screened * screen.points.size // 16
        base, begin, logged = query * room, found.starts[row], block.counts[query] >= 0
        count = (
            keep_within(block.log, base, base + block.counts[query], block.bounds[query]) - base if logged else n_points
        )
        for at in range(count):
            point = block.log.points[unsigned(base + at)] if logged else at
            found.points[unsigned(begin + at)] = point
            found.distances[unsigned(begin + at)] = _exact(screen.points, point, queries, row, metric)
        choose(found, row, begin + count, question, metric, heap)
        work += count * queries.shape[1]
    return len(queries)
