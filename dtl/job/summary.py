"""The content of summary.json."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from dtl.bridges.bridge import Outcome
from dtl.domain import View
from dtl.execution.workspace import Workspace


def stage_costs(workspace: Workspace) -> list[dict[str, Any]]:
    return [asdict(cost) | {"seconds": round(cost.seconds, 3)} for cost in workspace.costs.values()]


def _domain(view: View) -> dict[str, Any]:
    side, graph = view.side, view.graph
    facts: dict[str, Any] = {
        "rows": side.n_rows,
        "labelled_rows": len(side.labelled),
        "features": side.codebook.n_features,
        "imputed_cells": side.missing_cells,
        "graph": None,
    }
    if graph:
        facts["graph"] = {
            "preparation": view.compared.name,
            "search": "exact" if graph.rows.recall is None else "approximate",
            "sampled_recall": graph.rows.recall,
            "components": graph.spectrum["components"],
            "eigensolve_residual": graph.spectrum["residual"],
        }
    return facts


def results(outcome: Outcome, notes: Sequence[str]) -> dict[str, Any]:
    """Return what a finished run adds to its summary."""
    return {
        "verdict": outcome.verdict,
        "evidence": outcome.grounds,
        "classes": list(outcome.problem.classes),
        "source": _domain(outcome.source),
        "target": _domain(outcome.target),
        "unsupported_rows": int((~outcome.supported).sum()),
        "propagation_iterations": outcome.target.workspace.most_iterations,
        "warnings": list(notes),
    }
