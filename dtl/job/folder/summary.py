"""The content of summary.json."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from dtl.domain import Domain
from dtl.execution.workspace import Workspace
from dtl.transfer import Outcome


def stage_costs(workspace: Workspace) -> list[dict[str, Any]]:
    return [asdict(cost) | {"seconds": round(cost.seconds, 3)} for cost in workspace.costs.values()]


def _domain(domain: Domain) -> dict[str, Any]:
    facts: dict[str, Any] = {
        "rows": domain.n_own_rows + domain.table.unused_rows,
        "unused_rows": domain.table.unused_rows,
        "labelled_rows": len(domain.labels.rows),
        "features": domain.codebook.n_features,
        "imputed_cells": domain.table.missing_cells,
        "graph": None,
    }
    if domain.chosen:
        graph = domain.graph
        facts["graph"] = {
            "preparation": domain.chosen.name,
            "search": "exact" if graph.rows.recall is None else "approximate",
            "sampled_recall": graph.rows.recall,
            "components": graph.spectrum["components"],
            "eigensolve_residual": graph.spectrum["residual"],
        }
    return facts


def results(outcome: Outcome, notes: Sequence[str]) -> dict[str, Any]:
    """Return what a finished run adds to its summary."""
    return {
        "verdict": outcome.judgement.verdict,
        "evidence": outcome.judgement.grounds,
        "task": outcome.problem.task.kind,
        "classes": list(outcome.problem.task.names),
        "source": _domain(outcome.problem.source),
        "target": _domain(outcome.problem.target),
        "unsupported_rows": int((~outcome.answers.supported).sum()),
        "propagation_iterations": outcome.problem.workspace.most_iterations,
        "warnings": list(notes),
    }
