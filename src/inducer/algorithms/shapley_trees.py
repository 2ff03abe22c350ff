"""TreeSHAP (Lundberg et al., 2020): the Shapley values of a tree's answer for one row.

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

from inducer._jit import ConstInt32s, Floats, Floats2, Ints, kernel
from inducer.algorithms.casts import sums_by
from inducer.algorithms.tree.nodes import COLUMN_SHIFT, ConstNodes, Trees
from inducer.algorithms.tree.predict import _any_step
from inducer.algorithms.tree.shape import depths, parents


def add_shapley_values(
    tree: Trees, row: Floats, direction: Floats, players: Ints, spreads_gaps: bool, amounts: Floats
) -> float:
    """Add to amounts[players] their parts of `answer @ direction`, and return its mean, from which they count.

    `players[column]` joins columns into one player. With `spreads_gaps`, a gap takes every branch in part, as in C4.5.
    """
    nodes, above = tree.nodes, parents(tree)
    tested = (nodes["test"] >> COLUMN_SHIFT).astype(np.int64) * (nodes["child"] > 0)
    onward, shares = _next_nodes(tree, row), _shares(tree, above)
    taken = (onward[above] == np.arange(len(nodes))).astype(np.float64)
    spread = np.isnan(row[tested]) & spreads_gaps
    taken[spread[above]] = shares[spread[above]]
    # A level without a branch answers at its test: a further leaf, which the row takes and no training weight did.
    stops = np.flatnonzero((onward == np.arange(len(nodes))) & (nodes["child"] > 0) & ~spread)
    table = np.append(direction[: tree.n_pure], tree.values @ direction)
    answers = np.append(np.where(nodes["child"] > 0, 0, table[np.maximum(-nodes["child"], 0)]), table[stops])
    above = np.append(above, stops)
    shares, taken = np.append(shares, np.zeros(len(stops))), np.append(taken, np.ones(len(stops)))
    askers, earlier = players[tested[above]], np.empty(len(above), np.int64)
    _join_repeated_tests(above, askers, earlier, shares, taken)
    room = np.empty((2, len(above)))
    for point, mass in _quadrature(min(int(depths(tree).max()), len(amounts))):
        _integrate(above, askers, earlier, shares, taken, answers, point, mass, room, amounts)
    return _integrate(above, askers, earlier, shares, taken, answers, 0.0, 0.0, room, amounts)


def _shares(tree: Trees, above: Ints) -> Floats:
    """Each node's part of its parent's weight."""
    weights = np.append(0, np.maximum(tree.weights[1:], 1e-300))
    return weights / np.maximum(sums_by(above, weights, len(above))[above], 1e-300)


@lru_cache(maxsize=64)
def _quadrature(n_players: int) -> list[tuple[float, float]]:
    """Half as many points as players are exact. Such a product is smooth, so 4 sqrt(n) already leave only rounding."""
    points, masses = roots_legendre(max(1, math.ceil(min(n_players / 2, 4 * math.sqrt(n_players)))))
    return list(zip(((points + 1) / 2).tolist(), (masses / 2).tolist(), strict=True))


def _next_nodes(tree: Trees, row: Floats) -> Ints:
    """Where the row would go from each node. The predictor's own step decides, from a tile with one lane filled."""
    tile, onward = np.empty((len(row), 2, 8)), np.empty(len(tree.nodes), np.int64)
    tile[:, 0, 0], tile[:, 1, 0] = row, np.where(row == row, row, np.inf)
    _step_from_each(tree.nodes, tree.routes, tile.ravel(), onward)
    return onward


@kernel
def _step_from_each(nodes: ConstNodes, routes: ConstInt32s, tile: Floats, onward: Ints) -> None:
    for at in range(len(nodes)):
        onward[at] = _any_step(nodes, routes, tile, at, 0)


@kernel
def _join_repeated_tests(above: Ints, askers: Ints, earlier: Ints, shares: Floats, taken: Floats) -> None:
    """All are [nodes], parents first. Make `shares` and `taken` the z and o of the player whose test leads to a node.

    `earlier` gets the last node on the way that the same player led to, or else the root, where z = o = 1.
    """
    shares[0] = taken[0] = 1.0
    for node in range(1, len(above)):
        at = above[node]
        while at > 0 and askers[at] != askers[node]:
            at = above[at]
        earlier[node] = at
        shares[node] *= shares[at]
        taken[node] *= taken[at]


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
    factors, sums = room[0], room[1]
    factors[0] = sums[0] = 1.0
    for node in range(1, len(above)):
        factors[node] = shares[node] * (1 - point) + taken[node] * point
        sums[node] = sums[above[node]] * (factors[node] / factors[earlier[node]]) if factors[node] > 0 else 0.0
    for node in range(len(above)):
        sums[node] *= answers[node]
    for node in range(len(above) - 1, 0, -1):
        sums[above[node]] += sums[node]
        if mass > 0 and factors[node] > 0:
            at = earlier[node]
            slope = (taken[node] - shares[node]) / factors[node] - (taken[at] - shares[at]) / factors[at]
            amounts[askers[node]] += mass * sums[node] * slope
    return sums[0]
