"""The candidate that improves first scores, and any known rows, on a sample of the target."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from dtl.domain import Domain
from dtl.evidence import Evidence
from dtl.labels import Labels
from dtl.learners.candidates import Candidate, LeftOut
from dtl.learners.maths.blending import Prior, stacked_weights
from dtl.learners.maths.predictors import Kernel, Linear
from dtl.learners.maths.scorer import Scorer, summed
from dtl.learners.maths.self_training import PENALTY, Structure, Trained, self_train
from dtl.numerics.arrays import FloatArray, IntArray, Matrix
from dtl.numerics.kernels import kernel_among, scaled_sharpness
from dtl.numerics.ridge import Ridge, smoother
from dtl.numerics.sampling import sample
from dtl.spaces.codebook import EMBEDDING, Encoded
from dtl.spaces.space import Space
from dtl.tasks.task import SourceCheck

MOST_KNOWN = 1000  # beside more, unlabelled rows add little
FEWEST_ROWS, REHEARSED_ROWS = 30, 1000


class Start(NamedTuple):
    """What the rounds set out from, beside the known rows."""

    family: str
    scorers: Sequence[Scorer]  # that have seen no known row; with none, those rows are alone
    of_scorers: Prior
    of_known: Prior
    shares: FloatArray  # of the classes, as they are expected


class _Refined(NamedTuple):
    dual: FloatArray  # of the regression for new rows
    scores: FloatArray  # of the rows themselves
    held_out: FloatArray


def _centred(kernel: FloatArray) -> FloatArray:
    means = kernel.mean(axis=0)
    return kernel - means - means[:, None] + means.mean()


def _first_scores(
    kernels: Sequence[FloatArray],
    carried: Sequence[FloatArray],
    start: Start,
    known: Labels,
    groups: IntArray,
    weights: FloatArray,
) -> FloatArray:
    """Blend the carried scores and regressions on the known rows, as these rows alone would."""
    rows, scores, priors = known.rows, list(carried), [start.of_scorers] * len(carried)
    if not len(rows):
        return carried[0] if carried else np.zeros((len(kernels[0]), len(start.shares)))
    # With two labels a class, one that is held out would else leave its class outnumbered.
    counts = known.targets.sum(axis=0).clip(1)
    even, apart = known.targets * counts.mean() / counts, groups[:, None] != groups
    held_out = [each[rows] for each in carried]
    for kernel in kernels:
        among = kernel[np.ix_(rows, rows)]
        scores.append(kernel[:, rows] @ Ridge(among, PENALTY / 2).solve(even))
        held_out.append((smoother(among, PENALTY / 2) * apart) @ even)
        priors.append(start.of_known)
    blend, _ = stacked_weights(priors, np.stack(held_out), known.targets, groups, weights)
    return np.tensordot(blend, np.stack(scores), 1)


def _kernel_weights(spaces: Sequence[Space]) -> FloatArray:
    """An encoder counts as much as words and n-grams together, which say much the same."""
    weights = np.array([2.0 if space.reads == EMBEDDING else 1.0 for space in spaces])
    return weights / weights.sum()


def _refine(
    starts: Sequence[Start], rows: Encoded, spaces: Sequence[Space], evidence: Evidence
) -> Iterator[_Refined]:
    """The evidence's rows are positions among `rows`."""
    kernels = [_centred(kernel_among(space.apply(rows))) for space in spaces]
    kernel = np.tensordot(_kernel_weights(spaces), np.stack(kernels), 1)
    structure, ridge = Structure.of(kernel), Ridge(kernel, PENALTY)
    groups, weights = -1 - np.arange(len(evidence.rows)), np.ones(len(evidence.rows))
    groups[evidence.checked], weights[evidence.checked] = evidence.groups, evidence.weights

    def trained(start: Start, carried: list[FloatArray], held: IntArray) -> Trained:
        kept = ~np.isin(evidence.rows, held) & (weights > 0)
        known = evidence.labels.where(kept)
        first = _first_scores(kernels, carried, start, known, groups[kept], weights[kept])
        return self_train(structure, first, start.shares, known)

    for start in starts:
        carried = [summed(start.scorers, rows, np.float32)] if start.scorers else []
        held_out = np.zeros(evidence.truth.shape)
        for held in evidence.held_out_rows:
            scores = trained(start, carried, held).scores
            held_out[np.isin(evidence.checked_rows, held)] = scores[held]
        answers, scores = trained(start, carried, evidence.rows[:0])
        # New rows get the regression alone, brought to the spread that these rows' scores have.
        centred = answers - answers.mean(axis=0)
        left_out = structure.regression @ centred.astype(np.float32)
        factor = np.sqrt(scores.var(axis=0).sum() / (left_out.var(axis=0).sum() or 1))
        yield _Refined(factor * ridge.solve(centred), scores, held_out)


