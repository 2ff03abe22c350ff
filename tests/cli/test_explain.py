import pytest


def test_rows_are_counted_as_predict_writes_them(inducer, fit, frame):
    fit()
    predictions = inducer("predict", "out", "data.csv").rows
    for row in (1, 7, len(frame)):
        found, predicted = inducer("explain", "out", "data.csv", "--row", row, "--json").json, predictions[row - 1]
        assert (found["row"], found["prediction"]) == (row, predicted["prediction"])
        assert found["total"] == pytest.approx(float(predicted[f"p_{found['prediction']}"]), abs=1e-5)
        assert found["baseline"] + sum(one["amount"] for one in found["contributions"]) == pytest.approx(found["total"])
    out = inducer("explain", "out", "data.csv", "--row", 7).out
    assert out.startswith("Row 7 (line 8 of data.csv). Predicted churn = ")
    assert "Path through the tree" in out


def test_the_background_is_named(inducer, frame):
    frame[:1].to_csv("one.csv", index=False)
    frame[:9].to_csv("nine.csv", index=False)
    inducer("fit", "data.csv", "--target", "churn", "--out", "out", "--learner", "bayes-net")

    def reference(*arguments):
        return inducer("explain", "out", *arguments, "--samples", 20, "--json").json["reference"]

    assert f"20 of {len(frame)} given rows" in reference("data.csv", "--row", 2)
    assert "made up, column by column, from the training profiles" in reference("one.csv")
    assert "for 9 given rows" in reference("one.csv", "--background", "nine.csv")


def test_mistaken_rows_are_refused(inducer, fit, frame):
    fit()
    assert inducer("explain", "out", "--row", 1).refused("DATA")
    assert inducer("explain", "out", "data.csv").refused("--row N")
    assert inducer("explain", "out", "data.csv", "--row", 0).refused("counts from 1")
    assert inducer("explain", "out", "data.csv", "--row", len(frame) + 1).refused(f"has {len(frame)} rows")
    assert inducer("explain", "out", "data.csv", "--row", 1, "--label", "maybe").refused("no class", "maybe")
