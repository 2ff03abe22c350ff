"""Fitted models in other languages: ONNX and SQL that predict, and DOT and rules to read."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

from inducer.errors import InputError
from inducer.estimators.base import Estimator
from inducer.estimators.bayes_net import BayesNetClassifier
from inducer.export.program import program_of
from inducer.export.readable import models_in, tree_graph, tree_text
from inducer.export.sql import write_sql
from inducer.modelfile import estimator_in

__all__ = ["to_dot", "to_onnx", "to_rules", "to_sql"]


def to_onnx(model: Any) -> bytes:
    """An ONNX file's content. It has an input for each column, or the matrix X if they are unnamed numbers.

    >>> session = onnxruntime.InferenceSession(to_onnx(model))
    >>> session.run(["prediction"], {"age": np.array([41.0]), "plan": np.array(["pro"])})
    """
    program = program_of(model := _fitted(model))
    if find_spec("onnx") is None:
        raise InputError("Exporting to ONNX needs another package. Install it with: pip install onnx")
    from inducer.export.onnx_graph import write_onnx

    schema = model.schema_
    plain = not schema.named and all(column.kind == "number" for column in schema.columns)
    by_place = plain and all(column.name == f"x{at}" for at, column in enumerate(schema.columns))
    try:
        return write_onnx(program, len(schema.columns) * by_place)
    except UnicodeError as error:
        raise InputError(f"Cannot export a name or level that is not Unicode text: {error}.") from None


def to_sql(model: Any, table: str = "data", keep: Sequence[str] | None = None) -> str:
    """A SELECT that scores each row of `table`. It passes on the columns in `keep`: by default, the ids of training.

    >>> connection.execute(to_sql(model, "customers", keep=["customer_id"]))
    """
    program = program_of(model := _fitted(model))
    if keep is None:
        keep = [column.name for column in model.schema_.columns if column.kind == "id"]
    return write_sql(program, table, [keep] if isinstance(keep, str) else keep)


def to_dot(model: Any) -> str:
    """A single tree, or the network of a `BayesNetClassifier`, for Graphviz."""
    first, *others = models_in(model := _fitted(model))
    if isinstance(first, BayesNetClassifier) and not others:
        return first.network_.to_dot()
    return tree_graph(tree_text(model, "DOT")).to_dot()


def to_rules(model: Any) -> str:
    """A single tree as if/then rules, one to a line."""
    return "".join(f"{rule!r}\n" for rule in tree_text(_fitted(model), "rules").rules())


def _fitted(model: Any) -> Any:
    estimator = estimator_in(model)
    if not isinstance(estimator, Estimator):
        raise InputError(f"Cannot export a {type(estimator).__name__}: only inducer's own estimators can be exported.")
    estimator._require_fitted()
    return estimator
