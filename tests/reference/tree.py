"""Decision trees as the textbooks give them: recursive, and trying every split."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import combinations
from math import inf, log2

import numpy as np

TIE = 1e-9


@dataclass
class Problem:
    X: np.ndarray  # a category is its level's index, and a missing value is NaN
    is_category: list
    y: np.ndarray  # numbers, or the indices of classes
    weights: np.ndarray
    criterion: str
    multiway: bool = False
    max_depth: float = inf
    min_leaf: float = 0
    min_split: float = 0
    min_gain: float = 0

    def weight(self, rows):
        return self.weights[rows].sum()

    def answer(self, rows):
        if self.criterion == "squared_error":
            return np.array([self.weights[rows] @ self.y[rows] / self.weight(rows)])
        return np.bincount(self.y[rows], self.weights[rows], self.y.max() + 1) / self.weight(rows)

    def impurity(self, rows):
        """Times the rows' weight."""
        answer = self.answer(rows)
        if self.criterion == "squared_error":
            return self.weights[rows] @ (self.y[rows] - answer[0]) ** 2
        return self.weight(rows) * (1 - answer @ answer if self.criterion == "gini" else entropy(answer))

    def gain(self, parts):
        return self.impurity(np.concatenate(parts)) - sum(self.impurity(part) for part in parts)

    def merit(self, parts):
        if self.criterion != "gain_ratio":
            return self.gain(parts)
        sizes = np.array([self.weight(part) for part in parts])
        return self.gain(parts) / sizes.sum() / entropy(sizes / sizes.sum())


def entropy(shares):
    return -sum(share * log2(share) for share in shares if share > 0)


def splits(problem, rows, column):
    """Every way in which one column can part the rows."""
    values = problem.X[rows, column]
    missing = np.isnan(values)
    if not problem.is_category[column]:
        for cut in [-inf, *np.unique(values[~missing])]:
            yield [rows[(values <= cut) | missing], rows[values > cut]]
            if missing.any():
                yield [rows[values <= cut], rows[(values > cut) | missing]]
        return
    values = np.where(missing, inf, values)
    levels = np.unique(values)
    if problem.multiway:
        yield [rows[values == level] for level in levels]
        return
    for size in range(1, len(levels)):
        for subset in combinations(levels[1:], size):
            yield [rows[~np.isin(values, subset)], rows[np.isin(values, subset)]]


def first_best(options, score):
    scores = [score(option) for option in options]
    return next(option for option, own in zip(options, scores, strict=True) if own >= max(scores) - TIE)


def best_split(problem, rows, depth):
    """The parts, or None if the rows must stay together."""
    if len(set(problem.y[rows])) == 1 or depth >= problem.max_depth or problem.weight(rows) < problem.min_split:
        return None
    finalists = []
    for column in range(problem.X.shape[1]):
        allowed = [
            parts
            for parts in splits(problem, rows, column)
            if len(parts) > 1 and all(len(part) and problem.weight(part) >= problem.min_leaf for part in parts)
        ]
        if allowed:
            finalists.append(first_best(allowed, problem.gain))
    if not finalists:
        return None
    average = np.mean([problem.gain(parts) for parts in finalists])
    best = first_best([parts for parts in finalists if problem.gain(parts) >= average - TIE], problem.merit)
    return best if problem.gain(best) >= problem.min_gain - TIE else None


@dataclass(eq=False)
class Node:
    rows: np.ndarray
    depth: int = 0
    children: list = field(default_factory=list)

    def walk(self):
        yield self
        for child in self.children:
            yield from child.walk()

    def leaves(self):
        return [node for node in self.walk() if not node.children]

    def shape(self):
        """The rows of every node, which is all there is to a tree on its training data."""
        return {frozenset(node.rows.tolist()) for node in self.walk() if len(node.rows)}


def grow(problem, max_leaves=inf):
    """Split the leaf that gains most, until none can be split or there are enough."""
    root = Node(np.arange(len(problem.y)))
    plans = {root: best_split(problem, root.rows, 0)}
    while len(root.leaves()) < max_leaves and any(plans.values()):
        leaf = max((leaf for leaf in plans if plans[leaf]), key=lambda leaf: problem.gain(plans[leaf]))
        leaf.children = [Node(part, leaf.depth + 1) for part in plans.pop(leaf)]
        plans |= {child: best_split(problem, child.rows, child.depth) for child in leaf.children}
    return root


def weakest_links(problem, root):
    """Breiman's pruning, in place: (alpha, leaves, impurity) of each subtree, from alpha 0 to the root alone."""

    def cost(nodes):
        return sum(problem.impurity(node.rows) for node in nodes if len(node.rows)) / problem.weights.sum()

    def links():
        inner = [node for node in root.walk() if node.children]
        return {node: (cost([node]) - cost(node.leaves())) / (len(node.leaves()) - 1) for node in inner}

    path, alpha = [], 0.0
    while True:
        while weak := [node for node, link in links().items() if link <= alpha + 1e-13]:
            weak[-1].children = []
        path.append((alpha, len(root.leaves()), cost(root.leaves())))
        if not root.children:
            return path
        alpha = min(links().values())


def reduced_error(node, loss, loss_of_strays):
    """Quinlan's pruning, in place. Returns the least held-out loss.

    `loss(node)` is that of answering all its rows there, and `loss_of_strays(node)` just those that no branch takes.
    """
    if node.children:
        below = loss_of_strays(node) + sum(reduced_error(child, loss, loss_of_strays) for child in node.children)
        if below < loss(node) - TIE:
            return below
        node.children = []
    return loss(node)


def dtl(rows, attributes, default):
    """Decision tree learning. `rows` are (example, label), and `attributes` maps each name to its values."""
    labels = [label for _, label in rows]
    if not rows:
        return default
    if len(set(labels)) == 1:
        return labels[0]
    majority = max(sorted(set(labels)), key=labels.count)
    # An attribute on which the rows agree would only add a node that every row passes straight through.
    useful = [name for name in attributes if len({example[name] for example, _ in rows}) > 1]
    if not useful:
        return majority

    def having(name, value):
        return [(example, label) for example, label in rows if example[name] == value]

    def remainder(name):
        parts = [Counter(label for _, label in having(name, value)) for value in attributes[name]]
        return sum(part.total() * entropy([count / part.total() for count in part.values()]) for part in parts)

    best = first_best(useful, lambda name: -remainder(name))
    rest = {name: values for name, values in attributes.items() if name != best}
    return best, {value: dtl(having(best, value), rest, majority) for value in attributes[best]}


def classify(tree, example):
    while isinstance(tree, tuple):
        tree = tree[1][example[tree[0]]]
    return tree
