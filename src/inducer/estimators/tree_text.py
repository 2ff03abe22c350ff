"""A single tree in words: as indented text, and as if/then rules."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from inducer.algorithms.casts import sums_by
from inducer.algorithms.tree import nodes as format_
from inducer.algorithms.tree.nodes import Trees, child_counts
from inducer.algorithms.tree.shape import collapse, parents, subtree_sums
from inducer.description import format_cell, printable
from inducer.table import Feature

_DEEPEST_INDENT = 30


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

    def spell(self, max_levels: int | None) -> str:
        name = self.feature.name
        known = self._spell_levels(max_levels) if self.feature.levels else self._spell_range()
        if not known:
            return f"{name} is missing"
        return f"{known} or missing" if self.missing else known

    def _spell_levels(self, max_levels: int | None) -> str:
        words = [self.feature.levels[level] for level in sorted(self.levels)[:max_levels]]
        if len(self.levels) <= 1:
            return f"{self.feature.name} = {words[0]}" if words else ""
        listed = ", ".join(f'"{word}"' if ", " in word else word for word in words)
        rest = f" and {len(self.levels) - len(words):,} more" if len(words) < len(self.levels) else ""
        return f"{self.feature.name} in {{{listed}{rest}}}"

    def _spell_range(self) -> str:
        name, spell = self.feature.name, self.feature.format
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
    digits: int = field(default=12, compare=False)  # to print of a numeric answer

    def __repr__(self) -> str:
        premise = " and ".join(self.conditions) or "true"
        answer = _number(self.answer, self.digits) if self.confidence is None else self.answer
        confidence = "" if self.confidence is None else f", confidence {_share(self.confidence, 1)}"
        return printable(f"if {premise} then {answer}  (support {format_cell(self.support)}{confidence})")


def _number(value: float, digits: int) -> str:
    return repr(float(f"{value:.{digits}g}")).removesuffix(".0")


def _share(share: float, decimals: int) -> str:
    """Only a leaf without exceptions reads 100%."""
    return f"{share if share > 1 - 1e-12 else min(share, 1 - 0.01 / 10**decimals):.{decimals}%}"


@dataclass(frozen=True)
class TreeText:
    tree: Trees
    features: Sequence[Feature]
    classes: Sequence[Any] | None
    max_levels: int | None = None

    def lines(self, max_depth: int | None = None) -> Iterator[str]:
        """One line for each branch, with the answer, weight and purity at each leaf."""
        counts = child_counts(self.tree)
        if not counts[0]:
            yield self.outcome(0)
        waiting = [(child, condition, 0) for child, condition in reversed(self.branches(0))]
        while waiting:
            node, condition, depth = waiting.pop()
            indent = "|   " * min(depth, _DEEPEST_INDENT) + (f"[{depth}] " if depth > _DEEPEST_INDENT else "")
            line = indent + condition.spell(self.max_levels)
            if counts[node] and (max_depth is None or depth + 1 < max_depth):
                waiting += [(child, test, depth + 1) for child, test in reversed(self.branches(node))]
                yield line
            else:
                yield f"{line}: {self.outcome(node)}{' ...' if counts[node] else ''}"

    def rules(self) -> list[Rule]:
        """One rule for each leaf that holds training rows. Siblings with one answer become one rule."""
        merged = replace(self, tree=collapse(self.tree, self._is_unanimous()))
        rules: list[Rule] = []
        waiting: list[tuple[list[int], dict[int, Condition]]] = [([0], {})]
        while waiting:
            group, premise = waiting.pop()
            if merged.tree.nodes["child"][group[0]] <= 0:
                rules.append(merged._rule(group, premise))
                continue
            column = int(merged.tree.nodes["test"][group[0]]) >> format_.COLUMN_SHIFT
            for siblings, condition in reversed(merged._grouped_branches(group[0])):
                waiting.append((siblings, premise | {column: condition & premise.get(column, condition)}))
        return rules

    @cached_property
    def _digits(self) -> int:
        """Six, or enough to tell apart answers that are close for their size, as 1e9 and 1e9 + 1 are."""
        spread = np.ptp(self.tree.values)
        return min(17, max(6, 4 + math.ceil(math.log10(np.abs(self.tree.values).max() / spread)))) if spread else 12

    def _answers(self) -> np.ndarray:
        return self.tree.values[:, 0] if self.classes is None else self.tree.values.argmax(axis=1)

    def _is_unanimous(self) -> np.ndarray:
        answers, above = self._answers(), parents(self.tree)
        differs = sums_by(above, answers != answers[above], len(answers))
        return subtree_sums(self.tree, differs[:, None])[:, 0] == 0

    def _grouped_branches(self, node: int) -> list[tuple[list[int], Condition]]:
        groups: dict[Any, tuple[list[int], Condition]] = {}
        for child, condition in self.branches(node):
            values = self.tree.values[child]
            mergeable = self.tree.nodes["child"][child] <= 0 and condition.feature.levels
            key = ("answer", values[0] if self.classes is None else values.argmax()) if mergeable else child
            siblings, others = groups.get(key, ([], condition))
            groups[key] = [*siblings, child], others | condition
        return [group for group in groups.values() if self.tree.weights[group[0]].sum() > 0]

    def _rule(self, group: list[int], premise: dict[int, Condition]) -> Rule:
        spelt = [test.spell(self.max_levels) for test in premise.values()]
        conditions = [f"({test})" if test.endswith(" or missing") and len(spelt) > 1 else test for test in spelt]
        weights, values = self.tree.weights[group], self.tree.values[group]
        if self.classes is None:
            return Rule(tuple(conditions), float(values[0, 0]), float(weights.sum()), None, self._digits)
        label = values[0].argmax()
        confidence = float(weights @ values[:, label] / weights.sum())
        return Rule(tuple(conditions), self.classes[label], float(weights.sum()), confidence)

    def outcome(self, node: int) -> str:
        values, weight = self.tree.values[node], float(self.tree.weights[node])
        rows = f"{format_cell(weight)} row{'' if weight == 1 else 's'}"
        if self.classes is None:
            return f"{_number(values[0], self._digits)} ({rows})"
        purity = f", {_share(values.max(), 0)}" if weight else ""
        return f"{self.classes[values.argmax()]} ({rows}{purity})"

    def branches(self, node: int) -> list[tuple[int, Condition]]:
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
        own = set(range(min(n_children, len(feature.levels)))) - {missing}
        sides = [group or ({child} & own) for child, group in enumerate(taken)]
        return [Condition(feature, levels=frozenset(side)) for side in sides], missing if saw_missing else None
