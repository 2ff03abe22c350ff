"""Random numbers for kernels. Each is a hash of a seed and a position, so no thread's timing can change it."""

import numpy as np

from inducer._jit import Floats, inline, kernel
from inducer.algorithms.casts import signed

_GOLDEN, _FIRST, _SECOND = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


@inline
def draw(seed: int, position: int) -> int:
    """63 random bits, by the SplitMix64 finaliser."""
    bits = np.uint64(seed) + np.uint64(position + 1) * _GOLDEN
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND
    return signed((bits ^ (bits >> np.uint64(31))) >> np.uint64(1))


@inline
def draw_below(seed: int, position: int, limit: int) -> int:
    return int(draw_fraction(seed, position) * limit)


@inline
def draw_fraction(seed: int, position: int) -> float:
    """Uniform on [0, 1)."""
    return (draw(seed, position) >> 11) * 2.0**-52


@kernel
def count_draws(counts: Floats, n_draws: int, seed: int) -> None:
    """Set counts[n] to how often each row comes up in `n_draws` uniform draws with replacement."""
    for row in range(len(counts)):
        counts[row] = 0
    for position in range(n_draws):
        counts[draw_below(seed, position, len(counts))] += 1
