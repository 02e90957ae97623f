"""Which rows need no review."""

from typing import Any

import numpy as np

from dtl.constants import Z
from dtl.labels import Answers
from dtl.model.model import accepted
from dtl.numerics.arrays import FloatArray
from dtl.tasks.estimate import Estimate
from dtl.validation.judge.acceptance import (
    NEVER,
    Acceptance,
    certified_threshold,
    expected_threshold,
)


def by_check(asked: float, checked: Answers, truth: FloatArray) -> Acceptance:
    rows, right = accepted(checked, 0), checked.values.argmax(axis=1) == truth.argmax(axis=1)
    confidence = checked.values.max(axis=1)
    return Acceptance(certified_threshold(asked, confidence[rows], right[rows]), "check")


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
