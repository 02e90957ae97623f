"""What the summary says of the predictions themselves."""

from typing import Any

import numpy as np

from dtl.bridges.trial import Trial
from dtl.labels import Answers
from dtl.tasks.task import Assessment
from dtl.validation.acceptance import Acceptance
from dtl.validation.novelty import NOVEL


def findings(
    trial: Trial, assessment: Assessment, answers: Answers, acceptance: Acceptance | None
) -> dict[str, Any]:
    """With no estimate, the source model's own quality is the most that can be expected."""
    problem, check = trial.problem, trial.source_check
    expected = problem.task.quality(check.predicted, check.truth)
    if assessment.estimate:
        expected = assessment.estimate.value
    found = problem.task.findings(answers.values, expected)
    passed = [each for each in trial.crossed if each.passed and not each.baseline]
    if assessment.estimate is None and passed and all(each.weak for each in passed):
        found["poor"] = True
    found |= {"novel_rows": int((answers.novelty > NOVEL).sum()), "precision": None}
    if acceptance and (asked := problem.settings.precision):
        unlabelled = np.delete(np.arange(len(answers.values)), problem.target.labels.rows)
        found["precision"] = acceptance.facts(answers.where(unlabelled), asked)
    return found
