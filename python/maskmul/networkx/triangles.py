"""The measures that count common neighbours, and cores."""

from collections.abc import Hashable, Iterable, Iterator
from itertools import islice
from typing import Any

import networkx as nx
import numpy as np
import scipy.sparse

from maskmul.arrays import Array
from maskmul.networkx.convert import ConvertedGraph, decline_if
from maskmul.tensors import Matrix

#: The pairs whose Jaccard coefficients are computed at a time. All the non-edges of a graph may not fit in memory.
_PAIRS_PER_BATCH = 1 << 20


def _refuse_loops(graph: ConvertedGraph) -> None:
    if graph.has_loops:
        raise nx.NetworkXNotImplemented("Input graph has self loops, so remove them first")


def _values_at(matrix: Any, rows: Array, columns: Array) -> Array:
    """The values of a SciPy array at some positions, which are zero where it has none."""
    return np.asarray(matrix[rows, columns]) if len(rows) else np.empty(0, matrix.dtype)


def triangles(G: ConvertedGraph, nodes: Hashable | Iterable[Hashable] | None = None) -> Any:
    return G.by_node(G.unweighted.triangles_per_vertex(), nodes)


def clustering(G: ConvertedGraph, nodes: Hashable | Iterable[Hashable] | None = None, weight: Hashable = None) -> Any:
    decline_if(weight is not None or G.directed, "NetworkX's weighted or directed clustering")
    return G.by_node(G.unweighted.clustering(), nodes)


def core_number(G: ConvertedGraph) -> Any:
    _refuse_loops(G)
    decline_if(G.directed, "the cores of a directed graph")
    return G.by_node(G.unweighted.core_numbers())


def k_truss(G: ConvertedGraph, k: float) -> Any:
    _refuse_loops(G)
    sources, targets, _ = G.unweighted.truss(max(int(np.ceil(k)), 2))
    is_in_truss = scipy.sparse.csr_array((np.ones(len(sources), bool), (sources, targets)), shape=(len(G), len(G)))
    edges = np.flatnonzero(_values_at(is_in_truss, G.sources, G.targets))
    is_end = np.zeros(len(G), bool)
    is_end[sources] = is_end[targets] = True
    return G.subgraph(np.flatnonzero(is_end), edges)


def jaccard_coefficient(
    G: ConvertedGraph, ebunch: Iterable[tuple[Hashable, Hashable]] | None = None
) -> Iterator[tuple[Hashable, Hashable, float]]:
    decline_if(G.has_loops, "the Jaccard coefficient in a graph with self-loops")
    if ebunch is None:
        return _coefficients(G, _non_edges(G))
    pairs = list(ebunch)
    for pair in pairs:
        for node in pair:
            if node not in G:
                raise nx.NodeNotFound(f"Node {node} not in G.")
    return _coefficients(G, iter(pairs))


def _non_edges(graph: ConvertedGraph) -> Iterator[tuple[Hashable, Hashable]]:
    for row, node in enumerate(graph.nodes):
        neighbours = graph.targets[graph.offsets[row] : graph.offsets[row + 1]]
        for other in np.setdiff1d(np.arange(row + 1, len(graph)), neighbours, assume_unique=True).tolist():
            yield node, graph.nodes[other]


def _coefficients(
    graph: ConvertedGraph, pairs: Iterator[tuple[Hashable, Hashable]]
) -> Iterator[tuple[Hashable, Hashable, float]]:
    adjacency = graph.unweighted.adjacency
    degrees = np.diff(graph.offsets)
    while batch := list(islice(pairs, _PAIRS_PER_BATCH)):
        rows, columns = np.array([(graph.rows[u], graph.rows[v]) for u, v in batch]).T
        wanted = Matrix.from_coordinates(adjacency.shape, rows, columns, np.ones(len(batch), bool))
        counts = adjacency.mxm(adjacency, "plus_pair").mask(wanted.structure()).eval().to_scipy()
        common = _values_at(counts, rows, columns)
        coefficients = common / np.maximum(degrees[rows] + degrees[columns] - common, 1)
        for (u, v), coefficient in zip(batch, coefficients.tolist(), strict=True):
            yield u, v, coefficient
