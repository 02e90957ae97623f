"""From two domains to their analogy: the matches, how sure they are, and the translation."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import scipy.sparse as sp

from dtl.bridges.analogy.profiles import Profiles, feature_kernel, take_profiles
from dtl.bridges.analogy.searches import Sorting, best_match, chance_test, extended, stability
from dtl.bridges.analogy.selection import MANY_WORDS, choose_features, known_links
from dtl.bridges.analogy.translation import Glossary, Renaming, Translation
from dtl.constants import COVERAGE
from dtl.domain import Dataset
from dtl.labels import Labels
from dtl.numerics.arrays import BoolArray, FloatArray, TextArray
from dtl.problem import Crossing
from dtl.sorting.dependence import (
    MIN_FEATURES,
    row_agreement,
    structural_similarity,
)
from dtl.sorting.match import check_published

EXCERPT = 40
MISFIT = 4.0  # times the median pair's


@dataclass(frozen=True)
class Analogy:
    """The matches, surest first."""

    source_names: TextArray
    target_names: TextArray
    confidence: FloatArray
    similarity: float  # Wang and Yang, eq. 7
    alignment: float  # their eq. 10, scaled to at most 1
    rival: float  # the same for the best match that shares no pair with this one
    p_value: float
    kernels: tuple[FloatArray, FloatArray]  # among the first matches
    translation: Translation
    domains: tuple[Dataset, ...]  # the source and the target, with their features ranked

    @property
    def retention(self) -> float:
        """The expected share of skill kept: the root of the matches' mean confidence."""
        return float(np.sqrt(self.confidence.mean()))

    def table(self) -> pd.DataFrame:
        names = {"source_feature": self.source_names, "target_feature": self.target_names}
        return pd.DataFrame(names | {"confidence": self.confidence})


def _real_counterparts(S: FloatArray, T: FloatArray, confidence: FloatArray) -> BoolArray:
    """Return a mask of the matches that are true analogues, and not left-over features.

    Sorting pairs off every feature, and the kernel rows of a left-over pair correlate poorly. So do
    those of a true pair that depends on no other feature. Such a pair is kept, because both its
    rows are near zero and its match is stable under resampling.
    """
    agreement, misfit = row_agreement(S, T), np.square(S - T).sum(axis=1)
    doubtful = (misfit > MISFIT * np.median(misfit)) | (confidence < 0.5)
    real = ~(doubtful & (agreement < np.median(agreement) / 2))
    return real if real.sum() >= MIN_FEATURES else np.ones(len(S), bool)


def find_analogy(crossing: Crossing, target_labels: Labels) -> Analogy:
    """Return the match of the two tables' features, with its test and its translation."""
    settings, seed = crossing.settings.analogy, crossing.settings.seed
    workspace = crossing.workspace
    labels, n_known = (crossing.source.labels, target_labels), len(known_links(crossing)[0])
    domains, chosen = zip(*choose_features(crossing, labels), strict=True)
    source, target = chosen
    if settings.solver == "published":
        check_published((source.width, target.width), n_known)
    sorting = Sorting(settings.solver, np.arange(n_known).repeat(2).reshape(-1, 2), seed)

    sides = []
    for domain, columns, own, K in zip(
        domains, chosen, labels, crossing.feature_kernels, strict=True
    ):
        parts, kept = take_profiles(domain, columns, own), columns.features[: columns.width]
        K = None if K is None else K[np.ix_(kept, kept)]
        sides.append(Profiles(columns, parts, len(crossing.task.names), settings.kernel, K))
    kernels = workspace.map(feature_kernel, sides)
    match = best_match(workspace, kernels, sorting)
    many_words = source.mean is None and min(source.width, target.width) >= MANY_WORDS
    extending = many_words and settings.solver != "published"
    test, *more_words = workspace.together(
        partial(chance_test, workspace, kernels, match, seed),
        *([partial(extended, workspace, sides, match.soft)] if extending else []),
    )
    confidence: FloatArray = np.zeros(len(match.source))
    if test.p_value <= 1 - COVERAGE or not crossing.settings.blends:  # it costs many searches
        confidence = stability(workspace, sides, match, sorting)

    left, right = match.source, match.target
    S, T = kernels[0]["kernel"][np.ix_(left, left)], kernels[1]["kernel"][np.ix_(right, right)]
    real = np.ones(len(left), bool)
    if test.p_value <= 1 - COVERAGE:  # in a loose analogy, no pair is truer than the others
        real = _real_counterparts(S, T, confidence) | (left < n_known)
    left, right, S, T = left[real], right[real], S[np.ix_(real, real)], T[np.ix_(real, real)]

    translation: Translation
    if source.mean is not None:
        n_rows = min(len(domain.sample_rows) for domain in domains)
        translation = Renaming.of(source, target, left, right, n_rows)
    else:
        one_to_one = sp.csr_array((np.ones(len(left), np.float32), (left, right)))
        translation = Glossary.of(source, target, more_words[0] if extending else one_to_one)

    surest = np.argsort(-confidence[real], kind="stable")
    first = np.ix_(surest[:EXCERPT], surest[:EXCERPT])
    return Analogy(
        crossing.source.codebook.names[source.features[left[surest]]],
        crossing.target.codebook.names[target.features[right[surest]]],
        confidence[real][surest],
        structural_similarity(S, T),
        test.alignment,
        test.rival,
        test.p_value,
        (S[first], T[first]),
        translation,
        domains,
    )
