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

JOBS = "triangles,clustering,truss4,truss16,jaccard,bfs,sssp,pagerank,components,betweenness"
PEERS = ["networkit", "igraph", "suitesparse"]


def sources(matrix: scipy.sparse.csr_array) -> list[int]:
    """32 vertices, evenly spaced among those of at least the mean degree. Searches start from the first."""
    degrees = np.diff(matrix.indptr)
    return [int(part[len(part) // 2]) for part in np.array_split(np.flatnonzero(degrees >= degrees.mean()), 32)]


def run_own(maskmul: list[str], job: str, path: str) -> Report:
    chosen = [str(vertex) for vertex in sources(scipy.sparse.load_npz(path))]
    command = {
        "bfs": ["bfs", "--source", chosen[0]],
        "sssp": ["sssp", "--source", chosen[0]],
        "betweenness": ["betweenness", "--sources", ",".join(chosen)],
    }.get(job, ["truss", "-k", job[5:]] if job.startswith("truss") else [job])
    report = run_json([*maskmul, *command, path, "--repeat", "5", "--json"])
    report["sum"] = report.get("triangles", report.get("truss_edges", report.get("components")))
    if report["sum"] is None:
        with tempfile.TemporaryDirectory() as folder:
            run_json([*maskmul, *command, path, "-o", f"{folder}/out.csv", "--json"])
            values = np.loadtxt(f"{folder}/out.csv", delimiter=",", skiprows=1, usecols=2 if job == "jaccard" else 1)
        report["sum"] = values.max() if job == "pagerank" else values.sum()
    return report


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
    parser.add_argument("--graphs", default="kron16,urand18,mesh18,road20,collab17")
    parser.add_argument("--jobs", default=JOBS)
    parser.add_argument("--threads", default=str(os.cpu_count()))
    args = parser.parse_args()
    graphs = args.graphs.split(",")
    on_cpu = [args.maskmul, "--backend", "cpu", "--threads", args.threads]

    print_row(["Job", *graphs, "Mean"], header=True)
    for job in args.jobs.split(","):
        cells, ratios = [], []
        for path in map(Jobs(args.maskmul, args.folder, []).graph, graphs):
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
