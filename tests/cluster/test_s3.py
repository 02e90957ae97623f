"""Inputs and the run's folder in object storage, on a mock server with dummy credentials."""

import json
from dataclasses import replace
from functools import partial

import fsspec
import pandas as pd
import s3fs

from dtl.model.record import open_model
from tests.cluster.machines import Cluster, predictions
from tests.stores.test_publishing import assert_writers_are_safe

KEY, SECRET = "dummy-key-id", "dummy-secret-0123456789"


def _record_messages(path):
    """Copy all that a client sends to its scheduler."""
    from distributed.comm import tcp

    to_frames = tcp.to_frames

    async def recording(*arguments, **options):
        frames = await to_frames(*arguments, **options)
        with open(path, "ab") as file:
            file.writelines(frames)
        return frames

    tcp.to_frames = recording


def test_a_run_on_s3_gives_the_same_result_and_leaks_no_secret(job, endpoint):
    few_blocks = "--method", "induction", "--set", "block_rows=1000"  # the mock server is slow
    job.start(*few_blocks).ends()
    job.clean = job.out
    options = {"key": KEY, "secret": SECRET, "endpoint_url": endpoint}
    (storage := s3fs.S3FileSystem(**options, use_listings_cache=False)).mkdir("bucket")
    for name, path in job.tables.items():
        job.tables[name] = f"s3://bucket/{name}.parquet"
        storage.put_file(path, job.tables[name])
    # It is slowest at writing, so the run resumes from two blocks in three.
    for position, group in enumerate(sorted(job.out.glob("work.zarr/*/"))):
        if position % 3:
            storage.put(str(group), f"bucket/run/work.zarr/{group.name}", recursive=True)
    storage.put_file(job.out / "work.zarr/zarr.json", "bucket/run/work.zarr/zarr.json")
    environment = {
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    out, sent = "s3://bucket/run", job.folder / "sent"
    with Cluster(1, environment=environment) as cluster:
        there = {"environment": environment, "prepare": partial(_record_messages, sent)}
        printed = job.start(*few_blocks, "--out", out, on=cluster, **there).ends()
        new = job.tables["target"], "--out", "s3://bucket/new.csv", "--scheduler", cluster.address
        printed += job.dtl("predict", out, *new, **there).ends()
        printed += job.dtl("status", out, **there).ends()
        assert "typo" in job.start("--out", "s3://typo/run", on=cluster, **there).ends(2)
    job.assert_clean(predictions(out, storage_options=options))
    assert len(pd.read_csv("s3://bucket/new.csv", storage_options=options)) == 640
    assert "Status: done." in printed
    assert b"s3://bucket/source.parquet" in sent.read_bytes()
    written = storage.cat([f"{out}/summary.json", f"{out}/report.html"]).values()
    for content in (printed.encode(), sent.read_bytes(), *written):
        assert SECRET.encode() not in content
    stages = json.loads(storage.cat_file(f"{out}/summary.json"))["stages"]
    reused, blocks = (sum(stage[key] for stage in stages) for key in ("blocks_reused", "blocks"))
    assert 5 < reused < blocks - 5
    assert storage.ls("") == ["bucket"]


def test_a_model_on_s3_is_whole_beside_two_writers(first_job, endpoint, tmp_path, monkeypatch):
    options = {"key": KEY, "secret": SECRET, "endpoint_url": endpoint}
    monkeypatch.setitem(fsspec.config.conf, "s3", options)
    (storage := s3fs.S3FileSystem(**options)).mkdir("models")
    model = open_model(str(first_job.out))
    models = model, replace(model, scorers=[each.scaled(-1.0) for each in model.scorers])
    try:
        assert_writers_are_safe("s3://models/model.zarr", models, tmp_path, rounds=4)
    finally:
        storage.rm("models", recursive=True)


def test_a_password_in_a_url_is_refused_and_not_repeated(job):
    printed = job.start("--out", f"s3://{KEY}:{SECRET}@bucket/run").ends(2)
    assert "holds a password" in printed
    assert SECRET not in printed
