"""Wang and Yang's method alone: a fit to translated rows, and propagation from its scores.

There are no pairs, so each target row's nearest translated row stands in for its partner.
"""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from dtl.bridges.analogy.translation import Renaming, Translation
from dtl.bridges.link import Link, View
from dtl.domain import Dataset, graphs_of
from dtl.evidence import FOLDS
from dtl.graph.maths.completion import Pairs
from dtl.graph.propagation import Seeds, propagate
from dtl.grouping import grouped_evidence
from dtl.hypotheses.carried import carried_hypothesis, carry
from dtl.hypotheses.hypothesis import LinkFit, blend_of, prior_probabilities
from dtl.labels import Predictions
from dtl.learners.candidates import Candidate, RowScores
from dtl.learners.fitting import OtherRows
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


def _stand_in_pairs(view: View, source: Dataset, target: Dataset) -> Pairs:
    """Return pairs of each sampled target row and its nearest among some translated rows."""
    rows = sample(view.training.labels.rows, source.sizes.exact, source.seed)
    translated = view.training.space.apply(source.encoded(rows))
    own = view.space.apply(target.sample)
    nearest, kept = target.workspace.once(_nearest, translated, own), squared_norms(own) > 0
    return rows[nearest[kept]], target.sample_rows[kept]


def _in_one_space(link: Link, view: Space, renaming: Translation) -> tuple[Dataset, Dataset]:
    """Return both tables, compared on the matched columns. Documents keep all their words."""
    source, target = link.crossing.source, link.crossing.target
    if not isinstance(renaming, Renaming):
        return source.compared_in(source.space), target.compared_in(target.space)
    mean = (renaming.mean - renaming.offset) / renaming.scale
    theirs = Space("matched columns", renaming.source, view.weights * renaming.scale, mean)
    return source.compared_in(theirs), target.compared_in(replace(view, name=theirs.name))


def _like(scores: FloatArray, model: FloatArray) -> FloatArray:
    """Return the scores with the `model`'s class means and overall spread."""
    scores, mean = scores - scores.mean(axis=0), model.mean(axis=0)
    return mean + scores * ((model - mean).std() / (scores.std() or 1))


def _skill_of_graph(link: Link, source: Dataset, check: SourceCheck) -> float:
    """Return the skill of propagation on the source's own graph, where labels can measure it."""
    hidden = check.evidence.checking_at_most(len(source.labels.rows) // FOLDS + 1, source.seed)
    rows, targets, _ = source.labels.without(hidden.checked_rows)
    run = Seeds(rows, targets, wanted=hidden.checked_rows), link.crossing.propagation.for_folds()
    (spread,) = propagate(source.workspace, [source.graph], [run])
    return skill(spread.values, hidden.truth)


def _spread(
    link: Link, view: View, source: Dataset, target: Dataset, first: LinkFit
) -> Predictions:
    """Return the target's scores, propagated from the source's labels and the first scores.

    A seed would keep its first score, so the target's rows are split into folds. Each fold is
    scored from the source's labels and the other folds, and no row's own label reaches it.
    """
    prior = prior_probabilities(first.hypotheses)
    blend = blend_of(first.hypotheses, prior, prior, link.crossing.source_prior)
    with target.workspace.stage("propagation"):
        pairs = _stand_in_pairs(view, source, target)
        direct, supported = blend.scores(target, np.arange(target.n_rows))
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


def _beside_target_labels(link: Link, view: View, first: LinkFit) -> LinkFit:
    """Return the fit to the target's labelled rows and the translated ones together."""
    target = link.crossing.target
    own = grouped_evidence(target, target.labels).at_most(target.most_fitted // 2, target.seed)
    placed = OtherRows(view.space.apply(target.encoded(own.rows)), own.for_learning())
    fit, hypotheses = view.training.fit_beside(placed), []
    for fitted, own_skill in zip(fit.fitted, fit.skills, strict=True):
        held_out = RowScores(own.checked_rows, fitted.held_out[len(fit.check.truth) :])
        detail = ", ".join(filter(None, [link.variant, fitted.learner.name]))
        candidate = Candidate(link.bridge, detail, fitted.scorers(view.space), held_out=held_out)
        hypotheses.append(carried_hypothesis(link, candidate, view.retention * own_skill))
    return first._replace(hypotheses=hypotheses, check=fit.check)


def as_published(link: Link, view: View) -> LinkFit:
    """Return a hypothesis for each learner, and one for their propagated scores.

    Propagation starts from a fit without the target's labels. Otherwise a labelled row's neighbours
    would pass its own label back to it.
    """
    assert link.analogy
    found = first = carry(link, view, view.training.fit)
    if len(link.crossing.target.labels.rows):
        found = _beside_target_labels(link, view, first)
    if link.variant or not link.crossing.settings.analogy.propagate:
        return found
    graphs_of(domains := _in_one_space(link, view.space, link.analogy.translation))
    solve = cache(partial(_spread, link, view, *domains, first))
    expected = first.retention * _skill_of_graph(link, domains[0], first.check)
    graph = carried_hypothesis(
        link, Candidate("analogy, propagated", "graph", solve=solve), expected
    )
    return found._replace(
        hypotheses=[*found.hypotheses, graph], source=domains[0], target=domains[1]
    )
