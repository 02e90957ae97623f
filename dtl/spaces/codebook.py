"""Raw rows to one matrix of named features: numbers, then categories' levels, then words."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from dtl.numerics.arrays import BoolArray, FloatArray, IntArray, Matrix, Sparse, TextArray, dense
from dtl.spaces.blank import Blank
from dtl.spaces.encoder.files import Encoder
from dtl.spaces.extremes import Range
from dtl.spaces.rows import Rows, Schema
from dtl.spaces.text import Counts, count_grams, count_runs, count_words

MOSTLY_ZERO = 0.1
# Some rows, as one matrix for each way of reading them. The features are always among these.
Encoded: TypeAlias = dict[str, Matrix]
FEATURES, GRAMS = "features", "grams"  # the second has hashed character n-grams
EMBEDDING = "embedding"  # by the encoder: float32, of unit length, and zeros for an empty text


class RowBlock(Rows, total=False):
    """Rows as they are stored: their text is cut into runs of letters, and counted."""

    n_rows: int
    part: int  # which part of the input it was read from
    runs: TextArray
    run_counts: Sparse
    embedding: FloatArray


def tokenised(rows: Rows, keep_text: bool = False) -> RowBlock:
    """Return the rows as a block with counted text. `keep_text` keeps the text, for an encoder."""
    block: Any = dict(rows)
    block["n_rows"] = int(next(iter(block.values())).shape[0])
    if "text" in block:
        block["runs"], block["run_counts"] = count_runs(block.pop("text"))
        if keep_text:
            block["text"] = rows["text"]
    return block


def rows_of(block: RowBlock, rows: IntArray) -> RowBlock:
    some: Any = dict(block) | {"n_rows": len(rows)}
    for name in some.keys() - {"n_rows", "part", "runs"}:
        some[name] = some[name][rows]
    if "runs" in some:
        used = np.unique(some["run_counts"].indices)
        some["runs"], some["run_counts"] = some["runs"][used], some["run_counts"][:, used]
    return some


def level_keys(categories: TextArray) -> Counts:
    """Count each row's levels, named "<column number>=<value>". An empty cell has none."""
    n_rows, width = categories.shape
    keys = np.array([f"{column}=" for column in range(width)], object) + categories
    present = categories != ""
    encoded = pa.array(keys[present], pa.large_string()).dictionary_encode()
    indptr = np.r_[0, np.cumsum(present.sum(axis=1))]
    parts = (np.ones(len(encoded), np.float32), encoded.indices.to_numpy(), indptr)
    units = encoded.dictionary.to_numpy(zero_copy_only=False)
    return Counts(units, sp.csr_array(parts, shape=(n_rows, len(units))))


def _in_order(found: Counts, known: pa.Array) -> Sparse:
    """Return the counts with one column for each unit of `known`. Other units are dropped."""
    places = pc.index_in(known, value_set=pa.array(found.units, pa.large_string()))
    places = places.fill_null(-1).to_numpy()
    columns = np.flatnonzero(places >= 0).astype(np.int32)
    ones = np.ones(len(columns), np.float32)
    shape = (len(found.units), len(known))
    return found.counts @ sp.csr_array((ones, (places[columns], columns)), shape=shape)


def filled(rows: Encoded) -> BoolArray:
    """Mark the rows that have any feature. A document with no known word has none."""
    if isinstance(rows[FEATURES], np.ndarray):
        return np.ones(len(rows[FEATURES]), bool)
    return np.logical_or.reduce(
        [
            X.any(axis=1) if isinstance(X, np.ndarray) else np.diff(X.indptr) > 0
            for X in rows.values()
        ]
    )


def take(rows: Encoded, positions: IntArray) -> Encoded:
    return {name: X[positions] for name, X in rows.items()}


