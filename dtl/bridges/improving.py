"""What the target's own rows add where no pairs teach: class shares, and better scores."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dtl.bridges.bridge import Bridge, Crossing
from dtl.bridges.own_labels import FAMILY as OWN
from dtl.evidence import Evidence
from dtl.grouping import grouped_evidence
from dtl.learners.candidates import Blend, Candidate
from dtl.learners.refining import Start, can_refine, refine
from dtl.numerics.arrays import FloatArray
from dtl.problem import Problem
from dtl.spaces.codebook import EMBEDDING

CARRIED = "first scores"


class Improved(NamedTuple):
    carried: list[Candidate]
    own: list[Candidate]  # that start from the target's labels alone
    prior: FloatArray


def _expected(problem: Problem, crossing: Crossing) -> FloatArray:
    """Return the mean of the targets on the target's rows, as far as this bridge can tell."""
    check, target, prior = crossing.source_check, problem.target, problem.source_prior
    if check is None or crossing.weights is None:
        return prior
    blend = Blend(crossing.candidates, crossing.weights, np.zeros((0, 0)))
    scores = blend.scores(target, target.sample_rows).values
    if crossing.measures_mix:
        prior = check.calibration(scores).mean(axis=0)
    if_only_the_mix_differs = problem.task.adapted(check, scores)(scores).mean(axis=0)
    return prior + crossing.belief * (if_only_the_mix_differs - prior)


def improve(
    problem: Problem,
    bridges: Sequence[Bridge],
    crossings: Sequence[Crossing],
    evidence: Evidence | None,
) -> Improved:
    target, prior = problem.target, problem.source_prior
    if any(each.taught for each in bridges):
        return Improved([], [], prior)
    if crossings and (bridges[0].passed or evidence is None):
        prior = _expected(problem, crossings[0])
    if problem.settings.method != "auto" or not can_refine(target, evidence):
        return Improved([], [], prior)
    if problem.given_prior is not None:
        prior = problem.given_prior
    starts = []
    if giving := [each for each in crossings if each.first]:
        firsts = [each.first for each in giving if each.first]
        starts.append(
            Start(CARRIED, firsts, [each.candidates[0].standing for each in giving], prior)
        )
    if evidence and len(np.unique(problem.task.strata(evidence.targets))) > 1:
        starts.append(Start(f"{OWN} and rows", [], [], prior))
    if not starts:
        return Improved([], [], prior)
    # An encoder that does not know the language would put unlike rows side by side.
    sound = [c.first for b, c in zip(bridges, crossings, strict=False) if b.passed and c.first]
    embeddings = any(each.space.reads == EMBEDDING for each in sound)
    evidence = evidence or grouped_evidence(target, target.labels)
    found = refine(target, starts, evidence, embeddings)
    candidates = [candidate for candidate, _ in found]
    if giving:  # it stands above those whose scores it starts from
        best = max(giving, key=lambda each: each.candidates[0].standing)
        top = best.candidates[0].standing * best.refined_standing
        candidates[0] = replace(candidates[0], standing=candidates[0].standing * top)
    split = 1 if giving else 0
    return Improved(candidates[:split], candidates[split:], found[0][1] if giving else prior)
