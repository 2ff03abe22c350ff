"""Sources small enough to list, so that any model's true error is known exactly."""

import itertools

import numpy as np


class Grid:
    """Rows are uniform on a grid. The label is x0 >= side / 2, flipped with the chance `noise`."""

    def __init__(self, noise, side=30, dimensions=3):
        self.points = np.array(list(itertools.product(range(side), repeat=dimensions)), float)
        self.chance = np.where(self.points[:, 0] >= side / 2, 1 - noise, noise)

    def draw(self, n, rng, replace=False):
        """Without replacement no two rows are alike, and so few of so many are all but independent."""
        rows = rng.choice(len(self.points), n, replace=replace)
        return self.points[rows], (rng.random(n) < self.chance[rows]).astype(int)

    def error(self, model):
        return np.mean(np.abs(model.predict(self.points) - self.chance))


class Sign:
    """A fitted model that is not an estimator: class 1, or the number itself."""

    classes_ = np.array([0, 1])

    def predict(self, X):
        return (X[:, 0] > 0).astype(int)


class Identity:
    def predict(self, X):
        return X[:, 0]
