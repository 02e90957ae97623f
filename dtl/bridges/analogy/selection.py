"""Which features of each domain are matched."""

from collections.abc import Mapping, Sequence

import numpy as np

from dtl.bridges.analogy.profiles import Columns, word_energy
from dtl.bridges.analogy.sorting.match import check_size
from dtl.domain import View
from dtl.errors import InputError
from dtl.numerics.arrays import FloatArray, IntArray, dense, squared_norms
from dtl.screening.hsic import MIN_ROWS
from dtl.screening.ranking import Ranking, screen
from dtl.store.records import Block

DEFAULT_WIDTH = 1000
LABELS_A_FEATURE = 5  # with fewer, the target's HSIC ranking is mostly noise
MOST_COMPARED = 10_000  # columns of a table that get a label-free score
MANY_WORDS, MOST_EXTENDED = 200, 3000


def _moments(view: View) -> tuple[FloatArray, FloatArray]:
    """Return the mean and deviation of each encoded feature. The codebook has none for text."""
    codebook, X = view.side.codebook, view.sample.features
    if codebook.text is None:
        return codebook.mean, codebook.deviation
    mean = X.mean(axis=0, dtype=np.float64)
    return mean, np.sqrt(((X * X).mean(axis=0, dtype=np.float64) - mean**2).clip(0))


def _varying(view: View, words: bool) -> IntArray:
    codebook = view.side.codebook
    mean, deviation = (codebook.mean, codebook.deviation) if words else _moments(view)
    return np.flatnonzero(deviation > 1e-12 * np.abs(mean))


def _dependence(Z: FloatArray) -> Block:
    """Sum each standardised column's squared correlations with the others."""
    Z = Z / np.maximum(np.sqrt(squared_norms(Z.T)), 1e-12)
    wide = Z.shape[1] > len(Z)
    return {"scores": (((Z @ Z.T) @ Z * Z).sum(axis=0) if wide else squared_norms(Z.T @ Z)) - 1}


def _label_free(view: View, varying: IntArray, words: bool) -> Ranking:
    if words:
        scores = word_energy(view.workspace, view.side, view.seed)[varying]
    else:
        commonest = np.argsort(-view.side.codebook.frequency[varying], kind="stable")
        varying = np.sort(varying[commonest[:MOST_COMPARED]])
        X, deviation = dense(view.sample.features[:, varying]), _moments(view)[1][varying]
        Z = ((X - X.mean(axis=0, dtype=np.float64)) / deviation).astype(np.float32)
        scores = view.workspace.map(_dependence, [Z])[0]["scores"]
    order = np.argsort(-scores.astype(np.float32), kind="stable")
    return Ranking(varying[order], scores[order], np.full(len(order), -1))


def _only(ranked: Ranking, features: IntArray) -> Ranking:
    kept = np.isin(ranked.features, features)
    return Ranking(ranked.features[kept], ranked.scores[kept], ranked.classes[kept])


def _by_hsic(view: View, varying: IntArray, labels: IntArray, n_classes: int) -> Ranking:
    return _only(screen(view.workspace, view.side, labels, n_classes, None), varying)


def _named(view: View, names: Sequence[str], varying: IntArray) -> IntArray:
    if not names:
        return varying[:0]
    positions = dict(zip(view.side.codebook.names[varying], varying, strict=True))
    found = [positions.get(name, positions.get(name.casefold())) for name in names]
    for name, position in zip(names, found, strict=True):
        if position is None:
            raise InputError(
                f"analogy.known names {name!r}, but the {view.side.name} has no such feature, or "
                f"it is constant. Features are named like {next(iter(positions))!r}."
            )
        if found.count(position) > 1:
            raise InputError(f"analogy.known gives the feature {name!r} two counterparts.")
    return np.array(found)


def _width(view: View, n_varying: int, n_known: int) -> int:
    asked, name = view.side.settings.features, view.side.name
    check_size(min(n_varying, DEFAULT_WIDTH), f"the {name}, not counting constant ones,")
    width = max(min(asked or DEFAULT_WIDTH, n_varying), n_known)
    check_size(width, f"the {name}, under features={asked},")
    return width


def choose_features(
    views: Sequence[View], labels: Sequence[IntArray], n_classes: int, known: Mapping[str, str]
) -> list[Columns]:
    """Screen both domains, and note the result in each view. The `known` features come first.

    Where features must be dropped from a target with few labels, both domains use the same
    label-free score, because two different scores would keep different features.
    """
    words = all(view.side.codebook.like_counts or view.side.codebook.sparse for view in views)
    varying = [_varying(view, words) for view in views]
    widths = [_width(view, len(own), len(known)) for view, own in zip(views, varying, strict=True)]
    n_labels = [np.count_nonzero(own >= 0) for own in labels]
    by_labels = widths[1] == len(varying[1]) or n_labels[1] >= LABELS_A_FEATURE * widths[1]
    chosen = []
    for side, names in enumerate((list(known), list(known.values()))):
        view, width = views[side], widths[side]
        first = _named(view, names, varying[side])
        with view.workspace.stage("screening"):
            if by_labels and n_labels[side] >= MIN_ROWS:
                ranked = _by_hsic(view, varying[side], labels[side], n_classes)
            else:
                ranked = _label_free(view, varying[side], words)
        extra = min(3 * width, MOST_EXTENDED) if words and min(widths) >= MANY_WORDS else 0
        features = np.r_[first, ranked.features[~np.isin(ranked.features, first)]][: width + extra]
        view.screened = _only(ranked, features[:width])
        mean, deviation = (None, None) if words else (each[features] for each in _moments(view))
        chosen.append(Columns(features, width, mean, deviation))
    return chosen
