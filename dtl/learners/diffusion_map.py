"""The candidate that regresses the evidence on the graph's leading eigenvectors."""

from functools import cache

import numpy as np

from dtl.domain import MOST_FITTED, View
from dtl.graph.maths.laplacian import reached
from dtl.graph.propagation import StoredGraph
from dtl.learners.candidates import Candidate
from dtl.learners.maths.diffusion_map import fit_on_map, scores_on_map
from dtl.numerics.arrays import BoolArray, FloatArray, IntArray
from dtl.problem import Evidence
from dtl.store.records import Block


def _fit_on_map(spectrum: Block, rows: IntArray, Y: FloatArray, checked: IntArray) -> Block:
    fit = fit_on_map(spectrum["values"], spectrum["vectors"][rows], Y, checked)
    return dict(zip(("alpha", "weights", "held_out"), fit, strict=True))


def _score_on_map(graph: StoredGraph, fit: Block, rows: IntArray) -> Block:
    spectrum = graph.spectrum
    scores = scores_on_map(spectrum["values"], spectrum["vectors"], fit["alpha"], fit["weights"])
    seeded = np.isin(np.arange(len(scores)), rows)
    return {"scores": scores, "supported": reached([spectrum["component"]], None, seeded)}


def diffusion_map(family: str, view: View, evidence: Evidence) -> Candidate:
    graph, fitted = view.connect(), evidence.at_most(MOST_FITTED, view.seed)
    mean = fitted.targets.mean(axis=0)
    arguments = graph.spectrum, fitted.rows, fitted.targets - mean, fitted.checked
    fit = view.workspace.once(_fit_on_map, *arguments)

    @cache
    def solve() -> tuple[FloatArray, BoolArray]:
        result = view.workspace.once(_score_on_map, graph, fit, fitted.rows)
        return result["scores"] + mean, result["supported"]

    return Candidate(family, f"alpha {fit['alpha']:g}", fit["held_out"] + mean, solve=solve)
