"""Running exports in onnxruntime, DuckDB and SQLite, and comparing them with `predict`."""

import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier

from inducer.export import to_onnx, to_sql


def onnx_session(content):
    import onnx

    onnxruntime = pytest.importorskip("onnxruntime", reason="onnxruntime has no wheel for this Python")
    onnx.checker.check_model(content, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(content, options)


def run_onnx(model, frame):
    session = onnx_session(to_onnx(model))
    return session.run(None, {port.name: _feed(frame[port.name], port.type) for port in session.get_inputs()})


def _feed(cells, kind):
    if kind == "tensor(string)":
        return np.array(["" if pd.isna(cell) else str(cell) for cell in cells], object)
    return ((cells - pd.Timestamp(0)).dt.total_seconds() if cells.dtype.kind == "M" else cells).to_numpy(float)


def in_duckdb(query, frame):
    with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as connection:
        connection.register("data", frame)
        return connection.execute(query).fetchall()


def in_sqlite(query, frame):
    with closing(sqlite3.connect(":memory:")) as connection:
        frame.to_sql("data", connection, index=False)
        return connection.execute(f"SELECT * FROM ({query})").fetchall()  # users will nest it


def _run_sql(engine, model, frame):
    rows = sorted(engine(to_sql(model, keep=["row"]), frame.assign(row=np.arange(len(frame)))))
    if is_classifier(model):
        return np.array([row[1] for row in rows]), np.array([row[2:] for row in rows], float)
    return [np.array([row[1] if len(row) == 2 else row[1:] for row in rows], float)]


ENGINES = {
    "onnx": run_onnx,
    "duckdb": lambda model, frame: _run_sql(in_duckdb, model, frame),
    "sqlite": lambda model, frame: _run_sql(in_sqlite, model, frame),
}
every_engine = pytest.mark.parametrize("engine", ENGINES)


def assert_exported(model, frame, engines=ENGINES):
    """Only classes that tie within rounding may be told apart differently."""
    for engine in engines:
        found = ENGINES[engine](model, frame)
        if not is_classifier(model):
            assert_allclose(found[0], model.predict(frame), rtol=1e-10, atol=1e-10, err_msg=engine)
            continue
        expected = model.predict_proba(frame)
        assert_allclose(found[1], expected, rtol=0, atol=1e-10, err_msg=engine)
        lead = np.diff(np.sort(np.pad(expected, [(0, 0), (1, 0)]))[:, -2:])[:, 0]
        clear = (lead > 1e-14) | (found[1] == expected).all(axis=1)
        assert clear.mean() > 0.8
        assert_array_equal(found[0][clear], model.predict(frame)[clear], err_msg=engine)


def awkward_rows(model, frame, seed=0):
    """The frame with gaps and unseen levels in every column, and numbers on and beside the model's thresholds."""
    rng, frame = np.random.default_rng(seed), frame.copy()
    for name in frame:
        if frame[name].dtype.kind == "f" and len(cuts := _thresholds(model, name)):
            cuts = rng.choice(cuts, len(frame))
            near = np.nextafter(cuts, cuts + rng.integers(-1, 2, len(frame)))
            frame[name] = frame[name].where(rng.random(len(frame)) < 0.5, near)
        elif frame[name].dtype.kind == "O":
            frame[name] = frame[name].where(rng.random(len(frame)) < 0.9, "never seen")
        frame[name] = frame[name].where(rng.random(len(frame)) < 0.9)
    return frame


def _thresholds(model, name):
    feature = [feature.name for feature in model.schema_.features].index(name)
    for part in ("tree_", "trees_", "members_"):
        if hasattr(trees := getattr(model, part, None), "nodes"):
            nodes = trees.nodes
            return nodes["cut"][(nodes["test"] >> 4 == feature) & np.isfinite(nodes["cut"])]
    return getattr(model, "edges_", {}).get(feature, [])
