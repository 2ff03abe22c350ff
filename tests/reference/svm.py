"""Support vector machines as the textbook states them, on a whole kernel matrix in float64."""

import numpy as np
from scipy.optimize import minimize


def kernel_matrix(A, B, kernel="rbf", gamma=1.0, coef0=0.0, degree=3):
    formulas = {
        "linear": lambda x, z: x @ z,
        "poly": lambda x, z: (gamma * (x @ z) + coef0) ** degree,
        "rbf": lambda x, z: np.exp(-gamma * (x - z) @ (x - z)),
        "sigmoid": lambda x, z: np.tanh(gamma * (x @ z) + coef0),
    }
    return np.array([[formulas[kernel](x, z) for z in B] for x in A])


def dual_objective(K, targets, beta, epsilon=0.0):
    """W(alpha), to be maximised. beta is y alpha, or for regression alpha - alpha*."""
    return targets @ beta - epsilon * np.abs(beta).sum() - beta @ K @ beta / 2


def best_alphas(K, y, C):
    """By a general solver of constrained problems."""
    Q = K * np.outer(y, y)
    return minimize(
        lambda alpha: (alpha @ Q @ alpha / 2 - alpha.sum(), Q @ alpha - 1),
        np.zeros(len(y)),
        jac=True,
        method="SLSQP",
        bounds=[(0, C)] * len(y),
        constraints={"type": "eq", "fun": lambda alpha: alpha @ y, "jac": lambda alpha: y},
        options={"ftol": 1e-13, "maxiter": 1000},
    ).x


def worst_violation(values, targets, beta, bounds, epsilon=None):
    """Of the Karush-Kuhn-Tucker conditions, given the decision values. A classifier has no epsilon."""
    excess = 1 - targets * values if epsilon is None else np.abs(targets - values) - epsilon
    pulled = excess if epsilon is None else np.sign(beta) * (targets - values) - epsilon
    could_grow, could_shrink = np.abs(beta) < bounds * (1 - 1e-9), beta != 0
    return max(excess[could_grow].max(initial=0), -pulled[could_shrink].min(initial=0))
