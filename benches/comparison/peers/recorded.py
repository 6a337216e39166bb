"""The peers that are not run here: their times as they were recorded, and the checksums of the large cases.

A recorded time counts only on the same model of processor, and for a section's own seed. docs/benchmarks.md says how
each was taken.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from .. import machine
from ..figures import Figure
from ..inputs import LARGE
from ..programs import Report, bench_jobs, command, reference, timing_of
from ..settings import Settings
from ..timing import Checksum, Timing, check

# A GPU's times hardly move, so it has one turn with this many repeats.
REPEATS = 5

LARGEST = ["kron20", "kron22", "urand22", "mesh22", "road24", "collab20"]
MEDIUM = ["kron18", "urand20", "mesh21", "road22", "collab18"]
SQUARED = ["mesh21", "kron15", "collab17", "urand18", "road24"]
SEARCHED = ["kron22", "urand22", "mesh22", "road24", "collab20"]

Item = TypeVar("Item")


def on(graphs: list[str], items: Sequence[Item | None]) -> dict[str, Item]:
    return {graph: item for graph, item in zip(graphs, items, strict=True) if item is not None}


# The processor, the job, the peer, and its milliseconds on each graph.
TIMES: list[tuple[str, str, str, dict[str, float]]] = [
    ("H100", "count", "WeTriC", on(LARGEST, [5.12, 34.2, 7.20, 2.45, 0.425, 1.15])),
    ("H200", "count", "WeTriC", on(LARGEST, [4.95, 31.8, 7.04, 2.45, 0.412, 1.14])),
    ("H100", "count", "GroupTC", on(LARGEST, [9.09, 56.3, 4.78, 2.74, 0.633, 1.29])),
    ("H200", "count", "GroupTC", on(LARGEST, [9.06, 55.8, 4.63, 2.74, 0.623, 1.29])),
    ("H100", "oriented", "SuiteSparse CUDA", on(LARGEST, [217, 1093, 28.4, 19.7, 45.1, 15.6])),
    ("H200", "oriented", "SuiteSparse CUDA", on(LARGEST, [216, 1085, 21.1, 16.5, 45.1, 15.4])),
    ("H100", "support", "SuiteSparse CUDA", on(LARGEST, [901, 6664, 43.7, 12.7, 2.57, 58.2])),
    ("H200", "support", "SuiteSparse CUDA", on(LARGEST, [890, 6574, 42.2, 12.8, 2.47, 56.2])),
    ("H100", "weighted", "SuiteSparse CUDA", on(LARGEST, [1080, 7703, 44.2, 20.0, 2.77, 70.1])),
    ("H200", "weighted", "SuiteSparse CUDA", on(LARGEST, [1061, None, 42.7, 20.1, 2.67, 67.9])),
    ("H100", "sddmm32", "cuSPARSE", on(LARGE, [3.44, 9.18, 2.70, 9.24, 1.03])),
    ("H200", "sddmm32", "cuSPARSE", on(LARGE, [3.56, 7.20, 2.84, 9.28, 1.02])),
    ("H100", "sddmm64", "cuSPARSE", on(LARGE, [4.25, 13.9, 5.17, 18.2, 1.88])),
    ("H200", "sddmm64", "cuSPARSE", on(LARGE, [4.30, 10.8, 5.28, 18.6, 1.83])),
    ("H200", "sddmm64", "dgSPARSE", on(LARGE, [1.21, 8.94, 4.14, None, 1.08])),
    ("H100", "sddmm128", "cuSPARSE", on(LARGE, [7.32, 26.6, 7.45, 26.3, 2.95])),
    ("H200", "sddmm128", "cuSPARSE", on(LARGE, [7.37, 19.4, 7.48, 26.9, 2.79])),
    ("H100", "spmm", "cuSPARSE", on(LARGE, [2.23, 16.6, 6.37, 7.31, 2.05])),
    ("H200", "spmm", "cuSPARSE", on(LARGE, [2.14, 14.5, 6.24, 6.34, 1.97])),
    ("H200", "spmm", "RoDe", on(LARGE, [1.07, 9.16, 1.94, None, 0.96])),
    ("H100", "spmv", "cuSPARSE", on(LARGE, [0.273, 1.17, 0.378, 0.300, 0.148])),
    ("H200", "spmv", "cuSPARSE", on(LARGE, [0.282, 1.06, 0.367, 0.255, 0.139])),
    ("H100", "transpose", "cuSPARSE", on(LARGE, [1.88, 13.8, 4.90, 2.46, 1.68])),
    ("H200", "transpose", "cuSPARSE", on(LARGE, [1.76, 11.0, 4.65, 2.23, 1.53])),
    ("H200", "square", "spECK", on(SQUARED, [35.6, 16.2, 61.4, 29.4, 19.2])),
    ("H200", "square", "OpSparse", on(SQUARED, [65.8, 229, None, 37.7, 7.98])),
    ("H200", "square", "MH-SpGEMM", on(SQUARED, [22.7, 82.0, None, 39.0, 14.1])),
    ("H200", "bfs", "SEP-Graph", on(SEARCHED, [4.29, 3.87, 25.5, 59.8, 3.24])),
    ("H200", "sssp", "SEP-Graph", on(SEARCHED, [10.1, 16.5, 36.0, 112, 8.12])),
    ("H200", "components", "ECL-CC", on(SEARCHED, [1.91, 3.69, 4.05, 1.60, 1.30])),
    ("16 Xeon cores", "directed", "MaskedSpGEMM", on(MEDIUM, [408, 287, 212, None, 125])),
]
# The peer's time does not depend on the values, so that of one job stands for another.
SAME_TIME = {"distinct": "weighted"}

TRIANGLES = on(LARGEST, [423761153, 2110537807, 5465, 184549376, 823562, 128362436])
SUPPORTED = on(LARGEST, [27394676, 108536872, 32788, 109051904, 4479914, 26821092])
# By seed and job. Those of tropical, distinct, thinned, directed and unrelated come from maskmul, and the rest from the
# peers.
ENTRIES = {
    (0, "oriented"): on(LARGEST, [13303659, 52899024, 5465, 50314872, 818762, 10607164]),
    **{(0, job): SUPPORTED for job in ["support", "weighted", "tropical", "distinct"]},
    (0, "thinned"): on(LARGE, [27077741, 31760, 107961737, 4355569, 26550541]),
    (0, "directed"): on(MEDIUM, [2947140, 4142, 24993052, 150661, 2763126]),
    (0, "unrelated"): on(MEDIUM, [16079, 32605, 54525952, 1118566, 798602]),
    (7, "square"): on(SQUARED, [262144000, 120855948, 464554581, 268110662, 108519615]),
    (7, "sssp"): on(SEARCHED, [2394288, 4194304, 4194304, 16611601, 989063]),
}
SUMS = {
    **{(0, job): TRIANGLES for job in ["count", "oriented", "triangles"]},
    (0, "support"): {graph: 6 * count for graph, count in TRIANGLES.items()},
    (0, "weighted"): on(LARGEST, [40706041040, 202696570500, 533782, 17214661630, 80797166, 12325498858]),
    (0, "tropical"): on(LARGEST, [123306252, 492127020, 264310, 452939940, 35710612, 123824236]),
    (0, "distinct"): on(LARGE, [40660052196, 523926, 17715626449, 79073333, 12321107059]),
    (0, "thinned"): on(LARGE, [39451357290, 507337, 17189133273, 76720859, 11954964201]),
    (0, "directed"): on(MEDIUM, [994134107, 67057, 1107153013, 2465630, 386156574]),
    (0, "unrelated"): on(MEDIUM, [375948, 522331, 8857278421, 19725912, 27643164]),
    (7, "square"): on(SQUARED, [22681678951, 7072078018, 9779796616, 4427203225, 2508345878]),
    (7, "bfs"): ENTRIES[7, "sssp"],
    (7, "sssp"): on(SEARCHED, [11877161, 38334834, 336462744, 101972333618, 5672850]),
    (7, "components"): on(SEARCHED, [1799212, 1, 1, 140610, 59511]),
}


def has_times(processor: str) -> bool:
    return any(where == processor for where, _, _, _ in TIMES)


def checksum(seed: int, job: str, graph: str) -> Checksum:
    tables = {"entries": ENTRIES.get((seed, job), {}), "sum": SUMS.get((seed, job), {})}
    return {field: table[graph] for field, table in tables.items() if graph in table}


class Recorded:
    """Makes the figures of a section whose peers do not run here. `reference` gives a checksum that is not recorded."""

    def __init__(self, settings: Settings, seed: int) -> None:
        self.settings = settings
        self.seed = settings.seed_or(seed)
        processor = machine.processor(settings)
        self.times = [row[1:] for row in TIMES if row[0] == processor and self.seed == seed]

    def of_command(self, job: str, graph: str, words: list[object]) -> Figure:
        wanted = checksum(self.seed, job, graph) or command(reference(self.settings), words)(0).checksum
        return self.figure(job, graph, command(self.settings, words)(REPEATS), wanted)

    def of_program(
        self, program: str, graph: str, path: Path, jobs: list[str], more: Sequence[object] = ()
    ) -> Iterator[tuple[Figure, Report]]:
        """The jobs share one process, because a large graph takes longer to load than they do."""
        wanted = {job: checksum(self.seed, job, graph) for job in jobs}
        if unknown := [job for job in jobs if not wanted[job]]:
            reports = bench_jobs(reference(self.settings), program, path, unknown, 0, more)
            wanted |= {job: timing_of(report).checksum for job, report in reports.items()}
        reports = bench_jobs(self.settings, program, path, jobs, REPEATS, more)
        for job in jobs:
            yield self.figure(job, graph, timing_of(reports[job]), wanted[job]), reports[job]

    def figure(self, job: str, graph: str, own: Timing, wanted: Checksum) -> Figure:
        check(job, graph, own.checksum, wanted)
        timed_job = SAME_TIME.get(job, job)
        peers = [(times[graph], peer) for name, peer, times in self.times if name == timed_job and graph in times]
        if not peers:
            return Figure(job, graph, own.seconds)
        milliseconds, peer = min(peers)
        return Figure(job, graph, own.seconds, peer, milliseconds / 1e3 / own.seconds)
