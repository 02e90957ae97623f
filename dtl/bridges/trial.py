"""Finding the bridges that a problem has, and blending their candidates on common evidence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dtl.bridges.bridge import Bridge, Crossing
from dtl.bridges.catalogue import BRIDGES
from dtl.bridges.improving import improve
from dtl.bridges.pairs.source_model import fit_source_model
from dtl.evidence import Evidence
from dtl.grouping import grouped_evidence
from dtl.learners.candidates import Blend, Candidate
from dtl.numerics.arrays import FloatArray
from dtl.numerics.strangeness import Strangeness
from dtl.problem import Problem
from dtl.tasks.task import SourceCheck


@dataclass(frozen=True)
class Trial:
    """All that was tried, before the verdict."""

    problem: Problem  # with the domains as the bridges left them
    found: Sequence[Bridge]
    crossed: Sequence[Bridge]
    evidence: Evidence | None  # the target rows on which the candidates were checked
    blend: Blend
    baseline: Blend | None  # of the target's own labels, on the same evidence
    source_check: SourceCheck
    strange: Strangeness | None
    prior: FloatArray  # the mean of the targets that the target's rows are expected to have


def find_bridges(problem: Problem) -> list[Bridge]:
    found: list[Bridge] = []
    for kind in BRIDGES:
        if bridge := kind.find(problem, found):
            found.append(bridge)
    return found


def _worth_crossing(found: Sequence[Bridge]) -> list[Bridge]:
    """A failed bridge must not teach, unless nothing else can carry the predictions."""
    kept = [each for each in found if each.passed or each.promising]
    if any(each.passed for each in kept) and not all(each.baseline for each in kept):
        return sorted(kept, key=lambda each: each.baseline or not each.passed)
    last_resort = next((each for each in found if each.binding or each.promising), found[0])
    return [each for each in found if each is last_resort or each.baseline]


def _evidence(problem: Problem, bridges: Sequence[Bridge]) -> Evidence | None:
    labels = problem.target.labels
    for bridge in bridges:
        if bridge.taught:
            labels = labels.overriding(bridge.taught)
    if not len(labels.rows):
        return None
    evidence = grouped_evidence(problem.target, labels)
    return evidence.checking_fewer() if any(b.chooses_features for b in bridges) else evidence


def _source_check(problem: Problem, crossings: Sequence[Crossing]) -> SourceCheck:
    check = crossings[0].source_check if crossings else None
    return check or fit_source_model(problem).check


def _unweighed(crossings: Sequence[Crossing], refined: Sequence[Candidate]) -> Blend:
    """With no evidence, each bridge counts by its standing, and weighs its own candidates."""
    candidates, weights = list(refined), [each.standing for each in refined]
    for crossing in crossings:
        assert crossing.weights is not None
        candidates += crossing.candidates
        weights += [
            w * c.standing for w, c in zip(crossing.weights, crossing.candidates, strict=True)
        ]
    return Blend(candidates, np.array(weights) / sum(weights), np.zeros((0, 0)))


def cross(problem: Problem, found: Sequence[Bridge]) -> Trial:
    bridges = _worth_crossing(found)
    evidence = _evidence(problem, bridges)
    checkable = any(each.taught or (each.baseline and each.passed) for each in bridges)
    crossings, own = list[Crossing](), list[Candidate]()
    for bridge in bridges:
        if bridge.baseline and not checkable:
            continue
        crossing = bridge.cross(problem, evidence)
        problem = replace(problem, source=crossing.source, target=crossing.target)
        candidates = [replace(each, standing=bridge.standing) for each in crossing.candidates]
        if bridge.baseline:
            own += candidates
        else:
            crossings.append(crossing._replace(candidates=candidates))
    check, strange = _source_check(problem, crossings), crossings[0].strange if crossings else None
    better = improve(problem, bridges, crossings, evidence)
    if evidence is None or not checkable:
        blend = _unweighed(crossings, better.carried or better.own)
        return Trial(problem, found, bridges, None, blend, None, check, strange, better.prior)
    carried = [each for crossing in crossings for each in crossing.candidates] + better.carried
    own += better.own
    blend = Blend.of(carried + own if problem.settings.method == "auto" else carried, evidence)
    baseline = Blend.of(own, evidence) if own else None
    return Trial(problem, found, bridges, evidence, blend, baseline, check, strange, better.prior)
