"""C4.5 as Quinlan describes it: recursive, slow and plain.

A case is (values, label, weight), with None for an unknown value. `levels[column]` is None for a number.
"""

from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise
from math import log2, sqrt
from statistics import NormalDist, mean

SLACK = 1e-9


@dataclass
class Node:
    counts: Counter
    column: int | None = None
    threshold: float | None = None
    children: list = field(default_factory=list)

    def size(self):
        return 1 + sum(child.size() for child in self.children)

    def leaves(self):
        return [leaf for child in self.children for leaf in child.leaves()] or [self]


def weight(cases):
    return sum(w for _, _, w in cases)


def tally(cases):
    counts = Counter()
    for _, label, w in cases:
        counts[label] += w
    return counts


def mistakes(counts):
    return counts.total() - max(counts.values(), default=0)


def information(weights):
    """In bits, times the total weight."""
    return sum(w * log2(sum(weights) / w) for w in weights if w > 0)


def gain(known, groups):
    return information(tally(known).values()) - sum(information(tally(group).values()) for group in groups)


def upper_errors(counts, confidence):
    n, e, z = counts.total(), mistakes(counts), NormalDist().inv_cdf(1 - confidence)

    def normal(e):
        f = (e + 0.5) / n
        if f >= 1:
            return max(n, e)
        return n * (f + z * z / (2 * n) + z * sqrt(f / n - f * f / n + z * z / (4 * n * n))) / (1 + z * z / n)

    if not n:
        return 0
    return normal(e) if e >= 1 else (1 - e) * n * (1 - confidence ** (1 / n)) + e * normal(1)


class C45:
    def __init__(self, cases, levels, min_cases=2, confidence=0.25, raising=True):
        self.cases, self.levels = cases, levels
        self.min_cases, self.confidence, self.raising = min_cases, confidence, raising
        self.root = self.grow(cases)
        if confidence:
            self.root = self.prune(self.root, cases)

    def branch(self, node, value):
        levels = self.levels[node.column]
        return levels.index(value) if levels else int(value > node.threshold)

    def known_groups(self, node, cases):
        groups = [[] for _ in self.levels[node.column] or range(2)]
        for case in cases:
            if case[0][node.column] is not None:
                groups[self.branch(node, case[0][node.column])].append(case)
        return groups

    def divide(self, node, cases):
        groups = self.known_groups(node, cases)
        known, unknown = sum(map(weight, groups)), [case for case in cases if case[0][node.column] is None]
        return [group and group + [(x, y, w * weight(group) / known) for x, y, w in unknown] for group in groups]

    def best_test(self, cases, column):
        """(gain, node), or None if the column cannot be tested."""
        known = [case for case in cases if case[0][column] is not None]
        if self.levels[column]:
            node = Node(tally(cases), column)
            groups = self.known_groups(node, known)
            enough = sum(weight(group) >= self.min_cases - SLACK for group in groups) >= 2
            return (max(gain(known, groups), 0), node) if enough else None
        side = max(self.min_cases, min(0.1 * weight(known) / len(tally(self.cases)), 25))
        tried = []
        for low, high in pairwise(sorted({x[column] for x, _, _ in known})):
            seen = [x[column] for x, _, _ in self.cases if x[column] is not None and x[column] <= (low + high) / 2]
            node = Node(tally(cases), column, max(seen))
            groups = self.known_groups(node, known)
            if min(map(weight, groups)) >= side - SLACK:
                tried.append((gain(known, groups), node))
        if not tried:
            return None
        most = max(found for found, _ in tried)
        node = next(node for found, node in tried if found >= most - SLACK)
        return (most - log2(len(tried)), node) if most - log2(len(tried)) > SLACK else None

    def choose(self, cases):
        tests = [test for column in range(len(self.levels)) if (test := self.best_test(cases, column))]
        few = [len(levels or ()) < 0.3 * weight(self.cases) for levels in self.levels]
        counted = [found for found, node in tests if few[node.column] or not any(few)]
        best, best_ratio = None, SLACK
        for found, node in tests if counted else []:
            sizes = list(map(weight, self.known_groups(node, cases)))
            ratio = found / information([*sizes, max(weight(cases) - sum(sizes), 0)])
            if found >= mean(counted) - 1e-3 * weight(cases) and ratio > best_ratio:
                best, best_ratio = node, ratio + SLACK
        return best

    def grow(self, cases):
        leaf = Node(tally(cases))
        if len(leaf.counts) < 2 or weight(cases) < 2 * self.min_cases - SLACK or not (node := self.choose(cases)):
            return leaf
        node.children = [self.grow(group) for group in self.divide(node, cases)]
        helps = sum(mistakes(end.counts) for end in node.leaves()) < mistakes(leaf.counts) - 1e-3
        return node if helps else leaf

    def errors_on(self, node, cases):
        if not node.children:
            return upper_errors(tally(cases), self.confidence)
        return sum(map(self.errors_on, node.children, self.divide(node, cases)))

    def prune(self, node, cases):
        leaf = Node(tally(cases))
        if not node.children:
            return leaf
        children = list(map(self.prune, node.children, self.divide(node, cases)))
        node = Node(leaf.counts, node.column, node.threshold, children)
        largest = max(reversed(children), key=lambda child: round(child.counts.total(), 7))
        as_tree = self.errors_on(node, cases)
        as_branch = self.errors_on(largest, cases) if self.raising else float("inf")
        if self.errors_on(leaf, cases) <= min(as_tree, as_branch) + 0.1:
            return leaf
        return self.prune(largest, cases) if as_branch <= as_tree + 0.1 else node

    def probability(self, values, label, node=None):
        node = node or self.root
        total = node.counts.total()
        if node.children and values[node.column] is None:
            reached = [child for child in node.children if child.counts]
            return sum(child.counts.total() / total * self.probability(values, label, child) for child in reached)
        if node.children and (child := node.children[self.branch(node, values[node.column])]).counts:
            return self.probability(values, label, child)
        return node.counts[label] / total
