"""Which rows, and how often, each member of an ensemble learns from."""

import numpy as np
from numpy.typing import NDArray

from inducer._jit import Floats, Ints
from inducer.algorithms.chance import count_draws
from inducer.errors import InputError

_MOST_DRAWS = 1 << 53
_LARGEST_URN = 10**9  # NumPy's limit


class Bootstrap:
    """Draws rows with replacement.

    Whole-number weights are frequencies: a row of weight 3 is drawn as three rows would be. Other weights multiply
    the counts of a uniform draw. If only a factor of the weights says how often a row occurs, that is `repeats`.
    """

    def __init__(self, weights: Floats, max_samples: int | float | None, repeats: Floats | None = None) -> None:
        self._weights, self._unweighted = weights, bool((weights == 1).all())
        self._repeats = repeats = weights if repeats is None else repeats
        total = repeats.sum()
        self._frequencies = bool(total < _MOST_DRAWS and (repeats != 1).any() and (repeats == np.rint(repeats)).all())
        population = int(total) if self._frequencies else len(weights)
        if isinstance(max_samples, float | np.floating):
            max_samples = max(1, int(max_samples * population))
        self._n_draws = population if max_samples is None else int(max_samples)

    def draw(self, seed: int) -> Floats:
        """Each row's weight in one sample; 0 for the rows left out of the bag."""
        if self._frequencies:
            drawn = np.random.default_rng(seed).multinomial(self._n_draws, self._repeats / self._repeats.sum())
            return drawn.astype(np.float64) if self._repeats is self._weights else self._weights / self._repeats * drawn
        counts = np.empty(len(self._weights))
        count_draws(counts, self._n_draws, seed)
        return counts if self._unweighted else counts * self._weights

    @property
    def is_swamped(self) -> bool:
        """Whether the frequencies are so large that bags leave out almost nothing, and so hardly differ."""
        if not self._frequencies:
            return False
        shares = self._repeats / self._repeats.sum()
        return bool(shares @ np.exp(-self._n_draws * shares) < 0.005)


class Subsample(Bootstrap):
    """Draws without replacement. As in a bootstrap, a row of weight 3 stands for three rows."""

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


def _shuffled(targets: Floats, weights: Floats, stratified: bool, seed: int) -> Ints:
    """The rows of positive weight in random order, class after class if stratified."""
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(weights > 0))
    if not stratified:
        return rows
    classes = targets[rows].astype(np.int16 if targets.max() < 1 << 15 else np.int64)  # short ones sort by radix
    return rows[np.argsort(classes, kind="stable")]


def draw_folds(targets: Floats, weights: Floats, stratified: bool, n_folds: int, seed: int) -> Ints:
    """Each row's fold."""
    rows, folds = _shuffled(targets, weights, stratified, seed), np.zeros(len(targets), np.int64)
    folds[rows] = np.arange(len(rows)) % n_folds
    return folds


def draw_validation(
    targets: Floats, weights: Floats, stratified: bool, fraction: float, seed: int
) -> NDArray[np.bool_]:
    """Which rows to hold back. Every class keeps a row to learn from."""
    rows, held = _shuffled(targets, weights, stratified, seed), np.zeros(len(targets), bool)
    held[rows] = np.diff(np.floor(np.arange(len(rows) + 1) * fraction)) > 0
    held[rows[np.flatnonzero(np.diff(targets[rows], prepend=-1)) if stratified else 0]] = False
    return held
