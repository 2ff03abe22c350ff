"""AdaBoost as the textbooks give it. `learn(weights)` fits a model, and a round is (model, D, error, alpha)."""

import numpy as np


def samme(learn, X, y, n_rounds, learning_rate=1.0):
    D, K, rounds = np.full(len(y), 1 / len(y)), len(set(y)), []
    for _ in range(n_rounds):
        model = learn(D * len(y))
        wrong = model.predict(X) != y
        error = D[wrong].sum()
        alpha = learning_rate * (np.log((1 - error) / error) + np.log(K - 1)) / 2
        rounds.append((model, D, error, alpha))
        D = D * np.exp(np.where(wrong, alpha, -alpha))
        D /= D.sum()
    return rounds


def votes(rounds, X, classes):
    return sum(alpha * (model.predict(X)[:, None] == classes) for model, _, _, alpha in rounds)


LOSSES = {"linear": lambda share: share, "square": np.square, "exponential": lambda share: 1 - np.exp(-share)}


def r2(learn, X, y, n_rounds, loss, learning_rate=1.0):
    D, rounds = np.full(len(y), 1 / len(y)), []
    for _ in range(n_rounds):
        model = learn(D * len(y))
        errors = np.abs(model.predict(X) - y)
        losses = LOSSES[loss](errors / errors.max())
        if (error := D @ losses) >= 0.5:
            break
        beta = error / (1 - error)
        rounds.append((model, D, error, learning_rate * np.log(1 / beta)))
        D = D * beta ** (learning_rate * (1 - losses))
        D /= D.sum()
    return rounds


def weighted_median(answers, weights):
    return min(answer for answer in answers if weights[answers <= answer].sum() >= weights.sum() / 2)
