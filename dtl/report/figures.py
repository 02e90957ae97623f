"""What the report shows beyond the summary: small plain data, from bounded samples."""

from typing import Any

import numpy as np
import scipy.linalg
from scipy.cluster.hierarchy import leaves_list, linkage

from dtl.bridges.analogy.matching import Analogy
from dtl.bridges.bridge import Outcome
from dtl.domain import View
from dtl.learners.maths.fits import kernel_matrix, scaled_sharpness
from dtl.numerics.arrays import FloatArray, IntArray
from dtl.numerics.sampling import sample
from dtl.problem import Evidence
from dtl.spaces.table import StoredTable, rows_by_block
from dtl.tasks.calibration import calibrate

Exhibit = dict[str, Any]

DRAWN_ROWS, DRAWN_PAIRS, LISTED_IDS, LISTED_FEATURES = 600, 60, 10, 15
SUREST, LEAST_SURE, MOST_ORDERED = 12, 4, 60
CURVE_ROWS, CURVE_FOLDS, CURVE_PENALTY, FEWEST_FITTED = 1280, 5, 0.5, 4
DAMPING = 0.5  # at 1 a row is its classes' weighted mean, which crowds the middle
BINS = np.linspace(0, 1, 21)


def _plain(values: FloatArray) -> list[Any]:
    return np.asarray(values, np.float64).round(4).tolist()


def _alike_adjacent(rows: FloatArray) -> IntArray:
    """Return an order in which similar rows are neighbours."""
    if not 3 < len(rows) <= MOST_ORDERED:
        return np.arange(len(rows))
    return leaves_list(linkage(rows, "average", optimal_ordering=True))


def _ids(side: StoredTable, rows: IntArray) -> list[str]:
    """Read only the blocks that hold the first few rows."""
    distinct, order = np.unique(rows[:LISTED_IDS], return_inverse=True)
    if not len(distinct) or "ids" not in side.blocks[0]:
        return [str(row) for row in distinct[order]]
    parts = zip(*rows_by_block(side.blocks, distinct), strict=True)
    return np.concatenate([block["ids"][within] for block, within in parts])[order].tolist()


def _held_out(outcome: Outcome, evidence: Evidence) -> FloatArray:
    scores, estimate = outcome.trial.blend.held_out, outcome.grounds["estimated_accuracy"]
    prior, confidence = outcome.problem.source_prior, estimate["value"] if estimate else 0
    return calibrate(scores, evidence.truth, scores, prior, confidence)(scores)


def _held_out_pairs(outcome: Outcome) -> tuple[FloatArray, FloatArray]:
    """Return some pairs' probabilities: by the source row, and by the target row when held out."""
    problem, evidence = outcome.problem, outcome.trial.evidence
    if problem.links is None or evidence is None or outcome.trial.analogy:
        return outcome.probabilities[:0], outcome.probabilities[:0]
    unlabelled = np.flatnonzero(problem.target.labels[evidence.checked_rows] < 0)
    some = sample(unlabelled, DRAWN_PAIRS, outcome.target.seed)
    return evidence.truth[some], _held_out(outcome, evidence)[some]


def _picture(outcome: Outcome) -> Exhibit:
    """Class probabilities are the one space that both domains have, whatever the method.

    The classes stand on a circle, and pull each row by the square root of its probability. Two
    classes span only a line, so each domain is then spread at random over a band of its own.
    """
    n_classes, seed = outcome.problem.n_classes, outcome.target.seed
    rng, (source, labels) = np.random.default_rng(seed), outcome.trial.source_check
    confusion = labels.T @ source / np.maximum(labels.sum(axis=0), 1)[:, None]
    places = np.argsort(_alike_adjacent(np.sqrt(confusion + confusion.T)))
    angles = 2 * np.pi * places / n_classes - (np.pi / 2 if n_classes == 2 else 0)
    anchors = np.c_[np.sin(angles), np.cos(angles)]

    def placed(probabilities: FloatArray, classes: IntArray, band: int) -> list[Any]:
        pulls = np.sqrt(probabilities.clip(0))
        points = pulls @ anchors / np.maximum(pulls.sum(axis=1, keepdims=True) ** DAMPING, 1)
        points /= np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1)
        if n_classes == 2:
            points[:, 1] = band * rng.uniform(0.15, 0.85, len(points))
        return [[x, y, k] for (x, y), k in zip(_plain(points), classes.tolist(), strict=True)]

    some = sample(len(source), DRAWN_ROWS, seed)
    unknown = np.flatnonzero(outcome.supported & (outcome.problem.target.labels < 0))
    target = outcome.probabilities[sample(unknown, DRAWN_ROWS, seed)]
    theirs, own = _held_out_pairs(outcome)
    ends = placed(theirs, theirs.argmax(axis=1), 1), placed(own, own.argmax(axis=1), -1)
    return {
        "anchors": _plain(anchors),
        "source": placed(source[some], labels[some].argmax(axis=1), 1),
        "target": placed(target, target.argmax(axis=1), -1),
        "pairs": [list(pair) for pair in zip(*ends, strict=True)],
    }


