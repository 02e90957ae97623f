"""Across matched features: match, translate, classify, propagate."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from dtl.bridges.analogy.classifiers import classify
from dtl.bridges.analogy.expansion import expand
from dtl.bridges.analogy.matching import Analogy, find_analogy
from dtl.bridges.analogy.propagation import in_one_space, propagated
from dtl.bridges.analogy.selection import can_match
from dtl.bridges.bridge import Bridge, Crossing, SourceCheck, Test
from dtl.evidence import Evidence
from dtl.numerics.drawing import alike_adjacent, histogram, plain
from dtl.problem import Problem

OUTNUMBERED = 4  # labelled target rows to each translated one, in the set that favours the target
SUREST, LEAST_SURE = 12, 4  # matches in the report


@dataclass
class ByAnalogy(Bridge):
    name, chooses_features = "analogy", True
    analogy: Analogy

    @classmethod
    def find(cls, problem: Problem, earlier: Sequence[Bridge]) -> Self | None:
        """A match of many features can be bent to fit a few labels, so checked ones are hidden."""
        if problem.settings.method == "induction" or any(each.passed for each in earlier):
            return None
        if earlier and not can_match(problem):
            return None
        target = problem.target
        analogy = find_analogy(problem, target.evidence(target.labels).checking_fewer().unchecked)
        bridge = cls(analogy)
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
        check = SourceCheck.of(problem, fitted.source_held_out, fitted.source_truth)
        return Crossing(candidates, source, target, check, weights)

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
