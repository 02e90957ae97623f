"""The plan of tables that are far larger than a test could read."""

from dataclasses import replace

import pytest

import dtl
from dtl.job.loading import open_tables
from dtl.job.pipeline import plan_for
from dtl.job.plan import GIB, Resources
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
