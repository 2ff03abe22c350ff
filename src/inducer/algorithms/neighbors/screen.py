"""Euclidean brute force: 16-bit dot products rule out nearly every point, and float64 measures the rest.

Rows are scaled, moved onto a ball if they lie outside it, and rounded. Rounding moves a row by at most sqrt(width) / 2
and the ball never moves two rows apart, so a rounded distance less sqrt(width) is a lower bound. For two rows inside
the ball, the same distance plus sqrt(width) is an upper bound. The integer arithmetic is exact.
"""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np
from numba import types

from inducer._jit import (
    Bytes,
    ConstFloats,
    ConstFloats2,
    Floats,
    Floats2,
    Int32s,
    Int32s2,
    Ints,
    Ints2,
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
    least,
    load,
    load_part,
    lower,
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
    choose,
    has_room,
    reach,
)
from inducer.algorithms.neighbors.metric import FAR, PADDING, Metric
from inducer.algorithms.registers import VECTOR_BYTES

_TILE = 64 if VECTOR_BYTES == 64 else 16  # four rows of sums fill half the registers
_BLOCK = 32  # queries that share each tile while it is in the cache
_BALL = 32000.0  # so that no sum overflows 32 bits
_ALL, _NONE = -2_000_000_000, 2**31 - 1  # thresholds
_LONGEST_LOG = 4100
_OVERRUN = _SHORT = 16  # the room after a log, and the length of one that is read as one vector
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


_LENGTH, _BOUND = range(2)  # of a query: its rounded row's squared length, and the bound on squared distances
_COUNT, _DUE = range(2)  # of its log: the length, or -1 where every point has to be measured; and when to prune it


