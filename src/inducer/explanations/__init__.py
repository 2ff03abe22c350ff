"""Why a model gave one row its answer."""

from numbers import Integral
from typing import Any

from inducer.errors import InputError
from inducer.estimators.base import Classifier, Estimator
from inducer.estimators.blend import Blend
from inducer.explanations.details import nearest_rows, tree_path
from inducer.explanations.exact import exact_account
from inducer.explanations.explanation import Contribution, Explanation
from inducer.explanations.question import Question
from inducer.explanations.row import Row
from inducer.explanations.sampled import sampled_account
from inducer.selection.card import card_of

__all__ = ["Contribution", "Explanation", "explain"]


def explain(
    model: Any,
    row: Any,
    *,
    label: Any = None,
    against: Any = None,
    background: Any = None,
    samples: int | None = None,
    random_state: int = 0,
) -> Explanation:
    """What each column and word of one row adds to the model's answer, with a tree's path or the nearest rows.

    - `row`: a table of one row, a dict, a pandas Series, a list of cells, or one text.
    - `label`, `against`: the class to explain, and another to set it against. By default the predicted class, and for
      log odds the runner-up. Of a regressor's several targets, `label` is the position of one.
    - `background`, `samples`, `random_state`: for a model whose contributions are sampled, the rows to compare with,
      and how many to draw. Without any, rows are made up from what the model knows of each column.

    >>> inducer.explain(model, table[:1]).amounts
    {'contract': 0.21, 'tenure': -0.08, 'note: refund': 0.05}
    """
    model = _fitted(model)
    if not (samples is None or (isinstance(samples, Integral) and 2 <= samples <= 1_000_000)):
        raise InputError(f"samples must be a whole number from 2 to 1,000,000. Got {samples!r}.")
    if not (isinstance(random_state, Integral) and random_state >= 0):
        raise InputError(f"The seed must be a whole number from 0 up. Got {random_state!r}.")
    question, core = Question.about(model, Row.read(row, model), label, against), _core(model)
    account = exact_account(core, question) if core is model or _only_chooses(model) else None
    account = account or sampled_account(model, question, background, samples, int(random_state))
    contributions = sorted(account.contributions, key=lambda one: -abs(one.amount))
    shown, card = isinstance(model, Classifier), card_of(model)
    return Explanation(
        card.target.name if card else None,
        question.answer,
        question.spell(question.chosen) if shown else None,
        float(question.outputs[question.chosen]) if shown else None,
        *account._replace(contributions=contributions),
        tree_path(core, question),
        nearest_rows(core, question, contributions),
    )


def _fitted(model: Any) -> Estimator:
    """The Auto estimators, like scikit-learn's searches, answer with their best model."""
    model = getattr(model, "best_estimator_", model)
    if not isinstance(model, Estimator):
        raise InputError(
            f"explain takes one of inducer's models, not a {type(model).__name__}. "
            "Of a pipeline, give the last step and a row that the other steps have transformed."
        )
    model._require_fitted()
    return model


def _core(model: Estimator) -> Estimator:
    """The only member of an ensemble, or else the model itself."""
    if not isinstance(model, Blend) or len(models := model.mixture_.models) > 1:
        return model
    return models[0] if models[0]._n_outputs == model._n_outputs else model


def _only_chooses(model: Estimator) -> bool:
    """Whether an ensemble of one adds just a threshold or costs, and leaves its member's numbers as they are."""
    return isinstance(model, Blend) and model.mixture_.finish.sharpness == 1 and not model.mixture_.members[0].log_scale
