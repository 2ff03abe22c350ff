"""Estimators and the values inside them, to and from JSON and a list of arrays.

None, booleans, integers, finite floats, strings and lists are themselves. Anything else is an object whose "type"
names one of the forms below. Decoding builds only catalog estimators and registered records.
"""

import dataclasses
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from inducer._records import RECORDS
from inducer.catalog import SAVED
from inducer.errors import InputError, ModelFileError
from inducer.modelfile.archive import is_plain
from inducer.table.schema import Numbered

# Attributes that hold notes on a model. The manifest keeps them beside it, under these keys.
NOTES = {"card": "card_", "conformal": "conformal_"}


def learner_of(model: object) -> tuple[str, str] | None:
    """The catalog name and the task of an estimator. A subclass has none, since it would load as another class."""
    for name, learner in SAVED.items():
        if task := learner.estimators.task_of(type(model)):
            return name, task
    return None


def fitted_state(model: object) -> dict[str, Any]:
    return {name: value for name, value in sorted(vars(model).items()) if _is_state(name)}


def _is_state(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_") and name not in NOTES.values()


class Encoder:
    """Turns values into JSON, and collects in `arrays` those that are stored beside it."""

    def __init__(self) -> None:
        self.arrays: list[np.ndarray] = []

    def encode(self, value: Any, where: str) -> Any:
        """`where` is the attribute that holds the value, to name in a refusal."""
        if isinstance(value, np.ndarray | np.generic):
            return self._numpy(value, where)
        if isinstance(value, float) and not math.isfinite(value):
            return {"type": "float", "value": repr(value)}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if RECORDS.get(type(value).__name__) is type(value):
            return {"type": "record", "name": type(value).__name__, "fields": self._named(_fields(value), where)}
        if type(value) in (list, tuple, dict):
            return self._container(value, where)
        if isinstance(value, np.random.RandomState | np.random.Generator):
            return None  # Fitting has moved it on, so it could not reproduce the model anyway.
        return self._estimator(value, where)

    def _container(self, value: Any, where: str) -> Any:
        if isinstance(value, dict):
            return {"type": "dict", "items": [self.encode(list(item), where) for item in value.items()]}
        items = [self.encode(item, where) for item in value]
        return items if isinstance(value, list) else {"type": "tuple", "items": items}

    def _numpy(self, value: np.ndarray | np.generic, where: str) -> Any:
        if isinstance(value, np.str_):
            return str(value)
        if value.dtype.kind == "O":
            return {"type": "objects", "shape": list(value.shape), "items": self.encode(list(value.flat), where)}
        if not is_plain(value.dtype):
            raise InputError(f"Cannot save {where}: a model file holds numbers and text, not {value.dtype} values.")
        self.arrays.append(np.asarray(value))
        node = {"type": "array" if isinstance(value, np.ndarray) else "scalar", "number": len(self.arrays) - 1}
        return node | {"aligned": True} if value.dtype.isalignedstruct else node

    def _estimator(self, model: Any, where: str) -> Any:
        found = learner_of(model)
        if found is None:
            raise InputError(
                f"Cannot save {where}: it is a {type(model).__module__}.{type(model).__qualname__}, and a model file "
                "holds only inducer's own estimators and plain data. Use pickle for anything else."
            )
        params, state = self._named(model.get_params(deep=False), where), self._named(fitted_state(model), where)
        return {"type": "estimator", "learner": found[0], "task": found[1], "params": params, "state": state}

    def _named(self, values: dict[str, Any], where: str) -> dict[str, Any]:
        return {name: self.encode(value, f"{where}.{name}") for name, value in values.items()}


def _fields(record: Any) -> dict[str, Any]:
    if isinstance(record, tuple):
        return record._asdict()  # type: ignore[attr-defined]
    values = ((field, getattr(record, field.name)) for field in dataclasses.fields(record) if field.init)
    # Most of a column's description is empty, and a table may have thousands.
    return {field.name: value for field, value in values if value is not field.default or value}


class Decoder:
    """Rebuilds values. Malformed input may raise anything; the caller reports it as a damaged file."""

    def __init__(self, read_array: Callable[[int], np.ndarray]) -> None:
        self._read_array, self._n_bytes = read_array, 0

    def decode(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self.decode(item) for item in node]
        if not isinstance(node, dict):
            return node
        match node["type"]:
            case "float":
                return float(node["value"])
            case "tuple":
                return tuple(self.decode(node["items"]))
            case "dict":
                return dict(self.decode(node["items"]))
            case "objects":
                return np.fromiter(self.decode(node["items"]), object).reshape(node["shape"])
            case "array":
                return self._array(node)
            case "scalar":
                return self._array(node).reshape(())[()]
            case "record" if node["name"] in RECORDS:
                return RECORDS[node["name"]](**self._named(node["fields"]))
            case "estimator" if node["learner"] in SAVED:
                return self._estimator(node)
        name = node.get("learner") or node.get("name") or node["type"]
        raise ModelFileError(f"it holds a {name!r}, which this release of inducer does not know")

    def _array(self, node: dict[str, Any]) -> np.ndarray:
        array = self._read_array(node["number"])
        self._n_bytes += array.nbytes
        if not node.get("aligned"):
            return array
        # .npy keeps the fields' offsets but not the flag, without which Numba sees another type.
        return array.view(np.dtype([(name, array.dtype[name]) for name in array.dtype.names or ()], align=True))

    def _estimator(self, node: dict[str, Any]) -> Any:
        model = SAVED[node["learner"]].estimators[node["task"]](**self._named(node["params"]))
        state = self._named(node["state"])
        if not all(map(_is_state, state)):
            raise ModelFileError("it sets an attribute that is not part of a fitted model")
        model.__dict__ |= state
        if state:
            self._check(model, node["task"])
        return model

    def _check(self, model: Any, task: str) -> None:
        """Compiled kernels check no index, so nothing unchecked may leave here."""
        if ("classes_" in vars(model)) != (task == "classification"):
            raise ModelFileError("its classes do not suit its task")
        columns = getattr(model.schema_, "columns", None)
        if isinstance(columns, Numbered) and len(columns) > self._n_bytes:  # checking allocates for each column
            raise ModelFileError("it claims more columns than it has numbers for")
        model._check_state()

    def _named(self, nodes: dict[str, Any]) -> dict[str, Any]:
        return {name: self.decode(node) for name, node in nodes.items()}
