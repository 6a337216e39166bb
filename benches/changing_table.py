#!/usr/bin/env python3
"""Prints the tables of changing graphs in docs/performance.md: benches/changing beside SuiteSparse:GraphBLAS with
FalkorDB's delta matrices. It needs a C compiler and `pip install suitesparse-graphblas`.

The peer is tried with FalkorDB's inexact mask at each flush threshold, with and without hashes of the deltas'
hyperlists, and then exactly at the best of those. Its best time counts, exact or not. A checksum that differs stops the
script.
"""

import argparse
import itertools
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import suitesparse_graphblas
from jobs import print_row, run_json
from suitesparse_graphblas import lib

THRESHOLDS = [1_000, 10_000, 100_000]
REPEATS = 3


class Stream(NamedTuple):
    """In the order of the programs' arguments. The edits and the queries are those of one round."""

    vertices: int = 2_000_000
    edges: int = 16_000_000
    skewed: int = 0
    rows: int = 1
    rounds: int = 2_000
    edits: int = 10
    queries: int = 20
    threads: int = 1


STREAMS = {
    "10 edits, 20 queries": Stream(),
    "1 edit, 20 queries": Stream(edits=1),
    "10 edits, 2 queries": Stream(rounds=5_000, queries=2),
    "1,000 edits, 20 queries": Stream(rounds=600, edits=1_000),
    "100 edits, 200 queries": Stream(rounds=200, edits=100, queries=200),
    "100 edits, 200 queries, 2 threads": Stream(rounds=200, edits=100, queries=200, threads=2),
    "10 edits, 20 queries of 16 rows": Stream(rows=16, rounds=400),
    "10 edits, 20 queries of 16 rows, 2 threads": Stream(rows=16, rounds=400, threads=2),
    "Skewed, 10 edits, 20 queries": Stream(skewed=1, rounds=500),
    "100,000 vertices, 10 edits, 20 queries": Stream(vertices=100_000, edges=800_000),
    "8 million vertices, 10 edits, 20 queries": Stream(vertices=8_000_000, edges=64_000_000),
}


def compile_peer(folder: Path) -> Path:
    (library,) = Path(suitesparse_graphblas.__file__).parent.with_suffix(".libs").glob("libgraphblas*")
    names = ["GrB_NONBLOCKING", "GrB_MATERIALIZE", "GxB_SPARSITY_CONTROL", "GxB_SPARSE", "GxB_HYPERSPARSE"]
    constants = [f"-D{name[4:]}={getattr(lib, name)}" for name in [*names, "GxB_HYPER_HASH"]]
    source, program = Path(__file__).parent / "changing" / "peer.c", folder / "peer"
    linking = [str(library), f"-Wl,-rpath,{library.parent}", "-pthread"]
    subprocess.run(["cc", "-O2", *constants, str(source), *linking, "-o", str(program)], check=True)
    return program


def compare_stream(name: str, stream: Stream, ours: str, peer: Path) -> None:
    arguments = ["stream", *map(str, stream)]
    runs = [run_json([ours, *arguments]) for _ in range(REPEATS)]
    inexact = {
        settings: run_json([str(peer), *arguments, *map(str, settings), "0"])["seconds"]
        for settings in itertools.product(THRESHOLDS, [0, 1])
    }
    best = min(inexact, key=inexact.__getitem__)
    exact = run_json([str(peer), *arguments, *map(str, best), "1"])
    if any(run[field] != exact[field] for run in runs for field in ("checksum", "entries")):
        raise SystemExit(f"{name} differs: {runs} {exact}")
    seconds, peer_seconds = min(run["seconds"] for run in runs), min(inexact[best], exact["seconds"])
    times = [f"{seconds * 1e3:.0f}", f"{peer_seconds * 1e3:.0f}"]
    print_row([name, f"{stream.rounds:,}", *times, f"{best[0]:,}", f"{peer_seconds / seconds:.1f}x"])


def compare_resizes(ours: str, peer: Path) -> None:
    arguments = ["resize", *map(str, Stream()[:2])]
    our_runs, peer_runs = ([run_json([program, *arguments]) for _ in range(REPEATS)] for program in (ours, str(peer)))
    for step, result in our_runs[0].items():
        if result["entries"] != peer_runs[0][step]["entries"]:
            raise SystemExit(f"{step} differs: {result} {peer_runs[0][step]}")
        best = [min(run[step]["seconds"] for run in runs) for runs in (our_runs, peer_runs)]
        print_row([step, *(f"{seconds * 1e3:.3f}" for seconds in best)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", help="the executable that `cargo bench --bench changing --no-run` names")
    bench = parser.parse_args().bench
    with tempfile.TemporaryDirectory() as folder:
        peer = compile_peer(Path(folder))
        print("| Each round | Rounds | maskmul | SuiteSparse | Its threshold | Ratio |\n|---|---|---|---|---|---|")
        for name, stream in STREAMS.items():
            compare_stream(name, stream, bench, peer)
        print("\n| Step | maskmul | SuiteSparse |\n|---|---|---|")
        compare_resizes(bench, peer)


if __name__ == "__main__":
    main()
