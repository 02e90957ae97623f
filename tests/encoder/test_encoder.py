"""An encoder, from its files to a model's predictions. One file, so that torch is imported once."""

import json
import shutil
import sys
from dataclasses import replace
from importlib.util import find_spec
from itertools import product

import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster

import dtl
from dtl import cli
from dtl.execution.workspace import Workspace
from dtl.job.loading import load_problem, open_tables
from dtl.job.plan import GIB, TORCH_BYTES, Resources, make_plan
from dtl.learners.maths.predictors import Linear
from dtl.learners.maths.scorer import Scorer
from dtl.model.record import open_model, save_model
from dtl.settings.loading import load_job
from dtl.spaces.codebook import EMBEDDING, tokenised
from dtl.spaces.documents import tf_idf
from dtl.spaces.encoder import blocks, texts
from dtl.spaces.encoder.files import find_encoder
from dtl.spaces.encoder.passages import passages
from dtl.store.work import WorkStore
from tests import data
from tests.cluster.machines import LOOPBACK
from tests.encoder import tiny
from tests.report.runs import finished

pytestmark = [
    pytest.mark.skipif(not find_spec("sentence_transformers"), reason="needs the extra `encoders`"),
    pytest.mark.filterwarnings("ignore:.*has no ids"),
]

WORDS = ["".join(letters) for letters in product("bcdfghjklmnpq", repeat=3)]
TOPICS = {word: i % 3 for i, word in enumerate(WORDS)}


def sentences(classes, seed):
    """Each word occurs too seldom to learn, so only the encoder knows its topic."""
    rng = np.random.default_rng(seed)
    return np.array([" ".join(rng.choice(WORDS[k::3], 4)) for k in classes], object)


CLASSES, NAMES, PAIRS = np.arange(150) % 3, np.array(list("abc"), object), 45
LABELS = np.where(np.arange(150) < PAIRS, None, NAMES[CLASSES])
TASK = data.Task(sentences(CLASSES, 0), LABELS, sentences(CLASSES, 1), NAMES[CLASSES], PAIRS)
NEW = sentences(CLASSES, 2)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    tiny.build(path := tmp_path_factory.mktemp("encoder"), TOPICS)
    return path


@pytest.fixture
def copy(folder, tmp_path):
    return shutil.copytree(folder, tmp_path / "copy")


@pytest.fixture(scope="module")
def fitted(folder):
    return TASK.fit(encoder=folder)


@pytest.fixture
def embedded(monkeypatch):
    """Every text that is embedded from here on."""
    seen, embed = [], texts.embed_texts
    monkeypatch.setattr(texts, "embed_texts", lambda e, some: seen.extend(some) or embed(e, some))
    return seen


def flags(paths):
    return [word for name, path in paths.items() for word in (f"--{name}", str(path))]


def test_embeddings_are_the_librarys_however_the_rows_are_cut(folder, monkeypatch):
    from sentence_transformers import SentenceTransformer

    monkeypatch.setattr(blocks, "TASK_ROWS", 4)
    monkeypatch.setattr(blocks, "CUT_ROWS", 8)
    column = np.array([*NEW[:17], "", " \n", NEW[0], "bbb " * 500, "b"], object)
    expected = SentenceTransformer(str(folder)).encode(list(column), normalize_embeddings=True)
    expected[17:19] = 0
    for cuts in ([], [1, 8, 8, 11, 22], [0, 16]):
        read = [tokenised({"text": some}, keep_text=True) for some in np.split(column, cuts)]
        done = blocks.with_embeddings(Workspace(), read, find_encoder(str(folder)))
        assert [len(each[EMBEDDING]) for each in done] == [each["n_rows"] for each in read]
        found = np.vstack([each[EMBEDDING] for each in done])
        assert found.dtype == np.float32
        np.testing.assert_allclose(found, expected, atol=1e-5)


