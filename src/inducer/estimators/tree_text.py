"""A single tree in words: as indented text, and as if/then rules."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from inducer.algorithms.tree import nodes as format_
from inducer.algorithms.tree.nodes import Trees, child_counts
from inducer.algorithms.tree.shape import collapse, parents, subtree_sums
from inducer.description import format_cell, printable
from inducer.table import Feature


@dataclass(frozen=True)
class Condition:
    """What a column must be: a number in (low, high], or one of some levels, or perhaps missing."""

    feature: Feature
    low: float = -math.inf
    high: float = math.inf
    levels: frozenset[int] = frozenset()
    missing: bool = False

    def __and__(self, other: "Condition") -> "Condition":
        low, high = max(self.low, other.low), min(self.high, other.high)
        return Condition(self.feature, low, high, self.levels & other.levels, self.missing and other.missing)

    def __or__(self, other: "Condition") -> "Condition":
        return replace(self, levels=self.levels | other.levels, missing=self.missing or other.missing)

    def __str__(self) -> str:
        name, known = self.feature.name, self._known()
        if not known:
            return f"{name} is missing"
        return f"{known} or missing" if self.missing else known

    def _known(self) -> str:
        name, spell = self.feature.name, self.feature.format
        if self.feature.levels:
            words = [self.feature.levels[level] for level in sorted(self.levels)]
            return f"{name} in {{{', '.join(words)}}}" if len(words) > 1 else f"{name} = {words[0]}" if words else ""
        if self.high <= self.low:
            return ""
        if self.low == -math.inf:
            return f"{name} is not missing" if self.high == math.inf else f"{name} <= {spell(self.high)}"
        return (
            f"{name} > {spell(self.low)}"
            if self.high == math.inf
            else f"{spell(self.low)} < {name} <= {spell(self.high)}"
        )


@dataclass(frozen=True, repr=False)
class Rule:
    """`support` is the training weight that the rule covers, and `confidence` the share of it that is right."""

    conditions: tuple[str, ...]
    answer: Any
    support: float
    confidence: float | None  # None for regression

    def __repr__(self) -> str:
        premise = " and ".join(self.conditions) or "true"
        answer = f"{self.answer:.12g}" if self.confidence is None else self.answer
        confidence = "" if self.confidence is None else f", confidence {self.confidence:.1%}"
        return printable(f"if {premise} then {answer}  (support {format_cell(self.support)}{confidence})")


@dataclass(frozen=True)
class TreeText:
    tree: Trees
    features: Sequence[Feature]
    classes: Sequence[Any] | None

    def lines(self, max_depth: int | None = None) -> Iterator[str]:
        """One line for each branch, with the answer, weight and purity at each leaf."""
        counts = child_counts(self.tree)
        if not counts[0]:
            yield self._outcome(0)
        waiting = [(child, condition, 0) for child, condition in reversed(self._branches(0))]
        while waiting:
            node, condition, depth = waiting.pop()
            line = "|   " * depth + str(condition)
            if counts[node] and (max_depth is None or depth + 1 < max_depth):
                waiting += [(child, test, depth + 1) for child, test in reversed(self._branches(node))]
                yield line
            else:
                yield f"{line}: {self._outcome(node)}{' ...' if counts[node] else ''}"

    def rules(self) -> list[Rule]:
        """One rule for each leaf that holds training rows. Siblings with one answer become one rule."""
        merged = replace(self, tree=collapse(self.tree, self._is_unanimous()))
        rules, waiting = [], [([0], {})]  # type: list[Rule], list[tuple[list[int], dict[int, Condition]]]
        while waiting:
            group, premise = waiting.pop()
            if merged.tree.nodes["child"][group[0]] <= 0:
                rules.append(merged._rule(group, premise))
                continue
            column = int(merged.tree.nodes["test"][group[0]]) >> format_.COLUMN_SHIFT
            for siblings, condition in reversed(merged._grouped_branches(group[0])):
                waiting.append((siblings, premise | {column: condition & premise.get(column, condition)}))
        return rules

    def _answers(self) -> np.ndarray:
        return self.tree.values[:, 0] if self.classes is None else self.tree.values.argmax(axis=1)

    def _is_unanimous(self) -> np.ndarray:
        answers = self._answers()
        differs = np.bincount(parents(self.tree), answers != answers[parents(self.tree)], len(answers))
        return subtree_sums(self.tree, differs[:, None])[:, 0] == 0

    def _grouped_branches(self, node: int) -> list[tuple[list[int], Condition]]:
        groups: dict[Any, tuple[list[int], Condition]] = {}
        for child, condition in self._branches(node):
            values = self.tree.values[child]
            mergeable = self.tree.nodes["child"][child] <= 0 and condition.feature.levels
            key = ("answer", values[0] if self.classes is None else values.argmax()) if mergeable else child
            siblings, others = groups.get(key, ([], condition))
            groups[key] = [*siblings, child], others | condition
        return [group for group in groups.values() if self.tree.weights[group[0]].sum() > 0]

    def _rule(self, group: list[int], premise: dict[int, Condition]) -> Rule:
        conditions = [f"({test})" if test.missing and len(premise) > 1 else str(test) for test in premise.values()]
        weights, values = self.tree.weights[group], self.tree.values[group]
        if self.classes is None:
            return Rule(tuple(conditions), float(values[0, 0]), float(weights.sum()), None)
        label = values[0].argmax()
        confidence = float(weights @ values[:, label] / weights.sum())
        return Rule(tuple(conditions), self.classes[label], float(weights.sum()), confidence)

    def _outcome(self, node: int) -> str:
        values, weight = self.tree.values[node], float(self.tree.weights[node])
        rows = f"{format_cell(weight)} row{'' if weight == 1 else 's'}"
        if self.classes is None:
            return f"{values[0]:.12g} ({rows})"
        return f"{self.classes[values.argmax()]} ({rows}{f', {values.max():.0%}' if weight else ''})"

    def _branches(self, node: int) -> list[tuple[int, Condition]]:
        cut, child, test = self.tree.nodes[node].item()
        if child <= 0:
            return []
        feature = self.features[test >> format_.COLUMN_SHIFT]
        missing = bool(test & format_.MISSING_RIGHT) if test & format_.SAW_MISSING else None
        if test & format_.KIND == format_.NUMBER:
            sides = [Condition(feature, high=cut), Condition(feature, low=cut)]
        elif test & format_.KIND == format_.MASK:
            mask, every = int(self.tree.nodes["cut"][node].view(np.uint64)), range(len(feature.levels))
            sides = [
                Condition(feature, levels=frozenset(at for at in every if mask >> at & 1 == side)) for side in (0, 1)
            ]
        else:
            sides, missing = self._listed_sides(feature, int(cut), missing is not None)
        return [(child + side, replace(condition, missing=side == missing)) for side, condition in enumerate(sides)]

    def _listed_sides(self, feature: Feature, start: int, saw_missing: bool) -> tuple[list[Condition], Any]:
        n_children, missing, _, count = self.tree.routes[start : start + format_.HEADER].tolist()
        levels, children = self.tree.routes[start + format_.HEADER :][: 2 * count].reshape(2, count).tolist()
        taken: list[set[int]] = [set() for _ in range(n_children)]
        for level, child in zip(levels, children, strict=True):
            taken[child].add(level)
        # A multiway split has a child for each level, though no row may have taken it.
        sides = [group or ({child} if child != missing else set()) for child, group in enumerate(taken)]
        return [Condition(feature, levels=frozenset(side)) for side in sides], missing if saw_missing else None
