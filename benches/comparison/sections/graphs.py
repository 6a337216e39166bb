"""The graph algorithms that the GAP suite lacks, through benches/graphs.rs, beside NetworKit, igraph and SuiteSparse.

tree, route        shortest paths with parents; one route, which may stop early
seeds, iterations  PageRank from one seed; ten plain steps of it
strong, directed   strong components and directed clustering, on the graph without a random third of its entries
"""

from collections.abc import Iterator

import numpy as np

from .. import inputs
from ..figures import Figure
from ..products import derived
from ..programs import bench_job, reference
from ..settings import Settings, Skipped, require
from ..timing import compare

UNDIRECTED = ["clustering", "jaccard", "truss4", "cores", "communities", "tree", "route", "seeds", "iterations"]
DIRECTED = ["strong", "directed"]


def run(settings: Settings, graphs: list[str]) -> Iterator[Figure]:
    require("suitesparse_graphblas", "networkit", "igraph")
    from ..peers import graph_libraries, suitesparse

    suitesparse.start(settings.threads)
    for is_directed, all_jobs in [(False, UNDIRECTED), (True, DIRECTED)]:
        for graph, jobs in settings.cases_by_graph(dict.fromkeys(all_jobs, graphs)).items():
            path = inputs.graph(settings, graph, settings.seed_or(0))
            if is_directed:
                path = derived(settings, path, "directed", lambda a: inputs.sample(a, 2 / 3, np.random.default_rng(0)))
            # A route leads from the first of 32 vertices to the middle one.
            ends = inputs.spaced_vertices(path, 32)[::16]
            libraries = graph_libraries.peers_by_job(path, is_directed, ends[0], ends[1], settings.threads)
            for job in jobs:
                own, alone = (bench_job(each, "graphs", path, job, ends) for each in (settings, reference(settings)))
                peers = [*libraries.get(job, []), *suitesparse.graph_peers(job, path)]
                yield from compare(settings, inputs.short_name(graph), {job: own}, peers, alone)


def on_generated(settings: Settings) -> Iterator[Figure]:
    return run(settings, inputs.SMALL)


def on_real(settings: Settings) -> Iterator[Figure]:
    files = sorted(settings.data.glob("graphs/*.gz")) if settings.data else []
    if not files and not settings.graphs:
        raise Skipped("neither --data nor MASKMUL_TEST_DATA has a folder graphs/ with compressed graphs")
    return run(settings, [str(file) for file in files])
