"""Propagation with no pairs: translated rows supply the links, and the target's first scores."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
from scipy.special import xlogy

from dtl.bridges.analogy.classifiers import Classified
from dtl.bridges.analogy.expansion import CHECKED_SOURCE_ROWS
from dtl.bridges.analogy.translation import Renaming
from dtl.domain import View
from dtl.graph.maths.completion import Pairs
from dtl.graph.propagation import Seeds, StoredGraph, propagate
from dtl.learners.candidates import Candidate
from dtl.learners.maths.fits import EXACT_ROWS
from dtl.numerics.arrays import BoolArray, FloatArray, Matrix, dense, one_hot, squared_norms
from dtl.numerics.sampling import deal, sample
from dtl.problem import Evidence, Problem
from dtl.spaces.codebook import Encoded
from dtl.spaces.space import Space
from dtl.store.records import Block
from dtl.tasks.calibration import calibrate

FOLDS = 3
WEIGHTS = np.linspace(
    0, 0.5, 6
)  # no higher: the target's seeds are guesses, which the source's were not
ALPHA = 3.0  # with no pairs to choose it on


def _nearest_translated(space: Space, translated: Matrix, own: Matrix) -> Block:
    A, B = space.apply(Encoded(translated)), space.apply(Encoded(own))
    return {"nearest": (2 * dense(B @ A.T) - squared_norms(A)).argmax(axis=1)}


def _links(target: View, first: Classified) -> Pairs:
    """Link each row of the target's sample to the nearest in a sample of the translated rows."""
    translated = first.expanded
    some = sample(len(translated.source_rows), EXACT_ROWS, target.seed)
    own = translated.translation.visible(target.sample.features)
    found = target.workspace.once(_nearest_translated, first.space, translated.X[some], own)
    filled = Encoded(own).filled
    return translated.source_rows[some[found["nearest"][filled]]], target.sample_rows[filled]


def _connect(source: View, target: View, first: Classified) -> list[StoredGraph]:
    """Tables get their graphs in one space, on the matched columns. Documents keep all words."""
    renaming, space = first.expanded.translation, first.space
    if not isinstance(renaming, Renaming):
        return [source.connect(), target.connect()]
    order, mean = np.argsort(renaming.source), (renaming.mean - renaming.offset) / renaming.scale
    weights = space.weights * renaming.scale
    theirs = Space("matched columns", renaming.source[order], weights[order], mean[order])
    own = replace(space, name=theirs.name, columns=renaming.target)
    return [source.connect(theirs), target.connect(own)]


def _like(scores: FloatArray, model: FloatArray) -> FloatArray:
    """Give the scores the model's class means and overall spread."""
    scores, mean = scores - scores.mean(axis=0), model.mean(axis=0)
    return mean + scores * ((model - mean).std() / (scores.std() or 1))


def _graph_weight(problem: Problem, source: View, first: Classified) -> float:
    """Ask the source, which has labels, how much a graph adds to a classifier on such data."""
    labelled, n_checked = problem.source.labelled, len(first.source_checked)
    some = sample(n_checked, min(CHECKED_SOURCE_ROWS, len(labelled) // 3), source.seed)
    hidden = first.expanded.source_rows[first.source_checked[some]]
    rows = np.setdiff1d(labelled, hidden)
    seeds = Seeds(rows, one_hot(problem.source.labels[rows], problem.n_classes), wanted=hidden)
    graphs, prior, own = [source.connect()], problem.source_prior, first.source_held_out[some]
    (spread,) = propagate(source.workspace, graphs, [seeds], prior, problem.solver)
    graph, truth = _like(spread["scores"], own), first.source_truth[some]

    def loss(weight: float) -> float:
        """Of calibrated scores: squared error would favour the graph's for being sharper."""
        scores = own + weight * (graph - own)
        return -xlogy(truth, calibrate(scores, truth, scores, prior)(scores) + 1e-12).sum()

    return float(min(WEIGHTS, key=loss))


def _spread(
    problem: Problem, target: View, graphs: list[StoredGraph], first: Classified
) -> tuple[FloatArray, BoolArray]:
    """A seed keeps its first score, so the rows take turns.

    Each fold is scored from the source's labels and the other folds. A row's own label never
    reaches it, unless `first` saw it.
    """
    settings, n_source = problem.settings, problem.source.n_rows
    with target.workspace.stage("propagation"):
        links = _links(target, first)
        direct, supported = first.blend.scores(target)
    typical, prior = direct[target.sample_rows], problem.source_prior
    guesses = calibrate(first.source_held_out, first.source_truth, typical, prior)(direct)
    labels = np.concatenate([problem.source.labels, problem.target.labels])
    targets = one_hot(labels, problem.n_classes)
    unknown = problem.target.labels < 0
    targets[n_source:][unknown] = guesses[unknown]

    folds, runs = deal(problem.target.labels, FOLDS, target.seed), []
    for fold in np.unique(folds):
        rows = np.r_[problem.source.labelled, n_source + np.flatnonzero(folds != fold)]
        runs.append(Seeds(rows, targets[rows], links, np.flatnonzero(folds == fold)))
    alphas = settings.source.alpha or ALPHA, settings.target.alpha or ALPHA
    solver = replace(problem.solver, completion=settings.completion, steps=settings.steps)
    results = propagate(target.workspace, graphs, runs, prior, replace(solver, alphas=alphas))
    scores = np.empty_like(direct)
    for run, result in zip(runs, results, strict=True):
        scores[run.wanted] = result["scores"]
    return _like(scores, direct), supported


def propagated(
    problem: Problem, source: View, target: View, first: Classified, evidence: Evidence | None
) -> tuple[Candidate, float]:
    """Return the propagated scores, solved when first needed, and their weight beside `first`."""
    solve = cache(partial(_spread, problem, target, _connect(source, target, first), first))
    held_out = solve()[0][evidence.checked_rows] if evidence else first.source_held_out[:0]
    graph = Candidate("analogy, propagated", "graph", held_out, solve=solve)
    return graph, _graph_weight(problem, source, first)
