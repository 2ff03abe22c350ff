"""What the model learned, measured within a time limit. Nothing here draws or words it."""

from dataclasses import dataclass

import numpy as np

from inducer._clock import working_time
from inducer.report.insight.effects import Effect, effects_of
from inducer.report.insight.importance import Importance, importance_of
from inducer.report.insight.mistakes import Mistake, worst_mistakes
from inducer.report.insight.probe import make_probe
from inducer.report.insight.sketch import Sketch, sketch_of
from inducer.selection.ranking import ENSEMBLE
from inducer.selection.result import Result

_SHARE_OF_SEARCH, _FEWEST_SECONDS, _MOST_SECONDS = 0.25, 1.0, 2.5
_MOST_EFFECTS, _MOST_SKETCHED = 6, 12


@dataclass(frozen=True)
class Insight:
    """Parts for which there was no time are None or empty."""

    importance: Importance | None
    effects: list[Effect]
    sketch: Sketch | None
    mistakes: list[Mistake]


def usual_seconds(result: Result) -> float:
    """Little enough not to dominate the fit."""
    searched = sum(entry.seconds for entry in result.comparison.leaderboard if entry.learner != ENSEMBLE)
    most = _FEWEST_SECONDS if result.comparison.stopped_by else _MOST_SECONDS
    return float(np.clip(_SHARE_OF_SEARCH * searched, _FEWEST_SECONDS, most))


def look_into(result: Result, seconds: float) -> Insight:
    """Short of time, it uses fewer rows. Given enough, the seed fixes every figure."""
    deadline, rng = working_time() + seconds, np.random.default_rng(result.options.seed)
    probe = make_probe(result, deadline, rng)
    importance = importance_of(probe, rng) if probe else None
    useful = [one.column for one in importance.ranking if one.rise > 0] if importance else []
    sketch = sketch_of(result, useful[:_MOST_SKETCHED] if working_time() < deadline else [], rng)
    effects = effects_of(probe, result.material.train.X, useful[:_MOST_EFFECTS]) if probe else []
    return Insight(importance, effects, sketch, worst_mistakes(result))
