#!/usr/bin/env python3
"""Prints the table of operations in docs/performance.md: beside SuiteSparse:GraphBLAS on the CPU, or on the GPU beside
cuSPARSE's recorded times and the bandwidth of a copy. A job whose two sums differ stops the script.

`cargo bench --bench operations --no-run` builds and names the executable.
"""

import argparse
import itertools
import math
import os
import sys
from collections.abc import Iterator
from operator import itemgetter
from pathlib import Path

from jobs import Jobs, Report, geometric_mean, print_row, run_json

JOBS = (
    "square,spmm,spmv,transpose,union,intersection,apply,tril,select,chain,reduce,reduce_rows,reduce_columns,"
    "build,sorted"
)
SMALL = ["kron16", "urand18", "mesh18", "road20", "collab17"]
LARGE = ["kron20", "urand22", "mesh22", "road24", "collab20"]
# For each card, cuSPARSE's milliseconds on the large graphs, where it has any; and the bytes a second that it copies.
CUSPARSE = {
    "H100": {
        "square": [0, 90.3, 61.2, 0, 32.4],
        "spmm": [2.23, 16.6, 6.37, 7.31, 2.05],
        "spmv": [0.273, 1.17, 0.378, 0.300, 0.148],
        "transpose": [1.88, 13.8, 4.90, 2.46, 1.68],
    },
    "H200": {
        "square": [0, 87.9, 60.8, 0, 31.9],
        "spmm": [2.14, 14.5, 6.24, 6.34, 1.97],
        "spmv": [0.282, 1.06, 0.367, 0.255, 0.139],
        "transpose": [1.76, 11.0, 4.65, 2.23, 1.53],
    },
}
COPY_RATES = {"H100": 3.0e12, "H200": 4.3e12}

# Our report, and the seconds that the peer or a copy takes, or zero.
Outcome = tuple[Report, float]


def run(args: argparse.Namespace, path: str, backend: str, jobs: list[str], repeats: int = 5) -> Report:
    return run_json([args.operations, path, backend, ",".join(jobs), str(repeats)])


def check(job: str, path: str, own: Report, other: Report) -> None:
    if not math.isclose(own["sum"], other["sum"], rel_tol=1e-12):
        raise SystemExit(f"{job} on {path} differs: {own} {other}")


def on_cpu(args: argparse.Namespace, name: str, path: str, jobs: list[str]) -> Iterator[Outcome]:
    script = str(Path(__file__).with_name("suitesparse_job.py"))
    for job in jobs:
        turns = [
            (run(args, path, "cpu", [job])[job], run_json([sys.executable, script, job, path, args.threads]))
            for _ in range(args.rounds)
        ]
        own, peer = (min(reports, key=itemgetter("seconds")) for reports in zip(*turns, strict=True))
        check(job, path, own, peer)
        yield own, peer["seconds"]


def on_gpu(args: argparse.Namespace, name: str, path: str, jobs: list[str]) -> Iterator[Outcome]:
    card = "H200" if "H200" in run_json([args.maskmul, "devices", "--json"])["gpu"] else "H100"
    reports, wanted = run(args, path, "gpu", jobs), run(args, path, "cpu", jobs, repeats=0)
    for job in jobs:
        own = reports[job]
        check(job, path, own, wanted[job])
        if job in CUSPARSE[card]:
            yield own, CUSPARSE[card][job][LARGE.index(name)] / 1e3 if name in LARGE else 0
        else:
            yield own, own["bytes"] / COPY_RATES[card]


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
    graphs = args.graphs.split(",") if args.graphs else LARGE if args.gpu else SMALL
    jobs, inputs = args.jobs.split(","), Jobs(args.maskmul, args.folder, [], args.seed)

    outcomes: dict[tuple[str, str], Outcome] = {}
    for name, oriented in itertools.product(graphs, [True, False]):
        # The square of a large graph with hubs has billions of entries.
        own = [job for job in jobs if (job == "square") == oriented and (job, name) != ("square", "kron20")]
        if own:
            found = (on_gpu if args.gpu else on_cpu)(args, name, inputs.graph(name, oriented), own)
            outcomes |= {(job, name): outcome for job, outcome in zip(own, found, strict=True)}
    print_row(["Job", *graphs, "Mean"], header=True)
    for job in jobs:
        times = {name: outcomes[job, name][0]["seconds"] for name in graphs if (job, name) in outcomes}
        ratios = {name: outcomes[job, name][1] / time for name, time in times.items() if outcomes[job, name][1]}
        cells = {name: f"{time * 1e3:.3g}" for name, time in times.items()}
        cells |= {name: f"{cells[name]} ({ratio:.2g}x)" for name, ratio in ratios.items()}
        mean = f"**{geometric_mean(ratios.values()):.2g}x**" if ratios else ""
        print_row([job, *(cells.get(name, "") for name in graphs), mean])


if __name__ == "__main__":
    main()
