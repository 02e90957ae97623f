"""The fitted state: all that is needed to score one block of new target rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from dtl.errors import InputError, StoreError
from dtl.learners.maths.fits import Scorer
from dtl.learners.scoring import summed_scores
from dtl.numerics.arrays import BoolArray, FloatArray
from dtl.spaces.codebook import Codebook
from dtl.store import records
from dtl.store.files import locate
from dtl.tasks.calibration import Calibration

MODEL_FORMAT = 1


@dataclass(frozen=True)
class Model:
    classes: tuple[str, ...]
    codebook: Codebook
    scorers: tuple[Scorer, ...]  # their scores are added
    calibration: Calibration
    prior: FloatArray  # what a row with no known feature gets
    verdict: str
    reading: Mapping[str, Any]  # the settings that name the target's id and label columns

    def predict_block(self, block: Mapping[str, Any]) -> tuple[FloatArray, BoolArray]:
        """Return the probabilities of a tokenised block's rows, and which are supported."""
        rows = np.arange(block["n_rows"])
        scores, supported = summed_scores(block, rows, self.codebook, self.scorers, np.float64)
        probabilities = self.calibration(scores)
        probabilities[~supported] = self.prior
        return probabilities, supported

    def save(self, url: str) -> None:
        head = {
            "classes": list(self.classes),
            "encoder": vars(self.codebook),
            "calibration": self.calibration._asdict(),
            "prior": self.prior,
            "verdict": self.verdict,
            "reading": self.reading,
        }
        content = [head, *(scorer.record() for scorer in self.scorers)]
        records.write_records(url, content, format="dtl-model", format_version=MODEL_FORMAT)

    @classmethod
    def load(cls, url: str) -> "Model":
        """Open a model.zarr, or the one in a run's folder."""
        filesystem, path = locate(url)
        url += "/model.zarr" * filesystem.exists(f"{path}/model.zarr")
        try:
            attributes = records.read_attributes(url)
            if attributes.get("format") != "dtl-model":
                raise InputError(f"{url} is not a model. Give the model.zarr in a run's folder.")
            if (version := attributes["format_version"]) != MODEL_FORMAT:
                raise InputError(
                    f"{url} has format version {version}, and this dtl reads version "
                    f"{MODEL_FORMAT}. Upgrade dtl."
                )
            head, *scorers = records.blocks_of(url, attributes)
            return cls(
                tuple(head["classes"]),
                Codebook(**head["encoder"]),
                tuple(map(Scorer.of, scorers)),
                Calibration(**head["calibration"]),
                head["prior"],
                head["verdict"],
                dict(head["reading"]),
            )
        except StoreError as error:
            raise InputError(f"{error} Give a whole model.zarr, or run the job again.") from error
