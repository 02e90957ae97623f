"""Chang et al.: labels cross a kernel between the domains that is completed from the pairs."""

from dataclasses import replace

import numpy as np

from dtl.domain import View
from dtl.graph.maths.completion import Pairs, best_alpha
from dtl.graph.propagation import Seeds, Solver
from dtl.learners.candidates import Candidate, on_graphs
from dtl.numerics.arrays import FloatArray, IntArray, one_hot
from dtl.numerics.sampling import sample
from dtl.problem import MOST_CHECKED, Evidence, Problem
from dtl.store.records import Block


def _choose_alpha(spectrum: Block, rows: IntArray, targets: FloatArray) -> Block:
    return {"alpha": best_alpha(spectrum["values"], spectrum["vectors"][rows], targets)}


def completed_kernel(
    problem: Problem, links: Pairs, source: View, target: View, evidence: Evidence
) -> Candidate:
    """Each fold loses its pairs, and its target labels."""
    graphs, settings = [source.connect(), target.connect()], problem.settings
    alphas = settings.source.alpha or 0.0, settings.target.alpha or 0.0
    if not all(alphas):
        some = sample(len(evidence.rows), MOST_CHECKED, target.seed)
        arguments = graphs[1].spectrum, evidence.rows[some], evidence.targets[some]
        chosen = target.workspace.once(_choose_alpha, *arguments)["alpha"]
        alphas = alphas[0] or chosen, alphas[1] or chosen
    labels = np.concatenate([problem.source.labels, problem.target.labels])
    labelled = np.flatnonzero(labels >= 0)

    def seeds_without(held_out: IntArray) -> Seeds:
        rows = np.setdiff1d(labelled, held_out + problem.source.n_rows)
        kept = ~np.isin(links[1], held_out)
        return Seeds(
            rows, one_hot(labels[rows], problem.n_classes), (links[0][kept], links[1][kept])
        )

    solver = Solver(settings.gamma, settings.tolerance, settings.loss, settings.completion)
    solver = replace(solver, steps=settings.steps, alphas=alphas)
    prior = problem.source_prior
    candidate = on_graphs(
        "completed kernel", target, graphs, evidence, seeds_without, prior, solver
    )
    return replace(candidate, detail=f"{settings.completion}, alpha {alphas[1]:g}")
