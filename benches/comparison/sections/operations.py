"""The operations around the product, through benches/operations.rs. A is a graph in f64.

spmm, spmv, transpose          in f32: A times a full matrix of 64 columns or of one; and A' by row
union, intersection            A + B and A .* B, where B is A with each row moved on by one
apply, tril, select            2 A; the entries below the diagonal; those above 3
chain                          the sum of the values |A - 4| that are over 1
reduce, reduce_rows, _columns  by plus
build, sorted                  A from arrays of coordinates, scattered or in order
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from .. import inputs, machine
from ..figures import Figure
from ..peers import recorded
from ..programs import bench_job
from ..settings import Settings, require
from ..timing import compare

ON_GPU = "spmm spmv transpose union intersection apply tril select chain reduce reduce_rows reduce_columns".split()
ON_CPU = [*ON_GPU, "build", "sorted"]
# The bytes a second that each card reads and writes in a copy.
COPY_RATES = {"H100": 3.0e12, "H200": 4.3e12}


def in_turn(settings: Settings) -> Iterator[Figure]:
    require("suitesparse_graphblas")
    from ..peers import suitesparse

    suitesparse.start(settings.threads)
    for job, graphs in settings.cases(dict.fromkeys(ON_CPU, inputs.SMALL)).items():
        for graph, path in inputs.side_by_side(
            partial(inputs.graph, settings, seed=settings.seed_or(0)), graphs
        ).items():
            own = {job: bench_job(settings, "operations", path, job)}
            yield from compare(settings, graph, own, suitesparse.as_peers(suitesparse.operation(job, path)))


def on_gpu(settings: Settings) -> Iterator[Figure]:
    """A job that no peer has stands beside a copy of the bytes that it must read and write."""
    peers = recorded.Recorded(settings, 0)
    copy_rate = COPY_RATES.get(machine.processor(settings))
    for graph, jobs in settings.cases_by_graph(dict.fromkeys(ON_GPU, inputs.LARGE)).items():
        path = inputs.graph(settings, graph, peers.seed)
        for figure, report in peers.of_program("operations", inputs.short_name(graph), path, jobs):
            if figure.peer is None and copy_rate:
                figure = replace(figure, peer="a copy", ratio=report["bytes"] / copy_rate / figure.seconds)
            yield figure
