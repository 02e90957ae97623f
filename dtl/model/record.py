"""A model as it is stored. The names here are the format, which docs/formats.md describes."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from dtl.errors import InputError, StoreError
from dtl.learners.maths.predictors import Predictor
from dtl.learners.maths.scorer import Scorer, merged
from dtl.model.model import Model
from dtl.model.novelty import Novelty
from dtl.model.pattern import Pattern
from dtl.model.upgrade import upgraded
from dtl.model.watch import Profile, Sums
from dtl.spaces.codebook import Codebook
from dtl.spaces.encoder.files import Encoder
from dtl.spaces.extremes import Range
from dtl.spaces.space import Space
from dtl.store.archive import may_replace, read_archive, write_archive
from dtl.store.files import locate
from dtl.store.records import Block
from dtl.tasks.catalogue import TASKS

MODEL_FORMAT = 4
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
_LATER_SPACE = {
    "reads": "reads",
    "beside": "beside",
    "logged": "logged",
    "on_sphere": "on_sphere",
    "knees": "knees",
}
_SCORER = {"bias": "bias", "scale": "scale"}
_CALIBRATION = {"temperature": "temperature", "bias": "bias"}
_UNITS = ("origin", "unit")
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


class GivenLabels(NamedTuple):
    """The form in which a Python caller gave the labels. A task knows only their names."""

    classes: np.ndarray
    as_matrix: bool  # whether tags came as an indicator matrix


class Saved(NamedTuple):
    model: Model
    evidence: dict[str, Any] | None  # formats 1 to 3 have none
    labels: GivenLabels


def _labels_record(labels: GivenLabels) -> Block | None:
    """Return None for classes that only a pickle could hold. They come back as their names."""
    classes: Any = labels.classes
    if classes.dtype == object:
        classes = [each.item() if isinstance(each, np.generic) else each for each in classes]
        if not all(isinstance(each, str | int | float) for each in classes):
            return None
    return {"classes": classes, "as_matrix": labels.as_matrix}


def _labels(head: Block) -> GivenLabels:
    given = head["labels"] or {"classes": head["classes"], "as_matrix": False}
    classes = given["classes"]
    return GivenLabels(
        np.array(classes, object) if isinstance(classes, list) else classes, given["as_matrix"]
    )


def _fields(value: Any, names: Mapping[str, str]) -> dict[str, Any]:
    return {stored: getattr(value, attribute) for stored, attribute in names.items()}


def _arguments(record: Block, names: Mapping[str, str]) -> dict[str, Any]:
    return {attribute: record[stored] for stored, attribute in names.items()}


def _with_space(value: Scorer | Novelty, names: Mapping[str, str]) -> Block:
    space = _fields(value.space, _SPACE | _LATER_SPACE)
    return _fields(value, names) | {"preparation": space}


def _space(record: Block) -> Space:
    return Space(**_arguments(record["preparation"], _SPACE | _LATER_SPACE))


def _records(model: Model, **more: Any) -> Iterator[Block]:
    """Yield what each batch's model has of its own: a head, and then its scorers."""
    yield more | {
        "calibration": _fields(model.calibration, _CALIBRATION),
        "prior": model.prior,
        "verdict": model.verdict,
        "novelty": model.novelty and _with_space(model.novelty, _NOVELTY),
        "cutoffs": model.cutoffs,
        "threshold": model.threshold,
        "scripts": model.scripts and list(model.scripts),
        "profile": model.profile
        and {name: own._asdict() for name, own in model.profile._asdict().items()},
        "pattern": model.pattern and model.pattern._asdict(),
        "importance": model.importance,
        "scorers": len(model.scorers),
    }
    for scorer in model.scorers:
        yield {**_with_space(scorer, _SCORER), "predictor": scorer.predictor.record()}


