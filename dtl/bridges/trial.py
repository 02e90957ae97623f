"""Finding the bridges that a problem has, and blending their candidates on common evidence."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from dtl.bridges.bridge import Bridge, Crossing
from dtl.bridges.catalogue import BRIDGES
from dtl.bridges.improving import improve
from dtl.bridges.pairs.source_model import fit_source_model
from dtl.errors import InputWarning
from dtl.evidence import HANDFUL, Evidence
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
    candidates: Mapping[str, Sequence[Candidate]]  # that rest on each bridge, by its name
    prior: FloatArray  # the mean of the targets that the target's rows are expected to have

    @property
    def linked(self) -> bool:
        """Whether some way from the source has passed its test."""
        return any(each.passed and not each.baseline for each in self.found)

    @property
    def taught(self) -> bool:
        """Whether pairs are among the evidence."""
        return any(each.taught for each in self.crossed)

    @property
    def has_handful(self) -> bool:
        """Whether all the evidence is a few labels, which can say little beside a sound link."""
        few = self.evidence is not None and len(np.unique(self.evidence.groups)) < HANDFUL
        return few and self.linked and not self.taught


def _unused_dictionary(problem: Problem) -> str:
    if (method := problem.settings.method) != "auto":
        return f"The method `{method}` uses no dictionary, so it is ignored."
    ours, theirs = (each.codebook.names[0] for each in (problem.source, problem.target))
    return (
        "The dictionary is not used, as no entry names features that both tables have. Those are "
        f"named like {ours!r} in the source and {theirs!r} in the target. Are its columns swapped?"
    )


def find_bridges(problem: Problem) -> list[Bridge]:
    found: list[Bridge] = []
    for kind in BRIDGES:
        if bridge := kind.find(problem, found):
            found.append(bridge)
    if problem.dictionary and not any(each.entries_used for each in found):
        warnings.warn(_unused_dictionary(problem), InputWarning, stacklevel=1)
    return found


def _checkable(bridges: Sequence[Bridge]) -> bool:
    """Whether they bring target rows on which candidates can be weighed."""
    return any(each.taught or (each.baseline and each.passed) for each in bridges)


def _worth_crossing(found: Sequence[Bridge]) -> list[Bridge]:
    """A failed bridge must earn its place on evidence, unless nothing else can carry the labels."""
    passed = [each for each in found if each.passed and not each.baseline]
    own = [each for each in found if each.baseline]
    hopeful = [each for each in found if each.promising and each not in (*passed, *own)]
    if _checkable(passed + own) and (passed or hopeful):
        return passed + hopeful + own
    last_resort = next((each for each in found if each.binding or each in hopeful), found[0])
    return (passed or [last_resort]) + own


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


def _cross_each(
    problem: Problem, bridges: Sequence[Bridge], evidence: Evidence | None
) -> tuple[Problem, list[Crossing]]:
    """Each bridge gets the domains as the one before left them."""
    crossings = []
    for bridge in bridges:
        crossing = bridge.cross(problem, evidence)
        problem = replace(problem, source=crossing.source, target=crossing.target)
        candidates = [replace(each, standing=bridge.standing) for each in crossing.candidates]
        crossings.append(crossing._replace(candidates=candidates))
    return problem, crossings


def cross(problem: Problem, found: Sequence[Bridge]) -> Trial:
    bridges = _worth_crossing(found)
    evidence = _evidence(problem, bridges)
    checkable = _checkable(bridges)
    links = [each for each in bridges if not each.baseline]
    baselines = [each for each in bridges if each.baseline]
    problem, crossings = _cross_each(problem, links, evidence)
    problem, alone = _cross_each(problem, baselines if checkable else [], evidence)
    better = improve(problem, bridges, crossings, evidence)
    own = [each for crossing in alone for each in crossing.candidates] + better.own
    candidates = {each.name: own for each in baselines}
    for link, crossing in zip(links, crossings, strict=True):
        candidates[link.name] = crossing.candidates + (better.carried if crossing.first else [])
    if evidence is None or not checkable:
        blend = _unweighed(crossings, better.carried or better.own)
        evidence, baseline = None, None
    else:
        carried = [each for crossing in crossings for each in crossing.candidates] + better.carried
        blend = Blend.of(carried + own if problem.settings.method == "auto" else carried, evidence)
        baseline = Blend.of(own, evidence) if own else None
    problem = replace(problem, source=problem.source.ranked(), target=problem.target.ranked())
    check, strange = _source_check(problem, crossings), crossings[0].strange if crossings else None
    return Trial(
        problem, found, bridges, evidence, blend, baseline, check, strange, candidates, better.prior
    )
