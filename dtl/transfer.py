"""The whole recipe, for the job and the estimators alike: try, calibrate, judge, keep."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from dtl.bridges.bridge import Outcome, Trial
from dtl.bridges.pairs.bridge import across_pairs, check_pairs, paired_evidence
from dtl.bridges.pairs.source_model import train_teacher
from dtl.bridges.unpaired import without_pairs
from dtl.domain import View
from dtl.errors import InputError
from dtl.execution.workspace import Workspace
from dtl.model.distillation import distil
from dtl.model.model import Model
from dtl.numerics.arrays import BoolArray, FloatArray, IntArray, one_hot
from dtl.numerics.sampling import sample
from dtl.problem import Problem
from dtl.screening.hsic import MIN_ROWS
from dtl.tasks.calibration import Calibration, calibrate, log_like, matching_bias
from dtl.validation.next_rows import next_rows
from dtl.validation.verdict import SIGNIFICANCE, estimated, has_true_label, judge

TYPICAL_ROWS = 4000


class _Scored(NamedTuple):
    scores: FloatArray
    probabilities: FloatArray
    supported: BoolArray
    held_out: FloatArray | None = None


def _check(problem: Problem) -> None:
    if problem.links is None and problem.settings.method == "induction":
        raise InputError(
            "Kernel induction needs pairs: rows that show the same thing in both domains. Give "
            "some, or use the method `auto` or `analogy`, which need none."
        )
    sizes = {"labelled source": len(problem.source.labelled), "target": problem.target.n_rows}
    for kind, n_rows in sizes.items():
        if n_rows < MIN_ROWS:
            raise InputError(f"A transfer needs {MIN_ROWS} {kind} rows or more, not {n_rows}.")
    if (prior := problem.settings.prior) is not None and set(prior) != set(problem.classes):
        odd = min(set(prior) ^ set(problem.classes))
        fault = "is not a class of the source" if odd in prior else "has none"
        raise InputError(f"The setting `prior` needs a share for each class, and {odd!r} {fault}.")


def _try(problem: Problem, source: View, target: View) -> Trial:
    if (links := problem.links) is None:
        return without_pairs(problem, source, target)
    teacher = train_teacher(problem, source)
    soft = teacher.probabilities(links[0])
    test = check_pairs(target, links, soft)
    if test.p_value > SIGNIFICANCE and problem.settings.method == "auto":
        with suppress(InputError):  # too few features to match: the pairs are all there is
            trial = without_pairs(replace(problem, links=None), source, target)
            if trial.evidence or (trial.analogy and trial.analogy.p_value <= SIGNIFICANCE):
                return replace(trial, pair_test=test)
    trial = across_pairs(problem, links, teacher, target, paired_evidence(problem, links, soft))
    return replace(trial, pair_test=test)


def _typical_rows(problem: Problem, supported: BoolArray, known: IntArray) -> IntArray:
    """Rows whose scores are like those of new rows, or failing that, all."""
    rows = np.setdiff1d(np.flatnonzero(supported), known, assume_unique=True)
    return rows if len(rows) >= 10 * problem.n_classes else np.arange(len(supported))


def _score(problem: Problem, trial: Trial, target: View) -> _Scored:
    evidence, blend = trial.evidence, trial.blend
    with target.workspace.stage("predictions"):
        scores, supported = blend.scores(target)
    known = evidence.rows if evidence else problem.target.labelled
    rows = sample(_typical_rows(problem, supported, known), TYPICAL_ROWS, target.seed)
    if evidence is None:  # an analogy assumes like domains, so also like class shares
        assert trial.transfer
        checked, truth = trial.transfer.source_held_out, trial.transfer.source_truth
        temperature = calibrate(checked, truth, checked, problem.source_prior).temperature
        bias = matching_bias(temperature * log_like(scores[rows]), problem.source_prior)
        return _Scored(scores, Calibration(temperature, bias)(scores), supported)
    arguments = blend.held_out, evidence.truth, scores[rows], problem.source_prior
    calibration = calibrate(*arguments)
    linked = not trial.pair_test or trial.pair_test.p_value <= SIGNIFICANCE
    if linked and not has_true_label(problem, evidence).all():
        accuracy = estimated(problem, trial, evidence, calibration(blend.held_out))
        calibration = calibrate(*arguments, confidence=accuracy.value)
    return _Scored(scores, calibration(scores), supported, calibration(blend.held_out))


def _apply_prior(problem: Problem, probabilities: FloatArray, supported: BoolArray) -> FloatArray:
    """Move the class shares to the user's prior, if any, in place. Returns the shares."""
    if (given := problem.settings.prior) is None:
        return probabilities[supported].mean(axis=0) if supported.any() else problem.source_prior
    prior = np.array([given[name] for name in problem.classes]) / sum(given.values())
    logits = np.log(probabilities + 1e-30)
    rows = sample(np.flatnonzero(supported | ~supported.any()), 10 * TYPICAL_ROWS, seed=0)
    probabilities[:] = softmax(logits + matching_bias(logits[rows], prior), axis=1)
    return prior


def transfer(workspace: Workspace, problem: Problem) -> Outcome:
    _check(problem)
    if problem.settings.method == "analogy":
        problem = replace(problem, links=None)
    seed, labelled = problem.settings.seed, problem.target.labelled
    source, target = (View(workspace, side, seed) for side in (problem.source, problem.target))
    with workspace.stage("bridge"):
        trial = _try(problem, source, target)
    with workspace.stage("calibration"):
        scores, probabilities, supported, held_out = _score(problem, trial, target)
        prior = _apply_prior(problem, probabilities, supported)
        verdict, grounds = judge(problem, trial, held_out)
        probabilities[~supported] = prior
        probabilities[labelled] = one_hot(problem.target.labels[labelled], problem.n_classes)
        supported = supported | (problem.target.labels >= 0)
        known = labelled if problem.links is None else np.union1d(labelled, problem.links[1])
        ranking = next_rows(target, known, probabilities)
    with workspace.stage("model"):
        scorers, on_graphs = trial.blend.scorers, trial.blend.on_graphs()[0]
        typical = _typical_rows(problem, supported, known)
        scorers, calibration = distil(target, scorers, on_graphs, scores, probabilities, typical)
    reading = problem.target.settings.model_dump(include={"id_column", "label_column"})
    codebook = problem.target.codebook.for_new_rows()
    model = Model(problem.classes, codebook, tuple(scorers), calibration, prior, verdict, reading)
    return Outcome(
        problem, source, target, trial, probabilities, supported, verdict, grounds, model, *ranking
    )
