"""Fitting the measure of novelty on a sample of the target, and applying it to every row."""

from dataclasses import replace

import numpy as np

from dtl.constants import NEIGHBOURS
from dtl.domain import Dataset
from dtl.graph.maths.search import nearest_among
from dtl.model.novelty import Novelty, Placed, Surroundings, placed
from dtl.numerics.arrays import BoolArray, FloatArray, IntArray
from dtl.numerics.sampling import sample
from dtl.numerics.strangeness import NEAREST, Strangeness, beside_known, spread_below
from dtl.posterior.posterior import Posterior
from dtl.spaces.codebook import Codebook, RowBlock
from dtl.spaces.space import Space
from dtl.spaces.table import rows_by_block

LEAST_SPREAD = 0.15  # ODD times this is about log 2, so an odd row is twice as far as most
SAMPLED, MOST_KNOWN = 2000, 1000


def _regional(X: FloatArray, measured: Strangeness) -> FloatArray:
    """Return, for each row of X, the median level of its nearest among the `measured` rows.

    A new class is a region, so a lone strange row should not count.
    """
    rows, levels = measured
    k, none = min(NEIGHBOURS, len(rows)), np.full(len(X), -1)
    nearest = nearest_among(X[rows], np.arange(len(rows)), X, none, k, False).rows
    return np.median(levels[nearest], axis=1)


def _levels(X: FloatArray, known: BoolArray, from_source: Strangeness | None) -> FloatArray:
    """Return how strange each row's region is, in standard deviations.

    Rows of a new class are far from the known target rows, or else they or their partners are far
    from the source's labelled rows. The larger of the two measures is returned.
    """
    signs = [_regional(X, from_source)] if from_source else []
    if min(known.sum(), (~known).sum()) > NEAREST:
        others = Strangeness(np.flatnonzero(~known), beside_known(X[~known], X[known]))
        signs.append(np.where(known, 0, _regional(X, others)))
    return np.max(signs or [np.zeros(len(X))], axis=0)


def _fit(
    space: Space, parts: list[Placed], known: BoolArray, strange: Strangeness | None, kept: IntArray
) -> Novelty:
    """Return the `Novelty` whose sampled rows are the `kept` ones among those of the `parts`."""
    X, lost = map(np.concatenate, zip(*parts, strict=True))
    levels = _levels(X, known, strange)
    usual = float(np.sqrt(2 * X[kept].var(axis=0, dtype=np.float64).sum())) or 1.0
    unscaled = Novelty(space, X[kept], levels[kept], usual, np.zeros(2), np.ones(2))
    oddness = np.nan_to_num(unscaled.measured(X[kept], lost[kept])[1])
    spread = np.maximum([spread_below(each) for each in oddness.T], LEAST_SPREAD)
    return replace(unscaled, centre=np.median(oddness, axis=0), spread=spread)


def fit_novelty(posterior: Posterior) -> Novelty:
    """Return the fitted `Novelty`: distance from the source's labelled rows, or from known rows."""
    target, fit = posterior.target, posterior.sources.fits.get(posterior.leading)
    strange, known = fit.strangeness() if fit and fit.strangeness else None, np.zeros(0, int)
    if strange is None or not posterior.leading.is_carried:
        known = sample(
            np.union1d(posterior.sources.lent.rows, target.labels.rows), MOST_KNOWN, target.seed
        )
    rows = np.unique(np.r_[target.sample_rows, known, strange.rows if strange else known])
    space, codebook = target.reduced(target.space), target.codebook.for_new_rows()
    blocks, within = rows_by_block(target.table.blocks, rows)
    return target.workspace.on_a_worker(
        _fit,
        space,
        target.workspace.map(placed, blocks, within, codebook=codebook, space=space),
        np.isin(rows, known),
        strange and strange._replace(rows=np.searchsorted(rows, strange.rows)),
        np.searchsorted(rows, sample(target.sample_rows, SAMPLED, target.seed)),
    )


def _surroundings(block: RowBlock, novelty: Novelty, codebook: Codebook) -> Surroundings:
    return novelty.surroundings(block, codebook)


def novelty_of_rows(target: Dataset, novelty: Novelty) -> FloatArray:
    """Return the novelty of every row of the target. That of a labelled row is 0."""
    # New labels change only the levels, so a step that is not given those is reused in a rerun.
    bare, codebook = replace(novelty, levels=np.zeros(0)), target.codebook.for_new_rows()
    parts = target.workspace.map(
        _surroundings, target.table.blocks, novelty=bare, codebook=codebook
    )
    levels = np.concatenate([novelty.of(each) for each in parts])
    levels[target.labels.rows] = 0
    return levels
