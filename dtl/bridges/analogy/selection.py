"""Which features of each domain are matched."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dtl.bridges.analogy.profiles import Chosen, word_energy
from dtl.columns.names import Finder, linked
from dtl.domain import Dataset
from dtl.errors import InputError
from dtl.labels import Labels
from dtl.numerics.arrays import FloatArray, IntArray, dense, squared_norms
from dtl.problem import Crossing
from dtl.screening.hsic import MIN_ROWS
from dtl.screening.ranking import Ranking
from dtl.sorting.dependence import MIN_FEATURES
from dtl.sorting.match import check_size
from dtl.spaces.codebook import FEATURES

DEFAULT_WIDTH = 1000
LABELS_A_FEATURE = 5  # with fewer, the target's HSIC ranking is mostly noise
MOST_COMPARED = 10_000  # columns of a table that get a label-free score
MANY_WORDS, MOST_EXTENDED = 200, 3000


def _are_words(crossing: Crossing) -> bool:
    codebooks = crossing.source.codebook, crossing.target.codebook
    return all(codebook.like_counts or codebook.sparse for codebook in codebooks)


def _moments(domain: Dataset) -> tuple[FloatArray, FloatArray]:
    """Return the mean and deviation of each encoded feature. The codebook has none for text."""
    codebook, X = domain.codebook, domain.sample[FEATURES]
    if codebook.text is None:
        return codebook.mean, codebook.deviation
    mean = X.mean(axis=0, dtype=np.float64)
    return mean, np.sqrt(((X * X).mean(axis=0, dtype=np.float64) - mean**2).clip(0))


def _varying(domain: Dataset, words: bool) -> IntArray:
    codebook = domain.codebook
    mean, deviation = (codebook.mean, codebook.deviation) if words else _moments(domain)
    return np.flatnonzero(deviation > 1e-12 * np.abs(mean))


def can_match(crossing: Crossing) -> bool:
    """Return whether both tables have enough features to match."""
    domains, words = (crossing.source, crossing.target), _are_words(crossing)
    asked = (each.table.settings.features or DEFAULT_WIDTH for each in domains)
    return min(*asked, *(len(_varying(each, words)) for each in domains)) >= MIN_FEATURES


def _dependence(Z: FloatArray) -> FloatArray:
    """Return the sum of each standardised column's squared correlations with the others."""
    Z = Z / np.maximum(np.sqrt(squared_norms(Z.T)), 1e-12)
    wide = Z.shape[1] > len(Z)
    return (((Z @ Z.T) @ Z * Z).sum(axis=0) if wide else squared_norms(Z.T @ Z)) - 1


def _label_free(domain: Dataset, varying: IntArray, words: bool) -> Ranking:
    """Return the features ranked without labels: words by TF-IDF, columns by dependence."""
    if words:
        scores = word_energy(domain)[varying]
    else:
        commonest = np.argsort(-domain.codebook.frequency[varying], kind="stable")
        varying = np.sort(varying[commonest[:MOST_COMPARED]])
        X, deviation = dense(domain.sample[FEATURES][:, varying]), _moments(domain)[1][varying]
        Z = ((X - X.mean(axis=0, dtype=np.float64)) / deviation).astype(np.float32)
        (scores,) = domain.workspace.map(_dependence, [Z])
    order = np.argsort(-scores.astype(np.float32), kind="stable")
    return Ranking(varying[order], scores[order], np.full(len(order), -1))


def known_links(crossing: Crossing) -> tuple[dict[str, str], int]:
    """Return the features that must be matched, and how many come from a corrected analogy.csv."""
    given, corrected = crossing.settings.analogy.known, crossing.corrected_links
    if not (given or corrected):
        return {}, 0
    domains, known = (crossing.source, crossing.target), dict[str, str]()
    ours, theirs = (Finder(each.codebook) for each in domains)
    for left, right in given.items():
        levels = linked(ours, theirs, left, right) if ours.levels(left) else []
        known |= {ours.names[a]: theirs.names[b] for a, b in levels} or {left: right}
    varying = [set(_varying(each, _are_words(crossing)).tolist()) for each in domains]
    taken, n_given = set(known.values()), len(known)
    for a, b in (pair for entry in corrected for pair in linked(ours, theirs, *entry)):
        free = ours.names[a] not in known and theirs.names[b] not in taken
        if (
            free
            and a in varying[0]
            and b in varying[1]
            and len(known) < max(DEFAULT_WIDTH, n_given)
        ):
            known[ours.names[a]] = theirs.names[b]
            taken.add(theirs.names[b])
    return known, len(known) - n_given


def _named(domain: Dataset, names: Sequence[str], varying: IntArray) -> IntArray:
    """Return the positions of the named features, which must be distinct and not constant."""
    if not names:
        return varying[:0]
    positions = dict(zip(domain.codebook.names[varying], varying, strict=True))
    found = [positions.get(name, positions.get(name.casefold())) for name in names]
    for name, position in zip(names, found, strict=True):
        if position is None:
            raise InputError(
                f"analogy.known names {name!r}, but the {domain.table.name} has no such feature, "
                f"or it is constant. Features are named like {next(iter(positions))!r}."
            )
        if found.count(position) > 1:
            raise InputError(f"analogy.known gives the feature {name!r} two counterparts.")
    return np.array(found)


def _width(domain: Dataset, n_varying: int, n_known: int) -> int:
    """Return how many of the table's features are matched."""
    asked, name = domain.table.settings.features, domain.table.name
    check_size(min(n_varying, DEFAULT_WIDTH), f"the {name}, not counting constant ones,")
    width = max(min(asked or DEFAULT_WIDTH, n_varying), n_known)
    check_size(width, f"the {name}, under features={asked},")
    return width


def choose_features(crossing: Crossing, labels: Sequence[Labels]) -> list[tuple[Dataset, Chosen]]:
    """Return each domain with its ranking, and its features. The known ones come first.

    Where features must be dropped from a target with few labels, both domains use the same
    label-free score, because two different scores would keep different features.
    """
    domains, words = (crossing.source, crossing.target), _are_words(crossing)
    known, varying = known_links(crossing)[0], [_varying(each, words) for each in domains]
    widths = [_width(d, len(own), len(known)) for d, own in zip(domains, varying, strict=True)]
    by_labels = widths[1] == len(varying[1]) or len(labels[1].rows) >= LABELS_A_FEATURE * widths[1]
    chosen = []
    for side, names in enumerate((list(known), list(known.values()))):
        domain, width = domains[side], widths[side]
        first = _named(domain, names, varying[side])
        with domain.workspace.stage("screening"):
            if by_labels and len(labels[side].rows) >= MIN_ROWS:
                ranked = domain.ranked_by(labels[side]).only(varying[side])
            else:
                ranked = _label_free(domain, varying[side], words)
        extra = min(3 * width, MOST_EXTENDED) if words and min(widths) >= MANY_WORDS else 0
        features = np.r_[first, ranked.features[~np.isin(ranked.features, first)]][: width + extra]
        mean, deviation = (None, None) if words else (each[features] for each in _moments(domain))
        screened = replace(domain, ranking=ranked.only(features[:width]))
        chosen.append((screened, Chosen(features, width, mean, deviation)))
    return chosen
