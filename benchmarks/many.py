"""dtl beside the best of some short scripts on many tasks, and how often its claims hold."""

import argparse
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.harness import print_table
from benchmarks.many_scripts import scripts
from benchmarks.many_tasks import FAMILIES, Rng, Task

MARGIN = 0.02  # of accuracy, within which two results count as level
ALARM = "The model's verdict may not hold"


class Result(NamedTuple):
    script: str
    of_script: float
    accuracy: float
    verdict: str
    estimate: dict[str, float] | None
    on_new_rows: float
    alarm: bool

    @property
    def holds(self) -> bool:
        return bool(
            self.estimate and self.estimate["low"] <= self.accuracy <= self.estimate["high"]
        )


def tried(whole: Task, rng: Rng, encoder: str | None) -> Result:
    """A third of the target is held back, from dtl and the scripts alike, to serve as new rows."""
    task = whole.without(new := ~whole.shown & (rng.random(len(whole.truth)) < 1 / 3))
    model, of_scripts = task.fit(encoder), task
    if task.asked:  # the scripts get as many random labels, and neither set of rows is scored
        rows = np.arange(len(task.truth))
        asked = np.isin(rows, model.next_rows_[: task.asked])
        of_scripts = task._replace(shown=rng.permutation(rows) < task.asked)
        model = task._replace(shown=asked).fit(encoder)
        task = task._replace(shown=asked | of_scripts.shown)
    with warnings.catch_warnings(record=True, action="always") as caught:
        later = float(np.mean(model.predict(whole.target[new]) == whole.truth[new]))

    best, name = max((task.accuracy(said), name) for name, said in scripts(of_scripts))
    poor = model.evidence_["poor"] and model.verdict_ != "unreliable"
    return Result(
        name,
        best,
        task.accuracy(model.transduction_),
        model.verdict_ + ", poor" * poor,
        model.evidence_["estimated_accuracy"],
        later,
        any(ALARM in str(each.message) for each in caught),
    )


def _totals(results: Sequence[Result]) -> list[Any]:
    leads = np.array([each.accuracy - each.of_script for each in results])
    estimates = [each.estimate for each in results if each.estimate]
    return [
        len(results),
        int((leads > MARGIN).sum()),
        int((leads < -MARGIN).sum()),
        leads.mean(),
        f"{sum(each.holds for each in results)} of {len(estimates)}",
        np.mean([each["high"] - each["low"] for each in estimates]),
        np.mean([each.on_new_rows - each.accuracy for each in results]),
        sum(each.alarm for each in results),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public data")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="part of the name of a task or a family")
    parser.add_argument("--encoder", help="as for `dtl run`; choose tasks of text with --only")
    given, results = parser.parse_args(), dict[str, list[Result]]()

    def rows() -> Iterator[list[Any]]:
        for family, tasks in FAMILIES.items():
            for name in (each for each in tasks if given.only in f"{family} {each}"):
                rng = np.random.default_rng(given.seed)
                found = tried(tasks[name](given.data, rng), rng, given.encoder)
                results.setdefault(family, []).append(found)
                ends = found.estimate and "{low:.2f} to {high:.2f}".format(**found.estimate)
                yield [name, *found[:4], ends or "", *found[5:]]

    warnings.simplefilter("ignore")
    header = ["Task", "Best script", "Its accuracy", "dtl's", "Verdict", "Estimate"]
    print_table([*header, "On new rows", "Alarm"], rows())
    results["All"] = [each for own in results.values() for each in own]
    header = ["Family", "Tasks", "Ahead", "Behind", "Mean lead", "The interval holds", "Its width"]
    totals = ([name, *_totals(own)] for name, own in results.items())
    print_table([*header, "New rows, less the run's", "Alarms"], totals)


if __name__ == "__main__":
    main()
