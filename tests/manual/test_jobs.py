"""The job files in jobs/."""

from pathlib import Path

import pytest

from dtl.settings.loading import load_job
from jobs.public_data import TASKS
from tests.manual.pages import ROOT, read


@pytest.mark.parametrize(
    "name",
    ["mnist", "reviews-dvd", "reviews-music", "diseases", "gaussians", "tablets", "ohsumed-tags"],
)
def test_an_experiment_reads_the_tables_that_its_first_command_writes(name):
    job = load_job(ROOT / f"jobs/{name}.toml", {})
    assert name in TASKS
    assert f"python -m jobs.public_data DATA_FOLDER data {name}\n" in read(f"jobs/{name}.toml")
    assert (job.pairs is None) == (job.method == "analogy")
    for table, path in {"source": job.source.path, "target": job.target.path}.items():
        assert Path(path) == ROOT / f"data/{name}/{table}.parquet"
    assert Path(job.out) == ROOT / f"runs/{name}"


def test_the_cluster_job_keeps_its_urls_and_shares_its_columns():
    job = load_job(ROOT / "jobs/s3-cluster.toml", {})
    for url in (job.source.path, job.target.path, job.pairs, job.out):
        assert url.startswith("s3://my-bucket/")
    assert (job.source.text_column, job.target.text_column) == ("body", "body")
    assert (job.source.stemming, job.target.stemming) == ("en", "fi")
