"""Across columns of one name, and those that a dictionary links."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from dtl.bridges.link import Link, Test, View, has_power
from dtl.bridges.shared.maths.shift import Scaling, Shift, Variant, read_shift
from dtl.columns.linking import LinkedColumns, link_columns
from dtl.constants import SIGNIFICANCE
from dtl.domain import Dataset
from dtl.learners import catalogue
from dtl.learners.source_fit import TrainingSet
from dtl.numerics.arrays import FloatArray, IntArray, dense
from dtl.numerics.sampling import sample
from dtl.numerics.two_samples import Overlap
from dtl.problem import Crossing
from dtl.spaces.codebook import FEATURES, Encoded
from dtl.spaces.documents import tf_idf
from dtl.spaces.numbers import are_counts, knees_of
from dtl.spaces.space import Space, compressed, log_shares

AS_THEY_ARE, FOR_MIX, RESCALED = "as they are", "rescaled for the mix", "rescaled"
UPSIDE_DOWN = "rescaled and turned over"
# The variants that each value of the setting `shift` rules out.
RULED_OUT = {"auto": [], "population": [FOR_MIX, RESCALED], "instrument": [AS_THEY_ARE]}
MOST_DENSE = 4096  # linked columns of sparse tables
MOST_ORDERS = 4  # of the two-valued columns whose codes differ, beside the reverse of them all
# For a number, rescaling erases the very difference that should be predicted, if that is real.
# So the variants that keep it get these odds beside the one that does not.
NUMBER_ODDS = 10
# Columns that are only numbered alike need this overlap if their correlations agree, and twice as
# much if not. Two encoders' vectors overlap less, and the slower bridges link them better.
ONE_SPACE = 1 / 3


class _LinkedSide(NamedTuple):
    """Some rows of one table, in its linked columns."""

    domain: Dataset
    rows: Encoded
    columns: IntArray
    logged: bool = False
    knees: FloatArray | None = None  # of its skewed columns

    @property
    def _units(self) -> tuple[FloatArray, FloatArray]:
        """The origin and unit by which numbers beside a text were standardised when encoded."""
        codebook, ones = self.domain.codebook, np.ones(len(self.columns))
        standardised = (self.columns < len(codebook.numbers)) & (codebook.text is not None)
        mean, deviation = codebook.mean[self.columns], codebook.deviation[self.columns]
        return np.where(standardised, mean, 0 * ones), np.where(standardised, deviation, ones)

    def values(self) -> FloatArray:
        """Return the rows in the table's own units, or as any logarithms of those."""
        X, (origin, unit) = self.rows[FEATURES], self._units
        X = dense((log_shares(X) if self.logged else X)[:, self.columns])
        if self.domain.codebook.text is not None:
            return X * unit + origin
        return compressed(X, self.knees)

    def space(self, name: str, scaling: Scaling) -> Space:
        """Return the space that applies this scaling to those values."""
        origin, unit = self._units
        offset, weights = (scaling.offset - origin) / unit, scaling.weights * unit
        return Space(name, self.columns, weights, offset, logged=self.logged, knees=self.knees)


class _Compared(NamedTuple):
    shift: Shift
    ours: _LinkedSide
    theirs: _LinkedSide


def _compressed_sides(plain: _Compared) -> list[_LinkedSide]:
    """Return both sides with their skewed columns compressed, or nothing if none is skewed.

    Where a column has another unit in the target, its knee is scaled to that unit.
    """
    S, T = plain.ours.values(), plain.theirs.values()
    if not (knees := knees_of(S)).any():
        return []
    ratios = np.abs(T).mean(axis=0) / np.abs(S).mean(axis=0).clip(1e-30)
    theirs = np.where(plain.shift.other_unit & (ratios > 0), ratios * knees, knees)
    return [plain.ours._replace(knees=knees), plain.theirs._replace(knees=theirs)]


