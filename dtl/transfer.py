"""The whole recipe, for the job and the estimators alike."""

from dataclasses import dataclass

import numpy as np

from dtl.bridges.trial import Trial, cross, find_bridges
from dtl.model.distillation import distil
from dtl.model.model import Model
from dtl.numerics.arrays import FloatArray
from dtl.problem import Problem
from dtl.tasks.task import Predictions
from dtl.validation.calibrating import calibrated, settled, typical_rows
from dtl.validation.next_rows import NextRows, next_rows
from dtl.validation.verdict import Judgement, judge


@dataclass(frozen=True)
class Outcome:
    trial: Trial
    predictions: Predictions  # of every target row
    held_out: FloatArray | None  # the predictions of the evidence's checked rows
    judgement: Judgement
    next_rows: NextRows
    model: Model

    @property
    def problem(self) -> Problem:
        return self.trial.problem


def transfer(problem: Problem) -> Outcome:
    problem.check()
    stage = problem.workspace.stage
    with stage("bridge"):
        trial = cross(problem, find_bridges(problem))
    target = trial.problem.target
    with stage("predictions"):
        scored = trial.blend.scores(target, np.arange(target.n_rows))
    with stage("calibration"):
        predictions, held_out = calibrated(trial, scored)
        judgement = judge(trial, held_out)
        predictions, prior, _ = settled(problem, predictions)
        worth_labelling = next_rows(target, problem.known_rows, predictions.values)
    with stage("model"):
        typical = typical_rows(problem, predictions.supported, problem.known_rows)
        scorers, calibration = distil(target, trial.blend, scored, predictions, typical)
    model = Model.of(target, scorers, calibration, prior, judgement.verdict)
    return Outcome(trial, predictions, held_out, judgement, worth_labelling, model)
