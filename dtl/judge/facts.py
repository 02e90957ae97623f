"""The summary's `evidence`: the figures behind a verdict."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np

from dtl.bridges.link import Link
from dtl.columns.account import column_account, feature_importance
from dtl.constants import SIGNIFICANCE, STRICT
from dtl.evidence import Origin
from dtl.hypotheses.hypothesis import Hypothesis
from dtl.judge.estimate import Alternatives, Assessment
from dtl.judge.verdict import Case
from dtl.numerics.arrays import FloatArray
from dtl.numerics.kernels import correlation
from dtl.posterior.posterior import Posterior
from dtl.tasks.estimate import Estimate
from dtl.tasks.task import Task


def in_measure(task: Task, error: Estimate) -> dict[str, float]:
    low, high = sorted(map(task.in_measure, error[1:]))
    return {"value": task.in_measure(error.value), "low": low, "high": high}


def _held_out_quality(posterior: Posterior, scores: FloatArray) -> float:
    """Return the task's measure on the known rows, once these scores are calibrated on them."""
    task, truth = posterior.problem.task, posterior.known.truth
    return task.quality(
        task.calibrate(scores, truth, scores, posterior.regression.mean)(scores), truth
    )


def _added(posterior: Posterior, links: Sequence[Link], whole: float | None) -> float | None:
    """Return how much worse the held-out quality is without these links' hypotheses.

    `whole` is the quality with them. The result is None if they have no hypothesis, or if nothing
    would be left to predict from.
    """
    kept = np.array([not any(map(each.links.get, links)) for each in posterior.hypotheses], bool)
    if whole is None or kept.all() or not (kept.any() or posterior.regression.labelled.any()):
        return None
    task, without = posterior.problem.task, posterior.regression.only(kept).held_out()
    sign = float(np.sign(task.in_measure(0) - task.in_measure(1)))
    return sign * (whole - _held_out_quality(posterior, without))


def _test_facts(link: Link) -> dict[str, Any]:
    test = link.test
    outcome = {"passed": test.passed, "refuted": test.refuted, "objection": test.objection}
    return outcome | {"p_value": test.p_value, **test.facts}


def _bridges(posterior: Posterior, quality: float | None) -> list[dict[str, Any]]:
    found = []
    for (source, bridge), same in groupby(posterior.links, lambda k: (k.crossing.name, k.bridge)):
        first = (links := list(same))[0]
        names = {"name": bridge, "source": source if first.has_source else None}
        worth = {"weight": posterior.weight_of(links), "added": _added(posterior, links, quality)}
        found.append(names | _test_facts(first) | worth)
    return found


def _sources(posterior: Posterior, quality: float | None) -> list[dict[str, Any]]:
    found = []
    for crossing in posterior.problem.crossings:
        own = [k for k in posterior.links if k.crossing.name == crossing.name and k.has_source]
        found.append(
            {
                "name": crossing.name,
                "rows": len(crossing.source.labels.rows),
                "weight": posterior.weight_of(own),
                "added": _added(posterior, own, quality),
                "bridges": sorted({each.bridge for each in own if each.test.passed}),
            }
        )
    return found


def _dictionary(posterior: Posterior) -> dict[str, int] | None:
    """Return the size of the first source's dictionary that has one, and how much of it is used."""
    for crossing in posterior.problem.crossings:
        if crossing.dictionary:
            used = (k.entries_used for k in posterior.links if k.crossing.name == crossing.name)
            n_entries = len(crossing.dictionary.entries)
            return {"entries": n_entries, "used": min(max(used, default=0), n_entries)}
    return None


def _columns(posterior: Posterior) -> list[dict[str, Any]]:
    """Return each source's account of its columns, by the column link with the most weight."""
    entries = []
    for crossing in posterior.problem.crossings:
        own = [k for k in posterior.links if k.crossing.name == crossing.name and k.columns]
        link = max(own, key=lambda each: posterior.weight_of([each]), default=None)
        linked = link.columns if link else None
        rescaled = link.view.rescaled if link and link.view else None
        if rescaled is None:
            rescaled = np.zeros(len(linked.links.source) if linked else 0, bool)
        if len(crossing.source.codebook.owners) + len(crossing.target.codebook.owners):
            importance = feature_importance(crossing.source)
            entries += column_account(crossing, linked, rescaled, importance)
    return entries


def _deciding_link(posterior: Posterior, pairs_refuted: bool) -> dict[str, Any]:
    """Return the test of the user's pairs if they were used or refuted, else the leading link's."""
    given = [
        k for k in posterior.links if k.given and (pairs_refuted or k in posterior.sources.fits)
    ]
    link = max(
        given, key=lambda k: (posterior.weight_of([k]), k.test.passed), default=posterior.leading
    )
    return {"alpha": SIGNIFICANCE, "test": link.bridge} | _test_facts(link)


def _constant_quality(task: Task, truth: FloatArray) -> float:
    return task.quality(np.broadcast_to(truth.mean(axis=0, dtype=np.float64), truth.shape), truth)


