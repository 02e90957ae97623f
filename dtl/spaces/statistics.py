"""Column statistics of one block, their sum over blocks, and the codebook that they determine."""

import warnings
from collections.abc import Sequence
from functools import reduce
from typing import Any, TypedDict

import numpy as np
import pandas as pd
import pyarrow as pa
import scipy.sparse as sp

from dtl.errors import InputError, InputWarning
from dtl.numerics.arrays import BoolArray, FloatArray, IntArray, Matrix, TextArray
from dtl.numerics.compiled import compiled
from dtl.settings.domain import DomainSettings
from dtl.spaces.blank import Blank, are_blank
from dtl.spaces.codebook import Codebook, RowBlock, level_keys
from dtl.spaces.extremes import Range
from dtl.spaces.rows import Schema
from dtl.spaces.text import Counts, count_words, stemmer

MAX_LEVELS = 200
# The rows of the "moments"
COUNT, MEAN, SQUARES, NON_ZERO, NEGATIVE = range(5)
_TALLY_TYPES = pa.schema({"units": pa.large_string(), "documents": pa.int64()})


class Tally(TypedDict):
    units: TextArray
    documents: IntArray  # how many rows have each


class Statistics(TypedDict):
    n_rows: int
    n_blank: int  # of those rows, which count in nothing else
    sparse: bool
    empty_levels: int
    n_extreme: int
    first_extreme: list[Any]  # its row, column and value; empty if there is none
    moments: FloatArray  # (5, columns of numbers)
    tallies: dict[str, Tally]  # of "levels", "words" and "runs", where the table has them


@compiled
def _dense_moments(X: FloatArray) -> FloatArray:
    moments = np.zeros((5, X.shape[1]))
    # Sums about a value of the column keep their digits, and are exactly 0 for a constant.
    origin = np.full(X.shape[1], np.nan)
    for row in X:
        for j, value in enumerate(row):
            if value == value:
                if origin[j] != origin[j]:
                    origin[j] = value
                moments[COUNT, j] += 1
                moments[MEAN, j] += value - origin[j]
                moments[SQUARES, j] += (value - origin[j]) ** 2
                moments[NON_ZERO, j] += value != 0
                moments[NEGATIVE, j] += value < 0
    for j in range(X.shape[1]):
        if not moments[COUNT, j]:
            continue
        shift = moments[MEAN, j] / moments[COUNT, j]
        moments[SQUARES, j] -= shift * moments[MEAN, j]
        moments[MEAN, j] = origin[j] + shift
    return moments


def _moments(X: Matrix) -> FloatArray:
    if isinstance(X, np.ndarray):
        return _dense_moments(X)

    def total(values: Any) -> np.ndarray:
        return np.bincount(X.indices, values, X.shape[1])

    missing = np.isnan(X.data)
    data, count = np.where(missing, 0, X.data).astype(np.float64), X.shape[0] - total(missing)
    mean = total(data) / np.maximum(count, 1)
    squares = total(data**2) - count * mean**2
    return np.stack([count, mean, squares, total(data != 0), total(data < 0)])


def _pool(a: FloatArray, b: FloatArray) -> FloatArray:
    """Return the moments of two sets of rows together."""
    pooled, gap = a + b, b[MEAN] - a[MEAN]
    share = b[COUNT] / np.maximum(pooled[COUNT], 1)
    pooled[MEAN] = a[MEAN] + gap * share
    pooled[SQUARES] += gap**2 * a[COUNT] * share
    return pooled


def _tally(found: Counts) -> Tally:
    documents = np.bincount(found.counts.indices, minlength=len(found.units))
    return {"units": found.units, "documents": documents}


def _first(numbers: Matrix, extreme: BoolArray, start: int) -> list[Any]:
    """Return the row, column and value of the first extreme cell, or [] if there is none."""
    if not extreme.any():
        return []
    at = int(extreme.argmax())
    if isinstance(numbers, np.ndarray):
        row, column = divmod(at, numbers.shape[1])
    else:
        row, column = int(np.searchsorted(numbers.indptr, at, "right")) - 1, numbers.indices[at]
    return [start + row, int(column), float(numbers[row, column])]


def take_statistics(
    block: RowBlock,
    start: int,
    ordinary: Range,
    blank: Blank,
    stemming: str | None,
    stop_words: str | None,
) -> Statistics:
    numbers, tallies, empty_levels = block.get("numbers", np.zeros((0, 0))), {}, 0
    is_blank = are_blank(block, np.arange(block["n_rows"]), blank)
    if is_blank.any() and "numbers" in block:
        numbers = np.where(is_blank[:, None], np.nan, numbers)
    extreme = ordinary.exceeded(numbers)
    if "categories" in block:
        categories = block["categories"]
        tallies["levels"] = _tally(level_keys(categories))
        empty_levels = int((categories == "").sum())
    if "runs" in block:
        runs = Counts(block["runs"], block["run_counts"])
        tallies["words"] = _tally(count_words(runs, stemming, stop_words))
        if stemming:
            tallies["runs"] = _tally(runs)
    return {
        "n_rows": block["n_rows"],
        "n_blank": int(is_blank.sum()),
        "sparse": "runs" in block or sp.issparse(numbers),
        "empty_levels": empty_levels,
        "n_extreme": int(extreme.sum()),
        "first_extreme": _first(numbers, extreme, start),
        "moments": _moments(ordinary.tamed(numbers) if extreme.any() else numbers),
        "tallies": tallies,
    }


