#!/usr/bin/env python3
"""Prints the table of ranks in docs/scaling.md: the triangle count on MPI ranks of one thread each, beside one process
and the cost model. A job whose sums differ stops the script.

maskmul must be built with `--features mpi`. Options for mpirun go in its OMPI_ variables.
"""

import argparse
import math
import os
from pathlib import Path

from jobs import Jobs, print_row, run_json

# What one core takes to cut out, send, receive and join a byte.
BYTE_SECONDS = 2e-9


def modelled_bytes(vertices: int, edges: int, ranks: int) -> float:
    """What a rank lacks of its rows, its columns and its tile; every degree; and the samples that choose the tiles."""
    down = min(max(round(math.sqrt(ranks)), 2), ranks)
    across, others = ranks / down, 1 - 1 / ranks
    share = (1 / down - 1 / ranks) + others / across + (1 - 1 / across) / ranks
    return 4 * (edges + vertices) * share + (4 * vertices + 2**15 * (72 + 8 * ranks)) * others


def on_ranks(jobs: Jobs, name: str, counts: list[int]) -> None:
    command = [jobs.maskmul, "triangles", jobs.graph(name), "--backend", "cpu", "--threads", "1"]
    alone = run_json([*command, "--json"])
    print_row([name, "no MPI", f"{alone['seconds'] * 1e3:.0f}", "", "", alone["peak_bytes"] // 10**6])
    for count in counts:
        report = run_json(["mpirun", "-n", str(count), *command, "--repeat", "3", "--distributed", "--json"])
        if report["triangles"] != alone["triangles"]:
            raise SystemExit(f"{name} on {count} ranks differs: {report} {alone}")
        sent, peak = ([rank[field] for rank in report["ranks"]] for field in ("bytes_sent", "peak_bytes"))
        cores, traffic = min(count, os.cpu_count() or 1), modelled_bytes(report["vertices"], report["edges"], count)
        seconds = (alone["seconds"] + count * traffic * BYTE_SECONDS) / cores
        times = f"{report['seconds'] * 1e3:.0f} ({seconds * 1e3:.0f})"
        efficiency = f"{alone['seconds'] / report['seconds'] / cores:.0%}"
        megabytes = f"{sum(sent) / count / 1e6:.0f} ({traffic / 1e6:.0f})"
        print_row([name, count, times, efficiency, megabytes, max(peak) // 10**6])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maskmul", help="the binary")
    parser.add_argument("folder", type=Path, help="where inputs are kept")
    parser.add_argument("--graphs", default="kron22")
    parser.add_argument("--ranks", default="2,4,16")
    args = parser.parse_args()
    jobs = Jobs(args.maskmul, args.folder, [])
    print_row(["Graph", "Ranks", "Time", "Efficiency", "MB sent", "Peak MB"], header=True)
    for name in args.graphs.split(","):
        on_ranks(jobs, name, [int(count) for count in args.ranks.split(",")])


if __name__ == "__main__":
    main()
