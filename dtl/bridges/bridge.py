"""What the recipes hand on."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from dtl.bridges.analogy.bridge import Transfer
from dtl.bridges.analogy.matching import Analogy
from dtl.bridges.pairs.shuffles import PairTest
from dtl.bridges.pairs.source_model import Teacher
from dtl.domain import View
from dtl.learners.candidates import Blend
from dtl.model.model import Model
from dtl.numerics.arrays import BoolArray, FloatArray, IntArray
from dtl.problem import Evidence, Problem
from dtl.tasks.calibration import calibrate


@dataclass(frozen=True)
class Trial:
    """All that a method tried, before the verdict."""

    blend: Blend
    evidence: Evidence | None = None  # the target rows on which its candidates were checked
    target_only: Blend | None = None  # of the target's own labels, on the same evidence
    teacher: Teacher | None = None
    pair_test: PairTest | None = None
    transfer: Transfer | None = None  # where features were matched

    @property
    def analogy(self) -> Analogy | None:
        return self.transfer.analogy if self.transfer else None

    @cached_property
    def source_check(self) -> tuple[FloatArray, FloatArray]:
        """The source model's held-out probabilities on source rows, and their one-hot labels."""
        if self.teacher:
            return self.teacher.held_out, self.teacher.evidence.truth
        assert self.transfer
        scores, truth = self.transfer.source_held_out, self.transfer.source_truth
        return calibrate(scores, truth, scores, truth.mean(axis=0))(scores), truth


@dataclass(frozen=True)
class Outcome:
    problem: Problem
    source: View
    target: View
    trial: Trial
    probabilities: FloatArray  # (target rows, n_classes)
    supported: BoolArray
    verdict: str
    grounds: dict[str, Any]  # the evidence for the verdict, as plain values
    model: Model
    next_rows: IntArray  # most worth pairing or labelling, best first
    next_scores: FloatArray
