"""NetworKit and igraph. A graph is loaded, and its edges are indexed, outside the time.

A job that a library has only in another form gives no checksum: their label propagation is not synchronous, and
igraph's clustering coefficient ignores directions.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import igraph
import networkit
import numpy as np
import scipy.sparse

from .. import inputs
from ..timing import Peers, in_process

# As in benches/graphs.rs.
ITERATIONS = 10

# A way to do a job, and what takes the sum of its result.
Method = tuple[Callable[[], Any], Callable[[Any], float] | None]


def finite_sum(values: Any) -> float:
    values = np.asarray(values, dtype=float)
    return float(values[values < 1e300].sum())


def total_score(centrality: Any) -> float:
    return float(sum(centrality.scores()))


def in_networkit(edges: Any, is_directed: bool, source: int, target: int) -> dict[str, list[Method]]:
    size = edges.shape[0]
    ends = edges.row.astype(np.uint64), edges.col.astype(np.uint64)
    graph = networkit.GraphFromCoo(ends, n=size, directed=is_directed, edgesIndexed=not is_directed)
    if is_directed:
        strong = networkit.components.StronglyConnectedComponents
        return {"strong": [(lambda: strong(graph).run(), lambda found: found.numberOfComponents())]}
    weighted = networkit.GraphFromCoo((edges.data.astype(float), ends), n=size, weighted=True)
    centrality, distance = networkit.centrality, networkit.distance

    def cores(is_serial: bool) -> Any:
        return centrality.CoreDecomposition(graph, False, is_serial).run()

    def fixed_steps() -> Any:
        ranks = centrality.PageRank(graph, 0.85, -1, False, centrality.SinkHandling.DistributeSinks)
        ranks.norm = centrality.Norm.L1_NORM
        ranks.maxIterations = ITERATIONS
        return ranks.run()

    def jaccard() -> Any:
        triangles = networkit.sparsification.TriangleEdgeScore(graph).run().scores()
        return distance.JaccardSimilarityAttributizer(graph, triangles).getAttribute()

    def from_both_ends() -> Any:
        return distance.BidirectionalDijkstra(weighted, source, target, True).run()

    def from_one_end() -> Any:
        return distance.Dijkstra(weighted, source, True, False, target).run()

    return {
        "clustering": [(lambda: centrality.LocalClusteringCoefficient(graph, True).run(), total_score)],
        "jaccard": [(jaccard, sum)],
        "cores": [(partial(cores, is_serial), total_score) for is_serial in (False, True)],
        "communities": [(lambda: networkit.community.PLP(graph, maxIterations=ITERATIONS).run(), None)],
        "tree": [(lambda: distance.Dijkstra(weighted, source, True).run(), lambda all: finite_sum(all.getDistances()))],
        "route": [
            (from_both_ends, lambda found: finite_sum([found.getDistance()])),
            (from_one_end, lambda found: finite_sum([found.distance(target)])),
        ],
        "iterations": [(fixed_steps, lambda ranks: max(ranks.scores()) / total_score(ranks))],
    }


def in_igraph(edges: Any, is_directed: bool, source: int, target: int) -> dict[str, list[Method]]:
    # igraph remembers that a graph is connected, and would not search it again. A vertex with no edge prevents that.
    size = edges.shape[0] + is_directed
    graph = igraph.Graph(size, np.column_stack([edges.row, edges.col]), directed=is_directed)
    clustering = partial(graph.transitivity_local_undirected, mode="zero")
    if is_directed:
        strong = partial(igraph.GraphBase.connected_components, graph, "strong")
        return {"strong": [(strong, lambda parts: len(set(parts)) - 1)], "directed": [(clustering, None)]}
    weights = edges.data.tolist()

    def length(routes: list[list[int]]) -> float:
        return float(sum(weights[edge] for edge in routes[0]))

    return {
        "clustering": [(clustering, sum)],
        "cores": [(graph.coreness, sum)],
        "communities": [(partial(igraph.GraphBase.community_label_propagation, graph, variant="fast"), None)],
        # It gives parents only as whole paths, so it is timed without them.
        "tree": [(partial(graph.distances, source, weights=weights), finite_sum)],
        "route": [(partial(graph.get_shortest_paths, source, target, weights, output="epath"), length)],
        "seeds": [(partial(graph.personalized_pagerank, reset_vertices=[source]), max)],
    }


def peers_by_job(path: Path, is_directed: bool, source: int, target: int, threads: int) -> dict[str, Peers]:
    networkit.setNumberOfThreads(threads)
    matrix = inputs.load(path)
    edges = matrix.tocoo() if is_directed else scipy.sparse.triu(matrix, format="coo")

    def checksum(take_sum: Callable[[Any], float] | None, result: Any) -> dict[str, float]:
        return {"sum": take_sum(result)} if take_sum else {}

    peers: dict[str, Peers] = {}
    for name, load in [("NetworKit", in_networkit), ("igraph", in_igraph)]:
        for job, methods in load(edges, is_directed, source, target).items():
            runners = [(name, in_process(method, partial(checksum, take_sum))) for method, take_sum in methods]
            peers[job] = [*peers.get(job, []), *runners]
    return peers
