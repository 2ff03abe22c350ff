"""The main job as scikit-learn estimators."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from inducer._clock import working_time
from inducer._files import atomic_write
from inducer._jit import Floats2
from inducer._threads import thread_count
from inducer.description import Description
from inducer.errors import InputError
from inducer.estimators.base import Classifier, Estimator, Regressor
from inducer.estimators.parameters import COMMON_CONSTRAINTS, StrOptions, between
from inducer.estimators.targets import as_vector, encode_weights
from inducer.report.notebook import ResultDict
from inducer.selection.apply import watch_for
from inducer.selection.dataset import Dataset
from inducer.selection.findings import Finding
from inducer.selection.job import run_prepared
from inducer.selection.options import PREFERENCES, JobOptions
from inducer.selection.prepare import prepare_rows
from inducer.selection.result import Result
from inducer.selection.target import Target
from inducer.table import Table, as_table, guess_kinds
from inducer.table.sparse import is_sparse, sparse_rows
from inducer.warmup import compiling_together

_USUAL_HOLDOUT = 0.2  # Which, like the command's default, yields to very few or many rows.


class _Auto(Estimator):
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **COMMON_CONSTRAINTS,
        "learners": [list, tuple, None],
        "metric": [str, None],
        "holdout": [between(0, 1, "left"), None],
        "budget": [between(0, None, "neither"), None],
        "prefer": [StrOptions(set(PREFERENCES))],
        "refit": ["boolean"],
        "scheduler": [str, None],
    }
    _takes_sparse = True
    best_estimator_: Any
    result_: dict[str, Any]

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Compare the learners and keep the best. Rows with one value in `groups` stay on one side of each split."""
        started = working_time()
        self._check_parameters()
        self._forget()
        try:
            result, table = self._run(X, y, sample_weight, groups, started)
        except BaseException:
            self._forget()
            raise
        if result.comparison.stopped_by == "Ctrl-C":
            warnings.warn("The search was interrupted, so this is the best model that had finished.", stacklevel=2)
        self.best_estimator_, self.result_, self._report = result.model, ResultDict.of(result), (result, table)
        for name in ("schema_", "n_features_in_", "feature_names_in_", "card_", "conformal_"):
            if name in vars(result.model):
                setattr(self, name, getattr(result.model, name))
        return self

    def check(self, X: Any) -> list[Finding]:
        """How new rows differ from those of training: unseen categories and shifted columns. None if sparse."""
        self._require_fitted()
        return [] if is_sparse(X) else watch_for(self.best_estimator_).add(as_table(X)).findings()

    def describe(self) -> Description:
        self._require_fitted()
        return self.best_estimator_.describe()

    def save_report(self, path: str | os.PathLike[str], *, show_rows: bool = False) -> None:
        """Write the page that `inducer fit` writes. `show_rows` adds the values of the worst mistakes' rows."""
        from inducer.report.page import render_report

        self._require_fitted()
        if self._report is None:
            raise InputError("A pickled or copied model leaves its rows behind, and the report needs them. Fit again.")
        page = render_report(*self._report, f"inducer.{self!r}.fit(X, y)", show_rows)
        with atomic_write(path) as stream:
            stream.write(page.encode(errors="backslashreplace"))

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return state | {"_report": None} if "_report" in state else state

    def _run(self, X: Any, y: Any, sample_weight: Any, groups: Any, started: float) -> tuple[Result, Table]:
        matrix = sparse_rows(X).sparse if is_sparse(X) else None
        table = _numbered(guess_kinds(as_table(X)) if matrix is None else Table((), (), X.shape[0]))
        name, owner = getattr(y, "name", None), type(self).__name__
        weights = encode_weights(sample_weight, len(table))
        targets = self._encode_targets(as_vector(y, len(table), owner), weights)
        target = self._target(name if isinstance(name, str) and name else "y")
        kept = np.flatnonzero(weights)
        if not len(kept):
            raise InputError("Every sample weight is zero, so there is nothing to learn from.")
        y = targets.astype(np.intp) if target.classes else targets
        data = Dataset(table, y, None if sample_weight is None else weights, target, matrix).take(kept)
        units = None if groups is None else as_vector(groups, len(table), owner)[kept]
        options = self._options(target.name, grouped=groups is not None)
        prepared = prepare_rows(data, len(table), units, options, f"it is an {owner}")
        with compiling_together(1 if options.learners else options.jobs, lambda *_: None):
            return run_prepared(prepared, options, None, lambda *_: None, started), table

    def _options(self, target: str, grouped: bool) -> JobOptions:
        given = self.get_params()
        seed = self.random_state if isinstance(self.random_state, Integral | None) else self._seeds(1)[0] % 2**32
        return JobOptions(
            target,
            learners=given["learners"] or (),
            positive=None if given.get("positive") is None else str(_plain(given["positive"])),
            costs={str(_plain(name)): amount for name, amount in (given.get("costs") or {}).items()},
            group="groups" if grouped else None,
            holdout=None if given["holdout"] == _USUAL_HOLDOUT else given["holdout"],
            seed=int(seed or 0),
            jobs=thread_count(self.n_jobs),
            **{name: given[name] for name in ("metric", "budget", "prefer", "refit", "scheduler")},
        )

    def _target(self, name: str) -> Target:
        return Target(name)

    def _encode(self, X: Any) -> Any:
        self._require_fitted()
        return self.best_estimator_._encode(X)

    def _outputs(self, X: Any) -> Floats2:
        return self.best_estimator_._outputs(X)