def _best_shift(crossing: Crossing, linked: LinkedColumns) -> _Compared:
    """Return the shift of the values, or of the logarithms of any counts or skewed columns.

    The best of those is the one in which the labels differ most, and the tables least.
    """
    source, target, labels = crossing.source, crossing.target, crossing.possible_labels
    rows, Y, _ = labels.where(sample(len(labels.rows), source.sizes.exact, source.seed))
    given = source.task, source.table.settings.shift == "population", source.seed

    def compared(ours: _LinkedSide, theirs: _LinkedSide) -> _Compared:
        shift = source.workspace.once(read_shift, ours.values(), Y, theirs.values(), *given)
        return _Compared(shift, ours, theirs)

    def merit(each: _Compared) -> float:
        return each.shift.rescaled.distance.between * each.shift.rescaled.retention

    sides = [
        _LinkedSide(source, source.encoded(rows), linked.links.source),
        _LinkedSide(target, target.sample, linked.links.target),
    ]
    best = compared(*sides)
    logged = [side._replace(logged=are_counts(side.domain.codebook, side.rows)) for side in sides]
    if any(side.logged for side in logged):
        best = max(best, compared(*logged), key=merit)
    # Numbers beside a text were centred when they were encoded, so they have no logarithm.
    has_text = any(side.domain.codebook.text is not None for side in sides)
    if not has_text and (skewed := _compressed_sides(best)):
        best = max(best, compared(*skewed), key=merit)
    return best


def _orders(
    scaling: Scaling, reversible: IntArray, S: FloatArray, T: FloatArray
) -> Iterator[tuple[str, Scaling]]:
    """Yield a name and a scaling for each way to match the codes of two-valued columns.

    The `reversible` columns are those whose two codes differ between the tables. S has the source's
    rows in standard units, and T the target's as they are.
    """
    low, high, ours = T.min(axis=0), T.max(axis=0), (S.min(axis=0), S.max(axis=0))
    orders = [(), *combinations(reversible, 1)][:MOST_ORDERS]
    for flipped in dict.fromkeys([*orders, tuple(reversible)]):
        first, last = np.where(np.isin(np.arange(len(low)), flipped), ours[::-1], ours)
        with np.errstate(divide="ignore", invalid="ignore"):
            weights = (last - first) / (high - low)
            coded = Scaling(low - first / weights, weights)
        is_finite = np.isfinite(coded.offset) & np.isfinite(weights)
        own = np.isin(np.arange(len(low)), reversible) & is_finite
        yield ", with codes reversed" if flipped else "", coded.where(own, scaling)


def _odds(shift: Shift, is_number: bool) -> dict[str, float]:
    """Return the prior odds of each variant, before the setting `shift` rules any out."""
    if is_number:  # no mix of the source's labels reaches past its rows
        return {AS_THEY_ARE: NUMBER_ODDS, FOR_MIX: NUMBER_ODDS * (1 - shift.beyond), RESCALED: 1}
    # If the tables lie further apart than their classes do, they were probably measured otherwise.
    alike = min(2 * shift.as_they_are.retention, 1) ** 2
    return {AS_THEY_ARE: alike, FOR_MIX: alike, RESCALED: 1}


def _variants(shift: Shift, told: str) -> dict[str, Variant]:
    """Return the variants by name. `told` is the setting `shift`.

    Tables that are alike as they are need no rescaled variant, unless the setting is "instrument".
    """
    if shift.as_they_are.fits and told != "instrument":
        return {AS_THEY_ARE: shift.as_they_are}
    return {
        AS_THEY_ARE: shift.as_they_are,
        FOR_MIX: shift.rescaled_for_mix,
        RESCALED: shift.rescaled,
    }