def hypothesis_names(hypothesis: Hypothesis) -> dict[str, Any]:
    """Return the name, detail and sources that identify a hypothesis in the summary."""
    sources = sorted({link.crossing.name for link in hypothesis.links if link.has_source})
    candidate = hypothesis.candidate
    return {"name": candidate.family, "detail": candidate.detail, "sources": sources}


def _of_known_rows(
    posterior: Posterior, held_out: FloatArray, without_sources: FloatArray | None
) -> dict[str, Any]:
    """Return the summary's `evidence.held_out` and `evidence.candidates`."""
    task, known, regression = posterior.problem.task, posterior.known, posterior.regression
    if not len(truth := known.truth):
        return {"held_out": None, "candidates": []}
    weights = posterior.update.weights / (posterior.update.weights.sum() or 1)
    candidates = [
        {
            **hypothesis_names(each),
            "weight": float(weight),
            "correlation": correlation(scores, truth),
            task.keys.held_out: _held_out_quality(posterior, regression.mean + scores),
        }
        for each, weight, scores in zip(
            posterior.hypotheses, weights, regression.scores, strict=True
        )
    ]
    own = regression.labelled
    rows = {
        "rows": len(truth),
        "groups": len(known.leaders),
        "with_true_label": int(known.certain.sum()),
        "selected": int((known.origins == Origin.SELECTED).sum()),
        task.keys.held_out: task.quality(held_out, truth),
        task.keys.constant: _constant_quality(task, truth),
        "target_only": None
        if without_sources is None
        else task.quality(without_sources[own], truth[own]),
    }
    return {"held_out": rows, "candidates": candidates}


def _alternatives(
    posterior: Posterior, assessment: Assessment, alternatives: Alternatives
) -> list[dict[str, Any]]:
    """Return a summary of the predictions under each plausible link, the likeliest link first."""
    task, (calibration, cutoffs, *_) = posterior.problem.task, assessment.found
    found, answers, likeliest = [], calibration(alternatives.mean), None
    chances = alternatives.by_link()
    for link in sorted(filter(None, chances), key=lambda each: -posterior.weight_of([each])):
        predicted = calibration(np.tensordot(chances[link], alternatives.scores, 1))
        names = {"bridge": link.bridge, "source": link.crossing.name, "variant": link.variant}
        distance = task.disagreement(answers, predicted, cutoffs)
        worth = {"weight": posterior.weight_of([link]), "disagreement": distance}
        likeliest = predicted if likeliest is None else likeliest
        worth["from_likeliest"] = task.disagreement(likeliest, predicted, cutoffs)
        found.append(names | worth | task.findings(predicted))
    return found


def _shift_overruled(posterior: Posterior) -> str | None:
    """Return the setting `shift`, if the known rows significantly prefer a view that it rules out.

    The weights need not show that, as the offset and the residual can make up for a wrong view.
    """
    regression, rows = posterior.regression, posterior.known.origins != Origin.SELECTED
    errors: dict[Link, FloatArray] = {}
    for link in (k for k in posterior.sources.fits if k.view and k.columns and rows.sum() > 2):
        own = regression.probabilities * [h.links == {link: 1.0} for h in posterior.hypotheses]
        scores = np.tensordot(own / (own.sum() or 1), regression.scores[:, rows], 1)
        errors[link] = np.square(scores - regression.truth[rows]).sum(axis=1)
    ruled_out = [k for k in errors if k.view and k.view.against_shift]
    for link in ruled_out:
        allowed = [errors[k] for k in errors if k.columns is link.columns and k not in ruled_out]
        gains = min(allowed, key=np.sum) - errors[link]
        if gains.mean() > STRICT * gains.std(ddof=1) / np.sqrt(len(gains)):
            return link.crossing.source.table.settings.shift
    return None


def facts_of(
    posterior: Posterior,
    held_out_scores: FloatArray,
    assessment: Assessment,
    alternatives: Alternatives,
    case: Case,
) -> dict[str, Any]:
    """Return the entries of the summary's `evidence` that describe the links and the known rows."""
    task, check = posterior.problem.task, posterior.sources.check
    quality = _held_out_quality(posterior, held_out_scores) if len(held_out_scores) else None
    return {
        "link": _deciding_link(posterior, case.pairs_refuted),
        task.keys.source: task.quality(check.predicted, check.truth),
        task.keys.source_constant: _constant_quality(task, check.evidence.targets),
        **_of_known_rows(posterior, assessment.held_out, case.without_sources),
        "bridges": _bridges(posterior, quality),
        "sources": _sources(posterior, quality),
        "alternatives": _alternatives(posterior, assessment, alternatives),
        "columns": _columns(posterior),
        "dictionary": _dictionary(posterior),
        "retention": posterior.retention,
        "reach": assessment.found.reach if posterior.known.weights.any() else None,
        "labels_overrule": assessment.overruled,
        "shift_overruled": _shift_overruled(posterior),
        **assessment.found.facts,
    }
