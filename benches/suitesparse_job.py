#!/usr/bin/env python3
"""Times one job in SuiteSparse:GraphBLAS, by its fastest method: suitesparse_job.py JOB FILE.npz THREADS

It prints JSON. For the oriented job, FILE is the oriented graph.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse
from suitesparse_graphblas import ffi, initialize, lib

Handle = Any
# A first run this long is not repeated.
LONG_SECONDS = 2.0


def call(function: Callable[..., int], *arguments: object) -> None:
    if (status := function(*arguments)) != lib.GrB_SUCCESS:
        raise RuntimeError(f"GraphBLAS returned {status}")


def new(element: str, rows: int, cols: int) -> Handle:
    handle = ffi.gc(ffi.new("GrB_Matrix*"), lib.GrB_Matrix_free)
    call(lib.GrB_Matrix_new, handle, getattr(lib, f"GrB_{element}"), rows, cols)
    return handle


def load(element: str, matrix: scipy.sparse.sparray) -> Handle:
    handle, listed = new(element, *matrix.shape), matrix.tocoo()
    positions = [ffi.from_buffer("uint64_t[]", axis.astype(np.uint64)) for axis in (listed.row, listed.col)]
    values = ffi.from_buffer("double[]", listed.data.astype(np.float64))
    call(lib.GrB_Matrix_build_FP64, handle[0], *positions, values, listed.nnz, lib.GrB_PLUS_FP64)
    return handle


def multiply(size: int, element: str, semiring: str, mask: Handle, operand: Handle, method: str) -> Handle:
    """The method is ST1 for dot products, or S for row-wise ones."""
    result, ring, descriptor = new(element, size, size), getattr(lib, semiring), getattr(lib, f"GrB_DESC_{method}")
    call(lib.GrB_mxm, result[0], mask[0], ffi.NULL, ring, operand[0], operand[0], descriptor)
    return result


def total(matrix: Handle) -> float:
    value = ffi.new("double*")
    call(lib.GrB_Matrix_reduce_FP64, value, ffi.NULL, lib.GrB_PLUS_MONOID_FP64, matrix[0], ffi.NULL)
    return float(value[0])


def triangles(graph: Handle, degrees: np.ndarray, by_degree: bool, method: str) -> float:
    size = len(degrees)
    if by_degree:
        order, renumbered = ffi.from_buffer("uint64_t[]", degrees.argsort().astype(np.uint64)), new("BOOL", size, size)
        call(lib.GrB_Matrix_extract, renumbered[0], ffi.NULL, ffi.NULL, graph[0], order, size, order, size, ffi.NULL)
        graph = renumbered
    upper = new("BOOL", size, size)
    call(lib.GrB_Matrix_select_INT64, upper[0], ffi.NULL, ffi.NULL, lib.GrB_TRIU, graph[0], 1, ffi.NULL)
    return total(multiply(size, "INT64", "GxB_PLUS_PAIR_INT64", upper, upper, method))


def ways(job: str, matrix: scipy.sparse.csr_array) -> list[Callable[[], Handle]]:
    size, valued = matrix.shape[0], job in ("weighted", "tropical")
    graph = load("FP64" if valued else "BOOL", matrix)
    if job == "triangles":
        degrees = np.diff(matrix.indptr)
        return [partial(triangles, graph, degrees, order, method) for order in (True, False) for method in ("S", "ST1")]
    if job.startswith("sddmm"):
        values = (np.arange(size)[:, None] + 3 * np.arange(int(job[5:]))) % 5
        dense = load("FP32", scipy.sparse.coo_array((values.ravel(), np.indices(values.shape).reshape(2, -1))))
        return [partial(multiply, size, "FP32", "GrB_PLUS_TIMES_SEMIRING_FP32", graph, dense, "ST1")]
    rings = {"weighted": "GrB_PLUS_TIMES_SEMIRING_FP64", "tropical": "GrB_MIN_PLUS_SEMIRING_FP64"}
    product = partial(
        multiply, size, "FP64" if valued else "INT64", rings.get(job, "GxB_PLUS_PAIR_INT64"), graph, graph
    )
    return [partial(product, method) for method in (["ST1"] if job == "oriented" else ["ST1", "S"])]


def measure(way: Callable[[], Handle]) -> tuple[float, float]:
    """The median seconds of five runs after a first, and the sum of the result."""
    seconds: list[float] = []
    while len(seconds) < 6 and sum(seconds[:1]) < LONG_SECONDS:
        result = None
        start = time.perf_counter()
        result = way()
        if not isinstance(result, float):
            call(lib.GrB_Matrix_wait, result[0], lib.GrB_MATERIALIZE)
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds[1:] or seconds), result if isinstance(result, float) else total(result)


def main() -> None:
    job, path, threads = sys.argv[1:]
    initialize(blocking=False, memory_manager="c")
    call(lib.GrB_Global_set_INT32, lib.GrB_GLOBAL, int(threads), lib.GxB_GLOBAL_NTHREADS)
    seconds, checksum = min(measure(way) for way in ways(job, scipy.sparse.csr_array(scipy.sparse.load_npz(path))))
    print(json.dumps({"seconds": seconds, "sum": checksum}))


if __name__ == "__main__":
    main()
