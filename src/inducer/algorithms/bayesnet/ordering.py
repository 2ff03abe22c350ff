"""The order in which to sum variables out, which decides the cost of exact inference."""

import heapq
import math
import random
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import cycle, islice

Scope = tuple[int, ...]
_Graph = dict[int, set[int]]
_Sizes = Sequence[int]
_Rule = Callable[[_Graph, _Sizes, int], float]

_HOPELESS = 2**44  # cells in one table
_MOST_NEIGHBOURS = 44
_MOST_TRIES = 30
_CELLS_PER_VARIABLE = 200_000  # that could be multiplied while one try places one variable


def elimination_order(
    scopes: Sequence[Scope], sizes: _Sizes, keep: Collection[int], n_uses: int, affordable: float
) -> list[int] | None:
    """The best of several greedy orders, or None if all are hopeless. The variables to `keep` are not in it.

    The search takes about as long as `n_uses` runs in that order would. It ends early if the cost is far beyond the
    `affordable` number of cells.
    """
    graph = _graph_of(scopes)
    first, fixed_cost = _greedy(graph, sizes, keep, _only_without_fill, _HOPELESS)
    best, least = None, math.inf
    for tries, rule in enumerate(_rules(), 1):
        rest = {variable: set(others) for variable, others in graph.items()}
        order, cost = _greedy(rest, sizes, keep, rule, least)
        if all(variable in keep for variable in rest) and cost < least:
            best, least = first + order, cost
        enough = tries * len(graph) * _CELLS_PER_VARIABLE >= n_uses * (fixed_cost + least) or not graph
        if enough or (tries >= len(_RULES) and least > 100 * affordable):
            break
    return best


def _graph_of(scopes: Sequence[Scope]) -> _Graph:
    """Variables are neighbours if they share a table."""
    graph: _Graph = {}
    for scope in scopes:
        for variable in scope:
            graph.setdefault(variable, set()).update(set(scope) - {variable})
    return graph


def _rules() -> Iterator[_Rule]:
    """Each rule as it is, and then again and again with noise."""
    yield from _RULES
    chance = random.Random(0)
    for rule in islice(cycle(_RULES), _MOST_TRIES - len(_RULES)):
        yield _shaken(rule, chance)


def _greedy(graph: _Graph, sizes: _Sizes, keep: Collection[int], rule: _Rule, bound: float) -> tuple[list[int], int]:
    """Remove variables from the graph, lowest score first, while one has a finite score and the cost is in bound."""

    def score(variable: int) -> float:
        return rule(graph, sizes, variable) if len(graph[variable]) <= _MOST_NEIGHBOURS else math.inf

    scores = {variable: score(variable) for variable in graph if variable not in keep}
    heap = sorted((value, variable) for variable, value in scores.items())
    order, cost = [], 0
    while heap and heap[0][0] < math.inf:
        value, variable = heapq.heappop(heap)
        if scores.get(variable) != value:
            continue
        cost += _weight(graph, sizes, variable)
        if cost >= min(bound, _HOPELESS):
            break
        order.append(variable)
        del scores[variable]
        for other in sorted(_remove(graph, variable) & scores.keys()):
            scores[other] = score(other)
            heapq.heappush(heap, (scores[other], other))
    return order, cost


def _remove(graph: _Graph, variable: int) -> set[int]:
    """Link the variable's neighbours to each other. Returns the variables whose surroundings have changed."""
    neighbours = graph.pop(variable)
    changed = set(neighbours)
    for one in neighbours:
        graph[one].remove(variable)
    for one in neighbours:
        for other in neighbours - graph[one] - {one}:
            changed |= graph[one] & graph[other]
            graph[one].add(other)
            graph[other].add(one)
    return changed


def _weight(graph: _Graph, sizes: _Sizes, variable: int) -> int:
    return sizes[variable] * math.prod(map(sizes.__getitem__, graph[variable]))


def _fill(graph: _Graph, sizes: _Sizes, variable: int) -> float:
    """Twice the number of links that removing the variable would add."""
    neighbours = graph[variable]
    return sum([len(neighbours - graph[one]) for one in neighbours]) - len(neighbours)


def _only_without_fill(graph: _Graph, sizes: _Sizes, variable: int) -> float:
    """A variable whose neighbours are all linked can go first in the best order."""
    return math.inf if _fill(graph, sizes, variable) else 0


def _weighted_fill(graph: _Graph, sizes: _Sizes, variable: int) -> float:
    neighbours, size = graph[variable], sizes.__getitem__
    return sum([size(one) * (sum(map(size, neighbours - graph[one])) - size(one)) for one in neighbours])


def _mean_fill(graph: _Graph, sizes: _Sizes, variable: int) -> float:
    return _weighted_fill(graph, sizes, variable) / (sum(map(sizes.__getitem__, graph[variable])) or 1)


def _shaken(rule: _Rule, chance: random.Random) -> _Rule:
    return lambda *given: rule(*given) * (1 + 0.3 * chance.random())


_RULES: tuple[_Rule, ...] = (_weighted_fill, _mean_fill, _fill)
