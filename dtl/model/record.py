"""A model as it is stored. The names here are the format, which docs/formats.md describes."""

from collections.abc import Mapping
from typing import Any

from dtl.errors import InputError, StoreError
from dtl.learners.maths.scorer import Scorer
from dtl.model.model import Model
from dtl.spaces.codebook import FEATURES, GRAMS, Codebook
from dtl.spaces.space import Space
from dtl.store import records
from dtl.store.files import locate
from dtl.store.records import Block
from dtl.tasks.calibration import Calibration
from dtl.tasks.catalogue import TASKS

MODEL_FORMAT = 1
# Each stored name, and the attribute that holds it. Rename an attribute on the right only.
_CODEBOOK = {
    "numbers": "numbers",
    "categories": "categories",
    "text": "text",
    "levels": "levels",
    "words": "words",
    "spellings": "spellings",
    "stemming": "stemming",
    "stop_words": "stop_words",
    "n_rows": "n_rows",
    "mean": "mean",
    "deviation": "deviation",
    "frequency": "frequency",
    "sparse": "sparse",
    "non_negative": "non_negative",
}
_SPACE = {
    "name": "name",
    "columns": "columns",
    "weights": "weights",
    "offset": "offset",
    "components": "components",
    "damped": "damped",
    "directions": "directions",
}
_SCORER = {"weights": "weights", "bias": "bias", "landmarks": "landmarks", "sharpness": "sharpness"}
_CALIBRATION = {"temperature": "temperature", "bias": "bias"}


def _fields(value: Any, names: Mapping[str, str]) -> dict[str, Any]:
    return {stored: getattr(value, attribute) for stored, attribute in names.items()}


def _arguments(record: Block, names: Mapping[str, str]) -> dict[str, Any]:
    return {attribute: record[stored] for stored, attribute in names.items()}


def _scorer_record(scorer: Scorer) -> Block:
    space = _fields(scorer.space, _SPACE) | {"grams": scorer.space.reads == GRAMS}
    return _fields(scorer, _SCORER) | {"preparation": space}


def _scorer(record: Block) -> Scorer:
    stored = record["preparation"]
    space = Space(**_arguments(stored, _SPACE), reads=GRAMS if stored["grams"] else FEATURES)
    return Scorer(space, **_arguments(record, _SCORER))


def save_model(model: Model, url: str) -> None:
    head = {
        "classes": list(model.task.names),
        "encoder": _fields(model.codebook, _CODEBOOK),
        "calibration": _fields(model.calibration, _CALIBRATION),
        "prior": model.prior,
        "verdict": model.verdict,
        "reading": model.reading,
    }
    content = [head, *map(_scorer_record, model.scorers)]
    records.write_records(url, content, format="dtl-model", format_version=MODEL_FORMAT)


def _model(head: Block, *scorers: Block) -> Model:
    return Model(
        task=TASKS["classes"](tuple(head["classes"])),
        codebook=Codebook(**_arguments(head["encoder"], _CODEBOOK)),
        scorers=[_scorer(record) for record in scorers],
        calibration=Calibration(**_arguments(head["calibration"], _CALIBRATION)),
        prior=head["prior"],
        verdict=head["verdict"],
        reading=dict(head["reading"]),
    )


def open_model(url: str) -> Model:
    """Open a model.zarr, or the one in a run's folder."""
    filesystem, path = locate(url)
    if filesystem.exists(f"{path}/model.zarr"):
        url += "/model.zarr"
    try:
        attributes = records.read_attributes(url)
        if attributes.get("format") != "dtl-model":
            raise InputError(f"{url} is not a model. Give the model.zarr in a run's folder.")
        if (version := attributes["format_version"]) not in range(1, MODEL_FORMAT + 1):
            raise InputError(
                f"{url} has format version {version}, and this dtl reads up to version "
                f"{MODEL_FORMAT}. Upgrade dtl."
            )
        return _model(*records.blocks_of(url, attributes))
    except StoreError as error:
        raise InputError(f"{error} Give a whole model.zarr, or run the job again.") from error
