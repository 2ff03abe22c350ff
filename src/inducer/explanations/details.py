"""What some learners can show beside contributions: the path through a tree, and the nearest training rows."""

import numpy as np

from inducer.algorithms.tree.nodes import COLUMN_SHIFT
from inducer.algorithms.tree.shape import parents
from inducer.description import Cell, Grid
from inducer.estimators.base import Estimator
from inducer.estimators.c45 import C45Classifier
from inducer.estimators.neighbors.base import NeighborModel
from inducer.estimators.tree import SingleTree
from inducer.estimators.tree_text import TreeText
from inducer.explanations.explanation import Contribution, spell_cell
from inducer.explanations.question import Question
from inducer.explanations.row import cell_of, column_values
from inducer.table import Feature

_NAMED_LEVELS, _MOST_NEIGHBOURS, _MOST_COLUMNS = 10, 10, 4


def tree_path(model: Estimator, question: Question) -> list[str]:
    """Each test that the row passes, with the answer that the tree would give if it ended there."""
    if not isinstance(model, SingleTree):
        return []
    tree, cells = model.tree_, model._encode(question.row.X)[0]
    classes = [question.spell(at) for at in range(len(question.classes))] or None
    text = TreeText(tree, model.schema_.features, classes, _NAMED_LEVELS)
    above, nodes = parents(tree), [int(model.apply(question.row.X)[0])]
    while nodes[-1]:
        nodes.append(int(above[nodes[-1]]))
    lines = [f"all rows: {text.outcome(0)}"]
    for node, child in zip(nodes[::-1], [*nodes[-2::-1], None], strict=True):
        if not (branches := dict(text.branches(node))):
            break
        at = int(tree.nodes["test"][node]) >> COLUMN_SHIFT
        feature, cell = text.features[at], cells[at]
        if np.isnan(cell) and isinstance(model, C45Classifier):
            return [*lines, f"{feature.name} is missing, so the answer blends every branch from here"]
        if child is None:
            return [*lines, f"{_oddity(feature, cell)} and has no branch, so the answer is from here"]
        test = branches[child]
        covered = test.missing if np.isnan(cell) else not feature.levels or int(cell) in test.levels
        aside = "" if covered else f"{_oddity(feature, cell)}, and goes with "
        lines.append(f"{aside}{test.spell(_NAMED_LEVELS)}: {text.outcome(child)}")
    return lines


def _oddity(feature: Feature, cell: float) -> str:
    return f"{feature.name} is missing" if np.isnan(cell) else f"{feature.name} has a level that is new here"


def nearest_rows(model: Estimator, question: Question, contributions: list[Contribution]) -> Grid | None:
    """With their cells in the columns that matter most to this answer."""
    if not isinstance(model, NeighborModel):
        return None
    schema, kept = model.schema_, model.rows_
    count = min(model.n_neighbors_, len(kept.targets), _MOST_NEIGHBOURS)
    (distances,), (nearest,) = model._list_rows(model._encode(question.row.X), count, False)
    names = [] if question.row.is_sparse else [one.column for one in contributions if one.word is None][:_MOST_COLUMNS]
    sources = [next(at for at, column in enumerate(schema.columns) if column.name == name) for name in names]
    values = column_values(schema, kept.dense[nearest])[:, sources] if names else np.empty((count, 0))
    rows: list[list[Cell]] = []
    for at, distance, own in zip(nearest.tolist(), distances.tolist(), values.tolist(), strict=True):
        answer = question.spell(int(kept.targets[at])) if question.classes else float(kept.targets[at])
        cells = (cell_of(schema, source, value) for source, value in zip(sources, own, strict=True))
        rows.append([int(kept.positions[at]), distance, answer, *("" if c is None else spell_cell(c) for c in cells)])
    some = f", {count} of the {model.n_neighbors_:,} that it asks" * (count < model.n_neighbors_)
    title = f"Nearest rows{some} (by position, from 0, among the rows that it learned from)"
    return Grid(title, ["position", "distance", "answer", *names], rows)
