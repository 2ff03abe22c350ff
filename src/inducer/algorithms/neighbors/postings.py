"""Searching sparse rows: each column lists the points that have it, so a query touches only what it shares.

A distance that sums a term for each column is the two rows' own sums, corrected where both have a value. That may
cancel badly, so it only rules points out, with a margin for rounding. The rest are measured entry by entry.
"""

from typing import Any, NamedTuple

import numpy as np

from inducer._jit import Floats, bundle, inline, kernel, unsigned
from inducer._simd import load, splat, store, true_bits
from inducer.algorithms.casts import sums_by
from inducer.algorithms.compressed import Compressed, add_column, by_column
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
from inducer.algorithms.neighbors.metric import FAR, LARGEST, PADDING, POWER, SQUARES, Metric, combined


@bundle
class Postings(NamedTuple):
    by_point: Compressed
    by_column: Compressed
    own: Floats  # each point's sum of terms, and padding
    longest: int  # the most entries of a point


def build_postings(points: Any, metric: Metric) -> Postings:
    """From CSR with sorted columns."""
    counts = np.diff(points.indptr)
    with np.errstate(over="ignore"):
        gaps = np.minimum(np.abs(points.data) * metric.factors[points.indices], metric.caps[points.indices])
        terms = gaps * gaps if metric.kind == SQUARES else gaps
    own = sums_by(np.repeat(np.arange(len(counts)), counts), terms, len(counts))
    return Postings(Compressed.of(points), by_column(points), np.append(own, np.zeros(PADDING)), int(counts.max()))


@inline
def _gap(difference: float, column: int, metric: Metric) -> float:
    return min(abs(difference) * metric.factors[unsigned(column)], metric.caps[unsigned(column)])


@inline
def _correct(postings: Postings, queries: Compressed, row: int, metric: Metric, sums: Floats) -> float:
    """Adds each point's correction to `sums`, and returns the query's own sum."""
    lists, own = postings.by_column, 0.0
    for entry in range(queries.starts[row], queries.starts[row + 1]):
        column, value = queries.indices[entry], queries.values[entry]
        gap, factor = _gap(value, column, metric), metric.factors[column]
        own += gap * gap if metric.kind == SQUARES else gap
        if metric.kind == SQUARES:
            add_column(lists, column, -2 * value * factor * factor, sums)
            continue
        for at in range(lists.starts[column], lists.starts[column + 1]):
            point, other = unsigned(lists.indices[unsigned(at)]), lists.values[unsigned(at)]
            sums[point] += _gap(value - other, column, metric) - gap - _gap(other, column, metric)
    return own


@inline
def _list_candidates(
    postings: Postings,
    own: float,
    rounding: float,
    question: Question,
    metric: Metric,
    sums: Floats,
    found: Found,
    begin: int,
    heap: Heap,
) -> int:
    """List from `begin` the points that the estimates cannot rule out, and return the end. Clears `sums`."""
    size, held, limit, end = 0, 0.0, NO_LIMIT, begin
    for first in range(0, len(sums) - PADDING, 8):
        totals = load(postings.own, first, 8) + own
        is_hopeless = true_bits(totals + load(sums, first, 8) - totals * rounding > limit) == 0xFF
        for point in range(first, first if is_hopeless else min(first + 8, len(sums) - PADDING)):
            both = own + postings.own[point]
            estimate, margin = both + sums[point], both * rounding
            if not estimate - margin > limit:  # an overflow rules nothing out
                low, high = (estimate - margin, estimate + margin) if both < FAR else (0.0, FAR)
                found.points[unsigned(end)], found.distances[unsigned(end)] = point, low
                end += 1
                size, held = admit(heap, size, held, high, mass_of(point, question), question.k)
                limit = reach(heap.keys[0], question, metric) if held >= question.k else NO_LIMIT
        store(sums, first, splat(0.0, 8))
    return keep_within(found, begin, end, limit)


@inline
def _exact(points: Compressed, point: int, queries: Compressed, row: int, metric: Metric, gaps: Floats) -> float:
    at, end, entry, last = points.starts[point], points.starts[point + 1], queries.starts[row], queries.starts[row + 1]
    count = 0
    while at < end or entry < last:
        ours = points.indices[unsigned(at)] if at < end else len(gaps)
        theirs = queries.indices[unsigned(entry)] if entry < last else len(gaps)
        one = points.values[unsigned(at)] if ours <= theirs else 0.0
        other = queries.values[unsigned(entry)] if theirs <= ours else 0.0
        gaps[unsigned(count)] = _gap(one - other, min(ours, theirs), metric)
        at, entry, count = at + (ours <= theirs), entry + (theirs <= ours), count + 1
    return combined(gaps, count, metric)


@kernel
def search_postings(
    postings: Postings,
    queries: Compressed,
    question: Question,
    metric: Metric,
    found: Found,
    heap: Heap,
    gaps: Floats,
    sums: Floats,
) -> int:
    """Fills `found` for the first few queries, and returns how many. `sums` is padded, and zero before and after."""
    n_points, work, additive = len(sums) - PADDING, 0, metric.kind != POWER and metric.kind != LARGEST
    for row in range(len(queries.starts) - 1):
        if not has_room(found, row, n_points) or work > BUDGET:
            return row
        own = _correct(postings, queries, row, metric, sums[:n_points]) if additive else np.inf
        n_terms = queries.starts[row + 1] - queries.starts[row] + postings.longest + 8
        end = _list_candidates(postings, own, 1e-15 * n_terms, question, metric, sums, found, found.starts[row], heap)
        for at in range(found.starts[row], end):
            found.distances[at] = _exact(postings.by_point, found.points[at], queries, row, metric, gaps)
        choose(found, row, end, question, metric, heap)
        work += 8 * (end - found.starts[row]) * n_terms + 8 * n_points + len(postings.by_column.values)
    return len(queries.starts) - 1
