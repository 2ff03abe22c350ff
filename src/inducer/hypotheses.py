"""Bayesian learning over a finite set of hypotheses.

>>> space = HypothesisSpace({"sick": "+", "well": "-"}, priors=[0.008, 0.992], noise="flips", flip_rate=0.03)
>>> space.fit([[]], ["+"]).posterior_
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from scipy.special import logsumexp

from inducer.description import Cell, Description, Grid
from inducer.errors import InputError
from inducer.theory.finite import answers_of, version_space

_NOISES = (None, "flips", "gaussian", "predicted")
_MOST_LISTED = 20


class HypothesisSpace:
    """Hypotheses with priors and a model of the noise in the labels.

    - `hypotheses`: a list, or a dict by name. Each is a function of one example, a fitted estimator, or a constant.
    - `priors`: their relative chances, as a list or a dict by name. By default they are equal.
    - `description_lengths`: in place of priors, the bits that describe each, so that its prior is 2 ** -bits.
    - `noise`: None; "flips", where a label turns into any other with chance `flip_rate`; "gaussian", with standard
      deviation `sigma`; "predicted", by each estimator's `predict_proba`; or your own function of
      (observed, predicted) that gives the chance of one observation.
    - `classes`: every possible label, if the hypotheses and the first batch of examples do not show them all.

    Until `fit` is called the posterior is the prior. Results name a hypothesis by its key or position.
    """

    def __init__(
        self,
        hypotheses: Sequence[Any] | Mapping[Any, Any],
        priors: Any = None,
        *,
        description_lengths: Any = None,
        noise: str | Callable[[Any, Any], float] | None = None,
        flip_rate: float = 0.1,
        sigma: float = 1.0,
        classes: Sequence[Any] | None = None,
    ) -> None:
        self.hypotheses = dict(hypotheses if isinstance(hypotheses, Mapping) else enumerate(hypotheses))
        if not self.hypotheses:
            raise InputError("A hypothesis space needs at least one hypothesis.")
        if not (callable(noise) or noise in _NOISES):
            raise InputError(f"noise must be a function or one of {_NOISES}, not {noise!r}.")
        if not (0 <= flip_rate < 1 and 0 < sigma < math.inf):
            raise InputError("flip_rate must be from 0 to below 1, and sigma must be positive.")
        self.noise, self.flip_rate, self.sigma, self.classes = noise, flip_rate, sigma, classes
        self._log_codes = self._read_priors(priors, description_lengths)
        self._log_likelihoods, self.n_examples_ = np.zeros(len(self.hypotheses)), 0
        self._labels: list[Any] = []

    def fit(self, X: Any, y: Any) -> Self:
        """Weigh the hypotheses by these examples alone."""
        self._weigh(X, y, np.zeros(len(self.hypotheses)), 0, [])
        return self

    def partial_fit(self, X: Any, y: Any) -> Self:
        """Weigh them by these examples too."""
        self._weigh(X, y, self._log_likelihoods, self.n_examples_, self._labels)
        return self

    @property
    def prior_(self) -> dict[Any, float]:
        return self._by_name(np.exp(self._log_codes - logsumexp(self._log_codes)))

    @property
    def posterior_(self) -> dict[Any, float]:
        """P(h | D)"""
        return self._by_name(self._posterior)

    @property
    def log_likelihoods_(self) -> dict[Any, float]:
        """ln P(D | h)"""
        return self._by_name(self._log_likelihoods)

    @property
    def log_evidence_(self) -> float:
        """ln P(D)"""
        return float(logsumexp(self._log_codes + self._log_likelihoods) - logsumexp(self._log_codes))

    @property
    def description_lengths_(self) -> dict[Any, float]:
        """The bits of each hypothesis, plus those of the labels given it."""
        return self._by_name(-(self._log_codes + self._log_likelihoods) / math.log(2))

    @property
    def version_space_(self) -> list[Any]:
        """The hypotheses under which the examples are possible."""
        return [name for name, value in self.log_likelihoods_.items() if value > -math.inf]

    def map(self) -> Any:
        """The most probable hypothesis; of equals, the first."""
        return list(self.hypotheses)[self._posterior.argmax()]

    def maximum_likelihood(self) -> Any:
        """The hypothesis under which the examples are most probable."""
        return list(self.hypotheses)[self._log_likelihoods.argmax()]

    def mdl(self, description_lengths: Any = None) -> Any:
        """The hypothesis of minimum description length. Under the code that the priors imply, it is the MAP."""
        codes = self._log_codes if description_lengths is None else self._read_priors(None, description_lengths)
        return list(self.hypotheses)[(codes + self._log_likelihoods).argmax()]

    def predict(self, X: Any) -> np.ndarray:
        """The Bayes optimal answer: the label with the most posterior weight, or under Gaussian noise the mean."""
        if self.noise == "gaussian":
            return self._posterior @ _numbers(self._answers(X))
        labels, chances = self._votes(X)
        return np.asarray(labels)[chances.argmax(axis=1)]

    def predict_proba(self, X: Any) -> list[dict[Any, float]]:
        """For each example, the sum over hypotheses of P(label | h) P(h | D), before any noise."""
        labels, chances = self._votes(X)
        return [dict(zip(labels, row, strict=True)) for row in chances.tolist()]

    def gibbs(self, X: Any, random_state: Any = None) -> np.ndarray:
        """Answer each example by one hypothesis drawn from the posterior."""
        answers = self._answers(X)
        drawn = np.random.default_rng(random_state).choice(len(answers), answers.shape[1], p=self._posterior)
        return answers[drawn, np.arange(answers.shape[1])]

    def describe(self) -> Description:
        facts: dict[str, Cell] = {"hypotheses": len(self.hypotheses), "examples": self.n_examples_}
        facts |= {"most probable": str(self.map()), "maximum likelihood": str(self.maximum_likelihood())}
        figures = self.prior_, self.log_likelihoods_, self.description_lengths_, self.posterior_
        leaders = sorted(self.hypotheses, key=figures[-1].__getitem__, reverse=True)[:_MOST_LISTED]
        rows: list[list[Cell]] = [[str(name), *(figure[name] for figure in figures)] for name in leaders]
        header = ["hypothesis", "prior", "log likelihood", "bits", "posterior"]
        return Description("Hypothesis space", facts, [Grid("The most probable", header, rows)])

    def _weigh(self, X: Any, y: Any, earlier: np.ndarray, n_earlier: int, labels: list[Any]) -> None:
        answers, y = self._answers(X), np.asarray(y)
        if y.shape != answers.shape[1:] or (y != y).any() or None in y.tolist():
            raise InputError(f"y must hold a label for each of the {answers.shape[1]:,} examples, with no blanks.")
        if self.noise == "flips":
            labels = self._possible_labels(answers, y, labels)
        with np.errstate(divide="ignore"):
            totals = earlier + self._log_chances(X, answers, y, len(labels)).sum(axis=1)
        if not (self._log_codes + totals > -np.inf).any():
            if self.noise is None:
                version_space(answers, y)  # names the examples that conflict, if these alone do
            raise InputError("The examples are impossible under every hypothesis of positive prior. Allow for noise.")
        self._log_likelihoods, self.n_examples_, self._labels = totals, n_earlier + len(y), labels

    def _possible_labels(self, answers: np.ndarray, y: np.ndarray, known: list[Any]) -> list[Any]:
        """Their number sets the chance of each flip, so it may not change between batches."""
        shown = list(dict.fromkeys([*known, *y.tolist(), *answers.ravel().tolist()]))
        expected = known if self.classes is None else list(self.classes)
        if len(shown) > max(len(expected), 2) and expected:
            raise InputError(f"The labels {shown[:10]} are more than were expected. List them all in `classes`.")
        return shown if len(shown) > len(expected) else expected

    def _log_chances(self, X: Any, answers: np.ndarray, y: np.ndarray, n_labels: int) -> np.ndarray:
        """[hypotheses, examples]: ln P(label | hypothesis)."""
        if self.noise is None:
            return np.log((answers == y).astype(float))
        if self.noise == "flips":
            return np.log(np.where(answers == y, 1 - self.flip_rate, self.flip_rate / max(n_labels - 1, 1)))
        if self.noise == "gaussian":
            errors = (_numbers(answers) - _numbers(y)) / self.sigma
            return -(errors**2) / 2 - math.log(self.sigma * math.sqrt(math.tau))
        if not callable(self.noise):
            return np.log([(chances * (classes == y[:, None])).sum(axis=1) for classes, chances in self._beliefs(X)])
        given = np.array([list(map(self.noise, y.tolist(), row)) for row in answers.tolist()], float)
        if not (np.isfinite(given) & (given >= 0)).all():
            raise InputError("The noise function must give a chance or a density: a finite number, not negative.")
        return np.log(given)

    def _answers(self, X: Any) -> np.ndarray:
        """[hypotheses, examples]"""
        if not len(X):
            raise InputError("There are no examples.")
        examples = X if isinstance(X, Sequence) else np.asarray(X, object).tolist()
        return answers_of([_apply(hypothesis, X, examples) for hypothesis in self.hypotheses.values()])

    def _beliefs(self, X: Any) -> list[tuple[np.ndarray, np.ndarray]]:
        if not all(hasattr(model, "predict_proba") for model in self.hypotheses.values()):
            raise InputError('noise="predicted" needs hypotheses that are fitted classifiers with predict_proba.')
        return [(model.classes_, model.predict_proba(X)) for model in self.hypotheses.values()]

    def _votes(self, X: Any) -> tuple[list[Any], np.ndarray]:
        if self.noise == "predicted":
            beliefs = self._beliefs(X)
            labels = np.unique(np.concatenate([classes for classes, _ in beliefs]))
            votes = np.zeros((len(X), len(labels)))
            for weight, (classes, chances) in zip(self._posterior, beliefs, strict=True):
                votes[:, labels.searchsorted(classes)] += weight * chances
            return labels.tolist(), votes
        answers = self._answers(X)
        labels, codes = np.unique(answers, return_inverse=True)
        votes = np.zeros((len(X), len(labels)))
        np.add.at(votes, (np.arange(len(X)), codes.reshape(answers.shape)), self._posterior[:, None])
        return labels.tolist(), votes

    @property
    def _posterior(self) -> np.ndarray:
        logs = self._log_codes + self._log_likelihoods
        odds = np.exp(logs - logs.max())
        return odds / odds.sum()

    def _read_priors(self, priors: Any, lengths: Any) -> np.ndarray:
        """Minus each hypothesis's code length in nats. Given lengths need not make a complete code."""
        if lengths is None:
            chances = self._each(np.ones(len(self.hypotheses)) if priors is None else priors, "priors")
            if not chances.any():
                raise InputError("priors must not all be zero.")
            with np.errstate(divide="ignore"):
                return np.log(chances / chances.sum())
        if priors is not None:
            raise InputError("Give priors or description_lengths, not both.")
        return -self._each(lengths, "description_lengths") * math.log(2)

    def _each(self, given: Any, name: str) -> np.ndarray:
        try:
            values = np.array([given[key] for key in self.hypotheses] if isinstance(given, Mapping) else given, float)
        except (KeyError, TypeError, ValueError):
            values = np.empty(0)
        if values.shape != (len(self.hypotheses),) or not (np.isfinite(values) & (values >= 0)).all():
            raise InputError(f"{name} must give a finite number, not negative, for each of the hypotheses.")
        return values

    def _by_name(self, values: np.ndarray) -> dict[Any, float]:
        return dict(zip(self.hypotheses, values.tolist(), strict=True))


def _apply(hypothesis: Any, X: Any, examples: Sequence[Any]) -> Any:
    if hasattr(hypothesis, "predict"):
        return hypothesis.predict(X)
    return list(map(hypothesis, examples)) if callable(hypothesis) else [hypothesis] * len(examples)


def _numbers(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind not in "biuf" or not np.isfinite(values).all():
        raise InputError("Gaussian noise needs labels and answers that are finite numbers.")
    return values.astype(float)
