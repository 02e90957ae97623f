"""Finding the links that a problem has, and blending their candidates on common evidence."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain

from dtl.bridges.adapting import FIRST, remixed, self_trained
from dtl.bridges.catalogue import METHODS
from dtl.bridges.gathering import gather
from dtl.bridges.known_rows import capped
from dtl.bridges.link import Learnt, Link
from dtl.bridges.own_labels import OwnLabels, own_labels
from dtl.bridges.pairs.source_model import fit_source_model
from dtl.constants import LEAST_WEIGHT
from dtl.errors import InputError, InputWarning
from dtl.evidence import Evidence
from dtl.learners.candidates import Blend, Candidate
from dtl.problem import Crossing, Problem
from dtl.tasks.task import SourceCheck


@dataclass(frozen=True)
class Trial:
    """All that was tried, before the verdict."""

    problem: Problem
    links: Sequence[Link]  # all that were found
    learnt: Mapping[Link, Learnt]  # of those that were tried
    evidence: Evidence
    blend: Blend
    rests_on: Mapping[Candidate, Mapping[Link, float]]  # each link's part in each candidate

    def weight_of(self, links: Sequence[Link]) -> float:
        members = self.blend.members
        return sum(w * self.rests_on[each].get(link, 0) for each, w in members for link in links)

    @cached_property
    def leading(self) -> Link:
        """The link from a source that counts for most."""
        tried = [each for each, learnt in self.learnt.items() if learnt.check] or [*self.learnt]
        return max(tried, key=lambda each: self.weight_of([each]))

    @cached_property
    def source_check(self) -> SourceCheck:
        """The leading link's, or where its source lacks a label that others have, all pooled."""
        own = self.learnt[self.leading].check or fit_source_model(self.leading.crossing).check
        by_source = {
            link.crossing.name: learnt.check
            for link, learnt in self.learnt.items()
            if learnt.check and self.weight_of([link])
        }
        if all(own.covers(each) for each in by_source.values()):
            return own
        return SourceCheck.pooled(self.problem.task, list(by_source.values()))

    @property
    def retention(self) -> float:
        """The part of the source's skill that is expected to arrive, if the links are true."""
        return sum(
            self.weight_of([link]) * own.retention * self._scope(own)
            for link, own in self.learnt.items()
        )

    def _scope(self, learnt: Learnt) -> float:
        """A source has not learnt to tell its labels from those that only others have."""
        if not learnt.check:
            return 1.0
        shares = self.source_check.truth.sum(axis=0)
        return float(1 - shares[~learnt.check.evidence.labels.present].sum() / shares.sum())

    @property
    def credence(self) -> float:
        """How far the links that count have passed their tests. True labels need pass none."""
        each = self.learnt.items()
        return sum(self.weight_of([k]) * (k.test.credence if own.check else 1) for k, own in each)

    @cached_property
    def baseline(self) -> Blend | None:
        """The blend of the target's own labels alone, on the same evidence."""
        parts = self.rests_on.items()
        own = [each for each, links in parts if all(isinstance(k, OwnLabels) for k in links)]
        return Blend.of(own, self.evidence) if own else None

    def weighed_on(self, evidence: Evidence) -> "Trial":
        return replace(self, evidence=evidence, blend=Blend.of(self.blend.candidates, evidence))


def _warn_if_unused(crossing: Crossing, links: Sequence[Link]) -> None:
    if not crossing.dictionary or any(each.entries_used for each in links):
        return
    ours, theirs = (each.codebook.names[0] for each in (crossing.source, crossing.target))
    message = (
        "The dictionary is not used, as no entry names features that both tables have. Those are "
        f"named like {ours!r} in the source and {theirs!r} in the target. Are its columns swapped?"
    )
    if not crossing.settings.blends:
        message = f"The method `{crossing.settings.method}` uses no dictionary, so it is ignored."
    warnings.warn(message, InputWarning, stacklevel=1)


def _links_of(crossing: Crossing) -> list[Link]:
    links: list[Link] = []
    for bridges in METHODS[crossing.settings.method]:
        links += chain(*crossing.side_by_side(*(partial(each, crossing) for each in bridges)))
        waiting = crossing.corrected_links and not any(each.entries_used for each in links)
        if any(each.test.passed for each in links) and not waiting:
            break
    _warn_if_unused(crossing, links)
    return sorted(links, key=lambda each: (each.bridge, each.reading))


def find_links(problem: Problem) -> list[Link]:
    links = [link for crossing in problem.crossings for link in _links_of(crossing)]
    return links + own_labels(problem.crossings[0])


def _worth_trying(links: Sequence[Link], adapts: bool) -> list[Link]:
    """Beside a link that has passed, one that fails by far could earn no weight, and is not learnt.

    Labels that a failed link lends would spoil the evidence, so they are only a last resort.
    """
    own = [each for each in links if isinstance(each, OwnLabels)]
    rivals = [each for each in links if adapts or each not in own]
    best = max(rivals, key=lambda each: (each.test.passed, -each.test.p_value), default=None)
    usable = [k for k in links if k not in own and (k.test.passed or not k.lent or k is best)]
    least = LEAST_WEIGHT if any(each.test.passed for each in usable) else 0
    return [each for each in usable if each.test.credence >= least] + own


def _with_self_training(trial: Trial) -> Trial:
    """Such a candidate rests on the links that it starts from."""
    links, rests_on = trial.learnt, dict(trial.rests_on)
    carried = [c for link in links if link.is_carried for c in links[link].candidates if c.scorers]
    known = [link for link in links if not link.is_carried]
    first = replace(trial, blend=Blend.expected(carried or trial.blend.candidates))
    leading = links[first.leading]._replace(retention=first.retention)
    from_known = [each for link in known for each in links[link].candidates if each.scorers]
    factors = remixed(trial.problem.target, evidence := trial.evidence, from_known)
    for each in self_trained(
        trial.problem, carried, factors, leading, first.source_check, evidence
    ):
        rests_on[each] = {link: 1 / len(known) for link in known}
        if each.family == FIRST:
            rests_on[each] = {link: first.weight_of([link]) for link in links}
    if (factors != 1).any():  # the candidates are weighed for the target's own mix
        evidence = replace(evidence, weights=evidence.weights * (evidence.truth @ factors))
    return replace(trial, rests_on=rests_on, blend=Blend.of([*rests_on], evidence))


def try_links(problem: Problem, links: Sequence[Link]) -> Trial:
    adapts = problem.settings.blends  # else the target's own labels are only a baseline
    evidence = gather(problem, tried := _worth_trying(links, adapts))
    learnt = {link: link.learn(evidence) for link in tried}
    checks = [each.check for each in learnt.values()]
    for link in (each for each in tried if not each.is_carried):
        found = [replace(c, given_prior=capped(c.prior, checks)) for c in learnt[link].candidates]
        learnt[link] = learnt[link]._replace(candidates=found)
    rests_on = {each: {link: 1.0} for link in tried for each in learnt[link].candidates}
    blended = [c for c in rests_on if adapts or not isinstance(next(iter(rests_on[c])), OwnLabels)]
    if not blended:
        raise InputError(
            "Nothing links the tables: they share no column or spelling, and have too few features "
            "to match. Give pairs or a dictionary, or label some target rows of each class."
        )
    trial = Trial(problem, links, learnt, evidence, Blend.of(blended, evidence), rests_on)
    return _with_self_training(trial) if adapts else trial
