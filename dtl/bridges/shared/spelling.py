"""Across common words and spellings, and a dictionary's: one model on character n-grams."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from dtl.bridges.analogy.matching import find_analogy
from dtl.bridges.analogy.selection import can_match
from dtl.bridges.link import Link, Test, View, has_power
from dtl.bridges.shared.glossary import glossary, grams_of
from dtl.bridges.shared.maths.coherence import coherence, drift, shuffled_duals
from dtl.constants import SIGNIFICANCE
from dtl.domain import Dataset
from dtl.learners import catalogue
from dtl.learners.source_fit import TrainingSet
from dtl.numerics.arrays import FloatArray, Matrix, Sparse
from dtl.numerics.kernels import kernel_among
from dtl.numerics.permutation import PermutationTest
from dtl.numerics.products import inner_products
from dtl.numerics.sampling import sample
from dtl.problem import Crossing
from dtl.spaces.codebook import FEATURES, GRAMS, Encoded
from dtl.spaces.documents import tf_idf
from dtl.spaces.scripts import scripts_of
from dtl.spaces.space import Space

(PENALTY,) = catalogue.CAUTIOUS_SPARSE.penalties
FEWEST_GRAMS = 50
SOUND_COHERENCE = 0.15  # half of what related languages usually show
MOSTLY = 0.7  # of a dictionary's entries
TESTED_ROWS, TESTED_WORDS = 1200, 3000


@dataclass(frozen=True)
class _Respelt:
    """Source texts, with the n-grams that a dictionary gives their words in the other language."""

    translated: Sparse | None  # (the source's words, n-grams)
    sharing: bool  # whether they keep their own spellings too
    space: Space
    sparse, matrices = True, (FEATURES, GRAMS)

    @property
    def name(self) -> str:
        return self.space.name

    @property
    def width(self) -> int:
        return self.space.width

    def apply(self, rows: Encoded) -> Matrix:
        return self.space.apply({GRAMS: _grams(rows, self.translated, self.sharing)})


def _grams(rows: Encoded, translated: Sparse | None, sharing: bool) -> Sparse:
    """Return the rows' n-grams: those of their words' translations, and their own if `sharing`."""
    if translated is None:
        return rows[GRAMS]
    theirs = sp.csr_array(rows[FEATURES][:, -translated.shape[0] :] @ translated)
    return rows[GRAMS] + theirs if sharing else theirs


class _Tested(NamedTuple):
    coherence: PermutationTest
    drift: float


def _common_space(source: Sparse, target: Sparse, name: str) -> Space:
    """Return the space of the n-grams that both tables have.

    An n-gram counts for more if it is rare, and if it is about as common in both tables.
    """
    shares = [
        np.bincount(X.indices, minlength=X.shape[1]) / max(X.shape[0], 1) for X in (source, target)
    ]
    low, high = np.minimum(*shares), np.maximum(*shares)
    columns = np.flatnonzero(low)
    weights = (1 - np.log(high[columns])) * (low[columns] / high[columns]) ** 0.25
    return Space(name, columns, weights, damped=True, reads=GRAMS)


def _test(
    X: Sparse, Y: FloatArray, rows: Sparse, parts: Sparse, words: Sparse, seed: int
) -> _Tested:
    """Return the test of a source model's coherence in the target, and its scores' drift.

    `X`, the target's `rows` and its `words` are in the common space. `parts` holds each target
    row's weight on each of those words.
    """
    duals = shuffled_duals(kernel_among(X), Y, PENALTY, seed)
    flat, shape = duals.reshape(len(duals), -1), duals.shape[1:]
    weights = (inner_products(words, X) @ flat).reshape(-1, *shape)
    likeness = inner_products(rows, X) - inner_products(X, X).mean(axis=0)
    return _Tested(
        coherence(parts, weights, seed), drift(likeness @ duals[:, 1:21].reshape(len(duals), -1))
    )


def _tested(space: Space, grams: Sparse, Y: FloatArray, target: Dataset) -> _Tested:
    """Return `_test` on some of the source's `grams`, and on the target's commonest words."""
    codebook, seed = target.codebook, target.seed
    spelt = (codebook.spellings if codebook.stemming else codebook.words)[:TESTED_WORDS]
    first_word = codebook.n_features - len(codebook.words)
    words = tf_idf(codebook).keeping(first_word + np.arange(len(spelt)))
    some = sample(len(Y), TESTED_ROWS, seed)
    return target.workspace.once(
        _test,
        space.apply({GRAMS: grams[some]}),
        Y[some],
        space.apply(target.sample),
        words.apply(target.sample),
        space.apply({GRAMS: grams_of(spelt)}),
        seed,
    )


def _if_searched_for(crossing: Crossing, n_used: int) -> float:
    """Return the analogy's p-value if its search finds much the same entries, and else 0.

    Words that an optimiser has matched agree even between unrelated texts.
    """
    entries = {(left.casefold(), right.casefold()) for left, right in crossing.given_links}
    distinct = (len(set(side)) for side in zip(*entries, strict=True))
    if min(n_used, *distinct) < MOSTLY * len(entries) or not can_match(crossing):
        return 0.0
    labels = crossing.target.labels
    analogy = find_analogy(crossing, labels.without(labels.rows))
    found = set(zip(analogy.source_names, analogy.target_names, strict=True))
    return analogy.p_value if len(found & entries) >= len(entries) / 2 else 0.0


def by_spelling(crossing: Crossing) -> list[Link]:
    """Return the link through character n-grams, or none if the tables share too few."""
    source, target, entries = crossing.source, crossing.target, crossing.given_links
    sharing, labels = crossing.settings.shared, crossing.possible_labels
    if not (len(source.codebook.words) and len(target.codebook.words) and (sharing or entries)):
        return []
    translated, n_used = None, 0
    if entries:
        translated, n_used = glossary(entries, source.codebook, target.codebook)
    some = labels.where(sample(len(labels.rows), 2 * source.sizes.exact, source.seed))
    grams = _grams(source.encoded(some.rows), translated, sharing)
    space = _common_space(grams, target.sample[GRAMS], "shared character n-grams")
    if len(space.columns) < FEWEST_GRAMS:
        return []
    found, drifted = _tested(space, grams, some.targets, target)
    if entries and found.p_value <= SIGNIFICANCE:
        found = found._replace(p_value=max(found.p_value, _if_searched_for(crossing, n_used)))
    facts = {"matches": len(space.columns), "statistic": found.value, "null_99": found.null_99}
    learners = [catalogue.CAUTIOUS_SPARSE, *crossing.learners]
    words = [*source.codebook.words[:TESTED_WORDS], *(right for _, right in entries)]
    training = TrainingSet(source, labels, _Respelt(translated, sharing, space), learners)
    test = Test.of(found.p_value, has_power(found.value, found.null_99, SOUND_COHERENCE), **facts)
    link = Link(
        bridge="spellings",
        crossing=crossing,
        test=test,
        view=View(training, space, 1 if test.passed else 1 / 2, drift=drifted),
        entries_used=n_used,
        scripts=frozenset(scripts_of(words)) - {""},
    )
    return [link]
