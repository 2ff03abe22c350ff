"""Extrapolating a learning curve by a power law."""

import numpy as np
import scipy

# The rates of theory are 1/2 with noise and 1 without; hard problems are slower.
_EXPONENTS = np.linspace(0.1, 1.5, 15)


def extrapolate(sizes: np.ndarray, losses: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Fit loss = floor + scale * size**-exponent, with none of the three negative, and read it at `wanted`.

    Larger sizes count for more: they are measured with less noise, and lie nearer to what is asked.
    """
    unit = losses.max() or 1.0
    sizes, wanted = sizes / sizes.max(), wanted / sizes.max()
    trust = np.sqrt(sizes)
    fits = [
        scipy.optimize.nnls(np.column_stack([trust, trust * sizes**-rate]), trust * losses / unit)
        for rate in _EXPONENTS
    ]
    best = int(np.argmin([misfit for _, misfit in fits]))
    floor, scale = fits[best][0]
    return unit * (floor + scale * wanted ** -_EXPONENTS[best])
