"""A hypothesis, and the prior probabilities of several."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from dtl.bridges.link import Link
from dtl.constants import SKILL_STEP
from dtl.domain import Dataset
from dtl.learners.candidates import Blend, Candidate
from dtl.numerics.arrays import BoolArray, FloatArray, IntArray
from dtl.numerics.strangeness import Strangeness
from dtl.tasks.task import SourceCheck


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """The claim that a link is right, with the target's scores by one learner if it is."""

    candidate: Candidate
    links: Mapping[Link, float]  # on which it rests, with each one's share
    family: str  # its hypotheses share one prior probability, however many they are
    skill: float  # the share of the labels' variance that its scores are expected to explain
    speaks: BoolArray  # the classes or tags that it covers; it says nothing of the others
    odds: float = 1.0  # its prior odds, relative to the others of its family
    probability: float = 1.0  # of its family, relative to another family of the same skill
    fitted: bool = False  # to target rows, and not to the source's


class LinkFit(NamedTuple):
    """What was learnt across one link."""

    hypotheses: list[Hypothesis]
    source: Dataset  # both tables as the link used them: screened, and compared in some space
    target: Dataset
    check: SourceCheck  # how the learners do on held-out source rows
    retention: float  # the share of that skill which is expected to reach the target
    strangeness: Callable[[], Strangeness] | None = None  # of target rows, as the source sees them
    readable: BoolArray | slice = slice(None)  # the rows of the target's sample that it can read


def prior_probabilities(hypotheses: Sequence[Hypothesis]) -> FloatArray:
    """Return each hypothesis's prior probability. They add up to 1.

    Within a family it is proportional to odds * exp(skill / SKILL_STEP). A family's total is
    proportional to probability * exp(its weighted mean skill / SKILL_STEP).
    """
    skills = np.array([each.skill for each in hypotheses]) / SKILL_STEP
    families, logits = np.array([each.family for each in hypotheses]), np.zeros(len(skills))
    odds, beliefs = np.log(np.array([(h.odds, h.probability) for h in hypotheses]) + 1e-300).T
    for family in set(families):
        own = families == family
        within = softmax(skills[own] + odds[own])
        logits[own] = np.log(within + 1e-300) + within @ skills[own]
    return softmax(logits + beliefs)


def blend_of(
    hypotheses: Sequence[Hypothesis], weights: FloatArray, prior: FloatArray, mean: FloatArray
) -> Blend:
    """Return the blend whose scores are mean + sum over h of weights[h] * (scores[h] - mean).

    If a hypothesis does not cover a class, its weight for that class goes to those that do, in
    proportion to their `prior`.
    """
    speaks = np.array([each.speaks for each in hypotheses], bool).reshape(-1, len(mean))
    shares = weights[:, None] * speaks + (weights @ ~speaks) * stand_ins(speaks, prior)
    return Blend([each.candidate for each in hypotheses], shares, (1 - shares.sum(axis=0)) * mean)


def stand_ins(speaks: BoolArray, prior: FloatArray) -> FloatArray:
    """Return the prior, renormalised over those that cover each class; (hypotheses, classes)."""
    shares = prior[:, None] * speaks
    return shares / shares.sum(axis=0).clip(1e-300)


def held_out_scores(
    hypotheses: Sequence[Hypothesis],
    prior: FloatArray,
    target: Dataset,
    rows: IntArray,
    mean: FloatArray,
) -> FloatArray:
    """Return each hypothesis's scores of a few rows less the mean, (hypotheses, rows, targets).

    No row's score depends on its own label. If a hypothesis does not cover a class, it gets the
    prior-weighted mean of the scores of those that do.
    """
    if not hypotheses:
        return np.zeros((0, len(rows), len(mean)))
    each = np.stack([h.candidate.held_out_scores(target, rows) for h in hypotheses]) - mean
    speaks = np.array([h.speaks for h in hypotheses])
    return np.where(speaks[:, None], each, np.einsum("hk,hrk->rk", stand_ins(speaks, prior), each))
