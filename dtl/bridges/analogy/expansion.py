"""The expanded training set: translated source rows, and the target's labelled rows."""

from dataclasses import replace
from math import ceil
from typing import NamedTuple

import numpy as np

from dtl.bridges.analogy.translation import Glossary, Translation
from dtl.domain import Domain
from dtl.evidence import FOLDS, Evidence
from dtl.numerics.arrays import IntArray, Matrix, stack_rows
from dtl.numerics.sampling import deal, sample
from dtl.spaces.codebook import FEATURES
from dtl.spaces.documents import tf_idf
from dtl.spaces.space import Space
from dtl.tasks.task import Labels

CHECKED_SOURCE_ROWS = 500  # where checked rows must be left out of the fit


class Expanded(NamedTuple):
    """It has the target's matched columns only, and the translated rows come first."""

    translation: Translation
    X: Matrix
    evidence: Evidence  # it checks some of the translated rows, then the target's checked rows
    source_rows: IntArray

    def spaces(self, target: Domain) -> list[Space]:
        """Return the ways to compare these rows, the usual one first."""
        translation, columns = self.translation, np.arange(self.X.shape[1])
        if isinstance(translation, Glossary):
            words = tf_idf(target.codebook).keeping(translation.target)
            return [replace(words, columns=columns)]
        # The target's units may be arbitrary, so it is the source's that are tried.
        theirs = 1 / translation.scale / (translation.deviation / translation.scale).max()
        return [
            Space("standardised", columns, 1 / translation.deviation, translation.mean),
            Space("in the source's units", columns, theirs, translation.mean),
        ]


def expand(
    translation: Translation,
    source: Domain,
    target: Domain,
    own: Evidence | None = None,
    most_translated: int | None = None,
) -> Expanded:
    """Take a bounded sample of each domain's labelled rows."""
    some = sample(len(source.labels.rows), source.most_fitted, source.seed)
    rows, Y, _ = source.labels.where(sample(some, most_translated or len(some), source.seed))
    X = translation.translate(source.encoded(rows)[FEATURES])
    own = own and own.at_most(target.most_fitted // 2, target.seed)
    exact = len(rows) + (len(own.rows) if own else 0) <= source.sizes.exact
    most = len(rows) if exact else min(CHECKED_SOURCE_ROWS, len(rows) // FOLDS + 1)
    checked = sample(len(rows), most, source.seed)
    if own:
        X = stack_rows([X, translation.visible(target.encoded(own.rows)[FEATURES])])
        Y, checked = np.vstack([Y, own.targets]), np.r_[checked, len(rows) + own.checked]
    labels = Labels(np.arange(len(Y)), Y, np.ones(len(Y), bool))
    folds = deal(source.task.strata(Y[checked]), ceil(FOLDS * len(checked) / len(Y)), source.seed)
    return Expanded(translation, X, Evidence(labels, checked, folds), rows)
