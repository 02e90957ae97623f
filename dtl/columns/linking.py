"""Links between columns, checked against the data and extended to the columns that have none."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dtl.columns import structure
from dtl.columns.names import Links, find_links
from dtl.columns.structure import FEWEST_ANCHORS, Agreement
from dtl.domain import Dataset
from dtl.inputs.columns.names import are_numbered
from dtl.numerics.arrays import BoolArray, FloatArray, IntArray, Matrix, dense, unit_rows
from dtl.numerics.sampling import sample
from dtl.numerics.two_samples import Overlap, overlap
from dtl.problem import Crossing
from dtl.spaces.codebook import FEATURES

MOST_TESTED, MOST_FREE = 150, 1000  # the most links, and unlinked columns, that are correlated
OVERLAP_ROWS, OVERLAP_COLUMNS = 1000, 2000
SAME_SHAPE = 0.93  # how well percentiles 2 to 98 of a normal and an exponential column correlate


@dataclass(frozen=True, eq=False)
class LinkedColumns:
    """Which numbers and levels of one source are linked to the target's, and on what grounds."""

    links: Links  # all that are used
    added: Links  # those that were found from correlations, or given in a corrected analogy.csv
    given: Links  # those that the dictionary gave
    dropped: Links  # false friends: a name or an entry links them, and the data contradict it
    reversible: IntArray  # positions in `links` of two-valued columns whose codes differ
    agreement: Agreement  # the test of the links that names and entries gave
    overlap: Overlap  # how far the two tables' rows overlap under those same links
    numbered: bool  # whether the names only number the columns, as x0 and x1 do
    entries_used: int  # the number of dictionary entries that gave a link
    table: pd.DataFrame  # for analogy.csv

    @property
    def facts(self) -> dict[str, Any]:
        """The test's figures, for the summary."""
        n_added, n_dropped = len(self.added.source), len(self.dropped.source)
        return {
            "matches": len(self.links.source) - n_added + n_dropped,
            "statistic": self.agreement.value,
            "null_99": self.agreement.null_99,
            "contradicted": n_dropped,
            "anchored": n_added,
        }


class _Sample(NamedTuple):
    X: Matrix
    owners: IntArray  # see `Codebook.owners`
    frequency: FloatArray

    def profiles(self, columns: IntArray, anchors: IntArray) -> FloatArray:
        """Return the rank correlations of the columns with the anchors, (columns, anchors).

        Anchors are linked features. Two levels of the same column get 0.
        """
        own, theirs = (structure.standard_ranks(dense(self.X[:, at])) for at in (columns, anchors))
        return (own.T @ theirs) * (self.owners[columns][:, None] != self.owners[anchors])

    def free(self, linked: IntArray) -> IntArray:
        """Return the features that have no link, those that are least often zero first."""
        free = np.setdiff1d(np.arange(len(self.owners)), linked)
        return free[np.argsort(-self.frequency[free], kind="stable")][:MOST_FREE]


class _Tested(NamedTuple):
    agreement: Agreement
    false_friends: BoolArray


class _Renamed(NamedTuple):
    links: Links
    likeness: FloatArray


def _to_test(source: _Sample, target: _Sample, links: Links, seed: int) -> IntArray:
    """Return the positions of the links to test, sampled among those least often zero."""
    frequency = np.minimum(source.frequency[links.source], target.frequency[links.target])
    least = np.sort(frequency)[-4 * MOST_TESTED :][0]
    return sample(np.flatnonzero(frequency >= least), MOST_TESTED, seed)


def _test_links(
    source: _Sample, target: _Sample, links: Links, numbered: bool, given: bool, seed: int
) -> _Tested:
    """Return the test of the links, and which of them the data contradict (false friends).

    Links that are `given` in a dictionary may come from an earlier search for matches. If they seem
    to, they must also beat such searches, and not only shuffled links.
    """
    S = source.profiles(links.source, links.source)
    T = target.profiles(links.target, links.target)
    compared = (structure.without_order(S), structure.without_order(T)) if numbered else (S, T)
    owners = source.owners[links.source], target.owners[links.target]
    found = structure.agreement(compared, owners, seed)
    values = dense(source.X[:, links.source]), dense(target.X[:, links.target])
    if given and (structure.looks_searched_for(S, T) or structure.found_by_search(*values, seed)):
        found = found._replace(p_value=max(found.p_value, structure.against_searches(S, T, seed)))
    return _Tested(found, structure.false_friends(S, T, (len(values[0]), len(values[1]))))


def _overlap(source: _Sample, target: _Sample, links: Links, seed: int) -> Overlap:
    """Return how far the two tables' rows overlap, on ranks, which ignore units and skew."""
    if np.array_equal(*links) and len(source.owners) == len(target.owners):
        # Keep every column. An image's blank margins have no links, and without them the image
        # would be garbled when the columns are tried in reverse order.
        links = Links(*[np.arange(len(source.owners))] * 2)
    commonest = np.argsort(-source.frequency[links.source], kind="stable")[:OVERLAP_COLUMNS]
    rng, tables = np.random.default_rng(seed), []
    for side, columns in zip((source, target), links.where(np.sort(commonest)), strict=True):
        rows = rng.permutation(side.X.shape[0])[:OVERLAP_ROWS]
        tables.append(structure.standard_ranks(dense(side.X[rows][:, columns])))
    return overlap(*tables)


def _same_shapes(ours: FloatArray, theirs: FloatArray) -> BoolArray:
    """Return which pairs of columns have distributions of the same shape, (ours, theirs).

    They do if both columns have two values, or if their Q-Q plot is close to a line.
    """
    shapes, two_valued = [], []
    for X in (ours, theirs):
        percentiles = np.percentile(X, np.arange(2, 99), axis=0, method="nearest").T
        shapes.append(unit_rows(percentiles - percentiles.mean(axis=1, keepdims=True)))
        two_valued.append(np.count_nonzero(np.diff(percentiles), axis=1) == 1)
    return np.outer(*two_valued) | (shapes[0] @ shapes[1].T > SAME_SHAPE)


