"""Path lengths, betweenness and PageRank."""

from collections.abc import Hashable, Mapping
from typing import Any

import networkx as nx
import numpy as np

from maskmul.arrays import Array
from maskmul.networkx.convert import ConvertedGraph, decline_if

#: NetworkX's default `max_iter`.
_DEFAULT_STEPS = 100


def _nearest_first(graph: ConvertedGraph, source: int, lengths: Array, is_kept: Array) -> dict[Hashable, Any]:
    is_kept[source] = False
    rows = np.flatnonzero(is_kept)
    rows = rows[np.argsort(lengths[rows], kind="stable")]
    nodes = map(graph.nodes.__getitem__, rows.tolist())
    return {graph.nodes[source]: 0, **dict(zip(nodes, lengths[rows].tolist(), strict=True))}


def single_source_shortest_path_length(G: ConvertedGraph, source: Hashable, cutoff: float | None = None) -> Any:
    row = G.row_of_source(source)
    levels = G.unweighted.bfs_levels(row)
    is_kept = levels >= 0
    if cutoff is not None:
        # NetworkX takes another step as long as the last level is below the cutoff.
        is_kept &= levels - 1 < cutoff
    return _nearest_first(G, row, levels, is_kept)


def _distances(graph: ConvertedGraph, source: Hashable, weight: Hashable, cutoff: float | None) -> Any:
    row = graph.row_of_source(source)
    weighted = graph.weighted(weight)
    distances = weighted.graph.shortest_paths(row)
    is_kept = np.isfinite(distances)
    if cutoff is not None:
        is_kept &= distances <= cutoff
    if weighted.are_integers:
        distances = np.where(is_kept, distances, 0).astype(np.int64)
    return _nearest_first(graph, row, distances, is_kept)


def single_source_dijkstra_path_length(
    G: ConvertedGraph, source: Hashable, cutoff: float | None = None, weight: Hashable = "weight"
) -> Any:
    decline_if(G.weighted(weight).has_negative, "Dijkstra's algorithm with negative weights")
    return _distances(G, source, weight, cutoff)


def single_source_bellman_ford_path_length(G: ConvertedGraph, source: Hashable, weight: Hashable = "weight") -> Any:
    # NetworkX refuses a negative self-loop even if it cannot be reached, and a cycle that only rounding makes negative.
    weighted = G.weighted(weight)
    decline_if(weighted.has_negative and (G.has_loops or not weighted.are_integers), "such negative weights")
    try:
        return _distances(G, source, weight, None)
    except ValueError as error:
        raise nx.NetworkXUnbounded("Negative cycle detected.") from error


def betweenness_centrality(
    G: ConvertedGraph,
    k: int | None = None,
    normalized: bool = True,
    weight: Hashable = None,
    endpoints: bool = False,
    seed: object = None,
) -> Any:
    decline_if(k is not None and k != len(G), "betweenness from a random sample; use maskmul.Graph.betweenness")
    decline_if(weight is not None or endpoints, "betweenness with weights or endpoints")
    scores = G.unweighted.betweenness()
    if normalized and len(G) > 2:
        ordered_pairs = (len(G) - 1) * (len(G) - 2)
        scores *= (1 if G.directed else 2) / ordered_pairs
    return G.by_node(scores)


def pagerank(
    G: ConvertedGraph,
    alpha: float = 0.85,
    personalization: Mapping[Hashable, float] | None = None,
    max_iter: int = _DEFAULT_STEPS,
    tol: float = 1e-6,
    nstart: Mapping[Hashable, float] | None = None,
    weight: Hashable = "weight",
    dangling: Mapping[Hashable, float] | None = None,
) -> Any:
    """The ranks that NetworkX's converge to. It stops at a change of `tol`, where NetworkX stops at `len(G) * tol`."""
    if len(G) == 0:
        return {}
    decline_if(nstart is not None or dangling is not None, "PageRank with `nstart` or `dangling`")
    decline_if(not 0 <= alpha < 1 or not tol > 0, "PageRank with this `alpha` or `tol`")
    may_be_cut_short = max_iter < _DEFAULT_STEPS and 2 * alpha ** max(max_iter - 1, 0) >= len(G) * tol
    decline_if(may_be_cut_short, "PageRank with so few steps that it may not converge")
    decline_if(weight is not None and G.weighted(weight).has_negative, "PageRank with negative weights")
    seeds = None
    if personalization is not None:
        shares = {G.rows[node]: share for node, share in personalization.items() if node in G and share != 0}
        decline_if(len(set(shares.values())) != 1, "a `personalization` whose shares differ, or are all zero")
        seeds = list(shares)
    graph = G.unweighted if weight is None else G.weighted(weight).graph
    return G.by_node(graph.pagerank(alpha, tol, seeds=seeds))
