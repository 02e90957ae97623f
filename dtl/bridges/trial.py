"""Finding the bridges that a problem has, and blending their candidates on common evidence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from dtl.bridges.bridge import Bridge, SourceCheck
from dtl.bridges.catalogue import BRIDGES
from dtl.evidence import Evidence
from dtl.learners.candidates import Blend, Candidate
from dtl.problem import Problem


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


def find_bridges(problem: Problem) -> list[Bridge]:
    found: list[Bridge] = []
    for kind in BRIDGES:
        if bridge := kind.find(problem, found):
            found.append(bridge)
    return found


def _worth_crossing(found: Sequence[Bridge]) -> list[Bridge]:
    """A failed bridge must not teach, unless nothing else can carry the predictions."""
    kept = [each for each in found if each.passed or each.taught is None]
    if any(each.passed for each in kept) and not all(each.baseline for each in kept):
        return kept
    return [each for each in found if each is found[0] or each.baseline]


def _evidence(problem: Problem, bridges: Sequence[Bridge]) -> Evidence | None:
    labels = problem.target.labels
    for bridge in bridges:
        if bridge.taught:
            labels = labels.overriding(bridge.taught)
    if not len(labels.rows):
        return None
    evidence = problem.target.evidence(labels)
    return evidence.checking_fewer() if any(b.chooses_features for b in bridges) else evidence


def cross(problem: Problem, found: Sequence[Bridge]) -> Trial:
    bridges = _worth_crossing(found)
    evidence = _evidence(problem, bridges)
    checkable = any(each.taught or (each.baseline and each.passed) for each in bridges)
    crossings, carried, own = [], list[Candidate](), list[Candidate]()
    for bridge in bridges:
        if checkable or not bridge.baseline:
            crossings.append(crossing := bridge.cross(problem, evidence))
            problem = replace(problem, source=crossing.source, target=crossing.target)
            (own if bridge.baseline else carried).extend(crossing.candidates)
    check, weights = crossings[0].source_check, crossings[0].weights
    assert check
    if evidence is None or not checkable:
        assert weights is not None
        return Trial(problem, found, bridges, None, Blend(carried, weights), None, check)
    blend = Blend.of(carried + own if problem.settings.method == "auto" else carried, evidence)
    baseline = Blend.of(own, evidence) if own else None
    return Trial(problem, found, bridges, evidence, blend, baseline, check)
