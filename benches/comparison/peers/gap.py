"""The programs of the GAP Benchmark Suite. They get the best of their settings for each graph, and 32-bit weights."""

import re
import statistics
import struct
from functools import partial
from pathlib import Path

import numpy as np

from .. import inputs
from ..programs import output_of
from ..settings import Settings
from ..timing import Peers, Runner, Timing

BUCKET_WIDTHS = [1, 2, 4, 16, 64]
# Where a program prints what maskmul's checksum has.
CHECKSUMS = {
    "bfs": ("sum", r"BFS Tree has (\d+) nodes"),
    "sssp": ("entries", r"SSSP Tree reaches (\d+) nodes"),
    "cc": ("sum", r"There are (\d+) components"),
    "tc": ("sum", r"(\d+) triangles"),
}


def serialise(source: Path, target: Path) -> None:
    """Writes a symmetric matrix in the suite's own format, which has weights if its name ends in .wsg."""
    matrix = inputs.load(source)
    columns = [matrix.indices, matrix.data] if target.suffix == ".wsg" else [matrix.indices]
    with target.open("wb") as file:
        file.write(struct.pack("<?qq", False, matrix.nnz, matrix.shape[0]))
        matrix.indptr.astype(np.int64).tofile(file)
        np.column_stack([column.astype(np.int32) for column in columns]).tofile(file)


def runner(settings: Settings, program: Path, path: Path, *options: object) -> Runner:
    graph = inputs.written(
        settings, path.stem + (".wsg" if program.name == "sssp" else ".sg"), partial(serialise, path)
    )

    def turn(repeats: int) -> Timing:
        words = [program, "-f", graph, "-a", "-n", repeats + 1, *options]
        printed = output_of(words, {"OMP_NUM_THREADS": str(settings.threads)})
        seconds = [float(time) for time in re.findall(r"Trial Time: +(\S+)", printed)]
        checksum = {}
        if program.name in CHECKSUMS:
            field, pattern = CHECKSUMS[program.name]
            checksum[field] = int(re.findall(pattern, printed)[-1])
        return Timing(statistics.median(seconds[1:] or seconds), checksum)

    return turn


def peers(settings: Settings, folder: Path, job: str, path: Path, source: int, others: list[int]) -> Peers:
    def run(program: str, *options: object) -> Runner:
        return runner(settings, folder.resolve() / program, path, *options)

    def from_each_source(repeats: int) -> Timing:
        return Timing(sum(run("bc", "-r", other, "-i", 1)(repeats).seconds for other in others))

    methods: dict[str, list[Runner]] = {
        "bfs": [run("bfs", "-r", source)],
        "sssp": [run("sssp", "-r", source, "-d", width) for width in BUCKET_WIDTHS],
        "components": [run("cc")],
        "pagerank": [run(program, "-t", "1e-4", "-i", 1000) for program in ("pr", "pr_spmv")],
        "betweenness": [from_each_source],
        "triangles": [run("tc")],
    }
    return [("GAP", method) for method in methods[job]]