def test_a_long_text_is_the_mean_of_its_first_passages(folder):
    from sentence_transformers import SentenceTransformer

    library, room = SentenceTransformer(str(folder)), 62  # each word is one token
    words, lengths = np.random.default_rng(0).choice(WORDS, 2000), [1, 62, 63, 124, 200, 496, 2000]
    column = np.array([" ".join(words[:length]) for length in lengths], object)
    found = texts.embed_texts(find_encoder(str(folder)), column)
    for length, embedding in zip(lengths, found, strict=True):
        read = words[: min(length, 8 * room)]
        parts = np.split(read, range(room, len(read), room))
        each = library.encode([" ".join(part) for part in parts], normalize_embeddings=True)
        mean = np.average(each, axis=0, weights=[len(part) for part in parts])
        np.testing.assert_allclose(embedding, mean / np.linalg.norm(mean), atol=1e-5)


def test_passages_lose_and_repeat_nothing(folder):
    network, rng = texts._network(folder, find_encoder(str(folder)))[0], np.random.default_rng(0)
    pieces = [*WORDS[:5], "aeiou", " ", "\n", "\u00a0", "\u200b", "é", "語", "🙂", ".", "[SEP]"]
    counts = set()
    for length in range(1, 200, 3):
        found = passages(network, text := "".join(rng.choice(pieces, length)))
        assert "".join(passage.text for passage in found) == text
        assert all(0 < passage.weight <= 62 for passage in found)
        counts.add(len(found))
    assert counts >= {1, 2, 3}


def test_a_topic_is_found_after_a_long_opening(folder):
    opening = " ".join(WORDS[:70]) + " "
    source, target = (opening + sentences(CLASSES, seed) for seed in (0, 1))
    task = data.Task(source, LABELS, target, TASK.truth, PAIRS)
    assert task.accuracy(task.fit(encoder=folder)) > 0.9


def test_an_encoder_with_no_limit_reads_a_long_text_whole(folder, tmp_path):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    vectors = np.random.default_rng(0).normal(size=(tokenizer.get_vocab_size(), 8))
    static = StaticEmbedding(tokenizer, vectors.astype(np.float32))
    (library := SentenceTransformer(modules=[static])).save(str(tmp_path), create_model_card=False)
    column = np.array([" ".join(WORDS), WORDS[0]], object)
    found = texts.embed_texts(find_encoder(str(tmp_path)), column)
    expected = library.encode(list(column), normalize_embeddings=True)
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_only_new_texts_are_embedded_again(folder, copy, tmp_path, embedded):
    store = WorkStore.open(str(tmp_path / "work.zarr"))

    def load(task, encoder, size):
        job = load_job(None, task.write(tmp_path) | {"encoder": str(encoder)})
        embedded.clear()
        return load_problem(Workspace(store), job, open_tables(job), [size, size])[0]

    target = load(TASK, folder, 150).target
    assert sorted(embedded) == sorted([*TASK.source, *TASK.target])
    assert [space.name for space in target.spaces] == ["TF-IDF", "character n-grams", "encoder"]
    np.testing.assert_allclose(target.spaces[2].apply(target.sample).mean(axis=0), 0, atol=1e-6)
    edited = np.array([*TASK.target[:-1], "bcd"], object)
    load(data.Task(TASK.source, LABELS[::-1], edited, TASK.truth, 30), copy, 100)
    assert embedded == list(edited[blocks.TASK_ROWS :])


def test_the_evidence_finds_what_only_the_encoder_knows(fitted):
    assert TASK.accuracy(fitted) > 0.95 > 0.7 > TASK.accuracy(TASK.fit())
    assert fitted.score(NEW, TASK.truth) > 0.95
    unknown = [word for word in WORDS if word not in " ".join(TASK.target)][:30]
    assert fitted.score(unknown, [NAMES[TOPICS[word]] for word in unknown]) > 0.8
    np.testing.assert_allclose(fitted.predict_proba([""])[0], 1 / 3, atol=0.05)


