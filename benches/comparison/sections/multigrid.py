"""The products of smoothed aggregation on Laplacians of a million points, beside SciPy.

maskmul's rows come sorted, and SciPy's do not.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse
from scipy.sparse import csr_array

from ..figures import Figure
from ..inputs import stored
from ..programs import command
from ..settings import Settings
from ..timing import Checksum, Runner, Timing, compare, in_process

POINTS = 1_000_000
# The points along each axis of an aggregate.
AGGREGATES = {"galerkin2": 2, "galerkin3": 3}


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


def total(result: Any) -> Checksum:
    return {"sum": float(result.sum())}


def in_steps(settings: Settings, name: str, steps: list[tuple[Any, Any]]) -> Runner:
    """The time of some products in all, and the sum of the last. SciPy drops zeros, so the entries do not compare."""
    runners = []
    for step, operands in enumerate(steps):
        paths = []
        for side, operand in zip("ab", operands, strict=True):
            suffix = "npy" if isinstance(operand, np.ndarray) else "npz"
            paths.append(stored(settings, f"{name}.{step}{side}.{suffix}", operand.copy))
        runners.append(command(settings, ["mxm", *paths]))

    def turn(repeats: int) -> Timing:
        timings = [runner(repeats) for runner in runners]
        return Timing(sum(timing.seconds for timing in timings), {"sum": timings[-1].checksum["sum"]})

    return turn


def galerkin(r: csr_array, a: csr_array, p: csr_array) -> csr_array:
    return r @ (a @ p)


def run(settings: Settings) -> Iterator[Figure]:
    for axes in (2, 3):
        side = round(POINTS ** (1 / axes))
        a = laplacian(side, axes)
        for job in settings.chosen(["spmv", *AGGREGATES]):
            if job == "spmv":
                x = np.cos(np.arange(a.shape[0]))
                steps, peer = [(a, x[:, None])], in_process(partial(a.dot, x), total)
            else:
                p = prolongation(a, side, axes, AGGREGATES[job])
                r = csr_array(p.T)
                steps, peer = [(a, p), (r, a @ p)], in_process(partial(galerkin, r, a, p), total)
            own = {job: in_steps(settings, f"laplacian{axes}.{job}", steps)}
            yield from compare(settings, f"{axes}-D", own, [("SciPy", peer)])
