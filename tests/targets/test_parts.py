"""Rows that have text beside numbers, categories and vectors."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import dtl
from dtl.model.record import save_model
from tests import data

WORDS = data.documents(rows=260, pairs=110)
RNG = np.random.default_rng(0)


def with_amounts():
    """The class is the topic, and whether an amount is above 0. The topic shows in the body."""
    amounts = RNG.normal(size=(2, 260))
    amounts[1, :110] = amounts[0, :110]
    source, target = (
        pd.DataFrame({"title": "a note", "body": text, name: unit * own})
        for text, name, unit, own in zip(
            (WORDS.source, WORDS.target), ("kg", "mg"), (1, 1e6), amounts, strict=True
        )
    )
    signs = np.where(amounts > 0, "+", "-")
    labels = np.array(
        [topic and topic + sign for topic, sign in zip(WORDS.labels, signs[0], strict=True)]
    )
    return data.Task(source, labels, target, WORDS.truth + signs[1], 110)


def test_text_and_a_number_together_beat_either_alone(tmp_path):
    task, settings = with_amounts(), {"text_column": ["title", "body"]}
    model = task.fit(settings=settings)
    alone = (replace(task, target=task.target[own]) for own in (["title", "body"], ["mg"]))
    assert task.accuracy(model) > 0.8
    assert max(task.accuracy(each.fit(settings=settings)) for each in alone) < 0.6
    save_model(model._model, str(tmp_path / "model.zarr"))
    stored = dtl.load_model(tmp_path)
    assert np.mean(stored.predict(task.target) == task.truth) > 0.8
    np.testing.assert_allclose(stored.predict_proba(task.target), model.predict_proba(task.target))


@pytest.mark.parametrize("telling", ["numbers", "categories"])
def test_a_wide_vector_of_noise_does_not_drown_a_narrow_part(telling):
    task = data.blobs(rows=150)
    codes = pd.factorize(task.truth)[0]
    target = pd.DataFrame(
        {
            "v": list(RNG.normal(size=(150, 300))),
            "size": RNG.normal(codes * (telling == "numbers"), 0.1),
            "shade": (codes if telling == "categories" else RNG.permutation(codes)).astype(str),
        }
    )
    model = replace(task, target=target).fit()
    weights = Counter()
    for each in model.evidence_["candidates"]:
        weights[each["detail"].partition(",")[0]] += each["weight"]
    assert task.accuracy(model) > 0.9
    assert weights[telling] > weights["vector v"]
