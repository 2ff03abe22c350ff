"""A Bayesian network classifier as a `Value`. Its features form trees, so a gap is summed out on the way to a root."""

from collections import defaultdict
from typing import Any

import numpy as np

from inducer._jit import Floats2
from inducer.errors import InputError
from inducer.export.features import Features, range_slot
from inducer.export.values import NEVER, Value, constant, each, exp, join, look_up, softmax, total


def bayes_net(model: Any, X: Features) -> Value:
    binned = model.model_
    if any(len(parents) > 2 for parents in binned.net.parents):
        raise InputError(
            "Cannot export a network in which a feature depends on two others. Fit it with structure='tan', or with "
            "max_parents=1."
        )
    cuts = np.split(binned.cuts, binned.cut_starts[1:-1])
    slots = [X[at] if X.n_levels[at] else range_slot(X[at], own) for at, own in enumerate(cuts)]
    scores = join(_log_likelihood(binned.net, slots, code) for code in range(binned.n_classes))
    return softmax(scores + np.log(np.maximum(binned.net.tables[-1], 1e-300)))


def _log_likelihood(net: Any, slots: list[Value], code: int) -> Value:
    """Of a row's known cells, given one class. The class is the last variable, and every other's first parent."""
    messages: dict[int, list[Value]] = defaultdict(list)
    for feature in reversed([variable for variable in net.order if variable < len(slots)]):
        table = np.atleast_2d(net.tables[feature][code])
        messages[net.parents[feature][-1]].append(_message(table, slots[feature], messages[feature]))
    return total([constant(0), *messages[len(slots)]])


def _message(table: Floats2, slot: Value, from_children: list[Value]) -> Value:
    """The log chance of the known cells at and below a feature, for each line of table[parent's states, states]."""
    if not from_children:
        return look_up(_by_slot(np.log(table.T)), slot)
    ruled_out = look_up(_by_slot((np.eye(table.shape[1]) - 1) * NEVER), slot)
    logs = total([ruled_out, *from_children])
    top = logs.max()
    return each("log", exp(logs - top) @ table.T) + top


def _by_slot(lines: Floats2) -> Floats2:
    """A gap and an unseen level say nothing."""
    return np.pad(lines, [(1, 1), (0, 0)])
