"""Across the shape of two clouds of rows: the target is turned onto the source."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy.special import bdtrc

from dtl.bridges.carried import CarriedLink
from dtl.bridges.link import Learnt, Link, Test
from dtl.bridges.shape import alignment
from dtl.bridges.shape.alignment import Anchors
from dtl.domain import Domain
from dtl.evidence import Evidence
from dtl.learners import catalogue
from dtl.learners.lesson import Lesson
from dtl.numerics.arrays import FloatArray, IntArray, dense, unit_rows
from dtl.numerics.drawing import plain
from dtl.numerics.sampling import deal, sample
from dtl.problem import Crossing
from dtl.spaces.codebook import FEATURES
from dtl.spaces.space import Space

NAME = "shape"
WIDTH, LEAST_WIDTH = 96, alignment.FIRST_WIDTH  # principal components
FEWEST_ROWS, MOST_ROWS, DRAWN_ROWS = 200, 2000, 400
SEARCHES, FEWEST_PAIRS = 4, 10


class _Turn(NamedTuple):
    matrix: FloatArray
    misfit: float


def _search(
    start: FloatArray | None, anchors: Anchors, seed: int, S: FloatArray, T: FloatArray
) -> _Turn:
    """Set out from the anchors if there are any, else from the `start`, else from nothing."""
    if len(anchors.source):
        start = alignment.procrustes(anchors.target.T @ anchors.source)
    elif start is None:
        start = alignment.by_sorted_clusters(S, T, seed)
    turn = alignment.refined(S, T, start, anchors, seed)
    return _Turn(turn, alignment.misfit(S, T, turn))


def _components(domain: Domain, width: int) -> Space:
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
        """Only wide, dense rows of numbers can be embeddings."""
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
        # Any two flat clouds can be laid on each other, and every search would find the same way.
        flat = min(map(alignment.effective_width, (S, T))) < LEAST_WIDTH / 2
        return None if flat else cls(crossing, (ours, theirs), S, T)

    def searched(self, starts: list[FloatArray | None], anchors: list[Anchors]) -> list[_Turn]:
        seeds = [self.crossing.target.seed * SEARCHES + i for i in range(len(starts))]
        return self.crossing.workspace.map(_search, starts, anchors, seeds, S=self.S, T=self.T)

    def view(self, turn: _Turn) -> Space:
        return replace(
            theirs := self.spaces[1], components=np.asarray(theirs.components) @ turn.matrix
        )

    def anchors(self) -> tuple[Anchors, IntArray]:
        """Return the anchors and their target rows. A label stands for its mean source row."""
        source, target, (ours, theirs) = self.crossing.source, self.crossing.target, self.spaces
        own = target.labels.where(sample(len(target.labels.rows), MOST_ROWS, target.seed))
        known = source.labels.where(sample(len(source.labels.rows), MOST_ROWS, source.seed))
        mean, placed = known.targets.mean(axis=0), dense(ours.apply(source.encoded(known.rows)))
        rows, partners = (
            own.rows,
            unit_rows((own.targets - mean) @ (known.targets - mean).T @ placed),
        )
        if pairs := self.crossing.pairs:
            some = sample(len(pairs[0]), MOST_ROWS, target.seed)
            rows = np.r_[rows, pairs[1][some]]
            partners = np.vstack([partners, ours.apply(source.encoded(pairs[0][some]))])
        return Anchors(partners.astype(np.float32), dense(theirs.apply(target.encoded(rows)))), rows


@dataclass(frozen=True, eq=False, kw_only=True)
class ShapeLink(CarriedLink):
    clouds: _Clouds
    anchors: Anchors
    anchored_rows: IntArray

    def learn(self, evidence: Evidence) -> Learnt:
        """A checked row never helps to fit the map that scores it."""
        learnt, folds = super().learn(evidence), evidence.held_out_rows
        if not len(self.anchored_rows) or not folds:
            return learnt
        apart = [self.anchors.where(~np.isin(self.anchored_rows, rows)) for rows in folds]
        turns, candidates = self.clouds.searched([None] * len(folds), apart), []
        for each in learnt.candidates:
            parts = []
            for rows, turn in zip(folds, turns, strict=True):
                view = self.clouds.view(turn)
                turned = replace(each, scorers=[replace(s, space=view) for s in each.scorers])
                parts.append(turned.scores(self.crossing.target, rows))
            candidates.append(replace(each, held_out=evidence.joined(parts)))
        return learnt._replace(candidates=candidates)


def _figure(clouds: _Clouds, turn: _Turn) -> dict[str, Any]:
    """Both clouds in the source's first two components, with the target before and after."""
    S, T = (X[sample(len(X), DRAWN_ROWS, 0)] for X in (clouds.S, clouds.T))
    return {
        "source": plain(S[:, :2]),
        "before": plain(T[:, :2]),
        "after": plain(T @ turn.matrix[:, :2]),
    }


def _link(
    clouds: _Clouds, turn: _Turn, rivals: list[_Turn], anchors: Anchors, rows: IntArray
) -> ShapeLink:
    """The test's null is that independent searches agree on no more than half of the rows."""
    crossing, n_rows = clouds.crossing, len(clouds.T)
    agreed = min(
        alignment.agreement(clouds.T, a.matrix, b.matrix) for a, b in combinations(rivals, 2)
    )
    p_value = max(float(bdtrc(round(agreed * n_rows) - 1, n_rows, 1 / 2)), 1 / n_rows / 10)
    learners = [catalogue.KERNEL, *crossing.learners]
    return ShapeLink(
        bridge=NAME,
        crossing=crossing,
        test=Test.of(p_value, matches=clouds.T.shape[1], statistic=agreed, anchors=len(rows)),
        reading="from known rows" if len(rows) else "blind",
        lesson=Lesson(crossing.source, crossing.possible_labels, clouds.spaces[0], learners),
        view=clouds.view(turn),
        retention=float(np.sqrt(agreed)),
        given=bool(len(rows) and crossing.pairs),
        figures={NAME: _figure(clouds, turn)},
        clouds=clouds,
        anchors=anchors,
        anchored_rows=rows,
    )


def by_anchored_shape(crossing: Crossing) -> list[Link]:
    """Two searches set out from different halves of the pairs and labels."""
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
    half = deal(crossing.target.strata(crossing.target.labels)[distinct], 2, crossing.target.seed)[
        owners
    ]
    whole, *halves = clouds.searched(
        [None] * 3, [anchors, *(anchors.where(half == i) for i in (0, 1))]
    )
    best = min(whole, *halves, key=lambda each: each.misfit)
    link = _link(clouds, best, halves, anchors, rows)
    return [replace(link, retention=alike * link.retention)]


def by_shape(crossing: Crossing) -> list[Link]:
    """The best two of several searches must agree. One starts from the coordinates as they are."""
    if not (clouds := _Clouds.of(crossing)):
        return []
    none, starts = Anchors(clouds.S[:0], clouds.T[:0]), list[FloatArray | None]([None] * SEARCHES)
    ours, theirs = (np.asarray(each.components) for each in clouds.spaces)
    if len(ours) == len(theirs):
        starts.append(alignment.procrustes(theirs.T @ ours))
    found = sorted(clouds.searched(starts, [none] * len(starts)), key=lambda each: each.misfit)
    link = _link(clouds, found[0], found[:2], none, np.zeros(0, np.int64))
    if alignment.keeps_arrangement(clouds.S, clouds.T, found[0].matrix, crossing.target.seed):
        return [link]
    return [replace(link, test=Test.of(1.0, **link.test.facts, distorted=True), retention=0.0)]
