"""Each bridge's accuracy, beside its first scores alone and the best of some short scripts."""

import argparse
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import dtl
from benchmarks.bridge_peers import peers
from benchmarks.bridge_tasks import TASKS, Rng, Task
from benchmarks.harness import print_table
from dtl.learners.candidates import Blend
from dtl.problem import Problem
from dtl.transfer import Outcome

NEW_SHARE = 0.25


class Watched(dtl.TransferClassifier):
    """It also keeps what the first candidate of the first bridge that passed says alone."""

    def _transfer(self, problem: Problem) -> Outcome:
        outcome, self.first_ = super()._transfer(problem), None
        trial, target = outcome.trial, outcome.problem.target
        if link := next((b for b in trial.crossed if b.passed and not b.baseline), None):
            alone = Blend(trial.candidates[link.name][:1], np.ones(1), np.zeros(0))
            self.first_ = alone.scores(target, np.arange(target.n_own_rows)).values.argmax(axis=1)
        return outcome


def _fit(task: Task, encoder: str | None) -> Watched:
    return Watched(encoder=encoder).fit(
        task.target,
        np.where(task.shown, task.truth, None),
        source=dtl.Domain(task.source, task.labels),
        parallel=task.parallel,
        dictionary=task.dictionary,
    )


def _draw(task: Task, rng: Rng, encoder: str | None) -> tuple[list[Any], str, list[float]]:
    """Return the peers' accuracies, the verdict, and dtl's figures."""

    def accuracy(said: np.ndarray) -> float:
        return float(np.mean((said == task.truth)[~task.shown]))

    model, new = _fit(task, encoder), ~task.shown & (rng.random(len(task.truth)) < NEW_SHARE)
    later = _fit(task.without(new), encoder).predict(task.target[new])
    gap = np.mean(later == task.truth[new]) - np.mean((model.transduction_ == task.truth)[new])
    first = np.nan if model.first_ is None else accuracy(model.classes_[model.first_])
    scripts = [(name, accuracy(said)) for name, said in peers(task)]
    return scripts, model.verdict_, [first, accuracy(model.transduction_), gap]


def _rows(given: argparse.Namespace) -> Iterator[list[Any]]:
    for name, build in TASKS.items():
        if given.only in name:
            rngs = map(np.random.default_rng, range(given.seeds))
            draws = [_draw(build(given.data, rng), rng, given.encoder) for rng in rngs]
            scripts, verdicts, figures = zip(*draws, strict=True)
            means = np.mean([[value for _, value in each] for each in scripts], axis=0)
            best = f"{means.max():.3f} {scripts[0][means.argmax()][0]}"
            yield [name, best, *np.mean(figures, axis=0), ", ".join(sorted(set(verdicts)))]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public data")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", default="", help="part of a task's name")
    parser.add_argument("--encoder", help="as for `dtl run`; choose tasks of text with --only")
    warnings.simplefilter("ignore")
    header = ["Task", "Best peer", "First scores", "dtl", "New rows, less the run's", "Verdict"]
    print_table(header, _rows(parser.parse_args()))
