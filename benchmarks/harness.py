"""What the benchmarks share: arguments, timing, scoring and Markdown tables."""

import argparse
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score


def parse_with_parts(parser: argparse.ArgumentParser, known: Collection[str]) -> argparse.Namespace:
    """Read the command line. The result's `parts` are those that it names, or else all."""
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(known)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(known):
        parser.error(f"there is no part {min(unknown)!r}")
    arguments.parts = arguments.parts or list(known)
    return arguments


def run_parts(description: str | None, parts: Mapping[str, Callable[[Path], None]]) -> None:
    """Run the parts that the command line names, or all, each on the folder of public data."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public data")
    arguments = parse_with_parts(parser, parts)
    for name in arguments.parts:
        parts[name](arguments.data)


def timed(call: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    """Return the least wall-clock time of some calls, and the last result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = call()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def class_aucs(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Return each class's ROC AUC against the rest. `truth` holds columns of `scores`."""
    return np.array([roc_auc_score(truth == c, scores[:, c]) for c in np.unique(truth)])


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print rows as they come, floats to three places."""
    print("\n| " + " | ".join(header) + " |\n|" + " --- |" * len(header), flush=True)
    for row in rows:
        cells = (f"{cell:.3f}" if isinstance(cell, float | np.floating) else cell for cell in row)
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)
