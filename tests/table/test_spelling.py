"""Numbers and dates, one word at a time."""

import math
from datetime import datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from inducer.table import dates, numerals


@pytest.mark.parametrize(
    ("word", "value"),
    [
        ("3504.", 3504),
        (".5", 0.5),
        ("+1e-3", 0.001),
        ("1,234,567.5", 1234567.5),
        ("1.234.567,5", 1234567.5),
        ("12,34,567", 1234567),
        ("1\u00a0234,5", 1234.5),
        ("1'234.50", 1234.5),
        ("0,125", 0.125),
        ("$1,200.00", 1200),
        ("-$5", -5),
        ("$-5", -5),
        ("12,50 €", 12.5),
        ("12.5%", 12.5),
        ("(15.25)", -15.25),
        ("15.25-", -15.25),
        ("\u221215", -15),
        ("\uff11\uff12.5", 12.5),
        ("-Infinity", -math.inf),
    ],
)
@pytest.mark.parametrize("style", numerals.STYLES)
def test_numbers_that_can_be_read_only_one_way(word, value, style):
    assert numerals.parse([word], style).tolist() == [value]


@pytest.mark.parametrize(
    "word", ["f0", "X9", "2_5", "0x10", "$$$", "0-10", "1.2.3", "18.00.00", "e5", "-", "1,2,3", "3+"]
)
def test_words_that_are_not_numbers(word):
    assert np.isnan(numerals.parse([word], "point")).all()
    assert np.isnan(numerals.parse([word], "comma")).all()


def test_the_style_decides_only_what_is_ambiguous():
    assert numerals.parse(["1,234", "1.234"], "point").tolist() == [1234, 1.234]
    assert numerals.parse(["1,234", "1.234"], "comma").tolist() == [1.234, 1234]
    assert numerals.evident_style(["1,234", "17"]) == ""
    assert numerals.evident_style(["1,234", "2,5"]) == "comma"


@given(st.floats(allow_nan=False))
def test_a_spelt_number_reads_back_exactly(value):
    assert numerals.parse_one(numerals.spell(value)) == value


@given(st.integers(-(10**12), 10**12))
def test_money_in_either_style(cents):
    point = f"{cents / 100:,.2f}"
    assert numerals.parse_one(point, "comma") == cents / 100
    assert numerals.parse_one(point.translate(str.maketrans(",.", ".,")), "point") == cents / 100


@pytest.mark.parametrize(
    "pattern",
    ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%d.%m.%Y", "%d.%m.%y", "%d %b %Y", "%d-%b-%y", "%B %d, %Y", "%a, %d %b %Y"],
)
@pytest.mark.parametrize("clock", ["", " %H:%M", "T%H:%M:%S.%f", " %I:%M %p"])
def test_dates(pattern, clock):
    moment = datetime(2021, 3, 4, 15, 30) if clock else datetime(2021, 3, 4)
    (seconds,) = dates.parse([moment.strftime(pattern + clock)], "dmy")
    assert seconds == (moment - datetime(1970, 1, 1)).total_seconds()


def test_zones_become_utc():
    words = ["2021-03-04T12:00:00Z", "2021-03-04 14:00:00+02:00", "2021-03-04 06:30-0530"]
    assert set(map(dates.spell, dates.parse(words, "dmy"))) == {"2021-03-04 12:00:00"}


@pytest.mark.parametrize("word", ["today", "2021-02-30", "18.00.00", "1.2.10", "12 Foo 2020", "7"])
def test_words_that_are_not_dates(word):
    assert np.isnan(dates.parse([word], "dmy")).all()


@given(st.datetimes(datetime(1900, 1, 1), datetime(2200, 1, 1)))
def test_date_parts(moment):
    seconds = dates.parse([str(moment)], "dmy")
    assert seconds[0] == dates.parse_one(str(moment))
    parts = [dates.part(seconds, part)[0] for part in ("weekday", "month", "hour")]
    assert parts == [moment.isoweekday(), moment.month, moment.hour]
