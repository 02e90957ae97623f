"""The expanded training set: translated source rows, and the target's labelled rows."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dtl.bridges.analogy.translation import Glossary, Translation
from dtl.domain import Domain
from dtl.evidence import FOLDS, Evidence
from dtl.grouping import grouped_evidence
from dtl.numerics.arrays import FloatArray, IntArray, Matrix, stack_rows
from dtl.numerics.sampling import sample
from dtl.spaces.codebook import FEATURES, Codebook
from dtl.spaces.documents import tf_idf
from dtl.spaces.space import Space

CHECKED_SOURCE_ROWS = 500  # where checked rows must be left out of the fit
EVEN_SPLIT = 0.5  # the deviation of a column of as many ones as zeros


def _least_spreads(codebook: Codebook) -> FloatArray:
    """A column of zeros and ones is scaled as if it were split evenly.

    Divided by its own deviation, a category's rarest level would be the loudest column.
    """
    mean, variance = codebook.mean, np.square(codebook.deviation)
    return EVEN_SPLIT * np.isclose(variance, mean * (1 - mean), rtol=1e-5, atol=0)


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
        least = _least_spreads(target.codebook)[translation.target]
        weights = 1 / np.maximum(translation.deviation, least)
        spaces = [Space("standardised", columns, weights, translation.mean)]
        if translation.keeps_units:  # the target's may be arbitrary
            theirs = 1 / translation.scale / (translation.deviation / translation.scale).max()
            spaces.append(Space("in the source's units", columns, theirs, translation.mean))
        return spaces


def expand(
    translation: Translation,
    source: Domain,
    target: Domain,
    own: Evidence | None = None,
    most_translated: int | None = None,
) -> Expanded:
    """Take a bounded sample of each domain's labelled rows."""
    theirs = grouped_evidence(source, source.labels)
    if most_translated:
        some = sample(theirs.rows, most_translated, source.seed)
        theirs = theirs.where(np.isin(theirs.rows, some))
    theirs = theirs.at_most(source.most_fitted, source.seed)
    X = translation.translate(source.encoded(theirs.rows)[FEATURES])
    own = own and own.at_most(target.most_fitted // 2, target.seed)
    if len(theirs.rows) + (len(own.rows) if own else 0) > source.sizes.exact:
        theirs = theirs.checking_at_most(
            min(CHECKED_SOURCE_ROWS, len(theirs.rows) // FOLDS + 1), source.seed
        )
    if own:
        X = stack_rows([X, translation.visible(target.encoded(own.rows)[FEATURES])])
    return Expanded(
        translation, X, Evidence.stacked([theirs, own] if own else [theirs]), theirs.rows
    )
