"""Drawing rows without replacement."""

import numpy as np

from inducer._jit import Floats
from inducer.algorithms.ensemble.sampling import Bootstrap
from inducer.errors import InputError

_LARGEST_URN = 10**9  # NumPy's limit


class Subsample(Bootstrap):
    """Weights mean what they do for a bootstrap: a row of weight 3 may be drawn up to three times."""

    def __init__(self, weights: Floats, max_samples: int | float | None) -> None:
        super().__init__(weights, max_samples)
        self._population = int(weights.sum()) if self._frequencies else len(weights)
        if self._n_draws > self._population:
            raise InputError(f"max_samples asks for more than the {self._population:,} rows. Set bootstrap=True.")

    def draw(self, seed: int) -> Floats:
        random, weights = np.random.default_rng(seed), self._weights
        if not self._frequencies:
            return weights * (random.permutation(len(weights)) < self._n_draws)
        if self._population < _LARGEST_URN:
            return random.multivariate_hypergeometric(weights.astype(np.int64), self._n_draws).astype(np.float64)
        # With so many copies, drawing each on its own is as good.
        counts = random.binomial(weights.astype(np.int64), self._n_draws / self._population).astype(np.float64)
        return counts if counts.any() else super().draw(seed)
