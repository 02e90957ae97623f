"""The chosen features' profiles and their kernel, block by block, on a bounded sample of rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any, NamedTuple, TypedDict

import numpy as np
import scipy.sparse as sp

from dtl.domain import Dataset
from dtl.labels import Labels
from dtl.numerics.arrays import FloatArray, IntArray, Matrix, dense, stack_rows
from dtl.numerics.sampling import sample
from dtl.sorting.kernels import ProfileSums, square_root
from dtl.spaces.codebook import FEATURES, Codebook, Encoded, RowBlock
from dtl.spaces.documents import tf_idf
from dtl.spaces.table import rows_by_block, split_like

# At these sizes a correlation's standard error is under 0.01 for up to 2,000 dense features.
MOST_ROWS, MOST_VALUES = 50_000, 25_000_000


@dataclass(frozen=True)
class Chosen:
    """Some features of one domain: standardised numbers, or with no `mean`, TF-IDF of counts."""

    features: IntArray
    width: int  # the first so many are sorted; any others are matched by extension
    mean: FloatArray | None = None
    deviation: FloatArray | None = None

    def values(self, encoded: Encoded, codebook: Codebook) -> Matrix:
        if self.mean is None or self.deviation is None:
            return tf_idf(codebook).apply(encoded)[:, self.features]
        centred = dense(encoded[FEATURES][:, self.features]) - self.mean
        return (centred / self.deviation).astype(np.float32)


class _Part(TypedDict):
    X: Matrix
    labels: IntArray


class FeatureKernel(TypedDict):
    sums: dict[str, Any]  # the fields of `ProfileSums`
    kernel: FloatArray
    sorted: FloatArray  # the form of the kernel that is matched


class Profiles(NamedTuple):
    columns: Chosen
    parts: Sequence[_Part]  # of the sampled rows
    n_classes: int
    kind: str  # of kernel
    given: FloatArray | None = None  # a precomputed kernel, which takes its place

    def rows(self) -> tuple[Matrix, IntArray]:
        X, labels = zip(*((part["X"], part["labels"]) for part in self.parts), strict=True)
        return stack_rows(X), stack_rows(labels)

    def sums(self, X: Matrix, labels: IntArray) -> ProfileSums:
        return ProfileSums.of(X[:, : self.columns.width], labels, self.n_classes)

    def kernel(self, sums: ProfileSums) -> FeatureKernel:
        """Return the features' kernel, and the form of it that is matched.

        The square root sharpens a table's structure. Between words it would amplify noise.
        """
        mean, deviation = self.columns.mean, self.columns.deviation
        if self.given is not None:
            return {"sums": vars(sums), "kernel": self.given, "sorted": self.given}
        K = sums.kernel(self.kind, 0.0 if mean is None or deviation is None else mean / deviation)
        return {"sums": vars(sums), "kernel": K, "sorted": K if mean is None else square_root(K)}


def _weigh_words(block: RowBlock, rows: IntArray, codebook: Codebook) -> FloatArray:
    X = sp.csr_array(tf_idf(codebook).apply(codebook.encode(block, rows)))
    return X.astype(np.float64).power(2).sum(axis=0)


def word_energy(domain: Dataset) -> FloatArray:
    """Return each word's share of the squared TF-IDF, which is high for common, topical words."""
    rows = sample(domain.own_rows, MOST_ROWS, domain.seed)
    blocks, within = rows_by_block(domain.table.blocks, rows)
    parts = domain.workspace.map(_weigh_words, blocks, within, codebook=domain.codebook)
    return np.sum(parts, axis=0) / len(rows)


def _cut_profiles(
    block: RowBlock, rows: IntArray, labels: IntArray, codebook: Codebook, columns: Chosen
) -> _Part:
    return {"X": columns.values(codebook.encode(block, rows), codebook), "labels": labels}


def take_profiles(domain: Dataset, columns: Chosen, labels: Labels) -> list[_Part]:
    """Return the chosen features' values and the strata of a sample of rows, a part a block."""
    most = MOST_ROWS if columns.mean is None else min(MOST_ROWS, MOST_VALUES // columns.width)
    rows = sample(domain.own_rows, most, domain.seed)
    if len(labels.rows) <= most // 10:  # where labels are few, the sample has them all
        rows = np.union1d(rows, np.intersect1d(labels.rows, domain.own_rows))
    blocks, within = rows_by_block(domain.table.blocks, rows)
    own = split_like(domain.strata(labels)[rows], within)
    shared = {"codebook": domain.codebook, "columns": columns}
    return domain.workspace.map(_cut_profiles, blocks, within, own, **shared)


def feature_kernel(profiles: Profiles) -> FeatureKernel:
    each = (profiles.sums(part["X"], part["labels"]) for part in profiles.parts)
    return profiles.kernel(reduce(add, each))
