"""A trial and its scores, as the arrays that the judge takes."""

from dataclasses import replace

import numpy as np

from dtl.bridges.known_rows import learnt_share
from dtl.bridges.own_labels import OwnLabels
from dtl.bridges.trial import Trial
from dtl.evidence import Origin
from dtl.labels import Predictions
from dtl.learners.candidates import Blend
from dtl.numerics.arrays import BoolArray, FloatArray, IntArray
from dtl.numerics.sampling import sample
from dtl.problem import Problem
from dtl.spaces.space import ROW_CHUNK
from dtl.tasks.estimate import Estimate, Reading
from dtl.tasks.task import Calibration, Grounds, calibrated_in_turns
from dtl.validation.judge.assessment import Assessment, Rivals, assess
from dtl.validation.judge.verdict import Case

TYPICAL_ROWS, RIVAL_ROWS = 2500, 500
FEWEST_TYPICAL = 30


def typical_rows(problem: Problem, supported: BoolArray) -> IntArray:
    """Return the rows whose scores are like those of new rows, or failing that, all."""
    own = problem.target.own_rows
    rows = np.setdiff1d(own[supported[own]], problem.known_rows, assume_unique=True)
    return rows if len(rows) >= FEWEST_TYPICAL else own


def _rivals(trial: Trial, scores: FloatArray, typical: IntArray) -> Rivals:
    target = trial.problem.target
    rows = np.intersect1d(typical, target.sample_rows)
    rows = sample(rows if len(rows) else typical, RIVAL_ROWS, target.seed)
    members, weights = zip(*trial.blend.members, strict=True)
    return Rivals(weights, [each.scores(target, rows) for each in members], scores[rows])


def _anchored(trial: Trial) -> float:
    """Beside few known rows, self-training finds the shares in the target's own."""
    firm = learnt_share(trial.evidence.labels)
    fitted = (
        weight * part * (firm if each.left_out else 1)
        for each, weight in trial.blend.members
        for link, part in trial.rests_on[each].items()
        if not link.is_carried
    )
    return min(sum(fitted), 1.0)


def _usual_mix(trial: Trial) -> FloatArray:
    """A sound link from the source can tell the target's mix, even where it gets no weight."""
    target, check = trial.problem.target, trial.source_check
    sound = [own for link, own in trial.learnt.items() if link.test.passed and link.is_carried]
    if not (sound and len(trial.evidence.rows)):
        return check.truth.mean(axis=0)
    rows = sample(target.sample_rows, RIVAL_ROWS, target.seed)
    members = Blend.expected([each for own in sound for each in own.candidates]).members
    scores = np.sum([weight * each.scores(target, rows) for each, weight in members], axis=0)
    return target.task.carried(check, scores, sound[0].retention)(scores).mean(axis=0)


def assessed(trial: Trial, scored: Predictions) -> Assessment:
    """Rows that were taken for their doubt rejoin the typical ones, which are easier without."""
    problem, evidence, (scores, supported) = trial.problem, trial.evidence, scored
    target, task, typical = problem.target, problem.task, typical_rows(problem, supported)
    left = scores[sample(typical, TYPICAL_ROWS, target.seed)]
    doubted = trial.blend.held_out[evidence.origins == Origin.DOUBTED]
    whole = np.vstack(
        [left, doubted[sample(len(doubted), len(doubted) * len(left) // len(typical), 0)]]
    )
    everyone = target.own_rows[supported[target.own_rows] | ~supported.any()]
    grounds = Grounds(
        trial.source_check,
        trial.blend.held_out,
        evidence,
        whole,
        trial.retention * trial.credence,
        _anchored(trial),
        _usual_mix(trial),
        problem.possible,
        problem.given_prior,
        scores[sample(everyone if len(everyone) else typical, 10 * TYPICAL_ROWS, target.seed)],
        has_check=bool(problem.check and len(problem.check.rows)),
    )
    alike = trial.leading.crossing.source.codebook.like_counts and target.codebook.like_counts
    # Carried scores come from a model like the one that labels the pairs, and share its errors.
    alike |= trial.weight_of([each for each in trial.learnt if each.is_carried]) > 1 / 2
    found = assess(task, grounds, _rivals(trial, scores, typical), alike)
    if len(whole) == len(left) or found.basis == "expectation":
        return found
    easy, usual = (task.doubt(found.found.calibration(each)).mean() for each in (left, whole))
    value, variance = found.error
    moved = Reading(value * float(easy / (usual or 1)), variance)
    return found._replace(error=moved.widened((value - moved.value) / 2))


def without_lent_rows(trial: Trial) -> Trial:
    """Weigh the candidates again, on the target's own labels alone."""
    evidence = trial.evidence
    own = np.isin(evidence.origins, [Origin.LABEL, Origin.DOUBTED])
    return trial.weighed_on(replace(evidence, weights=1.0 * own))


def case_of(trial: Trial, assessment: Assessment, error: Estimate) -> Case:
    evidence, source = trial.evidence, trial.source_check
    from_sources = [each for each in trial.links if not isinstance(each, OwnLabels)]
    vouched = {each.crossing.name for each in from_sources if each.given}
    sound = [
        k for k in from_sources if k.test.passed and (k.given or k.crossing.name not in vouched)
    ]
    with_sources, alone = assessment.held_out, None
    if trial.baseline and len(evidence.checked):
        with_sources, alone = (
            calibrated_in_turns(
                trial.problem.task, each.held_out, evidence, evidence.truth.mean(axis=0)
            )
            for each in (trial.blend, trial.baseline)
        )
    return Case(
        trial.weight_of([each for each in from_sources if each.test.passed]) > 0,
        bool(vouched) and not sound,
        source,
        replace(
            evidence, weights=np.where(evidence.origins == Origin.DOUBTED, 1, evidence.weights)
        ),
        assessment.held_out,
        with_sources,
        alone,
        error,
        assessment.constant,
    )


def settled(
    problem: Problem, scored: Predictions, calibration: Calibration
) -> tuple[Predictions, FloatArray]:
    """Labelled rows keep their labels. Returns too what a row gets that no evidence reaches."""
    labels, own = problem.target.labels, problem.target.own_rows
    values, supported = np.empty(scored.values.shape), scored.supported.copy()
    for start in range(0, len(values), ROW_CHUNK):  # a calibration makes several copies
        values[start : start + ROW_CHUNK] = calibration(scored.values[start : start + ROW_CHUNK])
    if (prior := problem.given_prior) is None:
        usual = problem.crossings[0].source_prior * problem.possible
        reached = np.isin(np.arange(len(values)), own) & supported
        prior = values.mean(axis=0, where=reached[:, None]) if reached.any() else usual
        prior = prior if problem.possible.all() else (prior + 1e-9 * problem.possible) / prior.sum()
    values[~supported] = prior
    values[labels.rows], supported[labels.rows] = labels.targets, True
    return Predictions(values, supported), prior
