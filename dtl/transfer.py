"""The whole recipe, for the job and the estimators alike."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from dtl.bridges.trial import Trial, find_links, try_links
from dtl.domain import MOST_LISTED, Domain
from dtl.judge.check import Finding, apply_check
from dtl.labels import Answers, Labels, Predictions
from dtl.model.distillation import distil
from dtl.model.model import Model
from dtl.model.novelty import NOVEL, Novelty
from dtl.model.surveying import surveyed
from dtl.numerics.arrays import FloatArray, IntArray, TextArray
from dtl.problem import Problem
from dtl.validation.grounds import assessed, settled, typical_rows, without_lent_rows
from dtl.validation.judgement import Judgement, checked_grounds, judge, over_batches, with_finding
from dtl.validation.next_rows import NextRows, next_rows
from dtl.validation.novelty import fit_novelty, novelty_of_rows
from dtl.validation.support import readable, scripts_read


@dataclass(frozen=True)
class Outcome:
    trial: Trial
    sources: list[Domain]  # as their links used them, one for each table
    target: Domain
    answers: Answers  # for every row of the target's own
    held_out: FloatArray  # the predictions of the evidence's checked rows
    judgement: Judgement
    next_rows: NextRows
    model: Model

    @property
    def problem(self) -> Problem:
        return self.trial.problem

    @property
    def batches(self) -> TextArray | None:
        """The batch of each of the target's rows, where it has any."""
        if not self.problem.batches:
            return None
        names = np.full(self.target.n_own_rows, "", object)
        for batch in self.problem.batches:
            names[batch.rows] = batch.name
        return names


def _sources(trial: Trial) -> list[Domain]:
    """Each is as the link left it that counts for most."""
    used = {each.source.table.name: each.source for each in reversed(trial.problem.crossings)}
    for link in sorted(trial.learnt, key=lambda each: trial.weight_of([each])):
        if (learnt := trial.learnt[link]).check:
            used[learnt.source.table.name] = learnt.source
    names = dict.fromkeys(each.source.table.name for each in trial.problem.crossings)
    return [used[name].ranked() for name in names]


def _ranked(target: Domain, predicted: FloatArray) -> Domain:
    """Where no label has ranked the target's features, its predictions do."""
    if target.ranking is not None:
        return target
    rows = target.sample_rows
    said = Labels(rows, predicted[rows].astype(np.float32), np.zeros(len(rows), bool))
    return replace(target, ranking=target.ranked_by(said, MOST_LISTED))


def _scored(trial: Trial, rows: IntArray) -> Predictions:
    """Return scores for every row of the table; those of other batches are left at 0."""
    target = trial.problem.target
    scores, supported = trial.blend.scores(target, rows)
    supported = supported & readable(target, scripts_read(trial))[rows]
    if len(rows) == target.n_rows:
        return Predictions(scores, supported)
    whole = np.zeros((target.n_rows, scores.shape[1]), scores.dtype), np.zeros(target.n_rows, bool)
    whole[0][rows], whole[1][rows] = scores, supported
    return Predictions(*whole)


def _novelty(trial: Trial, target: Domain, predictions: Predictions) -> tuple[Novelty, FloatArray]:
    novelty = fit_novelty(trial, target, predictions)
    return novelty, novelty_of_rows(target, novelty)


