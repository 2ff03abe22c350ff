"""A whole fitted model as a `Program`: ensembles, the finishing of a blend, and what is refused."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_classifier

from inducer.algorithms.ensemble.median import whole_votes
from inducer.algorithms.ensemble.votes import weighted_trees
from inducer.algorithms.tree.nodes import Trees
from inducer.errors import InputError
from inducer.estimators.blend import LEAST_CHANCE, Blend, Finish, Member
from inducer.estimators.c45 import C45Classifier
from inducer.estimators.members import Ensemble
from inducer.export import learners
from inducer.export.features import Features, Source
from inducer.export.network import bayes_net
from inducer.export.trees import tree_sum
from inducer.export.values import NEVER, Value, constant, each, exp, join, one_hot, shares, softmax, total, where
from inducer.modelfile.codec import learner_of
from inducer.table.columns import Column
from inducer.table.wording import listed

Writer = Callable[[Any, Features], Value]


class Program(NamedTuple):
    columns: list[Column]  # that give features
    outputs: Value  # probabilities, or numbers
    choice: Value | None  # the index of the predicted class
    classes: list[Any]


def program_of(model: Any) -> Program:
    _refuse_learners(model)
    if texts := sorted({name for part in _parts(model) for name in _text_columns(part)}):
        raise InputError(
            f"Cannot export the splitting of text into words, which {listed(texts)} needs. Fit without it (--ignore), "
            "or as a category (--type COL=category)."
        )
    source = Source(model.schema_)
    outputs, columns = _outputs(model, source), list(source.columns.values())
    if not is_classifier(model):
        return Program(columns, outputs, None, [])
    merits = outputs
    if isinstance(model, Blend) and (finish := model.mixture_.finish).costs is not None:
        merits = outputs @ (-1.0 * finish.costs) - np.where(finish.prior > 0, 0, NEVER)
    return Program(columns, outputs, merits.argmax(), model.classes_.tolist())


def name_of(model: Any) -> str:
    """What `--learner` calls it."""
    found = learner_of(model)
    return f"{type(model).__module__}.{type(model).__qualname__}" if found is None else found[0]


def _refuse_learners(model: Any) -> None:
    refused = sorted({name_of(part) for part in _parts(model)} - _WRITERS.keys())
    if not refused:
        return
    others = [one.learner for one in model.mixture_.members] if isinstance(model, Blend) else []
    others = [name for name in dict.fromkeys(others) if name not in refused] or ["boosting", "linear"]
    what = "this model" if name_of(model) in refused else f"this {name_of(model)}, because of what it holds"
    raise InputError(
        f"Cannot export {what}: {' and '.join(refused)} cannot be written exactly as ONNX or SQL. Fit again with "
        f"learners that can, such as {' '.join(f'--learner {name}' for name in others)}."
    )


def _parts(model: Any) -> Iterator[Any]:
    """The model and those inside it, fitted or not."""
    yield model
    if isinstance(model, Blend):
        for inner in model.mixture_.models:
            yield from _parts(inner)
    elif isinstance(model, Ensemble) and (inner := getattr(model, "estimator_", model.estimator)) is not None:
        yield from _parts(inner)


def _text_columns(model: Any) -> list[str]:
    schema = getattr(model, "schema_", None)
    return [column.name for column in schema.columns if column.vocabulary] if schema and schema.n_words else []


def _outputs(model: Any, source: Source) -> Value:
    if model._n_outputs == 1 and is_classifier(model):
        return constant(1)
    writers = _WRITERS[name_of(model)]
    return writers[0 if is_classifier(model) else -1](model, Features(source, model.schema_))


def _answers(model: Any, X: Features) -> Iterator[Value]:
    for member in model._members:
        outputs = _outputs(member, X.source)
        if model._votes_hard:  # as `find_top_classes` has it, rounding must not break a tie
            outputs = one_hot(where(outputs >= outputs.max() - 1e-9, 1, 0).argmax(), np.arange(outputs.width))
        yield outputs


def _weighted_sum(model: Any, X: Features) -> Value:
    if isinstance(model.members_, Trees) and not isinstance(model.estimator_, C45Classifier):
        trees = weighted_trees(model.members_, model._member_weights, model._votes_hard)
        return tree_sum(trees, X.__getitem__, X.n_levels, model._n_outputs)
    return total(answer * weight for answer, weight in zip(_answers(model, X), model._member_weights, strict=True))


def _bagging(model: Any, X: Features) -> Value:
    return _weighted_sum(model, X) / len(model.seen_)


def _adaboost(model: Any, X: Features) -> Value:
    if not len(model.estimator_weights_):
        return constant(model.class_prior_)
    return softmax(_weighted_sum(model, X) * 2 - np.where(model.class_prior_ > 0, 0, NEVER))


def _median(model: Any, X: Features) -> Value:
    """The least answer at which the weight so far reaches half."""
    answers, votes = join(_answers(model, X)), whole_votes(model.estimator_weights_).astype(np.float64)
    so_far = join(where(answers[at] >= answers, votes, 0).sum() for at in range(answers.width))
    return where(so_far >= votes.sum() / 2, answers * -1, -NEVER).max() * -1


def _blend(model: Any, X: Features) -> Value:
    members = model.mixture_.members
    answers = (
        _member_answers(model, member, inner, X.source) * (member.weight / len(member.models))
        for member in members
        for inner in member.models
    )
    return _calibrated(total(answers), model.mixture_.finish, is_classifier(model))


def _member_answers(blend: Any, member: Member, model: Any, source: Source) -> Value:
    outputs, scale = _outputs(model, source), member.log_scale
    if outputs.width < blend._n_outputs:  # its fold lacked a class
        outputs = outputs @ np.eye(blend._n_outputs)[blend.classes_.searchsorted(model.classes_)]
    return outputs if scale is None else exp(outputs.clip(scale.low, scale.high)) * scale.factor - scale.offset


def _calibrated(outputs: Value, finish: Finish, classifies: bool) -> Value:
    prior, sharpness, _ = finish
    if sharpness == 1:
        return outputs
    if not classifies:
        return (outputs - prior) * sharpness + prior
    odds = each("larger", outputs / np.maximum(prior, LEAST_CHANCE), LEAST_CHANCE)
    return shares(each("power", odds, sharpness) * prior)


# By catalog name: for a classifier and then, if that differs, for a regressor.
_WRITERS: dict[str, list[Writer]] = {
    "tree": [learners.tree],
    "id3": [learners.tree],
    "c45": [learners.c45],
    "forest": [learners.forest],
    "extra-trees": [learners.forest],
    "boosting": [learners.boosting],
    "linear": [learners.logistic, learners.linear],
    "perceptron": [learners.perceptron],
    "polynomial": [learners.polynomial],
    "naive-bayes": [learners.naive_bayes],
    "multinomial-nb": [learners.naive_bayes],
    "bayes-net": [bayes_net],
    "svm": [learners.svc, learners.decisions],
    "mlp": [learners.mlp],
    "bagging": [_bagging],
    "adaboost": [_adaboost, _median],
    "ensemble": [_blend],
}
