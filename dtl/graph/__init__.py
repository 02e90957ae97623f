"""A domain's neighbour graph, its spectrum, and propagation over it."""
