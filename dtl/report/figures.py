"""What the report shows beyond the summary: small plain data, from bounded samples."""

from typing import Any

import numpy as np

from dtl.domain import Dataset
from dtl.evidence import FOLDS, Evidence
from dtl.judge.facts import hypothesis_names
from dtl.numerics.arrays import FloatArray, IntArray
from dtl.numerics.drawing import alike_adjacent, histogram, plain
from dtl.numerics.kernels import kernel_among
from dtl.numerics.ridge import Ridge, for_speed
from dtl.numerics.sampling import sample
from dtl.report.examples import explained_rows
from dtl.report.number_figures import number_figures
from dtl.report.review import novel_groups, precision_curve, rare_class_curve
from dtl.report.rows import first_ids, predicted_rows
from dtl.report.tag_figures import tag_figures
from dtl.tasks.classes.decision import decided_with_confidence
from dtl.tasks.number.task import Number
from dtl.tasks.tags.task import Tags
from dtl.transfer import Outcome

Figure = dict[str, Any]

DRAWN_ROWS, DRAWN_PAIRS, LISTED_FEATURES = 600, 60, 15
CURVE_ROWS, CURVE_PENALTY, FEWEST_FITTED = 1280, 0.5, 4
DAMPING = 0.5  # at 1 a row is its classes' weighted mean, which crowds the middle


def _held_out_pairs(outcome: Outcome) -> tuple[FloatArray, FloatArray]:
    """Return two sets of class probabilities for a sample of pairs, each (pairs, classes).

    The first comes from each pair's source row, and the second from its target row, held out.
    """
    target, evidence = outcome.problem.target, outcome.posterior.known
    paired = np.flatnonzero(~np.isin(evidence.checked_rows, target.labels.rows))
    some = sample(paired, DRAWN_PAIRS, target.seed)
    return evidence.truth[some], outcome.held_out[some]


def _picture(outcome: Outcome) -> Figure:
    """Return 2-D points for the classes, and for samples of both tables' rows and of the pairs.

    Rows are placed by their class probabilities, the one space that both domains share under every
    method. The classes stand on a circle, and each pulls a row by the square root of its
    probability. Two classes span only a line, so each domain is then spread at random over a band
    of its own.
    """
    n_classes, seed = len(outcome.problem.task.names), outcome.problem.target.seed
    rng, check = np.random.default_rng(seed), outcome.posterior.sources.check
    source, labels = check.predicted, check.truth
    confusion = labels.T @ source / np.maximum(labels.sum(axis=0), 1)[:, None]
    places = np.argsort(alike_adjacent(np.sqrt(confusion + confusion.T)))
    angles = 2 * np.pi * places / n_classes - (np.pi / 2 if n_classes == 2 else 0)
    anchors = np.c_[np.sin(angles), np.cos(angles)]

    def placed(probabilities: FloatArray, classes: IntArray, band: int) -> list[Any]:
        pulls = np.sqrt(probabilities.clip(0))
        points = pulls @ anchors / np.maximum(pulls.sum(axis=1, keepdims=True) ** DAMPING, 1)
        points /= np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1)
        if n_classes == 2:
            points[:, 1] = band * rng.uniform(0.15, 0.85, len(points))
        return [[x, y, k] for (x, y), k in zip(plain(points), classes.tolist(), strict=True)]

    some = sample(len(source), DRAWN_ROWS, seed)
    target = outcome.answers.values[sample(predicted_rows(outcome), DRAWN_ROWS, seed)]
    theirs, own = _held_out_pairs(outcome)
    ends = placed(theirs, theirs.argmax(axis=1), 1), placed(own, own.argmax(axis=1), -1)
    return {
        "anchors": plain(anchors),
        "source": placed(source[some], labels[some].argmax(axis=1), 1),
        "target": placed(target, target.argmax(axis=1), -1),
        "pairs": [list(pair) for pair in zip(*ends, strict=True)],
    }


def growing_agreement(kernel: FloatArray, truth: FloatArray, sizes: IntArray) -> FloatArray:
    """Return kernel ridge's cross-validated agreement with `truth`, fitted on each number of rows.

    `truth` has shape (n_sets, n_rows, n_classes), and the result (n_sets, len(sizes)).
    """
    folds, hits = np.arange(len(kernel)) % FOLDS, np.zeros((len(truth), len(sizes)))
    for fold in range(FOLDS):
        fitted, held = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        ridge = Ridge(kernel[np.ix_(fitted, fitted)], CURVE_PENALTY)
        reach = ridge.whitened(kernel[np.ix_(fitted, held)])
        for own, Y in zip(hits, truth, strict=True):
            mean = Y[fitted].mean(axis=0)
            taught = ridge.whitened(Y[fitted] - mean)
            for step, size in enumerate(sizes):
                predicted = (mean + reach[:size].T @ taught[:size]).argmax(axis=1)
                own[step] += np.count_nonzero(predicted == Y[held].argmax(axis=1))
    return hits / len(kernel)


