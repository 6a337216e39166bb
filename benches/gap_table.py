#!/usr/bin/env python3
"""Prints the graph tables in docs/performance.md: the CPU in turn with the GAP Benchmark Suite, and the GPU's times.

The graphs are generated with seed 7. The peer gets the best of its settings for each graph, and 32-bit weights.
"""

import argparse
import re
import statistics
import struct
import subprocess
from pathlib import Path

import numpy as np
import scipy.sparse
from jobs import geometric_mean, print_row

JOBS = "bfs,sssp,components,pagerank,betweenness,triangles"
DELTAS = [1, 2, 4, 16, 64]


def output_of(command: list[str | Path]) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def write_for_peer(path: Path) -> None:
    """Writes a symmetric matrix in the peer's serialised formats, without weights and with them."""
    matrix = scipy.sparse.load_npz(path).tocsr()
    ends = matrix.indices.astype(np.int32)
    for suffix, entries in {".sg": ends, ".wsg": np.column_stack([ends, matrix.data.astype(np.int32)])}.items():
        with path.with_suffix(suffix).open("wb") as file:
            file.write(struct.pack("<?qq", False, matrix.nnz, matrix.shape[0]))
            matrix.indptr.astype(np.int64).tofile(file)
            entries.tofile(file)


def time_peer(folder: Path, job: str, path: Path, sources: list[str]) -> float:
    """The milliseconds of the median trial. The first source is that of a search, and the rest of betweenness."""

    def run(program: str, *options: str, trials: int = 5) -> float:
        graph = path.with_suffix(".wsg" if program == "sssp" else ".sg")
        printed = output_of([folder / program, "-f", graph, "-n", str(trials), *options])
        return 1e3 * statistics.median(map(float, re.findall(r"Trial Time: +(\S+)", printed)))

    if job == "bfs":
        return run("bfs", "-r", sources[0], trials=9)
    if job == "sssp":
        return min(run("sssp", "-r", sources[0], "-d", str(delta), trials=3) for delta in DELTAS)
    if job == "components":
        return run("cc", trials=9)
    if job == "pagerank":
        return min(run(program, "-t", "1e-4", "-i", "1000", trials=3) for program in ["pr", "pr_spmv"])
    if job == "betweenness":
        return sum(run("bc", "-r", source, "-i", "1", trials=1) for source in sources[1:])
    return run("tc", trials=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maskmul", help="the binary")
    parser.add_argument("bench", help="the binary of benches/graphs.rs")
    parser.add_argument("folder", type=Path, help="where the graphs are kept")
    parser.add_argument("--peer", type=Path, help="the folder of the peer's programs")
    parser.add_argument("--graphs", default="kron22,urand22,mesh22,road24,collab20")
    parser.add_argument("--jobs", default=JOBS)
    parser.add_argument("--backends", default="cpu")
    args = parser.parse_args()
    graphs, jobs, backends = args.graphs.split(","), args.jobs.split(","), args.backends.split(",")

    own: dict[tuple[str, str, str], float] = {}
    peer: dict[tuple[str, str], float] = {}
    for graph in graphs:
        path = args.folder / f"{graph}.npz"
        if not path.exists():
            output_of([args.maskmul, "generate", graph, "--seed", "7", "-o", path])
        printed = output_of([args.bench, path, args.backends, *jobs])
        print(graph, printed, flush=True)
        (_, *sources), *lines = map(str.split, printed.splitlines())
        own.update({(job, backend, graph): float(milliseconds) for job, backend, milliseconds, _ in lines})
        if args.peer:
            if not path.with_suffix(".wsg").exists():
                write_for_peer(path)
            peer.update({(job, graph): time_peer(args.peer, job, path, sources) for job in jobs})
            print("peer", *(f"{job} {peer[job, graph]:.3g}" for job in jobs), flush=True)

    for backend in backends:
        print_row([backend, *graphs, "Mean"], header=True)
        for job in jobs:
            cells = [f"{own[job, backend, graph]:.3g}" for graph in graphs]
            if backend == "cpu" and peer:
                ratios = [peer[job, graph] / own[job, backend, graph] for graph in graphs]
                cells = [f"{cell} ({ratio:.1f}x)" for cell, ratio in zip(cells, ratios, strict=True)]
                print_row([job, *cells, f"**{geometric_mean(ratios):.1f}x**"])
            else:
                print_row([job, *cells, ""])


if __name__ == "__main__":
    main()
