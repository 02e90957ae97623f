"""Across columns of one name, and those that a dictionary links."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from dtl.bridges.link import Link, Test, View, has_power
from dtl.bridges.shared.maths.shift import Scaling, Shift, read_shift
from dtl.columns.linking import LinkedColumns, link_columns
from dtl.constants import NEAR_COPY
from dtl.domain import Domain
from dtl.learners import catalogue
from dtl.learners.source_fit import TrainingSet
from dtl.numerics.arrays import FloatArray, IntArray, dense
from dtl.numerics.sampling import sample
from dtl.problem import Crossing
from dtl.spaces.codebook import FEATURES, Encoded
from dtl.spaces.documents import tf_idf
from dtl.spaces.numbers import are_counts
from dtl.spaces.space import Space, log_shares

AS_THEY_ARE, FOR_MIX, RESCALED = "as they are", "rescaled for the mix", "rescaled"
MOST_DENSE = 4096  # linked columns of sparse tables
MOST_ORDERS = 4  # of the two-valued columns whose codes differ, beside the reverse of them all
# For a number, rescaling erases the very difference that should be predicted, if that is real.
# So the columns as they are get these odds beside each rescaling.
NUMBER_ODDS = 10


class _LinkedSide(NamedTuple):
    """Some rows of one table, in its linked columns."""

    domain: Domain
    rows: Encoded
    columns: IntArray
    logged: bool

    @property
    def _units(self) -> tuple[FloatArray, FloatArray]:
        """The origin and unit by which numbers beside a text were standardised when encoded."""
        codebook, ones = self.domain.codebook, np.ones(len(self.columns))
        standardised = (self.columns < len(codebook.numbers)) & (codebook.text is not None)
        mean, deviation = codebook.mean[self.columns], codebook.deviation[self.columns]
        return np.where(standardised, mean, 0 * ones), np.where(standardised, deviation, ones)

    def values(self) -> FloatArray:
        """Return the rows in the table's own units."""
        X, (origin, unit) = self.rows[FEATURES], self._units
        X = dense((log_shares(X) if self.logged else X)[:, self.columns])
        return X * unit + origin if self.domain.codebook.text is not None else X

    def space(self, name: str, scaling: Scaling) -> Space:
        """Return the space that applies this scaling to those values."""
        origin, unit = self._units
        offset, weights = (scaling.offset - origin) / unit, scaling.weights * unit
        return Space(name, self.columns, weights, offset, logged=self.logged)


def _best_shift(
    crossing: Crossing, linked: LinkedColumns
) -> tuple[Shift, _LinkedSide, _LinkedSide]:
    """Return the shift of the values or of any counts' logarithms, and both sides.

    The better of those is the one in which the labels differ more, and the tables less.
    """
    source, target, labels = crossing.source, crossing.target, crossing.possible_labels
    rows, Y, _ = labels.where(sample(len(labels.rows), source.sizes.exact, source.seed))
    ours = _LinkedSide(source, source.encoded(rows), linked.links.source, False)
    theirs = _LinkedSide(target, target.sample, linked.links.target, False)
    ways = [[ours, theirs]]
    logged = [side._replace(logged=are_counts(side.domain.codebook, side.rows)) for side in ways[0]]
    ways += [logged] if any(side.logged for side in logged) else []
    tried = [
        (
            source.workspace.once(read_shift, S.values(), Y, T.values(), source.task, source.seed),
            S,
            T,
        )
        for S, T in ways
    ]
    return max(
        tried, key=lambda each: each[0].rescaled.distance.between * each[0].rescaled.retention
    )


def _orders(
    scaling: Scaling, reversible: IntArray, S: FloatArray, T: FloatArray
) -> Iterator[tuple[str, Scaling]]:
    """Yield the scaling for each way round of the two-valued columns whose codes differ.

    S has the source's rows in standard units, and T the target's as they are.
    """
    low, high, ours = T.min(axis=0), T.max(axis=0), (S.min(axis=0), S.max(axis=0))
    orders = [(), *combinations(reversible, 1)][:MOST_ORDERS]
    for flipped in dict.fromkeys([*orders, tuple(reversible)]):
        first, last = np.where(np.isin(np.arange(len(low)), flipped), ours[::-1], ours)
        with np.errstate(divide="ignore", invalid="ignore"):
            weights = (last - first) / (high - low)
            coded = Scaling(low - first / weights, weights)
        own = np.isin(np.arange(len(low)), reversible) & np.isfinite(coded.offset * weights)
        yield ", with codes reversed" if flipped else "", coded.where(own, scaling)


