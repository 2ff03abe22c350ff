"""A program as an ONNX model: core operators in float64, with `TreeEnsemble` and `LabelEncoder`."""

from itertools import count
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from inducer import __version__
from inducer.errors import InputError
from inducer.export.features import spellings
from inducer.export.program import Program
from inducer.export.trees import ForkedTree
from inducer.export.values import Value, in_order
from inducer.table.columns import Column

MOST_BYTES = 2**31 - 2**20  # of a protocol buffer
_ML = "ai.onnx.ml"
_AT_MOST, _MEMBER = 0, 6
_CELL_BY_CELL = {
    "add": "Add",
    "subtract": "Sub",
    "multiply": "Mul",
    "divide": "Div",
    "above": "Greater",
    "at_least": "GreaterOrEqual",
    "equal": "Equal",
    "is_gap": "IsNaN",
    "where": "Where",
    "larger": "Max",
    "smaller": "Min",
    "power": "Pow",
    "exp": "Exp",
    "log": "Log",
    "sqrt": "Sqrt",
    "floor": "Floor",
}


def write_onnx(program: Program, matrix_width: int) -> bytes:
    """With a `matrix_width`, the input is one matrix X, whose columns are x0, x1, ... Otherwise each has its own."""
    graph = _Graph(program, matrix_width)
    names = graph.compute([value for value in (program.outputs, program.choice) if value is not None])
    if program.choice is None:
        shape = [-1] if program.outputs.width == 1 else [-1, program.outputs.width]
        graph.output("prediction", graph.node("Reshape", names[0], graph.tensor(shape)), np.float64, shape[1:])
    else:
        classes = _classes(program.classes)
        graph.output(
            "prediction", graph.node("Gather", graph.tensor(classes), graph.places(names[1])), classes.dtype, []
        )
        graph.output("probabilities", names[0], np.float64, [len(classes)])
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid(_ML, 5)]
    whole = helper.make_graph(graph.nodes, "model", graph.inputs, graph.outputs, graph.tensors)
    model = helper.make_model(
        whole, ir_version=10, opset_imports=opsets, producer_name="inducer", producer_version=__version__
    )
    helper.set_model_props(model, {f"class {at}": str(label) for at, label in enumerate(program.classes)})
    return model.SerializeToString()


def _classes(labels: list[Any]) -> np.ndarray:
    array = np.array(labels)
    return array if array.dtype.kind in "biuf" else np.array([str(label) for label in labels], object)


