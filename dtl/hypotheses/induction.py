"""Chang et al.: labels cross a kernel between the domains that is completed from the pairs."""

from dataclasses import replace

import numpy as np

from dtl.domain import Dataset
from dtl.evidence import Evidence
from dtl.graph.eigensolve import StoredSpectrum
from dtl.graph.maths.completion import Pairs, best_alpha
from dtl.graph.propagation import Seeds
from dtl.labels import Labels
from dtl.learners.candidates import Candidate
from dtl.learners.spreading import on_graphs
from dtl.numerics.arrays import IntArray
from dtl.numerics.sampling import sample
from dtl.problem import Crossing


def _choose_alpha(spectrum: StoredSpectrum, labels: Labels) -> float:
    return best_alpha(spectrum["values"], spectrum["vectors"][labels.rows], labels.targets)


def completed_kernel(
    crossing: Crossing, pairs: Pairs, source: Dataset, target: Dataset, evidence: Evidence
) -> Candidate:
    """Return the candidate that propagates the source's labels across the completed kernel.

    Each fold is scored without its own pairs. With `method=induction` the target's own labels are
    seeds too, and are held out in the same folds.
    """
    settings = crossing.settings
    alphas = source.table.settings.alpha or 0.0, target.table.settings.alpha or 0.0
    if not all(alphas):
        some = evidence.labels.where(sample(len(evidence.rows), target.sizes.checked, target.seed))
        chosen = target.workspace.once(_choose_alpha, target.graph.spectrum, some)
        alphas = alphas[0] or chosen, alphas[1] or chosen

    own_labels = target.labels.where(target.labels.rows[:0]) if settings.blends else target.labels

    def seeds_without(held_out: IntArray) -> Seeds:
        own, kept = own_labels.without(held_out), ~np.isin(pairs[1], held_out)
        rows = np.r_[source.labels.rows, source.n_rows + own.rows]
        targets = np.vstack([source.labels.targets, own.targets])
        return Seeds(rows, targets, (pairs[0][kept], pairs[1][kept]))

    how = replace(crossing.across(alphas), loss=settings.loss)
    candidate = on_graphs("completed kernel", [source, target], evidence, seeds_without, how)
    return replace(candidate, detail=f"{settings.completion}, alpha {alphas[1]:g}")
