"""Propagation with no pairs: translated rows stand in for them, beside the first scores."""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from dtl.bridges.analogy.translation import Renaming, Translation
from dtl.bridges.carried import CarriedLink, expected_of
from dtl.bridges.link import Learnt
from dtl.domain import Domain, graphs_of
from dtl.evidence import FOLDS, Evidence
from dtl.graph.maths.completion import Pairs
from dtl.graph.propagation import Seeds, propagate
from dtl.labels import Predictions
from dtl.learners.candidates import Blend, Candidate
from dtl.numerics.arrays import FloatArray, IntArray, Matrix, squared_norms
from dtl.numerics.kernels import skill
from dtl.numerics.products import inner_products
from dtl.numerics.sampling import deal, sample
from dtl.spaces.space import Space
from dtl.tasks.task import SourceCheck

TURNS = 3
ALPHA = 3.0  # the middle of those that pairs would choose from


def _nearest(translated: Matrix, own: Matrix) -> IntArray:
    dense = isinstance(own, np.ndarray)
    products = own @ translated.T if dense else inner_products(own, translated)
    return (2 * products - squared_norms(translated)).argmax(axis=1)


def _stand_in_pairs(link: CarriedLink, source: Domain, target: Domain) -> Pairs:
    """Pair each row of the target's sample with the nearest in a sample of the translated rows."""
    rows = sample(link.lesson.labels.rows, source.sizes.exact, source.seed)
    translated, own = link.lesson.space.apply(source.encoded(rows)), link.view.apply(target.sample)
    nearest, kept = target.workspace.once(_nearest, translated, own), squared_norms(own) > 0
    return rows[nearest[kept]], target.sample_rows[kept]


def _in_one_space(link: CarriedLink, renaming: Translation) -> tuple[Domain, Domain]:
    """Tables get their graphs on the matched columns. Documents keep all words."""
    source, target, view = link.crossing.source, link.crossing.target, link.view
    if not isinstance(renaming, Renaming):
        return source.compared_in(source.space), target.compared_in(target.space)
    mean = (renaming.mean - renaming.offset) / renaming.scale
    theirs = Space("matched columns", renaming.source, view.weights * renaming.scale, mean)
    return source.compared_in(theirs), target.compared_in(replace(view, name=theirs.name))


def _like(scores: FloatArray, model: FloatArray) -> FloatArray:
    """Give the scores the model's class means and overall spread."""
    scores, mean = scores - scores.mean(axis=0), model.mean(axis=0)
    return mean + scores * ((model - mean).std() / (scores.std() or 1))


def _skill_of_graph(link: CarriedLink, source: Domain, check: SourceCheck) -> float:
    """Ask the source, which has labels, how well they spread on such data."""
    hidden = check.evidence.checking_at_most(len(source.labels.rows) // FOLDS + 1, source.seed)
    rows, targets, _ = source.labels.without(hidden.checked_rows)
    run = Seeds(rows, targets, wanted=hidden.checked_rows), link.crossing.propagation.for_folds()
    (spread,) = propagate(source.workspace, [source.graph], [run])
    return skill(spread.values, hidden.truth)


def _spread(link: CarriedLink, source: Domain, target: Domain, first: Learnt) -> Predictions:
    """A seed keeps its first score, so the rows take turns.

    Each turn is scored from the source's labels and the other turns. A row's own label never
    reaches it.
    """
    assert first.check
    with target.workspace.stage("propagation"):
        pairs = _stand_in_pairs(link, source, target)
        direct, supported = Blend.expected(first.candidates).scores(
            target, np.arange(target.n_rows)
        )
    guesses = first.check.calibration(direct).astype(np.float32)
    guesses[target.labels.rows] = target.labels.targets

    alphas = (each.table.settings.alpha or ALPHA for each in (source, target))
    how, runs = link.crossing.across((next(alphas), next(alphas))), []
    turns = deal(target.strata(target.labels), TURNS, target.seed)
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
    link: CarriedLink, translation: Translation, first: Learnt, learnt: Learnt, evidence: Evidence
) -> Learnt:
    """Add to `learnt` the `first` scores, propagated. They are solved when first needed."""
    assert first.check
    graphs_of(domains := _in_one_space(link, translation))
    solve, rows = cache(partial(_spread, link, *domains, first)), evidence.checked_rows
    held_out = solve().values[rows] if len(rows) else first.candidates[0].held_out
    prior = expected_of(link, _skill_of_graph(link, domains[0], first.check), first.retention)
    graph = Candidate("analogy, propagated", "graph", held_out, solve=solve, given_prior=prior)
    return learnt._replace(
        candidates=[*learnt.candidates, graph], source=domains[0], target=domains[1]
    )
