#!/usr/bin/env python3
"""Prints the table of commands in docs/performance.md: the time of each whole process, with its reading and writing,
on the graphs of `sweep.rs`. The last column is the time of the computing alone on the last graph.
"""

import argparse
import time
from pathlib import Path

from jobs import Jobs, print_row, run_json

# G is the graph, and OUT a folder.
COMMANDS = [
    "info G",
    "info G --spy OUT/spy.svg",
    "convert G OUT/g.mtx",
    "info OUT/g.mtx",
    "mxm G G --mask G --structural -o OUT/c.npz",
    "triangles G",
    "clustering G -o OUT/v.csv",
    "truss G -k 5 -o OUT/e.csv",
    "truss G --max",
    "jaccard G -o OUT/e.csv",
    "components G -o OUT/v.csv",
    "bfs G --source 1 -o OUT/v.csv",
    "sssp G --source 1 -o OUT/v.csv",
    "pagerank G -o OUT/v.csv",
    "betweenness G --samples 8 -o OUT/v.csv",
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maskmul", help="the binary")
    parser.add_argument("folder", type=Path, help="where inputs and outputs are kept")
    parser.add_argument("--backend", default="cpu")
    parser.add_argument("--graphs", default="collab6,collab15,collab18")
    parser.add_argument("--rounds", type=int, default=3, help="the best of this many runs counts")
    args = parser.parse_args()
    graphs, inputs = args.graphs.split(","), Jobs(args.maskmul, args.folder / "seed11", [], seed=11)

    def run(command: str, graph: str) -> tuple[float, float]:
        words = [graph if word == "G" else word.replace("OUT", str(inputs.folder)) for word in command.split()]
        start = time.perf_counter()
        report = run_json([args.maskmul, *words, "--backend", args.backend, "--json"])
        return time.perf_counter() - start, report.get("seconds", 0)

    times = {
        (command, graph): min(run(command, inputs.graph(graph)) for _ in range(args.rounds))
        for graph in graphs
        for command in COMMANDS
    }
    print_row(["Command", *graphs, "Computing"], header=True)
    for command in COMMANDS:
        computing = times[command, graphs[-1]][1]
        cells = [f"{times[command, graph][0] * 1e3:.0f}" for graph in graphs]
        print_row([f"`{command.replace('OUT/', '')}`", *cells, f"{computing * 1e3:.0f}" if computing else ""])


if __name__ == "__main__":
    main()
