"""The bridges that each method tries, and the loop that gathers their links."""

import warnings
from collections.abc import Sequence
from functools import partial
from itertools import chain

from dtl.bridges.analogy.bridge import by_analogy, by_published_analogy
from dtl.bridges.known_rows import by_own_labels
from dtl.bridges.link import Bridge, Link
from dtl.bridges.pairs import by_induction, by_pairs
from dtl.bridges.shape.bridge import by_anchored_shape, by_shape
from dtl.bridges.shared.columns import by_columns
from dtl.bridges.shared.encoder import by_encoder
from dtl.bridges.shared.spelling import by_spelling
from dtl.errors import InputWarning
from dtl.problem import Crossing, Problem

# Each method has rounds of bridges, whose order within a round changes no result. The later rounds
# are slow, so they run for a source only while none of its links has passed its test.
METHODS: dict[str, Sequence[Sequence[Bridge]]] = {
    "auto": [
        [by_pairs, by_columns, by_spelling, by_encoder, by_anchored_shape],
        [by_analogy],
        [by_shape],
    ],
    "induction": [[by_induction]],
    "analogy": [[by_published_analogy]],
}

FEW_PAIRS = 30  # a convention for a small sample; other values have not been measured


def _warn_if_unused(crossing: Crossing, links: Sequence[Link]) -> None:
    if not crossing.dictionary or any(each.entries_used for each in links):
        return
    ours, theirs = (each.codebook.names[0] for each in (crossing.source, crossing.target))
    message = (
        "The dictionary is not used, as no entry names features that both tables have. Those are "
        f"named like {ours!r} in the source and {theirs!r} in the target. Are its columns swapped?"
    )
    if not crossing.settings.blends:
        message = f"The method `{crossing.settings.method}` uses no dictionary, so it is ignored."
    warnings.warn(message, InputWarning, stacklevel=1)


def _suffices(link: Link) -> bool:
    """Return whether a link makes the slower bridges needless.

    A handful of pairs may pass their test, and still teach far less than those bridges would.
    """
    return link.test.passed and not (link.loan and len(link.loan.labels.rows) < FEW_PAIRS)


def _links_of(crossing: Crossing) -> list[Link]:
    """Return one source's links, from the rounds of bridges up to the first that suffices.

    The rounds go on while the entries of a corrected analogy.csv are still unused.
    """
    links: list[Link] = []
    for bridges in METHODS[crossing.settings.method]:
        links += chain(*crossing.side_by_side(*(partial(each, crossing) for each in bridges)))
        waiting = crossing.corrected_links and not any(each.entries_used for each in links)
        if any(map(_suffices, links)) and not waiting:
            break
    _warn_if_unused(crossing, links)
    return sorted(links, key=lambda each: (each.bridge, each.variant))


def find_links(problem: Problem) -> list[Link]:
    """Return every source's links, and last that of the target's own labels, if it has any."""
    links = [link for crossing in problem.crossings for link in _links_of(crossing)]
    return links + by_own_labels(problem.crossings[0])
