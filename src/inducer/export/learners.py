"""Each learner's `_outputs`, written again as a `Value`."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse

from inducer.algorithms.boosting import losses
from inducer.algorithms.naive_bayes.tally import COUNT, GAUSSIAN
from inducer.algorithms.neural import network
from inducer.algorithms.svm.expansion import pair_numbers, pairs_of
from inducer.errors import InputError
from inducer.export.features import Features, as_slots, range_slot
from inducer.export.trees import blended_tree, tree_sum
from inducer.export.values import (
    Value,
    chances,
    constant,
    each,
    exp,
    is_gap,
    look_up,
    one_hot,
    softmax,
    tanh,
    total,
    where,
)

MOST_CELLS = 200_000_000  # in one matrix: an ONNX file holds 2 GB

_ACTIVATIONS: dict[int, Callable[[Value], Value]] = {
    network.IDENTITY: lambda x: x,
    network.RELU: lambda x: each("larger", x, 0),
    network.LOGISTIC: lambda x: 1 / (exp(x * -1) + 1),
    network.TANH: tanh,
    network.SILU: lambda x: x / (exp(x * -1) + 1),
}


def tree(model: Any, X: Features) -> Value:
    return tree_sum(model.tree_, X.__getitem__, X.n_levels, model._n_outputs)


def c45(model: Any, X: Features) -> Value:
    return blended_tree(model.tree_, X.__getitem__, X.n_levels)


def forest(model: Any, X: Features) -> Value:
    return tree_sum(model.trees_, X.__getitem__, X.n_levels, model._n_outputs) / model.trees_.n_trees


def boosting(model: Any, X: Features) -> Value:
    tables, loss = model.level_tables_, model._objective().loss
    places = {column: place for place, column in enumerate(tables.columns.tolist())}

    @cache
    def widened(column: int) -> Value:
        if column not in places:
            return X[column]
        source, start = tables.sources[places[column]], tables.starts[places[column]]
        table = tables.values[start : start + X.n_levels[source] + 2]
        return look_up(as_slots(table) if column == source else table, X[source])

    raw = tree_sum(model.trees_, widened, tables.widen_levels(X.n_levels), len(model.baseline_)) + model.baseline_
    if loss in (losses.LOGISTIC, losses.SOFTMAX):
        return chances(raw, model._n_outputs)
    return exp(raw) if loss in (losses.POISSON, losses.GAMMA) else raw


def linear(model: Any, X: Features) -> Value:
    return X.scores(model.design_, model.linear_.weights, model.linear_.intercepts)


def logistic(model: Any, X: Features) -> Value:
    return chances(linear(model, X), model._n_outputs)


def perceptron(model: Any, X: Features) -> Value:
    return chances(linear(model, X) * model.sharpness_, model._n_outputs)


def polynomial(model: Any, X: Features) -> Value:
    Z, weights, (parents, factors) = X.standardised(model.design_), model.linear_.weights, _steps(model.monomials_)
    score, first, terms = constant(model.linear_.intercepts), 0, None
    for earlier, columns in zip(parents, factors, strict=True):
        terms = Z[columns] if terms is None else (terms[earlier] * Z[columns]).clip(-1e100, 1e100)
        score, first = score + terms @ weights[:, first : first + len(columns)].T, first + len(columns)
    return score


def _steps(monomials: Any) -> tuple[list[Any], list[Any]]:
    """For each degree: its terms' places among those of the degree before, and the columns that multiply them."""
    degrees = np.array([len(term) for term in monomials.terms()])
    groups = [(degree, degrees == degree) for degree in np.unique(degrees)]
    parents = [monomials.parents[own] - np.count_nonzero(degrees < degree - 1) for degree, own in groups]
    return parents, [monomials.factors[own] for _, own in groups]