def _views(
    crossing: Crossing, linked: LinkedColumns, compared: _Compared
) -> Iterator[tuple[str, View]]:
    """Yield a view for each way in which the columns may have moved, with its name."""
    (shift, ours, theirs), told = compared, crossing.source.table.settings.shift
    variants, is_number = _variants(shift, told), crossing.task.fine_grained
    # Rescaling always brings the tables closer, even where it erases a true difference. So no
    # variant is favoured for that.
    retention = float(np.mean([each.retention for each in variants.values()]))
    # A variant that the user rules out keeps slight odds, so that labels can bring it back.
    odds, ruled_out = _odds(shift, is_number), RULED_OUT[told]
    slight = SIGNIFICANCE * max(odds[name] for name in odds if name not in ruled_out)
    title = "log counts" if ours.logged else "standardised" if ours.knees is None else "logarithms"
    space = ours.space(title, shift.standard)
    learners = [*catalogue.ACROSS, *crossing.learners]
    training = TrainingSet(crossing.source, crossing.possible_labels, space, learners)
    S, T = shift.standard(ours.values()), theirs.values()
    if is_number and shift.other_unit.all():
        # Negating every column, as from reflectance to absorbance, changes no correlation. These
        # odds are high enough to widen the estimate's range, and too low to change a prediction.
        offset, weights = shift.rescaled.scaling
        odds[UPSIDE_DOWN] = 2 * SIGNIFICANCE * sum(odds[name] for name in variants)
        variants[UPSIDE_DOWN] = shift.rescaled._replace(scaling=Scaling(offset, -weights))
    for name, variant in variants.items():
        for order, scaling in _orders(variant.scaling, linked.reversible, S, T):
            view = View(
                training,
                theirs.space(name, scaling),
                retention,
                slight if name in ruled_out else odds[name],
                nearness=shift.as_they_are.nearness,
                rescaled=shift.other_unit | (name != AS_THEY_ARE),
                beyond=shift.beyond if is_number and name == AS_THEY_ARE else 0.0,
                overlap=1.0 if shift.as_they_are.fits else linked.overlap.share,
                own_space=theirs.space(RESCALED, shift.rescaled.scaling),
                against_shift=name in ruled_out,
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
    """Return the test of whether the linked columns are correlated alike in both tables.

    Where the tables have the same distribution, that is evidence enough and replaces the test.
    """
    found = linked.agreement
    # If columns are only numbered, the tables must also stop fitting once they are mislinked.
    fits = bool(shift and shift.as_they_are.fits and (shift.distinct or not linked.numbered))
    alike = fits and (linked.overlap.share >= 2 * ONE_SPACE or not linked.numbered)
    # Columns that do not depend on each other have no correlations to compare.
    powerful = has_power(found.value, found.null_99) and not (shift and shift.rescaled.fits)
    test = Test.of(found.p_value, powerful or linked.numbered, **linked.facts, alike=alike)
    if alike:
        return test._replace(passed=True, refuted=False)
    if fits:  # a target of a few of the classes overlaps the source little, so that tells nothing
        return test._replace(refuted=False)
    return _by_overlap(test, linked.overlap) if linked.numbered else test


def _by_overlap(test: Test, overlap: Overlap) -> Test:
    """Return the test, revised by the rows' overlap, for columns that are only numbered alike.

    Correlations are not enough there. Principal components have none, and those of two halves of a
    picture agree.
    """
    test = test._replace(facts=test.facts | {"overlap": overlap.share})
    if overlap.share < ONE_SPACE:
        return test.objecting(
            f"The columns are only numbered alike: their rows overlap by {overlap.share:.0%}, "
            f"where {ONE_SPACE:.0%} is needed."
        )
    if overlap.share >= 2 * ONE_SPACE and overlap.p_value <= SIGNIFICANCE:
        return test._replace(p_value=min(test.p_value, overlap.p_value), passed=True, refuted=False)
    return test


def by_columns(crossing: Crossing) -> list[Link]:
    """Return a link for each way in which the linked columns may have moved."""
    if (linked := link_columns(crossing)) is None:
        return []
    is_sparse = crossing.source.codebook.sparse or crossing.target.codebook.sparse
    if is_sparse and len(linked.links.source) > MOST_DENSE:
        test, views = _test(linked, None), [("", _as_words(crossing, linked))]
    else:
        compared = _best_shift(crossing, linked)
        test = _test(linked, compared.shift)
        views = list(_views(crossing, linked, compared))
    return [
        Link(
            bridge="columns",
            crossing=crossing,
            test=test,
            variant=name,
            view=view,
            entries_used=linked.entries_used,
            columns=linked,
            table=linked.table,
        )
        for name, view in views
    ]
