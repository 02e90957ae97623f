"""A kind of label. Bridges and learners see only its targets: a row of numbers for each row."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from dtl.constants import LEAST_SKILL
from dtl.evidence import Evidence
from dtl.labels import Labels, Predictions
from dtl.numerics.arrays import BoolArray, FloatArray, IntArray
from dtl.tasks.estimate import Errors, Measurement, Scale
from dtl.tasks.keys import Keys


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

    @classmethod
    def pooled(cls, task: "Task", checks: Sequence["SourceCheck"]) -> "SourceCheck":
        evidence = Evidence.stacked([each.evidence for each in checks])
        scores = np.vstack([each.scores for each in checks])
        return cls.of(task, scores, evidence, evidence.truth.mean(axis=0, dtype=np.float64))

    @property
    def truth(self) -> FloatArray:
        return self.evidence.truth

    def covers(self, other: "SourceCheck") -> bool:
        """Return whether every class or tag that occurs in the other occurs here too."""
        return bool((self.evidence.labels.present >= other.evidence.labels.present).all())


class Samples(NamedTuple):
    """The scores of three samples of rows, from which the judge learns what scores mean."""

    source: SourceCheck
    known: Evidence  # the known target rows; only one with a weight counts
    scores: FloatArray  # of those rows, held out
    typical: FloatArray  # the scores of some of the rows to be predicted
    without_labels: FloatArray  # the scores of the same rows, had the target no labels
    everyone: FloatArray  # the scores of a sample of all target rows, for `given_prior`
    retention: float  # the share of the source's skill that is expected to reach the target
    fitted: float  # the share of the scores that was fitted to target rows
    err_alike: bool  # whether a pair's two rows tend to mislead in the same way
    possible: BoolArray  # the classes that may occur
    given_prior: FloatArray | None

    def on(self, rows: BoolArray) -> "Samples":
        """Return the same with only some of the known rows."""
        return self._replace(scores=self.scores[rows], known=self.known.checking(rows))


class Calibrated(NamedTuple):
    calibration: Calibration
    cutoffs: FloatArray  # what else turns predictions into columns; see `Task.columns`
    facts: dict[str, Any]  # for the summary
    # The known rows, reweighted to the target's mix of labels, and the share that they represent:
    truth: FloatArray
    weights: FloatArray
    reach: float


class Guesses(NamedTuple):
    """Held-out rows whose truth is only what a source model says of their pairs."""

    predicted: FloatArray
    said: FloatArray
    weights: FloatArray
    alike: bool  # whether a pair's two rows tend to mislead in the same way, as translations do

    def mean(self, values: FloatArray) -> Any:
        return np.average(values, axis=0, weights=self.weights)


class Task(Protocol):
    """What the rest of dtl asks of a kind of label. The defaults suit probabilities."""

    kind: ClassVar[str]  # its name in a model
    keys: ClassVar[Keys]
    scale: ClassVar[Scale]  # of its errors
    clustered: ClassVar[bool]  # rows that are alike share one label, so self-training can help
    # Its targets are values: they vary within clusters of rows, and may lie in a faint direction.
    fine_grained: ClassVar[bool]

    names: tuple[str, ...]  # what each column of the targets stands for

    @property
    def pointers(self) -> tuple[str, ...]:
        """What screening may say that a feature points to."""
        return self.names

    def measured_by(self, cutoffs: FloatArray) -> "Task":
        """Return the task whose errors decide the verdict: for classes, with any costs."""
        return self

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
        """Return the map from scores to predictions, under which `typical` averages to `prior`."""

    def imitate(self, scores: FloatArray, wanted: FloatArray) -> Calibration:
        """Return the calibration that best maps an imitating model's scores to `wanted`."""
        return self.calibrate(scores, wanted, scores, wanted.mean(axis=0))

    def mix(self, scores: FloatArray) -> FloatArray:
        """Return columns whose means change only if the mix of the labels does."""

    def carried(self, check: SourceCheck, scores: FloatArray, retention: float) -> Calibration:
        """Return a source model's calibration for unlabelled rows that have these scores."""
        return check.calibration

    def calibrated(self, samples: Samples) -> Calibrated:
        """Return the calibration for the rows to be predicted."""

    def errors(self, predicted: FloatArray, truth: FloatArray, cutoffs: FloatArray) -> Errors:
        """Return each row's error. The truth may be a model's expectation."""

    def disagreement(self, one: FloatArray, other: FloatArray, cutoffs: FloatArray) -> float:
        """Return how far two predictions of the same rows differ, from 0 to about 1."""

    def hidden_error(self, predicted: FloatArray, truth: FloatArray) -> float:
        """Return the error that `errors` misses when such predictions stand in for the truth."""
        return 0.0

    def through_guesses(
        self, measurement: Measurement, guesses: Guesses, source: SourceCheck, cutoffs: FloatArray
    ) -> Measurement:
        """Return the error against the truth, given the `measurement` of that against guesses."""

    def finished(
        self, found: Calibrated, error: Measurement, samples: Samples, gaps: FloatArray
    ) -> Calibrated:
        """Return `found`, with its confidence matched to `error`. `gaps` are held-out residuals."""
        return found

    def constant_error(self, predicted: FloatArray, error: float, samples: Samples) -> float:
        """Return the error of a constant guess on rows that have these predictions and error."""

    def in_measure(self, error: float) -> float:
        """Return an error in the task's own measure."""
        return 1 - error

    def quality(self, predicted: FloatArray, truth: FloatArray) -> float:
        """Return the predictions' accuracy, F1 or root mean squared error, as suits the task."""

    def is_poor(self, error: float, constant: float) -> bool:
        """Return whether the error is too near to that of a `constant` guess."""
        return error > (1 - LEAST_SKILL) * constant

    def loss(self, predicted: FloatArray, truth: FloatArray) -> FloatArray:
        """Return each row's squared error, which for probabilities is the Brier score."""
        return np.square(predicted - truth).sum(axis=1)

    def effects(self, whole: FloatArray, without: FloatArray, cutoffs: FloatArray) -> FloatArray:
        """Return what each feature adds to a row's answer, from the predictions `without` it."""

    def findings(self, predicted: FloatArray) -> dict[str, Any]:
        """Return what the summary says of the target's predictions."""
        shares = predicted.mean(axis=0, dtype=np.float64)
        return {"target_shares": dict(zip(self.names, shares.tolist(), strict=True))}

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