def _add_tallies(tallies: Sequence[Tally]) -> Tally:
    table = pa.concat_tables(pa.table(dict(tally), _TALLY_TYPES) for tally in tallies)
    table = table.group_by("units", use_threads=False).aggregate([("documents", "sum")])
    return {"units": table["units"].to_numpy(), "documents": table["documents_sum"].to_numpy()}


def add_statistics(parts: Sequence[Statistics]) -> Statistics:
    tallies = [part["tallies"] for part in parts]
    return {
        "n_rows": sum(part["n_rows"] for part in parts),
        "n_blank": sum(part["n_blank"] for part in parts),
        "sparse": any(part["sparse"] for part in parts),
        "empty_levels": sum(part["empty_levels"] for part in parts),
        "n_extreme": sum(part["n_extreme"] for part in parts),
        "first_extreme": next(filter(None, (part["first_extreme"] for part in parts)), []),
        "moments": reduce(_pool, (part["moments"] for part in parts)),
        "tallies": {key: _add_tallies([each[key] for each in tallies]) for key in tallies[0]},
    }


def _commonest(found: Statistics, key: str) -> pd.DataFrame:
    """Return a tally, commonest first, in an order that does not depend on the blocks."""
    tally = dict(found["tallies"].get(key, {"units": [], "documents": []}))
    order = [("documents", "descending"), ("units", "ascending")]
    return pa.table(tally, _TALLY_TYPES).sort_by(order).to_pandas()


def _levels(found: Statistics, schema: Schema, name: str) -> pd.DataFrame:
    levels = _commonest(found, "levels")
    columns = pd.Series([int(key.partition("=")[0]) for key in levels["units"]], dtype=int)
    for column, count in columns.value_counts().items():
        if count > MAX_LEVELS:
            message = (
                f"{name}: column {schema.categories[column]!r} has {count:,} different values, and "
                f"only the {MAX_LEVELS} commonest are features. If it is text or a name for the "
                "row, say so with text_column, id_column or ignore."
            )
            warnings.warn(message, InputWarning, stacklevel=2)
    return levels[columns.groupby(columns).cumcount() < MAX_LEVELS].sort_values("units")


def _spellings(found: Statistics, words: TextArray, stemming: str | None) -> TextArray:
    if not stemming:
        return words[:0]
    stem = stemmer(stemming)
    spelling = {stem(run): run for run in _commonest(found, "runs")["units"][::-1]}
    return np.array([spelling.get(word, word) for word in words], object)


def missing_cells(found: Statistics) -> int:
    return int((found["n_rows"] - found["moments"][COUNT]).sum()) + found["empty_levels"]


def warn_of_extremes(found: Statistics, schema: Schema, name: str) -> None:
    if count := found["n_extreme"]:
        row, column, value = found["first_extreme"]
        others = f", as are {count - 1:,} other cells" if count > 1 else ""
        message = (
            f"{name}, data row {row + 1}, column {schema.numbers[column]!r}: {value:.10g} is far "
            f"beyond the column's other values{others}. Such a value is moved to the edge of the "
            "ordinary range. If it stands for missing, leave the cell empty."
        )
        warnings.warn(message, InputWarning, stacklevel=2)


def fit_codebook(
    found: Statistics, schema: Schema, ordinary: Range, settings: DomainSettings, name: str
) -> Codebook:
    n_rows, moments = max(found["n_rows"] - found["n_blank"], 1), found["moments"]
    levels, words = _levels(found, schema, name), _commonest(found, "words")
    words = words[words["documents"] >= settings.min_documents][: settings.max_words]
    if len(schema.numbers) + len(levels) + len(words) == 0:
        raise InputError(
            f"{name} has no features: its columns are empty, or no word occurs in "
            f"{settings.min_documents} rows (the min_documents setting)."
        )
    vocabulary, shares = words["units"].to_numpy(object), levels["documents"].to_numpy() / n_rows
    return Codebook(
        numbers=np.array(schema.numbers, object),
        categories=np.array(schema.categories, object),
        text=schema.text,
        more_text=schema.more_text,
        levels=levels["units"].to_numpy(object),
        words=vocabulary,
        spellings=_spellings(found, vocabulary, settings.stemming),
        stemming=settings.stemming,
        stop_words=settings.stop_words,
        n_rows=found["n_rows"],
        mean=np.r_[moments[MEAN], shares, np.zeros(len(words))],
        deviation=np.sqrt(
            np.r_[moments[SQUARES].clip(0) / n_rows, shares * (1 - shares), np.ones(len(words))]
        ),
        frequency=np.r_[moments[NON_ZERO] / n_rows, shares, words["documents"].to_numpy() / n_rows],
        sparse=found["sparse"],
        non_negative=not moments[NEGATIVE].any(),
        ordinary=ordinary,
    )
