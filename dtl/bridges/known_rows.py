"""What links share that learn from known target rows: those with a label, or with a pair."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from dtl.bridges.pairs.shuffles import Shuffles, grouped_shuffle_test
from dtl.constants import HALF_LEARNT
from dtl.domain import Domain
from dtl.evidence import Evidence
from dtl.grouping import grouped_evidence
from dtl.labels import Labels
from dtl.learners.candidates import Candidate
from dtl.learners.maths.blending import Prior
from dtl.numerics.arrays import FloatArray, IntArray
from dtl.numerics.kernels import kernel_among, skill
from dtl.numerics.sampling import sample
from dtl.settings.sizes import Sizes
from dtl.spaces.codebook import Encoded
from dtl.spaces.scripts import scripts_of
from dtl.spaces.space import Space
from dtl.spaces.table import StoredTable, rows_by_block
from dtl.tasks.task import SourceCheck

MOST_TESTED = 800


def _shuffle(
    rows: Encoded,
    spaces: list[Space],
    said: FloatArray,
    groups: IntArray,
    straight: bool,
    seed: int,
) -> Shuffles:
    placed = [space.apply(rows) for space in spaces]
    measured = placed[0] if straight and isinstance(placed[0], np.ndarray) else None
    return grouped_shuffle_test([kernel_among(X) for X in placed], said, groups, seed, measured)


def against_shuffles(target: Domain, known: Labels) -> Shuffles:
    """Twins would vouch for each other, so one stands for all. A user's group keeps its rows."""
    ungrouped = replace(target, groups=None)
    evidence = grouped_evidence(ungrouped, known)
    leaders = sample(evidence.checked[evidence.leaders], MOST_TESTED, target.seed)
    rows, said, _ = evidence.labels.where(leaders)
    groups = rows if target.groups is None else target.groups[rows]
    arguments = target.encoded(rows), target.unscreened, said, groups, target.task.fine_grained
    return target.workspace.once(_shuffle, *arguments, target.seed)


def learnt_share(known: Labels) -> float:
    """Return the part of its skill that a learner is expected to reach on so many rows."""
    return len(known.rows) / (len(known.rows) + HALF_LEARNT * max(known.targets.shape[1], 2))


def expected_from(group: str, known: Labels, odds: float) -> Prior:
    """Little can be said of such a candidate beforehand, but held-out rows will soon tell."""
    share = learnt_share(known)
    return Prior(group, share, (share / 2) ** 2, odds, known.present)


def capped(prior: Prior, checks: Iterable[SourceCheck | None]) -> Prior:
    """Labels are expected to be as predictable in the target as they are in the best source."""
    ceiling = max((skill(each.scores, each.truth) for each in checks if each), default=1 / 2)
    return prior._replace(skill=prior.skill * ceiling)


def part_of(evidence: Evidence, target: Domain, known: Labels) -> Evidence:
    """Return evidence of the `known` rows alone, with their own targets, in the same folds."""
    part = evidence.where(np.isin(evidence.rows, known.rows))
    if not len(part.checked):
        return grouped_evidence(target, known)
    return replace(part, labels=known.where(np.isin(known.rows, part.rows)))


def checked_on(
    evidence: Evidence, target: Domain, part: Evidence, candidates: Sequence[Candidate]
) -> list[Candidate]:
    """Give candidates that were checked on a `part` of the evidence scores for the rest of it."""
    rows, widened = evidence.checked_rows, []
    seen = np.isin(rows, part.checked_rows)
    for candidate in candidates:
        held_out = np.empty(evidence.truth.shape)
        held_out[seen] = candidate.held_out[np.isin(part.checked_rows, rows)]
        if not seen.all():
            held_out[~seen] = candidate.scores(target, rows[~seen])
        widened.append(replace(candidate, held_out=held_out))
    return widened


def scripts_in(table: StoredTable, rows: IntArray) -> frozenset[str] | None:
    """Return the scripts of some rows; None where the table has more than text to go by."""
    if table.codebook.n_features != len(table.codebook.words):
        return None
    found: set[str] = set()
    for block, own in zip(
        *rows_by_block(table.blocks, sample(rows, Sizes().exact, 0)), strict=True
    ):
        found.update(scripts_of(block["runs"][np.unique(block["run_counts"][own].indices)]))
    return frozenset(found - {""})
