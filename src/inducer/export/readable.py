"""A single tree for people: as a Graphviz graph, and as rules."""

from dataclasses import replace
from typing import Any

import numpy as np

from inducer._graphs import Graph
from inducer.errors import InputError
from inducer.estimators.blend import Blend
from inducer.estimators.tree import SingleTree
from inducer.estimators.tree_text import TreeText
from inducer.export.program import name_of


def models_in(model: Any) -> list[Any]:
    return model.mixture_.models if isinstance(model, Blend) else [model]


def tree_text(model: Any, form: str) -> TreeText:
    """With the answers that `predict` gives, after any log scale, calibration and costs."""
    inner = models_in(model)
    if len(inner) > 1 or not isinstance(inner[0], SingleTree):
        found = name_of(model if len(inner) > 1 else inner[0])
        raise InputError(
            f"Only a single tree can be exported as {form}, and this model's learner is {found}. "
            "Fit one with --learner tree, c45 or id3."
        )
    text = inner[0]._text()
    return text if inner[0] is model else replace(text, tree=text.tree._replace(values=_finished(model, inner[0])))


def _finished(blend: Any, tree: Any) -> np.ndarray:
    (member,), finish, values = blend.mixture_.members, blend.mixture_.finish, tree.tree_.values
    if not hasattr(blend, "classes_"):
        return finish.calibrated(member.log_scale.undo(values) if member.log_scale else values, False)
    known = np.eye(len(blend.classes_))[blend.classes_.searchsorted(tree.classes_)]
    chosen = np.eye(len(blend.classes_))[finish.choices(finish.calibrated(values @ known, True))] @ known.T
    return chosen * np.maximum(values, 1e-300)  # the chosen class keeps its share of the rows, and so is the greatest


def tree_graph(text: TreeText) -> Graph:
    nodes = range(len(text.tree.nodes))
    tests = {(node, child): test.spell(None) for node in nodes for child, test in text.branches(node)}
    return Graph([text.outcome(node) for node in nodes], list(tests), tests)
