"""What every figure starts from."""

from typing import Any


def axes_or_new(ax: Any) -> Any:
    """New axes belong to pyplot, so that a notebook or `plt.show()` shows them."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(5.6, 3.8), layout="constrained")[1]
        ax.spines[["top", "right"]].set_visible(False)
    return ax


def name_of(estimator: Any) -> str:
    return type(estimator.steps[-1][1] if hasattr(estimator, "steps") else estimator).__name__
