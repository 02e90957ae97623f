"""The summary's `evidence`: the figures behind a verdict."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np

from dtl.bridges.carried import CarriedLink
from dtl.bridges.link import Link
from dtl.bridges.own_labels import OwnLabels
from dtl.bridges.trial import Trial
from dtl.columns.account import column_account, feature_importance
from dtl.columns.linking import link_columns
from dtl.constants import SIGNIFICANCE
from dtl.learners.candidates import Blend
from dtl.numerics.arrays import FloatArray
from dtl.numerics.kernels import correlation
from dtl.spaces.space import Space
from dtl.tasks.estimate import Estimate
from dtl.tasks.task import Task
from dtl.validation.judge.assessment import Assessment


def in_measure(task: Task, error: Estimate) -> dict[str, float]:
    low, high = sorted(map(task.in_measure, error[1:]))
    return {"value": task.in_measure(error.value), "low": low, "high": high}


def _held_out_quality(trial: Trial, scores: FloatArray) -> float:
    task, truth = trial.problem.task, trial.evidence.truth
    calibration = task.calibrate(scores, truth, scores, trial.source_check.truth.mean(axis=0))
    return task.quality(calibration(scores), truth)


def _added(trial: Trial, links: Sequence[Link]) -> float | None:
    """Return by how much the held-out quality is worse without them, if anything else is left."""
    candidates, task = trial.blend.candidates, trial.problem.task
    others = [c for c in candidates if not any(trial.rests_on[c].get(link) for link in links)]
    if not len(trial.evidence.checked) or not 0 < len(others) < len(candidates):
        return None
    blends = trial.blend, Blend.of(others, trial.evidence)
    whole, without = (_held_out_quality(trial, each.held_out) for each in blends)
    return float(np.sign(task.in_measure(0) - task.in_measure(1))) * (whole - without)


def _bridges(trial: Trial) -> list[dict[str, Any]]:
    found = []
    for (source, bridge), same in groupby(trial.links, lambda k: (k.crossing.name, k.bridge)):
        test = (links := list(same))[0].test
        facts = {"name": bridge, "source": None if isinstance(links[0], OwnLabels) else source}
        figures = {"passed": test.passed, "p_value": test.p_value, **test.facts}
        found.append(
            facts | figures | {"weight": trial.weight_of(links), "added": _added(trial, links)}
        )
    return found


def _sources(trial: Trial) -> list[dict[str, Any]]:
    found = []
    for crossing in trial.problem.crossings:
        own = [
            k
            for k in trial.links
            if k.crossing.name == crossing.name and not isinstance(k, OwnLabels)
        ]
        found.append(
            {
                "name": crossing.name,
                "rows": len(crossing.source.labels.rows),
                "weight": trial.weight_of(own),
                "added": _added(trial, own),
                "bridges": sorted({each.bridge for each in own if each.test.passed}),
            }
        )
    return found


def _dictionary(trial: Trial) -> dict[str, int] | None:
    sizes = {c.name: len(c.dictionary.entries) for c in trial.problem.crossings if c.dictionary}
    if not sizes:
        return None
    name, n_entries = next(iter(sizes.items()))
    used = max((each.entries_used for each in trial.links if each.crossing.name == name), default=0)
    return {"entries": n_entries, "used": min(used, n_entries)}


def _columns(trial: Trial) -> list[dict[str, Any]]:
    """Return each source's account of the columns, as its weightiest link has read them."""
    entries = []
    for crossing in trial.problem.crossings:
        own = [k for k in trial.links if (k.crossing.name, k.bridge) == (crossing.name, "columns")]
        link = max(own, key=lambda each: trial.weight_of([each]), default=None)
        linked, rescaled = None, np.zeros(0, bool)
        if isinstance(link, CarriedLink) and isinstance(link.lesson.space, Space):
            linked = link_columns(link.crossing)
            rescaled = ~np.isclose(link.view.weights, link.lesson.space.weights)
        if len(crossing.source.codebook.owners) + len(crossing.target.codebook.owners):
            importance = feature_importance(crossing.source)
            entries += column_account(crossing, linked, rescaled, importance)
    return entries


def _deciding_link(trial: Trial, refuted: bool) -> dict[str, Any]:
    """Pairs if they were tried or have failed, and else the link that counts for most."""
    given = [each for each in trial.links if each.given and (refuted or each in trial.learnt)]
    link = max(given, key=lambda each: trial.weight_of([each]), default=trial.leading)
    return {
        "alpha": SIGNIFICANCE,
        "test": link.bridge,
        "p_value": link.test.p_value,
    } | link.test.facts


def _constant_quality(task: Task, truth: FloatArray) -> float:
    return task.quality(np.broadcast_to(truth.mean(axis=0, dtype=np.float64), truth.shape), truth)


def _of_held_out(trial: Trial, held_out: FloatArray) -> dict[str, Any]:
    task, evidence, own = trial.problem.task, trial.evidence, trial.baseline
    if not len(truth := evidence.truth):
        return {"held_out": None, "candidates": []}
    weights = dict.fromkeys(trial.rests_on, 0.0) | dict(trial.blend.members)
    candidates = [
        {
            "name": each.family,
            "detail": each.detail,
            "weight": weight,
            "correlation": correlation(each.held_out, truth),
            task.keys.held_out: _held_out_quality(trial, each.held_out),
        }
        for each, weight in weights.items()
    ]
    rows = {
        "rows": len(truth),
        "groups": len(evidence.leaders),
        "with_true_label": int(evidence.certain.sum()),
        task.keys.held_out: task.quality(held_out, truth),
        task.keys.constant: _constant_quality(task, truth),
        "target_only": own and _held_out_quality(trial, own.held_out),
    }
    return {"held_out": rows, "candidates": candidates}


def facts_of(trial: Trial, assessment: Assessment, refuted: bool) -> dict[str, Any]:
    task, check = trial.problem.task, trial.source_check
    return {
        "link": _deciding_link(trial, refuted),
        task.keys.source: task.quality(check.predicted, check.truth),
        task.keys.source_constant: _constant_quality(task, check.evidence.targets),
        **_of_held_out(trial, assessment.held_out),
        "bridges": _bridges(trial),
        "sources": _sources(trial),
        "columns": _columns(trial),
        "dictionary": _dictionary(trial),
        "retention": trial.retention,
        "reach": assessment.found.reach if trial.evidence.weights.any() else None,
        **assessment.found.facts,
    }
