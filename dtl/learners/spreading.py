"""Candidates that propagate labels over graphs."""

from collections.abc import Callable, Sequence
from functools import cache, partial

from dtl.domain import Dataset
from dtl.evidence import Evidence
from dtl.graph.propagation import Propagation, Seeds, propagate
from dtl.learners.candidates import Candidate, RowScores, stacked
from dtl.numerics.arrays import IntArray

# On a large graph, a candidate needs this weight on one fold to be worth five more propagations.
WORTH_FOLDS = 0.15


def on_graphs(
    family: str,
    domains: Sequence[Dataset],
    evidence: Evidence,
    seeds_without: Callable[[IntArray], Seeds],
    propagation: Propagation,
) -> Candidate:
    """Return the candidate that propagates once for each fold, and once with no row held out.

    That last run is normally solved together with the folds. With a single fold on a large graph,
    it is put off until its scores are asked for.
    """
    solve = partial(propagate, domains[0].workspace, [each.graph for each in domains])
    runs = [
        (seeds_without(rows)._replace(wanted=rows), propagation.for_folds())
        for rows in evidence.held_out_rows
    ]
    last = [(seeds_without(evidence.rows[:0]), propagation)]
    later = domains[-1].is_large and len(runs) == 1
    found = solve(runs if later else runs + last)
    folds, whole = found[: len(runs)], found[len(runs) :]
    held_out = RowScores(evidence.checked_rows, evidence.joined([fold.values for fold in folds]))
    on_all = cache(lambda: (whole or solve(last))[0])
    return Candidate(family, "graph", solve=on_all, held_out=held_out)


def spreading(
    family: str, domain: Dataset, evidence: Evidence, propagation: Propagation
) -> Candidate:
    """Return the candidate that propagates the labels over the table's own graph."""

    def seeds_without(held_out: IntArray) -> Seeds:
        kept = evidence.labels.without(held_out)
        return Seeds(kept.rows, kept.targets)

    return on_graphs(family, [domain], evidence, seeds_without, propagation)


def if_promising(
    costly: Callable[[Evidence], Candidate],
    others: Sequence[Candidate],
    domain: Dataset,
    evidence: Evidence,
) -> list[Candidate]:
    """Return the candidate, unless the table is large and one fold shows that it adds little."""
    first = evidence.folds == evidence.folds.min()
    if first.all() or not domain.is_large:
        return [costly(evidence)]
    fold = evidence.checking(first)
    weights = stacked([*others, costly(fold)], domain, fold)[0].shares.sum(axis=1)
    return [costly(evidence)] if weights[-1] >= WORTH_FOLDS * weights.sum() else []
