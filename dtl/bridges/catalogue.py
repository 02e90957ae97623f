"""The bridges, in the order in which they are looked for."""

from dtl.bridges.analogy.bridge import ByAnalogy
from dtl.bridges.bridge import Bridge
from dtl.bridges.own_labels import OwnLabels
from dtl.bridges.pairs.bridge import ByPairs
from dtl.bridges.shared.columns import ByColumns
from dtl.bridges.shared.encoder import ByEncoder
from dtl.bridges.shared.spelling import BySpelling

BRIDGES: tuple[type[Bridge], ...] = (
    ByPairs,
    ByColumns,
    BySpelling,
    ByEncoder,
    ByAnalogy,
    OwnLabels,
)
