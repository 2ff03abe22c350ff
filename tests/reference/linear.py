"""Linear models as the textbook gives them."""

from fractions import Fraction

import numpy as np
from scipy.special import logsumexp


def exact_least_squares(X, y):
    """The normal equations in rational arithmetic: the intercept, then the coefficients."""
    rows = np.array([[Fraction(cell) for cell in (1, *row, target)] for row, target in zip(X, y, strict=True)])
    system = (rows.T @ rows)[:-1]
    for at in range(len(system)):
        pivot = system[at] / system[at, at]
        system -= np.outer(system[:, at], pivot)
        system[at] = pivot
    return system[:, -1].astype(float)


def ridge(X, y, alpha, weights):
    """The intercept, which is not penalised, then the coefficients."""
    Z = np.column_stack([np.ones(len(X)), X])
    return np.linalg.solve(Z.T @ (weights[:, None] * Z) + np.diag([0] + [alpha] * X.shape[1]), Z.T @ (weights * y))


def leave_one_out(X, y, alpha, weights):
    """The weighted mean squared error, refitting without each row."""
    errors = []
    for row in range(len(y)):
        intercept, *coefficients = ridge(X, y, alpha, weights * (np.arange(len(y)) != row))
        errors.append(y[row] - intercept - X[row] @ coefficients)
    return np.average(np.square(errors), weights=weights)


def log_loss(scores, labels, weights):
    """One column of scores is the log odds of class 1."""
    scores = np.column_stack([0 * scores, scores]) if scores.shape[1] == 1 else scores
    return weights @ (logsumexp(scores, axis=1) - scores[np.arange(len(labels)), labels])


def slopes(function, point, step=1e-5):
    """Central differences: a row for each entry of the point."""
    nudges = step * np.eye(point.size).reshape(-1, *point.shape)
    return np.array([np.ravel(function(point + nudge) - function(point - nudge)) / (2 * step) for nudge in nudges])
