"""Nearest neighbours and local regression as the textbook gives them: every distance, one query at a time."""

from itertools import combinations_with_replacement

import numpy as np


def distances(X, query, metric="minkowski", p=2, weights=1.0):
    gaps = np.abs(X - query)
    weights = np.broadcast_to(weights, query.shape)
    if metric == "chebyshev":
        return (weights * gaps).max(axis=1)
    if metric == "hamming":
        return (gaps > 0) @ weights / weights.sum()
    if metric == "cosine":
        lengths = np.sqrt(X**2 @ weights * (query**2 @ weights))
        return 1 - (X * query) @ weights / lengths
    if metric == "gower":
        return gaps / np.ptp(X, axis=0) @ weights / weights.sum()
    return (gaps**p @ weights) ** (1 / p)


def gower(frame, query):
    """Over a pandas frame with categories and gaps."""
    parts = []
    for name, column in frame.items():
        numeric = column.dtype.kind == "f"
        part = (
            (column - query[name]).abs() / (column.max() - column.min()) if numeric else (column != query[name]) * 1.0
        )
        parts.append(part.where(column.notna() & query.notna()[name]))
    parts = np.array(parts, float)
    shared = np.isfinite(parts).sum(axis=0)
    return np.where(shared, np.nansum(parts, axis=0) / np.maximum(shared, 1), 1.0)


def neighbourhood(away, k, weights, tie=1e-12):
    """Which rows are no farther than the one at which the weights reach k."""
    order = np.argsort(away)
    return away <= away[order][np.argmax(np.cumsum(weights[order]) >= k - 1e-9)] * (1 + tie)


def mean(away, y, k, weights=None, inverse=False):
    """With one-hot rows as y, the shares of the vote."""
    weights = np.ones(len(y)) if weights is None else weights
    pulls = weights * neighbourhood(away, k, weights)
    if inverse:
        pulls = pulls * (away == 0) if away.min() == 0 else pulls / away
    return pulls @ y / pulls.sum()


def local_fit(X, y, query, pulls, degree):
    offsets = X - query
    products = (combinations_with_replacement(range(X.shape[1]), size) for size in range(degree + 1))
    terms = np.column_stack([offsets[:, list(columns)].prod(axis=1) for each in products for columns in each])
    return np.linalg.lstsq(terms * np.sqrt(pulls)[:, None], y * np.sqrt(pulls))[0][0]
