import pandas as pd
import pytest

QUICK = ["--learner", "tree", "--out", "out", "--json"]


@pytest.mark.parametrize(
    ("file", "separator", "target", "measure", "at_least", "first_column"),
    [
        ("titanic-train.csv", ",", "Survived", "accuracy", 0.74, "PassengerId"),
        ("Telco-Customer-Churn.csv", ",", "Churn", "roc_auc", 0.8, "customerID"),
        ("bank.csv", ";", "y", "roc_auc", 0.75, "prediction"),
        ("house-prices-train.csv", ",", "SalePrice", "r2", 0.6, "Id"),
    ],
)
def test_fit_predict_evaluate(inducer, shared_data, file, separator, target, measure, at_least, first_column):
    path = shared_data / "tables" / file
    frame = pd.read_csv(path, sep=separator, dtype=str, keep_default_na=False)
    result = inducer("fit", path, "--target", target, *QUICK).json
    assert result["rows"]["read"] == len(frame)
    assert result["holdout"][measure] > at_least

    frame[frame.columns[::-1]].drop(columns=target).to_csv("new.csv", index=False)
    rows = inducer("predict", "out", "new.csv").rows
    assert (len(rows), next(iter(rows[0]))) == (len(frame), first_column)
    assert rows == inducer("predict", "out", path).rows
    assert inducer("evaluate", "out", path, "--json").json[measure] > at_least


def test_adult_and_its_dotted_test_labels(inducer, shared_data):
    train, test = shared_data / "tables/adult.data.gz", shared_data / "tables/adult.test.gz"
    result = inducer("fit", train, "--target", "15", "--test", test, *QUICK).json
    assert (result["rows"]["train"], result["rows"]["holdout"]) == (32561, 16281)
    assert result["certificate"]["error_at_most"] < 0.16

    run = inducer("evaluate", "out", test, "--json")
    assert run.json["accuracy"] > 0.84
    assert "'>50K.'" in run.err

    frame = pd.read_csv(test, skiprows=1, names=range(1, 16), dtype=str, skipinitialspace=True)
    frame[frame.columns[::-1]].drop(columns=15).to_csv("new.csv", index=False)
    assert inducer("predict", "out", "new.csv", "--header").rows == inducer("predict", "out", test).rows
