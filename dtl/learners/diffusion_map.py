"""The candidate that regresses the evidence on the graph's leading eigenvectors."""

from functools import cache, partial

import numpy as np

from dtl.domain import Domain
from dtl.evidence import Evidence
from dtl.graph.eigensolve import StoredSpectrum
from dtl.graph.maths.laplacian import reached
from dtl.graph.propagation import StoredGraph
from dtl.labels import Predictions
from dtl.learners.candidates import Candidate, RowScores
from dtl.learners.maths.diffusion_map import MapFit, fit_on_map, scores_on_map
from dtl.learners.maths.smooth_field import Field, fit_field
from dtl.numerics.arrays import IntArray

MOST_VALUES = 5_000_000  # rows times known rows, which the whole spectrum costs


def _fit_on_map(spectrum: StoredSpectrum, evidence: Evidence) -> MapFit:
    return fit_on_map(spectrum["values"], spectrum["vectors"][evidence.rows], evidence)


def _score_on_map(spectrum: StoredSpectrum, fit: MapFit, rows: IntArray) -> Predictions:
    scores = scores_on_map(spectrum["values"], spectrum["vectors"], fit)
    seeded = np.isin(np.arange(len(scores)), rows)
    return Predictions(scores, reached([spectrum["component"]], None, seeded))


def _fit_field(graph: StoredGraph, evidence: Evidence) -> Field:
    loaded = graph.load()
    return fit_field(loaded.affinity, loaded.degrees, evidence)


def _whole_spectrum(family: str, domain: Domain, evidence: Evidence) -> Candidate:
    scores, held_out = domain.workspace.once(_fit_field, domain.graph, evidence)
    seeded = np.isin(np.arange(len(scores)), evidence.rows)
    found = Predictions(scores, reached([domain.graph.spectrum["component"]], None, seeded))
    return Candidate(
        family,
        "whole spectrum",
        solve=lambda: found,
        held_out=RowScores(evidence.checked_rows, held_out),
    )


def diffusion_map(family: str, domain: Domain, evidence: Evidence) -> Candidate:
    """A number varies within clusters, which needs more than the leading eigenvectors."""
    if domain.task.fine_grained and domain.n_rows * len(evidence.rows) <= MOST_VALUES:
        return _whole_spectrum(family, domain, evidence)
    spectrum, fitted = domain.graph.spectrum, evidence.at_most(domain.sizes.fitted, domain.seed)
    fit = domain.workspace.once(_fit_on_map, spectrum, fitted)
    solve = cache(partial(domain.workspace.once, _score_on_map, spectrum, fit, fitted.rows))
    return Candidate(
        family,
        f"alpha {fit.alpha:g}",
        solve=solve,
        held_out=RowScores(evidence.checked_rows, fit.held_out),
    )
