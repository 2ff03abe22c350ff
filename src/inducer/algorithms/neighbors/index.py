"""Choosing a way to search, and sharing queries out among threads. Every way finds the same neighbours."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from inducer._jit import ConstFloats, ConstFloats2, Floats, Ints, kernel
from inducer._threads import checkpoint, parallel_map
from inducer.algorithms.compressed import Compressed
from inducer.algorithms.neighbors.found import ENOUGH, MOST_QUERIES, Found, Heap, Question, Room, choose
from inducer.algorithms.neighbors.kdsearch import search_tree
from inducer.algorithms.neighbors.kdtree import build_tree, home_leaves
from inducer.algorithms.neighbors.metric import FAR, PADDING, SQUARES, Metric, minkowski, reduced
from inducer.algorithms.neighbors.postings import build_postings, search_postings
from inducer.algorithms.neighbors.screen import Block, build_screen, search_screen

_Result = TypeVar("_Result")
Rows = slice | Ints  # some of the queries
_PROBES = 10


class Index:
    """Distinct points, ready to be searched from several threads at once."""

    def __init__(self, points: Any, metric: Metric) -> None:
        (self.n_points, self.width), self.metric = points.shape, metric
        self._spare: list[tuple[Room, Any]] = []

    def question(self, masses: ConstFloats, k: float, radius: float = 0.0) -> Question:
        return Question(masses, k * ENOUGH, reduced(radius, self.metric))

    def search(
        self,
        queries: Any,
        question: Question,
        use: Callable[[Rows, int, Found], _Result],
        n_threads: int,
        most: int = MOST_QUERIES,
    ) -> list[_Result]:
        """`use(rows, count, found)` for each batch of at most `most` queries, whose lists last only for that call."""
        n_queries = queries.shape[0]
        if n_queries == 1 or (n_queries <= most and self._is_quick(n_queries, question)):
            return self._search_part(queries, 0, None, question, use)
        fewest = 32 if self.n_points * self.width > 1 << 19 else 128
        step, order = min(max(n_queries // 256 * 32, fewest), most, MOST_QUERIES), self._order(queries)

        def search_part(first: int, _: int) -> list[_Result]:
            part = queries[first : first + step] if order is None else queries.take(order[first : first + step], axis=0)
            return self._search_part(part, first, order, question, use)

        return [each for part in parallel_map(search_part, range(0, n_queries, step), n_threads) for each in part]

    def _is_quick(self, n_queries: int, question: Question) -> bool:
        """Whether the search would be over by the time that another thread had got going."""
        few = n_queries <= MOST_QUERIES and n_queries * question.k <= 8192 and not question.radius
        return few and self.metric.kind == SQUARES and n_queries * self.n_points * self.width <= 1 << 26

    def _search_part(
        self,
        queries: Any,
        first: int,
        order: Ints | None,
        question: Question,
        use: Callable[[Rows, int, Found], _Result],
    ) -> list[_Result]:
        try:
            room, scratch = self._spare.pop()
        except IndexError:
            room, scratch = Room.make(self.n_points, self.width), self._scratch()
        results = []
        while True:
            count = self._find(queries, question, room, scratch)
            rows = slice(first, first + count)
            results.append(use(rows if order is None else order[rows], count, room.found))
            if count == queries.shape[0]:
                self._spare.append((room, scratch))
                return results
            queries, first = queries[count:], first + count
            checkpoint()

    def _order(self, queries: Any) -> Ints | None:
        return None

    def _scratch(self) -> Any:
        return None

    def _find(self, queries: Any, question: Question, room: Room, scratch: Any) -> int:
        """Fill `room.found` for at least the first query, and say for how many."""
        raise NotImplementedError


class TreeIndex(Index):
    def __init__(self, points: ConstFloats2, metric: Metric, n_threads: int) -> None:
        super().__init__(points, metric)
        self._tree = build_tree(points, metric, n_threads)

    def leaves_per_query(self, queries: ConstFloats2, question: Question) -> float:
        room, scratch = Room.make(self.n_points, self.width), self._scratch()
        count, n_leaves = search_tree(self._tree, queries, question, self.metric, *room, scratch)
        self._spare.append((room, scratch))
        return n_leaves / count

    def _order(self, queries: ConstFloats2) -> Ints | None:
        if len(queries) < 1024 or self.n_points * self.width < 1 << 16:
            return None
        keys = np.empty(len(queries), np.int64)
        home_leaves(self._tree, queries, keys)
        keys.sort()
        return keys & 0xFFFFFFFF

    def _scratch(self) -> Floats:
        return np.empty(2 * len(self._tree.nodes) + 2)

    def _find(self, queries: ConstFloats2, question: Question, room: Room, scratch: Floats) -> int:
        return search_tree(self._tree, queries, question, self.metric, *room, scratch)[0]


class ScreenIndex(Index):
    def __init__(self, points: ConstFloats2, metric: Metric, n_threads: int) -> None:
        super().__init__(points, metric)
        self._screen = build_screen(points, metric, n_threads)

    def _scratch(self) -> Block:
        return Block.make(self._screen)

    def _find(self, queries: ConstFloats2, question: Question, room: Room, scratch: Block) -> int:
        return search_screen(self._screen, queries, question, self.metric, room.found, room.heap, scratch)


class SparseIndex(Index):
    def __init__(self, points: Any, metric: Metric) -> None:
        super().__init__(points, metric)
        self._postings = build_postings(points, metric)

    def _scratch(self) -> Floats:
        return np.zeros(self.n_points + PADDING)

    def _find(self, queries: Any, question: Question, room: Room, scratch: Floats) -> int:
        asked = Compressed.of(queries)
        return search_postings(self._postings, asked, question, self.metric, room.found, room.heap, room.gaps, scratch)


class FunctionIndex(Index):
    """`measure(query)` gives the distance to every point."""

    def __init__(self, points: Any, measure: Callable[[Any], Floats]) -> None:
        super().__init__(points, minkowski(1, np.ones(0)))
        self._measure = measure

    def _find(self, queries: Any, question: Question, room: Room, scratch: None) -> int:
        room.found.points[: self.n_points] = np.arange(self.n_points)
        room.found.distances[: self.n_points] = np.minimum(self._measure(queries[:1]), FAR)
        _choose_first(room.found, self.n_points, question, self.metric, room.heap)
        return 1


@kernel
def _choose_first(found: Found, end: int, question: Question, metric: Metric, heap: Heap) -> None:
    choose(found, 0, end, question, metric, heap)


def build_index(points: Any, metric: Metric, algorithm: str, k: float, n_threads: int) -> Index:
    """`algorithm` is scikit-learn's. "auto" tries a tree where that costs little, and keeps it if it prunes well."""
    if not isinstance(points, np.ndarray):
        return SparseIndex(points, metric)
    n_points, width = points.shape
    if metric.kind != SQUARES or algorithm.endswith("tree") or (algorithm == "auto" and width <= 4):
        return TreeIndex(points, metric, n_threads)
    if algorithm == "auto" and n_points >= min(16_000, 250 * width):
        tree, question = TreeIndex(points, metric, n_threads), Question(np.empty(0), k + 1.0, 0.0)
        n_leaves = tree.leaves_per_query(points[:: n_points // _PROBES + 1].copy(), question)
        # Rough processor cycles for one query.
        if n_leaves * (120 + 12 * width) < n_points * (width + 6) / 56 + 600 * k:
            return tree
    return ScreenIndex(points, metric, n_threads)
