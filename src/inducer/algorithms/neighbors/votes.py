"""From lists of neighbours to answers: shares of a vote, means, and the nearest training rows."""

from typing import NamedTuple

import numpy as np

from inducer._jit import ConstFloats, ConstInts, Floats, Floats2, Ints, Ints2, bundle, inline, kernel, unsigned
from inducer._simd import prefetch
from inducer.algorithms.casts import sums_by
from inducer.algorithms.neighbors.found import ENOUGH, TIE, Found

UNIFORM, INVERSE, GIVEN = range(3)  # how a neighbour's distance sets its pull


@bundle
class Ballots(NamedTuple):
    """Point p casts ballots[starts[p] : starts[p + 1]]: one for each class among its rows, or one for their mean."""

    masses: ConstFloats  # by point
    starts: ConstInts  # not read if each point casts one
    targets: ConstFloats
    weights: ConstFloats
    priors: ConstFloats  # each class's weight; empty for regression


@bundle
class LeftOut(NamedTuple):
    """For each query, some weight of a training row that does not vote. Empty where all do."""

    points: ConstInts
    targets: ConstFloats
    weights: ConstFloats


_ONE_EACH = np.empty(0, np.int64)
NOBODY = LeftOut(np.empty(0, np.int64), np.empty(0), np.empty(0))


def cast_ballots(point_of: Ints, n_points: int, targets: Floats, weights: Floats, n_classes: int) -> Ballots:
    priors = sums_by(targets.astype(np.intp), weights, n_classes) if n_classes else np.empty(0)
    if n_points == len(point_of):
        return Ballots(weights, _ONE_EACH, targets, weights, priors)
    masses = sums_by(point_of, weights, n_points)
    if not n_classes:
        return Ballots(masses, _ONE_EACH, sums_by(point_of, weights * targets, n_points) / masses, masses, priors)
    starts, labels, shares = np.zeros(n_points + 2, np.int64), np.empty(len(targets)), np.empty(len(targets))
    count = _pool_ballots(point_of, targets, weights, np.full(n_classes, -1), starts, labels, shares)
    return Ballots(masses, starts[:-1], labels[:count], shares[:count], priors)


@kernel
def _pool_ballots(
    point_of: ConstInts,
    targets: ConstFloats,
    weights: ConstFloats,
    latest: Ints,
    starts: Ints,
    labels: Floats,
    shares: Floats,
) -> int:
    """Sort the rows by point, then merge those of a class. starts[points + 2] begins at 0 and latest[classes] at -1."""
    for point in point_of:
        starts[point + 2] += 1
    for point in range(2, len(starts)):
        starts[point] += starts[point - 1]
    for row in range(len(point_of)):
        at = starts[point_of[row] + 1]
        labels[at], shares[at], starts[point_of[row] + 1] = targets[row], weights[row], at + 1
    count = first = 0
    for point in range(len(starts) - 2):
        for at in range(first, starts[point + 1]):
            label = int(labels[at])
            if latest[label] >= starts[point]:
                shares[latest[label]] += shares[at]
            else:
                labels[count], shares[count], latest[label] = label, shares[at], count
                count += 1
        first, starts[point + 1] = starts[point + 1], count
    return count


@inline
def _ballots_of(point: int, ballots: Ballots) -> tuple[int, int]:
    if len(ballots.targets) == len(ballots.masses):
        return point, point + 1
    return ballots.starts[unsigned(point)], ballots.starts[unsigned(point + 1)]


@inline
def _share_out(sums: Floats, nearest: Floats, priors: ConstFloats, out: Floats) -> None:
    """A tied vote goes to the class with the nearest row, then to the commoner, whose share gains a last digit."""
    everything, most, winner = 0.0, 0.0, -1
    for label in range(len(out)):
        everything, most = everything + sums[label], max(most, sums[label])
    for label in range(len(out)):
        out[label] = sums[label] / everything
    n_tied = 0
    for label in range(len(out)):
        if sums[label] * TIE >= most:
            n_tied += 1
            if (
                winner < 0
                or nearest[label] * TIE < nearest[winner]
                or (nearest[label] <= nearest[winner] * TIE and priors[label] > priors[winner] * TIE)
            ):
                winner = label
    if n_tied > 1:
        out[winner] = most / everything * (1 + 2.0**-52)


