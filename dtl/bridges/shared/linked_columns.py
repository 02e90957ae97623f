"""Linked columns as the spaces of a lesson, with each reading of how they have moved."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dtl.bridges.shared.maths.shift import Scaling, Shift, read_shift
from dtl.columns.names import Links
from dtl.domain import Domain
from dtl.numerics.arrays import FloatArray, IntArray, dense
from dtl.numerics.sampling import sample
from dtl.problem import Crossing
from dtl.spaces.codebook import FEATURES, Encoded
from dtl.spaces.documents import tf_idf
from dtl.spaces.numbers import are_counts
from dtl.spaces.space import Space, log_shares

MOST_DENSE = 4096  # linked columns of sparse tables


class View(NamedTuple):
    reading: str
    space: Space  # of the target's rows
    retention: float
    odds: float = 1.0


class Spaces(NamedTuple):
    source: Space
    views: list[View]
    alike: bool = False  # as they are, the tables cannot be told apart
    distinct: bool = False  # with other links, they could be


class _Side(NamedTuple):
    domain: Domain
    rows: Encoded
    columns: IntArray
    logged: bool

    @property
    def _units(self) -> tuple[FloatArray, FloatArray]:
        """Beside a text, numbers come standardised by their own table. This undoes that."""
        codebook, ones = self.domain.codebook, np.ones(len(self.columns))
        standardised = (self.columns < len(codebook.numbers)) & (codebook.text is not None)
        mean, deviation = codebook.mean[self.columns], codebook.deviation[self.columns]
        return np.where(standardised, mean, 0 * ones), np.where(standardised, deviation, ones)

    def values(self) -> FloatArray:
        X, (origin, unit) = self.rows[FEATURES], self._units
        X = dense((log_shares(X) if self.logged else X)[:, self.columns])
        return X * unit + origin if self.domain.codebook.text is not None else X

    def space(self, name: str, scaling: Scaling) -> Space:
        origin, unit = self._units
        offset, weights = (scaling.offset - origin) / unit, scaling.weights * unit
        return Space(name, self.columns, weights, offset, logged=self.logged)


def _as_words(crossing: Crossing, links: Links) -> Spaces:
    weights = tf_idf(crossing.target.codebook).weights[links.target]
    ours, theirs = (Space("TF-IDF", columns, weights, damped=True) for columns in links)
    return Spaces(ours, [View("", theirs, 1.0)])


def _ways(crossing: Crossing, links: Links, rows: Encoded) -> Iterator[tuple[_Side, _Side]]:
    """Yield the columns as they are, and as logarithms in whichever tables hold counts."""
    source, target = crossing.source, crossing.target
    sides = (
        _Side(source, rows, links.source, False),
        _Side(target, target.sample, links.target, False),
    )
    yield sides
    ours, theirs = (s._replace(logged=are_counts(s.domain.codebook, s.rows)) for s in sides)
    if ours.logged or theirs.logged:
        yield ours, theirs


def _promise(shift: Shift) -> float:
    """The better space is the one in which labels differ more, and the tables less."""
    return shift.rescaled.distance.between * shift.rescaled.retention


def linked_spaces(crossing: Crossing, links: Links) -> Spaces:
    source, target, labels = crossing.source, crossing.target, crossing.possible_labels
    if len(links.source) > MOST_DENSE and (source.codebook.sparse or target.codebook.sparse):
        return _as_words(crossing, links)
    rows, Y, _ = labels.where(sample(len(labels.rows), source.sizes.exact, source.seed))
    tried: list[tuple[Shift, _Side, _Side]] = []
    for ours, theirs in _ways(crossing, links, source.encoded(rows)):
        arguments = ours.values(), Y, theirs.values(), crossing.task, source.seed
        tried.append((crossing.workspace.once(read_shift, *arguments), ours, theirs))
    shift, ours, theirs = max(tried, key=lambda each: _promise(each[0]))
    readings = {"as they are": shift.copied}
    if not shift.copied.fits:
        readings |= {"rescaled for the mix": shift.remixed, "rescaled": shift.rescaled}
    # Rescaling always brings the tables closer, even where it erases a true difference. So no
    # reading is favoured for that.
    retention = float(np.mean([each.retention for each in readings.values()]))
    # But tables that lie further apart than their labels do are hardly in one unit. Nor do they
    # then tell the target's mix.
    odds = min(2 * shift.copied.retention, 1) ** 2
    views = [
        View(name, theirs.space(name, own.scaling), retention, 1 if own is shift.rescaled else odds)
        for name, own in readings.items()
    ]
    lesson = ours.space("log counts" if ours.logged else "standardised", shift.standard)
    return Spaces(lesson, views, shift.copied.fits, shift.distinct)
