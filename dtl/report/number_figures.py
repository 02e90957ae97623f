"""The report's figures for labels that are numbers."""

from typing import Any

import numpy as np

from dtl.labels import Predictions
from dtl.numerics.sampling import sample
from dtl.report.rows import checked, predicted_rows
from dtl.tasks.number.task import Number
from dtl.transfer import Outcome

DRAWN_ROWS, BINS = 600, 30


def number_figures(outcome: Outcome, task: Number) -> dict[str, Any]:
    """Return a scatter of predicted against held-out values, its interval band, and histograms."""
    problem, held = outcome.problem, checked(outcome)
    some = sample(len(held.truth), DRAWN_ROWS, problem.target.seed)
    points = task.values(held.predicted[some]), task.values(held.truth[some]), held.certain[some]
    own = task.values(outcome.answers.values[predicted_rows(outcome)])
    theirs = task.values(outcome.posterior.leading.crossing.source.labels.targets)
    along = np.linspace(held.predicted[some].min(0), held.predicted[some].max(0), BINS)
    band = task.columns(Predictions(along, np.ones(BINS, bool)), outcome.model.cutoffs)
    edges = np.histogram_bin_edges(np.r_[own, theirs], BINS)
    return {
        "side": held.side,
        "points": [list(each) for each in zip(*(axis.tolist() for axis in points), strict=True)],
        "band": [band[name].tolist() for name in ("value", "low", "high")],
        "edges": edges.tolist(),
        "shares": {
            side: (np.histogram(values, edges)[0] / max(len(values), 1)).round(4).tolist()
            for side, values in (("source", theirs), ("target", own))
        },
    }
