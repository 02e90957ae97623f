"""The chosen features' profiles and their kernel, block by block, on a bounded sample of rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from dtl.bridges.analogy.sorting.kernels import ProfileSums, square_root
from dtl.execution.workspace import Workspace
from dtl.numerics.arrays import FloatArray, IntArray, Matrix, dense, stack_rows
from dtl.numerics.sampling import sample
from dtl.spaces.codebook import Codebook, Encoded
from dtl.spaces.space import tf_idf
from dtl.spaces.table import StoredTable, rows_by_block
from dtl.store.records import Block

# At these sizes a correlation's standard error is under 0.01 for up to 2,000 dense features.
MOST_ROWS, MOST_VALUES = 50_000, 25_000_000


@dataclass(frozen=True)
class Columns:
    """Some features of one domain: standardised numbers, or with no `mean`, TF-IDF of counts."""

    features: IntArray
    width: int  # the first so many are sorted; any others are matched by extension
    mean: FloatArray | None = None
    deviation: FloatArray | None = None

    def values(self, encoded: Encoded, codebook: Codebook) -> Matrix:
        if self.mean is None or self.deviation is None:
            return tf_idf(codebook).apply(encoded)[:, self.features]
        centred = dense(encoded.features[:, self.features]) - self.mean
        return (centred / self.deviation).astype(np.float32)


class Profiles(NamedTuple):
    columns: Columns
    parts: Sequence[Block]  # "X" and "labels" of the sampled rows
    n_classes: int
    kind: str  # of kernel
    given: FloatArray | None = None  # a precomputed kernel, which takes its place

    def rows(self) -> tuple[Matrix, IntArray]:
        X, labels = (stack_rows([part[key] for part in self.parts]) for key in ("X", "labels"))
        return X, labels

    def sums(self, X: Matrix, labels: IntArray) -> ProfileSums:
        return ProfileSums.of(X[:, : self.columns.width], labels, self.n_classes)

    def kernels(self, sums: ProfileSums) -> dict[str, FloatArray]:
        """Return the `kernel`, and the form of it that is `sorted`.

        The square root sharpens a table's structure. Between words it would amplify noise.
        """
        mean, deviation = self.columns.mean, self.columns.deviation
        if self.given is not None:
            return {"kernel": self.given, "sorted": self.given}
        K = sums.kernel(self.kind, 0.0 if mean is None or deviation is None else mean / deviation)
        return {"kernel": K, "sorted": K if mean is None else square_root(K)}


def _sampled(side: StoredTable, most: int, labels: IntArray, seed: int) -> IntArray:
    """Where labels are few, the sample has them all."""
    rows, labelled = sample(side.n_rows, most, seed), np.flatnonzero(labels >= 0)
    return np.union1d(rows, labelled) if len(labelled) <= most // 10 else rows


def _weigh_words(block: Block, rows: IntArray, codebook: Codebook) -> Block:
    X = sp.csr_array(tf_idf(codebook).apply(codebook.encode(block, rows)))
    return {"energy": np.bincount(X.indices, np.square(X.data, dtype=np.float64), X.shape[1])}


def _add_weights(parts: Sequence[Block]) -> Block:
    return {"energy": sum(part["energy"] for part in parts)}


def word_energy(workspace: Workspace, side: StoredTable, seed: int) -> FloatArray:
    """Return each word's share of the squared TF-IDF, which is high for common, topical words."""
    rows = sample(side.n_rows, MOST_ROWS, seed)
    parts = workspace.map(_weigh_words, *rows_by_block(side.blocks, rows), codebook=side.codebook)
    return workspace.reduce(_add_weights, parts)["energy"] / len(rows)


def _cut_profiles(
    block: Block, rows: IntArray, labels: IntArray, codebook: Codebook, columns: Columns
) -> Block:
    return {"X": columns.values(codebook.encode(block, rows), codebook), "labels": labels}


def take_profiles(
    workspace: Workspace, side: StoredTable, columns: Columns, labels: IntArray, seed: int
) -> list[Block]:
    most = MOST_ROWS if columns.mean is None else min(MOST_ROWS, MOST_VALUES // columns.width)
    rows = _sampled(side, most, labels, seed)
    blocks, within = rows_by_block(side.blocks, rows)
    own = np.split(labels[rows], np.cumsum([len(part) for part in within])[:-1])
    return workspace.map(
        _cut_profiles, blocks, within, own, codebook=side.codebook, columns=columns
    )


def _sum_profiles(profiles: Profiles) -> Block:
    each = (profiles.sums(part["X"], part["labels"]) for part in profiles.parts)
    return vars(reduce(add, each))


def _feature_kernel(profiles: Profiles, sums: Sequence[Block]) -> Block:
    total = reduce(add, (ProfileSums(**part) for part in sums))
    return {"sums": vars(total), **profiles.kernels(total)}


def feature_kernels(workspace: Workspace, sides: Sequence[Profiles]) -> list[Block]:
    """Return each side's `sums` and kernels. Sums are W by W, so at most 8 tasks share a side."""
    sums = []
    for side in sides:
        groups = [side._replace(parts=side.parts[i::8]) for i in range(min(8, len(side.parts)))]
        sums.append(workspace.map(_sum_profiles, groups))
    return workspace.map(_feature_kernel, [side._replace(parts=()) for side in sides], sums)
