"""The six jobs of the GAP Benchmark Suite, through benches/graphs.rs.

bfs finds parents. It and sssp start at the first vertex of the highest degree. pagerank is unweighted, to a
tolerance of 1e-4. betweenness has four sources.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from .. import inputs
from ..figures import Figure
from ..peers import gap, recorded
from ..programs import bench_job, reference
from ..settings import Settings, Skipped
from ..timing import compare

JOBS = ["bfs", "sssp", "components", "pagerank", "betweenness", "triangles"]
SEED = 7
BETWEENNESS_SOURCES = 4
# With fewer threads than this, the graphs are smaller.
MANY_THREADS = 8
FOR_FEW_THREADS = ["kron20", "urand20", "mesh20", "road22", "collab18"]


def vertices(path: Path) -> list[int]:
    return [int(inputs.degrees(path).argmax()), *inputs.spaced_vertices(path, BETWEENNESS_SOURCES)]


def in_turn(settings: Settings) -> Iterator[Figure]:
    if settings.gap is None:
        raise Skipped("--gap does not name the programs of the GAP Benchmark Suite")
    graphs = recorded.SEARCHED if settings.threads >= MANY_THREADS else FOR_FEW_THREADS
    for graph, jobs in settings.cases_by_graph(dict.fromkeys(JOBS, graphs)).items():
        path = inputs.graph(settings, graph, settings.seed_or(SEED))
        chosen = vertices(path)
        for job in jobs:
            own, alone = (bench_job(each, "graphs", path, job, chosen) for each in (settings, reference(settings)))
            peers = gap.peers(settings, settings.gap, job, path, chosen[0], chosen[1:])
            yield from compare(settings, inputs.short_name(graph), {job: own}, peers, alone)


def on_gpu(settings: Settings) -> Iterator[Figure]:
    peers = recorded.Recorded(settings, SEED)
    cases = settings.cases_by_graph(dict.fromkeys(JOBS, recorded.SEARCHED))
    paths = inputs.side_by_side(partial(inputs.graph, settings, seed=peers.seed), cases)
    for (graph, path), jobs in zip(paths.items(), cases.values(), strict=True):
        for figure, _ in peers.of_program("graphs", graph, path, jobs, vertices(path)):
            yield figure
