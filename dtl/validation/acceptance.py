"""The confidence above which a class can be accepted without review, at a given precision."""

from typing import Any, NamedTuple

import numpy as np

from dtl.bridges.trial import Trial
from dtl.evidence import HANDFUL, Evidence
from dtl.labels import Answers
from dtl.numerics.arrays import BoolArray, FloatArray
from dtl.tasks.task import Assessment
from dtl.validation.novelty import NOVEL

NEVER = 2.0  # a threshold that no confidence reaches


class Acceptance(NamedTuple):
    threshold: float
    backed_by: str | None  # "labels", "few labels" or "agreement"; with none, no row is accepted

    def facts(self, answers: Answers, asked: float) -> dict[str, Any]:
        """`answers` are those of the rows that have no label."""
        chosen = accepted(answers, self.threshold)
        return {
            "asked": asked,
            "threshold": self.threshold if self.threshold <= 1 else None,
            "accepted_share": float(chosen.mean()) if len(chosen) else 0.0,
            "backed_by": self.backed_by,
        }


def accepted(answers: Answers, threshold: float) -> BoolArray:
    sure = answers.values.max(axis=1) >= threshold
    return sure & answers.supported & (answers.novelty <= NOVEL)


def running_precision(confidence: FloatArray, right: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the confidences, highest first, and how right the rows are down to each."""
    order = np.argsort(-confidence, kind="stable")
    return confidence[order], np.cumsum(right[order]) / np.arange(1, len(order) + 1)


def _lowest(confidence: FloatArray, enough: BoolArray) -> float:
    """A threshold takes all rows of one confidence, or none of them."""
    enough = enough & np.r_[confidence[1:] < confidence[:-1], True][: len(enough)]
    return float(confidence[enough].min(initial=NEVER))


def _backed(asked: float, typical: Answers, evidence: Evidence, held_out: FloatArray) -> Acceptance:
    """Accept as many rows as average to the precision, unless true labels say that is too many."""
    confidence = typical.values.max(axis=1)[accepted(typical, 0)]
    confidence, expected = running_precision(confidence, confidence)
    threshold = _lowest(confidence, expected >= asked)
    first = np.isin(np.arange(len(held_out)), np.unique(evidence.groups, return_index=True)[1])
    if (known := evidence.certain & first).sum() < HANDFUL:
        return Acceptance(threshold, "agreement" if not evidence.certain.all() else "few labels")
    right = held_out[known].argmax(axis=1) == evidence.truth[known].argmax(axis=1)
    confidence, found = running_precision(held_out[known].max(axis=1), right)
    error = np.sqrt(asked * (1 - asked) / np.arange(1, len(found) + 1))
    bearable = found >= asked - error
    return Acceptance(
        threshold if bearable[-1] else max(threshold, _lowest(confidence, bearable)), "labels"
    )


def acceptance(
    trial: Trial, assessment: Assessment, verdict: str, typical: Answers
) -> Acceptance | None:
    """Return None unless a precision is asked for."""
    if (asked := trial.problem.settings.precision) is None:
        return None
    if assessment.estimate is None:  # no sample of the target's rows has checked its confidence
        return Acceptance(NEVER, None)
    if verdict == "unreliable" or trial.evidence is None or assessment.held_out is None:
        return Acceptance(NEVER, None)
    return _backed(asked, typical, trial.evidence, assessment.held_out)
