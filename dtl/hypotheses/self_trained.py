"""The hypothesis that the links are right, and that target rows which are alike share a class."""

from collections.abc import Sequence

import numpy as np

from dtl.hypotheses.hypothesis import Hypothesis, LinkFit, blend_of, prior_probabilities
from dtl.learners.candidates import RowScores
from dtl.learners.maths.scorer import summed
from dtl.learners.self_training import can_self_train, from_scores, share_in_rehearsal
from dtl.problem import Problem
from dtl.spaces.codebook import EMBEDDING
from dtl.tasks.task import SourceCheck


def self_trained(
    problem: Problem, carried: Sequence[Hypothesis], leading: LinkFit, sources: SourceCheck
) -> tuple[Hypothesis, float] | None:
    """Return the `carried` hypotheses' scores after self-training, and the share that they earn.

    That share is found by a rehearsal on the source of the `leading` link.
    """
    target, prior = problem.target, prior_probabilities(carried)
    if not can_self_train(target):
        return None
    scorers = blend_of(carried, prior, prior, sources.truth.mean(axis=0)).scorers
    # An encoder that does not know the language would put unlike rows side by side.
    embeds = any(each.space.reads == EMBEDDING for each in scorers)
    n_rows = len(target.sample_rows)
    share = share_in_rehearsal(leading.source, leading.check, leading.retention, n_rows, embeds)
    if not share:
        return None
    scores = summed(scorers, target.sample, np.float32)[leading.readable]
    if (shares := problem.given_prior) is None:
        shares = target.task.carried(sources, scores, leading.retention)(scores).mean(axis=0)
        shares = shares * problem.possible + 1e-12
    first = RowScores(target.sample_rows[leading.readable], scores)
    candidate = from_scores("first scores", target, first, shares / shares.sum(), embeds)
    links = {link: 0.0 for each in carried for link in each.links}
    for each, chance in zip(carried, prior, strict=True):
        links |= {link: links[link] + chance * part for link, part in each.links.items()}
    speaks = np.logical_or.reduce([each.speaks for each in carried])
    return Hypothesis(candidate, links, candidate.family, 0.0, speaks), share
