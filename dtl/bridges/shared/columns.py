"""Across columns of one name, and those that a dictionary links."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from dtl.bridges.analogy.classifiers import classify, strange_rows
from dtl.bridges.analogy.expansion import expand
from dtl.bridges.analogy.translation import Translation
from dtl.bridges.bridge import SHARED_STANDING, SIGNIFICANCE, Bridge, Crossing, Test
from dtl.bridges.shared.anchoring import Anchored, Sampled, anchor, explained_by_mix, implied_shifts
from dtl.bridges.shared.names import Links, are_numbered, find_links, owners
from dtl.bridges.shared.units import averaging, same_units, word_for_word
from dtl.domain import Domain
from dtl.evidence import Evidence
from dtl.numerics.arrays import dense
from dtl.numerics.sampling import sample
from dtl.problem import Problem
from dtl.spaces.codebook import FEATURES
from dtl.tasks.task import SourceCheck

# Among many links a faint agreement is significant. Names that only count need a near copy.
LEAST_AGREEMENT, FAIR_AGREEMENT, NUMBERED_AGREEMENT = 0.3, 0.5, 0.8
MOST_SHIFTED = 500


def _sampled(domain: Domain) -> Sampled:
    codebook = domain.codebook
    return Sampled(
        domain.sample[FEATURES], owners(codebook), codebook.frequency, len(codebook.numbers)
    )


def _varying(problem: Problem, links: Links) -> Links:
    codebooks = problem.source.codebook, problem.target.codebook
    varies = [
        c.deviation[own] > 1e-12 * np.abs(c.mean[own])
        for c, own in zip(codebooks, links, strict=True)
    ]
    return links.where(varies[0] & varies[1])


def _translation(problem: Problem, found: Anchored) -> tuple[Translation, float]:
    """Returns too how much of the difference between the tables another mix of classes explains."""
    source, target = problem.source.codebook, problem.target.codebook
    links = Links(*map(np.concatenate, zip(found.kept, found.added, strict=True)))
    same = np.r_[same_units(source, target, found.kept), np.zeros(len(found.likeness), bool)]
    moved = (target.mean[links.target] - source.mean[links.source]) / source.deviation[links.source]
    labels = problem.source.labels
    rows, targets, _ = labels.where(
        sample(len(labels.rows), problem.source.sizes.exact, problem.source.seed)
    )
    some, belief = sample(np.flatnonzero(same), MOST_SHIFTED, problem.source.seed), 0.0
    X = problem.source.encoded(rows)[FEATURES]
    if len(some):
        belief = explained_by_mix(dense(X[:, links.source[some]]), targets, moved[some])
    if all(each.like_counts or each.sparse for each in (source, target)):
        return word_for_word(links), belief
    shifts = np.zeros(len(same))
    if same.any() and not same.all() and len(same) <= MOST_SHIFTED:
        shifts = implied_shifts(dense(X[:, links.source]), same, moved)
    return averaging(source, target, links, same, shifts), belief


@dataclass
class ByColumns(Bridge):
    name = "columns"
    anchored: Anchored
    numbered: bool
    table: pd.DataFrame

    @classmethod
    def find(cls, problem: Problem, earlier: Sequence[Bridge]) -> Self | None:
        source, target = problem.source.codebook, problem.target.codebook
        if problem.settings.method != "auto" or source.text is not None or target.text is not None:
            return None
        entries = [*problem.given_links, *problem.settings.analogy.known.items()]
        links, n_used = find_links(source, target, problem.given_links, problem.tries_shared)
        if not len(_varying(problem, links).source):
            return None
        links = _varying(problem, find_links(source, target, entries, problem.tries_shared)[0])
        numbered = not n_used and are_numbered(source.names[links.source].tolist())
        sides = _sampled(problem.source), _sampled(problem.target)
        found = problem.workspace.once(anchor, sides, links, numbered, True, problem.settings.seed)
        table = pd.DataFrame(
            {
                "source_feature": source.names[np.r_[found.kept.source, found.added.source]],
                "target_feature": target.names[np.r_[found.kept.target, found.added.target]],
                "confidence": np.r_[np.ones(len(found.kept.source)), found.likeness],
            }
        )
        bridge, (value, null_99, p_value) = cls(found, numbered, table), found.agreement
        facts = {"matches": len(links.source), "statistic": value, "null_99": null_99}
        facts |= {
            "contradicted": len(links.source) - len(found.kept.source),
            "anchored": len(found.likeness),
        }
        bridge.test = Test(
            p_value, facts | ({"entries_used": n_used} if problem.given_links else {})
        )
        return bridge

    @property
    def passed(self) -> bool:
        value, _, p_value = self.anchored.agreement
        least = NUMBERED_AGREEMENT if self.numbered else LEAST_AGREEMENT
        return p_value <= SIGNIFICANCE and value >= least

    @property
    def promising(self) -> bool:
        """Names that describe their columns are some evidence by themselves."""
        return not self.numbered

    @property
    def weak(self) -> bool:
        return self.anchored.agreement.value < FAIR_AGREEMENT

    @property
    def standing(self) -> float:
        return SHARED_STANDING if self.passed else 1.0

    def cross(self, problem: Problem, evidence: Evidence | None) -> Crossing:
        source, target = problem.source, problem.target
        translation, belief = _translation(problem, self.anchored)
        fitted = classify(target, expand(translation, source, target, evidence), family=self.name)
        check = SourceCheck.of(
            problem.task, fitted.source_held_out, fitted.source_evidence, problem.source_prior
        )
        candidates, weights = list(fitted.blend.candidates), fitted.blend.weights
        return Crossing(
            candidates, source, target, check, weights, strange_rows(target, fitted), belief=belief
        )

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"analogy.csv": self.table.round(3)}
