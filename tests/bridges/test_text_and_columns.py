"""Tables that have both a text and other columns, of which either may be what tells the label."""

import numpy as np
import pandas as pd
import pytest

import dtl
from dtl.errors import InputError, InputWarning
from tests.bridges.cases import FOREIGN, OURS, accuracy, patients, related, texts


def with_metadata(documents, seed):
    """Return the documents beside columns that say nothing of them."""
    rng, n_rows = np.random.default_rng([seed, 1]), len(documents)
    channel = rng.choice(["web", "mail", "app"], n_rows)
    return pd.DataFrame({"text": documents, "channel": channel, "score": rng.normal(size=n_rows)})


def with_remarks(table, seed):
    rng = np.random.default_rng(seed)
    return table.assign(text=[" ".join(rng.choice(OURS[:9], 2)) for _ in range(len(table))])


def run(folder, source, labels, target, **job):
    source.assign(label=labels).to_csv(folder / "s.csv", index=False)
    target.to_csv(folder / "t.csv", index=False)
    tables = {"source": folder / "s.csv", "target": folder / "t.csv", "out": folder / "run"}
    summary = dtl.run_job(tables | job)
    return summary, pd.read_parquet(folder / "run/predictions.parquet")["label"].astype(int)


def test_metadata_costs_a_text_nothing_and_new_texts_need_none(tmp_path):
    (ours, y), (theirs, truth) = texts(0, OURS), texts(1, related(0.5))
    alone = dtl.TransferClassifier().fit(theirs, source=dtl.Domain(ours, y))
    _, predicted = run(tmp_path, with_metadata(ours, 0), y, with_metadata(theirs, 1))
    assert np.mean(predicted == truth) >= accuracy(alone, truth) - 0.02
    with pytest.warns(InputWarning, match="lack 'score', 'channel'"):
        answers = dtl.load_model(tmp_path / "run").predict(list(theirs))
    assert np.mean(answers.astype(int) == truth) >= accuracy(alone, truth) - 0.05


def test_a_remark_does_not_hide_the_columns_and_new_rows_need_those(tmp_path):
    (ours, y), (theirs, truth) = patients(0), patients(1)
    _, predicted = run(tmp_path, with_remarks(ours, 0), y, with_remarks(theirs, 1))
    assert np.mean(predicted == truth) > 0.85
    with pytest.raises(InputError, match=r"lacks columns .*'age'"):
        dtl.load_model(tmp_path / "run").predict(["a remark"])


@pytest.mark.parametrize("features", [None, 3])
def test_pairs_teach_the_columns_beside_a_remark(features):
    (ours, y), (theirs, truth) = patients(0), patients(0)
    theirs, is_paired = theirs.add_prefix("new "), np.arange(300) < 150
    labels, paired_with = np.where(is_paired, None, y), np.where(is_paired, np.arange(300), None)

    def found(source, target):
        model = dtl.TransferClassifier(features=features)
        model.fit(target, source=dtl.Domain(source, labels), paired_with=paired_with)
        return accuracy(model, truth)

    assert found(with_remarks(ours, 0), with_remarks(theirs, 1)) >= found(ours, theirs) - 0.03


def test_a_corpus_of_plain_lines_leaves_the_other_columns_out(tmp_path):
    (ours, y), (theirs, truth) = texts(0, OURS), texts(1, FOREIGN, rows=100)
    for name, words in (("a.txt", OURS), ("b.txt", FOREIGN)):
        (tmp_path / name).write_text("\n".join(texts(3, words, rows=80)[0]))
    corpus = [str(tmp_path / "a.txt"), str(tmp_path / "b.txt")]
    tables = with_metadata(ours, 0), y, with_metadata(theirs, 1)
    summary, predicted = run(tmp_path, *tables, parallel=corpus)
    assert np.mean(predicted == truth) > 0.9
    assert any("a corpus of text cannot teach them" in note for note in summary["warnings"])
