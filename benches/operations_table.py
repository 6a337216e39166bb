#!/usr/bin/env python3
"""Prints the table of operations in docs/performance.md: beside SuiteSparse:GraphBLAS on the CPU, or on the GPU beside
cuSPARSE's recorded times and the bandwidth of a copy. A job whose two sums differ stops the script.

`cargo bench --bench operations --no-run` builds and names the executable.
"""

import argparse
import math
import os
import sys
from operator import itemgetter
from pathlib import Path

from jobs import Jobs, Report, geometric_mean, print_row, run_json

JOBS = "square,spmm,spmv,transpose,union,intersection,apply,tril,select,reduce,reduce_rows,reduce_columns,build,sorted"
# Milliseconds on an H200, and the bytes a second that it copies.
CUSPARSE = {
    "square": {"urand22": 87.9, "mesh22": 60.8, "collab20": 31.9},
    "spmm": {"kron20": 2.14, "urand22": 14.5, "mesh22": 6.24, "road24": 6.34, "collab20": 1.97},
    "spmv": {"kron20": 0.282, "urand22": 1.06, "mesh22": 0.367, "road24": 0.255, "collab20": 0.139},
    "transpose": {"kron20": 1.76, "urand22": 11.0, "mesh22": 4.65, "road24": 2.23, "collab20": 1.53},
}
COPY_RATE = 4.3e12


def measure(args: argparse.Namespace, job: str, name: str) -> tuple[Report, float | None]:
    """Our report, and how many times as fast as the peer or a copy that is."""
    path = Jobs(args.maskmul, args.folder, [], args.seed).graph(name, oriented=job == "square")
    own = run_json([args.operations, path, "gpu" if args.gpu else "cpu", job])[job]
    script = str(Path(__file__).with_name("suitesparse_job.py"))
    if args.gpu:
        peer = run_json([args.operations, path, "cpu", job])[job]
        seconds = CUSPARSE[job].get(name, math.nan) / 1e3 if job in CUSPARSE else own["bytes"] / COPY_RATE
    else:
        peer = run_json([sys.executable, script, job, path, args.threads])
        for _ in range(1, args.rounds):
            own = min(own, run_json([args.operations, path, "cpu", job])[job], key=itemgetter("seconds"))
            peer = min(peer, run_json([sys.executable, script, job, path, args.threads]), key=itemgetter("seconds"))
        seconds = peer["seconds"]
    if not math.isclose(own["sum"], peer["sum"], rel_tol=1e-12):
        raise SystemExit(f"{job} on {name} differs: {own} {peer}")
    return own, None if math.isnan(seconds) else seconds / own["seconds"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maskmul", help="the binary")
    parser.add_argument("operations", help="the benchmark's executable")
    parser.add_argument("folder", type=Path, help="where inputs are kept; NAME.npz there may be any symmetric matrix")
    parser.add_argument("--gpu", action="store_true")
    parser.add_argument("--graphs", help="by default the five small ones, or with --gpu the five large")
    parser.add_argument("--jobs", default=JOBS)
    parser.add_argument("--threads", default=str(os.cpu_count()))
    parser.add_argument("--rounds", type=int, default=2, help="on the CPU, the best of this many turns counts")
    parser.add_argument("--seed", type=int, default=0, help="for graphs that are not in the folder yet")
    args = parser.parse_args()
    os.environ["RAYON_NUM_THREADS"] = args.threads
    usual = "kron20,urand22,mesh22,road24,collab20" if args.gpu else "kron16,urand18,mesh18,road20,collab17"
    graphs = (args.graphs or usual).split(",")

    print_row(["Job", *graphs, "Mean"], header=True)
    for job in args.jobs.split(","):
        results = [measure(args, job, name) for name in graphs]
        cells = [f"{own['seconds'] * 1e3:.3g}" + (f" ({ratio:.2g}x)" if ratio else "") for own, ratio in results]
        print_row([job, *cells, f"**{geometric_mean(ratio for _, ratio in results if ratio):.2g}x**"])


if __name__ == "__main__":
    main()