class AutoClassifier(Classifier, _Auto):
    """`inducer fit` for classes: compare every learner, keep the best or their ensemble, and test it once.

    The parameters are that command's options. `costs` maps "fn", "fp", a class, or "TRUE:PREDICTED" to a price.
    `result_` is the content of result.json, and `best_estimator_` the model, which is what `inducer.save` writes.

    >>> model = AutoClassifier().fit(table.drop("churn"), table["churn"])
    >>> model.result_["certificate"], model.save_report("report.html")
    """

    _parameter_constraints: ClassVar = _Auto._parameter_constraints | {
        "positive": [str, Real, "boolean", None],
        "costs": [dict, None],
    }

    def __init__(
        self,
        *,
        learners: Sequence[str] | None = None,
        metric: str | None = None,
        holdout: float | None = 0.2,
        budget: float | None = None,
        prefer: str = "accurate",
        positive: Any = None,
        costs: Mapping[Any, float] | None = None,
        refit: bool = False,
        scheduler: str | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self._keep_parameters(locals())

    def _target(self, name: str) -> Target:
        values = list(map(_plain, self.classes_.tolist()))
        return Target(name, values, list(map(str, values)))

    def _outputs(self, X: Any) -> Floats2:
        some = super()._outputs(X)
        outputs = np.zeros((len(some), len(self.classes_)))  # A class may have fallen wholly in the holdout.
        outputs[:, self._learned_classes] = some
        return outputs

    def _labels(self, outputs: Floats2) -> NDArray[Any]:
        chosen = self.best_estimator_._labels(outputs[:, self._learned_classes])
        return self.classes_[self._learned_classes[self.best_estimator_.classes_.searchsorted(chosen)]]

    @property
    def _learned_classes(self) -> NDArray[Any]:
        return self.card_.target.encode(self.best_estimator_.classes_)


class AutoRegressor(Regressor, _Auto):
    """`inducer fit` for a number. See `AutoClassifier`."""

    def __init__(
        self,
        *,
        learners: Sequence[str] | None = None,
        metric: str | None = None,
        holdout: float | None = 0.2,
        budget: float | None = None,
        prefer: str = "accurate",
        refit: bool = False,
        scheduler: str | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self._keep_parameters(locals())


def _numbered(table: Table) -> Table:
    """Rows that no file numbered keep their positions through the splits, so that the report can name them."""
    if table.origin.lines is not None:
        return table
    return replace(table, origin=replace(table.origin, file="X", lines=np.arange(len(table)), unit="row index"))


def _plain(label: Any) -> int | str:
    """A class as a model's card holds it. A number that is a class is whole."""
    return label if isinstance(label, int) else int(label) if isinstance(label, float) else str(label)
