#!/usr/bin/env python3
"""Prints a table of graph algorithms for docs/performance.md: on the CPU, beside the best of NetworKit, igraph and
SuiteSparse. A job whose checksums differ stops the script.

It needs `pip install networkit igraph suitesparse-graphblas scipy`.
"""

import argparse
import json
import math
import os
import sys
import tempfile
from operator import itemgetter
from pathlib import Path

import numpy as np
import scipy.sparse
from jobs import Jobs, Report, geometric_mean, print_row, run_json

JOBS = (
    "triangles,clustering,truss4,truss16,jaccard,bfs,sssp,pagerank,components,betweenness,"
    "cores,strong,communities,tree,route,seeds,iterations,directed"
)
PEERS = ["networkit", "igraph", "suitesparse"]
# The jobs that get the directed form of a graph, and the iterations of those that have a fixed number.
DIRECTED_JOBS = ["strong", "directed"]
ITERATIONS = 10


def load(path: str | Path) -> scipy.sparse.csr_array:
    return scipy.sparse.csr_array(scipy.sparse.load_npz(path))


def sources(matrix: scipy.sparse.csr_array) -> list[int]:
    """32 vertices, evenly spaced among those of at least the mean degree. Searches start from the first, and a route
    leads to the middle one."""
    degrees = np.diff(matrix.indptr)
    return [int(part[len(part) // 2]) for part in np.array_split(np.flatnonzero(degrees >= degrees.mean()), 32)]


def graph_file(jobs: Jobs, graph: str, job: str) -> str:
    """The matrix of a job. The directed form of a symmetric graph lacks a third of its entries, taken at random."""
    if Path(graph).is_file():
        graph = import_graph(jobs, Path(graph))
    path = jobs.graph(graph)
    if job not in DIRECTED_JOBS:
        return path
    directed = jobs.folder / f"{graph}.directed.npz"
    if not directed.exists():
        matrix = load(path)
        matrix.data *= np.random.default_rng(0).random(matrix.nnz) < 2 / 3
        matrix.eliminate_zeros()
        scipy.sparse.save_npz(directed, matrix, compressed=False)
    return str(directed)


def import_graph(jobs: Jobs, file: Path) -> str:
    """Stores a file's graph like a generated one: symmetric, with their weights, and with no unused id or loop."""
    name = file.name.split(".")[0]
    path = jobs.folder / f"{name}.npz"
    if not path.exists():
        run_json([jobs.maskmul, "convert", str(file), str(path), "--json"])
        listed = load(path).tocoo()
        ids, ends = np.unique([listed.row, listed.col], return_inverse=True)
        ends = ends[:, ends[0] != ends[1]]
        rows, cols = np.unique(np.hstack([ends, ends[::-1]]), axis=1)
        matrix = scipy.sparse.csr_array((1.0 + (rows + cols) % 7, (rows, cols)), shape=(len(ids), len(ids)))
        scipy.sparse.save_npz(path, matrix, compressed=False)
    return name


def command_of(job: str, path: str) -> list[str]:
    chosen = [str(vertex) for vertex in sources(load(path))]
    return {
        "bfs": ["bfs", "--source", chosen[0]],
        "sssp": ["sssp", "--source", chosen[0]],
        "tree": ["sssp", "--source", chosen[0], "-o", os.devnull],
        "route": ["sssp", "--source", chosen[0], "--target", chosen[len(chosen) // 2]],
        "betweenness": ["betweenness", "--sources", ",".join(chosen)],
        "strong": ["components", "--strong"],
        "communities": ["communities", "--iterations", str(ITERATIONS)],
        "seeds": ["pagerank", "--seeds", chosen[0]],
        "iterations": ["pagerank", "--iterations", str(ITERATIONS)],
        "directed": ["clustering", "--directed"],
    }.get(job, ["truss", "-k", job[5:]] if job.startswith("truss") else [job])


def run_own(maskmul: list[str], job: str, path: str) -> Report:
    command = command_of(job, path)
    report = run_json([*maskmul, *command, path, "--repeat", "5", "--json"])
    fields = [name for name in ("triangles", "truss_edges", "components", "distance") if name in report]
    if fields:
        return {**report, "sum": float(report[fields[0]])}
    with tempfile.TemporaryDirectory() as folder:
        without_output = command[: command.index("-o")] if "-o" in command else command
        run_json([*maskmul, *without_output, path, "-o", f"{folder}/out.csv", "--json"])
        values = np.loadtxt(f"{folder}/out.csv", delimiter=",", skiprows=1, usecols=2 if job == "jaccard" else 1)
    return {**report, "sum": values.max() if command[0] == "pagerank" else values.sum()}


def run_peers(job: str, path: str, threads: str) -> list[Report]:
    """The peers' reports are kept beside the graph, because some take minutes. Remove them to time those again."""
    kept, script = Path(f"{path}.{job}.{threads}.json"), str(Path(__file__).with_name("graph_peer.py"))
    if not kept.exists():
        reports = [{"name": peer, **run_json([sys.executable, script, peer, job, path, threads])} for peer in PEERS]
        kept.write_text(json.dumps([report for report in reports if "seconds" in report]))
    return list(json.loads(kept.read_text()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maskmul", help="the binary")
    parser.add_argument("folder", type=Path, help="where inputs are kept; NAME.npz there may be any symmetric matrix")
    parser.add_argument("--graphs", default="kron16,urand18,mesh18,road20,collab17", help="names or graph files")
    parser.add_argument("--jobs", default=JOBS)
    parser.add_argument("--threads", default=str(os.cpu_count()))
    args = parser.parse_args()
    graphs = args.graphs.split(",")
    on_cpu = [args.maskmul, "--backend", "cpu", "--threads", args.threads]
    jobs = Jobs(args.maskmul, args.folder, [])

    print_row(["Job", *(Path(graph).name.split(".")[0] for graph in graphs), "Mean"], header=True)
    for job in args.jobs.split(","):
        cells, ratios = [], []
        for graph in graphs:
            path = graph_file(jobs, graph, job)
            peers, own = run_peers(job, path, args.threads), run_own(on_cpu, job, path)
            if any(
                peer["sum"] is not None and not math.isclose(peer["sum"], own["sum"], rel_tol=1e-6) for peer in peers
            ):
                raise SystemExit(f"{job} on {path} differs: {own} {peers}")
            best = min(peers, key=itemgetter("seconds"))
            ratios.append(best["seconds"] / own["seconds"])
            cells.append(f"{own['seconds'] * 1e3:.3g} ({ratios[-1]:.2g}x {best['name'][0].upper()})")
        print_row([job, *cells, f"**{geometric_mean(ratios):.2g}x**"])


if __name__ == "__main__":
    main()
