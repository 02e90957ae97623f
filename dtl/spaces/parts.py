"""Spaces for a table of several parts: text, numbers, categories, and each vector.

In a space of the whole row, the part with the most columns drowns the others.
"""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dtl.numerics.arrays import IntArray
from dtl.spaces.codebook import Codebook, Encoded
from dtl.spaces.documents import tf_idf
from dtl.spaces.space import Space

MOST_DENSE = 2048  # columns of a sparse table's part, for it to be made dense
MOST_VECTORS = 8  # that get a space each; any more share one
FEW_TOPICS = 8  # where a text has few subjects, any more are noise
TOGETHER, BESIDE_TEXT = "parts together", "columns beside the text"
_IN_VECTOR = re.compile(r"(.*)\[\d+\]", re.DOTALL)


class Parts(NamedTuple):
    words: Space | None
    others: list[Space]


def _columns(codebook: Codebook) -> dict[str, IntArray]:
    """Return the features of each part but the words."""
    found: dict[str, list[int]] = {}
    for column, name in enumerate(codebook.numbers):
        part = f"vector {listed[1]}" if (listed := _IN_VECTOR.fullmatch(name)) else "numbers"
        if listed and part not in found and len(found) >= MOST_VECTORS:
            part = "other vectors"
        found.setdefault(part, []).append(column)
    levels = len(codebook.numbers) + np.arange(len(codebook.levels))
    return {name: np.array(own) for name, own in found.items()} | {"categories": levels}


def _space(codebook: Codebook, name: str, columns: IntArray) -> Space:
    """Return the space of one part of a table's columns, scaled to a total variance of 1.

    Numbers get equal variances, and the levels of categories keep their relative ones.
    """
    if codebook.sparse and len(columns) > MOST_DENSE:
        return Space(name, columns, np.ones(len(columns)))
    mean, deviation = codebook.mean[columns], codebook.deviation[columns]
    if name == "categories":
        return Space(name, columns, np.full(len(columns), 1 / np.linalg.norm(deviation)), mean)
    if codebook.text is not None:  # its numbers are standardised as they are encoded
        mean, deviation = np.zeros(len(columns)), np.ones(len(columns))
    return Space(name, columns, 1 / deviation / np.sqrt(len(columns)), mean)


def parts_of(codebook: Codebook, kept: IntArray | None) -> Parts:
    """Return a space for each part that varies among the `kept` features; none if it is alone."""
    usable = codebook.varying
    if kept is not None:
        usable &= np.isin(np.arange(len(usable)), kept)
    varying = {name: own[usable[own]] for name, own in _columns(codebook).items()}
    others = [_space(codebook, name, own) for name, own in varying.items() if len(own)]
    words = np.flatnonzero(usable)
    words = words[words >= len(codebook.numbers) + len(codebook.levels)]
    text = replace(tf_idf(codebook).keeping(words), name="words") if len(words) else None
    return Parts(text, others) if len(others) + bool(text) > 1 else Parts(None, [])


def together(others: list[Space], topics: Space | None) -> list[Space]:
    """Return dense spaces in which all parts count alike, so that they can act on each other.

    `topics` is the words' space, reduced if they are many.
    """
    if not others or any(each.sparse for each in others):
        return []
    order = np.argsort(columns := np.concatenate([each.columns for each in others]))
    weights = np.concatenate([each.weights for each in others])[order]
    if topics is None:
        offset = np.concatenate([np.asarray(each.offset) for each in others])[order]
        return [Space(TOGETHER, columns[order], weights / np.sqrt(len(others)), offset)]
    columns, weights = np.r_[columns[order], topics.columns], np.r_[weights, topics.weights]
    joined = replace(topics, columns=columns, weights=weights, beside=len(order))
    if (axes := topics.components) is None:
        return [replace(joined, name=TOGETHER, components=np.eye(len(topics.columns), dtype="f"))]
    return [
        replace(joined, name=f"{TOGETHER}, {count} topics", components=axes[:, :count].copy())
        for count in sorted({axes.shape[1], min(FEW_TOPICS, axes.shape[1])})
    ]


def beside_short_text(codebook: Codebook, sample: Encoded) -> Space | None:
    """Return the space of the other columns, if they outnumber the words in a row's text.

    Such a text is a remark, and the columns say more about which rows are alike.
    """
    n_words = codebook.frequency[len(codebook.owners) :].sum()
    if codebook.text is None or len(codebook.numbers) + len(codebook.categories) <= n_words:
        return None
    spaces = together(parts_of(codebook, None).others, None)
    return replace(spaces[0], name=BESIDE_TEXT) if spaces else None
