"""The bridges, in the order in which they are looked for."""

from dtl.bridges.analogy.bridge import ByAnalogy
from dtl.bridges.bridge import Bridge
from dtl.bridges.own_labels import OwnLabels
from dtl.bridges.pairs.bridge import ByPairs

BRIDGES: tuple[type[Bridge], ...] = (ByPairs, ByAnalogy, OwnLabels)
