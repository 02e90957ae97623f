"""The `dtl` command at scale, from files to predictions. It needs about 10 GB of temporary disk."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from distributed import LocalCluster

from benchmarks import synthetic
from benchmarks.harness import print_table, run_parts
from benchmarks.processes import (
    GIB,
    choosing_over_shared,
    macro_auc,
    measured,
    run_dtl,
    stage_seconds,
)
from jobs import public_data

DISTRIBUTED = ("ingest", "screening", "knn", "laplacian", "eigensolve", "predictions")


@contextmanager
def _folder() -> Iterator[Path]:
    with TemporaryDirectory() as name:
        yield Path(name)


def _compile_kernels(data: Path, write: Callable[[Path, Path, int], None]) -> None:
    """Or the first run would pay for it, and flatter the ratio."""
    with _folder() as folder:
        write(data, folder, 8000)
        run_dtl(folder, folder / "run", "--set=search=approximate")


def _figures(folder: Path) -> dict[str, Any]:
    usage, summary = run_dtl(folder, out := folder / "run")
    graphs = [summary[side]["graph"] for side in ("source", "target")]
    return {
        "Seconds": usage.seconds,
        **{f"- {name}": seconds for name, seconds in stage_seconds(summary).items()},
        "Choosing over shared stages": choosing_over_shared(summary),
        "Peak memory, GiB": usage.peak_gib,
        "Planned memory, GiB": summary["estimated_memory_bytes"] / GIB,
        "Longest silence, s": usage.longest_silence,
        "work.zarr, GiB": sum(f.stat().st_size for f in (out / "work.zarr").rglob("*")) / GIB,
        "AUC": macro_auc(folder, out),
        "Lowest sampled recall": min(graph["sampled_recall"] or 1.0 for graph in graphs),
        "Most components of a graph": max(graph["components"] for graph in graphs),
        "Most iterations of a propagation": summary["propagation_iterations"],
    }


def _growth(data: Path, write: Callable[[Path, Path, int], None], sizes: Sequence[int]) -> None:
    _compile_kernels(data, write)
    columns = []
    for n_rows in sizes:
        with _folder() as folder:
            write(data, folder, n_rows)
            columns.append(_figures(folder))
    small, large = columns
    rows = ((name, small[name], large[name], large[name] / small[name]) for name in small)
    print_table(["Rows a domain", *(f"{n:,}" for n in sizes), "Ratio"], rows)


def dense(data: Path) -> None:
    _growth(data, synthetic.write_images, (100_000, 1_000_000))


def documents(data: Path) -> None:
    _growth(data, synthetic.write_documents, (20_000, 200_000))


def screening(data: Path) -> None:
    rows = []
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    for n_rows in (250_000, 500_000, 1_000_000):
        with (
            _folder() as folder,
            LocalCluster(n_workers=2, threads_per_worker=1, memory_limit="2GiB", **loopback) as on,
        ):
            synthetic.write_wide_corpus(data, folder / "corpus.parquet", n_rows, n_rows)
            flags = "--out", folder / "out", "--scheduler", on.scheduler_address
            usage = measured("dtl", "screen", folder / "corpus.parquet", *flags)
        rows.append((f"{n_rows:,}", usage.seconds, 1e6 * usage.seconds / n_rows, usage.peak_gib))
    print_table(["Documents, and words", "Seconds", "µs a document", "Driver, GiB"], rows)


def mnist(data: Path) -> None:
    """All 70,000 halves on both sides. Only images that are neither paired nor labelled count."""
    left, right, digits = public_data.mnist_halves(data)
    labels = np.where(np.arange(70_000) < 2000 + synthetic.PAIRS, digits, None)[synthetic.PAIRS :]
    tables = public_data.paired_tables(left, labels, right, digits[4000:], synthetic.PAIRS)
    with _folder() as folder:
        public_data.write_tables(tables, folder)
        ours, _ = run_dtl(folder, folder / "dtl")
        theirs = measured("benchmarks.peers", folder, folder / "peer")
        rows = [
            (name, usage.seconds, usage.seconds / ours.seconds, macro_auc(folder, folder / name))
            for name, usage in (("dtl", ours), ("peer", theirs))
        ]
    print_table(["70,000 MNIST halves", "Seconds", "Over dtl's", "AUC"], rows)


def workers(data: Path) -> None:
    _compile_kernels(data, synthetic.write_images)
    runs = []
    with _folder() as folder:
        synthetic.write_images(data, folder, 300_000)
        for count in (1, 2):
            seconds = stage_seconds(run_dtl(folder, folder / "run", "--workers", count)[1])
            runs.append({name: seconds[name] for name in DISTRIBUTED})
            runs[-1]["together"] = sum(runs[-1].values())
            shutil.rmtree(folder / "run")
    one, two = runs
    rows = ((name, one[name], two[name], one[name] / two[name]) for name in one)
    print_table(["Seconds at 300,000 rows", "1 worker", "2 workers", "Ratio"], rows)


if __name__ == "__main__":
    parts = dense, documents, screening, mnist, workers
    run_parts(__doc__, {part.__name__: part for part in parts})
