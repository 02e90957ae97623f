"""Which columns or words gave a row its answer: it is scored again without each in turn.

That asks nothing of the learners, and is in the target's own terms.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from dtl.model.model import Model
from dtl.numerics.arrays import IntArray, dense
from dtl.spaces.codebook import RowBlock, rows_of
from dtl.spaces.text import without_word

MOST_TRIED, LISTED = 256, 10  # features of one row
Embed = Callable[[RowBlock], RowBlock]  # gives rows that have their `text` an embedding


def _worth_trying(model: Model, row: RowBlock, most: int) -> IntArray:
    """Return up to `most` columns of numbers that are likeliest to explain the row's answer.

    They are the furthest from their usual value, in standard deviations weighted by importance.
    """
    if "numbers" not in row:
        return np.zeros(0, np.int64)
    values, codebook = dense(row["numbers"])[0], model.codebook
    usual = 0 if sp.issparse(row["numbers"]) else codebook.mean[: len(values)]
    sizes = np.nan_to_num(np.abs(values - usual) / codebook.deviation[: len(values)].clip(1e-30))
    if model.importance is not None:
        sizes *= np.sqrt(model.importance[: len(values)] + 1 / len(values) ** 2)
    order = np.argsort(-sizes, kind="stable")[:most]
    return order[sizes[order] > 0]


def _variants(model: Model, row: RowBlock, most: int) -> tuple[list[str], RowBlock]:
    """Return some features' names, and the row as it is and then without each of them."""
    codebook, numbers = model.codebook, _worth_trying(model, row, most)
    levels = np.flatnonzero(row["categories"][0] != "") if "categories" in row else numbers[:0]
    words = np.arange(min(len(row.get("runs", ())), 4 * most))
    names = [
        *codebook.numbers[numbers],
        *codebook.categories[levels],
        *row.get("runs", words)[words],
    ]
    copies: Any = rows_of(row, np.zeros(1 + len(names), np.int64))
    first, second, third = np.split(
        1 + np.arange(len(names)), np.cumsum([len(numbers), len(levels)])
    )

    def dropped(X: Any, rows: IntArray, columns: IntArray) -> Any:
        marks = sp.csr_array((np.ones(len(rows), X.dtype), (rows, columns)), X.shape)
        return sp.csr_array(X - X.multiply(marks))

    if len(numbers) and sp.issparse(copies["numbers"]):
        copies["numbers"] = dropped(copies["numbers"], first, numbers)
    elif len(numbers):
        copies["numbers"][first, numbers] = np.nan
    if len(levels):
        copies["categories"][second, levels] = ""
    if len(words):
        copies["run_counts"] = dropped(copies["run_counts"], third, words)
        if "text" in copies:
            copies["text"][third] = [without_word(row["text"][0], w) for w in row["runs"][words]]
    return names, copies


def explained(
    model: Model, block: RowBlock, position: int, embed: Embed | None = None, most: int = MOST_TRIED
) -> list[dict[str, Any]]:
    """Return the features that count most for one row's answer, strongest first.

    An effect is how far the answer's log odds fall without the feature, or how far a number does.
    """
    names, variants = _variants(model, rows_of(block, np.array([position])), most)
    values = model.predict_block(embed(variants) if embed else variants).values
    effects = model.task.effects(values[0], values[1:], model.cutoffs)
    order = np.argsort(-np.abs(effects), kind="stable")[:LISTED]
    return [{"feature": str(names[i]), "effect": float(effects[i])} for i in order if effects[i]]


def explanations(
    model: Model, block: RowBlock, ids: Sequence[str], embed: Embed
) -> list[dict[str, Any]]:
    """Return each row's `id`, its answer under the name of that column, and its `features`."""
    table = model.table(model.answer_block(embed(block)), block.get("batches"))
    answers = table.select([0]).to_pylist()
    return [
        {"id": name, **answer, "features": explained(model, block, row, embed)}
        for row, (name, answer) in enumerate(zip(ids, answers, strict=True))
    ]
