"""Gradient boosting as the textbook has it: every threshold of every leaf is tried on the rows themselves."""

import numpy as np
from scipy.special import expit, softmax


def derivatives(loss, raw, y, alpha, w):
    """Gradients and Hessians [rows, outputs], and for Huber's loss its delta."""
    ones = np.ones_like(raw)
    if loss == "log_loss" and raw.shape[1] > 1:
        p, k = softmax(raw, axis=1), raw.shape[1]
        return p - np.eye(k)[y], p * (1 - p) * k / (k - 1), None
    y = y[:, None]
    if loss == "log_loss":
        return expit(raw) - y, expit(raw) * expit(-raw), None
    if loss == "squared_error":
        return raw - y, ones, None
    if loss == "poisson":
        return (np.exp(raw) - y) / np.average(y[:, 0], weights=w), np.exp(raw) / np.average(y[:, 0], weights=w), None
    if loss == "gamma":
        return 1 - y / np.exp(raw), y / np.exp(raw), None
    if loss == "huber":
        delta = quantile(np.abs(raw - y)[:, 0], w, alpha)
        return np.clip(raw - y, -delta, delta), ones, delta
    return np.select([raw > y, raw < y], [1 - alpha, -alpha]), ones, None


def quantile(values, w, level):
    return np.quantile(values, level * (1 - 1e-12), weights=w, method="inverted_cdf")


def baseline(loss, y, w, alpha):
    if loss == "log_loss":
        logs = np.log(np.bincount(y, w) / w.sum())
        return logs if len(logs) > 2 else logs[1:] - logs[0]
    if loss in ("huber", "quantile"):
        return np.array([quantile(y, w, 0.5 if loss == "huber" else alpha)])
    mean = np.average(y, weights=w)
    return np.array([mean if loss == "squared_error" else np.log(mean)])


def best_split(X, rows, g, h, w, l2, min_leaf):
    def score(part):
        return g[part].sum() ** 2 / (h[part].sum() + l2)

    def allowed(part):
        return w[part].sum() >= min_leaf and h[part].sum() >= max(1e-3, share * h[rows].sum() * (1 - 1e-6))

    share, best = min_leaf / w[rows].sum() * (min_leaf > 1), (1e-9, None, None)
    for values in X[rows].T:
        for missing_left in (True, False):
            for threshold in [-np.inf, *np.unique(values[~np.isnan(values)])]:
                goes_left = np.where(np.isnan(values), missing_left, values <= threshold)
                left, right = rows[goes_left], rows[~goes_left]
                if allowed(left) and allowed(right) and score(left) + score(right) - score(rows) > best[0] * (1 + 1e-9):
                    best = score(left) + score(right) - score(rows), left, right
    return best


def grow(X, g, h, w, l2, min_leaf, max_leaves):
    """The rows of each leaf."""
    leaves = [np.arange(len(X))]
    while len(leaves) < max_leaves:
        splits = [best_split(X, rows, g, h, w, l2, min_leaf) for rows in leaves]
        chosen = int(np.argmax([split[0] for split in splits]))
        if splits[chosen][1] is None:
            break
        leaves[chosen : chosen + 1] = splits[chosen][1:]
    return leaves


def boost(X, y, w, loss, n_rounds, rate, l2, min_leaf, max_leaves, alpha=0.9):
    """The raw scores of the training rows."""
    raw = np.tile(baseline(loss, y, w, alpha), (len(X), 1))
    for _ in range(n_rounds):
        gradients, hessians, delta = derivatives(loss, raw, y, alpha, w)
        for output, (g, h) in enumerate(zip(gradients.T * w, hessians.T * w, strict=True)):
            for rows in grow(X, g, h, w, l2, min_leaf, max_leaves):
                step = -g[rows].sum() / (h[rows].sum() + l2)
                if loss in ("quantile", "huber"):
                    residuals = y[rows] - raw[rows, 0]
                    step = quantile(residuals, w[rows], alpha if loss == "quantile" else 0.5)
                    if loss == "huber":
                        step += np.average(np.clip(residuals - step, -delta, delta), weights=w[rows])
                    step *= w[rows].sum() / (w[rows].sum() + l2)
                raw[rows, output] += rate * step
    return raw
