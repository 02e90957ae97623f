"""This checkout beside an earlier one, in one run on the same cores, from files to predictions.

`--release` is a checkout of that one, such as `git worktree add ../release b23208f` makes.
"""

import argparse
import logging
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import shapes, synthetic
from benchmarks.harness import parse_with_parts, print_table
from benchmarks.processes import GIB, Usage, macro_auc, measured, run_dtl
from jobs import public_data

Row = tuple[str, Any, Any]  # what was measured, the earlier figure, and today's
HERE = Path(__file__).parents[1]


@dataclass(frozen=True)
class Bench:
    data: Path
    release: Path
    folder: Path
    scale: float

    def rows(self, full: int) -> int:
        return round(self.scale * full)

    def run(self, code: Path, *flags: Any) -> tuple[Usage, dict[str, Any]]:
        shutil.rmtree(self.folder / "run", ignore_errors=True)
        return run_dtl(self.folder, self.folder / "run", *flags, code=code)

    def both(self, name: str) -> Iterator[Row]:
        figures = []
        for code in (self.release, HERE):
            usage, out = self.run(code)[0], self.folder / "run"
            disk = sum(each.stat().st_size for each in (out / "work.zarr").rglob("*")) / GIB
            figures.append((usage.seconds, usage.peak_gib, disk, macro_auc(self.folder, out)))
        for what, *pair in zip(("s", "GiB", "GiB of disk", "AUC"), *figures, strict=True):
            yield f"{name}, {what}", pair[0], pair[1]


def mnist(bench: Bench) -> Iterator[Row]:
    public_data.write_tables(public_data.mnist_tables(bench.data), bench.folder)
    yield from bench.both("MNIST, 1,024 pairs")


def cipher(bench: Bench) -> Iterator[Row]:
    """Abstracts, to other abstracts with every word spelt backwards, with no pairs."""
    corpus = public_data.single_label(public_data.ohsumed(bench.data))
    corpus = corpus[corpus["label"].isin(corpus["label"].value_counts().index[:5])]
    corpus = corpus.sample(frac=1, random_state=0)[: bench.rows(len(corpus))]
    texts, labels = (corpus[name].to_numpy() for name in ("text", "label"))
    backwards = np.array([text[::-1] for text in texts[1::2]], object)
    tables = public_data.paired_tables(texts[::2], labels[::2], backwards, labels[1::2], 0)
    del tables["pairs"]
    public_data.write_tables(tables, bench.folder)
    yield from bench.both("Cipher")


def classes(bench: Bench) -> Iterator[Row]:
    shapes.write_blobs(bench.folder, bench.rows(7000), 64, bench.rows(1000))
    yield from bench.both(f"{bench.rows(1000):,} classes")


def again(bench: Bench) -> Iterator[Row]:
    public_data.write_tables(public_data.mnist_tables(bench.data), bench.folder)
    first, _ = bench.run(HERE)
    labels = pd.read_parquet(bench.folder / "truth.parquet")[:50]
    labels.to_csv(path := bench.folder / "more.csv", index=False)
    second, _ = run_dtl(bench.folder, bench.folder / "run", "--labels", path, code=HERE)
    yield "A first run, then 50 more labels, s", first.seconds, second.seconds


def dense(bench: Bench) -> Iterator[Row]:
    synthetic.write_images(bench.data, bench.folder, n_rows := bench.rows(500_000))
    yield from bench.both(f"{n_rows:,} dense rows")


def millions(bench: Bench) -> Iterator[Row]:
    """It needs about 60 GB of temporary disk."""
    figures = []
    for n_rows in (1_000_000, 5_000_000):
        synthetic.write_images(bench.data, bench.folder, bench.rows(n_rows))
        usage, summary = bench.run(HERE)
        planned = summary["estimated_memory_bytes"] / GIB
        auc = macro_auc(bench.folder, bench.folder / "run")
        figures.append((usage.seconds, usage.peak_gib, usage.longest_silence, planned, auc))
    measures = "s", "GiB", "longest silence", "planned GiB", "AUC"
    for what, *pair in zip(measures, *figures, strict=True):
        yield f"{bench.rows(1_000_000):,} rows, then five times as many, {what}", pair[0], pair[1]


class _Requests(logging.Handler):
    count = 0

    def emit(self, record: logging.LogRecord) -> None:
        self.count += 1


def s3(bench: Bench) -> Iterator[Row]:
    """The demo's tables and its run, on a mock server that logs one line a request."""
    import s3fs
    from moto.server import ThreadedMotoServer

    from dtl.job.commands.demo import demo_tables

    (log := logging.getLogger("werkzeug")).addHandler(requests := _Requests())
    (server := ThreadedMotoServer("127.0.0.1", 0, verbose=False)).start()
    log.setLevel(logging.INFO)
    endpoint, counts = f"http://127.0.0.1:{server.get_host_and_port()[1]}", []
    (storage := s3fs.S3FileSystem(key="key", secret="secret", endpoint_url=endpoint)).mkdir("demo")
    for name, table in demo_tables().items():
        storage.pipe_file(f"demo/{name}", table.to_csv(index=False).encode())
    access = {"AWS_ACCESS_KEY_ID": "key", "AWS_SECRET_ACCESS_KEY": "secret"}
    access |= {"AWS_ENDPOINT_URL": endpoint, "AWS_EC2_METADATA_DISABLED": "true"}
    flags = [f"--{name}=s3://demo/{name}.csv" for name in ("source", "target", "pairs")]
    for number, code in enumerate((bench.release, HERE)):
        requests.count = 0
        measured("dtl", "run", *flags, f"--out=s3://demo/{number}", code=code, environment=access)
        counts.append(requests.count)
    server.stop()
    yield "The demo on S3, requests", counts[0], counts[1]


def _compile_kernels(bench: Bench) -> None:
    """Or each checkout's first run would pay for it."""
    shapes.write_blobs(bench.folder, 9000, 8, 3)
    for code in (bench.release, HERE):
        bench.run(code, "--set=search=approximate")


PARTS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    part.__name__: part for part in (mnist, cipher, classes, again, dense, s3, millions)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public data")
    parser.add_argument("--release", type=Path, required=True)
    parser.add_argument("--scale", type=float, default=1.0, help="of the rows, for a quick check")
    parser.add_argument("--cold", action="store_true", help="do not compile the kernels first")
    given = parse_with_parts(parser, PARTS)

    def rows() -> Iterator[tuple[Any, ...]]:
        parts = [PARTS[name] for name in given.parts]
        for part in parts if given.cold else (_compile_kernels, *parts):
            with TemporaryDirectory() as scratch:
                bench = Bench(given.data, given.release.absolute(), Path(scratch), given.scale)
                for name, before, now in part(bench) or ():
                    yield name, before, now, before / now

    print_table(["Work", "The release, or first", "Now, or second", "First / second"], rows())


if __name__ == "__main__":
    main()