def mlp(model: Any, X: Features) -> Value:
    design, inputs, net = model.design_, model.inputs_, model._in_target_units()
    (first, *layers), n_passed = net.layers(), len(inputs.passed)
    passed = np.zeros((first.shape[1], design.width))
    passed[:, inputs.passed] = first[:n_passed].T / design.scale[inputs.passed]
    sums = X.scores(design, passed, first[-1] - passed @ design.centre)
    if len(inputs.source):
        columns, places = np.unique(inputs.source, return_inverse=True)
        Z = (X.expanded(design, columns) - design.centre[columns]) * (1 / design.scale[columns])
        U = ((Z[places] - inputs.centre) * inputs.factor).clip(-1e30, 1e30)
        sums += U / each("sqrt", U * inputs.bend * U + 1) @ first[n_passed:-1]
    for layer in layers:
        sums = _ACTIVATIONS[net.activation](sums) @ layer[:-1] + layer[-1]
    return sums if net.loss == network.SQUARED else chances(sums, model._n_outputs)


def naive_bayes(model: Any, X: Features) -> Value:
    terms = model.model_.terms
    parts = [constant(np.maximum(terms.log_priors, -1e300))]
    if len(counted := np.flatnonzero(terms.roles == COUNT)):
        counts = X.some(counted)
        parts.append(where(is_gap(counts), 0, counts) @ terms.log_chances[terms.places[counted]])
    for feature in np.flatnonzero(terms.roles != COUNT).tolist():
        role, place, cell = terms.roles[feature], terms.places[feature], X[feature]
        if role == GAUSSIAN:
            distance = (cell - terms.mean[:, place]) * terms.sharpness[:, place]
            density = each("larger", constant(terms.height[:, place]) - distance * distance, -1e200)
            parts.append(where(is_gap(cell), 0, density))
        else:
            slot = range_slot(cell, model.edges_[feature]) if feature in model.edges_ else cell
            parts.append(look_up(np.pad(terms.log_chances[place : place + role], [(1, 1), (0, 0)]), slot))
    return softmax(total(parts))


def decisions(model: Any, X: Features) -> Value:
    """A support vector machine's value for each pair of classes, or its prediction."""
    machine, design = model.machine_, model.design_
    if not machine.kernel.has_formula:
        raise InputError(
            f"Cannot export an SVM whose kernel is {'a function' if callable(model.kernel) else 'precomputed'}. "
            "Fit it with kernel='rbf', 'linear', 'poly' or 'sigmoid'."
        )
    if model.linear_ is not None:
        return linear(model, X)
    if len(machine.support) * max(design.width, len(machine.intercepts)) > MOST_CELLS:
        raise InputError("Cannot export this SVM: it has too many support vectors. Fit it with kernel='linear'.")
    if not len(machine.support):
        return constant(machine.intercepts)
    vectors = machine.vectors.toarray() if sparse.issparse(machine.vectors) else machine.vectors
    values = _kernel(machine.kernel, X.standardised(design), (vectors - design.centre) * (1 / design.scale))
    pairs = np.repeat(pair_numbers(len(machine.counts)), machine.counts, axis=0)
    weights = np.zeros((len(vectors), len(machine.intercepts)))
    np.put_along_axis(weights, pairs, machine.coefficients.T, axis=1)
    return values @ weights + machine.intercepts


def _kernel(kernel: Any, Z: Value, vectors: np.ndarray) -> Value:
    products = Z @ vectors.T
    if kernel.kind == "rbf":
        squares = products * -2 + (vectors * vectors).sum(axis=1) + (Z * Z).sum()
        return each("exp", (squares * -kernel.gamma).clip(-50, 0))
    values = products * kernel.gamma + kernel.coef0
    return tanh(values) if kernel.kind == "sigmoid" else each("power", values, kernel.degree)


def svc(model: Any, X: Features) -> Value:
    """`voting.vote`."""
    n_classes, slopes = model._n_outputs, model.machine_.slopes
    values, (first, second) = decisions(model, X), np.eye(n_classes)[pairs_of(n_classes).T]
    votes = where(values >= 0, 1, 0) @ (first - second) + second.sum(axis=0)
    confidence = values @ (first - second)
    winner = (votes + confidence / ((each("larger", confidence, confidence * -1) + 1) * 3)).argmax()
    odds = each("exp", (values * where(values >= 0, slopes[:, 1], slopes[:, 0])).clip(-200, 200))
    share, wins = 1 / ((1 / odds) @ first + odds @ second + 1), one_hot(winner, np.arange(n_classes))
    pooled = share >= (share * wins).sum()
    count = where(pooled, 1, 0).sum()
    return where(pooled, where(pooled, share, 0).sum() / count * ((wins * count - 1) * 1e-13 + 1), share) / share.sum()
