"""The candidate that improves first scores, and any labels, on a sample of the target's rows."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dtl.domain import Domain
from dtl.evidence import Evidence
from dtl.labels import Labels
from dtl.learners.candidates import Candidate, LeftOut
from dtl.learners.maths.blending import blend_weights
from dtl.learners.maths.scorer import Scorer
from dtl.learners.maths.self_training import PENALTY, Structure, Trained, self_train
from dtl.numerics.arrays import FloatArray, IntArray, Matrix
from dtl.numerics.kernels import kernel_among, scaled_sharpness
from dtl.numerics.ridge import Ridge, smoother
from dtl.spaces.codebook import EMBEDDING, Encoded
from dtl.spaces.space import Space

MOST_LABELS = 1000  # beside more, unlabelled rows add little
FEWEST_ROWS = 30
OWN_PENALTY = 0.5
# With this many rows a class it is usually the best candidate, and few labels cannot show that.
STANDING, ROWS_A_CLASS = 3.0, 50


class Start(NamedTuple):
    """What the rounds set out from, beside the labels."""

    family: str
    firsts: Sequence[Scorer]  # one for each bridge; with none, the labels are alone
    standings: Sequence[float]
    prior: FloatArray  # the class shares to be expected


class _Refined(NamedTuple):
    dual: FloatArray  # of the regression for new rows
    scores: FloatArray  # of the rows themselves
    held_out: FloatArray
    shares: FloatArray


def _centred(kernel: FloatArray) -> FloatArray:
    means = kernel.mean(axis=0)
    return kernel - means - means[:, None] + means.mean()


def _first_scores(
    kernels: Sequence[FloatArray],
    firsts: Sequence[FloatArray],
    start: Start,
    known: Labels,
    groups: IntArray,
) -> FloatArray:
    """Blend the bridges' scores and the labels' regressions, as these labels alone would."""
    rows = known.rows
    scores, held_out = list(firsts), [each[rows] for each in firsts]
    families, standings = [str(i) for i in range(len(firsts))], list(start.standings)
    if not (firsts or len(rows)):
        return np.zeros((len(kernels[0]), len(start.prior)))
    if len(rows):
        # With two labels a class, one that is held out would else leave its class outnumbered.
        counts = known.targets.sum(axis=0).clip(1)
        even, apart = known.targets * counts.mean() / counts, groups[:, None] != groups
        for kernel in kernels:
            among = kernel[np.ix_(rows, rows)]
            scores.append(kernel[:, rows] @ Ridge(among, OWN_PENALTY).solve(even))
            held_out.append((smoother(among, OWN_PENALTY) * apart) @ even)
            families.append("labels")
            standings.append(1.0)
    weights = np.array([w / families.count(f) for w, f in zip(standings, families, strict=True)])
    if len(rows) > 1.5 * known.targets.shape[1]:  # else a row left out has none of its class
        weights = blend_weights(np.stack(held_out), known.targets, families, groups, standings)
    return np.tensordot(weights, np.stack(scores), 1)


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
    groups = -1 - np.arange(len(evidence.rows))
    groups[evidence.checked] = evidence.groups

    def trained(start: Start, firsts: list[FloatArray], held: IntArray) -> Trained:
        kept = ~np.isin(evidence.rows, held)
        known = evidence.labels.where(kept)
        first = _first_scores(kernels, firsts, start, known, groups[kept])
        return self_train(structure, first, start.prior, known)

    for start in starts:
        firsts, held_out = [each(rows) for each in start.firsts], np.zeros(evidence.truth.shape)
        for held in evidence.held_out_rows:
            held_out[np.isin(evidence.checked_rows, held)] = trained(start, firsts, held).scores[
                held
            ]
        answers, scores = trained(start, firsts, evidence.rows[:0])
        # New rows get the regression alone, brought to the spread that these rows' scores have.
        centred = answers - answers.mean(axis=0)
        left_out = structure.regression @ centred.astype(np.float32)
        factor = np.sqrt(scores.var(axis=0).sum() / (left_out.var(axis=0).sum() or 1))
        yield _Refined(factor * ridge.solve(centred), scores, held_out, answers.mean(axis=0))


def _scorer(space: Space, X: Matrix, dual: FloatArray) -> Scorer:
    bias = np.zeros(dual.shape[1])
    if isinstance(X, np.ndarray):
        return Scorer(space, dual, bias, X, scaled_sharpness(X, 1.0))
    return Scorer(space, np.ascontiguousarray(X.T @ dual, np.float32), bias)


def _left_out(
    found: _Refined, spaces: Sequence[Space], rows: IntArray, encoded: Encoded
) -> LeftOut:
    scorers, fitted = [], np.zeros(found.scores.shape)
    for space, weight in zip(spaces, _kernel_weights(spaces), strict=True):
        scorers.append(_scorer(space, X := space.apply(encoded), weight * found.dual))
        fitted += scorers[-1].in_space(X)
    offset = (found.scores - fitted).mean(axis=0)
    return LeftOut([scorers[0].shifted(offset), *scorers[1:]], rows, found.scores - fitted - offset)


def can_refine(target: Domain, evidence: Evidence | None) -> bool:
    few = evidence is None or len(evidence.rows) <= MOST_LABELS
    return target.task.kind == "classes" and few and target.n_own_rows >= FEWEST_ROWS


def refine(
    target: Domain, starts: Sequence[Start], evidence: Evidence, embeddings: bool = False
) -> list[tuple[Candidate, FloatArray]]:
    """Return each start's candidate, and the class shares that it ends with."""
    rows = np.union1d(target.sample_rows, evidence.rows)
    spaces = [
        each if each.sparse or each.reads == EMBEDDING else target.reduced(each)
        for each in target.unscreened
        if embeddings or each.reads != EMBEDDING
    ]
    labels = evidence.labels._replace(rows=np.searchsorted(rows, evidence.rows))
    within = Evidence(labels, evidence.checked, evidence.folds, evidence.groups)
    encoded = target.encoded(rows)
    (found,) = target.workspace.expand(
        _refine, [starts], rows=encoded, spaces=spaces, evidence=within
    )
    refined: list[tuple[Candidate, FloatArray]] = []
    crowded = min(len(rows) / (ROWS_A_CLASS * len(target.task.names)), 1)
    standing = STANDING * crowded**2
    for start, each in zip(starts, found, strict=True):
        left_out = _left_out(each, spaces, rows, encoded)
        candidate = Candidate(
            start.family, "self-trained", each.held_out, None, None, left_out, standing
        )
        # With few rows a class, its shares are mostly its errors.
        refined.append((candidate, start.prior + crowded**2 * (each.shares - start.prior)))
    return refined
