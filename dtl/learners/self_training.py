"""Candidates that improve first scores on a sample of a table, by the rows' own structure."""

import operator
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from dtl.constants import PRIOR_ROWS
from dtl.domain import Dataset
from dtl.evidence import Evidence
from dtl.labels import Labels
from dtl.learners.candidates import Candidate, RowScores, stacked
from dtl.learners.maths.scorer import kernel_scorer, summed
from dtl.learners.maths.self_training import PENALTY, Structure, Trained, self_train
from dtl.numerics.arrays import FloatArray, IntArray
from dtl.numerics.kernels import kernel_among
from dtl.numerics.ridge import Ridge, for_speed
from dtl.numerics.sampling import sample
from dtl.spaces.codebook import EMBEDDING, Encoded
from dtl.spaces.space import Space
from dtl.tasks.task import SourceCheck

MOST_KNOWN = 1000  # with more known rows than this, unlabelled ones add little
FEWEST_ROWS, REHEARSED_ROWS = 30, 1000


class _Result(NamedTuple):
    dual: FloatArray  # of the regression for new rows
    scores: FloatArray  # of the rows themselves
    held_out: FloatArray  # of any checked rows


def can_self_train(domain: Dataset) -> bool:
    return domain.task.clustered and len(domain.sample_rows) >= FEWEST_ROWS


def structure_spaces(domain: Dataset, embeddings: bool) -> list[Space]:
    """Return the spaces whose kernels are averaged for self-training.

    With `embeddings`, an encoder's space is listed twice. It then counts as much as words and
    n-grams together, which say much the same.
    """
    encoded = [each for each in domain.unscreened if each.reads == EMBEDDING]
    others = [each for each in domain.unscreened if each.reads != EMBEDDING]
    return [s if s.sparse else domain.reduced(s) for s in others] + encoded * 2 * embeddings


def _centred_kernel(rows: Encoded, spaces: Sequence[Space]) -> FloatArray:
    each = (kernel_among(space.apply(rows), dtype=np.float32) for space in spaces)
    kernel = for_speed(reduce(operator.iadd, each))
    kernel /= len(spaces)
    kernel -= kernel.mean(axis=1, keepdims=True)
    kernel -= kernel.mean(axis=0, dtype=np.float64).astype(kernel.dtype)
    return kernel


def _self_train(
    rows: Encoded, spaces: Sequence[Space], first: FloatArray, mixes: FloatArray, known: Evidence
) -> _Result:
    """Return the self-trained scores of `rows`, and a regression that imitates them on new rows.

    Training starts from the `first` scores, plus a regression on the `known` rows. It runs once for
    each row of `mixes`, which holds class shares that the rows may have. The run is kept in which
    a row's class best predicts its neighbours' classes.
    """
    structure = Structure.of(kernel := _centred_kernel(rows, spaces))

    def trained(held: IntArray, shares: FloatArray) -> Trained:
        own, start = known.labels.without(held), first
        if len(own.rows):
            # Balance the classes: with two labels each, holding one out leaves its class too rare.
            counts = own.targets.sum(axis=0).clip(1)
            ridge = Ridge(kernel[np.ix_(own.rows, own.rows)], PENALTY / 2)
            start = first + kernel[:, own.rows] @ ridge.solve(own.targets * counts.mean() / counts)
        return self_train(structure, start, shares, own)

    by_mix = [trained(known.rows[:0], shares) for shares in mixes]
    best = int(np.argmax([structure.information(each.scores) for each in by_mix]))
    by_fold = [trained(held, mixes[best]).scores[held] for held in known.held_out_rows]
    answers, scores = by_mix[best]
    # New rows get the regression alone, brought to the spread that these rows' scores have.
    centred = answers - answers.mean(axis=0)
    left_out = structure.regression @ centred.astype(np.float32)
    factor = np.sqrt(scores.var(axis=0).sum() / (left_out.var(axis=0).sum() or 1))
    held_out = known.joined(by_fold) if by_fold else scores[:0]
    dual = structure.precisions[:, None] * (centred - left_out)  # by the leave-one-out identity
    return _Result(factor * dual, scores, held_out)


