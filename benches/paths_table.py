#!/usr/bin/env python3
"""Prints the table of searches beside SciPy's in docs/performance.md.

A search starts at the first vertex of the highest degree.
A file is a symmetric matrix, as .npz or Matrix Market. Both sides are warm, take turns, and give their median of five.
"""

import argparse
import math
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse
from jobs import print_row, run_json
from scipy.sparse import csgraph


def median_seconds(job: Callable[[], object]) -> float:
    times = []
    for _ in range(5):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maskmul", help="the binary")
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--backend", default="cpu")
    args = parser.parse_args()
    print_row(["Graph", "sssp", "bfs"], header=True)
    for path in args.files:
        is_npz = path.suffix == ".npz"
        matrix = scipy.sparse.csr_array(scipy.sparse.load_npz(path) if is_npz else scipy.io.mmread(path), dtype=float)
        source = int(np.diff(matrix.indptr).argmax())
        distances = csgraph.dijkstra(matrix, indices=source)
        distances = distances[np.isfinite(distances)]
        peers = {
            "sssp": partial(csgraph.dijkstra, indices=source),
            "bfs": partial(csgraph.breadth_first_order, i_start=source),
        }
        cells = []
        for job, peer in peers.items():
            # With an output, a breadth-first search finds parents, as SciPy's does.
            options = ["--source", str(source if is_npz else source + 1), "--backend", args.backend, "-o", "/dev/null"]
            own = run_json([args.maskmul, job, str(path), *options, "--repeat", "5", "--json"])
            if own["reached"] != len(distances) or (
                job == "sssp" and not math.isclose(own["farthest"], distances.max())
            ):
                raise SystemExit(f"{job} on {path} differs: {own}")
            cells.append(f"{own['seconds'] * 1e3:.3g} ({median_seconds(partial(peer, matrix)) / own['seconds']:.1f}x)")
        print_row([path.name.partition(".")[0], *cells])


if __name__ == "__main__":
    main()