def _transfer_whole(problem: Problem) -> Outcome:
    stage, rows = problem.workspace.stage, problem.target.own_rows
    with stage("bridge"):
        trial = try_links(problem, find_links(problem))
    with stage("predictions"):
        scored = _scored(trial, rows)
    with stage("calibration"):
        if overruled := (assessment := assessed(trial, scored)).overruled:
            scored = _scored(trial := without_lent_rows(trial), rows)
            assessment = assessed(trial, scored)
        target, typical = (
            trial.learnt[trial.leading].target,
            typical_rows(problem, scored.supported),
        )
        predictions, prior = settled(problem, scored, assessment.found.calibration)
        (novelty, levels), worth_labelling, (scorers, imitation) = problem.workspace.together(
            partial(_novelty, trial, target, predictions),
            partial(
                next_rows, target, problem.known_rows, problem.rows_to_check, predictions.values
            ),
            partial(
                stage("model")(distil),
                target,
                trial.blend,
                scored,
                predictions,
                assessment.found.calibration,
                typical,
            ),
        )
        answers = Answers(*predictions, levels)
        judgement = judge(trial, assessment._replace(overruled=overruled), answers, typical)
        model = Model(
            task=problem.task,
            codebook=target.codebook.for_new_rows(),
            scorers=scorers,
            calibration=imitation,
            prior=prior,
            verdict=judgement.verdict,
            reading=target.table.settings.for_new_rows(),
            novelty=novelty,
            cutoffs=assessment.found.cutoffs,
            threshold=judgement.threshold,
            scripts=scripts_read(trial),
        )
    with stage("screening"):
        sources, target = _sources(trial), _ranked(target, predictions.values)
    with stage("model"):
        model = surveyed(model, target)
    answers = answers.where(slice(target.n_own_rows))
    return Outcome(
        trial, sources, target, answers, assessment.held_out, judgement, worth_labelling, model
    )


def _joined(whole: Outcome, parts: Mapping[str, Outcome]) -> Outcome:
    """Return the outcome in which each batch's rows have the answers of its own part."""
    if not parts:
        return whole
    answers = Answers.joined([whole.answers])
    for name, rows in whole.problem.batches:
        for ours, theirs in zip(answers, parts[name].answers, strict=True):
            ours[rows] = theirs[rows]
    judgements = {name: part.judgement for name, part in parts.items()}
    judgement = over_batches(whole.problem, whole.judgement, judgements, answers)
    models = {name: part.model for name, part in parts.items()}
    model = replace(whole.model, verdict=judgement.verdict, batches=models)
    return replace(whole, answers=answers, judgement=judgement, model=model)


def _checked(whole: Outcome, parts: Mapping[str, Outcome], check: Labels) -> Outcome:
    """Return the joined outcome as a filled check leaves it."""
    problem, task, joined = whole.problem, whole.problem.task, _joined(whole, parts)
    found = apply_check(
        joined.model,
        joined.answers,
        check,
        problem.draw,
        groups=problem.target_groups,
        batches=joined.batches,
        source_targets=problem.crossings[0].source.labels.targets,
        labelled=problem.target.labels.rows,
        precision=problem.settings.precision,
    )

    def updated(part: Outcome, model: Model, finding: Finding | None) -> Outcome:
        """The model's profile holds its confidences, so it is taken again."""
        judgement = with_finding(task, part.judgement, finding)
        model = surveyed(replace(model, verdict=judgement.verdict, batches={}), part.target)
        return replace(part, answers=found.answers, judgement=judgement, model=model)

    models, findings = found.model.batches, found.batches
    parts = {name: updated(part, models[name], findings.get(name)) for name, part in parts.items()}
    outcome = _joined(updated(whole, found.model, found.whole), parts)
    grounds = outcome.judgement.grounds | task.findings(found.answers.values)
    grounds["novel_rows"] = int((found.answers.novelty > NOVEL).sum())
    if found.whole:
        grounds |= checked_grounds(task, found.whole) | {"precision": found.precision}
    return replace(outcome, judgement=outcome.judgement._replace(grounds=grounds))


def transfer(problem: Problem) -> Outcome:
    """A target in batches is transferred to as a whole, for new batches, and then to each."""
    problem.refuse_if_unfit()
    whole = _transfer_whole(problem)
    parts = {batch.name: _transfer_whole(problem.within(batch)) for batch in problem.batches}
    if problem.check and len(problem.check.rows):
        return _checked(whole, parts, problem.check)
    return _joined(whole, parts)
