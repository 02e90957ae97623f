"""Which rows need no review."""

from typing import Any

import numpy as np

from dtl.constants import Z
from dtl.judge.acceptance import NEVER, Acceptance, expected_threshold
from dtl.labels import Answers
from dtl.model.model import accepted
from dtl.tasks.estimate import Estimate


def by_estimate(asked: float, typical: Answers, error: Estimate, basis: str) -> Acceptance:
    """Each row's odds of error are raised, as if the estimate were too kind by a standard error.

    Half of that is enough for agreement with a source model, as that model errs too.
    """
    confidence = typical.values.max(axis=1)[accepted(typical, 0)]
    doubt = (error.high - error.value) / Z / (2 if basis == "agreement" else 1)
    usual, worst = np.clip([error.value, error.value + doubt], 1e-6, 1 - 1e-6)
    odds = (1 - confidence) * worst / (1 - worst) * (1 - usual) / usual
    return Acceptance(
        expected_threshold(asked, confidence, confidence / (confidence + odds)), basis
    )


def acceptance_facts(acceptance: Acceptance, answers: Answers, asked: float) -> dict[str, Any]:
    """`answers` are those of the rows that have no label."""
    chosen = accepted(answers, acceptance.threshold)
    return {
        "asked": asked,
        "threshold": acceptance.threshold if acceptance.threshold < NEVER else None,
        "accepted_share": float(chosen.mean()) if len(chosen) else 0.0,
        "backed_by": acceptance.backed_by,
    }
