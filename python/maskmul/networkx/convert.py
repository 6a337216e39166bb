"""A NetworkX graph as the engine's, with its nodes numbered in order."""

import functools
import numbers
from collections.abc import Hashable, Iterable
from itertools import chain
from typing import Any

import networkx as nx
import numpy as np
import scipy.sparse

from maskmul.arrays import Array, Sparse
from maskmul.graph import Graph

#: Sums of integers up to this are exact in `float64`.
_MAX_EXACT = 2**53


def decline_if(condition: object, what: str) -> None:
    if condition:
        raise NotImplementedError(f"maskmul does not support {what}")


class Weighted:
    """A graph with the weights of one edge attribute."""

    def __init__(self, converted: "ConvertedGraph", attribute: Hashable) -> None:
        decline_if(callable(attribute), "a function as the weight")
        weights = [data.get(attribute, 1) for data in converted.edge_data]
        kinds = set(map(type, weights))
        decline_if(
            not all(issubclass(kind, numbers.Integral | float) for kind in kinds), "weights that are not numbers"
        )
        self.are_integers = all(issubclass(kind, numbers.Integral) for kind in kinds)
        decline_if(self.are_integers and sum(abs(int(weight)) for weight in weights) > _MAX_EXACT, "such large weights")
        values = np.array(weights, dtype=np.float64)
        decline_if(not np.isfinite(values).all(), "weights that are infinite or NaN")
        self.has_negative = bool((values < 0).any())
        self.graph = Graph(converted.matrix_of(values), converted.directed)


class ConvertedGraph:
    """What `convert_from_nx` gives. NetworkX's functions take it, and run on this backend with no further conversion.

    It keeps the nodes and the edges as they were, and reads an edge attribute when that is first used as the weight.
    """

    __networkx_backend__ = "maskmul"

    def __init__(self, graph: Any) -> None:
        decline_if(graph.is_multigraph(), "multigraphs")
        self.directed: bool = graph.is_directed()
        self.graph_class = type(graph)
        self.graph_data = graph.graph
        self.nodes: list[Hashable] = list(graph)
        self.node_data = [data for _, data in graph.nodes(data=True)]
        self.rows = {node: row for row, node in enumerate(self.nodes)}
        adjacency = dict(graph.adjacency())
        neighbours = [adjacency[node] for node in self.nodes]
        self.offsets = np.cumsum([0, *map(len, neighbours)])
        targets = map(self.rows.__getitem__, chain.from_iterable(neighbours))
        self.targets = np.fromiter(targets, dtype=np.int64, count=self.offsets[-1])
        self.edge_data = list(chain.from_iterable(of_node.values() for of_node in neighbours))
        self._weighted: dict[Hashable, Weighted] = {}
        self._zeros: dict[type, dict[Hashable, Any]] = {}

    def is_directed(self) -> bool:
        return self.directed

    def is_multigraph(self) -> bool:
        return False

    def __len__(self) -> int:
        return len(self.nodes)

    def __contains__(self, node: object) -> bool:
        return isinstance(node, Hashable) and node in self.rows

    def matrix_of(self, values: Array) -> Sparse:
        """The matrix with a value for each edge, in the order of `edge_data`."""
        return scipy.sparse.csr_array((values, self.targets, self.offsets), shape=(len(self), len(self)))

    @functools.cached_property
    def sources(self) -> Array:
        return np.repeat(np.arange(len(self)), np.diff(self.offsets))

    @functools.cached_property
    def has_loops(self) -> bool:
        return bool((self.sources == self.targets).any())

    @functools.cached_property
    def unweighted(self) -> Graph:
        return Graph(self.matrix_of(np.ones(len(self.targets))), self.directed)

    def weighted(self, attribute: Hashable) -> Weighted:
        if attribute not in self._weighted:
            self._weighted[attribute] = Weighted(self, attribute)
        return self._weighted[attribute]

    def row_of_source(self, source: Hashable) -> int:
        if source not in self:
            raise nx.NodeNotFound(f"Source {source} is not in G")
        return self.rows[source]

    def by_node(self, values: Array, nodes: Any = None) -> Any:
        """A dict of every node's value, or of those of some `nodes`; or for a single node, its value."""
        if nodes is None:
            return self._of_every_node(values)
        if nodes in self:
            return values[self.rows[nodes]].item()
        if not isinstance(nodes, Iterable):
            raise nx.NetworkXError(f"Node {nodes} is not in the graph.")
        return {node: values[self.rows[node]].item() for node in nodes if node in self.rows}

    def _of_every_node(self, values: Array) -> dict[Hashable, Any]:
        """Copying a dict is much quicker than building one, so values that are mostly zero start from zeros."""
        rows = np.flatnonzero(values)
        if 2 * len(rows) > len(values):
            return dict(zip(self.nodes, values.tolist(), strict=True))
        kind = int if values.dtype.kind in "iu" else float
        if kind not in self._zeros:
            self._zeros[kind] = dict.fromkeys(self.nodes, kind())
        result = self._zeros[kind].copy()
        result.update(zip(map(self.nodes.__getitem__, rows.tolist()), values[rows].tolist(), strict=True))
        return result

    def subgraph(self, rows: Array, edges: Array) -> Any:
        """A NetworkX graph of some rows, and of the edges at some positions, with copies of their attributes."""
        result = self.graph_class()
        result.graph.update(self.graph_data)
        nodes, edge_data = self.nodes, self.edge_data
        if not self.directed:
            edges = edges[self.sources[edges] <= self.targets[edges]]
        ends = zip(self.sources[edges].tolist(), self.targets[edges].tolist(), edges.tolist(), strict=True)
        if self.graph_class is not nx.Graph:
            result.add_nodes_from((nodes[row], self.node_data[row]) for row in rows.tolist())
            result.add_edges_from((nodes[source], nodes[target], edge_data[edge]) for source, target, edge in ends)
            return result
        # This is three times as quick as the two calls above, which would take most of the time of a truss.
        neighbours: list[Any] = [None] * len(nodes)
        for row in rows.tolist():
            result._node[nodes[row]] = self.node_data[row].copy()
            result._adj[nodes[row]] = neighbours[row] = {}
        for source, target, edge in ends:
            neighbours[source][nodes[target]] = neighbours[target][nodes[source]] = edge_data[edge].copy()
        return result


def convert_from_nx(graph: Any, *_: Any, **__: Any) -> ConvertedGraph:
    """Converts a graph once, for many calls. NetworkX does that itself, and keeps the result with the graph."""
    return graph if isinstance(graph, ConvertedGraph) else ConvertedGraph(graph)


def convert_to_nx(result: Any, **_: Any) -> Any:
    """A converted graph as a NetworkX one. Every other result is NetworkX's already."""
    if not isinstance(result, ConvertedGraph):
        return result
    return result.subgraph(np.arange(len(result)), np.arange(len(result.targets)))
