"""The batch job itself: tables in, a run's outputs out."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from dtl.execution.workspace import Workspace
from dtl.inputs.tables import Table
from dtl.job.cluster.pool import Pool
from dtl.job.folder.attempt import Attempt
from dtl.job.folder.changes import since_last_run
from dtl.job.folder.outputs import write_outputs
from dtl.job.folder.previous_model import beside_previous_model
from dtl.job.folder.sheets import write_sheets
from dtl.job.loading import load_problem
from dtl.job.plan import PROSE_GRAMS, Plan, Resources, make_plan
from dtl.job.work import block_sizes, work
from dtl.result import Result
from dtl.settings.job import JobSettings
from dtl.store.folder import MODEL, RunFolder
from dtl.store.work import WorkStore
from dtl.transfer import transfer


def plan_for(
    folder: RunFolder | None, settings: JobSettings, tables: Sequence[Table], have: Resources
) -> Plan:
    """Return the job's plan, or raise if even a low estimate does not fit in memory.

    The plan is checked again once the labels are read.
    """
    sizes = block_sizes(folder, settings, tables, have)
    paired = any(source.is_paired for source in settings.sources)
    usual = make_plan(tables, settings, have, sizes, PROSE_GRAMS)
    (usual.at_least(paired) if settings.blends else usual).check()
    return make_plan(tables, settings, have, sizes)


def _timed(folder: RunFolder) -> AbstractContextManager[None]:
    from distributed import performance_report  # which a small job has no other need of

    return performance_report(folder.staged("performance.html"))


def run_pipeline(
    current: Attempt,
    pool: Pool,
    settings: JobSettings,
    tables: Sequence[Table],
    notes: Sequence[str],
) -> dict[str, Any]:
    """Run every stage, move the outputs into place, and return the summary."""
    folder = current.folder
    plan = plan_for(folder, settings, tables, pool.resources())
    current.keep_block_rows([table.fingerprint for table in tables], plan.sizes)
    graphs: dict[str, Any] = {}

    def steps(workspace: Workspace) -> Result:
        problem, ids = load_problem(workspace, settings, tables, plan.sizes)
        (known := plan.knowing(problem)).check()
        outcome = transfer(problem)
        current.lock.check(afresh=True)
        with workspace.stage("predictions"):
            # These are written in the main thread. Another thread would go on writing after a
            # signal had cleared the staged outputs.
            result = Result.of(outcome, notes)
            write_outputs(folder, outcome, ids, settings.csv)
            kept = write_sheets(folder, settings, outcome, ids, tables[-1])
            result.save(folder.staged(MODEL))
        for each in (each for each in (*outcome.sources, outcome.target) if each.chosen):
            graphs[each.table.name] = each.graph.rows.blocks, each.graph.spectrum
        changes = since_last_run(folder, result.summary)
        has_new_rows = bool(changes and changes["rows"] < len(ids))
        with workspace.stage("predictions"):
            previous = beside_previous_model(folder, settings, outcome, kept, has_new_rows)
        facts = {
            "estimated_memory_bytes": round(known.peak_bytes),
            "changes": changes,
            "previous_model": previous,
            "warnings": list(notes),
        }
        return result.within(facts)

    with _timed(folder) if settings.performance_report else nullcontext():
        result = work(current, pool, settings, steps)
    WorkStore(folder.work).list_graphs(graphs)
    summary = current.summary("done", result.summary)
    result.within(summary).report(folder.staged("report.html"))
    return current.publish(summary)
