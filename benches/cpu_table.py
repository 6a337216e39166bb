#!/usr/bin/env python3
"""Prints the CPU tables of docs/performance.md, running maskmul and SuiteSparse:GraphBLAS in turn.

It needs `pip install suitesparse-graphblas scipy`. A job whose two sums differ stops the script.
"""

import argparse
import os
import sys
from pathlib import Path

from jobs import Jobs, geometric_mean, print_row, run_json


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maskmul", help="the binary")
    parser.add_argument("folder", type=Path, help="where inputs are kept; NAME.npz there may be any symmetric matrix")
    parser.add_argument("--graphs", default="kron16,urand18,mesh18,road20,collab17")
    parser.add_argument("--jobs", default="oriented,support,weighted,tropical,triangles,sddmm64")
    parser.add_argument("--threads", default=str(os.cpu_count()))
    parser.add_argument("--seed", type=int, default=0, help="for graphs that are not in the folder yet")
    args = parser.parse_args()
    jobs = Jobs(args.maskmul, args.folder, ["--backend", "cpu", "--threads", args.threads], args.seed)
    graphs, peer_script = args.graphs.split(","), str(Path(__file__).with_name("suitesparse_job.py"))

    print_row(["Job", *graphs, "Mean", "Mean with AVX2", "Most memory"], header=True)
    for job in args.jobs.split(","):
        cells, ratios, avx2_ratios, memory = [], [], [], []
        for name in graphs:
            peer = run_json([sys.executable, peer_script, job, jobs.graph(name, job == "oriented"), args.threads])
            own = jobs.run(job, name)
            os.environ["MASKMUL_SIMD"] = "avx2"
            avx2 = jobs.run(job, name)
            del os.environ["MASKMUL_SIMD"]
            if not own["sum"] == avx2["sum"] == peer["sum"]:
                raise SystemExit(f"{job} on {name} differs: {own} {avx2} {peer}")
            ratios.append(peer["seconds"] / own["seconds"])
            avx2_ratios.append(peer["seconds"] / avx2["seconds"])
            memory.append(own["peak_bytes"] / peer["peak_bytes"])
            cells.append(f"{own['seconds'] * 1e3:.3g} ({ratios[-1]:.1f}x)")
        means = f"**{geometric_mean(ratios):.1f}x**", f"{geometric_mean(avx2_ratios):.1f}x"
        print_row([job, *cells, *means, f"{max(memory):.0%}"])


if __name__ == "__main__":
    main()
