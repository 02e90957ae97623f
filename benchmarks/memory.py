"""The plan's memory beside the measured peak, on awkward shapes. It needs no data."""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks import shapes
from benchmarks.harness import print_table
from benchmarks.processes import GIB, run_dtl

IN_BATCHES = "Gzipped CSV, 8,000 × 100 in 8 batches"


def _tasks(scale: float) -> dict[str, Callable[[Path], None]]:
    def sized(write: Callable[..., None], n_rows: int, *others: int) -> Callable[[Path], None]:
        return lambda folder: write(folder, max(round(scale * n_rows), 60), *others)

    blobs = partial(sized, shapes.write_blobs)
    return {
        "3,000 × 400": blobs(3000, 400, 10),
        "100,000 × 400": blobs(100_000, 400, 10),
        "1,000 × 20,000": blobs(1000, 20_000, 10),
        "7,000 × 64, 1,000 classes": blobs(7000, 64, max(2, round(scale * 1000))),
        "Six sources of 20,000 × 200": sized(shapes.write_sites, 20_000, 200, 10, 6),
        "Gzipped CSV, 40,000 × 100": sized(shapes.write_compressed, 40_000, 100, 10),
        IN_BATCHES: sized(shapes.write_compressed, 8000, 100, 10),
        "200 documents of 50,000 words": sized(shapes.write_long_documents, 200, 50_000),
        "2,000 × 1,000,000 sparse, 150 classes": sized(
            shapes.write_wide_sparse, 2000, 10**6, max(2, round(scale * 150))
        ),
    }


def _rows(arguments: argparse.Namespace) -> Iterator[tuple[Any, ...]]:
    workers = ["--workers", arguments.workers] if arguments.workers else []
    for name, write in _tasks(arguments.scale).items():
        if arguments.only in name:
            with TemporaryDirectory() as scratch:
                batches = ["--set=batch_column=site"] * (name == IN_BATCHES)
                write(folder := Path(scratch))
                usage, summary = run_dtl(folder, folder / "run", *workers, *batches)
            planned = summary["estimated_memory_bytes"] / GIB
            yield name, usage.peak_gib, planned, planned / usage.peak_gib, usage.longest_silence


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int)
    parser.add_argument("--scale", type=float, default=1.0, help="of the rows, for a quick check")
    parser.add_argument("--only", default="", help="part of a shape's name")
    header = ["Shape", "Peak, GiB", "Plan, GiB", "Plan / peak", "Longest silence, s"]
    print_table(header, _rows(parser.parse_args()))


if __name__ == "__main__":
    main()
