"""Shapley values from their definition, over every coalition."""

from functools import cache
from itertools import combinations
from math import comb

import numpy as np

from inducer.algorithms.tree.nodes import COLUMN_SHIFT, NODE, child_counts, single_tree
from inducer.algorithms.tree.predict import leaves


def shapley_values(worth, n_players):
    """The worth of no one, and each player's mean gain over all the orders of joining."""
    worth, values = cache(worth), np.zeros(n_players)
    for player in range(n_players):
        others = [other for other in range(n_players) if other != player]
        for size in range(n_players):
            for some in map(frozenset, combinations(others, size)):
                values[player] += (worth(some | {player}) - worth(some)) / (n_players * comb(n_players - 1, size))
    return worth(frozenset()), values


def tree_worth(tree, row, players, spreads_gaps=False):
    """The tree's outputs as a function of a coalition: its tests follow the row, and others the training weights."""
    counts = child_counts(tree)

    @cache
    def branch(node):
        """Asks the predictor about a tree of this one test. -1 is no branch."""
        nodes = np.zeros(1 + counts[node], NODE)
        nodes[0] = tree.nodes[node]
        nodes["child"][0] = 1
        zeros = np.zeros(len(nodes))
        return leaves(single_tree(nodes, zeros, zeros, zeros[:, None], tree.routes), row[None], 1)[0, 0] - 1

    def answer(at):
        return np.eye(tree.values.shape[1])[at] if at < tree.n_pure else tree.values[at - tree.n_pure]

    def worth(known, node=0):
        first, column = tree.nodes["child"][node], tree.nodes["test"][node] >> COLUMN_SHIFT
        if first <= 0:
            return answer(-first)
        if players[column] in known and not (spreads_gaps and np.isnan(row[column])):
            return answer(node) if branch(node) < 0 else worth(known, first + branch(node))
        children = np.arange(first, first + counts[node])
        return np.average([worth(known, child) for child in children], axis=0, weights=tree.weights[children])

    return worth
