"""Commands measured from outside: wall-clock time, and the memory of all their processes."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import psutil

from benchmarks.harness import class_aucs

GIB = 2**30


class Usage(NamedTuple):
    seconds: float
    peak_gib: float  # resident, summed over the processes, so shared pages count in each
    longest_silence: float  # seconds in which it printed nothing


def measured(
    *arguments: Any, code: Path | None = None, environment: Mapping[str, str] | None = None
) -> Usage:
    """Run `python -m` with the arguments. Modules in `code` come before installed ones."""
    start, peak = time.perf_counter(), 0
    first_seen: dict[int, float] = {}  # when the log reached each of its sizes
    command = [sys.executable, "-m", *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as log:
        variables = {**os.environ, **(environment or {})}
        process = psutil.Popen(command, stdout=log, stderr=log, cwd=code, env=variables)
        while process.poll() is None:
            with suppress(psutil.Error):
                sizes = [p.memory_info().rss for p in (process, *process.children(recursive=True))]
                peak = max(peak, sum(sizes))
            first_seen.setdefault(os.fstat(log.fileno()).st_size, time.perf_counter())
            time.sleep(0.1)
        if process.returncode:
            log.seek(0)
            raise subprocess.SubprocessError(log.read())
    moments = [start, *first_seen.values(), end := time.perf_counter()]
    return Usage(end - start, peak / GIB, max(b - a for a, b in pairwise(moments)))


def run_dtl(
    inputs: Path, out: Path, *flags: Any, code: Path | None = None
) -> tuple[Usage, dict[str, Any]]:
    """Run the job on the tables in `inputs`, and return its usage and summary."""
    names = "source", "target", "pairs"
    tables = [f"--{name}={path}" for name in names for path in inputs.glob(f"{name}.*")]
    usage = measured("dtl", "run", *tables, "--out", out, *flags, code=code)
    return usage, json.loads((out / "summary.json").read_text())


def stage_seconds(summary: dict[str, Any]) -> dict[str, float]:
    return {stage["name"]: stage["seconds"] for stage in summary["stages"]}


def choosing_over_shared(summary: dict[str, Any]) -> float:
    """Return the time to fit, check and blend all candidates, over that of what they share."""
    seconds = stage_seconds(summary)
    shared = sum(
        seconds[name] for name in ("ingest", "screening", "knn", "laplacian", "eigensolve")
    )
    return sum(seconds[name] for name in ("bridge", "propagation", "calibration")) / shared


def macro_auc(inputs: Path, out: Path) -> float:
    truth = pd.read_parquet(inputs / "truth.parquet")
    scores = pd.read_parquet(out / "predictions.parquet").filter(like="p_").iloc[truth["id"]]
    columns = scores.columns.get_indexer("p_" + truth["label"].astype(str))
    return float(class_aucs(scores.to_numpy(), columns).mean())
