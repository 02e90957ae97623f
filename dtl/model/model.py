"""The fitted state: all that is needed to score one block of new target rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dtl.domain import Domain
from dtl.learners.maths.scorer import Scorer
from dtl.learners.scoring import summed_scores
from dtl.numerics.arrays import FloatArray
from dtl.spaces.codebook import Codebook, RowBlock
from dtl.tasks.calibration import Calibration
from dtl.tasks.task import Predictions, Task


@dataclass(frozen=True)
class Model:
    task: Task
    codebook: Codebook
    scorers: Sequence[Scorer]  # their scores are added
    calibration: Calibration
    prior: FloatArray  # what a row with no known feature gets
    verdict: str
    reading: Mapping[str, Any]  # the settings that name the target's id and label columns

    @classmethod
    def of(
        cls,
        target: Domain,
        scorers: Sequence[Scorer],
        calibration: Calibration,
        prior: FloatArray,
        verdict: str,
    ) -> "Model":
        reading = target.table.settings.model_dump(include={"id_column", "label_column"})
        codebook = target.codebook.for_new_rows()
        return cls(target.task, codebook, scorers, calibration, prior, verdict, reading)

    def predict_block(self, block: RowBlock) -> Predictions:
        rows = np.arange(block["n_rows"])
        scores, supported = summed_scores(block, rows, self.codebook, self.scorers, np.float64)
        values = self.calibration(scores)
        values[~supported] = self.prior
        return Predictions(values, supported)
