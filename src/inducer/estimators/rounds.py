"""AdaBoost's loop: fit a member to the weighted rows, judge it, and shift weight to its mistakes."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from typing import Any

from inducer._jit import Floats, Ints
from inducer._threads import checkpoint
from inducer.algorithms.ensemble.adaboost import Distribution, Rounds, judge, resample
from inducer.algorithms.ensemble.shallow import ShallowGrower, suits
from inducer.algorithms.ensemble.votes import plain_answers
from inducer.estimators.base import Training
from inducer.estimators.members import Ensemble
from inducer.estimators.teacher import Teacher
from inducer.estimators.tree import GreedyTree

# From the rows' weights and a seed, to what a new member learned and its answers for the training rows.
Learn = Callable[[Floats, int], tuple[Any, Floats]]


def boost(
    owner: Ensemble, data: Training, given: Any, distribution: Distribution, learning_rate: float, resampling: bool
) -> list[Rounds]:
    """Every round that is kept. A perfect member ends boosting, and so does one no better than chance."""
    teacher = Teacher(owner, data, given)
    grower = _shallow_grower(owner, data, teacher, distribution)

    def learn(weights: Floats, seed: int) -> tuple[Any, Floats]:
        if resampling or not teacher.takes_weights:
            weights = resample(weights, seed)
        if grower:
            tree, ends = grower.grow(weights)
            return tree, plain_answers(tree.values, owner._votes_hard).take(ends)
        member = teacher.teach(weights, seed >> 31)
        return owner._learned_by(member, None), plain_answers(owner._ask(member, teacher.inputs), owner._votes_hard)

    with grower.at_work() if grower else nullcontext():
        if grower and data.n_classes and not resampling:
            return list(grower.boost(owner.n_estimators, learning_rate))
        return list(_one_by_one(learn, owner._seeds(owner.n_estimators), distribution, learning_rate))


def _one_by_one(learn: Learn, seeds: Ints, distribution: Distribution, learning_rate: float) -> Iterator[Rounds]:
    earlier = 0.0
    for seed in seeds.tolist():
        checkpoint()
        learned, answers = learn(distribution.weights, seed)
        error = distribution.measure(answers)
        alpha, last = judge(error, distribution.n_classes, distribution.total, earlier, learning_rate)
        if alpha > 0:
            yield Rounds(learned, [error], [alpha])
        if last:
            return
        distribution.update(error, alpha)
        earlier += alpha


def _shallow_grower(
    owner: Ensemble, data: Training, teacher: Teacher, distribution: Distribution
) -> ShallowGrower | None:
    """For our shallow, unpruned trees."""
    model = owner.estimator_
    if teacher.ranks is None or not isinstance(model, GreedyTree):
        return None
    rules = model._rules(data)
    if model.prune or model.ccp_alpha or getattr(model, "class_weight", None) or not suits(rules, teacher.ranks):
        return None
    return ShallowGrower(data.X, teacher.ranks, distribution, rules, owner._n_threads)
