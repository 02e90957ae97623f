"""The batch job: files in, a run's folder out."""

import json
import time
from os import PathLike
from pathlib import Path
from typing import Any

import fsspec

from dtl.errors import InputError
from dtl.inputs.tables import Table
from dtl.job import outputs, summary
from dtl.job.cluster import cluster_resources, connect, local_resources, on_cluster
from dtl.job.loading import load_problem, open_tables
from dtl.job.notes import collected_notes
from dtl.job.plan import Resources, block_rows, make_plan
from dtl.methods.transfer import transfer
from dtl.report.spreadsheet import to_csv
from dtl.settings.job import JobSettings
from dtl.settings.loading import load_job
from dtl.stages.workspace import Workspace
from dtl.store.work import WorkStore


def run_job(path: str | PathLike[str]) -> dict[str, Any]:
    """Run or resume the job that a TOML file describes, and return its summary."""
    return run(load_job(Path(path), {}))


def dry_run(settings: JobSettings) -> str:
    """Return the plan's description, having written nothing."""
    with collected_notes():
        tables = open_tables(settings)
    if settings.scheduler:
        with connect(settings.scheduler, None) as client:
            resources = cluster_resources(client)
    else:
        resources = local_resources(settings.workers)
    store = WorkStore(f"{settings.out}/work.zarr")
    sizes = [_block_size(store, table, resources)[1] for table in tables]
    plan = make_plan(tables, settings, resources, sizes)
    plan.check()
    return plan.describe()


def _block_size(store: WorkStore, table: Table, resources: Resources) -> tuple[str, int]:
    name = store.name("plan", table.parts)
    found = store.find(name)
    return name, found[0]["rows"] if found else block_rows(table, resources)


def run(settings: JobSettings) -> dict[str, Any]:
    """Run or resume the job, and return its summary."""
    if (out := settings.out) is None:
        raise InputError("No folder is given for the run. Add --out DIR.")
    started = time.perf_counter()
    with collected_notes() as notes:
        tables = open_tables(settings)
        with connect(settings.scheduler, settings.workers) as client:
            resources = (
                cluster_resources(client)
                if settings.scheduler
                else local_resources(settings.workers)
            )
            store = WorkStore.open(f"{out}/work.zarr")
            workspace = Workspace(store, on_cluster)
            sizes = [_block_size(store, table, resources) for table in tables]
            plan = make_plan(tables, settings, resources, [size for _, size in sizes])
            plan.check()
            for name, size in sizes:
                store.keep(name, [{"rows": size}])
                workspace.used.append(name)
            problem, ids = load_problem(workspace, settings, tables, plan.sizes)
            outcome = transfer(workspace, problem)
    with workspace.stage("predictions"):
        predicted = ids, outcome.probabilities, outcome.supported, problem.classes
        with fsspec.open(f"{out}/predictions.parquet", "wb") as file:
            outputs.write_parquet(file, outputs.prediction_tables(*predicted))
        if settings.csv:
            with fsspec.open(f"{out}/predictions.csv", "wb") as file:
                outputs.write_csv(file, outputs.prediction_tables(*predicted))
    for name, frame in outputs.side_tables(outcome, ids).items():
        with fsspec.open(f"{out}/{name}", "wb") as file:
            file.write(to_csv(frame).encode())
    outcome.model.save(f"{out}/model.zarr")
    content = {
        "format_version": summary.RUN_FORMAT,
        "status": "done",
        "method": settings.method,
        **summary.results(outcome, notes),
        "seconds": round(time.perf_counter() - started, 3),
        "estimated_memory_bytes": round(plan.peak_bytes),
        "stages": summary.stage_costs(workspace),
        "settings": settings.model_dump(mode="json"),
        "versions": summary.versions(),
    }
    with fsspec.open(f"{out}/summary.json", "wb") as file:
        file.write(json.dumps(content, indent=2).encode())
    store.sweep(workspace.used)
    return content
