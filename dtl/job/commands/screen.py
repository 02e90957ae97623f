"""Screening alone: one labelled table in, features.csv out."""

import numpy as np
import pandas as pd

from dtl.assembly import Side, without_suspects
from dtl.domain import Dataset
from dtl.execution.workspace import Workspace
from dtl.inputs.labelling.coding import code_labels, renamed
from dtl.inputs.labelling.labels import no_labels
from dtl.inputs.tables import open_table
from dtl.job.cluster.choice import open_pool
from dtl.job.cluster.local_cluster import SchedulerProcess
from dtl.job.folder.attempt import attempt, folder_for
from dtl.job.folder.outputs import feature_table, write_table
from dtl.job.loading import ingest
from dtl.job.notes import collected_notes, tell
from dtl.job.work import block_sizes, work
from dtl.settings.job import JobSettings
from dtl.settings.limits import MAX_FEATURES
from dtl.spaces.table import survey
from dtl.store.lock import Holder


def screen_table(settings: JobSettings, local: SchedulerProcess | None) -> pd.DataFrame:
    """Write and return the source's ranked features. By default, every word is ranked."""
    folder, domain = folder_for(settings, "screen"), settings.source
    everything = {"min_documents": 1, "max_words": MAX_FEATURES}
    domain = domain.model_copy(update=everything | domain.model_dump(exclude_unset=True))

    def steps(workspace: Workspace) -> pd.DataFrame:
        (read,) = ingest(workspace, [table], sizes)
        labels = renamed(read.labels, domain.label_map, settings.task)
        coded = code_labels(settings.task, [labels], labels[:0], [table.path], str)
        task, (cells, _), label_notes = coded
        tell(label_notes)
        side = Side(read.blocks, table.schema, cells)
        with workspace.stage("screening"):
            (side,) = without_suspects(
                workspace, [side], [domain], [np.zeros(0, int)], settings.seed
            )
        stored = survey(workspace, "source", side.blocks, side.schema, domain, settings.seed)
        source = Dataset(workspace, stored, task, task.labels(cells), settings.seed)
        ranking = source.ranked_by(source.labels, domain.features)
        return feature_table(stored, ranking, task.pointers)

    with collected_notes() as notes:
        table = open_table(str(domain.path), domain)
        tell(table.notes)
        if not table.has_labels:
            raise no_labels(table.path)
        holder = Holder.this_process()
        with (
            attempt(folder, settings, holder, "screen") as current,
            open_pool(settings, local) as pool,
        ):
            sizes = block_sizes(folder, settings, [table], pool.resources())
            current.keep_block_rows([table.fingerprint], sizes)
            features = work(current, pool, settings, steps)
            write_table(folder.staged("features.csv"), features)
            current.publish(current.summary("done", {"warnings": notes}))
    return features