class _Graph:
    """A value's tensor is [rows, width], or [1, width] if it is the same for every row."""

    def __init__(self, program: Program, matrix_width: int) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.tensors: list[TensorProto] = []
        self.outputs: list[onnx.ValueInfoProto] = []
        self.inputs = [_port("X", np.float64, [matrix_width])] if matrix_width else list(map(_input, program.columns))
        self._taken, self._is_matrix, self._size = {port.name for port in self.inputs}, bool(matrix_width), 0
        self._new_names = (name for number in count() if (name := f"_{number}") not in self._taken)
        self._names: dict[Value, str] = {}
        self._fixed: set[Value] = set()
        rows = self.node("Shape", self.inputs[0].name, end=1)
        self._one_column = self.node("Concat", rows, self.tensor([1]), axis=0)

    def compute(self, results: list[Value]) -> list[str]:
        for value in in_order(results):
            if not isinstance(value.detail, Column):  # a column is read when it is asked for, perhaps with others
                self._name(value)
                self._fixed.update([value] * self._fixed.issuperset(value.operands))
        return list(map(self._for_each_row, results))

    def node(self, operator: str, *inputs: str, domain: str = "", **attributes: Any) -> str:
        self.nodes.append(helper.make_node(operator, inputs, [next(self._new_names)], domain=domain, **attributes))
        self._count(self.nodes[-1].ByteSize())
        return self.nodes[-1].output[0]

    def tensor(self, values: Any) -> str:
        self._count(np.asarray(values).nbytes)
        self.tensors.append(numpy_helper.from_array(np.asarray(values), next(self._new_names)))
        return self.tensors[-1].name

    def places(self, name: str) -> str:
        """From one column to a vector of indices."""
        return self.node("Cast", self.node("Reshape", name, self.tensor([-1])), to=TensorProto.INT64)

    def output(self, name: str, source: str, dtype: Any, shape: list[int]) -> None:
        while name in self._taken:
            name += "_"
        self.nodes.append(helper.make_node("Identity", [source], [name]))
        self.outputs.append(_port(name, dtype, shape))

    def _count(self, n_bytes: int) -> None:
        self._size += n_bytes + 32
        if self._size > MOST_BYTES:
            raise InputError("Cannot export this model: an ONNX file holds 2 GB. Fit fewer or smaller members.")

    def _name(self, value: Value) -> str:
        if value not in self._names and value.operation in _CELL_BY_CELL:
            self._names[value] = self.node(_CELL_BY_CELL[value.operation], *map(self._name, value.operands))
        elif value not in self._names:
            self._names[value] = getattr(self, f"_{value.operation}")(value)
        return self._names[value]

    def _for_each_row(self, value: Value) -> str:
        return self.node("Expand", self._name(value), self._one_column) if value in self._fixed else self._name(value)

    def _from_matrix(self, *numbers: Value) -> str:
        return self.node("Gather", "X", self.tensor([int(one.detail.name[1:]) for one in numbers]), axis=1)

    def _constant(self, value: Value) -> str:
        return self.tensor(value.detail[None])

    def _number(self, value: Value) -> str:
        return (
            self._from_matrix(value) if self._is_matrix else self.node("Unsqueeze", value.detail.name, self.tensor([1]))
        )

    _date = _number

    def _category(self, value: Value) -> str:
        slots, unseen = spellings(value.detail), len(value.detail.levels) + 1
        table = {"keys_strings": list(slots), "values_int64s": list(slots.values()), "default_int64": unseen}
        return self.node(
            "Cast", self.node("LabelEncoder", self._number(value), domain=_ML, **table), to=TensorProto.DOUBLE
        )

    def _take(self, value: Value) -> str:
        return self.node("Gather", self._name(value.operands[0]), self.tensor(value.detail), axis=1)

    def _join(self, value: Value) -> str:
        if self._is_matrix and all(one.operation == "number" for one in value.operands):
            return self._from_matrix(*value.operands)
        fixed = self._fixed.issuperset(value.operands)
        return self.node("Concat", *map(self._name if fixed else self._for_each_row, value.operands), axis=1)

    def _product(self, value: Value) -> str:
        return self.node("MatMul", self._name(value.operands[0]), self.tensor(value.detail))

    def _look_up(self, value: Value) -> str:
        return self.node("Gather", self.tensor(value.detail), self.places(self._name(value.operands[0])))

    def _max(self, value: Value) -> str:
        return self.node("ReduceMax", self._name(value.operands[0]), self.tensor([1]))

    def _argmax(self, value: Value) -> str:
        return self.node("Cast", self.node("ArgMax", self._name(value.operands[0]), axis=1), to=TensorProto.DOUBLE)

    def _trees(self, value: Value) -> str:
        """A leaf of `TreeEnsemble` holds one number. Where it needs several, it holds their line in a table."""
        cells, trees = self._name(value.operands[0]), value.detail
        if trees[0].answers.shape[1] == 1:
            return self.node("TreeEnsemble", cells, domain=_ML, n_targets=value.width, **_ensemble(trees))
        sums = ""
        for tree in trees:
            numbered = tree._replace(answers=np.arange(len(tree.answers), dtype=np.float64)[:, None])
            lines = self.node("TreeEnsemble", cells, domain=_ML, n_targets=1, **_ensemble([numbered]))
            answers = self.node("Gather", self.tensor(tree.answers), self.places(lines))
            sums = self.node("Add", sums, answers) if sums else answers
        return sums


def _ensemble(trees: list[ForkedTree]) -> dict[str, Any]:
    """The attributes of `TreeEnsemble`. Each way to a leaf gets a leaf of its own."""
    forks = [fork for tree in trees for fork in tree.forks]
    columns, yes, no, slots, cuts, gap_is_yes = zip(*forks, strict=True)
    sizes, lines = np.array([(len(tree.forks), len(tree.answers)) for tree in trees]).T
    ways, owners = np.array([yes, no]), np.broadcast_to(np.repeat(np.arange(len(trees)), sizes), (2, len(forks)))
    roots, ends = np.cumsum(sizes) - sizes, ways < 0
    answers = np.concatenate([tree.answers[:, 0] for tree in trees])
    targets = np.where(ends, np.cumsum(ends).reshape(ends.shape) - 1, ways + roots[owners])
    members = [slot for group in slots if group for slot in (*group, np.nan)]
    return {
        "tree_roots": roots.tolist(),
        "nodes_featureids": columns,
        "nodes_modes": numpy_helper.from_array(np.array([_MEMBER if one else _AT_MOST for one in slots], np.uint8)),
        "nodes_splits": numpy_helper.from_array(np.array(cuts)),
        "nodes_missing_value_tracks_true": list(map(int, gap_is_yes)),
        "nodes_truenodeids": targets[0].tolist(),
        "nodes_falsenodeids": targets[1].tolist(),
        "nodes_trueleafs": ends[0].astype(int).tolist(),
        "nodes_falseleafs": ends[1].astype(int).tolist(),
        "leaf_targetids": np.array([tree.first_output for tree in trees])[owners[ends]].tolist(),
        "leaf_weights": numpy_helper.from_array(answers[(np.cumsum(lines) - lines)[owners[ends]] + ~ways[ends]]),
        "membership_values": numpy_helper.from_array(np.array(members, np.float64)) if members else None,
    }


def _input(column: Column) -> onnx.ValueInfoProto:
    port = _port(column.name, object if column.levels else np.float64, [])
    meanings = {"category": "Text; empty for a gap", "date": "Seconds since 1970 in UTC; NaN for a gap"}
    port.doc_string = meanings.get(column.kind, "NaN for a gap")
    return port


def _port(name: str, dtype: Any, shape: list[int]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), ["rows", *shape])
