"""The scripts that texts are written in. What was learnt in one says nothing of another."""

import unicodedata
from collections.abc import Iterable
from functools import cache

import numpy as np

from dtl.numerics.arrays import BoolArray, IntArray
from dtl.numerics.sampling import sample
from dtl.spaces.codebook import RowBlock
from dtl.spaces.table import StoredTable, rows_by_block

MOST_ROWS = 2000


@cache
def _script(letter: str) -> str:
    """A letter's name begins with its script. Digits and signs have none."""
    script = unicodedata.name(letter, "").partition(" ")[0] if letter.isalpha() else ""
    return "CJK" if script in ("HIRAGANA", "KATAKANA") else script


def scripts_of(words: Iterable[str]) -> list[str]:
    return [_script(word[0]) if word else "" for word in words]


def scripts_in(table: StoredTable, rows: IntArray) -> frozenset[str] | None:
    """Return the scripts of some rows; None where the table has more than text to go by."""
    if table.codebook.n_features != len(table.codebook.words):
        return None
    found: set[str] = set()
    for block, own in zip(*rows_by_block(table.blocks, sample(rows, MOST_ROWS, 0)), strict=True):
        found.update(scripts_of(block["runs"][np.unique(block["run_counts"][own].indices)]))
    return frozenset(found - {""})


def written_in(block: RowBlock, scripts: Iterable[str]) -> BoolArray:
    """Mark the rows that have a word in one of these scripts, or no word with letters."""
    own, counts = np.array(scripts_of(block["runs"]), object), block["run_counts"]
    known = np.isin(own, list(scripts))
    return (counts @ known > 0) | (counts @ (own != "") == 0)