def test_a_jobs_model_predicts_as_the_estimator_does(fitted, copy, tmp_path, capsys):
    tables = {name: pd.read_parquet(path) for name, path in TASK.write(tmp_path).items()}
    run = finished(tables, tmp_path, encoder=str(copy))
    assert run.outcome.model.needed_encoder
    save_model(run.outcome.model, model := str(tmp_path / "model.zarr"))
    pd.DataFrame({"text": NEW}).to_parquet(new := tmp_path / "new.parquet")
    moved, out = copy.rename(tmp_path / "moved"), tmp_path / "out.parquet"
    with LocalCluster(n_workers=1, threads_per_worker=2, processes=False, **LOOPBACK) as cluster:
        given = flags({"out": out, "scheduler": cluster.scheduler_address})
        assert cli.main(["predict", model, str(new), *given]) == 2
        assert "Say where it is with --encoder" in capsys.readouterr().err
        assert cli.main(["predict", model, str(new), *given, "--encoder", str(moved)]) == 0
    expected = fitted.predict_proba(NEW)
    np.testing.assert_allclose(pd.read_parquet(out).filter(like="p_"), expected, atol=1e-3)
    stored = dtl.load_model(model, encoder=moved)
    np.testing.assert_allclose(stored.predict_proba(NEW), expected, atol=1e-3)


@pytest.mark.parametrize("name", ["model.safetensors", "tokenizer.json", "1_Pooling/config.json"])
def test_a_model_refuses_other_files(fitted, copy, tmp_path, name):
    save_model(fitted._model, url := str(tmp_path / "model.zarr"))
    stored = dtl.load_model(url, encoder=copy)
    (copy / name).write_bytes((copy / name).read_bytes() + b" ")
    with pytest.raises(dtl.InputError, match="other weights"):
        stored.predict(NEW)


def test_a_model_that_gave_the_encoder_no_weight_does_without(fitted, tmp_path, monkeypatch):
    model = fitted._model
    words = Scorer.of(
        tf_idf(model.codebook), Linear(np.ones((model.codebook.n_features, 3))), np.zeros(3)
    )
    save_model(replace(model, scorers=[words]), url := str(tmp_path / "model.zarr"))
    assert open_model(url).codebook.encoder == model.codebook.encoder
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    assert len(dtl.load_model(url).predict(NEW)) == len(NEW)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("modules.json", [{"path": "", "type": "own_code.Transformer"}], "own_code.Transformer"),
        ("modules.json", [{"path": "..", "type": "sentence_transformers.models.Dense"}], "outside"),
        ("modules.json", None, "not a whole sentence-transformers model"),
        ("config.json", {"attn_implementation": "someone/kernel"}, "attn_implementation"),
        ("sentence_bert_config.json", {"model_args": {"use_kernels": True}}, "use_kernels"),
        ("adapter_config.json", {"base_model_name_or_path": "base"}, "base_model_name_or_path"),
        ("model.safetensors", None, "only pickled"),
        ("1_Pooling/pytorch_model.bin", "", "only pickled"),
    ],
)
def test_an_encoder_that_could_bring_code_is_refused(copy, name, content, message):
    if content is None:
        (copy / name).unlink()
    else:
        (copy / name).write_text(json.dumps(content))
    with pytest.raises(dtl.InputError, match=message):
        find_encoder(str(copy))


def test_an_architecture_of_its_own_is_not_imported(copy):
    (copy / "own.py").write_text(f"open({str(copy / 'ran')!r}, 'w')")
    own = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    (copy / "config.json").write_text(json.dumps(own))
    trusting = {"config_args": {"trust_remote_code": True}}
    (copy / "sentence_bert_config.json").write_text(json.dumps(trusting))
    with pytest.raises(dtl.InputError, match=r"cannot be loaded .*custom code"):
        texts.embed_texts(find_encoder(str(copy)), NEW)
    assert not (copy / "ran").exists()


