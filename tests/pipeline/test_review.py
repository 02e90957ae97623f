"""Which rows need a second look: `novelty`, `confidence` and `accepted`."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from dtl.inputs.memory import held_table
from dtl.labels import Answers
from dtl.model import record
from dtl.model.model import accepted
from dtl.report.review import novel_groups
from dtl.spaces.codebook import tokenised
from dtl.transfer import transfer
from tests import data


def table(model, answers):
    return model.table(answers).to_pandas()


def through_the_store(model, X, folder):
    """Return what `dtl predict` would write."""
    record.save_model(model, url := str(folder / "model.zarr"))
    return predicted_by(record.open_model(url), X)


def predicted_by(model, X):
    return table(model, model.answer_block(tokenised(held_table(X, "X").columns)))


@pytest.mark.parametrize("paired", [False, True], ids=["pairs lack it", "pairs have it"])
def test_a_class_that_the_source_lacks_is_novel(paired, tmp_path):
    task = data.blobs(rows=600, pairs=160, gap=7, shares=(0.25,) * 4)
    task.labels[task.labels == "d"] = None
    if not paired:
        kept = np.flatnonzero((np.arange(600) >= 160) | (task.truth != "d"))
        sides = (each[kept] for each in (task.source, task.labels, task.target, task.truth))
        task = data.Task(*sides, pairs=np.sum(kept < 160))
    outcome = transfer(task.with_target_rows(np.arange(task.pairs, 450)).problem())
    stored = through_the_store(outcome.model, task.target[450:], tmp_path)["novelty"]
    for novelty, unknown in (
        (outcome.answers.novelty, task.truth[:450] == "d"),
        (stored, task.truth[450:] == "d"),
    ):
        assert roc_auc_score(unknown, novelty) > 0.97
        assert np.mean(novelty[unknown] > 0.5) > 0.7 and np.mean(novelty[~unknown] > 0.5) < 0.05


def test_far_clusters_are_novel_and_grouped_and_so_is_a_lone_far_row(tmp_path):
    task = data.blobs()
    task.target[200:225] += 8
    task.target[225:] += 8 * (-1) ** np.arange(10)
    outcome = transfer(task.problem())
    novel, (larger, smaller) = outcome.answers.novelty > 0.5, novel_groups(outcome)["groups"][:2]
    assert novel[200:].all() and novel[:200].mean() <= 0.01
    assert outcome.judgement.grounds["novel_rows"] == novel.sum()
    assert (larger["rows"], smaller["rows"]) == pytest.approx((25, 15), abs=2)
    assert max(map(int, larger["ids"])) < 225 <= min(map(int, smaller["ids"]))
    new = np.array([task.target[100], np.full(10, 8), np.full(10, -8), 10 * task.target[100]])
    novelty = through_the_store(outcome.model, new, tmp_path)["novelty"]
    assert (novelty > 0.5).tolist() == [False, True, True, True]


def test_gibberish_and_empty_documents_are_novel(tmp_path):
    task, rng = data.documents(), np.random.default_rng(0)
    gibberish = [" ".join(map("".join, rng.choice(list("nopqrs"), (25, 6)))) for _ in range(2)]
    task.target[-2:] = gibberish[0], ""
    outcome = transfer(task.problem())
    assert outcome.answers.novelty[-2:].min() > 0.9 and outcome.answers.novelty[:-2].max() < 0.5
    new = [task.target[100], gibberish[1], ""]
    novelty = through_the_store(outcome.model, new, tmp_path)["novelty"]
    assert (novelty > 0.5).tolist() == [False, True, True]


TASK = data.blobs(rows=900, pairs=150, gap=2.5)


@pytest.fixture(scope="module")
def outcome():
    return transfer(TASK.problem(settings={"precision": 0.9}))


def test_accepted_rows_reach_the_precision_in_the_run_and_from_the_model(outcome, tmp_path):
    own, facts = table(outcome.model, outcome.answers), outcome.judgement.grounds["precision"]
    assert list(own)[-4:] == ["supported", "confidence", "novelty", "accepted"]
    assert (own["confidence"] == own.filter(like="p_").max(axis=1)).all()
    assert facts["accepted_share"] == own["accepted"].mean() and facts["backed_by"] == "agreement"
    for rows in (own, through_the_store(outcome.model, TASK.target, tmp_path)):
        right = rows["label"] == TASK.truth
        assert right.mean() < 0.85 and rows["accepted"].mean() > 0.1
        assert right[rows["accepted"]].mean() >= 0.9


def test_a_doubtful_an_unsupported_or_a_novel_row_is_not_accepted():
    values = np.array([[0.9, 0.1], [0.7, 0.3], [0.9, 0.1], [0.9, 0.1]])
    answers = Answers(values, np.array([True, True, False, True]), np.array([0, 0, 0, 0.6]))
    assert accepted(answers, 0.8, np.zeros(0)).tolist() == [True, False, False, False]
