"""The methods. Each has rounds of bridges, whose order within a round changes no result."""

from collections.abc import Sequence

from dtl.bridges.analogy.bridge import by_analogy, by_published_analogy
from dtl.bridges.link import Bridge
from dtl.bridges.pairs.bridge import by_induction, by_pairs
from dtl.bridges.shape.bridge import by_anchored_shape, by_shape
from dtl.bridges.shared.columns import by_columns
from dtl.bridges.shared.encoder import by_encoder
from dtl.bridges.shared.spelling import by_spelling

# The later rounds are slow. They run for a source only while none of its links has passed.
METHODS: dict[str, Sequence[Sequence[Bridge]]] = {
    "auto": [
        [by_pairs, by_columns, by_spelling, by_encoder, by_anchored_shape],
        [by_analogy],
        [by_shape],
    ],
    "induction": [[by_induction]],
    "analogy": [[by_published_analogy]],
}
