"""Candidates that propagate labels over graphs."""

from collections.abc import Callable, Sequence

from dtl.domain import Domain
from dtl.evidence import Evidence
from dtl.graph.propagation import Propagation, Seeds, propagate
from dtl.learners.candidates import Candidate
from dtl.numerics.arrays import IntArray
from dtl.tasks.task import Labels


def on_graphs(
    family: str,
    domains: Sequence[Domain],
    evidence: Evidence,
    seeds_without: Callable[[IntArray], Seeds],
    propagation: Propagation,
) -> Candidate:
    """Propagate once with no row held out, and beside that once for each fold."""
    runs = [
        (seeds_without(rows)._replace(wanted=rows), propagation.for_folds())
        for rows in evidence.held_out_rows
    ]
    runs.append((seeds_without(evidence.rows[:0]), propagation))
    *folds, whole = propagate(domains[0].workspace, [each.graph for each in domains], runs)
    held_out = evidence.joined([fold.values for fold in folds])
    return Candidate(family, "graph", held_out, solve=lambda: whole)


def spreading(
    family: str, domain: Domain, taught: Labels, evidence: Evidence, propagation: Propagation
) -> Candidate:
    """Propagate `taught` over the domain's own graph, and check it on `evidence`."""

    def seeds_without(held_out: IntArray) -> Seeds:
        kept = taught.without(held_out)
        return Seeds(kept.rows, kept.targets)

    return on_graphs(family, [domain], evidence, seeds_without, propagation)
