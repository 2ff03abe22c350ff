"""TreeSHAP (Lundberg et al., 2020): the Shapley values of the answers of trees for one row.

A coalition's worth is the answer when its members' tests follow the row, and other tests follow the training weights.
Along a path, let o be the part of the row that passes all of a player's tests, and z the part of the weight. Then a
leaf of value v gives player i

    v (o_i - z_i) * the integral over t from 0 to 1 of the product over the others of (z_j + (o_j - z_j) t).

Gauss-Legendre quadrature finds this in two passes over the nodes for each point. No factor is negative, so it stays
accurate at depths where the usual recursion over subset sizes cancels away every digit.
"""

import math
from functools import lru_cache

import numpy as np
from scipy.special import roots_legendre

from inducer._jit import Floats, Floats2, Ints, kernel
from inducer.algorithms.casts import sums_by
from inducer.algorithms.tree.nodes import COLUMN_SHIFT, Trees
from inducer.algorithms.tree.shape import parents, take_trees
from inducer.algorithms.tree.walk import WALK_ROOM, step_from_each


def add_shapley_values(
    trees: Trees, row: Floats, direction: Floats, players: Ints, spreads_gaps: bool, amounts: Floats
) -> float:
    """Add to amounts[players] their parts of `sum of the answers @ direction`, and return its mean, their baseline.

    Trees that answer with one number take turns among the outputs of `direction`. `players[column]` joins columns into
    one player. With `spreads_gaps`, a gap takes every branch in part, as in C4.5.
    """
    if len(direction) > trees.values.shape[1]:
        factors = np.resize(direction, trees.n_trees)
        trees, factors = take_trees(trees, np.flatnonzero(factors)), factors[factors != 0]
        trees = trees._replace(values=trees.values * np.repeat(factors, np.diff(trees.starts[:, 1]))[:, None])
        direction = np.ones(1)
    return sum(_add_batch(some.joined(), row, direction, players, spreads_gaps, amounts) for some in trees.batches())


def _add_batch(
    trees: Trees, row: Floats, direction: Floats, players: Ints, spreads_gaps: bool, amounts: Floats
) -> float:
    above, child, tested = parents(trees), trees.nodes["child"], trees.nodes["test"] >> COLUMN_SHIFT
    onward, shares = np.empty(len(above), np.int64), _shares(trees.weights, above)
    step_from_each(trees.nodes, trees.routes, trees.starts[:1], row[None], np.empty(WALK_ROOM, np.int64), onward)
    spread = (np.isnan(row) & spreads_gaps)[tested]
    taken = np.where(spread[above], shares, onward[above] == np.arange(len(above)))
    # A level without a branch answers at its test: a further leaf, which the row takes and no training weight did.
    stops = np.flatnonzero((onward <= 0) & (child > 0) & ~spread)
    table = np.append(direction[: trees.n_pure], trees.values @ direction)
    answers = np.append(np.where(child > 0, 0, table[np.maximum(-child, 0)]), table[stops])
    above = np.append(above, stops)
    shares, taken = np.append(shares, np.zeros(len(stops))), np.append(taken, np.ones(len(stops)))
    askers, earlier, room = players[tested[above]], np.empty(len(above), np.int64), np.empty((2, len(above)))
    n_players = _join_repeated_tests(above, askers, earlier, shares, taken, room[0])
    for point, mass in _quadrature(n_players):
        _integrate(above, askers, earlier, shares, taken, answers, point, mass, room, amounts)
    return _integrate(above, askers, earlier, shares, taken, answers, 0.0, 0.0, room, amounts)


def _shares(weights: Floats, above: Ints) -> Floats:
    """Each node's part of its parent's weight."""
    weights = np.where(above == np.arange(len(above)), 0, np.maximum(weights, 1e-300))
    return weights / np.maximum(sums_by(above, weights, len(above))[above], 1e-300)


@lru_cache(maxsize=64)
def _quadrature(n_players: int) -> list[tuple[float, float]]:
    """Half as many points as players are exact. Such a product is smooth, so 4 sqrt(n) already leave only rounding."""
    points, masses = roots_legendre(max(1, math.ceil(min(n_players / 2, 4 * math.sqrt(n_players)))))
    return list(zip(((points + 1) / 2).tolist(), (masses / 2).tolist(), strict=True))


@kernel
def _join_repeated_tests(
    above: Ints, askers: Ints, earlier: Ints, shares: Floats, taken: Floats, n_players: Floats
) -> int:
    """All are [nodes], parents first. Make `shares` and `taken` the z and o of the player whose test leads to a node.

    `earlier` gets the last node on the way that the same player led to, or else the root, where z = o = 1. Returns the
    most players on any path.
    """
    most = 0.0
    for node in range(len(above)):
        at = above[node]
        if at == node:
            shares[node], taken[node], n_players[node] = 1.0, 1.0, 0.0
        while at != above[at] and askers[at] != askers[node]:
            at = above[at]
        earlier[node], n_players[node] = at, n_players[above[node]] + (at == above[at] != node)
        shares[node] *= shares[at]
        taken[node] *= taken[at]
        most = max(most, n_players[node])
    return int(most)


@kernel
def _integrate(
    above: Ints,
    askers: Ints,
    earlier: Ints,
    shares: Floats,
    taken: Floats,
    answers: Floats,
    point: float,
    mass: float,
    room: Floats2,
    amounts: Floats,
) -> float:
    """Add `mass` times the integrand at t = `point` to `amounts`, and return the sum of v * product over the leaves.

    A player's later test replaces its earlier factor, so the leaves below it give back what the earlier one claimed.
    """
    factors, sums, whole = room[0], room[1], 0.0
    for node in range(len(above)):
        factors[node], sums[node] = shares[node] * (1 - point) + taken[node] * point, 1.0
        sums[node] = sums[above[node]] * (factors[node] / factors[earlier[node]]) if factors[node] > 0 else 0.0
    for node in range(len(above)):
        sums[node] *= answers[node]
    for node in range(len(above) - 1, -1, -1):
        if above[node] == node:
            whole += sums[node]
            continue
        sums[above[node]] += sums[node]
        if mass > 0 and factors[node] > 0:
            at = earlier[node]
            slope = (taken[node] - shares[node]) / factors[node] - (taken[at] - shares[at]) / factors[at]
            amounts[askers[node]] += mass * sums[node] * slope
    return whole
