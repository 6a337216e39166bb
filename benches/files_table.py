#!/usr/bin/env python3
"""Prints the table of files in docs/performance.md: whole processes of maskmul, beside single calls of SciPy."""

import argparse
import math
import resource
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse
from jobs import Report, print_row, run_json

ENTRIES_PER_ROW = 16


@dataclass
class Timing:
    """The least wall time, and the least CPU time in user mode over all threads, in seconds."""

    wall: float
    user: float


def user_seconds() -> float:
    return sum(resource.getrusage(who).ru_utime for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def time_in_turn(jobs: list[Callable[[], object]], runs: int) -> list[Timing]:
    timings = [Timing(math.inf, math.inf) for _ in jobs]
    for _ in range(runs):
        for job, timing in zip(jobs, timings, strict=True):
            user_before = user_seconds()
            began = time.perf_counter()
            job()
            timing.wall = min(timing.wall, time.perf_counter() - began)
            timing.user = min(timing.user, user_seconds() - user_before)
    return timings


def write_lines(path: Path, head: str, form: bytes, market: Path) -> None:
    """Writes the entry lines of a Matrix Market file under another head, with `form` in place of each line end."""
    body = market.read_bytes().split(b"\n", 3)[3]
    after, before = form.split(b"\n")
    path.write_bytes(head.encode() + before + body[:-1].replace(b"\n", form) + after + b"\n")


def write_rows(path: Path, head: str, matrix: scipy.sparse.csr_array, numbered: bool) -> None:
    """Writes the columns of each row on a line, counted from 1, after the row's own number if it is `numbered`."""
    with path.open("w") as file:
        file.write(head)
        for row, columns in enumerate(np.split(matrix.indices + 1, matrix.indptr[1:-1]), start=1):
            print(*[row] * numbered, *columns.tolist(), file=file)


def make_files(folder: Path, entries: int) -> dict[str, str]:
    """Returns the name of each file to read, with that of the Matrix Market file that has the same entries."""
    chance = np.random.default_rng(1)
    size = entries // ENTRIES_PER_ROW
    positions = chance.integers(size, size=(2, entries))
    listed = scipy.sparse.coo_array((chance.random(entries), positions), (size, size))
    scipy.io.mmwrite(folder / "scattered.mtx", listed)
    scipy.io.mmwrite(folder / "sorted.mtx", listed.tocsr())
    scipy.io.mmwrite(folder / "pattern.mtx", listed, field="pattern")
    scipy.sparse.save_npz(folder / "matrix.npz", listed.tocsr(), compressed=False)
    write_lines(folder / "edges.txt", "", b"\n", folder / "scattered.mtx")
    write_lines(folder / "arcs.gr", f"p sp {size} {listed.tocsr().nnz}\n", b"\na ", folder / "sorted.mtx")

    half = scipy.sparse.coo_array((np.ones(entries // 2), positions[:, : entries // 2]), (size, size))
    upper = scipy.sparse.triu(half + half.T, k=1)
    graph = (upper + upper.T).tocsr()
    scipy.io.mmwrite(folder / "graph.mtx", graph, field="pattern", symmetry="general")
    write_rows(folder / "metis.graph", f"{size} {graph.nnz // 2}\n", graph, numbered=False)
    write_rows(folder / "graph.adjlist", "", graph, numbered=True)

    own_peers = {name: name for name in ["scattered.mtx", "sorted.mtx", "pattern.mtx", "graph.mtx"]}
    others = {"edges.txt": "scattered.mtx", "arcs.gr": "sorted.mtx", "metis.graph": "graph.mtx"}
    return {**own_peers, **others, "graph.adjlist": "graph.mtx"}


def read_with_scipy(path: Path) -> scipy.sparse.csr_array:
    return scipy.io.mmread(path).tocsr()


def comparison(ours: Timing, theirs: Timing) -> list[str]:
    wall = [f"{ours.wall * 1e3:.0f}", f"{theirs.wall * 1e3:.0f}", f"{theirs.wall / ours.wall:.1f}x"]
    return [*wall, f"{ours.user * 1e3:.0f}", f"{theirs.user * 1e3:.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maskmul", help="the binary")
    parser.add_argument("folder", type=Path, help="where the files are written")
    parser.add_argument("--entries", type=int, default=6_000_000)
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    folder = args.folder
    peers = make_files(folder, args.entries)

    def maskmul(*words: object) -> Report:
        """A child's peak memory starts from its parent's, so a small process goes between."""
        report = run_json(["time", "-f%M", f"-o{folder}/peak", args.maskmul, *map(str, words), "--json"])
        return {**report, "peak_bytes": 1024 * int((folder / "peak").read_text())}

    columns = ["Job", "MB", "Time", "SciPy", "Speed", "User time", "SciPy's user time", "Peak memory over the matrix"]
    print_row(columns, header=True)
    for name, peer in peers.items():
        report = maskmul("info", folder / name)
        want = read_with_scipy(folder / peer)
        if report["entries"] != want.nnz or not math.isclose(report["sum"], want.sum()):
            raise SystemExit(f"{name} differs: {report}")
        jobs: list[Callable[[], object]] = [
            partial(maskmul, "info", folder / name),
            partial(read_with_scipy, folder / peer),
        ]
        matrix_bytes = 4 * report["rows"] + report["entries"] * (4 if report["iso"] else 12)
        memory = f"{report['peak_bytes'] / matrix_bytes:.1f}x"
        megabytes = (folder / name).stat().st_size // 10**6
        print_row([f"read {name}", megabytes, *comparison(*time_in_turn(jobs, args.runs)), memory])

    archive = folder / "matrix.npz"
    written = folder / "out.mtx"
    jobs = [
        lambda: scipy.io.mmwrite(written, scipy.sparse.load_npz(archive)),
        partial(maskmul, "convert", archive, written),
    ]
    theirs, ours = time_in_turn(jobs, args.runs)
    if (read_with_scipy(written) != scipy.sparse.load_npz(archive)).nnz:
        raise SystemExit("the written file differs")
    print_row([".npz to .mtx", written.stat().st_size // 10**6, *comparison(ours, theirs), ""])


if __name__ == "__main__":
    main()
