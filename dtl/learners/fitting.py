"""Learners at work on a domain's rows, across the workers."""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

import numpy as np

from dtl.domain import MOST_VALUES, Dataset
from dtl.evidence import Evidence
from dtl.labels import Labels
from dtl.learners.maths.learner import Fit, Learner, Shape, Shard, Training
from dtl.learners.maths.scorer import Scorer, merged
from dtl.numerics.arrays import FloatArray, IntArray, Matrix, stack_rows
from dtl.settings.sizes import Sizes
from dtl.spaces.codebook import Codebook, Encoded, RowBlock
from dtl.spaces.space import ROW_CHUNK, Placement, Space
from dtl.spaces.table import rows_by_block

SETTLED = 0.01  # scores with this share of noise correlate by 0.995 with those of all shards


class OtherRows(NamedTuple):
    """Rows of another table that are fitted beside a domain's own, already in their space."""

    X: Matrix
    evidence: Evidence


class Fitted(NamedTuple):
    learner: Learner
    space: Placement
    fits: Sequence[Fit]  # one, or one for each shard of the rows

    @property
    def name(self) -> str:
        return f"{self.space.name}, {self.learner.name}"

    @property
    def held_out(self) -> FloatArray:
        return self.fits[0].held_out

    def scorers(self, space: Space | None = None) -> list[Scorer]:
        """Return scorers that read rows through `space`; by default, the space of the fit."""
        read = space or self.space
        assert isinstance(read, Space)
        each = (Scorer.of(read, fit.predictor, fit.bias) for fit in self.fits)
        return merged([scorer.scaled(1 / len(self.fits)) for scorer in each])


def _fit(
    learner: Learner,
    space: Placement,
    context: Encoded | None,
    rows: Encoded,
    evidence: Evidence,
    beside: OtherRows | None,
    sizes: Sizes,
    seed: int,
) -> Fit:
    X = space.apply(rows)
    if beside:
        X, evidence = stack_rows([X, beside.X]), Evidence.stacked([evidence, beside.evidence])
    return learner.fit(Training(X, evidence, sizes, seed, context and space.apply(context)))


def fit_each(
    domain: Dataset,
    evidence: Evidence,
    spaces: Sequence[Placement],
    learners: Sequence[Learner],
    beside: OtherRows | None = None,
) -> list[Fitted]:
    """Return each learner's fit in each space that it suits, on a sample of the evidence."""
    evidence, sizes = evidence.at_most(domain.most_fitted, domain.seed), domain.sizes
    n_rows = len(evidence.rows) + (len(beside.evidence.rows) if beside else 0)
    tried = [
        (learner, space, domain.sample if learner.needs_context else None)
        for space in spaces
        for learner in learners
        if learner.suits(Shape(n_rows, space.width, len(domain.task.names), space.sparse, sizes))
    ]
    if not tried:
        return []
    shared = {"evidence": evidence.for_learning(), "beside": beside, "sizes": sizes}
    fits = domain.workspace.map(
        _fit,
        *zip(*tried, strict=True),
        rows=domain.encoded(evidence.rows),
        seed=domain.seed,
        **shared,
    )
    return [Fitted(each[0], each[1], [fit]) for each, fit in zip(tried, fits, strict=True)]


def _refit(
    blocks: Sequence[RowBlock],
    within: Sequence[IntArray],
    Y: FloatArray,
    first: Fitted,
    codebook: Codebook,
    beside: OtherRows | None,
    n_shards: int,
    seed: int,
) -> Fit:
    parts = []
    for block, rows in zip(blocks, within, strict=True):
        block = RowBlock(**block)
        for chunk in np.split(rows, range(ROW_CHUNK, len(rows), ROW_CHUNK)):
            parts.append(first.space.apply(codebook.encode(block, chunk, first.space.matrices)))
    if beside:
        parts, Y = [*parts, beside.X], np.vstack([Y, beside.evidence.targets])
    return first.learner.refit(first.fits[0], Shard(stack_rows(parts), Y, n_shards, seed))


def _shards_needed(first_two: Sequence[Fit], X: Matrix) -> float:
    """Return how many shards must be averaged until more would hardly change the scores of X.

    The mean of k shards has 1 / k of the variance between shards. That must fall to SETTLED of the
    scores' own variance, for every target. A class that neither shard has learnt needs them all.
    """
    one, other = (fit.predictor(X, np.float32) + fit.bias for fit in first_two)
    between, signal = np.square(one - other).mean(axis=0) / 2, ((one + other) / 2).var(axis=0)
    return float((between / signal).max() / SETTLED) if signal.all() else np.inf


def on_all_rows(
    domain: Dataset, labels: Labels, first: Fitted, beside: OtherRows | None = None
) -> Fitted:
    """Return the learner, fitted again on the labelled rows, in as many shards as memory needs.

    Each shard takes its rows from the whole table, which may be sorted. The later shards are
    skipped if the first two agree so well that more would hardly change the scores.
    """
    values = domain.values_a_row if first.space.sparse else first.space.width
    n_shards = ceil(len(labels.rows) / max(MOST_VALUES / max(values, 1), domain.most_fitted))
    shards = [labels.where(np.arange(i, len(labels.rows), n_shards)) for i in range(n_shards)]

    def fitted(some: Sequence[Labels]) -> list[Fit]:
        pieces = [rows_by_block(domain.table.blocks, each.rows) for each in some]
        return domain.workspace.map(
            _refit,
            [blocks for blocks, _ in pieces],
            [within for _, within in pieces],
            [each.targets for each in some],
            first=first,
            codebook=domain.codebook,
            beside=beside,
            n_shards=n_shards,
            seed=domain.seed,
        )

    fits = fitted(shards[:2])
    if n_shards > 2:
        needed = _shards_needed(fits, first.space.apply(domain.sample))
        fits += fitted(shards[2 : ceil(min(needed, n_shards))])
    return first._replace(fits=fits)
