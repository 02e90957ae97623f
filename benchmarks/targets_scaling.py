"""The `dtl` command on ten times the rows, for a number and for tags. It needs no data.

The rows are synthetic: both domains see the same eight causes, through maps and noise of their own.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import parse_with_parts, print_table
from benchmarks.processes import run_dtl, stage_seconds
from benchmarks.synthetic import LABELLED_EVERY, PAIRS
from dtl.job.evaluation.evaluate import evaluate
from dtl.settings.domain import DomainSettings
from jobs import public_data

CAUSES, WIDTHS, N_TAGS, SCORED = 8, (96, 64), 20, 5000
MEASURES = {"number": "r2", "tags": "micro_f1"}


def _labels(task: str, causes: np.ndarray) -> np.ndarray:
    if task == "number":
        return (causes[:, 0] + np.sin(2 * causes[:, 1]) + causes[:, 2] * causes[:, 3] / 2).astype(
            "O"
        )
    directions = np.random.default_rng(1).normal(size=(CAUSES, N_TAGS))
    has = causes @ directions / np.linalg.norm(directions, axis=0) > np.linspace(0.5, 2.5, N_TAGS)
    names = np.array([f"t{i}" for i in range(N_TAGS)])
    return np.array(["|".join(names[row]) or "|" for row in has], object)


def write_task(task: str, folder: Path, n_rows: int) -> None:
    rng, ids = np.random.default_rng(0), np.arange(n_rows)
    maps = [rng.normal(size=(CAUSES, width)).astype(np.float32) / 3 for width in WIDTHS]
    causes = rng.standard_normal((2, n_rows, CAUSES), np.float32)
    causes[1, :PAIRS] = causes[0, :PAIRS]
    source, target = (
        np.tanh(own @ to) + 0.3 * rng.standard_normal((n_rows, to.shape[1]), np.float32)
        for own, to in zip(causes, maps, strict=True)
    )
    labels, known = np.full(n_rows, None), ids[PAIRS::LABELLED_EVERY]
    labels[known] = _labels(task, causes[0, known])
    scored = ids[PAIRS:][:SCORED]
    tables = {
        "source": public_data.table(source, labels),
        "target": public_data.table(target),
        "pairs": pd.DataFrame({"source_id": ids[:PAIRS], "target_id": ids[:PAIRS]}),
        "truth": pd.DataFrame({"id": scored, "label": _labels(task, causes[1, scored])}),
    }
    public_data.write_tables(tables, folder)


def figures(task: str, n_rows: int, *flags: str) -> dict[str, float]:
    with TemporaryDirectory() as name:
        write_task(task, folder := Path(name), n_rows)
        usage, summary = run_dtl(folder, folder / "run", "--task", task, *flags)
        truth = DomainSettings(path=str(folder / "truth.parquet"))
        scores = json.loads(evaluate(str(folder / "run"), truth, as_json=True))
    return {
        "Seconds": usage.seconds,
        **{f"- {stage}": seconds for stage, seconds in stage_seconds(summary).items()},
        "Peak memory, GiB": usage.peak_gib,
        MEASURES[task]: scores[MEASURES[task]],
    }


def _growth(task: str, n_rows: int) -> Iterator[tuple[Any, ...]]:
    figures(task, 2 * PAIRS, "--set=search=approximate")  # or compiling would flatter the ratio
    small, large = figures(task, n_rows), figures(task, 10 * n_rows)
    return ((name, small[name], large[name], large[name] / small[name]) for name in small)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=50_000, help="of a domain, in the smaller run")
    arguments = parse_with_parts(parser, MEASURES)
    if (rows := arguments.rows) < 2 * PAIRS:
        parser.error(f"--rows must be at least {2 * PAIRS}")
    for kind in arguments.parts:
        header = [f"`{kind}`, rows a domain", f"{rows:,}", f"{10 * rows:,}", "Ratio"]
        print_table(header, _growth(kind, rows))
