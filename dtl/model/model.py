"""The fitted state: all that is needed to score one block of new target rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa

from dtl.labels import Answers, Predictions
from dtl.learners.maths.scorer import Scorer
from dtl.learners.scoring import summed_scores
from dtl.numerics.arrays import FloatArray
from dtl.spaces.codebook import EMBEDDING, Codebook, RowBlock
from dtl.spaces.encoder.files import Encoder
from dtl.spaces.scripts import written_in
from dtl.tasks.task import Calibration, Task
from dtl.validation.accepting import accepted
from dtl.validation.novelty import Novelty


@dataclass(frozen=True)
class Model:
    task: Task
    codebook: Codebook
    scorers: Sequence[Scorer]  # their scores are added
    calibration: Calibration
    prior: FloatArray  # what a row with no known feature gets
    verdict: str
    reading: Mapping[str, Any]  # the settings that say how the target's table is read
    novelty: Novelty | None  # format 1 has none
    cutoffs: FloatArray
    threshold: float | None  # of confidence, where a precision was asked for
    scripts: Sequence[str] | None = None  # the only ones that it can read
    batches: Mapping[str, "Model"] = field(default_factory=dict)  # for the rows of those batches

    @property
    def needed_encoder(self) -> Encoder | None:
        """The encoder that must embed new rows first. One that got no weight is not needed."""
        parts = [*self.scorers, self.novelty]
        is_read = any(part and part.space.reads == EMBEDDING for part in parts)
        return self.codebook.encoder if is_read else None

    def with_encoder_at(self, name: str | None) -> "Model":
        """Look for the encoder in another place. It must have the same digest there."""
        if name is None or (encoder := self.codebook.encoder) is None or name == encoder.name:
            return self
        moved = replace(encoder, name=name, revision=None)
        return replace(self, codebook=replace(self.codebook, encoder=moved))

    def predict_block(self, block: RowBlock) -> Predictions:
        rows = np.arange(block["n_rows"])
        scores, supported = summed_scores(block, rows, self.codebook, self.scorers, np.float64)
        if self.scripts is not None:
            supported &= written_in(block, self.scripts)
        values = self.calibration(scores)
        values[~supported] = self.prior
        return Predictions(values, supported)

    def answer_block(self, block: RowBlock) -> Answers:
        novelty = np.full(block["n_rows"], np.nan)
        if self.novelty:
            novelty = self.novelty.of_block(block, self.codebook)
        return Answers(*self.predict_block(block), novelty)

    def columns(self, answers: Answers) -> dict[str, Any]:
        """Return the columns of predictions.parquet that follow `id`."""
        columns = dict(
            self.task.columns(Predictions(answers.values, answers.supported), self.cutoffs)
        )
        columns["novelty"] = pa.array(answers.novelty, from_pandas=True)
        if self.threshold is not None:
            columns["accepted"] = accepted(answers, self.threshold)
        return columns
