"""Across columns of one name, and those that a dictionary links."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Self

import numpy as np
import pandas as pd

from dtl.bridges.analogy.classifiers import Classified, classify, strange_rows
from dtl.bridges.analogy.expansion import expand
from dtl.bridges.analogy.translation import Translation
from dtl.bridges.bridge import SHARED_STANDING, SIGNIFICANCE, Bridge, Crossing, Test
from dtl.bridges.names import Links, find_links, owners
from dtl.bridges.shared.anchoring import (
    Anchored,
    Asked,
    Sampled,
    anchor,
    explained_by_mix,
    implied_shifts,
)
from dtl.bridges.shared.units import averaging, same_units, word_for_word
from dtl.domain import Domain
from dtl.evidence import FULL_FOLD, Evidence
from dtl.inputs.columns.names import are_numbered
from dtl.numerics.arrays import FloatArray, dense
from dtl.numerics.sampling import sample
from dtl.problem import Problem
from dtl.spaces.codebook import FEATURES
from dtl.tasks.estimate import clearly_positive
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
    source, target = problem.source.codebook, problem.target.codebook
    return links.where(source.varying[links.source] & target.varying[links.target])


def _translation(problem: Problem, found: Anchored) -> tuple[Translation, float]:
    """Returns too how far another mix of classes, and nothing else, tells the tables apart."""
    source, target = problem.source.codebook, problem.target.codebook
    links = Links(*map(np.concatenate, zip(found.kept, found.added, strict=True)))
    same = np.r_[
        same_units(problem.source, problem.target, found.kept), np.zeros(len(found.likeness), bool)
    ]
    moved = (target.mean[links.target] - source.mean[links.source]) / source.deviation[links.source]
    labels = problem.source.labels
    rows, targets, _ = labels.where(
        sample(len(labels.rows), problem.source.sizes.exact, problem.source.seed)
    )
    some, belief = sample(np.flatnonzero(same), MOST_SHIFTED, problem.source.seed), 0.0
    X = problem.source.encoded(rows)[FEATURES]
    if len(some):
        explained = explained_by_mix(dense(X[:, links.source[some]]), targets, moved[some])
        belief = max(2 * explained - 1, 0)
    if all(each.like_counts or each.sparse for each in (source, target)):
        return word_for_word(links), belief
    shifts: FloatArray = np.zeros(len(same))
    if same.any() and not same.all() and len(same) <= MOST_SHIFTED:
        shifts = implied_shifts(dense(X[:, links.source]), same, moved)
    return averaging(source, target, links, same, shifts), belief


def _cautious_weights(fitted: Classified) -> FloatArray:
    """A straight line bears a change of site best, so it is kept unless it is clearly worse."""
    evidence, weights = fitted.source_evidence, fitted.blend.weights
    for position, each in enumerate(fitted.blend.candidates):
        if each.detail.endswith("linear"):
            line, blend = (
                np.square(scores - evidence.truth).sum(axis=1)
                for scores in (fitted.each_held_out[position], fitted.source_held_out)
            )
            if not clearly_positive(line - blend, evidence.groups, 2):
                return np.eye(len(weights))[position]
    return weights


@dataclass(eq=False)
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
        if not len(find_links(source, target, problem.given_links, problem.tries_shared)[0].source):
            return None
        known = problem.settings.analogy.known.items()
        corrected, n_used = find_links(source, target, problem.corrected_links, by_name=False)
        given, n_given = find_links(source, target, problem.given_links, by_name=False)
        n_used += n_given
        links = find_links(source, target, [*problem.given_links, *known], problem.tries_shared)[0]
        links, corrected = links.beside(_varying(problem, corrected))
        if not len((links := _varying(problem, links)).source):
            return None
        numbered = are_numbered(source.names[links.source].tolist()) and not (
            problem.given_links and n_used
        )
        sides = _sampled(problem.source), _sampled(problem.target)
        mostly_given = 2 * len(given.source) > len(links.source)
        asked = Asked(numbered, mostly_given, extend=not problem.corrected_links)
        found = problem.workspace.once(anchor, sides, links, asked, problem.settings.seed)
        if problem.corrected_links:
            found = found._replace(added=corrected, likeness=np.ones(len(corrected.source)))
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
        bridge.test, bridge.entries_used = Test(p_value, facts), n_used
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
        candidates, weights = list(fitted.blend.candidates), _cautious_weights(fitted)
        if evidence is None or len(evidence.rows) < FULL_FOLD:  # too few to choose better
            candidates, weights = list(compress(candidates, weights)), weights[weights > 0]
        return Crossing(
            candidates,
            source,
            target,
            check,
            weights,
            strange_rows(target, fitted),
            belief=belief,
            measures_mix=True,
        )

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"analogy.csv": self.table.round(3)}
