"""The whole recipe, for the job and the estimators alike."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from dtl.bridges.catalogue import find_links
from dtl.domain import MOST_LISTED, Dataset
from dtl.judge.check import Finding, apply_check
from dtl.judge.estimate import assess
from dtl.judge.inputs import alternatives_of, calibrated_predictions, samples_of, typical_rows
from dtl.judge.judgement import Judgement, checked_grounds, judge, over_batches, with_finding
from dtl.labels import Answers, Draw, Labels
from dtl.model.distillation import distil
from dtl.model.fit_novelty import fit_novelty, novelty_of_rows
from dtl.model.model import Model
from dtl.model.novelty import NOVEL, Novelty
from dtl.model.surveying import surveyed
from dtl.numerics.arrays import FloatArray, TextArray
from dtl.posterior.in_time import smoothed_in_time
from dtl.posterior.next_rows import NO_ROWS, NextRows, next_rows
from dtl.posterior.posterior import Posterior, find_posterior
from dtl.posterior.support import score_target, scripts_read
from dtl.problem import Problem
from dtl.tasks.classes.decision import decided


@dataclass(frozen=True)
class Outcome:
    posterior: Posterior
    sources: list[Dataset]  # as their links used them, one for each table
    target: Dataset
    answers: Answers  # for every row of the target's own
    held_out: FloatArray  # the predictions of the known rows, each without its own label
    judgement: Judgement
    model: Model
    unchecked: Answers | None = None  # the answers before a check, if there is one
    draw: Draw | None = None  # of the rows to check, where there is a sheet
    next_rows: NextRows = NO_ROWS

    @property
    def problem(self) -> Problem:
        return self.posterior.problem

    @property
    def batches(self) -> TextArray | None:
        """The name of each target row's batch, or None if the target has no batches."""
        if not self.problem.batches:
            return None
        names = np.full(self.target.n_own_rows, "", object)
        for batch in self.problem.batches:
            names[batch.rows] = batch.name
        return names


def _sources(posterior: Posterior) -> list[Dataset]:
    """Return each source table, with the screening and space of its link of highest weight."""
    crossings, fits = posterior.problem.crossings, posterior.sources.fits
    used = {each.source.table.name: each.source for each in reversed(crossings)}
    for link in sorted(fits, key=lambda each: posterior.weight_of([each])):
        used[fits[link].source.table.name] = fits[link].source
    return [used[name].ranked() for name in dict.fromkeys(c.source.table.name for c in crossings)]


def _ranked(target: Dataset, predicted: FloatArray) -> Dataset:
    """Return the target with its features ranked: by its predictions, if not yet by labels."""
    if target.ranking is not None:
        return target
    rows = target.sample_rows
    said = Labels(rows, predicted[rows].astype(np.float32), np.zeros(len(rows), bool))
    return replace(target, ranking=target.ranked_by(said, MOST_LISTED))


def _novelty(posterior: Posterior) -> tuple[Novelty, FloatArray]:
    """Return the fitted measure of novelty, and the novelty of each target row."""
    novelty = fit_novelty(posterior)
    return novelty, novelty_of_rows(posterior.target, novelty)


def _transfer_whole(problem: Problem) -> Outcome:
    """Return the outcome for all the problem's rows as one batch, before any check."""
    stage, task = problem.workspace.stage, problem.task
    with stage("bridge"):
        posterior = find_posterior(problem, find_links(problem))
    with stage("predictions"):
        row_by_row, target = score_target(posterior), posterior.target
        scored, on_source = smoothed_in_time(posterior, row_by_row)
    with stage("calibration"):
        typical = typical_rows(problem, scored.supported)
        samples = samples_of(posterior, scored, typical)._replace(source=on_source)
        alternatives = alternatives_of(posterior, scored.values, typical)
        assessment = assess(task, samples, alternatives)
        if len(problem.costs):  # they change the labels, and not the probabilities
            assessment = assessment._replace(found=assessment.found._replace(cutoffs=problem.costs))
        calibration = assessment.found.calibration
        predictions, prior = calibrated_predictions(problem, scored, calibration)
        imitated = target, posterior.blend, row_by_row, predictions, calibration, typical
        (novelty, levels), (scorers, imitation) = problem.workspace.together(
            partial(_novelty, posterior),
            partial(stage("model")(distil), *imitated),
        )
        answers = Answers(*predictions, levels)
        judgement = judge(posterior, samples, alternatives, assessment, answers, typical)
        model = Model(
            task=task,
            codebook=target.codebook.for_new_rows(),
            scorers=scorers,
            calibration=imitation,
            prior=prior,
            verdict=judgement.verdict,
            reading=target.table.settings.for_new_rows(),
            novelty=novelty,
            cutoffs=assessment.found.cutoffs,
            threshold=judgement.threshold,
            scripts=scripts_read(posterior),
        )
    with stage("screening"):
        sources, target = _sources(posterior), _ranked(target, predictions.values)
    with stage("model"):
        model = surveyed(model, target)
    answers, held_out = answers.where(slice(target.n_own_rows)), assessment.held_out
    return Outcome(posterior, sources, target, answers, held_out, judgement, model)


def _joined(whole: Outcome, parts: Mapping[str, Outcome]) -> Outcome:
    """Return the `whole` outcome, with each batch's answers taken from that batch's own fit."""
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


def _checked(
    whole: Outcome, parts: Mapping[str, Outcome], check: Labels, draw: Draw | None
) -> Outcome:
    """Return the joined outcome, with its answers, model and verdict updated by the check."""
    problem, task, joined = whole.problem, whole.problem.task, _joined(whole, parts)
    found = apply_check(
        joined.model,
        joined.answers,
        check,
        draw,
        groups=problem.target_groups,
        batches=joined.batches,
        source_targets=problem.crossings[0].source.labels.targets,
        labelled=np.intersect1d(problem.target.labels.rows, problem.target.own_rows),
        precision=problem.settings.precision,
        rare=whole.judgement.rare,
    )

    def updated(part: Outcome, model: Model, finding: Finding | None) -> Outcome:
        """Return the part after the check. The model's profile of confidences is recomputed."""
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


def _drawn(outcome: Outcome) -> Draw | None:
    """Return the random order of rows to check, favouring rows predicted as a rare class."""
    problem, rare, values = outcome.problem, outcome.judgement.rare, outcome.answers.values
    if not problem.draw:
        return None
    is_rare = (
        np.zeros(len(values), bool) if rare is None else decided(values, problem.costs) == rare
    )
    return problem.draw(is_rare)


def transfer(problem: Problem) -> Outcome:
    """Return the predictions, the verdict and the model for a problem.

    Each batch of the target is solved on its own. All rows are also solved together, which gives
    the model for batches that have not been seen.
    """
    problem.refuse_if_unfit()
    whole = _transfer_whole(problem)
    parts = {batch.name: _transfer_whole(problem.within(batch)) for batch in problem.batches}
    outcome = _joined(whole, parts)
    draw = _drawn(outcome)
    if problem.check and len(problem.check.rows):
        checked = _checked(whole, parts, problem.check, draw)
        outcome = replace(checked, unchecked=outcome.answers)
    with problem.workspace.stage("calibration"):
        worth_labelling = next_rows(whole.posterior, outcome.answers, draw)
    return replace(outcome, draw=draw, next_rows=worth_labelling)
