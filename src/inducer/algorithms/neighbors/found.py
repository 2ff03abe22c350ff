"""What every search shares: the question, a heap that knows how far to look, and the lists of neighbours."""

from typing import NamedTuple

import numpy as np

from inducer._jit import ConstFloats, Floats, Ints, bundle, inline, kernel, subroutine, unsigned
from inducer.algorithms.neighbors.metric import FAR, PADDING, POWER, Metric, restored

TIE = 1 + 1e-12  # distances within this factor are equal, so that rounding does not choose neighbours
ENOUGH = 1 - 1e-9  # weights that sum to this share of k have reached it
NO_LIMIT = 2 * FAR
MOST_QUERIES = 2048  # in one call
BUDGET = 1 << 27  # cells that one call may compare, to keep Ctrl-C prompt
_SPARE = 1 << 15


@bundle
class Question(NamedTuple):
    """The nearest points whose masses reach k, all that tie with the last of them, and all within the radius."""

    masses: ConstFloats  # or empty where each is 1, which spares a cache miss
    k: float
    radius: float  # reduced


@bundle
class Found(NamedTuple):
    """Query q's neighbours are points[starts[q] : starts[q + 1]], in any order."""

    starts: Ints
    points: Ints
    distances: Floats


@bundle
class Heap(NamedTuple):
    """The nearest so far, farthest on top."""

    keys: Floats
    masses: Floats


class Room(NamedTuple):
    """One thread's memory for searching. Little of it is touched unless many points tie."""

    found: Found
    heap: Heap
    query: Floats
    gaps: Floats

    @staticmethod
    def make(n_points: int, width: int) -> "Room":
        size = n_points + _SPARE
        found = Found(np.zeros(MOST_QUERIES + 1, np.int64), np.empty(size, np.int64), np.empty(size))
        return Room(found, Heap(np.empty(n_points), np.empty(n_points)), np.zeros(width + PADDING), np.empty(width))


@inline
def mass_of(point: int, question: Question) -> float:
    return question.masses[unsigned(point)] if len(question.masses) else 1.0


@inline
def has_room(found: Found, query: int, n_points: int) -> bool:
    """Whether this query's list would fit, even if every point were in it."""
    return found.starts[query] + n_points <= len(found.points)


@inline
def _sink(heap: Heap, size: int, key: float, mass: float) -> None:
    """Replace the top."""
    keys, masses, at = heap.keys, heap.masses, 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        child += keys[unsigned(min(child + 1, size - 1))] > keys[unsigned(child)]
        if keys[unsigned(child)] <= key:
            break
        keys[unsigned(at)], masses[unsigned(at)], at = keys[unsigned(child)], masses[unsigned(child)], child
    keys[unsigned(at)], masses[unsigned(at)] = key, mass


@inline
def _push(heap: Heap, size: int, key: float, mass: float) -> None:
    keys, masses, at = heap.keys, heap.masses, size
    while at:
        parent = (at - 1) >> 1
        if keys[unsigned(parent)] >= key:
            break
        keys[unsigned(at)], masses[unsigned(at)], at = keys[unsigned(parent)], masses[unsigned(parent)], parent
    keys[unsigned(at)], masses[unsigned(at)] = key, mass


@inline
def admit(heap: Heap, size: int, held: float, key: float, mass: float, k: float) -> tuple[int, float]:
    """Keep the fewest smallest keys whose masses reach k. Returns the new size and the mass held."""
    keys, masses = heap.keys, heap.masses
    if held >= k and key >= keys[0]:
        return size, held
    mass = min(mass, 2 * k)  # a huge one would swallow the others in the sum
    held += mass
    if not (size and key < keys[0] and held - masses[0] >= k):
        _push(heap, size, key, mass)
        if held - masses[0] < k:
            return size + 1, held
        key, mass = keys[unsigned(size)], masses[unsigned(size)]
    while True:  # the top goes, and the key in hand takes its place
        held -= masses[0]
        _sink(heap, size, key, mass)
        if size == 1 or held - masses[0] < k:
            return size, held
        size -= 1
        key, mass = keys[unsigned(size)], masses[unsigned(size)]


@inline
def reach(kth: float, question: Question, metric: Metric) -> float:
    """The greatest reduced distance that takes part."""
    slack = TIE * TIE if metric.kind <= POWER and not metric.cosine else TIE
    return max(kth, question.radius) * slack + metric.floor


@subroutine
def keep_within(found: Found, begin: int, end: int, limit: float) -> int:
    """Drop the entries of [begin, end) that lie beyond the limit. Returns the new end."""
    kept = begin
    for at in range(begin, end):
        distance = found.distances[unsigned(at)]
        found.points[unsigned(kept)], found.distances[unsigned(kept)] = found.points[unsigned(at)], distance
        kept += distance <= limit
    return kept


@inline
def close_list(found: Found, query: int, end: int, limit: float, metric: Metric) -> None:
    """End a query's list with the candidates within the limit, and restore their distances."""
    found.starts[query + 1] = keep_within(found, found.starts[query], end, limit)
    for at in range(found.starts[query], found.starts[query + 1]):
        found.distances[unsigned(at)] = restored(found.distances[unsigned(at)], metric)


@subroutine
def choose(found: Found, query: int, end: int, question: Question, metric: Metric, heap: Heap) -> None:
    """End a query's list, which up to `end` holds candidates at their exact reduced distances."""
    size, held = 0, 0.0
    for at in range(found.starts[query], end):
        mass = mass_of(found.points[unsigned(at)], question)
        size, held = admit(heap, size, held, found.distances[unsigned(at)], mass, question.k)
    close_list(found, query, end, reach(heap.keys[0], question, metric), metric)


@kernel
def sort_lists(found: Found, n_queries: int) -> None:
    """Order each list by distance, then by point (Shell's sort)."""
    points, distances = found.points, found.distances
    for query in range(n_queries):
        begin, end, step = found.starts[query], found.starts[query + 1], 1
        while step * 9 < end - begin:
            step = 3 * step + 1
        while step:
            for last in range(begin + step, end):
                point, distance, at = points[unsigned(last)], distances[unsigned(last)], last
                while at - step >= begin:
                    before = unsigned(at - step)
                    if distances[before] < distance or (distances[before] == distance and points[before] < point):
                        break
                    points[unsigned(at)], distances[unsigned(at)] = points[before], distances[before]
                    at -= step
                points[unsigned(at)], distances[unsigned(at)] = point, distance
            step //= 3
