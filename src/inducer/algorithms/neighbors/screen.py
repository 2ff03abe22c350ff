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
    load,
    load_part,
    multiply_add,
    reinterpret,
    splat,
    store,
    total,
    true_bits,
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
    for place in range(first * _TILE, end * _TILE):
        tile, at, real = screen.tiles[place // _TILE], place % _TILE, place < len(screen.order)
        for pair in range(words.shape[1]):
            words[0, pair] = 0
        tile[at] = -_NONE
        if real:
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


@subroutine
def _scan(screen: Screen, block: Block, n_queries: int, room: int, question: Question, metric: Metric) -> None:
    """Log each query's candidates. A sum is query . point - |point|^2 / 2, so the larger, the nearer."""
    tiles, words, thresholds, size = screen.tiles, block.words, block.thresholds, screen.tiles.shape[1]
    for tile in range(len(tiles)):
        for first in range(0, n_queries, 4):
            a = b = c = d = load(tiles, tile * size, _TILE)
            for pair in range(size // _TILE - 1):
                cells = load(tiles, tile * size + (pair + 1) * _TILE, _TILE)
                a = a + _pair_products(cells, words[unsigned(first), pair])
                b = b + _pair_products(cells, words[unsigned(first + 1), pair])
                c = c + _pair_products(cells, words[unsigned(first + 2), pair])
                d = d + _pair_products(cells, words[unsigned(first + 3), pair])
            passed = (a >= thresholds[unsigned(first)]) | (b >= thresholds[unsigned(first + 1)])
            if true_bits(passed | (c >= thresholds[unsigned(first + 2)]) | (d >= thresholds[unsigned(first + 3)])):
                store(block.sums, 0, a)
                store(block.sums, _TILE, b)
                store(block.sums, 2 * _TILE, c)
                store(block.sums, 3 * _TILE, d)
                _log_tile(screen, block, tile, first, room, question, metric)


@subroutine
def _log_tile(
    screen: Screen, block: Block, tile: int, first: int, room: int, question: Question, metric: Metric
) -> None:
    """Log the points that pass the thresholds of four queries, and tighten those."""
    error, log = math.sqrt(screen.points.shape[1]) + 0.01, block.log
    for number in range(4):
        query, base = unsigned(first + number), (first + number) * room
        sums = load(block.sums, number * _TILE, _TILE)
        waiting = true_bits(sums >= block.thresholds[query])
        while waiting:
            at = bit_length(waiting) - 1
            place, distance = (
                unsigned(tile * _TILE + at),
                block.lengths[query] - 2.0 * block.sums[unsigned(number * _TILE + at)],
            )
            point, count = screen.order[place], block.counts[query]
            log.points[unsigned(base + count)], log.distances[unsigned(base + count)] = point, distance
            if screen.inside[place]:
                mass = question.masses[unsigned(point)]
                size, held = admit(block.heap, base, block.sizes[query], block.held[query], distance, mass, question.k)
                block.sizes[query], block.held[query] = size, held
                if held >= question.k:  # halving the lengths may have taken 1 from a squared distance
                    kth = (math.sqrt(block.heap.keys[unsigned(base)] + 1) + error) / screen.zoom
                    bound = math.sqrt(reach(kth * kth, question, metric)) * screen.zoom + error
                    block.bounds[query] = bound * bound
                    block.thresholds[query] = int(max((block.lengths[query] - bound * bound) / 2 - 1, _ALL))
            block.counts[query] = count + 1
            if count + 1 == room:
                block.counts[query] = keep_within(log, base, base + room, block.bounds[query]) - base
                if 4 * block.counts[query] > 3 * room:
                    block.counts[query], block.thresholds[query] = -1, _NONE
            waiting = (waiting ^ (1 << at)) & true_bits(sums >= block.thresholds[query])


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
