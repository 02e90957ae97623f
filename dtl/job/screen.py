"""Screening alone: one labelled table in, features.csv out."""

import fsspec
import pandas as pd

from dtl.inputs.labels import class_notes, encode_classes
from dtl.inputs.tables import open_table
from dtl.job.cluster import connect, local_resources, on_cluster
from dtl.job.loading import ingest, tell
from dtl.job.notes import collected_notes
from dtl.job.outputs import feature_table
from dtl.job.plan import block_rows
from dtl.report.spreadsheet import to_csv
from dtl.settings.job import JobSettings
from dtl.stages.ingest import survey
from dtl.stages.screening import screen
from dtl.stages.workspace import Workspace
from dtl.store.work import WorkStore


def screen_table(settings: JobSettings) -> pd.DataFrame:
    """Rank the source's features, every word among them unless `min_documents` is set."""
    domain = settings.source
    if "min_documents" not in domain.model_fields_set:
        domain = domain.model_copy(update={"min_documents": 1})
    with collected_notes():
        table = open_table(str(domain.path), domain)
        tell(table.notes)
        with connect(settings.scheduler, settings.workers):
            store = WorkStore.open(f"{settings.out}/work.zarr")
            workspace = Workspace(store, on_cluster)
            (read,) = ingest(
                workspace,
                [table],
                [settings.block_rows or block_rows(table, local_resources(settings.workers))],
            )
            classes, labels = encode_classes(read.labels, table.path)
            tell(class_notes(classes, table.path))
            side = survey(workspace, "source", read.blocks, table.schema, labels, domain)
            screened = screen(workspace, side, labels, len(classes), domain.features)
    features = feature_table(side, screened, classes)
    with fsspec.open(f"{settings.out}/features.csv", "wb") as file:
        file.write(to_csv(features).encode())
    store.sweep(workspace.used)
    return features
