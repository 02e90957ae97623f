"""Across a pretrained encoder, in which texts of both languages have one space."""

import numpy as np

from dtl.bridges.link import Link, Test, View
from dtl.bridges.shared.maths.coherence import common_directions
from dtl.domain import Dataset
from dtl.learners import catalogue
from dtl.learners.source_fit import TrainingSet
from dtl.numerics.arrays import dense
from dtl.problem import Crossing
from dtl.spaces.codebook import EMBEDDING
from dtl.spaces.space import Space


def _embedded(domain: Dataset) -> Space | None:
    return next((space for space in domain.unscreened if space.reads == EMBEDDING), None)


def by_encoder(crossing: Crossing) -> list[Link]:
    """Return the link through the encoder's embeddings, or none unless both tables have them."""
    source, target = crossing.source, crossing.target
    if not ((ours := _embedded(source)) and (theirs := _embedded(target))):
        return []
    rows = dense(ours.apply(source.sample)), dense(theirs.apply(target.sample))
    found = target.workspace.once(common_directions, *rows, target.seed)
    facts = {"matches": len(ours.columns), "statistic": found.value, "null_99": found.null_99}
    learners = [catalogue.KERNEL, *crossing.learners]
    training = TrainingSet(source, crossing.possible_labels, ours, learners)
    # Each language is centred on its own texts, which hides its class shares: any move is drift.
    view = View(training, theirs, retention=found.value, drift=np.inf)
    test = Test.of(found.p_value, True, **facts)
    return [Link(bridge="encoder", crossing=crossing, test=test, view=view)]