def _candidate(
    family: str, domain: Dataset, rows: IntArray, spaces: Sequence[Space], *given: object
) -> Candidate:
    """Return the result of `_self_train` on these rows, with scorers that imitate it on others."""
    encoded = domain.encoded(rows)
    found = domain.workspace.on_a_worker(_self_train, encoded, spaces, *given)
    scorers = [kernel_scorer(s, s.apply(encoded), found.dual / len(spaces)) for s in spaces]
    gaps = found.scores - summed(scorers, encoded, np.float32)
    scorers[0] = scorers[0].shifted(offset := gaps.mean(axis=0))
    additions, held_out = RowScores(rows, gaps - offset), RowScores(rows[:0], found.held_out)
    return Candidate(family, "self-trained", scorers, held_out=held_out, additions=additions)


def from_scores(
    family: str, domain: Dataset, first: RowScores, mixes: FloatArray, spaces: Sequence[Space]
) -> Candidate:
    """Return the candidate that is self-trained from the `first` scores.

    Each row of `mixes` holds class shares that the rows may have.
    """
    given = first.scores, mixes, Evidence.unchecked_rows(first.scores[:0])
    return _candidate(family, domain, first.rows, spaces, *given)


def from_known_rows(
    family: str, domain: Dataset, known: Evidence, others: Sequence[Candidate], usual: FloatArray
) -> list[Candidate]:
    """Return the candidate that is self-trained from the `known` rows, if their number suits.

    The class shares start as those of the known rows, shrunk towards the `usual` ones. They are
    then adjusted for any shift in shares that the `others` candidates' scores show in the sample.
    """
    if not (can_self_train(domain) and FEWEST_ROWS <= len(known.rows) <= MOST_KNOWN):
        return []
    shares = known.targets.sum(axis=0) + len(usual) * PRIOR_ROWS * usual
    if len(rest := np.setdiff1d(domain.sample_rows, known.rows)) >= FEWEST_ROWS:
        blend, held_out = stacked([each for each in others if each.scorers], domain, known)
        check = SourceCheck.of(domain.task, held_out, known, known.targets.mean(axis=0))
        moved = domain.task.carried(check, summed(blend.scorers, domain.encoded(rest)), 1.0)
        # Rows that are unlike the known ones in other ways would pass for another mix.
        shares = shares * np.exp(known.reach**2 * (moved.bias - check.calibration.bias))
    rows = np.union1d(domain.sample_rows, known.rows)
    among = replace(known, labels=known.labels._replace(rows=np.searchsorted(rows, known.rows)))
    given = np.zeros((len(rows), len(usual))), shares[None] / shares.sum(), among
    found = _candidate(family, domain, rows, structure_spaces(domain, False), *given)
    assert found.held_out
    return [replace(found, held_out=found.held_out._replace(rows=known.checked_rows))]


def _rehearse(
    rows: Encoded,
    spaces: Sequence[Space],
    scores: FloatArray,
    truth: FloatArray,
    retention: float,
    seed: int,
) -> float:
    """Return self-training's share of a non-negative fit to the truth, from blurred scores."""
    own, shares = scores - scores.mean(axis=0), truth.mean(axis=0)
    noise = np.sqrt(1 - retention**2) * np.random.default_rng(seed).permutation(own)
    first, none = retention * own + noise, Labels(np.zeros(0, int), truth[:0], np.zeros(0, bool))
    trained = self_train(Structure.of(_centred_kernel(rows, spaces)), first, shares, none).scores
    weights = nnls(np.c_[first.ravel(), (trained - shares).ravel()], (truth - shares).ravel())[0]
    return float(weights[1] / (weights.sum() or 1))


def share_in_rehearsal(
    source: Dataset, check: SourceCheck, retention: float, n_rows: int, spaces: Sequence[Space]
) -> float:
    """Return the weight that self-training earns against its first scores, on source rows.

    At most `n_rows` rows are used. Noise is first added to their held-out scores, as much as the
    link's `retention` implies. Where similar rows do not share a label, as with sentiment, the
    weight is small.
    """
    some = sample(len(check.truth), min(n_rows, REHEARSED_ROWS), source.seed)
    rows = source.encoded(check.evidence.checked_rows[some])
    arguments = check.scores[some], check.truth[some], min(retention, 1), source.seed
    return source.workspace.once(_rehearse, rows, spaces, *arguments)
