"""The scripts that texts are written in. What was learnt in one says nothing of another."""

import unicodedata
from collections.abc import Iterable
from functools import cache

import numpy as np

from dtl.numerics.arrays import BoolArray
from dtl.spaces.codebook import RowBlock


@cache
def _script(letter: str) -> str:
    """A letter's name begins with its script. Digits and signs have none."""
    script = unicodedata.name(letter, "").partition(" ")[0] if letter.isalpha() else ""
    return "CJK" if script in ("HIRAGANA", "KATAKANA") else script


def scripts_of(words: Iterable[str]) -> list[str]:
    return [_script(word[0]) if word else "" for word in words]


def written_in(block: RowBlock, scripts: Iterable[str]) -> BoolArray:
    """Mark the rows that have a word in one of these scripts, or no word with letters."""
    own, counts = np.array(scripts_of(block["runs"]), object), block["run_counts"]
    known = np.isin(own, list(scripts))
    return (counts @ known > 0) | (counts @ (own != "") == 0)
