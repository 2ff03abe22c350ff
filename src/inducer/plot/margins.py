"""The distribution of boosting's margins (Schapire, Freund, Bartlett and Lee, 1998)."""

from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import Any

import numpy as np

from inducer.errors import InputError
from inducer.estimators.targets import as_vector, encode_known_labels
from inducer.plot.canvas import axes_or_new, name_of
from inducer.report.study.figures import label
from inducer.report.style import GREY, PALETTE
from inducer.table.wording import counted

_MOST_STEPS = 1000


def margin_distribution(model: Any, X: Any, y: Any, *, rounds: Sequence[int] | None = None, ax: Any = None) -> Any:
    """For a fitted boosting classifier: the share of rows at or below each margin, after each of some `rounds`.

    AdaBoost's margin is the right class's share of the vote less the greatest share of another. For gradient boosting
    it is the same in probabilities. A row below 0 is wrong.

    >>> plot.margin_distribution(AdaBoostClassifier(n_estimators=100).fit(X, y), X, y, rounds=[5, 20, 100])
    """
    stages = _staged_margins(model, X, y)
    total = len(model.estimator_weights_) if hasattr(model, "staged_margins") else model.n_estimators_
    wanted = {max(total // 20, 1), max(total // 4, 1), total} if rounds is None else set(rounds)
    if not (wanted and wanted <= set(range(1, total + 1))):
        raise InputError(f"rounds must be from 1 to {total}, the number of rounds in this model.")
    ax, styles = axes_or_new(ax), zip(cycle(PALETTE), cycle([":", "--", "-"][-len(wanted) :]))
    for count, margins in zip(range(1, max(wanted) + 1), stages, strict=False):
        if count in wanted:
            colour, dashes = next(styles)
            at = np.linspace(0, len(margins) - 1, min(len(margins), _MOST_STEPS)).astype(int)
            steps = [-1, *np.sort(margins)[at], 1], [0, *(at + 1) / len(margins), 1]
            ax.step(*steps, where="post", color=colour, linestyle=dashes, label=counted(count, "round"))
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.yaxis.set_major_formatter("{x:.0%}")
    return label(ax, f"{name_of(model)}: margins", "margin (wrong below 0)", "rows at or below", loc="upper left")


def _staged_margins(model: Any, X: Any, y: Any) -> Iterator[np.ndarray]:
    if hasattr(model, "staged_margins"):
        return iter(model.staged_margins(X, y))
    if not (hasattr(model, "staged_predict_proba") and hasattr(model, "n_estimators_")):
        raise InputError(f"Margins need a fitted AdaBoost or gradient boosting classifier, not this {name_of(model)}.")
    labels = encode_known_labels(as_vector(y, np.shape(X)[0], name_of(model)), model.classes_, "y")
    right = np.arange(len(model.classes_)) == labels[:, None]
    return (shares[right] - np.where(right, 0, shares).max(axis=1) for shares in model.staged_predict_proba(X))