@dataclass(frozen=True)
class Codebook:
    """A table's features and their statistics. `mean`, `deviation` and `frequency` cover all."""

    numbers: TextArray
    categories: TextArray
    text: str | None
    levels: TextArray  # see `level_keys` and `with_gaps`
    words: TextArray
    spellings: TextArray  # of each stem, its commonest form; empty without stemming
    stemming: str | None
    stop_words: str | None
    n_rows: int
    mean: FloatArray  # which also fills an empty cell; 0 for words
    deviation: FloatArray  # 1 for words
    frequency: FloatArray  # the share of rows in which the feature is not zero
    sparse: bool
    non_negative: bool
    ordinary: Range  # of the columns of numbers
    encoder: Encoder | None = None  # that gave its blocks their embeddings
    more_text: tuple[str, ...] = ()
    plain_letters: bool = True  # whether `ı` is read as `i`, and the like
    blank: Blank = "none"  # which dense rows hold nothing

    @property
    def schema(self) -> Schema:
        return Schema(tuple(self.numbers), tuple(self.categories), self.text, tuple(self.more_text))

    @property
    def n_features(self) -> int:
        return len(self.mean)

    @property
    def varying(self) -> BoolArray:
        return self.deviation > 1e-12 * np.abs(self.mean)

    @property
    def like_counts(self) -> bool:
        """Whether the rows look like documents, for which TF-IDF and the cosine make sense."""
        mostly_zero = self.n_features > 0 and self.frequency.mean() < MOSTLY_ZERO
        return self.text is not None or bool(self.non_negative and mostly_zero)

    @property
    def names(self) -> TextArray:
        """Readable names of the features."""
        columns = np.r_[self.categories, self.numbers]
        keys = (level.partition("=") for level in self.levels)
        levels = np.array([f"{columns[int(c)]}={v or '(empty)'}" for c, _, v in keys], object)
        return np.concatenate(
            [self.numbers, levels, self.spellings if self.stemming else self.words]
        )

    @cached_property
    def owners(self) -> IntArray:
        """The column that each number and level comes from, with the numbers first."""
        keys = np.array([int(level.partition("=")[0]) for level in self.levels], np.int64)
        n_numbers, n_categories = len(self.numbers), len(self.categories)
        of_levels = np.where(keys < n_categories, keys + n_numbers, keys - n_categories)
        return np.r_[np.arange(n_numbers), of_levels]

    @cached_property
    def gaps(self) -> dict[int, int]:
        """For each column of numbers whose emptiness is a feature, that feature's position."""
        n = len(self.numbers)
        return {own: n + at for at, own in enumerate(self.owners[n:].tolist()) if own < n}

    def with_gaps(self, shares: Mapping[int, float]) -> "Codebook":
        """Return the codebook with a level that marks the empty cells of some columns of numbers.

        `shares` maps each such column to its share of empty cells. These levels come last. Their
        keys have an empty value, and column numbers that follow those of the categories.
        """
        keys = np.array([f"{len(self.categories) + column}=" for column in shares], object)
        at, share = len(self.owners), np.array(list(shares.values()))
        return replace(
            self,
            levels=np.r_[self.levels, keys],
            mean=np.insert(self.mean, at, share),
            deviation=np.insert(self.deviation, at, np.sqrt(share * (1 - share))),
            frequency=np.insert(self.frequency, at, share),
        )

    @cached_property
    def _levels(self) -> pa.Array:
        return pa.array(self.levels[: len(self.levels) - len(self.gaps)], pa.large_string())

    @cached_property
    def _words(self) -> pa.Array:
        return pa.array(self.words, pa.large_string())

    def for_new_rows(self) -> "Codebook":
        return replace(self, spellings=self.words[:0])

    def _numbers(self, numbers: Matrix) -> Matrix:
        mean, deviation = self.mean[: len(self.numbers)], self.deviation[: len(self.numbers)]
        numbers = self.ordinary.tamed(numbers)
        if not isinstance(numbers, np.ndarray):
            if np.isnan(numbers.data).any():
                data = np.where(np.isnan(numbers.data), mean[numbers.indices], numbers.data)
                numbers = sp.csr_array((data, numbers.indices, numbers.indptr), numbers.shape)
        elif (missing := np.isnan(numbers)).any():
            numbers = np.where(missing, mean, numbers)
        if self.text is not None:  # so that no unit drowns the words
            numbers = (numbers - mean) / np.where(deviation > 0, deviation, 1)
        return numbers

    def encode(
        self,
        block: RowBlock,
        rows: IntArray | slice = slice(None),
        wanted: Collection[str] = (FEATURES,),
    ) -> Encoded:
        """Return the rows' features, and any other `wanted` matrices.

        A missing number becomes its column's mean.
        """
        parts: list[Any] = []
        encoded: Encoded = {}
        if len(self.numbers):
            parts.append(self._numbers(block["numbers"][rows]))
        if len(self.categories):
            parts.append(_in_order(level_keys(block["categories"][rows]), self._levels))
        if self.gaps:
            empty = np.isnan(dense(block["numbers"][rows][:, list(self.gaps)]))
            parts.append(empty.astype(np.float32))
        if self.text is not None:
            counts = block["run_counts"][rows]
            used = np.flatnonzero(np.bincount(counts.indices, minlength=counts.shape[1]))
            runs = Counts(block["runs"][used], counts[:, used])
            words = count_words(runs, self.stemming, self.stop_words, self.plain_letters)
            parts.append(_in_order(words, self._words))
            if GRAMS in wanted:
                encoded[GRAMS] = count_grams(runs, self.plain_letters)
            if EMBEDDING in wanted and self.encoder:
                encoded[EMBEDDING] = block["embedding"][rows]
        if self.sparse:
            parts = [sp.csr_array(part, dtype=np.float32, copy=len(parts) == 1) for part in parts]
            features = parts[0] if len(parts) == 1 else sp.hstack(parts, "csr")
            features.sum_duplicates()
        else:
            parts = [dense(part) for part in parts]
            features = parts[0] if len(parts) == 1 else np.hstack(parts)
        return encoded | {FEATURES: features}
