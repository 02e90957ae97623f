"""Raw text to counts, in any script and with no language setting.

A block of documents is cut once into runs of letters. Words and character n-grams are both linear
in the runs' counts, so the slow per-string work is done once for each distinct run.
"""

import unicodedata
from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex
import scipy.sparse as sp
import stopwordsiso

from dtl.numerics.arrays import FEW_VALUES, IntArray, Sparse, TextArray
from dtl.numerics.compiled import compiled
from dtl.settings.stemmers import snowball_stemmer

_UNSPACED = (
    r"[[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Line_Break=Complex_Context}]&&[\p{L}\p{M}]]"
)
_RUN = regex.compile(
    rf"{_UNSPACED}+|[[\p{{L}}\p{{M}}\p{{N}}]--{_UNSPACED}]+|\p{{Extended_Pictographic}}", regex.V1
)
_IS_UNSPACED = regex.compile(_UNSPACED, regex.V1).match
_CHARACTERS = regex.compile(r"\X").findall
# Joiners, soft hyphens, and the vowel points that Arabic and Hebrew writers may leave out.
_OPTIONAL = regex.compile(
    r"[[\p{Default_Ignorable_Code_Point}--\u200b]\u0640\u064b-\u0652\u0670"
    r"[[\u0591-\u05c7]&&\p{Mn}]]",
    regex.V1,
)
# Turkish `ı`, whose capital is `I`, and Arabic letters whose hamza or dots writers may leave out.
_PLAIN_LETTERS = str.maketrans("ıأإآٱى", "iااااي")
GRAM_BITS = 20
GRAM_LENGTHS = (2, 5)
UNSPACED_GRAM_LENGTHS = (1, 3)


class Counts(NamedTuple):
    units: TextArray
    counts: Sparse  # (n_documents, len(units))


def _fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    return unicodedata.normalize(
        "NFKC", _OPTIONAL.sub("", unicodedata.normalize("NFKC", text)).casefold()
    )


def _undotted(run: str) -> str:
    """Return the run without the combining dot that folding the case of `İ` leaves behind."""
    return run.replace("i\u0307", "i")


def _in_plain_letters(run: str) -> str:
    return run if run.isascii() else _undotted(run).translate(_PLAIN_LETTERS)


def _tally(lists: pa.LargeListArray | pa.ListArray) -> Counts:
    encoded = lists.flatten().dictionary_encode()
    indices = encoded.indices.to_numpy(zero_copy_only=False, writable=True)
    parts = (np.ones(len(indices), np.float32), indices, lists.offsets.to_numpy().astype(np.int32))
    counts = sp.csr_array(parts, shape=(len(lists), len(encoded.dictionary)))
    return Counts(encoded.dictionary.to_numpy(zero_copy_only=False), counts)


def _split(whole: Counts, pieces: Callable[[str], Iterable[str]]) -> Counts:
    split = _tally(pa.array([pieces(unit) for unit in whole.units], pa.list_(pa.large_string())))
    return Counts(split.units, whole.counts @ split.counts)


def count_runs(texts: TextArray) -> Counts:
    chunks = _tally(pc.utf8_split_whitespace(pa.array(texts, pa.large_string())))
    return _split(
        chunks, lambda c: (c.lower(),) if c.isascii() and c.isalnum() else _RUN.findall(_fold(c))
    )


def without_word(text: str, run: str) -> str:
    return _RUN.sub(lambda found: "" if _fold(found[0]) == run else found[0], text)


@cache
def _stop_list(language: str | None) -> frozenset[str]:
    return frozenset(map(_fold, stopwordsiso.stopwords(language))) if language else frozenset()


def stemmer(language: str | None, plain_letters: bool = True) -> Callable[[str], str]:
    """Return the function from a run of letters to its stem.

    Letters are made plain only after stemming, as a stemmer needs the word's own spelling.
    """
    stem: Callable[[str], str] = snowball_stemmer(language) if language else str
    return (lambda run: _in_plain_letters(stem(_undotted(run)))) if plain_letters else stem


def count_words(
    runs: Counts, stemming: str | None, stop_words: str | None, plain_letters: bool = True
) -> Counts:
    """Return each row's counts of stemmed words, without the stop words.

    Where a script has no spaces, its characters and their neighbouring pairs stand for words.
    """
    spelt = _in_plain_letters if plain_letters else str
    stop, stem = set(map(spelt, _stop_list(stop_words))), stemmer(stemming, plain_letters)

    def words(run: str) -> list[str]:
        if run.isascii() or not _IS_UNSPACED(run):
            return [] if spelt(run) in stop else [stem(run)]
        characters = _CHARACTERS(run)
        pairs = map(str.__add__, characters, characters[1:])
        return [word for word in (*characters, *pairs) if word not in stop]

    return _split(runs, words)


@compiled
def _hash_grams(points: IntArray, ends: IntArray, lengths: IntArray) -> tuple[IntArray, IntArray]:
    indptr, buckets = np.zeros(len(ends) + 1, np.int32), np.empty(4 * len(points), np.int32)
    begin, filled = 0, 0
    for run, end in enumerate(ends):
        for first in range(begin, end):
            state = np.uint64(0)
            for at in range(first, min(first + lengths[run, 1], end)):
                state = (state ^ (state >> np.uint64(29))) + np.uint64(points[at])
                state *= np.uint64(0x9E3779B97F4A7C15)
                if at - first + 1 >= lengths[run, 0]:
                    buckets[filled] = state >> np.uint64(64 - GRAM_BITS)
                    filled += 1
        indptr[run + 1], begin = filled, end
    return indptr, buckets[:filled]


def count_grams(runs: Counts, plain_letters: bool = True) -> Sparse:
    """Return hashed counts of the character n-grams within runs, shape (n, 2**GRAM_BITS)."""
    unspaced = np.array([bool(_IS_UNSPACED(run)) for run in runs.units], bool)
    units = map(_in_plain_letters, runs.units) if plain_letters else runs.units
    padded = [run if bare else f" {run} " for run, bare in zip(units, unspaced, strict=True)]
    indptr, buckets = _hash_grams(
        np.frombuffer("".join(padded).encode("utf-32-le"), "<u4"),
        np.cumsum([len(run) for run in padded], dtype=np.int64),
        np.where(unspaced[:, None], UNSPACED_GRAM_LENGTHS, GRAM_LENGTHS),
    )
    ones = np.ones(len(buckets), np.float32)
    if len(buckets) > FEW_VALUES:
        return runs.counts @ sp.csr_array((ones, buckets, indptr), (len(padded), 2**GRAM_BITS))
    used, places = np.unique(buckets, return_inverse=True)
    few = runs.counts @ sp.csr_array((ones, places, indptr), (len(padded), len(used)))
    return sp.csr_array((few.data, used[few.indices], few.indptr), (few.shape[0], 2**GRAM_BITS))