def test_refusals_and_notes(folder, tmp_path, capsys, monkeypatch):
    def dry_run(task, *more):
        given = flags(task.write(tmp_path) | {"encoder": folder})
        return cli.main(["run", "--dry-run", "--workers", "1", *given, *more])

    assert dry_run(data.blobs()) == 2
    assert "the source has none" in capsys.readouterr().err
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    assert dry_run(TASK) == 2
    assert "the extra `encoders`" in capsys.readouterr().err
    for method in ("induction", "analogy"):
        assert dry_run(TASK, "--method", method) == 0
        assert f"--method {method} uses no encoder" in capsys.readouterr().err


def test_a_job_files_folder_is_beside_it(copy):
    job = copy.parent / "job.toml"
    absent = str(copy.parent / "absent")
    for given, read in {"copy": str(copy), "./absent": absent, "a/name": "a/name"}.items():
        job.write_text(f'encoder = "{given}"')
        assert load_job(job, {}).encoder == read


def test_the_plan_counts_the_encoder_in_each_worker(folder, tmp_path):
    jobs = [load_job(None, TASK.write(tmp_path) | {"encoder": e}) for e in (None, str(folder))]
    have = Resources(3, 1, GIB, 64 * GIB, "local")
    plain, with_it = (make_plan(open_tables(job), job, have, [150, 150]) for job in jobs)
    held = TORCH_BYTES + (folder / "model.safetensors").stat().st_size
    assert with_it.peak_bytes - plain.peak_bytes == pytest.approx(3 * held, rel=0.02)
    plain.check()
    with pytest.raises(dtl.InputError, match="a smaller --encoder"):
        with_it.check()


def embeddings(folder, rows, **changes):
    return texts.embed_texts(replace(find_encoder(str(folder)), **changes), np.array(rows, object))


def test_files_that_the_library_does_not_load_are_no_part_of_the_digest(folder, copy):
    for name in ("data_config.json", "vocab.txt"):
        (copy / name).write_text("{}")
    assert find_encoder(str(copy)).digest == find_encoder(str(folder)).digest


def test_a_prompt_is_read_recorded_and_pushes_no_word_out(folder, tmp_path):
    prompt = " ".join(WORDS[:20]) + " "
    np.testing.assert_allclose(
        embeddings(folder, [NEW[0]], prompt=prompt),
        embeddings(folder, [prompt + NEW[0]]),
        atol=1e-6,
    )
    ends = [" ".join([*WORDS[100:159], last]) for last in WORDS[:2]]
    assert np.ptp(embeddings(folder, ends, prompt=prompt), axis=0).max() > 1e-3
    assert np.ptp(embeddings(folder, ends, prompt=prompt, bounded=False), axis=0).max() < 1e-6
    save_model(TASK.fit(encoder=folder, settings={"prompt": "q "})._model, f"{tmp_path}/m")
    assert open_model(f"{tmp_path}/m").codebook.encoder.prompt == "q "


def test_an_encoder_with_a_long_reach_reads_no_more_than_the_plan_allows(tmp_path):
    tiny.build(tmp_path, TOPICS, most_tokens=2048)
    rows = [" ".join(WORDS[:n_words]) for n_words in (600, 900)]
    assert np.ptp(embeddings(tmp_path, rows), axis=0).max() < 1e-6
    assert np.ptp(embeddings(tmp_path, rows, bounded=False), axis=0).max() > 1e-3


def test_a_static_model_in_half_precision_gives_numbers_for_a_text_with_no_tokens(tmp_path):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding
    from tokenizers import Tokenizer, models

    weights = np.eye(2, dtype=np.float16)
    static = StaticEmbedding(Tokenizer(models.BPE({"a": 0, "b": 1}, [])), weights)
    SentenceTransformer(modules=[static], device="cpu").save(str(tmp_path), create_model_card=False)
    assert embeddings(tmp_path, ["?", "a"]).tolist() == [[0, 0], [1, 0]]
