"""The plan of tables that are far larger than a test could read."""

from dataclasses import replace

import pandas as pd
import pytest

import dtl
from dtl.hypotheses.cooccurrence import MOST_WORD_PAIRS
from dtl.inputs.tables import open_table
from dtl.job.loading import open_tables
from dtl.job.pipeline import plan_for
from dtl.job.plan import GIB, Resources
from dtl.settings.domain import DomainSettings
from dtl.settings.loading import load_job
from tests import data

pytestmark = pytest.mark.filterwarnings("ignore::dtl.errors.InputWarning")
LAPTOP = Resources(2, 1, 11 * GIB, 22 * GIB, "local")


def planned(folder, rows, have=LAPTOP, **settings):
    job = load_job(None, data.blobs().write(folder) | settings)
    tables = [
        replace(table, estimated_rows=rows, estimated_bytes=1600 * rows)
        for table in open_tables(job)
    ]
    return plan_for(None, job, tables, have)


def test_a_source_that_may_be_thinned_is_not_refused_before_its_labels_are_read(tmp_path):
    plan = planned(tmp_path, 5_000_000)
    with pytest.raises(dtl.InputError, match="needs about"):
        plan.check()
    with pytest.raises(dtl.InputError, match="needs about"):
        planned(tmp_path, 5_000_000, method="induction")
    with pytest.raises(dtl.InputError, match="needs about"):
        planned(tmp_path, 20_000_000)


@pytest.mark.parametrize("rows", [1000, 300_000, 5_000_000])
def test_thinning_the_source_leaves_its_blocks_and_never_adds_memory(tmp_path, rows):
    plan = planned(tmp_path, rows)
    assert plan.at_least(True).domains[0].block_bytes == plan.domains[0].block_bytes
    assert plan.at_least(True).peak_bytes <= plan.peak_bytes


def test_many_classes_fit_a_laptop_where_no_graph_is_built(tmp_path):
    plan = replace(planned(tmp_path, 1_500_000), classes=77)
    replace(plan, has_graphs=False).check()
    with pytest.raises(dtl.InputError, match="needs about"):
        plan.check()


def test_a_job_on_threads_is_planned_as_one_process(tmp_path):
    plan = planned(tmp_path, 3000, Resources(1, 2, 2 * GIB, 2 * GIB, "threads"))
    assert "in one process, which can use 2.0 GiB" in plan.describe()
    with pytest.raises(dtl.InputError, match=r"on this machine.*--workers 1"):
        planned(tmp_path, 3000, Resources(1, 2, GIB // 2, GIB // 2, "threads"))


def test_shards_are_planned_only_for_rows_that_have_a_label_or_a_pair(tmp_path):
    plan = planned(tmp_path, 100_000)

    def peak(known):
        domains = (
            replace(d, shape=d.shape._replace(values=400, known=known)) for d in plan.domains
        )
        return replace(plan, domains=tuple(domains)).peak_bytes

    assert peak(100) == peak(20_000) < peak(40_000) < peak(50_000) == peak(100_000)


@pytest.mark.parametrize("name", ["rows.csv.gz", "rows.csv.zip", "rows.jsonl.gz"])
def test_a_file_that_shrinks_well_is_planned_by_its_true_rows(tmp_path, name):
    rows = pd.DataFrame({"text": ["the same long sentence, again " * 40] * 12_000})
    if "csv" in name:
        rows.to_csv(path := tmp_path / name, index=False)
    else:
        rows.to_json(path := tmp_path / name, orient="records", lines=True)
    assert path.stat().st_size < 200_000
    table = open_table(str(path), DomainSettings())
    assert table.estimated_rows == 12_000
    assert table.estimated_bytes >= rows["text"].str.len().sum()


def test_long_paired_texts_are_planned_with_the_links_between_their_words(tmp_path):
    """A sparse matrix holds 8 bytes for each link."""
    job = load_job(None, data.documents().write(tmp_path))
    tables = [replace(table, estimated_bytes=200 * 30_000) for table in open_tables(job)]
    plan = plan_for(None, job, tables, LAPTOP)
    assert plan.task_bytes > 8 * MOST_WORD_PAIRS > replace(plan, pairs=0).task_bytes
    assert plan.at_least(True).pairs == 0  # so that a guess refuses no job


def test_a_long_text_is_planned_for_varied_words_and_not_refused_for_them(tmp_path):
    """20,000 distinct words of six letters have well over 100,000 distinct n-grams."""
    job = load_job(None, data.documents().write(tmp_path) | {"pairs": None})
    tables = [replace(table, estimated_bytes=200 * 140_000) for table in open_tables(job)]
    plan = plan_for(None, job, tables, Resources(1, 1, 2 * GIB, 2 * GIB, "threads"))
    assert plan.domains[-1].shape.values > 100_000
    assert plan.peak_bytes > 2 * GIB
