"""Inputs whose every name is hostile, and a run on them that needs no cluster."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer

from dtl.execution.workspace import Workspace
from dtl.job.commands.demo import demo_tables
from dtl.job.loading import load_problem, open_tables
from dtl.result import Result, stage_costs
from dtl.settings.loading import load_job
from dtl.transfer import Outcome, transfer
from dtl.versions import versions

SCRIPT = "</title></svg><script>document.title=1</script>"
IMAGE = "\"'><img src=x onerror=alert(1)>"
CLASSES = [SCRIPT, IMAGE, "{{ 7*7 }} &amp;", "日本語", "العربية", "हिन्दी"]


class Run(NamedTuple):
    outcome: Outcome
    summary: dict
    figures: dict


def finished(tables, folder, **settings):
    for name, table in tables.items():
        table.to_parquet(folder / f"{name}.parquet")
    paths = {name: str(folder / f"{name}.parquet") for name in tables}
    job, workspace = load_job(None, paths | settings | {"out": str(folder)}), Workspace()
    outcome = transfer(load_problem(workspace, job, open_tables(job), [128, 128])[0])
    result = Result.of(outcome, [f"The column {IMAGE} was left out."])
    content = result.summary | {
        "method": job.method,
        "seconds": sum(cost.seconds for cost in workspace.costs.values()),
        "stages": stage_costs(workspace),
        "settings": job.model_dump(mode="json"),
        "versions": versions(),
    }
    return Run(outcome, content, result.figures)


def digit_tables():
    return {name: demo_tables()[f"{name}.csv"] for name in ("source", "target", "pairs")}


def hostile_documents(n_rows=360, n_pairs=150):
    """Greek and Russian 'words' whose frequencies follow the class. The last 3 are empty."""
    rng = np.random.default_rng(0)
    classes = rng.integers(len(CLASSES), size=n_rows)

    def documents(letters):
        words = np.array([a + b + c for a in letters for b in letters for c in letters])[:120]
        likely = 1 + 5 * (np.arange(len(words)) % len(CLASSES) == classes[:, None])
        return [" ".join(rng.choice(words, 14, p=row / row.sum())) for row in likely]

    ids = [f"<b>{row}</b>行" for row in range(n_rows)]
    labels = [CLASSES[k] if row >= n_pairs else None for row, k in enumerate(classes)]
    return {
        "source": pd.DataFrame({"id": ids, "label": labels, "text": documents("αβγδε")}),
        "target": pd.DataFrame({"id": ids, "text": [*documents("бгджз")[:-3], "", "", ""]}),
        "pairs": pd.DataFrame({"source_id": ids[:n_pairs], "target_id": ids[:n_pairs]}),
    }


def renamed_columns():
    """Disjoint rows of one table. The target has no ids, and its columns are shuffled."""
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    rng = np.random.default_rng(0)
    theirs = rng.random(len(X)) < 0.5
    source = X[theirs].add_prefix("<i>").assign(label=np.array([IMAGE, "良性"])[y[theirs]])
    target = X[~theirs].iloc[:, rng.permutation(X.shape[1])].add_prefix("</text>列 ")
    return {"source": source.reset_index(drop=True), "target": target.reset_index(drop=True)}
