"""The order in which an epoch visits its rows."""

from inducer._jit import Int32s, kernel, unsigned
from inducer.algorithms.chance import draw, draw_below


@kernel
def shuffle(order: Int32s, count: int, seed: int) -> None:
    """Put order[:count] in a random order."""
    stream = draw(seed, 0)
    for at in range(1, count):
        other = unsigned(draw_below(stream, at, at + 1))
        order[unsigned(at)], order[other] = order[other], order[unsigned(at)]
