#!/usr/bin/env python3
"""Times one graph job in one library, by its fastest method: graph_peer.py LIBRARY JOB FILE.npz THREADS

It prints JSON, with no seconds if the library cannot do the job. The graph is loaded, and its edges indexed, untimed.
SuiteSparse runs the textbook forms of the algorithms. A job that a library has only in another form has no checksum:
their label propagation is not synchronous, and igraph's clustering coefficient ignores directions.
"""

import json
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import igraph
import networkit
import numpy as np
import scipy.sparse
import suitesparse_job as gb
from graph_table import DIRECTED_JOBS, ITERATIONS, load, sources
from suitesparse_graphblas import ffi, lib

# A job, and what turns its result into the checksum.
Way = tuple[Callable[[], Any], Callable[[Any], Any]]


def finite_sum(values: Any) -> float:
    values = np.asarray(values, dtype=float)
    return float(values[values < 1e300].sum())


def total_score(centrality: Any) -> float:
    return float(sum(centrality.scores()))


def in_networkit(matrix: scipy.sparse.csr_array) -> dict[str, list[Way]]:
    upper, chosen = scipy.sparse.triu(matrix, format="coo"), sources(matrix)
    ends = upper.row.astype(np.uint64), upper.col.astype(np.uint64)
    graph = networkit.GraphFromCoo(ends, n=matrix.shape[0], edgesIndexed=True)
    weighted = networkit.GraphFromCoo((upper.data.astype(float), ends), n=matrix.shape[0], weighted=True)
    centrality, components, distance = networkit.centrality, networkit.components, networkit.distance

    def triangles() -> Any:
        return networkit.sparsification.TriangleEdgeScore(graph).run()

    def pagerank(iterations: int | None = None) -> Any:
        tolerance = -1 if iterations else 1e-9
        ranks = centrality.PageRank(graph, 0.85, tolerance, False, centrality.SinkHandling.DistributeSinks)
        ranks.norm = centrality.Norm.L1_NORM
        if iterations:
            ranks.maxIterations = iterations
        return ranks.run()

    def jaccard() -> Any:
        return distance.JaccardSimilarityAttributizer(graph, triangles().scores()).getAttribute()

    def reach(search: Any) -> float:
        return finite_sum(search.getDistances())

    def from_both_ends() -> Any:
        return distance.BidirectionalDijkstra(weighted, source, target, True).run()

    source, target = chosen[0], chosen[len(chosen) // 2]
    return {
        "cores": [
            (partial(lambda serial: centrality.CoreDecomposition(graph, False, serial).run(), serial), total_score)
            for serial in (False, True)
        ],
        "communities": [(lambda: networkit.community.PLP(graph, maxIterations=ITERATIONS).run(), lambda _: None)],
        "tree": [(lambda: distance.Dijkstra(weighted, source, True).run(), reach)],
        "route": [
            (from_both_ends, lambda found: found.getDistance()),
            (lambda: distance.Dijkstra(weighted, source, True, False, target).run(), lambda to: to.distance(target)),
        ],
        "iterations": [(partial(pagerank, ITERATIONS), lambda ranks: max(ranks.scores()) / sum(ranks.scores()))],
        "triangles": [(triangles, lambda found: sum(found.scores()) / 3)],
        "clustering": [(lambda: centrality.LocalClusteringCoefficient(graph, True).run(), total_score)],
        "jaccard": [(jaccard, sum)],
        "bfs": [(lambda: distance.BFS(graph, chosen[0], False).run(), reach)],
        "sssp": [(lambda: distance.Dijkstra(weighted, chosen[0], False).run(), reach)],
        "pagerank": [(pagerank, lambda ranks: max(ranks.scores()) / sum(ranks.scores()))],
        "components": [
            (lambda: components.ConnectedComponents(graph).run(), lambda found: found.numberOfComponents()),
            (lambda: components.ParallelConnectedComponents(graph).run(), lambda found: found.numberOfComponents()),
        ],
        # It picks its own sources, so it has no checksum.
        "betweenness": [
            (lambda: centrality.EstimateBetweenness(graph, len(chosen), False, True).run(), lambda _: None)
        ],
    }


def in_igraph(matrix: scipy.sparse.csr_array) -> dict[str, list[Way]]:
    upper, chosen = scipy.sparse.triu(matrix, format="coo"), sources(matrix)
    graph = igraph.Graph(matrix.shape[0], np.column_stack([upper.row, upper.col]))
    # igraph remembers that a graph is connected, and would not search it again.
    apart = graph + 1
    weights, edges, degrees = upper.data.tolist(), graph.get_edgelist(), np.diff(matrix.indptr).astype(float)
    source, target = chosen[0], chosen[len(chosen) // 2]

    def length(routes: list[list[int]]) -> float:
        return float(sum(weights[edge] for edge in routes[0]))

    def spread_labels() -> Any:
        return igraph.GraphBase.community_label_propagation(graph, variant="fast")

    return {
        "cores": [(graph.coreness, sum)],
        "communities": [(spread_labels, lambda _: None)],
        # It gives parents only as whole paths, so it is timed without them.
        "tree": [(lambda: graph.distances(source, weights=weights), finite_sum)],
        "route": [(lambda: graph.get_shortest_paths(source, target, weights, output="epath"), length)],
        "seeds": [(lambda: graph.personalized_pagerank(reset_vertices=[source]), max)],
        "triangles": [(graph.transitivity_undirected, lambda share: share * (degrees * (degrees - 1)).sum() / 6)],
        "clustering": [(lambda: graph.transitivity_local_undirected(mode="zero"), sum)],
        "jaccard": [(lambda: graph.similarity_jaccard(pairs=edges, loops=False), sum)],
        "bfs": [(lambda: graph.distances(chosen[0]), finite_sum)],
        "sssp": [(lambda: graph.distances(chosen[0], weights=weights), finite_sum)],
        "pagerank": [(graph.pagerank, max)],
        "components": [(lambda: igraph.GraphBase.connected_components(apart, "weak"), max)],
        "betweenness": [(lambda: graph.betweenness(sources=chosen), sum)],
    }


def directed_in_networkit(matrix: scipy.sparse.csr_array) -> dict[str, list[Way]]:
    listed = matrix.tocoo()
    ends = listed.row.astype(np.uint64), listed.col.astype(np.uint64)
    graph = networkit.GraphFromCoo(ends, n=matrix.shape[0], directed=True)

    def strong() -> Any:
        return networkit.components.StronglyConnectedComponents(graph).run()

    return {"strong": [(strong, lambda found: found.numberOfComponents())]}


def directed_in_igraph(matrix: scipy.sparse.csr_array) -> dict[str, list[Way]]:
    listed = matrix.tocoo()
    # The vertex with no edge is there for the same reason as in `in_igraph`.
    graph = igraph.Graph(matrix.shape[0] + 1, np.column_stack([listed.row, listed.col]), directed=True)
    return {
        "strong": [(lambda: igraph.GraphBase.connected_components(graph, "strong"), lambda parts: len(set(parts)) - 1)],
        "directed": [(lambda: graph.transitivity_local_undirected(mode="zero"), lambda _: None)],
    }


def entries(matrix: gb.Handle) -> int:
    count = ffi.new("uint64_t*")
    gb.call(lib.GrB_Matrix_nvals, count, matrix[0])
    return int(count[0])


def in_suitesparse(matrix: scipy.sparse.csr_array) -> dict[str, list[Way]]:
    """Clustering and Jaccard are timed only up to their masked product, so they have no checksum."""
    size, source, none = matrix.shape[0], sources(matrix)[0], ffi.NULL
    graph, weighted = gb.load("BOOL", matrix), gb.load("FP64", matrix)

    def support(edges: gb.Handle, method: str) -> gb.Handle:
        counts = gb.multiply(size, "INT32", "GxB_PLUS_PAIR_INT32", edges, edges, method)
        entries(counts)
        return counts

    def truss(k: int, method: str) -> float:
        edges, before = graph, -1
        while entries(edges) != before:
            before, edges = entries(edges), support(edges, method)
            gb.call(lib.GrB_Matrix_select_INT32, edges[0], none, none, lib.GrB_VALUEGE_INT32, edges[0], k - 2, none)
        return before / 2

    def row(element: str, value: float) -> gb.Handle:
        return gb.load(element, scipy.sparse.coo_array(([value], ([0], [source])), (1, size)))

    def bfs(pull_share: float) -> gb.Handle:
        levels, frontier, level = row("INT32", 0), row("BOOL", 1), 0
        while count := entries(frontier):
            gb.call(lib.GrB_Matrix_assign_INT32, levels[0], frontier[0], none, level, *everywhere, lib.GrB_DESC_S)
            way = lib.GrB_DESC_RSCT1 if count > pull_share * size else lib.GrB_DESC_RSC
            gb.call(lib.GrB_mxm, frontier[0], levels[0], none, lib.GxB_ANY_PAIR_BOOL, frontier[0], graph[0], way)
            level += 1
        return levels

    def sssp() -> gb.Handle:
        distances, fallen, ring = row("FP64", 0), row("FP64", 0), lib.GrB_MIN_PLUS_SEMIRING_FP64
        gb.call(lib.GrB_Matrix_set_INT32, distances[0], lib.GxB_BITMAP, lib.GxB_SPARSITY_CONTROL)
        worse = gb.new("BOOL", 1, size)
        while entries(fallen):
            gb.call(lib.GrB_mxm, fallen[0], none, none, ring, fallen[0], weighted[0], none)
            gb.call(
                lib.GrB_Matrix_eWiseMult_BinaryOp, worse[0], none, none, lib.GrB_GE_FP64, fallen[0], distances[0], none
            )
            gb.call(lib.GrB_Matrix_apply, fallen[0], worse[0], none, lib.GrB_IDENTITY_FP64, fallen[0], lib.GrB_DESC_RC)
            gb.call(lib.GrB_Matrix_assign, distances[0], fallen[0], none, fallen[0], *everywhere, lib.GrB_DESC_S)
        return distances

    everywhere, methods = (lib.GrB_ALL, 1, lib.GrB_ALL, size), ("ST1", "S")
    product: list[Way] = [(partial(support, graph, method), lambda _: None) for method in methods]
    return {
        "triangles": [(way, float) for way in gb.ways("triangles", matrix)],
        "clustering": product,
        "jaccard": product,
        **{f"truss{k}": [(partial(truss, k, method), float) for method in methods] for k in (4, 16)},
        "bfs": [(partial(bfs, share), gb.total) for share in (0.01, 1)],
        "sssp": [(sssp, gb.total)],
    }


def main() -> None:
    library, job, path, threads = sys.argv[1:]
    gb.start(int(threads))
    networkit.setNumberOfThreads(int(threads))
    libraries = {"networkit": in_networkit, "igraph": in_igraph, "suitesparse": in_suitesparse}
    if job in DIRECTED_JOBS:
        libraries = {"networkit": directed_in_networkit, "igraph": directed_in_igraph}
    ways = libraries[library](load(path)).get(job, []) if library in libraries else []
    timed = [(*gb.median_seconds(way), checksum) for way, checksum in ways]
    best = min(timed, key=lambda outcome: outcome[0], default=None)
    print(json.dumps({"seconds": best[0], "sum": best[2](best[1])} if best else {}))


if __name__ == "__main__":
    main()
