"""Scores that a bridge gives the target without seeing any of its labels."""

from dataclasses import replace

import numpy as np

from dtl.domain import Domain
from dtl.evidence import Evidence
from dtl.learners.candidates import Candidate
from dtl.learners.maths.scorer import Scorer
from dtl.numerics.arrays import FloatArray

# Between close languages the drift is under this, and between distant ones several times more.
BEARABLE_DRIFT = 0.05


def believed(drift: float) -> float:
    """Return how much of a move of the mean score is taken for a change of class shares."""
    return 1 / (1 + (drift / BEARABLE_DRIFT) ** 3)


def aligned(scorer: Scorer, on_target: FloatArray, on_source: FloatArray, kept: float) -> Scorer:
    """Give the target's scores the spread of the source's, and keep this part of their offset."""
    factor = float(np.sqrt(on_source.var(axis=0).sum() / (on_target.var(axis=0).sum() or 1)))
    mean, usual = on_target.mean(axis=0), on_source.mean(axis=0)
    return scorer.scaled(factor).shifted(usual + factor * (kept * (mean - usual) - mean))


def unseen(family: str, scorer: Scorer, target: Domain, evidence: Evidence | None) -> Candidate:
    """It has not seen the evidence, so its scores there are held out as they are."""
    candidate = Candidate(family, scorer.space.name, np.zeros((0, len(scorer.bias))), scorer)
    if evidence is None:
        return candidate
    return replace(candidate, held_out=scorer(target.encoded(evidence.checked_rows)))
