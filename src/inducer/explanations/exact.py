"""Contributions that can be worked out: TreeSHAP for trees and their sums, and terms for additive models."""

import numpy as np

from inducer._jit import Floats, Ints
from inducer.algorithms.casts import sums_by
from inducer.algorithms.ensemble.votes import weighted_trees
from inducer.algorithms.shapley_trees import add_shapley_values
from inducer.algorithms.svm.expansion import pairs_of
from inducer.algorithms.tree.nodes import Trees
from inducer.estimators.adaboost import AdaBoostClassifier, AdaBoostRegressor
from inducer.estimators.base import Estimator
from inducer.estimators.boosting import BoostingModel
from inducer.estimators.c45 import C45Classifier
from inducer.estimators.forest import ForestModel
from inducer.estimators.linear.model import LinearModel
from inducer.estimators.members import Ensemble
from inducer.estimators.naive_bayes.base import NaiveBayesModel
from inducer.estimators.neural.perceptron import Perceptron
from inducer.estimators.svm.models import SVC
from inducer.estimators.tree import SingleTree
from inducer.explanations.explanation import ABSENT_WORDS, Account, Contribution
from inducer.explanations.question import Question
from inducer.explanations.row import Row
from inducer.table import Schema

_TREE_MEAN = "the mean answer, by the training weight at each node"


def exact_account(model: Estimator, question: Question) -> Account | None:
    """None for a model that is no sum of trees or terms."""
    row = Row.read(question.row.X, model)  # A member of an ensemble has a schema of its own.
    if isinstance(model, LinearModel) and model.linear_ is not None:
        return _linear(model, row, question)
    if isinstance(model, NaiveBayesModel):
        return _naive_bayes(model, row, question)
    if isinstance(model, BoostingModel):
        return _boosting(model, row, question)
    if isinstance(model, SingleTree | ForestModel):
        trees = model.tree_ if isinstance(model, SingleTree) else model.trees_
        direction, scale = question.of_outputs()
        return _trees(model, row, trees, direction / trees.n_trees, scale)
    return _members(model, row, question) if isinstance(model, Ensemble) else None


def _linear(model: LinearModel, row: Row, question: Question) -> Account:
    """A term counts from its column's mean, or for a word from its absence."""
    design, schema, linear = model.design_, model.schema_, model.linear_
    direction, scale = _linear_direction(model, question)
    cells = design.expand(model._encode(row.X))
    cells = cells[0] if isinstance(cells, np.ndarray) else cells.toarray()[0]
    origin = design.mean * (design.feature < schema.n_features - schema.n_words) * (not row.is_sparse)
    weights, players = direction @ linear.weights, _players(schema)
    amounts = sums_by(players[design.feature], weights * (cells - origin), players.max() + 1)
    reference = "each column at its training mean" + ", and no words" * bool(schema.n_words)
    reference = "a row of zeros" if row.is_sparse else reference if len(row.plain) else "a text without words"
    baseline = float(direction @ linear.intercepts + weights @ origin)
    return Account("terms", scale, reference, baseline, _named(row, amounts))


def _linear_direction(model: LinearModel, question: Question) -> tuple[Floats, str]:
    if isinstance(model, SVC):  # a score for each pair of classes, which is positive for the first
        pairs, contest = pairs_of(model._n_outputs), [question.label, question.rival]
        direction = (pairs == contest).all(axis=1) * 1.0 - (pairs == contest[::-1]).all(axis=1)
        return direction, f"the decision value of {question.contest}"
    direction, scale = question.of_scores(len(model.linear_.weights))
    return direction * (model.sharpness_ if isinstance(model, Perceptron) else 1), scale


def _naive_bayes(model: NaiveBayesModel, row: Row, question: Question) -> Account:
    features, terms = model._terms(model._encode(row.X))
    one, other, players = question.label, question.rival, _players(model.schema_)
    amounts = sums_by(players[features], terms[:, one] - terms[:, other], players.max() + 1)
    baseline = float(model.class_log_prior_[one]) - float(model.class_log_prior_[other])
    return Account("terms", f"the log odds of {question.contest}", "the prior", baseline, _named(row, amounts))


def _boosting(model: BoostingModel, row: Row, question: Question) -> Account:
    """The columns that are looked up from a category play as that category."""
    tables, players = model.level_tables_, _players(model.schema_)
    players = np.append(players, players[tables.sources[tables.columns != tables.sources]])
    direction, scale = question.of_scores(len(model.baseline_))
    mean, amounts = _tree_shap(model.trees_, tables.widen(model._encode(row.X))[0], direction, players, False)
    scale = "the logarithm of the prediction" if model.loss in ("poisson", "gamma") else scale
    return Account("TreeSHAP", scale, _TREE_MEAN, mean + float(direction @ model.baseline_), _named(row, amounts))


def _members(model: Ensemble, row: Row, question: Question) -> Account | None:
    """Neither a median of trees nor a vote of blended answers is a sum over leaves."""
    if not isinstance(model.members_, Trees) or isinstance(model, AdaBoostRegressor):
        return None
    if model._votes_hard and _spreads_gaps(model) and np.isnan(row.values[row.plain]).any():
        return None
    trees = weighted_trees(model.members_, model._member_weights, model._votes_hard)
    if isinstance(model, AdaBoostClassifier):  # whose odds are exp(2 votes)
        direction, scale = question.of_scores(model._n_outputs)
        return _trees(model, row, trees, 2 * direction, scale)
    direction, scale = question.of_outputs()
    return _trees(model, row, trees, direction / trees.n_trees, scale)


def _spreads_gaps(model: Estimator) -> bool:
    return isinstance(getattr(model, "estimator_", model), C45Classifier)


def _trees(model: Estimator, row: Row, trees: Trees, direction: Floats, scale: str) -> Account:
    cells, players = model._encode(row.X)[0], _players(model.schema_)
    mean, amounts = _tree_shap(trees, cells, direction, players, _spreads_gaps(model))
    return Account("TreeSHAP", scale, _TREE_MEAN, mean, _named(row, amounts))


def _tree_shap(trees: Trees, cells: Floats, direction: Floats, players: Ints, spreads: bool) -> tuple[float, Floats]:
    amounts = np.zeros(players.max() + 1)
    return float(add_shapley_values(trees, cells, direction, players, spreads, amounts)), amounts


def _players(schema: Schema) -> Ints:
    """For each feature its column, so that a date's parts are one player. Words are numbered on from the columns."""
    plain = schema.sources[: schema.n_features - schema.n_words]
    return np.append(plain, len(schema.columns) + np.arange(schema.n_words)).astype(np.int64)


def _named(row: Row, amounts: Floats) -> list[Contribution]:
    """A tree may also ask for words that a text lacks, and these share a line."""
    plain = row.plain[amounts[row.plain] != 0] if row.is_sparse else row.plain
    found = [row.contribution(source, None, float(amounts[source])) for source in plain.tolist()]
    first = len(row.schema.columns)
    for source, held in row.words.items():
        vocabulary = row.schema.columns[source].vocabulary
        assert vocabulary is not None
        own, first = amounts[first : first + len(vocabulary)], first + len(vocabulary)
        present = [at for at, word in enumerate(vocabulary.words) if word in held]
        found += [row.contribution(source, vocabulary.words[at], float(own[at])) for at in present]
        if absent := float(np.delete(own, present).sum()):
            found.append(row.contribution(source, ABSENT_WORDS, absent))
    return found
