#!/usr/bin/env python3
"""Prints the table of cold starts in docs/performance.md: each command's `first_seconds` on the GPU, with an empty
kernel cache and NVRTC's own cache off, and then in a second process.
"""

import argparse
import os
import tempfile
from pathlib import Path

from jobs import Jobs, print_row, run_json

COMMANDS = [
    "mxm G G --mask G --structural",
    "mxm G G --reduce plus",
    "mxm G G --top 10",
    "triangles G",
    "clustering G",
    "clustering G --directed",
    "truss G -k 5",
    "truss G --max",
    "cores G",
    "jaccard G",
    "jaccard G --top 5",
    "components G",
    "components G --strong",
    "communities G --iterations 5",
    "bfs G --source 1",
    "sssp G --source 1",
    "sssp G --source 1 --target 2",
    "pagerank G",
    "pagerank G --directed --weighted",
    "betweenness G --samples 16",
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maskmul", help="the binary")
    parser.add_argument("folder", type=Path, help="where inputs are kept")
    parser.add_argument("--graph", default="kron18")
    args = parser.parse_args()
    graph = Jobs(args.maskmul, args.folder, []).graph(args.graph)
    os.environ["CUDA_CACHE_DISABLE"] = "1"
    print_row(["Command", "Cold, in s", "Warm, in s"], header=True)
    for command in COMMANDS:
        words = [graph if word == "G" else word for word in command.split()]
        with tempfile.TemporaryDirectory() as cache:
            os.environ["MASKMUL_CACHE_DIR"] = cache
            reports = [run_json([args.maskmul, *words, "--backend", "gpu", "--json"]) for _ in range(2)]
        print_row([f"`{command}`", *(f"{report['first_seconds']:.2f}" for report in reports)])


if __name__ == "__main__":
    main()
