#!/usr/bin/env python3
"""Prints the GPU tables of docs/performance.md: gpu_table.py MASKMUL FOLDER [JOB ...]

FOLDER receives 25 GB of inputs. A job whose checksum is wrong stops the script.
"""

import sys
from functools import cache
from pathlib import Path

import numpy as np
from jobs import Jobs, Report, dense_period, geometric_mean, print_row, run_json

GRAPHS = ["kron20", "kron22", "urand22", "mesh22", "road24", "collab20"]
EDGES = [31405930, 128314072, 134217252, 109051904, 48659518, 26821102]
TRIANGLES = [423761153, 2110537807, 5465, 184549376, 823562, 128362436]
SUPPORTED = [27394676, 108536872, 32788, 109051904, 4479914, 26821092]

# Entries and sums as SuiteSparse:GraphBLAS computes them. The tropical sums are the CPU back end's.
ENTRIES = {"oriented": [13303659, 52899024, 5465, 50314872, 818762, 10607164]}
ENTRIES |= dict.fromkeys(["support", "weighted", "tropical"], SUPPORTED)
ENTRIES |= dict.fromkeys(["sddmm32", "sddmm64", "sddmm128"], EDGES)
SUMS = dict.fromkeys(["count", "oriented", "triangles"], TRIANGLES)
SUMS["support"] = [6 * count for count in TRIANGLES]
SUMS["weighted"] = [40706041040, 202696570500, 533782, 17214661630, 80797166, 12325498858]
SUMS["tropical"] = [123306252, 492127020, 264310, 452939940, 35710612, 123824236]

# The peers' milliseconds; docs/performance.md says how they were taken. Zero means that there is none.
H100 = {
    "count": [5.12, 34.2, 4.78, 2.45, 0.425, 1.15],
    "support": [901, 6664, 43.7, 12.7, 2.57, 58.2],
    "weighted": [1080, 7703, 44.2, 20.0, 2.77, 70.1],
    "sddmm32": [3.44, 0, 9.18, 2.70, 9.24, 1.03],
    "sddmm64": [4.25, 0, 13.9, 5.17, 18.2, 1.88],
    "sddmm128": [7.32, 0, 26.6, 7.45, 26.3, 2.95],
}
H200 = {
    "count": [4.95, 31.8, 4.63, 2.45, 0.412, 1.14],
    "support": [890, 6574, 42.2, 12.8, 2.47, 56.2],
    "weighted": [1061, 0, 42.7, 20.1, 2.67, 67.9],
    "sddmm32": [3.56, 0, 7.20, 2.84, 9.28, 1.02],
    "sddmm64": [4.30, 0, 10.8, 5.28, 18.6, 1.83],
    "sddmm128": [7.37, 0, 19.4, 7.48, 26.9, 2.79],
}
JOBS = ["count", "oriented", "support", "weighted", "tropical", "triangles", "sddmm32", "sddmm64", "sddmm128"]


@cache
def residue_counts(path: str) -> np.ndarray:
    """How many entries (i, j) have each pair of residues modulo 5."""
    with np.load(path) as archive:
        lengths, columns = np.diff(archive["indptr"]), (archive["indices"] % 5).astype(np.uint8)
    rows = np.repeat((np.arange(len(lengths)) % 5).astype(np.uint8), lengths)
    return np.bincount(5 * rows + columns, minlength=25).reshape(5, 5)


def checked(gpu: Jobs, job: str, k: int) -> Report:
    report = gpu.run(job, GRAPHS[k])
    if job in SUMS:
        want = SUMS[job][k]
    else:
        rows = dense_period(int(job.removeprefix("sddmm")))
        want = int((residue_counts(gpu.graph(GRAPHS[k])) * (rows @ rows.T)).sum())
    if report["sum"] != want or (job in ENTRIES and report["entries"] != ENTRIES[job][k]):
        raise SystemExit(f"{job} on {GRAPHS[k]} is wrong: {report}")
    return report


def main() -> None:
    if len(sys.argv) < 3:
        raise SystemExit(__doc__)
    gpu = Jobs(sys.argv[1], Path(sys.argv[2]), ["--backend", "gpu"])
    card = run_json([gpu.maskmul, "devices", "--json"])["gpu"]
    peers = H100 if "H100" in card else H200 if "H200" in card else {}
    print(card, end="\n\n")
    print_row(["Job", *GRAPHS, "Mean"], header=True)
    memory = []
    for job in sys.argv[3:] or JOBS:
        times = peers.get("count" if job == "oriented" else job, [0] * len(GRAPHS))
        reports = {k: checked(gpu, job, k) for k, name in enumerate(GRAPHS) if "sddmm" not in job or name != "kron22"}
        ratios = {k: times[k] / report["seconds"] / 1e3 for k, report in reports.items() if times[k]}
        cells = {k: f"{report['seconds'] * 1e3:.3g}" for k, report in reports.items()}
        cells |= {k: f"{cells[k]} ({ratio:.3g}x)" for k, ratio in ratios.items()}
        mean = f"**{geometric_mean(ratios.values()):.3g}x**" if ratios else ""
        print_row([job, *(cells.get(k, "") for k in range(len(GRAPHS))), mean])
        memory.append(
            [job, *(reports[k]["peak_gpu_bytes"] // 10**6 if k in reports else "" for k in range(len(GRAPHS)))]
        )
    print()
    print_row(["Peak MB", *GRAPHS], header=True)
    for row in memory:
        print_row(row)


if __name__ == "__main__":
    main()
