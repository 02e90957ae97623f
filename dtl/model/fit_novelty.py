"""Judging a sample of the target, from which any row then takes its novelty."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from dtl.domain import Domain
from dtl.graph.maths.search import nearest_among
from dtl.labels import Predictions
from dtl.model.novelty import Novelty, Placed, placed
from dtl.numerics.arrays import BoolArray, FloatArray, IntArray
from dtl.numerics.sampling import sample
from dtl.numerics.strangeness import NEAREST, Strangeness, beside_known, spread_below
from dtl.posterior.posterior import Posterior
from dtl.spaces.codebook import Codebook, RowBlock
from dtl.spaces.space import Space
from dtl.spaces.table import rows_by_block

NEIGHBOURS, STEPS, CARRIED = 10, 12, 0.9  # of the smoothing over the sample's graph
HINT, DOUBT = 0.25, 0.5  # the weights of what only orders the rows that no sign marks
LEAST_SPREAD = 0.15  # of a logarithm, so that an odd row is at least twice as far as most
SAMPLED, MOST_KNOWN = 2000, 1000


def _smoother(X: FloatArray) -> tuple[sp.csr_array, float]:
    """Return the step of a random walk among the rows, and their usual distance."""
    rows, k = np.arange(len(X)), min(NEIGHBOURS, len(X) - 1)
    nearest = nearest_among(X, rows, X, rows, k, False).rows
    starts, usual = k * np.arange(len(X) + 1), np.sqrt(2 * X.var(axis=0, dtype=np.float64).sum())
    edges = sp.csr_array((np.ones(nearest.size), nearest.ravel(), starts), (len(X), len(X)))
    edges = edges + edges.T
    return sp.diags_array(1 / edges.sum(axis=1)) @ edges, float(usual) or 1.0


def _smoothed(walk: sp.csr_array, values: FloatArray, given: BoolArray) -> FloatArray:
    """Average each row's surroundings, among the rows that have a value."""
    start = spread = np.c_[np.where(given, values, 0), given]
    for _ in range(STEPS):
        spread = CARRIED * (walk @ spread) + (1 - CARRIED) * start
    return spread[:, 0] / (spread[:, 1] + 1e-3 * given.mean() + 1e-12)


def _levels(
    X: FloatArray, known: BoolArray, strange: Strangeness | None, doubt: FloatArray, crowding: float
) -> tuple[FloatArray, float]:
    """A new class is far from the known target rows, or else its pairs are far from the source's
    labels. Either alone makes a row strange, and doubt between the known classes adds a little."""
    walk, usual = _smoother(X)
    signs, values = [], np.zeros(len(X))
    if min(known.sum(), (~known).sum()) > NEAREST:
        values[~known] = beside_known(X[~known], X[known], crowding)
        signs.append(_smoothed(walk, values, ~known))
    if strange:
        values[strange.rows] = strange.levels
        signs.append(_smoothed(walk, values, np.isin(np.arange(len(X)), strange.rows)))
    doubt = _smoothed(walk, (doubt - doubt.mean()) / (doubt.std() or 1), np.ones(len(X), bool))
    strongest = np.linalg.norm(np.clip(np.reshape(signs, (-1, len(X))), 0, None), axis=0)
    return strongest + HINT * sum(signs) + DOUBT * doubt, usual


def _fit(
    space: Space,
    parts: list[Placed],
    known: BoolArray,
    strange: Strangeness | None,
    doubt: FloatArray,
    crowding: float,
    seed: int,
) -> Novelty:
    X, lost = map(np.concatenate, zip(*parts, strict=True))
    levels, usual = _levels(X, known, strange, doubt, crowding)
    kept = sample(len(X), SAMPLED, seed)
    unscaled = Novelty(space, X[kept], levels[kept], usual, np.zeros(2), np.ones(2))
    oddness = np.nan_to_num(unscaled.measured(X[kept], lost[kept])[1])
    spread = np.maximum([spread_below(each) for each in oddness.T], LEAST_SPREAD)
    return replace(unscaled, centre=np.median(oddness, axis=0), spread=spread)


def _crowding(target: Domain, known: IntArray, rows: IntArray, predicted: FloatArray) -> float:
    """Return how much commoner a typical row's stratum is among the rows than among the known."""
    own, theirs = (target.task.strata(predicted[each]) for each in (rows, known))
    width = 1 + max(own.max(), theirs.max(initial=0))
    shares = [
        (np.bincount(each, minlength=width) + 1) / (len(each) + width) for each in (own, theirs)
    ]
    return float(np.median((shares[0] / shares[1])[own]))


def fit_novelty(posterior: Posterior, predictions: Predictions) -> Novelty:
    """Return the measure of a row's distance to the source's labelled rows, or the known ones."""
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
        target.task.doubt(predictions.values[rows]),
        _crowding(target, known, target.sample_rows, predictions.values),
        target.seed,
    )


def _of_block(block: RowBlock, novelty: Novelty, codebook: Codebook) -> FloatArray:
    return novelty.of_block(block, codebook)


def novelty_of_rows(target: Domain, novelty: Novelty) -> FloatArray:
    """A labelled row is not novel."""
    shared = {"novelty": novelty, "codebook": target.codebook.for_new_rows()}
    levels = np.concatenate(target.workspace.map(_of_block, target.table.blocks, **shared))
    levels[target.labels.rows] = 0
    return levels
