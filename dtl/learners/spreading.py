"""Candidates that propagate labels over graphs."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial

from dtl.domain import Domain
from dtl.evidence import Evidence
from dtl.graph.propagation import Propagation, Seeds, propagate
from dtl.labels import Labels
from dtl.learners.candidates import Blend, Candidate
from dtl.numerics.arrays import IntArray

WORTH_FOLDS = 0.15  # of the blend


def on_graphs(
    family: str,
    domains: Sequence[Domain],
    evidence: Evidence,
    seeds_without: Callable[[IntArray], Seeds],
    propagation: Propagation,
) -> Candidate:
    """Propagate once for each fold, and once with no row held out.

    That last one runs beside the folds. After a lone fold on a large graph, it waits to be wanted.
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
    held_out = evidence.joined([fold.values for fold in folds])
    return Candidate(family, "graph", held_out, solve=cache(lambda: (whole or solve(last))[0]))


def spreading(
    family: str, domain: Domain, taught: Labels, evidence: Evidence, propagation: Propagation
) -> Candidate:
    """Propagate `taught` over the domain's own graph, and check it on `evidence`."""

    def seeds_without(held_out: IntArray) -> Seeds:
        kept = taught.without(held_out)
        return Seeds(kept.rows, kept.targets)

    return on_graphs(family, [domain], evidence, seeds_without, propagation)


def if_promising(
    costly: Callable[[Evidence], Candidate], others: Sequence[Candidate], evidence: Evidence
) -> list[Candidate]:
    """Try a candidate on one fold, and on the rest only if it would count beside the others."""
    first = evidence.folds == evidence.folds.min()
    tried = costly(fold := evidence.checking(first))
    if first.all():
        return [tried]
    rivals = [replace(each, held_out=each.held_out[first]) for each in others]
    return [costly(evidence)] if Blend.of([*rivals, tried], fold).weights[-1] >= WORTH_FOLDS else []
