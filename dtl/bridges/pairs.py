"""Across pairs: each paired target row is lent what a model of the source says of its partner."""

import numpy as np

from dtl.bridges.known_rows import against_shuffles, scripts_in
from dtl.bridges.link import Link, Loan, Test, has_power
from dtl.constants import LEAST_COVERED, STRICT
from dtl.domain import Dataset
from dtl.errors import InputError
from dtl.graph.maths.completion import Pairs
from dtl.grouping import grouped_evidence
from dtl.labels import Labels, averaged_by_row
from dtl.learners.source_model import fit_source_model
from dtl.numerics.drawing import plain
from dtl.numerics.permutation import PermutationTest
from dtl.numerics.sampling import sample
from dtl.problem import Crossing
from dtl.representativeness import representativeness
from dtl.spaces.codebook import FEATURES

TESTED_ALONE = 100  # rows of pairs, and of a corpus
SCREENED_WORDS = 2000  # that the paper's method builds its graphs on


def _worst_test(target: Dataset, lent: Labels) -> PermutationTest:
    """Return the permutation test of the lent labels.

    With enough of each, pairs and a corpus are tested apart and the higher p-value counts.
    Otherwise sound pairs could hide a corpus that is misaligned.
    """
    in_corpus, kinds = lent.rows >= target.n_own_rows, [lent]
    if min(in_corpus.sum(), (~in_corpus).sum()) >= TESTED_ALONE:
        kinds = [lent.where(in_corpus), lent.where(~in_corpus)]
    return max((against_shuffles(target, each) for each in kinds), key=lambda found: found.p_value)


def _corpus_coverage(crossing: Crossing, pairs: Pairs) -> float:
    """Return the share of a table's words that its half of any corpus has; the lesser of two."""
    in_corpus, shares = pairs[1] >= crossing.target.n_own_rows, [1.0]
    for domain, rows in zip((crossing.source, crossing.target), pairs, strict=True):
        if in_corpus.any() and domain.codebook.text is not None:
            half = domain.encoded(sample(rows[in_corpus], domain.sizes.exact, domain.seed))
            counts, theirs = (abs(X[FEATURES]).sum(axis=0) for X in (domain.sample, half))
            shares.append(float(counts[theirs > 0].sum() / (counts.sum() or 1)))
    return min(shares)


def _link(crossing: Crossing, pairs: Pairs, widths: list[int | None]) -> Link:
    """Return the link of the pairs. `widths` has how many features each table keeps."""
    source, target = crossing.source, crossing.target
    model = fit_source_model(crossing, widths[0])
    is_true = np.isin(pairs[0], source.labels.rows)
    lent = averaged_by_row(Labels(pairs[1], model.predict(pairs[0]), is_true))
    shuffled, (_, reach) = target.side_by_side(
        lambda: _worst_test(target, lent),
        lambda: representativeness(target, grouped_evidence(target, lent), lent.rows),
    )
    covered = _corpus_coverage(crossing, pairs)
    statistic, null_99, off_topic = shuffled.value, shuffled.null_99, reach < 1 / 2
    facts = {"pairs": len(pairs[0]), "statistic": statistic, "null_99": null_99}
    facts |= {"off_topic": off_topic, "covered": covered}
    noise = max(null_99, STRICT / np.sqrt(len(lent.rows)))  # a few rows have too few orders
    test = Test.of(shuffled.p_value, has_power(statistic, noise), **facts)
    if covered <= LEAST_COVERED:
        test = test.objecting(
            f"One half of the corpus has only {covered:.0%} of its table's words."
        )
    of_words = source.codebook.like_counts and target.codebook.like_counts
    only_corpus = crossing.settings.blends and of_words and pairs[1].min() >= target.n_own_rows
    return Link(
        bridge="pairs",
        crossing=crossing,
        test=test,
        loan=Loan(lent, model, widths[1], reach, bool(only_corpus and off_topic)),
        given=True,
        scripts=scripts_in(target.table, lent.rows),
        figures={"null": plain(shuffled.null)},
    )


def by_pairs(crossing: Crossing) -> list[Link]:
    """Return the link that lends labels across the pairs, or none without pairs."""
    widths = [each.table.settings.features for each in (crossing.source, crossing.target)]
    return [] if crossing.pairs is None else [_link(crossing, crossing.pairs, widths)]


def by_induction(crossing: Crossing) -> list[Link]:
    """Return the link of Chang et al.'s method alone, whose graphs on words need screening."""
    if crossing.pairs is None:
        raise InputError(
            "Kernel induction needs pairs: rows that show the same thing in both domains. Give "
            "some, or use the method `auto` or `analogy`, which need none."
        )
    widths = [
        each.table.settings.features or (SCREENED_WORDS if each.codebook.like_counts else None)
        for each in (crossing.source, crossing.target)
    ]
    return [_link(crossing, crossing.pairs, widths)]
