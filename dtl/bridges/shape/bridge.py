"""The shape bridge: an orthogonal map (a turn) brings the target's rows onto the source's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dtl.bridges.link import Link, Test, View
from dtl.bridges.shape import alignment, searches
from dtl.bridges.shape.alignment import Anchors
from dtl.bridges.shape.searches import FEWEST_ROWS, LEAST_WIDTH, MOST_ROWS, WIDTH, Turn
from dtl.domain import Dataset
from dtl.learners import catalogue
from dtl.learners.source_fit import TrainingSet
from dtl.numerics.arrays import FloatArray, IntArray, dense, unit_rows
from dtl.numerics.drawing import plain
from dtl.numerics.sampling import deal, sample
from dtl.problem import Crossing
from dtl.spaces.codebook import FEATURES
from dtl.spaces.space import Space

NAME = "shape"
DRAWN_ROWS, FEWEST_PAIRS = 400, 10


def _components(domain: Dataset, width: int) -> Space:
    mean = domain.sample[FEATURES].mean(axis=0, dtype=np.float64)
    centred = Space("shape", np.arange(len(mean)), np.ones(len(mean)), mean)
    space = domain.workspace.once(Space.projected, centred, domain.sample, width, domain.seed, True)
    return replace(space, on_sphere=True)


@dataclass(frozen=True)
class _Clouds:
    crossing: Crossing
    spaces: tuple[Space, Space]
    S: FloatArray
    T: FloatArray

    @classmethod
    def of(cls, crossing: Crossing) -> "_Clouds | None":
        """Return both tables' samples in leading components; None if they are no embeddings."""
        domains = crossing.source, crossing.target
        books = [each.codebook for each in domains]
        width = min(WIDTH, *(len(each.numbers) for each in books))
        if any(each.sparse or each.n_features > len(each.numbers) for each in books):
            return None
        if width < LEAST_WIDTH or min(len(each.sample_rows) for each in domains) < FEWEST_ROWS:
            return None
        ours, theirs = (_components(each, width) for each in domains)
        S, T = (dense(s.apply(d.sample)) for s, d in zip((ours, theirs), domains, strict=True))
        S, T = (X[sample(len(X), MOST_ROWS, crossing.target.seed)] for X in (S, T))
        return None if searches.is_flat(S, T) else cls(crossing, (ours, theirs), S, T)

    def view(self, turn: Turn) -> Space:
        """Return the space that brings target rows into the source's components by this turn."""
        theirs = self.spaces[1]
        return replace(theirs, components=np.asarray(theirs.components) @ turn.matrix)

    def anchors(self) -> tuple[Anchors, IntArray]:
        """Return the rows that are known to correspond, and their numbers in the target.

        A paired row has its partner. A labelled row has the direction of the source rows with its
        label.
        """
        source, target, (ours, theirs) = self.crossing.source, self.crossing.target, self.spaces
        own = target.labels.where(sample(len(target.labels.rows), MOST_ROWS, target.seed))
        known = source.labels.where(sample(len(source.labels.rows), MOST_ROWS, source.seed))
        mean, placed = known.targets.mean(axis=0), dense(ours.apply(source.encoded(known.rows)))
        rows = own.rows
        partners = unit_rows((own.targets - mean) @ (known.targets - mean).T @ placed)
        if pairs := self.crossing.pairs:
            some = sample(len(pairs[0]), MOST_ROWS, target.seed)
            rows = np.r_[rows, pairs[1][some]]
            partners = np.vstack([partners, ours.apply(source.encoded(pairs[0][some]))])
        return Anchors(partners.astype(np.float32), dense(theirs.apply(target.encoded(rows)))), rows


def _figure(clouds: _Clouds, turn: Turn) -> dict[str, Any]:
    """Return both clouds in the source's first two components, the target before and after."""
    S, T = (X[sample(len(X), DRAWN_ROWS, 0)] for X in (clouds.S, clouds.T))
    return {
        "source": plain(S[:, :2]),
        "before": plain(T[:, :2]),
        "after": plain(T @ turn.matrix[:, :2]),
    }


def _link(
    clouds: _Clouds,
    turn: Turn,
    test: Test,
    without: Sequence[tuple[IntArray, Space]] = (),
    likeness: float = 1.0,
) -> Link:
    """Return the link of one turn. Its retention is `likeness` times the root of the agreement."""
    crossing, agreed = clouds.crossing, test.facts["statistic"]
    learners = [catalogue.KERNEL, *crossing.learners]
    training = TrainingSet(crossing.source, crossing.possible_labels, clouds.spaces[0], learners)
    return Link(
        bridge=NAME,
        crossing=crossing,
        test=test,
        variant="from known rows" if without else "blind",
        view=View(training, clouds.view(turn), likeness * float(np.sqrt(agreed)), without=without),
        given=bool(without and crossing.pairs and test.passed),
        figures={NAME: _figure(clouds, turn)},
    )


def by_anchored_shape(crossing: Crossing) -> list[Link]:
    """Return the link that pairs and labels anchor, or none where the rows do not suit it.

    Its test compares two searches, which set out from different halves of the pairs and labels.
    """
    n_known = len(crossing.target.labels.rows) + (len(crossing.pairs[0]) if crossing.pairs else 0)
    if n_known < 2 or not (clouds := _Clouds.of(crossing)):
        return []
    anchors, rows = clouds.anchors()
    paired = anchors.where(
        np.arange(min(len(crossing.target.labels.rows), MOST_ROWS), len(rows))[:DRAWN_ROWS]
    )
    alike = alignment.likeness(paired) if len(paired.source) >= FEWEST_PAIRS else 1.0
    if alike < 1 / 2:  # as with two sides of one thing, and not two descriptions of it
        return []
    distinct, owners = np.unique(rows, return_inverse=True)
    target = crossing.target
    half = deal(target.strata(target.labels)[distinct], 2, target.seed)
    starts = [anchors, *(anchors.where(half[owners] == i) for i in (0, 1))]
    seeds, sides = target.seed * searches.SEARCHES + np.arange(3), {"S": clouds.S, "T": clouds.T}
    whole, *halves = target.workspace.map(
        searches.search, [None] * 3, starts, seeds.tolist(), **sides
    )
    best = min(whole, *halves, key=lambda each: each.misfit)
    without = [(distinct[half != i], clouds.view(turn)) for i, turn in enumerate(halves)]
    test = searches.agreement_test(clouds.T, halves, anchors=len(distinct))
    return [_link(clouds, best, test, without, alike)]


def by_shape(crossing: Crossing) -> list[Link]:
    """Return the link that needs no known row, or none where the rows are no embeddings."""
    if not (clouds := _Clouds.of(crossing)):
        return []
    axes, target = [np.asarray(each.components) for each in clouds.spaces], crossing.target
    turn, test = searches.blind_turn(target.workspace, clouds.S, clouds.T, axes, target.seed)
    return [_link(clouds, turn, test)]
