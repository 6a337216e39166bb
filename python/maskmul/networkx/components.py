"""Connected, weak and strong components."""

import graphlib
from collections.abc import Hashable, Iterator

import networkx as nx
import numpy as np

from maskmul.arrays import Array
from maskmul.networkx.convert import ConvertedGraph


def _sets(graph: ConvertedGraph, firsts: Array) -> dict[int, set[Hashable]]:
    """The nodes of each component, by its first row, in order."""
    components: dict[int, set[Hashable]] = {}
    for node, first in zip(graph.nodes, firsts.tolist(), strict=True):
        components.setdefault(first, set()).add(node)
    return components


def _count(firsts: Array) -> int:
    return int(np.count_nonzero(firsts == np.arange(len(firsts))))


def _is_one(firsts: Array) -> bool:
    if len(firsts) == 0:
        raise nx.NetworkXPointlessConcept("Connectivity is undefined when there are no nodes")
    return _count(firsts) == 1


def connected_components(G: ConvertedGraph) -> Iterator[set[Hashable]]:
    return iter(_sets(G, G.unweighted.components()).values())


def number_connected_components(G: ConvertedGraph) -> int:
    return _count(G.unweighted.components())


def is_connected(G: ConvertedGraph) -> bool:
    return _is_one(G.unweighted.components())


weakly_connected_components = connected_components
number_weakly_connected_components = number_connected_components
is_weakly_connected = is_connected


def strongly_connected_components(G: ConvertedGraph) -> Iterator[set[Hashable]]:
    """As in NetworkX, a component comes after all those that it leads to."""
    firsts = G.unweighted.strong_components()
    components = _sets(G, firsts)
    sources, targets = firsts[G.sources], firsts[G.targets]
    is_between = sources != targets
    order = graphlib.TopologicalSorter[int](dict.fromkeys(components, ()))
    for source, target in zip(sources[is_between].tolist(), targets[is_between].tolist(), strict=True):
        order.add(source, target)
    return map(components.__getitem__, order.static_order())


def number_strongly_connected_components(G: ConvertedGraph) -> int:
    return _count(G.unweighted.strong_components())


def is_strongly_connected(G: ConvertedGraph) -> bool:
    return _is_one(G.unweighted.strong_components())
