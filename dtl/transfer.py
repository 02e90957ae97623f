"""The whole recipe, for the job and the estimators alike."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from dtl.bridges.trial import Trial, cross, find_bridges
from dtl.labels import Answers, Predictions
from dtl.model.distillation import distil
from dtl.model.model import Model
from dtl.numerics.arrays import FloatArray
from dtl.problem import Problem
from dtl.validation.acceptance import acceptance
from dtl.validation.calibrating import assessed, on_telling_rows, settled, typical_rows
from dtl.validation.doubted import set_aside
from dtl.validation.findings import findings
from dtl.validation.next_rows import NextRows, next_rows
from dtl.validation.novelty import fit_novelty, novelty_of_rows
from dtl.validation.verdict import Judgement, judge


@dataclass(frozen=True)
class Outcome:
    trial: Trial
    answers: Answers  # for every row of the target's own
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
        trial, doubted = set_aside(cross(problem, find_bridges(problem)))
    target = trial.problem.target
    with stage("predictions"):
        scored = trial.blend.scores(target, np.arange(target.n_rows))
        typical = typical_rows(problem, scored.supported)
    with stage("calibration"):
        trial, assessment = on_telling_rows(trial, assessed(trial, scored, doubted))
        calibrated = Predictions(assessment.calibration(scored.values), scored.supported)
        predictions, prior = settled(problem, calibrated)
        (verdict, grounds), novelty, worth_labelling, copy = problem.workspace.together(
            partial(judge, trial, assessment),
            partial(fit_novelty, trial, predictions),
            partial(next_rows, target, problem.known_rows, predictions.values),
            partial(stage("model")(distil), target, trial.blend, scored, predictions, typical),
        )
        answers = Answers(*predictions, novelty_of_rows(target, novelty))
        usual = doubted.beside_answers(answers.where(typical), assessment)
        accepting = acceptance(trial, assessment, verdict, usual)
    threshold = accepting.threshold if accepting else None
    (scorers, imitation), cutoffs = copy, assessment.cutoffs
    model = Model.of(target, scorers, imitation, prior, verdict, novelty, cutoffs, threshold)
    answers = answers.where(slice(target.n_own_rows))
    judgement = Judgement(verdict, grounds | findings(trial, assessment, answers, accepting))
    return Outcome(trial, answers, assessment.held_out, judgement, worth_labelling, model)