def _scorer(space: Space, X: Matrix, dual: FloatArray) -> Scorer:
    bias = np.zeros(dual.shape[1])
    if isinstance(X, np.ndarray):
        return Scorer.of(space, Kernel(dual, X, scaled_sharpness(X, 1.0)), bias)
    return Scorer.of(space, Linear(np.ascontiguousarray(X.T @ dual, np.float32)), bias)


def _candidate(
    family: str, found: _Refined, spaces: Sequence[Space], rows: IntArray, encoded: Encoded
) -> Candidate:
    parts = zip(spaces, _kernel_weights(spaces), strict=True)
    scorers = [_scorer(space, space.apply(encoded), weight * found.dual) for space, weight in parts]
    gaps = found.scores - summed(scorers, encoded, np.float32)
    scorers[0] = scorers[0].shifted(offset := gaps.mean(axis=0))
    left_out = LeftOut(rows, gaps - offset)
    return Candidate(family, "self-trained", found.held_out, scorers, left_out=left_out)


def can_refine(target: Domain, evidence: Evidence) -> bool:
    few = len(evidence.rows) <= MOST_KNOWN
    return target.task.clustered and few and len(target.sample_rows) >= FEWEST_ROWS


def _spaces(domain: Domain, embeddings: bool) -> list[Space]:
    return [
        each if each.sparse or each.reads == EMBEDDING else domain.reduced(each)
        for each in domain.unscreened
        if embeddings or each.reads != EMBEDDING
    ]


def _rehearse(
    rows: Encoded,
    spaces: Sequence[Space],
    scores: FloatArray,
    truth: FloatArray,
    retention: float,
    seed: int,
) -> float:
    kernels = [_centred(kernel_among(space.apply(rows))) for space in spaces]
    structure = Structure.of(np.tensordot(_kernel_weights(spaces), np.stack(kernels), 1))
    own, shares = scores - scores.mean(axis=0), truth.mean(axis=0)
    first = retention * own + np.sqrt(1 - retention**2) * np.random.default_rng(seed).permutation(
        own
    )
    none = Labels(np.zeros(0, np.int64), truth[:0], np.zeros(0, bool))
    trained = self_train(structure, first, shares, none).scores - shares
    weights = nnls(np.c_[first.ravel(), trained.ravel()], (truth - shares).ravel())[0]
    return float(weights[1] / (weights.sum() or 1))


def share_on_source(
    source: Domain, check: SourceCheck, retention: float, n_rows: int, embeddings: bool
) -> float:
    """Return the weight that self-training earns in a rehearsal on so many source rows.

    Their held-out scores are first blurred as the link is expected to. Where rows that are alike do
    not share a label, as with sentiment, it earns little.
    """
    some = sample(len(check.truth), min(n_rows, REHEARSED_ROWS), source.seed)
    rows, spaces = source.encoded(check.evidence.checked_rows[some]), _spaces(source, embeddings)
    arguments = check.scores[some], check.truth[some], min(retention, 1), source.seed
    return source.workspace.once(_rehearse, rows, spaces, *arguments)


def refine(
    target: Domain, starts: Sequence[Start], evidence: Evidence, embeddings: bool
) -> list[Candidate]:
    """Return a candidate for each start."""
    rows = np.union1d(target.sample_rows, evidence.rows)
    spaces = _spaces(target, embeddings)
    labels = evidence.labels._replace(rows=np.searchsorted(rows, evidence.rows))
    shared = {"spaces": spaces, "evidence": replace(evidence, labels=labels)}
    (found,) = target.workspace.expand(
        _refine, [starts], rows=(encoded := target.encoded(rows)), **shared
    )
    return [
        _candidate(start.family, each, spaces, rows, encoded)
        for start, each in zip(starts, found, strict=True)
    ]
