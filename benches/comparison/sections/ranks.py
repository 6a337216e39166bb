"""The table of docs/scaling.md: the triangle count on MPI ranks of one thread, beside one process and the model.

maskmul must be built with `--features mpi`. Options for mpirun go in its OMPI_ variables.
"""

import math
import shutil
import subprocess
from collections.abc import Iterator

from .. import inputs, machine
from ..figures import Figure
from ..programs import command, run_json, timing_of
from ..settings import Settings, Skipped
from ..tables import markdown
from ..timing import check

GRAPHS = ["kron20", "urand20", "mesh20"]
RANKS = ["2", "4", "16"]
REPEATS = 3
# What one core takes to cut out, send, receive and join a byte.
BYTE_SECONDS = 2e-9


def modelled_bytes(vertices: int, edges: int, ranks: int) -> float:
    """What a rank lacks of its rows, its columns and its tile; every degree; and the samples that choose the tiles."""
    down = min(max(round(math.sqrt(ranks)), 2), ranks)
    across = ranks / down
    others = 1 - 1 / ranks
    share = (1 / down - 1 / ranks) + others / across + (1 - 1 / across) / ranks
    return 4 * (edges + vertices) * share + (4 * vertices + 2**15 * (72 + 8 * ranks)) * others


def rows_of(settings: Settings, graph: str) -> Iterator[list[object]]:
    words = ["triangles", inputs.graph(settings, graph, settings.seed_or(0))]
    alone = command(settings, words)(REPEATS)
    yield [graph, "no MPI", f"{alone.seconds * 1e3:.0f}", "", "", ""]
    for count in map(int, settings.chosen(RANKS)):
        options = ["--backend", "cpu", "--threads", 1, "--repeat", REPEATS, "--distributed", "--json"]
        report = run_json(["mpirun", "-n", count, settings.maskmul, *words, *options])
        check("triangles", f"{graph} and {count} ranks", timing_of(report).checksum, alone.checksum)
        cores = min(count, machine.cores())
        traffic = modelled_bytes(report["vertices"], report["edges"], count)
        modelled_seconds = (alone.seconds + count * traffic * BYTE_SECONDS) / cores
        sent = sum(rank["bytes_sent"] for rank in report["ranks"]) / count
        yield [
            graph,
            count,
            f"{report['seconds'] * 1e3:.0f} ({modelled_seconds * 1e3:.0f})",
            f"{alone.seconds / report['seconds'] / cores:.0%}",
            f"{sent / 1e6:.0f} ({traffic / 1e6:.0f})",
            max(rank["peak_bytes"] for rank in report["ranks"]) // 10**6,
        ]


def run(settings: Settings) -> list[Figure]:
    """Its jobs are the numbers of ranks. It prints its own table, whose columns no figure has."""
    if shutil.which("mpirun") is None:
        raise Skipped("there is no mpirun")
    probe = [settings.maskmul, "triangles", inputs.graph(settings, "kron5", 0), "--distributed"]
    if subprocess.run(list(map(str, probe)), capture_output=True).returncode != 0:
        raise Skipped("maskmul does not run with --distributed; build it with `--features mpi`")
    rows = [row for graph in settings.graphs or GRAPHS for row in rows_of(settings, graph)]
    print(markdown(["Graph", "Ranks", "Time", "Efficiency", "MB sent", "Peak MB"], rows), end="\n\n")
    return []
