"""The source model, which says what label each paired row probably has."""

from dataclasses import dataclass

import numpy as np

from dtl.domain import Dataset
from dtl.grouping import grouped_evidence
from dtl.labels import Labels
from dtl.learners.candidates import Blend, stacked
from dtl.learners.spreading import spreading
from dtl.learners.within import learn_within
from dtl.numerics.arrays import FloatArray, IntArray
from dtl.numerics.sampling import sample
from dtl.numerics.strangeness import beside_known
from dtl.problem import Crossing
from dtl.tasks.task import SourceCheck

FAMILY = "source model"


@dataclass(frozen=True)
class SourceModel:
    source: Dataset
    blend: Blend
    check: SourceCheck

    def predict(self, rows: IntArray) -> FloatArray:
        """Return the targets of source rows. A labelled row keeps its own."""
        labels = self.source.labels
        labels = labels.where(np.isin(labels.rows, rows))
        if len(unknown := np.setdiff1d(rows, labels.rows)):
            scores = self.blend.scores(self.source, unknown).values
            guesses = self.source.task.carried(self.check, scores, 1.0)(scores)
            guessed = Labels(unknown, guesses.astype(np.float32), np.zeros(len(unknown), bool))
            labels = labels.overriding(guessed)
        return labels.targets[np.searchsorted(labels.rows, rows)]

    def strangeness(self, rows: IntArray) -> FloatArray:
        """Return how far some source rows lie from the labelled ones."""
        source, space = self.source, self.source.reduced(self.source.space)
        labelled = sample(source.labels.rows, source.sizes.exact, source.seed)
        placed = (space.apply(source.encoded(each)) for each in (rows, labelled))
        return source.workspace.once(beside_known, *placed)


def fit_source_model(crossing: Crossing, width: int | None = None) -> SourceModel:
    """Return the blend of candidates that best predicts held-out labels, from `width` features."""
    source = crossing.source
    evidence = grouped_evidence(source, source.labels)
    if source.drops_features(width):
        evidence = evidence.checking_fewer()
    source = source.screened(evidence, width)
    candidates, best = learn_within(FAMILY, source, evidence, crossing.learners)
    if crossing.graphs_source:
        source = source.compared_in(best)
        candidates.append(spreading(FAMILY, source, evidence, crossing.propagation))
    blend, held_out = stacked(candidates, source, evidence)
    check = SourceCheck.of(source.task, held_out, evidence, crossing.source_prior)
    return SourceModel(source, blend, check)