def _renamed(source: _Sample, target: _Sample, links: Links, anchors: Links) -> _Renamed:
    """Return new links between unlinked columns, and the similarity of each linked pair.

    Two columns match if they have similar correlations with the anchors, which are columns that are
    linked already. Matches are sought only if the unlinked columns are few enough to tell apart.
    """
    ours, theirs = source.free(links.source), target.free(links.target)
    n_anchors = len(set(source.owners[anchors.source]))
    n_choices = len(set(source.owners[ours])) * len(set(target.owners[theirs]))
    if n_anchors < FEWEST_ANCHORS or not 0 < n_choices <= n_anchors**2:
        return _Renamed(Links.of([]), np.zeros(0))
    S, T = source.profiles(ours, anchors.source), target.profiles(theirs, anchors.target)
    possible = _same_shapes(dense(source.X[:, ours]), dense(target.X[:, theirs]))
    n_rows = source.X.shape[0], target.X.shape[0]
    left, right, likeness = structure.counterparts(S, T, n_rows, possible)
    return _Renamed(Links(ours[left], theirs[right]), likeness)


def two_codes(domain: Dataset, feature: int) -> tuple[int, ...]:
    """Return the two whole numbers that a feature's column holds, or () if it holds others."""
    book, X = domain.codebook, domain.sample[FEATURES]
    if feature >= len(book.numbers):
        own = book.levels[book.owners[len(book.numbers) :] == book.owners[feature]]
        values = pd.to_numeric([level.partition("=")[2] for level in own], errors="coerce")
    elif book.sparse and book.text is None:
        return ()
    else:
        values = np.unique(dense(X[:, [feature]]))
        if book.text is not None:  # its numbers were standardised as they were encoded
            values = (values * book.deviation[feature] + book.mean[feature]).round(3)
        values = values[~np.isclose(values, book.mean[feature], atol=0, rtol=1e-5)]  # empty cells
    return tuple(sorted(map(int, values))) if len(values) == 2 and not any(values % 1) else ()


def _is_reversible(crossing: Crossing, left: int, right: int) -> bool:
    """Return whether both columns have two values, but in codes that could pair either way.

    So it is with 0 and 1 against 1 and 2. Codes that differ only by a unit, as 0 and 100 do from 0
    and 1, are not ambiguous.
    """
    ours = two_codes(crossing.source, left)
    theirs = ours and two_codes(crossing.target, right)
    return bool(theirs) and ours != theirs and (ours[0], theirs[0]) != (0, 0)


def link_columns(crossing: Crossing) -> LinkedColumns | None:
    """Return the links between the two tables' columns, or None if no name or entry gives one."""
    source, target, settings = crossing.source.codebook, crossing.target.codebook, crossing.settings
    if not (len(source.owners) and len(target.owners)):
        return None
    given, n_given = find_links(source, target, crossing.given_links, by_name=False)
    corrected, n_corrected = find_links(source, target, crossing.corrected_links, by_name=False)
    named = find_links(source, target, crossing.given_links, settings.shared)[0]
    if len(named.source) and settings.analogy.known:
        entries = [*crossing.given_links, *settings.analogy.known.items()]
        named = find_links(source, target, entries, settings.shared)[0]
    untouched = ~np.isin(named.source, corrected.source) & ~np.isin(named.target, corrected.target)
    named = Links.of([*named.where(untouched).pairs, *set(named.pairs) & set(corrected.pairs)])
    if not len(named.source):
        return None

    # An entry that links two levels says which way round their column is.
    of_levels = (given.source >= len(source.numbers)) | (given.target >= len(target.numbers))
    settled = set(given.where(of_levels).pairs)
    reversible = np.array(
        [pair not in settled and _is_reversible(crossing, *pair) for pair in named.pairs]
    )
    names = source.names[np.setdiff1d(named.source, list(source.gaps.values())).astype(int)]
    numbered = are_numbered(names.tolist()) and not n_given
    mostly_given = 2 * len(given.source) > len(named.source)
    ours, theirs = (
        _Sample(each.sample[FEATURES], each.codebook.owners, each.codebook.frequency)
        for each in (crossing.source, crossing.target)
    )
    once, seed = crossing.workspace.once, settings.seed
    tested, wrong = _to_test(ours, theirs, named, seed), np.zeros(len(named.source), bool)
    agreement, wrong[tested] = once(
        _test_links, ours, theirs, named.where(tested), numbered, mostly_given, seed
    )
    wrong &= ~reversible  # their correlations may only have changed sign
    kept = named.where(~wrong)
    if crossing.corrected_links:
        added = Links.of([*set(corrected.pairs) - set(named.pairs)])
        likeness: FloatArray = np.ones(len(added.source))
    else:
        anchors = named.where(tested[~(wrong | reversible)[tested]])
        added, likeness = once(_renamed, ours, theirs, kept, anchors)
    links = Links(np.r_[kept.source, added.source], np.r_[kept.target, added.target])
    table = {
        "source_feature": source.names[links.source],
        "target_feature": target.names[links.target],
        "confidence": np.r_[np.ones(len(kept.source)), likeness].round(3),
    }
    return LinkedColumns(
        links=links,
        added=added,
        given=given,
        dropped=named.where(wrong),
        reversible=np.flatnonzero(reversible[~wrong]),
        agreement=agreement,
        overlap=once(_overlap, ours, theirs, named, seed),
        numbered=numbered,
        entries_used=n_given + n_corrected,
        table=pd.DataFrame(table),
    )
