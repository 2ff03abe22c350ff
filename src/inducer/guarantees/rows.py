"""The labelled rows that a guarantee rests on, and the one assumption about them that can be seen to fail."""

import math
from typing import Any

import numpy as np

from inducer.errors import InputError
from inducer.estimators.targets import as_vector, encode_labels, encode_numbers
from inducer.guarantees.copies import find_copies
from inducer.table import as_table
from inducer.table.wording import listed

_MOST_SPARSE_CELLS = 50_000_000


class NoGuarantee(InputError):
    """A guarantee's conditions do not hold. `reason` completes "There is no bound, because ..."."""

    def __init__(self, reason: str, advice: str = "Use certify on rows that the model never saw.") -> None:
        super().__init__(f"There is no such bound, because {reason}. {advice}")
        self.reason, self.advice = reason, advice

    def __reduce__(self) -> tuple[Any, ...]:
        return NoGuarantee, (self.reason, self.advice)


def classes_of(model: Any) -> list[Any]:
    """Empty for a regressor."""
    return np.asarray(getattr(model, "classes_", [])).tolist()


def predicted_and_true(model: Any, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
    predicted = np.asarray(model.predict(X))
    if predicted.size != len(predicted):
        raise InputError("Guarantees are for models that predict one column.")
    truth = as_vector(y, len(predicted), "A guarantee")
    if not (classes := classes_of(model)):
        return predicted.ravel().astype(float), encode_numbers(truth)
    labels = encode_labels(truth)[0].tolist()
    if set(labels).isdisjoint(classes):
        found, known = (listed(list(map(str, values))) for values in (labels, classes))
        raise InputError(
            f"No label in y is a class of the model: y has {found}, and it has {known}. Match their types."
        )
    return predicted.ravel(), truth


def dense_rows(model: Any, X: Any) -> np.ndarray:
    """The encoded rows of one of our models. The bounds that need no holdout look at every cell."""
    encoded = model.schema_.encode_sparse(X)
    if isinstance(encoded, np.ndarray):
        return encoded
    if not model.schema_.n_words and math.prod(encoded.shape) > _MOST_SPARSE_CELLS:
        raise NoGuarantee(f"the sparse matrix has more than {_MOST_SPARSE_CELLS:,} cells")
    return encoded.toarray()


def distinct_rows(X: Any, y: np.ndarray) -> np.ndarray:
    """The positions of the rows that copy no earlier one."""
    return np.unique(first_copies(X, y))


def first_copies(X: Any, y: np.ndarray) -> np.ndarray:
    """For each row, the first row of which it is a copy, or itself."""
    try:
        table = as_table(X)
    except InputError:  # Sparse matrices are not searched for copies.
        return np.arange(len(y))
    ids = [name for name, kind in table.kinds.items() if kind == "id"]
    compared = [table[name] for name in table.columns if name not in ids]
    return find_copies(compared, y, [table[name] for name in ids]) if compared else np.arange(len(y))