@bundle
class Block(NamedTuple):
    """The state of the queries that are being screened. Each has a log of the points that passed its threshold."""

    words: Int32s2
    figures: Floats2  # [query, _LENGTH and _BOUND]
    counts: Ints2  # [query, _COUNT and _DUE]
    thresholds: Int32s
    sums: Int32s
    places: Int32s  # the logs, one after another, as are the next two
    distances: Floats
    masses: Floats  # 0 for a point outside the ball, whose distance is no upper bound

    @staticmethod
    def make(screen: Screen) -> "Block":
        size = _BLOCK * (min(len(screen.order) + 1, _LONGEST_LOG) + _OVERRUN)
        return Block(
            np.zeros((_BLOCK, len(screen.gains) // 2), np.int32),
            np.empty((_BLOCK, 2)),
            np.empty((_BLOCK, 2), np.int64),
            np.empty(_BLOCK, np.int32),
            np.empty(4 * _TILE, np.int32),
            np.empty(size, np.int32),
            np.empty(size),
            np.empty(size),
        )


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
                    _log_tile(screen, block, tile, first + number, room, question, metric)
                    passed ^= 1 << number


@inline
def _log_tile(
    screen: Screen, block: Block, tile: int, query: int, room: int, question: Question, metric: Metric
) -> None:
    """Log the points that pass a query's threshold. All of the first tile do, so there the nearest go first."""
    own, first = unsigned(query), query % 4 * _TILE
    sums = load(block.sums, first, _TILE)
    passed = true_bits(sums >= block.thresholds[own])
    while passed:
        lane = bit_length(passed) - 1
        if not tile:
            lane = first_true(sums == greatest(sums))
            sums = where(load(_LANES, 0, _TILE) == lane, splat(np.int32(-_NONE), _TILE), sums)
        place, at = unsigned(tile * _TILE + lane), unsigned(query * (room + _OVERRUN) + block.counts[own, _COUNT])
        mass = question.masses[screen.order[place]] if len(question.masses) else 1.0
        block.places[at], block.masses[at] = place, mass * screen.inside[place]
        block.distances[at] = block.figures[own, _LENGTH] - 2.0 * block.sums[unsigned(first + lane)]
        block.counts[own, _COUNT] += 1
        passed ^= 1 << lane
        if block.counts[own, _COUNT] >= block.counts[own, _DUE]:
            _prune(screen, block, query, room, question, metric)
            passed &= true_bits(sums >= block.thresholds[own])


@subroutine
def _prune(screen: Screen, block: Block, query: int, room: int, question: Question, metric: Metric) -> None:
    """Tighten a query's bound and threshold by what its log holds, and drop what lies beyond them."""
    error = math.sqrt(screen.points.shape[1]) + 0.01  # the last covers float rounding, and the tolerance for ties
    figures, counts, base = block.figures[query], block.counts[query], query * (room + _OVERRUN)
    end = base + counts[_COUNT]
    kth = _kth(block, base, end, question.k) if end - base <= _SHORT else _enclosing(block, base, end, question.k)
    # Halving the lengths may have taken 1 from a squared distance.
    bound = max(math.sqrt(kth + 1) + error, math.sqrt(reach(0.0, question, metric)) * screen.zoom) + error
    figures[_BOUND], end = min(figures[_BOUND], bound * bound), base
    for at in range(base, base + counts[_COUNT]):
        source, target = unsigned(at), unsigned(end)
        end += block.distances[source] <= figures[_BOUND]
        block.places[target], block.distances[target] = block.places[source], block.distances[source]
        block.masses[target] = block.masses[source]
    counts[_COUNT], counts[_DUE] = end - base, min((end - base) * 3 // 2 + 1, room)
    block.thresholds[query] = int(max((figures[_LENGTH] - figures[_BOUND]) / 2 - 1, _ALL))
    if 4 * (end - base) > 3 * room:
        counts[_COUNT], block.thresholds[query] = -1, _NONE


@inline
def _kth(block: Block, begin: int, end: int, k: float) -> float:
    """The least distance within which a short log's masses reach k, or NO_LIMIT."""
    distances, held = load(block.distances, begin, _SHORT), splat(0.0, _SHORT)
    for at in range(begin, end):
        held = where(distances >= block.distances[unsigned(at)], held + block.masses[unsigned(at)], held)
    is_enough = (held >= k) & (load(_LANES, 0, _SHORT) < end - begin)
    return least(where(is_enough, distances, splat(NO_LIMIT, _SHORT)))


@inline
def _enclosing(block: Block, begin: int, end: int, k: float) -> float:
    """A distance within which a log's masses reach k and little more, by bisection. NO_LIMIT if they never do."""
    store(block.distances, end, splat(block.distances[begin], 8))
    store(block.masses, end, splat(0.0, 8))
    lows, highs, masses = splat(np.inf, 8), splat(0.0, 8), splat(0.0, 8)
    for at in range(begin, end, 8):
        distances = load(block.distances, at, 8)
        lows, highs, masses = lower(lows, distances), higher(highs, distances), masses + load(block.masses, at, 8)
    low, high, held = least(lows), greatest(highs), total(masses)
    while held > 1.1 * k + 0.5 and high - low > 1:
        middle, masses = (low + high) / 2, splat(0.0, 8)
        for at in range(begin, end, 8):
            masses = masses + where(load(block.distances, at, 8) <= middle, load(block.masses, at, 8), splat(0.0, 8))
        inside = total(masses)
        low, high, held = (
            where(inside < k, middle, low),
            where(inside < k, high, middle),
            where(inside < k, held, inside),
        )
    return high if held >= k else NO_LIMIT


@inline
def _exact(points: ConstFloats2, point: int, queries: ConstFloats2, row: int, metric: Metric) -> float:
    width, squares = points.shape[1], splat(0.0, 8)
    for at in range(0, width, 8):
        gaps = load_part(points, point * width + at, 8) - load_part(queries, row * width + at, 8)
        gaps = gaps * load(metric.factors, at, 8)
        squares = multiply_add(gaps, gaps, squares)
    return min(total(squares), FAR)


@inline
def _start_block(screen: Screen, queries: ConstFloats2, k: float, room: int, block: Block) -> int:
    """Round the first queries and empty their logs. Returns how many of them to scan."""
    n_screened = 0
    for at in range(_BLOCK):
        block.counts[at, _COUNT], block.thresholds[at] = -1, _NONE
        if at < len(queries) and 2 * k < room:
            block.figures[at, _LENGTH], inside = _round(queries, at, screen, block.words, at)
            if inside:
                block.counts[at, _COUNT], block.counts[at, _DUE] = 0, min(int(k) + 1, room)
                block.thresholds[at], block.figures[at, _BOUND], n_screened = _ALL, NO_LIMIT, at + 1
    return n_screened


@kernel
def search_screen(
    screen: Screen, queries: ConstFloats2, question: Question, metric: Metric, found: Found, heap: Heap, block: Block
) -> int:
    """Fills `found` for the first few queries, and returns how many."""
    n_points, work = len(screen.order), 0
    room = int(min(len(block.places) // _BLOCK - _OVERRUN, 4 * question.k + 500))
    for row in range(len(queries)):
        query = row % _BLOCK
        if not has_room(found, row, n_points) or work > (4 * BUDGET if query else BUDGET):
            return row
        if not query:
            n_screened = _start_block(screen, queries[row:], question.k, room, block)
            _scan(screen, block, n_screened, room, question, metric)
            work += n_screened * screen.points.size // 16
        if block.counts[query, _COUNT] > 0:
            _prune(screen, block, query, room, question, metric)
        base, begin, logged = query * (room + _OVERRUN), found.starts[row], block.counts[query, _COUNT] >= 0
        count = block.counts[query, _COUNT] if logged else n_points
        for at in range(count):
            point = screen.order[unsigned(block.places[unsigned(base + at)])] if logged else at
            found.points[unsigned(begin + at)] = point
            found.distances[unsigned(begin + at)] = _exact(screen.points, point, queries, row, metric)
        choose(found, row, begin + count, question, metric, heap)
        work += count * queries.shape[1]
    return len(queries)
