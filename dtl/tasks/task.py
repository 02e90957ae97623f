"""A kind of label. Bridges and learners see only its targets: a row of numbers for each row."""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from dtl.evidence import Evidence
from dtl.labels import Labels, Predictions
from dtl.numerics.arrays import BoolArray, FloatArray, IntArray
from dtl.tasks.estimate import Estimate


class Calibration(Protocol):
    """The map from scores to predictions."""

    @property
    def temperature(self) -> Any: ...

    @property
    def bias(self) -> FloatArray: ...

    def __call__(self, scores: FloatArray) -> FloatArray: ...


class Indicators(NamedTuple):
    """Columns whose inner products are the kernel between labels, for screening."""

    marks: FloatArray  # (n_rows, indicators)
    pointers: IntArray  # of each indicator, its position among the task's `pointers`


class SourceCheck(NamedTuple):
    """How a bridge's source model does on source rows that it has not seen."""

    scores: FloatArray
    predicted: FloatArray
    evidence: Evidence
    calibration: Calibration

    @classmethod
    def of(
        cls, task: "Task", scores: FloatArray, evidence: Evidence, prior: FloatArray
    ) -> "SourceCheck":
        calibration = task.calibrate(scores, evidence.truth, scores, prior)
        return cls(
            scores, calibrated_in_turns(task, scores, evidence, prior), evidence, calibration
        )

    @property
    def truth(self) -> FloatArray:
        return self.evidence.truth


class TargetCheck(NamedTuple):
    """How the blend does on target rows that it has not seen."""

    scores: FloatArray
    evidence: Evidence
    own: BoolArray  # which have a target label of their own
    trusted: bool  # whether the bridges that taught the others passed their tests
    alike: bool  # whether a pair's two rows tend to mislead in the same way
    sampled: bool = True  # False where the rows were chosen for their doubt
    off_topic: bool = False  # their mix of labels says nothing of the target's
    handful: bool = False  # a few labels, beside a link that has passed and carries the scores

    @property
    def like_target(self) -> bool:
        """Whether these rows show how the target's others will fare."""
        return self.sampled and not (self.off_topic and not self.own.any())


class Grounds(NamedTuple):
    """All that says what the blend's scores mean."""

    source: SourceCheck
    target: TargetCheck | None
    typical: FloatArray  # the scores of some of the rows to be predicted
    n_predicted: int
    source_prior: FloatArray
    expected: FloatArray  # what the bridges take the target's prior to be, without any evidence
    given_prior: FloatArray | None
    everyone: FloatArray  # the scores of some of all target rows, of which `given_prior` speaks
    sound: bool = True  # whether some link has passed its test, and is not weak


class Assessment(NamedTuple):
    calibration: Calibration
    cutoffs: FloatArray  # what else turns predictions into columns; see `Task.columns`
    held_out: FloatArray | None  # the checked rows' predictions, cross-fitted
    estimate: Estimate | None
    facts: dict[str, Any]  # for the summary
    telling: BoolArray | None = None  # the checked rows that it went by, if not all


class Task(Protocol):
    kind: ClassVar[str]  # its name in a model
    measure: ClassVar[str]  # what `quality` and the estimate are of
    # Its targets are values: they vary within clusters of rows, and may lie in a faint direction.
    fine_grained: ClassVar[bool]

    @property
    def names(self) -> tuple[str, ...]:
        """What each column of the targets stands for."""

    @property
    def pointers(self) -> tuple[str, ...]:
        """What screening may say that a feature points to."""

    def labels(self, cells: np.ndarray) -> Labels:
        """Return the rows that have a label, from one coded cell for each row of a table."""

    def strata(self, targets: FloatArray) -> IntArray:
        """Return a small integer for each row. Folds spread each evenly."""

    def indicators(self, targets: FloatArray) -> Indicators | None:
        """Return what screening measures features against; None for the strata themselves."""

    def calibration(self, temperature: Any, bias: FloatArray) -> Calibration:
        """Return the calibration that a model has stored."""

    def calibrate(
        self, held_out: FloatArray, truth: FloatArray, typical: FloatArray, prior: FloatArray
    ) -> Calibration:
        """Fit the map from scores to predictions. `typical` scores should average to `prior`."""

    def imitate(self, scores: FloatArray, wanted: FloatArray) -> Calibration:
        """Fit the map under which a copy of a model says what the original does."""

    def adapted(self, check: SourceCheck, scores: FloatArray) -> Calibration:
        """Return a source model's calibration for the other source rows that have these scores."""

    def assess(self, grounds: Grounds) -> Assessment:
        """Calibrate for the target, and estimate how good its predictions are."""

    def quality(self, predicted: FloatArray, truth: FloatArray) -> float:
        """Return the task's own measure."""

    def merit(self, predicted: FloatArray, truth: FloatArray) -> FloatArray:
        """Return how good each row's answer is. A transfer must beat a constant guess at this."""

    def loss(self, predicted: FloatArray, truth: FloatArray) -> FloatArray:
        """Return a proper loss for each row."""

    def doubt(self, predicted: FloatArray) -> FloatArray:
        """Return the loss that each row is expected to have."""

    def findings(self, predicted: FloatArray, expected: float) -> dict[str, Any]:
        """Return what the summary says of the target's predictions, of this `expected` quality."""

    def columns(self, predictions: Predictions, cutoffs: FloatArray) -> Mapping[str, Any]:
        """Return the columns of predictions.parquet between `id` and `novelty`."""


def calibrated_in_turns(
    task: Task, held_out: FloatArray, evidence: Evidence, prior: FloatArray
) -> FloatArray:
    """Return the checked rows' predictions, each by a calibration that has not seen its label."""

    def predict(others: BoolArray, own: BoolArray) -> FloatArray:
        return task.calibrate(held_out[others], evidence.truth[others], held_out, prior)(
            held_out[own]
        )

    return evidence.in_turns(predict)
