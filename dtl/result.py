"""What a transfer leaves, for the job and the estimators alike. It can be saved and reported."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from dtl.domain import Dataset
from dtl.execution.workspace import Workspace
from dtl.model.model import Model
from dtl.model.record import GivenLabels, save_model
from dtl.report.figures import figures
from dtl.report.page import render
from dtl.store.files import whole_file
from dtl.transfer import Outcome


def stage_costs(workspace: Workspace) -> list[dict[str, Any]]:
    return [asdict(cost) | {"seconds": round(cost.seconds, 3)} for cost in workspace.costs.values()]


def _domain(domain: Dataset) -> dict[str, Any]:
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


def _source(outcome: Outcome, domain: Dataset) -> dict[str, Any]:
    """Return the summary's entry for a source, with the labelled rows of all its batches."""
    parts = (
        c.source for c in outcome.problem.crossings if c.source.table.name == domain.table.name
    )
    return _domain(domain) | {"labelled_rows": sum(len(each.labels.rows) for each in parts)}


@dataclass(frozen=True)
class Result:
    """The summary, the report's figures and the model. It holds no table, and needs no cluster."""

    summary: Mapping[str, Any]  # as in summary.json
    figures: Mapping[str, Any]
    model: Model

    @classmethod
    def of(cls, outcome: Outcome, notes: Sequence[str]) -> "Result":
        first, *more = (_source(outcome, each) for each in outcome.sources)
        summary = {
            "verdict": outcome.judgement.verdict,
            "evidence": outcome.judgement.grounds,
            "task": outcome.problem.task.kind,
            "classes": list(outcome.problem.task.names),
            "source": first,
            "more_sources": more,
            "target": _domain(outcome.target),
            "unsupported_rows": int((~outcome.answers.supported).sum()),
            "propagation_iterations": outcome.problem.workspace.most_iterations,
            "warnings": list(notes),
            "changes": None,
            "previous_model": None,
        }
        return cls(summary, figures(outcome), outcome.model)

    def within(self, run: Mapping[str, Any]) -> "Result":
        """Return the result with the run's `method`, `settings`, `stages` and so on added."""
        return Result({**self.summary, **run}, self.figures, self.model)

    def save(self, url: str, labels: GivenLabels | None = None) -> None:
        save_model(self.model, url, self.summary["evidence"], labels)

    def report(self, url: str) -> None:
        with whole_file(url) as file:
            file.write(render(self.summary, self.figures).encode())
