"""Across matched features: match, translate, classify, propagate."""

from dataclasses import replace
from typing import Any

import numpy as np

from dtl.bridges.analogy.matching import Analogy, find_analogy
from dtl.bridges.analogy.selection import can_match, known_links
from dtl.bridges.analogy.translation import Glossary, Translated, Translation
from dtl.bridges.link import Link, Test, View
from dtl.bridges.shared.maths.shift import EVEN_SPLIT
from dtl.evidence import FULL_FOLD
from dtl.grouping import grouped_evidence
from dtl.labels import Labels
from dtl.learners import catalogue
from dtl.learners.source_fit import TrainingSet
from dtl.numerics.drawing import alike_adjacent, histogram, plain
from dtl.problem import Crossing
from dtl.spaces.codebook import Codebook
from dtl.spaces.documents import tf_idf
from dtl.spaces.space import Space

NAME = "analogy"
SUREST, LEAST_SURE = 12, 4  # matches in the report


def _views(translation: Translation, codebook: Codebook) -> dict[str, Space]:
    """Return the ways to compare the target's matched columns. Its own units may be arbitrary."""
    if isinstance(translation, Glossary):
        return {"": tf_idf(codebook).keeping(translation.target)}
    columns, mean, variance = translation.target, codebook.mean, np.square(codebook.deviation)
    two_valued = np.isclose(variance, mean * (1 - mean), rtol=1e-5, atol=0)[columns]
    weights = 1 / np.maximum(translation.deviation, EVEN_SPLIT * two_valued)
    theirs = 1 / translation.scale / (translation.deviation / translation.scale).max()
    return {
        "": Space("standardised", columns, weights, translation.mean),
        "in the source's units": Space("source's units", columns, theirs, translation.mean),
    }


def _figure(analogy: Analogy) -> dict[str, Any]:
    table, order = analogy.table(), alike_adjacent(analogy.kernels[0] + analogy.kernels[1])
    kernels = {
        side: {
            "names": table[f"{side}_feature"].iloc[order].tolist(),
            "values": plain(kernel[np.ix_(order, order)]),
        }
        for side, kernel in zip(("source", "target"), analogy.kernels, strict=True)
    }
    figure = {
        "matches": len(table),
        "surest": table.iloc[:SUREST].to_dict("records"),
        "least_sure": table.iloc[SUREST:].tail(LEAST_SURE).to_dict("records"),
        "confidence": histogram(analogy.confidence),
        "kernels": kernels,
    }
    names = "similarity", "alignment", "rival", "p_value"
    return figure | {name: float(getattr(analogy, name)) for name in names}


def _links(crossing: Crossing, labels: Labels) -> list[Link]:
    """Return a link for each view of the matched features.

    A match of many features can be bent to fit `labels`, so no checked row may be among them.
    """
    analogy = find_analogy(crossing, labels)
    (source, target), translation = analogy.domains, analogy.translation
    common = {
        "bridge": NAME,
        "crossing": replace(crossing, source=source, target=target),
        "test": Test.of(
            analogy.p_value, matches=len(analogy.confidence), statistic=analogy.similarity
        ),
        "analogy": analogy,
        "used_labels": len(labels.rows) > 0,
        "entries_used": known_links(crossing)[1],
        "table": analogy.table().round(3),
        "figures": {NAME: _figure(analogy)},
    }
    learners, links = [*catalogue.ACROSS, *crossing.learners], []
    for variant, space in _views(translation, target.codebook).items():
        if variant:  # only a kernel depends on the columns' units
            learners = [catalogue.KERNEL, catalogue.NARROW_KERNEL]
        placement = Translated(translation, space)
        training = TrainingSet(source, crossing.possible_labels, placement, learners)
        view = View(training, space, float(np.clip(analogy.retention, 0, 1)))
        links.append(Link(variant=variant, view=view, **common))
    return links


def _unchecked_labels(crossing: Crossing) -> Labels:
    return grouped_evidence(crossing.target, crossing.target.labels).checking_fewer().unchecked


def by_published_analogy(crossing: Crossing) -> list[Link]:
    """Return the links of Wang and Yang's method alone.

    A classifier of the user's own is then the only learner, and works in the target's units.
    """
    links = _links(crossing, _unchecked_labels(crossing))
    if not crossing.learners:
        return links
    link, view = links[0], links[0].view
    assert view and link.analogy
    if (space := view.space).offset is not None:
        space = replace(space, weights=np.ones(space.width), offset=np.zeros(space.width))
    placement = Translated(link.analogy.translation, space)
    training = replace(view.training, space=placement, learners=crossing.learners)
    return [replace(link, view=replace(view, training=training, space=space))]


def by_analogy(crossing: Crossing) -> list[Link]:
    """Return the analogy's links, or none if a table has too few features.

    If the target has few labels, all are needed for validation, and none is used in matching.
    """
    if not can_match(crossing):
        return []
    labels = _unchecked_labels(crossing)
    few = len(labels.rows) < FULL_FOLD or len(labels.rows) < 2 * len(crossing.task.names)
    return _links(crossing, labels.without(labels.rows) if few else labels)
