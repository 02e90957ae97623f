"""The posterior and its scores, as the arrays that the judge works on."""

from itertools import compress

import numpy as np

from dtl.constants import COMPARED_ROWS, SIGNIFICANCE
from dtl.hypotheses.catalogue import link_shares
from dtl.hypotheses.hypothesis import held_out_scores
from dtl.judge.estimate import Alternatives
from dtl.labels import Predictions
from dtl.numerics.arrays import BoolArray, FloatArray, IntArray
from dtl.numerics.sampling import sample
from dtl.posterior.posterior import Posterior
from dtl.problem import Problem
from dtl.spaces.space import ROW_CHUNK
from dtl.tasks.task import Calibration, Samples

TYPICAL_ROWS, FEWEST_TYPICAL = 2500, 30


def typical_rows(problem: Problem, supported: BoolArray) -> IntArray:
    """Return the supported target rows with no label or pair, or all rows if those are too few.

    Nothing was fitted to such rows, so their scores are like those of new rows.
    """
    own = problem.target.own_rows
    rows = np.setdiff1d(own[supported[own]], problem.known_rows, assume_unique=True)
    return rows if len(rows) >= FEWEST_TYPICAL else own


def alternatives_of(posterior: Posterior, scores: FloatArray, typical: IntArray) -> Alternatives:
    """Return the scores that some typical rows would have under each plausible hypothesis alone.

    While no target row is known, plausibility goes by the prior probabilities. It then includes
    hypotheses that are too unlikely to have a weight in the posterior's scores.
    """
    target, weights = posterior.target, posterior.update.weights
    rows = np.intersect1d(typical, target.sample_rows)
    rows = sample(rows if len(rows) else typical, COMPARED_ROWS, target.seed)
    if not (total := weights.sum()):
        return Alternatives(np.ones(1), scores[None, rows], scores[rows], [None], 1.0, False)
    chances = weights / total if len(posterior.known.rows) else posterior.sources.probabilities
    # A link is no less plausible for having several learners, among which its chance is split.
    of_link = link_shares(posterior.hypotheses, chances)
    shares = [min(of_link.get(link, 0) for link in each.links) for each in posterior.hypotheses]
    kept = (np.array(shares) >= SIGNIFICANCE) & (chances > 0) | (weights > 0)
    plausible = list(compress(posterior.hypotheses, kept))
    each = held_out_scores(plausible, chances[kept], target, rows, posterior.regression.mean)
    each = scores[rows] + total * each - np.tensordot(weights[kept], each, 1)
    links = [None if h.candidate.additions else next(iter(h.links)) for h in plausible]
    view = posterior.leading.view
    return Alternatives(
        chances[kept] / chances[kept].sum(),
        each,
        scores[rows],
        links,
        view.overlap if view else 1.0,
        bool(view and view.same_population),
    )


def samples_of(posterior: Posterior, scored: Predictions, typical: IntArray) -> Samples:
    """Return the scores of the source's held-out rows, of the known rows, and of the others."""
    problem, target, (scores, supported) = posterior.problem, posterior.target, scored
    everyone = target.own_rows[supported[target.own_rows] | ~supported.any()]
    weights = posterior.update.weights
    carried = sum(share for link, share in posterior.shares.items() if link.is_carried)
    # Carried scores come from a model like the one that labels the pairs, and share its errors.
    # So do those of a translation.
    of_words = (
        posterior.leading.crossing.source.codebook.like_counts and target.codebook.like_counts
    )
    some = sample(typical, TYPICAL_ROWS, target.seed)
    return Samples(
        source=posterior.sources.check,
        known=posterior.known,
        scores=posterior.regression.held_out(),
        typical=scores[some],
        without_labels=posterior.without_labels(some) if len(target.labels.rows) else scores[some],
        everyone=scores[sample(everyone, 10 * TYPICAL_ROWS, target.seed)],
        retention=posterior.retention,
        fitted=float(weights @ [h.fitted for h in posterior.hypotheses] / (weights.sum() or 1)),
        err_alike=of_words or carried > 1 / 2,
        possible=problem.possible,
        given_prior=problem.given_prior,
    )


def calibrated_predictions(
    problem: Problem, scored: Predictions, calibration: Calibration
) -> tuple[Predictions, FloatArray]:
    """Return every row's prediction, and the default prediction that unsupported rows get.

    Labelled rows keep their labels.
    """
    labels, own = problem.target.labels, problem.target.own_rows
    values, supported = np.empty(scored.values.shape), scored.supported.copy()
    for start in range(0, len(values), ROW_CHUNK):  # a calibration makes several copies
        values[start : start + ROW_CHUNK] = calibration(scored.values[start : start + ROW_CHUNK])
    if (prior := problem.given_prior) is None:
        usual = problem.crossings[0].source_prior * problem.possible
        reached = np.isin(np.arange(len(values)), own) & supported
        prior = values.mean(axis=0, where=reached[:, None]) if reached.any() else usual
        prior = prior if problem.possible.all() else (prior + 1e-9 * problem.possible) / prior.sum()
    values[~supported] = prior
    values[labels.rows], supported[labels.rows] = labels.targets, True
    return Predictions(values, supported), prior
