"""Propagation with no pairs: translated rows stand in for them, beside the first scores."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
from scipy.special import xlogy

from dtl.bridges.analogy.classifiers import Classified
from dtl.bridges.analogy.expansion import CHECKED_SOURCE_ROWS
from dtl.bridges.analogy.translation import Renaming
from dtl.domain import Domain, graphs_of
from dtl.evidence import Evidence
from dtl.graph.maths.completion import Pairs
from dtl.graph.propagation import Seeds, propagate
from dtl.labels import Predictions
from dtl.learners.candidates import Candidate
from dtl.numerics.arrays import FloatArray, IntArray, Matrix, squared_norms
from dtl.numerics.products import inner_products
from dtl.numerics.sampling import deal, sample
from dtl.problem import Problem
from dtl.spaces.codebook import FEATURES, filled
from dtl.spaces.space import Space

TURNS = 3
# No higher: the target's seeds are guesses, which the source's were not.
WEIGHTS = np.linspace(0, 0.5, 6)
ALPHA = 3.0  # with no pairs to choose it on


def _nearest_translated(space: Space, translated: Matrix, own: Matrix) -> IntArray:
    A, B = space.apply({FEATURES: translated}), space.apply({FEATURES: own})
    products = B @ A.T if isinstance(A, np.ndarray) else inner_products(B, A)
    return (2 * products - squared_norms(A)).argmax(axis=1)


def _stand_in_pairs(target: Domain, first: Classified) -> Pairs:
    """Pair each row of the target's sample with the nearest in a sample of the translated rows."""
    translated = first.expanded
    some = sample(len(translated.source_rows), target.sizes.exact, target.seed)
    own = translated.translation.visible(target.sample[FEATURES])
    nearest = target.workspace.once(_nearest_translated, first.space, translated.X[some], own)
    kept = filled({FEATURES: own})
    return translated.source_rows[some[nearest[kept]]], target.sample_rows[kept]


def in_one_space(source: Domain, target: Domain, first: Classified) -> tuple[Domain, Domain]:
    """Tables get their graphs on the matched columns. Documents keep all words."""
    renaming, space = first.expanded.translation, first.space
    if not isinstance(renaming, Renaming):
        return source.compared_in(source.space), target.compared_in(target.space)
    order, mean = np.argsort(renaming.source), (renaming.mean - renaming.offset) / renaming.scale
    weights = space.weights * renaming.scale
    theirs = Space("matched columns", renaming.source[order], weights[order], mean[order])
    own = replace(space, name=theirs.name, columns=renaming.target)
    return source.compared_in(theirs), target.compared_in(own)


def _like(scores: FloatArray, model: FloatArray) -> FloatArray:
    """Give the scores the model's class means and overall spread."""
    scores, mean = scores - scores.mean(axis=0), model.mean(axis=0)
    return mean + scores * ((model - mean).std() / (scores.std() or 1))


def _graph_weight(problem: Problem, source: Domain, first: Classified) -> float:
    """Ask the source, which has labels, how much a graph adds to a classifier on such data."""
    most, evidence = min(CHECKED_SOURCE_ROWS, len(source.labels.rows) // 3), first.source_evidence
    some = np.isin(evidence.checked, evidence.checking_at_most(most, source.seed).checked)
    hidden = first.expanded.source_rows[evidence.checked[some]]
    rows, targets, _ = source.labels.without(hidden)
    run = Seeds(rows, targets, wanted=hidden), problem.propagation.for_folds()
    (spread,) = propagate(source.workspace, [source.graph], [run])
    own, truth = first.source_held_out[some], first.source_truth[some]
    graph = _like(spread.values, own)

    def loss(weight: float) -> float:
        """Of calibrated scores: squared error would favour the graph's for being sharper."""
        scores = own + weight * (graph - own)
        calibration = problem.task.calibrate(scores, truth, scores, problem.source_prior)
        return -xlogy(truth, calibration(scores) + 1e-12).sum()

    return float(min(WEIGHTS, key=loss))


def _spread(problem: Problem, source: Domain, target: Domain, first: Classified) -> Predictions:
    """A seed keeps its first score, so the rows take turns.

    Each turn is scored from the source's labels and the other turns. A row's own label never
    reaches it, unless `first` saw it.
    """
    with target.workspace.stage("propagation"):
        pairs = _stand_in_pairs(target, first)
        direct, supported = first.blend.scores(target, np.arange(target.n_rows))
    typical, prior = direct[target.sample_rows], problem.source_prior
    calibration = problem.task.calibrate(first.source_held_out, first.source_truth, typical, prior)
    guesses = calibration(direct).astype(np.float32)
    guesses[target.labels.rows] = target.labels.targets

    settings, turns, runs = (
        problem.settings,
        deal(target.strata(target.labels), TURNS, target.seed),
        [],
    )
    how = problem.across((settings.source.alpha or ALPHA, settings.target.alpha or ALPHA))
    for turn in np.unique(turns):
        rows = np.r_[source.labels.rows, source.n_rows + np.flatnonzero(turns != turn)]
        targets = np.vstack([source.labels.targets, guesses[turns != turn]])
        runs.append((Seeds(rows, targets, pairs, np.flatnonzero(turns == turn)), how))
    results = propagate(target.workspace, [source.graph, target.graph], runs)
    scores = np.empty_like(direct)
    for (seeds, _), result in zip(runs, results, strict=True):
        scores[seeds.wanted] = result.values
    return Predictions(_like(scores, direct), supported)


def propagated(
    problem: Problem, source: Domain, target: Domain, first: Classified, evidence: Evidence | None
) -> tuple[Candidate, float]:
    """Return the propagated scores, solved when first needed, and their weight beside `first`."""
    graphs_of([source, target])
    solve = cache(partial(_spread, problem, source, target, first))
    held_out = solve().values[evidence.checked_rows] if evidence else first.source_held_out[:0]
    graph = Candidate("analogy, propagated", "graph", held_out, solve=solve)
    return graph, _graph_weight(problem, source, first)