@kernel
def vote(
    found: Found,
    ks: ConstFloats,
    ballots: Ballots,
    rule: int,
    pulls: Floats,
    absent: LeftOut,
    out: Floats2,
    scratch: Floats2,
) -> None:
    """out[query, k * outputs] for rising ks. The lists must be sorted, unless the only k is infinite.

    A neighbour counts its weight times its pull: 1, 1 / distance, or pulls[entry]. scratch is [2, outputs].
    """
    sums, nearest, n_classes = scratch[0], scratch[1], len(ballots.priors)
    for query in range(len(out)):
        for entry in range(found.starts[min(query + 4, len(out))], found.starts[min(query + 5, len(out))]):
            prefetch(ballots.targets, _ballots_of(found.points[unsigned(entry)], ballots)[0])
            prefetch(ballots.weights, _ballots_of(found.points[unsigned(entry)], ballots)[0])
        at, end = found.starts[query], found.starts[query + 1]
        own, taken = (absent.points[query], absent.weights[query]) if len(absent.points) else (-1, 0.0)
        closest, held, last, pulled = np.inf, 0.0, -1.0, 0.0
        for entry in range(at, end if rule == INVERSE else at):
            if found.points[entry] != own or ballots.masses[own] > taken * TIE:
                closest = min(closest, found.distances[entry])
        for label in range(len(sums)):
            sums[label], nearest[label] = 0.0, np.inf
        for step in range(len(ks)):
            while at < end and (held < ks[step] * ENOUGH or found.distances[unsigned(at)] <= last):
                point, distance = found.points[unsigned(at)], found.distances[unsigned(at)]
                pull = pulls[unsigned(at)] if rule == GIVEN else 1.0
                if rule == INVERSE and distance > closest:
                    pull = closest / distance
                at += 1
                if point == own and ballots.masses[own] <= taken * TIE:
                    continue
                if held < ks[step] * ENOUGH:
                    last = distance * TIE
                first, stop = _ballots_of(point, ballots)
                for ballot in range(first, stop):
                    target, weight = ballots.targets[unsigned(ballot)], ballots.weights[unsigned(ballot)]
                    if point == own and (not n_classes or target == absent.targets[query]):
                        weight -= taken
                        target += (target - absent.targets[query]) * taken / weight if not n_classes else 0.0
                    held, pulled, label = held + weight, pulled + pull * weight, int(target) if n_classes else 0
                    sums[unsigned(label)] += pull * weight * (1.0 if n_classes else target)
                    nearest[unsigned(label)] = min(nearest[unsigned(label)], distance if weight > 0 else np.inf)
            if n_classes:
                _share_out(sums, nearest, ballots.priors, out[query, step * n_classes : (step + 1) * n_classes])
            else:
                out[query, step] = sums[0] / pulled


@kernel
def list_rows(
    found: Found, starts: ConstInts, members: ConstInts, own: ConstInts, rows: Ints2, distances: Floats2
) -> None:
    """rows[query, k] and their distances, from sorted lists. Point p stands for members[starts[p] : starts[p + 1]].

    Row own[query] is passed over, unless `own` is empty.
    """
    for query in range(len(rows)):
        count = 0
        for entry in range(found.starts[query], found.starts[query + 1]):
            at, end = starts[found.points[entry]], starts[found.points[entry] + 1]
            while at < end and count < rows.shape[1]:
                if not len(own) or members[at] != own[query]:
                    rows[query, count], distances[query, count] = members[at], found.distances[entry]
                    count += 1
                at += 1
