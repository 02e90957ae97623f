"""The expanded training set: translated source rows, and the target's labelled rows."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dtl.bridges.analogy.translation import Glossary, Translation
from dtl.domain import MOST_FITTED, View
from dtl.learners.maths.fits import EXACT_ROWS
from dtl.numerics.arrays import FloatArray, IntArray, Matrix, one_hot, stack_rows
from dtl.numerics.sampling import sample
from dtl.problem import Evidence, Problem
from dtl.spaces.space import Space, tf_idf

CHECKED_SOURCE_ROWS = 500  # where checked rows must be left out of the fit


class Expanded(NamedTuple):
    """It has the target's matched columns only, and the translated rows come first."""

    translation: Translation
    X: Matrix
    Y: FloatArray
    source_rows: IntArray
    checked: IntArray  # some of the translated rows, then the evidence's checked rows

    def spaces(self, target: View) -> list[Space]:
        """Return the ways to compare these rows, the usual one first."""
        translation, columns = self.translation, np.arange(self.X.shape[1])
        if isinstance(translation, Glossary):
            words = tf_idf(target.side.codebook).keeping(translation.target)
            return [replace(words, columns=columns)]
        # The target's units may be arbitrary, so it is the source's that are tried.
        theirs = 1 / translation.scale / (translation.deviation / translation.scale).max()
        return [
            Space("standardised", columns, 1 / translation.deviation, translation.mean),
            Space("in the source's units", columns, theirs, translation.mean),
        ]


def expand(
    problem: Problem,
    translation: Translation,
    source: View,
    target: View,
    own: Evidence | None,
    most_translated: int = MOST_FITTED,
) -> Expanded:
    """Take a bounded sample of each domain's labelled rows."""
    rows = sample(problem.source.labelled, source.most_fitted, source.seed)
    rows = sample(rows, most_translated, source.seed)
    X = translation.translate(source.encoded(rows).features)
    Y = one_hot(problem.source.labels[rows], problem.n_classes)
    own = own and own.at_most(target.most_fitted // 2, target.seed)
    exact = len(rows) + (len(own.rows) if own else 0) <= EXACT_ROWS
    most = len(rows) if exact else min(CHECKED_SOURCE_ROWS, len(rows) // 5 + 1)
    checked = sample(len(rows), most, source.seed)
    if own:
        X = stack_rows([X, translation.visible(target.encoded(own.rows).features)])
        Y, checked = np.vstack([Y, own.targets]), np.r_[checked, len(rows) + own.checked]
    return Expanded(translation, X, Y, rows, checked)
