"""First runs beside an earlier release: python -m benchmarks.releases --data DATA --before CODE

CODE is a checkout of that release, which runs with the same libraries on the same cores.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import synthetic
from benchmarks.harness import parse_with_parts, print_table
from benchmarks.processes import GIB, macro_auc, run_dtl
from jobs import public_data

BATCHED_ROWS = 1200


def _write_pixels(data: Path, folder: Path) -> None:
    """MNIST's first 280 pixels to its other 504, with 300 pairs."""
    found = public_data.arrays(data, "mnist")
    X, digits = found["X"][:5300], found["y"][:5300]
    target = np.r_[X[:300], X[2300:]][:, 280:]
    tables = public_data.paired_tables(X[:2300, :280], digits[300:2300], target, digits[2300:], 300)
    public_data.write_tables(tables, folder)


def _write_batches(data: Path, folder: Path, n_batches: int) -> None:
    """Clusters in 20 columns, which each batch of each table moves in its own way."""
    rng, tables = np.random.default_rng(0), {}
    centres = rng.normal(size=(3, 20))
    for side in ("source", "target"):
        classes, batches = rng.integers(3, size=BATCHED_ROWS), np.arange(BATCHED_ROWS) % n_batches
        rows = rng.normal(centres[classes] + rng.normal(size=(n_batches, 20))[batches])
        tables[side] = public_data.table(rows, classes).assign(site=[f"{side}{b}" for b in batches])
    tables["truth"] = tables["target"][["id", "label"]]
    public_data.write_tables(tables | {"target": tables["target"].drop(columns="label")}, folder)


Case = tuple[str, Callable[[Path, Path], None], list[str]]  # a name, its inputs, and its flags
BY_SITE = ["--set=batch_column=site"]
PARTS: dict[str, list[Case]] = {
    "pixels": [("280 pixels to 504", _write_pixels, [])],
    "batches": [(f"{n} batches", partial(_write_batches, n_batches=n), BY_SITE) for n in (2, 20)],
    "labelled": [
        (
            "500,000 labelled images",
            partial(synthetic.write_images, n_rows=500_000, labelled_every=1),
            [],
        )
    ],
}


def _row(data: Path, before: Path, case: Case) -> list[object]:
    name, write, flags = case
    with TemporaryDirectory() as scratch:
        write(data, folder := Path(scratch))
        (old, _), (new, summary) = (
            run_dtl(folder, folder / out, *flags, code=code)
            for out, code in (("before", before), ("now", None))
        )
        aucs = [macro_auc(folder, folder / out) for out in ("before", "now")]
    memory = old.peak_gib, new.peak_gib, summary["estimated_memory_bytes"] / GIB
    return [name, old.seconds, new.seconds, old.seconds / new.seconds, *memory, *aucs]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public data")
    parser.add_argument("--before", type=Path, required=True, help="the earlier release's code")
    arguments = parse_with_parts(parser, PARTS)
    times, memory = ["Before, s", "Now, s", "Ratio"], ["Before, GiB", "Now, GiB", "Plan, GiB"]
    cases = (case for part in arguments.parts for case in PARTS[part])
    rows = (_row(arguments.data, arguments.before, case) for case in cases)
    print_table(["Task", *times, *memory, "AUC before", "AUC now"], rows)


if __name__ == "__main__":
    main()