def _views(
    crossing: Crossing, linked: LinkedColumns, shift: Shift, ours: _LinkedSide, theirs: _LinkedSide
) -> Iterator[tuple[str, View]]:
    """Yield a view for each way in which the columns may have moved, with its name."""
    variants = {AS_THEY_ARE: shift.as_they_are}
    if not shift.as_they_are.fits:
        variants |= {FOR_MIX: shift.rescaled_for_mix, RESCALED: shift.rescaled}
    # Rescaling always brings the tables closer, even where it erases a true difference. So no
    # variant is favoured for that.
    retention = float(np.mean([each.retention for each in variants.values()]))
    # But tables that lie further apart than their classes do are hardly measured alike.
    alike = min(2 * shift.as_they_are.retention, 1) ** 2
    odds = {AS_THEY_ARE: NUMBER_ODDS if crossing.task.fine_grained else alike, FOR_MIX: alike}
    space = ours.space("log counts" if ours.logged else "standardised", shift.standard)
    learners = [*catalogue.ACROSS, *crossing.learners]
    training = TrainingSet(crossing.source, crossing.possible_labels, space, learners)
    S, T = shift.standard(ours.values()), theirs.values()
    for name, variant in variants.items():
        for order, scaling in _orders(variant.scaling, linked.reversible, S, T):
            view = View(
                training,
                theirs.space(name, scaling),
                retention,
                odds.get(name, 1),
                nearness=shift.as_they_are.nearness,
                rescaled=shift.other_unit | (name != AS_THEY_ARE),
            )
            yield name + order, view


def _as_words(crossing: Crossing, linked: LinkedColumns) -> View:
    """Return the view of very many sparse columns, which are read as a document's words are."""
    weights = tf_idf(crossing.target.codebook).weights[linked.links.target]
    ours, theirs = (Space("TF-IDF", columns, weights, damped=True) for columns in linked.links)
    learners = [*catalogue.ACROSS, *crossing.learners]
    training = TrainingSet(crossing.source, crossing.possible_labels, ours, learners)
    return View(training, theirs, drift=0.0)


def _test(linked: LinkedColumns, shift: Shift | None) -> Test:
    """Return the test of the columns' correlations, which equal distributions make needless."""
    found = linked.agreement
    # Under names that only count, such tables must also differ from what other links would give.
    alike = bool(shift and shift.as_they_are.fits and (shift.distinct or not linked.numbered))
    # Columns that do not depend on each other have no correlations to compare.
    powerful = has_power(found.value, found.null_99) and not (shift and shift.rescaled.fits)
    test = Test.of(found.p_value, powerful or linked.numbered, **linked.facts, alike=alike)
    if alike:
        return test._replace(passed=True, refuted=False)
    if linked.numbered and found.value < NEAR_COPY:
        return test.objecting(
            f"The columns are only numbered alike: their correlations agree by {found.value:.2f} "
            f"between the tables, where {NEAR_COPY} is needed."
        )
    return test


def by_columns(crossing: Crossing) -> list[Link]:
    """Return a link for each way in which the linked columns may have moved."""
    if (linked := link_columns(crossing)) is None:
        return []
    is_sparse = crossing.source.codebook.sparse or crossing.target.codebook.sparse
    if is_sparse and len(linked.links.source) > MOST_DENSE:
        shift, views = None, [("", _as_words(crossing, linked))]
    else:
        shift, *sides = _best_shift(crossing, linked)
        views = list(_views(crossing, linked, shift, *sides))
    return [
        Link(
            bridge="columns",
            crossing=crossing,
            test=_test(linked, shift),
            variant=name,
            view=view,
            entries_used=linked.entries_used,
            columns=linked,
            table=linked.table,
        )
        for name, view in views
    ]
