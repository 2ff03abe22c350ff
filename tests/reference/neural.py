"""Backpropagation, its optimisers and the single unit's rules, as a textbook writes them."""

import numpy as np
from scipy.special import expit, log_softmax

UNITS = {
    "identity": (lambda x: x, np.ones_like),
    "relu": (lambda x: np.maximum(x, 0), lambda x: x > 0),
    "logistic": (expit, lambda x: expit(x) * (1 - expit(x))),
    "tanh": (np.tanh, lambda x: 1 - np.tanh(x) ** 2),
    "silu": (lambda x: x * expit(x), lambda x: expit(x) * (1 + x * (1 - expit(x)))),
}


def forward(layers, activation, X):
    """Each layer's inputs, with a last column of ones, and its sums."""
    inputs, sums = [], []
    for layer in layers:
        inputs.append(np.column_stack([UNITS[activation][0](sums[-1]) if sums else X, np.ones(len(X))]))
        sums.append(inputs[-1] @ layer)
    return inputs, sums


def loss_and_errors(outputs, y):
    """By row. Whole numbers in y are classes."""
    if y.dtype.kind == "f":
        return ((outputs - y) ** 2).sum(axis=1) / 2, outputs - y
    logs = log_softmax(outputs if outputs.shape[1] > 1 else outputs * [0, 1], axis=1)
    errors = np.exp(logs) - np.eye(logs.shape[1])[y]
    return -logs[np.arange(len(y)), y], errors[:, -outputs.shape[1] :]


def objective(layers, activation, X, y, weights, alpha):
    losses = loss_and_errors(forward(layers, activation, X)[1][-1], y)[0]
    return (weights @ losses + alpha / 2 * sum((layer[:-1] ** 2).sum() for layer in layers)) / weights.sum()


def gradients(layers, activation, X, y, alpha):
    inputs, sums = forward(layers, activation, X)
    errors, found = loss_and_errors(sums[-1], y)[1], []
    for at in reversed(range(len(layers))):
        found.insert(0, (inputs[at].T @ errors + alpha * without_bias(layers[at])) / len(X))
        if at:
            errors = errors @ layers[at][:-1].T * UNITS[activation][1](sums[at - 1])
    return found


def without_bias(layer):
    return np.vstack([layer[:-1], np.zeros(layer.shape[1])])


def descend(layers, activation, batches, solver, rate, alpha, decay, momentum=0.9):
    """`solver` is "momentum", "nesterov" or "adam"."""
    layers = [layer.copy() for layer in layers]
    velocities, squares = ([np.zeros_like(layer) for layer in layers] for _ in range(2))
    for step, (X, y) in enumerate(batches, 1):
        for w, g, v, s in zip(layers, gradients(layers, activation, X, y, alpha), velocities, squares, strict=True):
            w -= rate * decay * without_bias(w)
            if solver == "adam":
                v[:], s[:] = 0.9 * v + 0.1 * g, 0.999 * s + 0.001 * g**2
                w -= rate * np.sqrt(1 - 0.999**step) / (1 - 0.9**step) * v / (np.sqrt(s) + 1e-8)
            else:
                v[:] = momentum * v - rate * g
                w += momentum * v - rate * g if solver == "nesterov" else v
    return layers


def unit(X, fires, weights, rule, rate, epochs):
    """The weights, with the bias last, after every row, and the mistakes of each epoch."""
    w, path, mistakes = np.zeros(X.shape[1] + 1), [], []
    for _ in range(epochs):
        mistakes.append(0)
        for x, target, weight in zip(np.column_stack([X, np.ones(len(X))]), fires, weights, strict=True):
            total, sign = w @ x, 2 * target - 1
            wrong, output = sign * total <= 0, expit(total)
            errors = {
                "perceptron": sign * wrong,
                "delta": sign - total,
                "sigmoid": (target - output) * output * (1 - output),
            }
            w = w + rate * weight * errors[rule] * x
            path.append(w)
            mistakes[-1] += wrong
    return np.array(path), mistakes
