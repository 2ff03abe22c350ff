from pathlib import Path

import pytest
from numpy.testing import assert_allclose

from tests.export.engines import in_sqlite, onnx_session


@pytest.mark.parametrize("options", [["--metric", "f1"], ["--learner", "linear", "--learner", "naive-bayes"]])
def test_exports_agree_with_predict(inducer, fit, frame, options):
    fit("--ignore", "spend", *options)
    rows = inducer("predict", "out", "data.csv").rows
    ids, labels, _, chances = zip(*in_sqlite(inducer("export", "out", "--to", "sql").out, frame), strict=True)
    assert list(zip(ids, labels, strict=True)) == [(row["customer_id"], row["prediction"]) for row in rows]
    assert_allclose(chances, [float(row["p_yes"]) for row in rows], atol=1e-12)
    assert inducer("export", "out", "--to", "onnx", "--out", "new/model.onnx").status == 0
    feeds = {"age": frame.age.to_numpy(), "plan": frame.plan.to_numpy(object)}
    assert tuple(onnx_session(Path("new/model.onnx").read_bytes()).run(["prediction"], feeds)[0]) == labels


def test_forms_and_options(inducer, fit, frame):
    fit()
    assert inducer("export", "out", "--to", "dot").out.startswith("digraph {")
    assert inducer("export", "out", "--to", "rules").out.startswith("if ")
    query = inducer("export", "out", "--to", "sql", "--table", "main.data", "--keep", "plan").out
    assert [row[0] for row in in_sqlite(query, frame)] == frame.plan.tolist()
    assert inducer("export", "out", "--to", "pmml").refused("onnx", "rules")
    assert inducer("export", "out", "--to", "dot", "--keep", "age").refused("--to sql")
    assert inducer("export", "out", "--to", "sql", "--out", "out/model.inducer").refused("input of this command")


def test_a_refusal_keeps_the_earlier_file(inducer, frame):
    inducer("fit", "data.csv", "--target", "churn", "--out", "out", "--learner", "knn")
    Path("model.sql").write_text("earlier")
    assert inducer("export", "out", "--to", "sql", "--out", "model.sql").refused("knn", "--learner")
    assert Path("model.sql").read_text() == "earlier"