def _curve(target: Dataset, evidence: Evidence) -> Figure | None:
    """Return a learning curve for true and for shuffled evidence, or None if there is too little.

    It uses every feature, because screening has seen these rows and would flatter the curve.
    """
    rng = np.random.default_rng(target.seed)
    some = rng.permutation(sample(len(evidence.rows), CURVE_ROWS, target.seed))
    most = len(some) * (FOLDS - 1) // FOLDS
    if most < 2 * FEWEST_FITTED:
        return None
    sizes = np.unique(np.geomspace(max(FEWEST_FITTED, most / 64), most, 9).round().astype(int))
    named = (each for each in target.unscreened if each.name == target.space.name)
    X = next(named, target.unscreened[0]).apply(target.encoded(evidence.rows[some]))
    truth = evidence.targets[np.stack([some, rng.permutation(some)])]
    given, shuffled = growing_agreement(for_speed(kernel_among(X)), truth, sizes)
    return {
        "sizes": sizes.tolist(),
        "given": plain(given),
        "shuffled": plain(shuffled),
        "rows": len(evidence.rows),
    }


def _predictions(outcome: Outcome) -> Figure:
    """Return a histogram of the confidences, the rows of each class, and the source's shares."""
    values, supported, _ = outcome.answers
    labels, confidence = decided_with_confidence(values, outcome.model.cutoffs)
    best = labels[supported]
    return {
        "confidence": histogram(confidence[predicted_rows(outcome)]),
        "class_rows": np.bincount(best, minlength=values.shape[1]).tolist(),
        "source_shares": plain(outcome.posterior.sources.check.truth.mean(axis=0)),
    }


def _of_task(outcome: Outcome) -> Figure:
    """Return the figures that only this kind of label has."""
    task, evidence = outcome.problem.task, outcome.posterior.known
    if isinstance(task, Number):
        return {"number": number_figures(outcome, task), "curve": None, "precision": None}
    if isinstance(task, Tags):
        return {"tags": tag_figures(outcome, task), "curve": None, "precision": None}
    return {
        "picture": _picture(outcome),
        "curve": _curve(outcome.target, evidence),
        "predictions": _predictions(outcome),
        "precision": precision_curve(outcome),
        "rare_curve": rare_class_curve(outcome),
    }


def _features(domain: Dataset) -> list[Figure]:
    """Return the `name`, screening `score` and `class` of a domain's strongest features."""
    if domain.ranking is None:
        return []
    features, scores, classes = domain.ranking.only(domain.ranking.features[:LISTED_FEATURES])
    columns = domain.codebook.names[features], scores.tolist(), classes.tolist()
    return [{"name": n, "score": s, "class": c} for n, s, c in zip(*columns, strict=True)]


def figures(outcome: Outcome) -> Figure:
    """Return the page's data as JSON values. It reads stored blocks, so the cluster must be up."""
    posterior, target = outcome.posterior, outcome.target
    leading = posterior.leading.crossing.source.table.name
    domains = {
        "source": next(d for d in outcome.sources if d.table.name == leading),
        "target": target,
    }
    # A failed link is drawn only if none has passed. Where several links have a figure of the same
    # name, the one with the most weight comes last, and so replaces the others.
    any_passed = any(each.test.passed for each in posterior.links)
    shown = (k for k in posterior.links if k.given or posterior.weight_of([k]) or not any_passed)
    links = sorted(shown, key=lambda each: posterior.weight_of([each]))
    weights = posterior.update.weights / (posterior.update.weights.sum() or 1)
    with target.workspace.stage("calibration"):
        return {
            "blend": [
                hypothesis_names(each) | {"weight": weight}
                for each, weight in zip(posterior.hypotheses, weights.tolist(), strict=True)
                if weight
            ],
            **_of_task(outcome),
            "unsupported_ids": first_ids(target, np.flatnonzero(~outcome.answers.supported)),
            "next_ids": first_ids(target, outcome.next_rows.rows),
            "novelty": novel_groups(outcome),
            "pointers": list(outcome.problem.task.pointers),
            "features": {name: _features(domain) for name, domain in domains.items()},
            "bridges": {k: v for link in links for k, v in link.figures.items()},
            "explained": explained_rows(outcome),
            "spectra": {
                name: plain(domain.graph.spectrum["values"])
                for name, domain in domains.items()
                if domain.chosen
            },
        }
