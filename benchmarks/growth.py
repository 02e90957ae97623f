"""What more rows and more sources bring, and what they cost."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score

import dtl
from benchmarks import paired_tasks, peers, synthetic
from benchmarks.harness import print_table, run_parts, timed
from benchmarks.many_tasks import arrays, sensors, views
from benchmarks.processes import GIB, macro_auc, run_dtl
from jobs import public_data


def flights(data: Path) -> None:
    """Late arrivals, from two airports to the third."""
    table = pd.read_parquet(data / "flights.parquet").sample(frac=1, random_state=0)
    late, origin = table.pop("arr_delay") > 15, table.pop("origin")
    target, coded = table[origin == "LGA"][:10_000], pd.get_dummies(table)

    def row(n_rows: int) -> list[Any]:
        source = table[origin != "LGA"][:n_rows]
        model = dtl.TransferClassifier().fit(target, source=dtl.Domain(source, late[source.index]))
        trees = HistGradientBoostingClassifier(random_state=0)
        trees.fit(coded.loc[source.index], late[source.index])
        both = trees.predict_proba(coded.loc[target.index]), model.label_distributions_
        return [f"{n_rows:,}", *(roc_auc_score(late[target.index], each[:, 1]) for each in both)]

    print_table(["Labelled flights", "Boosted trees' AUC", "dtl's"], map(row, (10_000, 100_000)))


def pairs(data: Path) -> None:
    def row(n_pairs: int) -> list[Any]:
        halves, rng = paired_tasks.halves(data), np.random.default_rng(0)
        task = paired_tasks.two_views(rng, *halves, 20_000, 10_000, 5000)
        kept = np.r_[:n_pairs, 20_000:30_000], np.r_[:n_pairs, 20_000:25_000]
        task = paired_tasks.Task(*(task[i][kept[i // 2]] for i in range(4)), n_pairs, 5000)
        both = task.by_peer(peers.label_projection), task.fit().label_distributions_
        return [f"{n_pairs:,}", *map(task.accuracy, both)]

    print_table(["MNIST pairs", "Label projection's accuracy", "dtl's"], map(row, (4000, 20_000)))


def sources(data: Path) -> None:
    """A useless source is the true one with its labels shuffled, or a table of something else."""
    rng = np.random.default_rng(0)
    tasks = [sensors(data, rng, (batch, 6)) for batch in (1, 2, 3, 4, 5, 8, 9, 2)]
    first, target = tasks[1], tasks[1].target
    each = [dtl.Domain(task.source, task.labels) for task in tasks]
    leaves = views(data, rng, "leaves100", ("margin", "texture")).source
    cases = {
        "One": each[1:2],
        "And its labels shuffled": [
            each[1],
            dtl.Domain(first.source, rng.permutation(first.labels)),
        ],
        "And an unrelated table": [each[1], dtl.Domain(leaves, first.labels[: len(leaves)])],
        "Eight": each,
    }

    def row(name: str) -> list[Any]:
        seconds, model = timed(lambda: dtl.TransferClassifier().fit(target, source=cases[name]))
        return [name, np.mean(model.transduction_ == first.truth), seconds]

    row("One")  # compiles the loops
    print_table(["Batches of gas sensors, as sources", "Accuracy", "Seconds"], map(row, cases))


def _write_vectors(data: Path, folder: Path, n_rows: int) -> None:
    """Intents under two models, in their leading 128 components. No original is on both sides."""
    found, tables = arrays(data, "banking77_vectors"), {}
    classes, order = found["y"], np.random.default_rng(0).permutation(len(found["y"]))
    for side, key, pool in (("source", "minilm", order[::2]), ("target", "para", order[1::2])):
        X = found[key].astype("f4")
        X = X @ np.linalg.svd(X - X.mean(axis=0), full_matrices=False)[2][:128].T
        chosen = synthetic.parents(classes, pool, n_rows, 0)
        rows = pd.DataFrame(synthetic.mixing_numbers(X)(chosen, 0)).add_prefix(key)
        tables[side] = rows.assign(id=range(n_rows), label=classes[chosen[:, 0]])
    tables["truth"] = tables["target"][["id", "label"]][:20_000]
    public_data.write_tables(tables | {"target": tables["target"].drop(columns="label")}, folder)


def _costs(data: Path, write: Any, sizes: tuple[int, ...]) -> Iterator[list[Any]]:
    for n_rows in sizes:
        with TemporaryDirectory() as scratch:
            write(data, folder := Path(scratch), n_rows)
            usage, summary = run_dtl(folder, folder / "run")
            memory = usage.peak_gib, summary["estimated_memory_bytes"] / GIB
            yield [f"{n_rows:,}", usage.seconds, *memory, macro_auc(folder, folder / "run")]


COSTS = ["Seconds", "Peak, GiB", "Plan, GiB", "AUC"]


def labelled(data: Path) -> None:
    def write(data: Path, folder: Path, n_rows: int) -> None:
        synthetic.write_images(data, folder, n_rows, labelled_every=1)

    print_table(["Rows a domain, all labelled", *COSTS], _costs(data, write, (100_000, 1_000_000)))


def vectors(data: Path) -> None:
    print_table(["Embeddings a side, no pairs", *COSTS], _costs(data, _write_vectors, (1_000_000,)))


def _write_drifted(data: Path, folder: Path, n_rows: int) -> None:
    """Digits in 50 columns, which drift in the target. The source has a tenth of its rows."""
    found = arrays(data, "mnist")
    X, digits = found["X"].astype("f4"), found["y"]
    X = (X - X.mean(axis=0)) @ np.linalg.eigh(np.cov(X[:10_000].T))[1][:, -50:].astype("f4")
    rng = np.random.default_rng(0)
    drifted = X * rng.uniform(0.5, 2, 50).astype("f4") + X.std(axis=0) * rng.normal(size=50)
    pools = np.array_split(rng.permutation(len(X)), 2)
    sides = ("source", X, n_rows // 10, n_rows), ("target", drifted.astype("f4"), n_rows, 100)
    for (side, originals, size, n_labels), pool in zip(sides, pools, strict=True):
        chosen = synthetic.parents(digits, pool, size, 0)
        labels = np.where(np.arange(size) < n_labels, digits[chosen[:, 0]], None)
        synthetic.write_mixed(folder / f"{side}.parquet", originals, chosen, labels)
    scored = np.arange(100, 20_000)
    truth = pd.DataFrame({"id": scored, "label": digits[chosen[scored, 0]]})
    public_data.write_tables({"truth": truth}, folder)


def target(data: Path) -> None:
    rows = _costs(data, _write_drifted, (1_000_000, 10_000_000))
    print_table(["Target rows, 100 of them labelled", *COSTS], rows)


if __name__ == "__main__":
    parts = flights, pairs, sources, labelled, vectors, target
    run_parts(__doc__, {part.__name__: part for part in parts})