def save_model(
    model: Model,
    url: str,
    evidence: Mapping[str, Any] | None = None,
    labels: GivenLabels | None = None,
) -> None:
    """Replace any model at `url` in one step, and refuse to replace anything else."""
    if not may_replace(url, "dtl-model"):
        raise InputError(f"{url} exists, and is not a model. Give a new name, such as model.zarr.")
    encoder = model.codebook.encoder
    common = {
        "task": model.task.kind,
        "classes": list(model.task.names),
        "units": {name: getattr(model.task, name) for name in _UNITS if hasattr(model.task, name)},
        "encoder": _fields(model.codebook, _CODEBOOK),
        "more_text": list(model.codebook.more_text),
        "plain_letters": model.codebook.plain_letters,
        "blank": model.codebook.blank,
        "ordinary": _fields(model.codebook.ordinary, _RANGE),
        "text_encoder": encoder and _fields(encoder, _TEXT_ENCODER),
        "reading": model.reading,
        "batches": list(model.batches),
        "evidence": json.dumps(evidence),
        "labels": labels and _labels_record(labels),
    }
    content = [
        *_records(model, **common),
        *(r for m in model.batches.values() for r in _records(m)),
    ]
    write_archive(url, content, format="dtl-model", format_version=MODEL_FORMAT)


def _scorer(record: Block) -> Scorer:
    predictor = Predictor.of_record(record["predictor"])
    return Scorer(_space(record), predictor, **_arguments(record, _SCORER))


def _model(stored: list[Block]) -> Model:
    common, rest = stored[0], iter(stored)
    task = TASKS[common["task"]](tuple(common["classes"]), **common["units"])
    encoder = common["text_encoder"]
    codebook = Codebook(
        **_arguments(common["encoder"], _CODEBOOK),
        more_text=tuple(common["more_text"]),
        plain_letters=common["plain_letters"],
        blank=common["blank"],
        ordinary=Range(**_arguments(common["ordinary"], _RANGE)),
        encoder=encoder and Encoder(**_arguments(encoder, _TEXT_ENCODER)),
    )

    def next_model() -> Model:
        novelty = (head := next(rest))["novelty"]
        return Model(
            task=task,
            codebook=codebook,
            scorers=merged([_scorer(next(rest)) for _ in range(head["scorers"])]),
            calibration=task.calibration(**_arguments(head["calibration"], _CALIBRATION)),
            prior=head["prior"],
            verdict=head["verdict"],
            reading=dict(common["reading"]),
            novelty=novelty and Novelty(_space(novelty), **_arguments(novelty, _NOVELTY)),
            cutoffs=head["cutoffs"],
            threshold=head["threshold"],
            scripts=head["scripts"],
            profile=head["profile"]
            and Profile(**{n: Sums(**own) for n, own in head["profile"].items()}),
            pattern=head["pattern"] and Pattern(**head["pattern"]),
            importance=head["importance"],
        )

    return replace(next_model(), batches={name: next_model() for name in common["batches"]})


def open_saved(url: str) -> Saved:
    """Return all that a model.zarr holds, or the one in a run's folder."""
    filesystem, path = locate(url)
    if filesystem.exists(f"{path}/model.zarr"):
        url += "/model.zarr"
    try:
        attributes, stored = read_archive(url)
        if attributes.get("format") != "dtl-model":
            raise InputError(f"{url} is not a model. Give the model.zarr in a run's folder.")
        if (version := attributes["format_version"]) not in range(1, MODEL_FORMAT + 1):
            raise InputError(
                f"{url} has format version {version}, and this dtl reads up to version "
                f"{MODEL_FORMAT}. Upgrade dtl."
            )
        if not stored:
            raise StoreError(f"{url} is damaged: its records are missing.")
        stored = upgraded(version, stored)
        return Saved(_model(stored), json.loads(stored[0]["evidence"]), _labels(stored[0]))
    except StoreError as error:
        raise InputError(f"{error} Give a whole model.zarr, or run the job again.") from error


def open_model(url: str) -> Model:
    return open_saved(url).model
