"""The fitted state: all that is needed to score one block of new target rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa

from dtl.labels import Answers, Predictions
from dtl.learners.maths.scorer import Scorer, summed_scores
from dtl.model.novelty import NOVEL, Novelty
from dtl.model.pattern import Pattern
from dtl.model.watch import Profile
from dtl.numerics.arrays import BoolArray, FloatArray, IntArray, TextArray
from dtl.spaces.codebook import EMBEDDING, Codebook, RowBlock, rows_of
from dtl.spaces.encoder.files import Encoder
from dtl.spaces.scripts import written_in
from dtl.tasks.classes.decision import decided_with_confidence
from dtl.tasks.task import Calibration, Task


def accepted(answers: Answers, threshold: float | FloatArray, costs: FloatArray) -> BoolArray:
    """Mark the rows that need no review. The threshold may be one for each predicted class."""
    labels, confidence = decided_with_confidence(answers.values, costs)
    sure = confidence >= np.broadcast_to(threshold, answers.values.shape[1])[labels]
    return sure & answers.supported & (answers.novelty <= NOVEL)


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
    cutoffs: FloatArray  # the costs of classes, the threshold of tags, or a number's interval
    # Of confidence, where a precision was asked for: one for all classes, or one for each.
    threshold: float | FloatArray | None
    scripts: Sequence[str] | None = None  # the only ones that it can read
    profile: Profile | None = None  # of the rows that it was judged on; formats 1 and 2 have none
    pattern: Pattern | None = None  # of their numbers and categories; formats 1 to 3 have none
    importance: FloatArray | None = None  # each feature's share in telling the answers apart
    batches: Mapping[str, "Model"] = field(default_factory=dict)  # for the rows of those batches

    @property
    def needed_encoder(self) -> Encoder | None:
        """The encoder that must embed new rows first. One that got no weight is not needed."""
        parts = [
            p for each in (self, *self.batches.values()) for p in (*each.scorers, each.novelty)
        ]
        is_read = any(part and part.space.reads == EMBEDDING for part in parts)
        return self.codebook.encoder if is_read else None

    def with_encoder_at(self, name: str | None) -> "Model":
        """Return the model with its encoder at another place, where the digest must be the same."""
        if name is None or (encoder := self.codebook.encoder) is None or name == encoder.name:
            return self
        moved = replace(encoder, name=name, revision=None)
        return replace(self, codebook=replace(self.codebook, encoder=moved))

    def by_batch(
        self, batches: TextArray | None, n_rows: int
    ) -> Iterator[tuple[str, "Model", IntArray]]:
        """Yield each batch's name, model and rows. Rows of other batches get "" and this model."""
        rest = np.ones(n_rows, bool)
        for name, model in self.batches.items() if batches is not None else ():
            if (own := np.asarray(batches == name)).any():
                rest &= ~own
                yield name, model, np.flatnonzero(own)
        if rest.any() or not n_rows:
            yield "", self, np.flatnonzero(rest)

    def _predictions(self, block: RowBlock, rows: IntArray) -> Predictions:
        scores, supported = summed_scores(block, rows, self.codebook, self.scorers, np.float64)
        if self.scripts is not None:
            supported &= written_in(block, self.scripts)[rows]
        values = self.calibration(scores)
        values[~supported] = self.prior
        return Predictions(values, supported)

    def predict_block(self, block: RowBlock) -> Predictions:
        n_rows = block["n_rows"]
        found = Predictions(np.empty((n_rows, len(self.prior))), np.empty(n_rows, bool))
        for _, model, rows in self.by_batch(block.get("batches"), n_rows):
            found.values[rows], found.supported[rows] = model._predictions(block, rows)
        return found

    def answer_block(self, block: RowBlock) -> Answers:
        novelty = np.full(block["n_rows"], np.nan)
        for _, model, rows in self.by_batch(block.get("batches"), len(novelty)):
            if model.novelty:
                own = block if len(rows) == len(novelty) else rows_of(block, rows)
                novelty[rows] = model.novelty.of_block(own, self.codebook)
        return Answers(*self.predict_block(block), novelty)

    def _columns(self, answers: Answers) -> pa.Table:
        predictions = Predictions(answers.values, answers.supported)
        columns = dict(self.task.columns(predictions, self.cutoffs))
        columns["novelty"] = pa.array(answers.novelty, from_pandas=True)
        if self.threshold is not None:
            columns["accepted"] = accepted(answers, self.threshold, self.cutoffs)
        return pa.table(columns)

    def table(self, answers: Answers, batches: TextArray | None = None) -> pa.Table:
        """Return the columns of predictions.parquet that follow `id`."""
        if batches is None or not self.batches:
            return self._columns(answers)
        _, models, rows = zip(*self.by_batch(batches, len(batches)), strict=True)
        parts = [each._columns(answers.where(own)) for each, own in zip(models, rows, strict=True)]
        return pa.concat_tables(parts).take(np.argsort(np.concatenate(rows)))
