"""What each hand-set constant is worth: some quick tasks, with it lowered and raised."""

import argparse
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import dask
import numpy as np

from benchmarks.harness import parse_with_parts, print_table
from benchmarks.many_tasks import FAMILIES, Task
from dtl import constants

FACTORS = (1 / 3, 1.5)
VARIED = (
    *("WITHIN_NOISE", "DRIFT_MARGIN", "SKILL_STEP", "PULL_ROWS", "LEAST_AMPLITUDE", "LEAST_WEIGHT"),
    *("HALF_LEARNT", "SHARPNESS", "STRUCTURE_WEIGHT", "BALANCE", "NEIGHBOURS", "CARRIED", "KNEE"),
    *("PRIOR_ROWS", "SHARE_PULL", "CALIBRATION_SPREAD", "LEAST_DOUBT", "SUREST"),
)
QUICK = (
    *("Indonesian to Minangkabau", "Topics, Spanish to Italian", "Commands, German to Dutch"),
    *("Commands, English to Turkish", "Cells, RNA to chromatin", "Heart, Cleveland to Hungary"),
    *("Gases, batch 2 to 9", "Gases, batch 1 to 2", "Islets, two studies"),
)


@contextmanager
def scaled(name: str, factor: float) -> Iterator[None]:
    """Each module that uses the constant has its own name for it."""
    value = getattr(constants, name)
    with ExitStack() as stack:
        for title, module in list(sys.modules.items()):
            if title.startswith("dtl.") and vars(module).get(name) is value:
                stack.enter_context(patch.object(module, name, type(value)(factor * value)))
        yield


def figures(tasks: Sequence[Task]) -> np.ndarray:
    """Return the mean accuracy, and the estimate's mean error and width, in points."""
    found = []
    for task in tasks:
        model = task.fit()
        accuracy = task.accuracy(model.transduction_)
        estimate = model.evidence_["estimated_accuracy"]
        value, low, high = estimate.values() if estimate else (0, 0, 1)
        found.append([accuracy, abs(value - accuracy), high - low])
    return 100 * np.mean(found, axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public data")
    given = parse_with_parts(parser, VARIED)
    builders = {name: build for own in FAMILIES.values() for name, build in own.items()}
    tasks = [builders[name](given.data, np.random.default_rng(0)) for name in QUICK]
    usual = figures(tasks)

    def row(name: str) -> Iterator[Any]:
        yield name
        for factor in FACTORS:
            with scaled(name, factor):
                yield ", ".join(f"{each:+.1f}" for each in figures(tasks) - usual)

    header = ["Accuracy, the estimate's error, its width", *(f"× {each:.2g}" for each in FACTORS)]
    print_table(header, (list(row(name)) for name in given.parts))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with dask.config.set(scheduler="synchronous"):  # these tasks are too small for threads
        main()
