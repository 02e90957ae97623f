"""Across matched features: match, translate, classify, propagate."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from dtl.bridges.analogy.classifiers import classify, strange_rows
from dtl.bridges.analogy.expansion import expand
from dtl.bridges.analogy.matching import Analogy, find_analogy
from dtl.bridges.analogy.propagation import in_one_space, propagated
from dtl.bridges.analogy.selection import can_match, known_links
from dtl.bridges.bridge import Bridge, Crossing, Test
from dtl.evidence import FULL_FOLD, Evidence
from dtl.grouping import grouped_evidence
from dtl.numerics.drawing import alike_adjacent, histogram, plain
from dtl.problem import Problem
from dtl.tasks.task import SourceCheck

OUTNUMBERED = 4  # labelled target rows to each translated one, in the set that favours the target
FEW_A_CLASS = 8
SUREST, LEAST_SURE = 12, 4  # matches in the report


@dataclass
class ByAnalogy(Bridge):
    name = "analogy"
    analogy: Analogy

    @classmethod
    def find(cls, problem: Problem, earlier: Sequence[Bridge]) -> Self | None:
        """A match of many features can be bent to fit a few labels, so checked ones are hidden.

        Very few are all needed as checks.
        """
        passed = [each for each in earlier if each.passed]
        needed = not passed or (
            problem.corrected_links and not any(each.entries_used for each in passed)
        )
        if problem.settings.method == "induction" or not needed:
            return None
        target = problem.target
        if earlier and not can_match(problem):
            return None
        labels = grouped_evidence(target, target.labels).checking_fewer().unchecked
        few = problem.settings.method == "auto" and len(target.labels.rows) < max(
            FULL_FOLD, FEW_A_CLASS * len(problem.task.names)
        )
        analogy = find_analogy(problem, labels.without(labels.rows) if few else labels)
        bridge = cls(analogy)
        bridge.chooses_features = not few
        bridge.entries_used = known_links(problem)[1]
        facts = {"matches": len(analogy.confidence), "statistic": analogy.similarity}
        bridge.test = Test(analogy.p_value, facts)
        return bridge

    def cross(self, problem: Problem, evidence: Evidence | None) -> Crossing:
        translation, (source, target) = self.analogy.translation, self.analogy.domains
        fitted = classify(target, expand(translation, source, target, evidence))
        candidates, weights = list(fitted.blend.candidates), fitted.blend.weights
        if problem.settings.analogy.propagate:
            # Fitted on target labels, a checked row's neighbours would hand it its own label back.
            unseen = classify(target, expand(translation, source, target)) if evidence else fitted
            source, target = in_one_space(source, target, unseen)
            graph, weight = propagated(problem, source, target, unseen, evidence)
            candidates, weights = [*candidates, graph], np.r_[weights * (1 - weight), weight]
        # Where the analogy is loose, many translated rows drown the target's own.
        if evidence and len(problem.task.names) <= (few := len(evidence.rows) // OUTNUMBERED):
            expanded = expand(translation, source, target, evidence, few)
            others = classify(target, expanded, ", few translated rows").blend.candidates
            candidates, weights = [*candidates, *others], np.r_[weights, np.zeros(len(others))]
        check = SourceCheck.of(
            problem.task, fitted.source_held_out, fitted.source_evidence, problem.source_prior
        )
        return Crossing(
            candidates,
            source,
            target,
            check,
            weights,
            strange_rows(target, fitted),
            measures_mix=True,
        )

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"analogy.csv": self.analogy.table().round(3)}

    def figures(self) -> dict[str, Any]:
        analogy, table = self.analogy, self.analogy.table()
        order = alike_adjacent(analogy.kernels[0] + analogy.kernels[1])
        kernels = {
            side: {
                "names": table[f"{side}_feature"].iloc[order].tolist(),
                "values": plain(kernel[np.ix_(order, order)]),
            }
            for side, kernel in zip(("source", "target"), analogy.kernels, strict=True)
        }
        figure = {
            "matches": len(table),
            "surest": table.iloc[:SUREST].to_dict("records"),
            "least_sure": table.iloc[SUREST:].tail(LEAST_SURE).to_dict("records"),
            "confidence": histogram(analogy.confidence),
            "kernels": kernels,
        }
        for name in ("similarity", "alignment", "rival", "p_value"):
            figure[name] = float(getattr(analogy, name))
        return {"analogy": figure}
