"""The candidate that regresses the evidence on the graph's leading eigenvectors."""

from functools import cache, partial

import numpy as np

from dtl.domain import Dataset
from dtl.evidence import Evidence
from dtl.graph.eigensolve import StoredSpectrum
from dtl.graph.maths.laplacian import reached
from dtl.labels import Predictions
from dtl.learners.candidates import Candidate, RowScores
from dtl.learners.maths.diffusion_map import MapFit, fit_on_map, scores_on_map
from dtl.numerics.arrays import IntArray


def _fit_on_map(spectrum: StoredSpectrum, evidence: Evidence) -> MapFit:
    return fit_on_map(spectrum["values"], spectrum["vectors"][evidence.rows], evidence)


def _score_on_map(spectrum: StoredSpectrum, fit: MapFit, rows: IntArray) -> Predictions:
    scores = scores_on_map(spectrum["values"], spectrum["vectors"], fit)
    seeded = np.isin(np.arange(len(scores)), rows)
    return Predictions(scores, reached([spectrum["component"]], None, seeded))


def diffusion_map(family: str, domain: Dataset, evidence: Evidence) -> Candidate:
    """Return the candidate, with the diffusion time `alpha` that held-out rows prefer.

    One fixed time, such as that of the posterior's kernel, costs 2 points with 64 pairs of digits.
    """
    spectrum, fitted = domain.graph.spectrum, evidence.at_most(domain.sizes.fitted, domain.seed)
    fit = domain.workspace.once(_fit_on_map, spectrum, fitted)
    solve = cache(partial(domain.workspace.once, _score_on_map, spectrum, fit, fitted.rows))
    return Candidate(
        family,
        f"alpha {fit.alpha:g}",
        solve=solve,
        held_out=RowScores(evidence.checked_rows, fit.held_out),
    )