def growing_agreement(kernel: FloatArray, truth: FloatArray, sizes: IntArray) -> FloatArray:
    """Return kernel ridge's cross-validated agreement with `truth`, fitted on each number of rows.

    `truth` has shape (n_sets, n_rows, n_classes), and the result (n_sets, len(sizes)). The Cholesky
    factor of the first rows is a corner of the whole one, so one factorisation serves every size.
    """
    folds, hits = np.arange(len(kernel)) % CURVE_FOLDS, np.zeros((len(truth), len(sizes)))
    for fold in range(CURVE_FOLDS):
        fitted, held = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        system = kernel[np.ix_(fitted, fitted)] + CURVE_PENALTY * np.eye(len(fitted))
        root = scipy.linalg.cholesky(system, lower=True)
        reach = scipy.linalg.solve_triangular(root, kernel[np.ix_(fitted, held)], lower=True)
        for own, Y in zip(hits, truth, strict=True):
            mean = Y[fitted].mean(axis=0)
            taught = scipy.linalg.solve_triangular(root, Y[fitted] - mean, lower=True)
            for step, size in enumerate(sizes):
                predicted = (mean + reach[:size].T @ taught[:size]).argmax(axis=1)
                own[step] += np.count_nonzero(predicted == Y[held].argmax(axis=1))
    return hits / len(kernel)


def _curve(target: View, evidence: Evidence) -> Exhibit | None:
    """Screening saw these rows, so the curve uses every feature."""
    rng = np.random.default_rng(target.seed)
    some = rng.permutation(sample(len(evidence.rows), CURVE_ROWS, target.seed))
    most = len(some) * (CURVE_FOLDS - 1) // CURVE_FOLDS
    if most < 2 * FEWEST_FITTED:
        return None
    sizes = np.unique(np.geomspace(max(FEWEST_FITTED, most / 64), most, 9).round().astype(int))
    named = (each for each in target.unscreened if each.name == target.compared.name)
    X = next(named, target.unscreened[0]).apply(target.encoded(evidence.rows[some]))
    truth = evidence.targets[np.stack([some, rng.permutation(some)])]
    given, shuffled = growing_agreement(kernel_matrix(X, scaled_sharpness(X, 1)), truth, sizes)
    return {
        "sizes": sizes.tolist(),
        "given": _plain(given),
        "shuffled": _plain(shuffled),
        "rows": len(evidence.rows),
    }


def _predictions(outcome: Outcome) -> Exhibit:
    problem, best = outcome.problem, outcome.probabilities.argmax(axis=1)
    confidence = outcome.probabilities[np.arange(len(best)), best].clip(0, 1)
    predicted = outcome.supported & (problem.target.labels < 0)
    return {
        "confidence": np.histogram(confidence[predicted], BINS)[0].tolist(),
        "class_rows": np.bincount(best[outcome.supported], minlength=problem.n_classes).tolist(),
        "source_shares": _plain(problem.source_prior),
        "unsupported_ids": _ids(problem.target, np.flatnonzero(~outcome.supported)),
        "next_ids": _ids(problem.target, outcome.next_rows),
    }


def _features(view: View) -> list[Exhibit]:
    if view.screened is None:
        return []
    (features, scores, classes), top = view.screened, slice(LISTED_FEATURES)
    columns = view.side.codebook.names[features[top]], scores[top].tolist(), classes[top].tolist()
    return [{"name": n, "score": s, "class": c} for n, s, c in zip(*columns, strict=True)]


def _analogy(analogy: Analogy) -> Exhibit:
    table, order = analogy.table(), _alike_adjacent(analogy.kernels[0] + analogy.kernels[1])
    return {
        "matches": len(table),
        "surest": table.iloc[:SUREST].to_dict("records"),
        "least_sure": table.iloc[SUREST:].tail(LEAST_SURE).to_dict("records"),
        "confidence": np.histogram(table["confidence"].clip(0, 1), BINS)[0].tolist(),
        **{
            name: float(getattr(analogy, name))
            for name in ("similarity", "alignment", "rival", "p_value")
        },
        "kernels": {
            side: {
                "names": table[f"{side}_feature"].iloc[order].tolist(),
                "values": _plain(kernel[np.ix_(order, order)]),
            }
            for side, kernel in zip(("source", "target"), analogy.kernels, strict=True)
        },
    }


def exhibits(outcome: Outcome) -> Exhibit:
    """Return the page's data as JSON values. It reads stored blocks, so the cluster must be up."""
    trial, views = outcome.trial, {"source": outcome.source, "target": outcome.target}
    with outcome.target.workspace.stage("calibration"):
        return {
            "blend": [
                {"name": each.family, "detail": each.detail, "weight": weight}
                for each, weight in trial.blend.members
            ],
            "null": trial.pair_test and _plain(trial.pair_test.null),
            "picture": _picture(outcome),
            "curve": trial.evidence and _curve(outcome.target, trial.evidence),
            "predictions": _predictions(outcome),
            "features": {name: _features(view) for name, view in views.items()},
            "analogy": trial.analogy and _analogy(trial.analogy),
            "spectra": {
                name: _plain(view.graph.spectrum["values"])
                for name, view in views.items()
                if view.graph
            },
        }
