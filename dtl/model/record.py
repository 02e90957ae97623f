"""A model as it is stored. The names here are the format, which docs/formats.md describes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dtl.errors import InputError, StoreError
from dtl.learners.maths.scorer import Scorer
from dtl.model.model import Model
from dtl.spaces.codebook import FEATURES, GRAMS, Codebook
from dtl.spaces.encoder.files import Encoder
from dtl.spaces.extremes import Range
from dtl.spaces.space import Space
from dtl.store import records
from dtl.store.files import locate
from dtl.store.records import Block
from dtl.tasks.catalogue import TASKS
from dtl.validation.novelty import Novelty

MODEL_FORMAT = 3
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
_LATER_SPACE = {"reads": "reads", "beside": "beside"}
_SCORER = {"weights": "weights", "bias": "bias", "landmarks": "landmarks", "sharpness": "sharpness"}
_CALIBRATION = {"temperature": "temperature", "bias": "bias"}
_UNITS = {"origin": "origin", "unit": "unit"}
_RANGE = {"centre": "centre", "reach": "reach"}
_TEXT_ENCODER = {
    "name": "name",
    "digest": "digest",
    "revision": "revision",
    "prompt": "prompt",
    "bounded": "bounded",
}
_NOVELTY = {
    "rows": "sampled",
    "levels": "levels",
    "usual": "usual",
    "centre": "centre",
    "spread": "spread",
}


def _fields(value: Any, names: Mapping[str, str]) -> dict[str, Any]:
    return {stored: getattr(value, attribute) for stored, attribute in names.items()}


def _arguments(record: Block, names: Mapping[str, str]) -> dict[str, Any]:
    return {attribute: record[stored] for stored, attribute in names.items()}


def _with_space(value: Scorer | Novelty, names: Mapping[str, str]) -> Block:
    space = _fields(value.space, _SPACE | _LATER_SPACE)
    return _fields(value, names) | {"preparation": space}


def _space(record: Block) -> Space:
    stored = record["preparation"]
    if "grams" in stored:  # format 1
        return Space(**_arguments(stored, _SPACE), reads=GRAMS if stored["grams"] else FEATURES)
    return Space(**_arguments(stored, _SPACE | _LATER_SPACE))


def save_model(model: Model, url: str) -> None:
    encoder = model.codebook.encoder
    head = {
        "task": model.task.kind,
        "classes": list(model.task.names),
        "units": _fields(model.task, _UNITS) if model.task.kind == "number" else {},
        "encoder": _fields(model.codebook, _CODEBOOK),
        "more_text": list(model.codebook.more_text),
        "plain_letters": model.codebook.plain_letters,
        "ordinary": _fields(model.codebook.ordinary, _RANGE),
        "text_encoder": encoder and _fields(encoder, _TEXT_ENCODER),
        "calibration": _fields(model.calibration, _CALIBRATION),
        "prior": model.prior,
        "verdict": model.verdict,
        "reading": model.reading,
        "novelty": model.novelty and _with_space(model.novelty, _NOVELTY),
        "cutoffs": model.cutoffs,
        "threshold": model.threshold,
    }
    content = [head, *(_with_space(scorer, _SCORER) for scorer in model.scorers)]
    records.write_records(url, content, format="dtl-model", format_version=MODEL_FORMAT)


def _since_format_1(head: Block) -> Block:
    """Return what later formats added, with the values under which format 1 scores as it did."""
    ordinary = _fields(Range.unlimited(len(head["encoder"]["numbers"])), _RANGE)
    return {
        "task": "classes",
        "units": {},
        "more_text": [],
        "ordinary": ordinary,
        "text_encoder": None,
        "novelty": None,
        "cutoffs": np.zeros(0),
        "threshold": None,
    }


def _since_format_2(head: Block) -> Block:
    encoder = head["text_encoder"] and {**head["text_encoder"], "prompt": None, "bounded": False}
    return {"plain_letters": False, "text_encoder": encoder}


def _model(version: int, head: Block, *scorers: Block) -> Model:
    if version == 1:
        head = {**head, **_since_format_1(head)}
    if version <= 2:
        head = {**head, **_since_format_2(head)}
    task, novelty = TASKS[head["task"]](tuple(head["classes"]), **head["units"]), head["novelty"]
    ordinary = Range(**_arguments(head["ordinary"], _RANGE))
    encoder = head["text_encoder"] and Encoder(**_arguments(head["text_encoder"], _TEXT_ENCODER))
    return Model(
        task=task,
        codebook=Codebook(
            **_arguments(head["encoder"], _CODEBOOK),
            more_text=tuple(head["more_text"]),
            plain_letters=head["plain_letters"],
            ordinary=ordinary,
            encoder=encoder,
        ),
        scorers=[Scorer(_space(record), **_arguments(record, _SCORER)) for record in scorers],
        calibration=task.calibration(**_arguments(head["calibration"], _CALIBRATION)),
        prior=head["prior"],
        verdict=head["verdict"],
        reading=dict(head["reading"]),
        novelty=novelty and Novelty(_space(novelty), **_arguments(novelty, _NOVELTY)),
        cutoffs=head["cutoffs"],
        threshold=head["threshold"],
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
        return _model(version, *records.blocks_of(url, attributes))
    except StoreError as error:
        raise InputError(f"{error} Give a whole model.zarr, or run the job again.") from error
