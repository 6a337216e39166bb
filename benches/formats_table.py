#!/usr/bin/env python3
"""Prints two tables of products on one thread: multigrid's against SciPy, and those that differ a little from a faster
one against that. It needs `pip install scipy`. A product whose sum differs from SciPy's stops the script.
"""

import argparse
import math
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeAlias

import numpy as np
import scipy.sparse
from jobs import print_row, run_json
from scipy.sparse import csr_array

Operand: TypeAlias = csr_array | np.ndarray


def laplacian(side: int, axes: int) -> csr_array:
    line = scipy.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side))
    grid = line
    for _ in range(axes - 1):
        grid = scipy.sparse.kronsum(grid, line)
    return csr_array(grid)


def prolongation(a: csr_array, side: int, axes: int, aggregate: int) -> csr_array:
    """Aggregates of `aggregate` points along each axis, smoothed by one step of Jacobi's method."""
    line = csr_array((np.ones(side), np.arange(side) // aggregate, np.arange(side + 1)))
    tentative = line
    for _ in range(axes - 1):
        tentative = csr_array(scipy.sparse.kron(tentative, line))
    return csr_array(tentative - a @ tentative / (3 * axes))


def galerkin(r: csr_array, a: csr_array, p: csr_array) -> csr_array:
    return r @ (a @ p)


def scipy_seconds(work: Callable[[], object], repeat: int) -> float:
    seconds = []
    for _ in range(repeat + 1):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
        del result
    return statistics.median(seconds[1:])


class Runner:
    def __init__(self, maskmul: str, folder: Path, repeat: int) -> None:
        self.maskmul, self.folder, self.repeat = maskmul, folder, repeat
        folder.mkdir(parents=True, exist_ok=True)

    def save(self, name: str, operand: Operand) -> str:
        if isinstance(operand, np.ndarray):
            np.save(path := self.folder / f"{name}.npy", operand)
        else:
            scipy.sparse.save_npz(path := self.folder / f"{name}.npz", operand.sorted_indices(), compressed=False)
        return str(path)

    def seconds(self, a: Operand, b: Operand) -> float:
        options = ["--backend", "cpu", "--threads", "1", "--repeat", str(self.repeat), "--json"]
        report = run_json([self.maskmul, "mxm", self.save("left", a), self.save("right", b), *options])
        product = a @ b
        if not math.isclose(report["sum"], product.sum(dtype=float), abs_tol=1e-6 * abs(product).sum(dtype=float)):
            raise SystemExit(f"the sum should be {product.sum()}: {report}")
        return report["seconds"]


def print_times(name: str, own: float, other: float) -> None:
    print_row([name, f"{own * 1e3:.3g}", f"{other * 1e3:.3g}", f"{other / own:.2f}x"])


def multigrid(runner: Runner, side: int, axes: int) -> None:
    a = laplacian(side, axes)
    x = np.cos(np.arange(a.shape[0]))
    print_times(f"SpMV, {side}^{axes}", runner.seconds(a, x[:, None]), scipy_seconds(lambda: a @ x, runner.repeat))
    for aggregate in (2, 3):
        p = prolongation(a, side, axes, aggregate)
        r = csr_array(p.T)
        own = runner.seconds(a, p) + runner.seconds(r, a @ p)
        peer = scipy_seconds(partial(galerkin, r, a, p), runner.repeat)
        print_times(f"R (A P), {side}^{axes}, aggregates of {aggregate}^{axes}", own, peer)


def near_misses(runner: Runner, vertices: int) -> None:
    random = np.random.default_rng(0)
    a = csr_array(scipy.sparse.random_array((vertices, vertices), density=16 / vertices, rng=random, dtype=np.float32))
    full = 1 + random.random((vertices, 64), dtype=np.float32)
    full_seconds = runner.seconds(a, full)
    row_missing = full * (np.arange(vertices) != 5)[:, None]
    print_times("64 columns with a row missing", runner.seconds(a, csr_array(row_missing)), full_seconds)
    with_holes = full * (random.random(full.shape) < 0.7)
    print_times("64 columns with 30% holes", runner.seconds(a, csr_array(with_holes)), full_seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maskmul", help="the binary")
    parser.add_argument("folder", type=Path, help="where inputs are written")
    parser.add_argument("--points", type=int, default=1_000_000, help="of each grid")
    parser.add_argument("--repeat", type=int, default=9)
    args = parser.parse_args()
    runner = Runner(args.maskmul, args.folder, args.repeat)

    print_row(["Product", "maskmul, ms", "SciPy, ms", "Speed"], header=True)
    for axes in (2, 3):
        multigrid(runner, round(args.points ** (1 / axes)), axes)
    print()
    print_row(["Sparse times a bitmap", "ms", "Times the full matrix, ms", "Speed"], header=True)
    near_misses(runner, args.points // 4)


if __name__ == "__main__":
    main()
