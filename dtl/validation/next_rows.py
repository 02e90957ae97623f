"""The target rows that are most worth pairing or labelling next."""

import numpy as np

from dtl.domain import View
from dtl.learners.maths.fits import kernel_matrix, scaled_sharpness
from dtl.numerics.arrays import FloatArray, IntArray
from dtl.numerics.sampling import sample
from dtl.spaces.codebook import Encoded
from dtl.spaces.space import Space
from dtl.store.records import Block
from dtl.validation.information import most_informative

LISTED, MOST_KNOWN, MOST_CONSIDERED = 256, 1000, 2000


def _rank(rows: Encoded, space: Space, n_known: int, doubt: FloatArray) -> Block:
    X = space.apply(rows)
    kernel = kernel_matrix(X, scaled_sharpness(X, 1.5))
    picks, gains = most_informative(kernel, n_known, doubt, LISTED)
    return {"picks": picks, "gains": gains}


def next_rows(
    view: View, known: IntArray, probabilities: FloatArray
) -> tuple[IntArray, FloatArray]:
    """Return rows, best first, and their scores. `known` rows are paired or labelled already."""
    pool = np.setdiff1d(view.sample_rows, known)
    if len(pool) < LISTED:
        pool = np.setdiff1d(np.arange(view.side.n_rows), known)
    pool, known = sample(pool, MOST_CONSIDERED, view.seed), sample(known, MOST_KNOWN, view.seed)
    if not len(pool):
        return pool, np.zeros(0)
    doubt = 1 - np.square(probabilities[pool]).sum(axis=1)
    space = view.compared if view.compared.sparse else view.reduced(view.compared)
    rows = view.encoded(np.r_[known, pool])
    ranked = view.workspace.once(_rank, rows, space, len(known), doubt.clip(0))
    return pool[ranked["picks"]], ranked["gains"]
