"""Text columns as bags of words."""

import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from inducer import InputError
from inducer.table import Schema, as_table
from inducer.table.sparse import sparse_rows
from inducer.table.text import words_of

pytestmark = pytest.mark.kernels


def texts(documents, kind="text", **others):
    return as_table(pd.DataFrame({"note": documents, **others})).with_kinds({"note": kind})


def bags(schema, table):
    words = schema.columns[0].vocabulary.words
    return [{word: n for word, n in zip(words, row, strict=True) if n} for row in schema.encode(table).tolist()]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("किताब पानी vitamin C", ["किताब", "पानी", "vitamin", "c"]),
        ("STRASSE Straße", ["strasse"]),
        ("caf\u00e9 cafe\u0301", ["caf\u00e9"]),
        ("£5\u00a0off\u2014don\u2019t", ["5", "off", "don", "t"]),
        ("我爱 カメラ", ["我", "爱", "カメラ"]),
        ("a\x00b \ud800 snake_case", ["a", "b", "snake_case"]),
        ("?!", []),
    ],
)
def test_words(text, words):
    assert words_of(text) == words


@given(st.lists(st.text("abAB1_ .,\n", max_size=40), min_size=1, max_size=20))
def test_counts_equal_a_plain_count(documents):
    table = texts([*documents, "a"])
    expected = [Counter(re.findall(r"\w+", text.lower())) for text in [*documents, "a"]]
    assert bags(Schema.learn(table, sparse=True), table) == expected


def test_a_vocabulary_that_outgrows_the_first_table_of_words():
    documents = [" ".join(f"w{n} w{n // 2}" for n in range(start, start + 9000)) for start in range(0, 45_000, 9000)]
    table = texts(documents)
    assert bags(Schema.learn(table, sparse=True), table) == [Counter(text.split()) for text in documents]


def test_tfidf_equals_scikit_learns():
    rng = np.random.default_rng(0)
    old, new = ([" ".join(f"w{n}" for n in rng.zipf(1.5, 12)) for _ in range(50)] for _ in range(2))
    peer = TfidfVectorizer(sublinear_tf=True).fit(old)
    encoded = Schema.learn(texts(old), weighting="tfidf", sparse=True).encode_sparse(texts(new))
    assert_allclose(encoded.toarray(), peer.transform(new).toarray())


def test_only_the_training_rows_give_words_and_weights_count_as_rows():
    table = texts(["red fox", "red hen", "blue hen", "grey owl"], "text:tfidf:2")
    weighted = Schema.learn(table[:3], np.array([1.0, 1, 3]))
    assert weighted.columns[0].vocabulary.words == ["blue", "hen"]
    assert weighted == Schema.learn(table[[0, 1, 2, 2, 2]])
    assert_array_equal(weighted.encode(table[3:]), [[0, 0]])


def test_words_come_after_the_other_features_and_blanks_hold_none():
    table = texts(["b a a", None, "NULL"], size=[1.0, 2, 3])
    schema = Schema.learn(table)
    assert [feature.name for feature in schema.features] == ["size", "note: a", "note: b"]
    assert schema.sources.tolist() == [1, 0, 0]
    assert_array_equal(schema.encode(table), [[1, 2, 1], [2, 0, 0], [3, 0, 0]])
    assert_array_equal(schema.encode(pd.DataFrame({"size": [4], "note": ["A zebra"]})), [[4, 1, 0]])
    with pytest.raises(InputError, match="no column 'note'"):
        schema.encode(table.drop("note"))


def test_repeated_entries_of_a_sparse_matrix_add_up_and_it_is_left_alone():
    given = sparse.csr_array(([1.0, 2, 4], [1, 0, 1], [0, 3]), (1, 2))
    assert sparse_rows(given).sparse.data.tolist() == [2, 5]
    assert given.data.tolist() == [1, 2, 4]
    given.indices[0] = 7
    with pytest.raises(InputError, match="damaged"):
        sparse_rows(given)
