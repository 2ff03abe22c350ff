"""Public data sets read with no options."""

import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from inducer.table import Schema, as_table, guess_kinds, read_table, summarise

# Rows, columns and missing cells.
FILES = {
    "tables/AirQualityUCI.csv": (9357, 15, 0),
    "tables/ENB2012_data.xlsx": (768, 10, 0),
    "tables/heart_scale": (270, 14, 0),
    "tables/Telco-Customer-Churn.csv": (7043, 21, 11),
    "tables/adult.data.gz": (32561, 15, 4262),
    "tables/adult.test.gz": (16281, 15, 2203),
    "tables/auto-mpg.data": (398, 9, 6),
    "tables/bank.csv": (4521, 17, 0),
    "tables/house-prices-train.csv": (1460, 81, 348),
    "tables/housing.csv.gz": (20640, 10, 207),
    "tables/letter-recognition.data": (20000, 17, 0),
    "tables/restaurant.csv": (12, 11, 0),
    "tables/titanic-train.csv": (891, 12, 866),
    "tables/winequality-red.csv": (1599, 12, 0),
    "text/SMSSpamCollection": (5574, 2, 0),
    "text/spam.csv": (5572, 5, 16648),
    "nist/Longley.dat": (16, 7, 0),
    "nist/NoInt2.dat": (3, 2, 0),
    "arff/Enron.sparse.arff": (1702, 1054, 0),
    "arff/ReutersCorn-test.arff": (604, 2, 0),
    "arff/ReutersCorn-train.arff.gz": (1554, 2, 0),
    "arff/appleStocks2011.arff": (153, 7, 0),
    "arff/breast-cancer.arff": (286, 10, 9),
    "arff/contact-lenses.arff": (24, 5, 0),
    "arff/cpu.arff": (209, 7, 0),
    "arff/credit-g.arff": (1000, 21, 0),
    "arff/diabetes.arff": (768, 9, 0),
    "arff/glass.arff": (214, 10, 0),
    "arff/hypothyroid.arff": (3772, 30, 6064),
    "arff/iris.arff": (150, 5, 0),
    "arff/labor.arff": (57, 17, 326),
    "arff/segment-challenge.arff": (1500, 20, 0),
    "arff/segment-test.arff": (810, 20, 0),
    "arff/soybean.arff": (683, 36, 2337),
    "arff/vote.arff": (435, 17, 392),
    "arff/weather.nominal.arff": (14, 5, 0),
    "arff/weather.numeric.arff": (14, 5, 0),
}


@pytest.mark.parametrize("name", FILES)
def test_rows_columns_and_gaps(shared_data, name):
    table = read_table(shared_data / name)
    assert (*table.shape, sum(column["missing"] for column in summarise(table))) == FILES[name]


def test_awkward_values(shared_data):
    air = read_table(shared_data / "tables/AirQualityUCI.csv")
    assert (air["CO(GT)"][0], summarise(air)[0]["min"]) == (2.6, "2004-03-10")
    houses = guess_kinds(read_table(shared_data / "tables/house-prices-train.csv"))
    assert (houses.kinds["Id"], houses["Alley"][0], houses["MasVnrType"][1]) == ("id", "NA", "None")
    assert "£" in read_table(shared_data / "text/spam.csv")["v2"][5]


@pytest.mark.parametrize("name", ["titanic-train.csv", "Telco-Customer-Churn.csv"])
@pytest.mark.parametrize("reader", [pd.read_csv, pl.read_csv])
def test_frames_agree_with_the_file(shared_data, name, reader):
    table, frame = read_table(shared_data / "tables" / name), reader(shared_data / "tables" / name)
    assert Schema.learn(as_table(frame)) == Schema.learn(table)
    assert_array_equal(Schema.learn(table).encode(frame), Schema.learn(table).encode(table))
