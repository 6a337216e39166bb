#!/usr/bin/env python3
"""Prints the table of files in docs/performance.md: whole processes of maskmul, beside single calls of SciPy."""

import argparse
import math
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse
from jobs import Report, print_row, run_json


def best_seconds(work: Callable[[], object]) -> float:
    def once() -> float:
        began = time.perf_counter()
        work()
        return time.perf_counter() - began

    return min(once() for _ in range(3))


def make_files(folder: Path, entries: int) -> dict[str, Path]:
    chance, size = np.random.default_rng(1), entries // 16
    listed = scipy.sparse.coo_array((chance.random(entries), chance.integers(size, size=(2, entries))), (size, size))
    files = {name: folder / name for name in ["scattered.mtx", "sorted.mtx", "pattern.mtx", "edges.txt", "matrix.npz"]}
    scipy.io.mmwrite(files["scattered.mtx"], listed)
    scipy.io.mmwrite(files["sorted.mtx"], listed.tocsr())
    scipy.io.mmwrite(files["pattern.mtx"], listed, field="pattern")
    scipy.sparse.save_npz(files["matrix.npz"], listed.tocsr(), compressed=False)
    files["edges.txt"].write_bytes(files["scattered.mtx"].read_bytes().split(b"\n", 3)[3])
    return files


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maskmul", help="the binary")
    parser.add_argument("folder", type=Path, help="where the files are written")
    parser.add_argument("--entries", type=int, default=6_000_000)
    args = parser.parse_args()
    files = make_files(args.folder, args.entries)

    def own(*words: object) -> Report:
        """A child's peak memory starts from its parent's, so a small process goes between."""
        command = ["time", "-f%M", f"-o{args.folder}/peak", args.maskmul, *map(str, words), "--json"]
        return {**run_json(command), "peak_bytes": 1024 * int((args.folder / "peak").read_text())}

    def read(path: Path) -> scipy.sparse.csr_array:
        return scipy.io.mmread(path).tocsr()

    print_row(["Job", "MB", "Time", "SciPy", "Speed", "Peak memory over the matrix"], header=True)
    for name in ["scattered.mtx", "sorted.mtx", "pattern.mtx", "edges.txt"]:
        peer_file, report = files["scattered.mtx" if name == "edges.txt" else name], own("info", files[name])
        want = read(peer_file)
        if report["entries"] != want.nnz or not math.isclose(report["sum"], want.sum()):
            raise SystemExit(f"{name} differs: {report}")
        ours, theirs = best_seconds(partial(own, "info", files[name])), best_seconds(partial(read, peer_file))
        held = 4 * report["rows"] + report["entries"] * (4 if report["iso"] else 12)
        times = f"{ours * 1e3:.0f}", f"{theirs * 1e3:.0f}", f"{theirs / ours:.1f}x"
        print_row([f"read {name}", files[name].stat().st_size // 10**6, *times, f"{report['peak_bytes'] / held:.1f}x"])
    out = args.folder / "out.mtx"
    theirs = best_seconds(lambda: scipy.io.mmwrite(out, scipy.sparse.load_npz(files["matrix.npz"])))
    ours = best_seconds(partial(own, "convert", files["matrix.npz"], out))
    if (read(out) != scipy.sparse.load_npz(files["matrix.npz"])).nnz:
        raise SystemExit("the written file differs")
    times = f"{ours * 1e3:.0f}", f"{theirs * 1e3:.0f}", f"{theirs / ours:.1f}x"
    print_row([".npz to .mtx", out.stat().st_size // 10**6, *times, ""])


if __name__ == "__main__":
    main()
