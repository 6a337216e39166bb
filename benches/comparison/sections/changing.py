"""A graph of 2 million vertices and 16 million edges that changes between queries, through benches/changing.

The peer is SuiteSparse with FalkorDB's delta matrices, as benches/changing/peer.c uses it. It needs a C compiler.
"""

import shutil
import statistics
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ..figures import Figure
from ..programs import bench, output_of, run_json, timing_of
from ..settings import ROOT, Settings, Skipped, require
from ..timing import Runner, check, compare, repeated, unchecked

# The entries at which the peer flushes a delta into its matrix.
THRESHOLDS = [1_000, 10_000, 100_000]
# Each run is a process, which first builds the graph.
REPEATS = 1
RESIZE_RUNS = 5


class Stream(NamedTuple):
    """In the order of the programs' arguments. The edits and the queries are those of one round."""

    vertices: int = 2_000_000
    edges: int = 16_000_000
    skewed: int = 0
    rows: int = 1
    rounds: int = 2_000
    edits: int = 10
    queries: int = 20
    threads: int = 1


STREAMS = {
    "10 edits to 20 queries": Stream(),
    "1000 edits to 20 queries": Stream(rounds=600, edits=1_000),
    "100 edits to 200 queries on 2 threads": Stream(rounds=200, edits=100, queries=200, threads=2),
    "10 edits to 20 queries of 16 rows": Stream(rows=16, rounds=400),
    "10 edits to 20 queries with hubs": Stream(skewed=1, rounds=500),
}


@contextmanager
def compiled_peer() -> Iterator[Path]:
    require("suitesparse_graphblas")
    import suitesparse_graphblas
    from suitesparse_graphblas import lib

    libraries = list(Path(suitesparse_graphblas.__file__).parent.with_suffix(".libs").glob("libgraphblas*"))
    if not libraries or shutil.which("cc") is None:
        raise Skipped("it needs a C compiler, and the library in the Linux wheel of suitesparse-graphblas")
    names = "GrB_NONBLOCKING GrB_MATERIALIZE GxB_SPARSITY_CONTROL GxB_SPARSE GxB_HYPERSPARSE GxB_HYPER_HASH".split()
    constants = [f"-D{name[4:]}={getattr(lib, name)}" for name in names]
    linking = [libraries[0], f"-Wl,-rpath,{libraries[0].parent}", "-pthread"]
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "peer"
        output_of(["cc", "-O2", *constants, ROOT / "benches/changing/peer.c", *linking, "-o", program])
        yield program


def streams(settings: Settings) -> Iterator[Figure]:
    """The peer is tried at each threshold, with and without hashes of the deltas' hyperlists.

    FalkorDB's mask is not exact, so the checksum comes from a form that is. The quickest counts, exact or not.
    """

    def ours(stream: Stream) -> Runner:
        return repeated(lambda: timing_of(bench(settings, "changing", ["stream", *stream])))

    def theirs(program: Path, *options: int) -> Runner:
        variables = {"OMP_NUM_THREADS": str(settings.threads)}
        return repeated(lambda: timing_of(run_json([program, "stream", *options], variables)))

    with compiled_peer() as program:
        for job in settings.chosen(STREAMS):
            peer = partial(theirs, program, *STREAMS[job])
            methods = [unchecked(peer(threshold, hashed, 0)) for threshold in THRESHOLDS for hashed in (0, 1)]
            peers = [("SuiteSparse", method) for method in [*methods, peer(THRESHOLDS[1], 0, 1)]]
            yield from compare(settings, "The whole stream", {job: ours(STREAMS[job])}, peers, repeats=REPEATS)


def resizes(settings: Settings) -> Iterator[Figure]:
    """A step uses up its matrix, so neither side can warm up. Each gives its median over processes that take turns."""
    words = ["resize", *Stream()[:2]]
    with compiled_peer() as program:
        variables = {"OMP_NUM_THREADS": str(settings.threads)}
        turns = [
            (bench(settings, "changing", words), run_json([program, *words], variables)) for _ in range(RESIZE_RUNS)
        ]
    for step in settings.chosen(turns[0][0]):
        for ours, theirs in turns:
            check(step, "the graph", timing_of(ours[step]).checksum, timing_of(theirs[step]).checksum)
        own, peer = (statistics.median(turn[side][step]["seconds"] for turn in turns) for side in (0, 1))
        yield Figure(step, "The step", own, "SuiteSparse", peer / own)


def pending(settings: Settings) -> Iterator[Figure]:
    """The program checks each result against that of the graph with its edits merged."""
    kinds = bench(settings, "changing", ["pending"])
    for query in settings.chosen(kinds):
        unedited, *edited = kinds[query]
        for case in edited:
            ratio = unedited["seconds"] / case["seconds"]
            yield Figure(query, f"{case['edits']:,} pending", case["seconds"], "the same with no edits", ratio)
