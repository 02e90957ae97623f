import sys
import unicodedata
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dtl
from dtl.spaces.text import count_grams, count_runs, count_words


def words(text, stemming=None, stop_words=None):
    units, counts = count_words(count_runs(np.array([text], object)), stemming, stop_words)
    return Counter({unit: n for unit, n in zip(units, counts.toarray()[0], strict=True) if n})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The cat, the CAT!", "the cat the cat"),
        ("Straße STRASSE", "strasse strasse"),
        ("हिन्दी में किताब।", "हिन्दी में किताब"),
        ("كَتَبَ كتب، كتـــاب", "كتب كتب كتاب"),
        ("東京都。", "東 京 都 東京 京都"),
        ("ｶﾒﾗとiPhone", "カ メ ラ と カメ メラ ラと iphone"),
        ("co\u00adoperate\u200bnow", "cooperate now"),
        ("", ""),
    ],
)
def test_words_in_any_script(text, expected):
    assert words(text) == Counter(expected.split())


@given(st.text("aeouéüÅñ가각がぱक़ि ǆ.", max_size=30))
def test_both_normal_forms_give_the_same_words(text):
    assert words(unicodedata.normalize("NFC", text)) == words(unicodedata.normalize("NFD", text))


def test_stemming_and_stop_words():
    assert words("The connected connections", "en", "en") == {"connect": 2}


def test_only_stemming_needs_its_library(monkeypatch):
    monkeypatch.setitem(sys.modules, "Stemmer", None)
    assert words("The connections", None, "en") == {"connections": 1}
    with pytest.raises(dtl.InputError, match="pip install PyStemmer"):
        words("The connections", "en")


def test_character_grams_are_counted_within_padded_words():
    grams = count_grams(count_runs(np.array(["abc abc", "xbc"], object)))
    literal = [
        Counter(f" {word} "[i : i + n] for word in text for n in range(2, 6) for i in range(6 - n))
        for text in (["abc", "abc"], ["xbc"])
    ]
    expected = [[sum(a[gram] * b[gram] for gram in a) for b in literal] for a in literal]
    np.testing.assert_array_equal((grams @ grams.T).toarray(), expected)
