"""Labelled rows that were chosen for their doubt: they teach, but are no sample of the target.

Nor is what they leave behind, which is the easier for it. Their held-out scores, without their
labels, make the unlabelled rows whole again, so that those can be compared with a random sample.
"""

from dataclasses import dataclass, replace

import numpy as np

from dtl.bridges.trial import Trial
from dtl.labels import Answers
from dtl.learners.candidates import Blend
from dtl.numerics.arrays import BoolArray, FloatArray
from dtl.numerics.sampling import sample
from dtl.tasks.estimate import Estimate
from dtl.tasks.task import Assessment, Grounds, Task

FEWEST_SAMPLED = 10  # held-out rows of other kinds; fewer can calibrate nothing


@dataclass(frozen=True)
class Doubted:
    scores: FloatArray | None = None  # held out, and repeated to one for each such row
    alone: bool = False  # they are nearly all the evidence, and so were not set aside

    def assess(self, task: Task, grounds: Grounds) -> Assessment:
        if self.alone and grounds.target:
            grounds = grounds._replace(target=grounds.target._replace(sampled=False))
        found = self._assess_whole(task, grounds)
        return found._replace(facts=found.facts | {"only_doubted_labels": self.alone})

    def _assess_whole(self, task: Task, grounds: Grounds) -> Assessment:
        if self.scores is None:
            return task.assess(grounds)
        count = round(len(self.scores) * len(grounds.typical) / grounds.n_predicted)
        whole = np.vstack([grounds.typical, self.scores[sample(len(self.scores), count, 0)]])
        found = task.assess(grounds._replace(typical=whole))
        if found.estimate is None or task.measure != "accuracy":
            return found
        left, usual = (found.calibration(each).max(axis=1) for each in (grounds.typical, whole))
        return found._replace(estimate=_moved(found.estimate, float(left.mean() - usual.mean())))

    def beside_answers(self, typical: Answers, assessment: Assessment) -> Answers:
        """A threshold must hold for new rows too, from which no doubtful ones were taken."""
        if self.scores is None:
            return typical
        values, n_rows = assessment.calibration(self.scores), len(self.scores)
        return Answers.joined([typical, Answers(values, np.ones(n_rows, bool), np.zeros(n_rows))])


def _moved(estimate: Estimate, change: float) -> Estimate:
    """Carry it to the rows that are left. The interval holds for those, and for new rows too."""
    value, low, high = estimate
    moved = value + change, low + min(change, 0), high + max(change, 0)
    return Estimate(*np.clip(moved, 0, 1).tolist())


def checking(trial: Trial, kept: BoolArray) -> Trial:
    assert trial.evidence
    every = {*trial.blend.candidates, *(trial.baseline.candidates if trial.baseline else ())}
    narrowed = {each: replace(each, held_out=each.held_out[kept]) for each in every}

    def narrow(blend: Blend) -> Blend:
        candidates = [narrowed[each] for each in blend.candidates]
        return Blend(candidates, blend.weights, blend.held_out[kept])

    return replace(
        trial,
        evidence=trial.evidence.checking(kept),
        blend=narrow(trial.blend),
        candidates={
            name: [narrowed.get(c, c) for c in own] for name, own in trial.candidates.items()
        },
        baseline=narrow(trial.baseline) if trial.baseline else None,
    )


def set_aside(trial: Trial) -> tuple[Trial, Doubted]:
    """Return the trial as it was checked on the other rows alone."""
    rows, evidence = trial.problem.doubted, trial.evidence
    # A value has no doubt of its own, so such rows were chosen only to be varied.
    if rows is None or not len(rows) or trial.problem.task.fine_grained:
        return trial, Doubted()
    if evidence is None:
        return trial, Doubted(alone=True)
    if not (doubted := np.isin(evidence.checked_rows, rows)).any():
        return trial, Doubted()
    held_out = trial.blend.held_out[doubted]
    scores = held_out[np.arange(len(rows)) % len(held_out)]
    if (~doubted).sum() < FEWEST_SAMPLED:
        return trial, Doubted(scores, alone=True)
    return checking(trial, ~doubted), Doubted(scores)
