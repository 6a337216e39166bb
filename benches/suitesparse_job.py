#!/usr/bin/env python3
"""Times one job in SuiteSparse:GraphBLAS, by its fastest method: suitesparse_job.py JOB FILE.npz THREADS

It prints JSON. For the oriented and square jobs, FILE is the oriented graph. The other operations, with A in f64:

    square                         A A
    min_plus                       the same over that semiring, in f32
    spmm, spmv, transpose          in f32: A times D with 64 columns or 1, D(i, k) = (i + 3k) % 5; and A' by row
    union, intersection            A + B and A .* B, where B is A with each row moved on by one
    apply, tril, select            2 A; the entries below the diagonal; those above 3
    chain                          the sum of the values |A - 4| that are over 1
    reduce, reduce_rows, _columns  by plus
    build, sorted                  A from arrays of coordinates, scattered or in order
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


def computed(element: str, shape: tuple[int, int], function: str, *arguments: object) -> Handle:
    """A new matrix from a function whose last argument is a descriptor."""
    result, unwrapped = new(element, *shape), [item[0] if isinstance(item, Held) else item for item in arguments]
    call(getattr(lib, f"GrB_{function}"), result[0], ffi.NULL, ffi.NULL, *unwrapped)
    return result


class Held(list[Handle]):
    """A matrix as an argument, which keeps it alive."""

    def __init__(self, element: str, matrix: scipy.sparse.sparray) -> None:
        self.owner = load(element, matrix)
        call(lib.GrB_Matrix_wait, self.owner[0], lib.GrB_MATERIALIZE)
        super().__init__([self.owner[0]])


def dense(size: int, width: int) -> scipy.sparse.sparray:
    values = (np.arange(size)[:, None] + 3 * np.arange(width)) % 5
    return scipy.sparse.coo_array((values.ravel(), np.indices(values.shape).reshape(2, -1)))


def reduced(size: int, matrix: Held, descriptor: Handle) -> Handle:
    sums = ffi.gc(ffi.new("GrB_Matrix*"), lib.GrB_Matrix_free)
    vector = ffi.cast("GrB_Vector*", sums)
    call(lib.GrB_Vector_new, vector, lib.GrB_FP64, size)
    call(lib.GrB_Matrix_reduce_Monoid, vector[0], ffi.NULL, ffi.NULL, lib.GrB_PLUS_MONOID_FP64, matrix[0], descriptor)
    return sums


def chained(size: int, matrix: Held) -> float:
    """The sum of those of the values |x - 4| that are over 1."""
    step = partial(computed, "FP64", (size, size))
    shifted = step("Matrix_apply_BinaryOp2nd_FP64", lib.GrB_MINUS_FP64, matrix, 4.0, ffi.NULL)
    magnitudes = step("Matrix_apply", lib.GrB_ABS_FP64, shifted[0], ffi.NULL)
    return total(step("Matrix_select_FP64", lib.GrB_VALUEGT_FP64, magnitudes[0], 1.0, ffi.NULL))


def built(size: int, rows: Handle, cols: Handle, values: Handle) -> Handle:
    result = new("FP64", size, size)
    call(lib.GrB_Matrix_build_FP64, result[0], rows, cols, values, len(values), lib.GrB_PLUS_FP64)
    return result


def operation(job: str, matrix: scipy.sparse.csr_array) -> Callable[[], Handle]:
    size, listed, none = matrix.shape[0], matrix.tocoo(), ffi.NULL
    if job in ("build", "sorted"):
        order = np.arange(listed.nnz) * (2_654_435_761 if job == "build" else 1) % listed.nnz
        rows, cols = (ffi.from_buffer("uint64_t[]", axis[order].astype(np.uint64)) for axis in (listed.row, listed.col))
        return partial(built, size, rows, cols, ffi.from_buffer("double[]", listed.data[order].astype(np.float64)))
    element = "FP32" if job in ("spmm", "spmv", "transpose", "min_plus") else "FP64"
    a, square = Held(element, matrix), partial(computed, element, (size, size))
    if job in ("spmm", "spmv"):
        width, ring = 64 if job == "spmm" else 1, lib.GrB_PLUS_TIMES_SEMIRING_FP32
        return partial(computed, element, (size, width), "mxm", ring, a, Held(element, dense(size, width)), none)
    if job == "min_plus":
        return partial(square, "mxm", lib.GrB_MIN_PLUS_SEMIRING_FP32, a, a, none)
    if job in ("union", "intersection"):
        b = Held(element, scipy.sparse.coo_array((listed.data, ((listed.row + 1) % size, listed.col)), matrix.shape))
        function, operator = ("Add", lib.GrB_PLUS_FP64) if job == "union" else ("Mult", lib.GrB_TIMES_FP64)
        return partial(square, f"Matrix_eWise{function}_BinaryOp", operator, a, b, none)
    return {
        "square": partial(square, "mxm", lib.GrB_PLUS_TIMES_SEMIRING_FP64, a, a, none),
        "transpose": partial(square, "transpose", a, none),
        "apply": partial(square, "Matrix_apply_BinaryOp2nd_FP64", lib.GrB_TIMES_FP64, a, 2.0, none),
        "tril": partial(square, "Matrix_select_INT64", lib.GrB_TRIL, a, -1, none),
        "select": partial(square, "Matrix_select_FP64", lib.GrB_VALUEGT_FP64, a, 3.0, none),
        "chain": partial(chained, size, a),
        "reduce": partial(total, a),
        "reduce_rows": partial(reduced, size, a, none),
        "reduce_columns": partial(reduced, size, a, lib.GrB_DESC_T0),
    }[job]


def ways(job: str, matrix: scipy.sparse.csr_array) -> list[Callable[[], Handle]]:
    if job not in ("oriented", "support", "weighted", "tropical", "triangles") and not job.startswith("sddmm"):
        return [operation(job, matrix)]
    size, valued = matrix.shape[0], job in ("weighted", "tropical")
    graph = load("FP64" if valued else "BOOL", matrix)
    if job == "triangles":
        degrees = np.diff(matrix.indptr)
        return [partial(triangles, graph, degrees, order, method) for order in (True, False) for method in ("S", "ST1")]
    if job.startswith("sddmm"):
        operand = load("FP32", dense(size, int(job[5:])))
        return [partial(multiply, size, "FP32", "GrB_PLUS_TIMES_SEMIRING_FP32", graph, operand, "ST1")]
    rings = {"weighted": "GrB_PLUS_TIMES_SEMIRING_FP64", "tropical": "GrB_MIN_PLUS_SEMIRING_FP64"}
    product = partial(
        multiply, size, "FP64" if valued else "INT64", rings.get(job, "GxB_PLUS_PAIR_INT64"), graph, graph
    )
    return [partial(product, method) for method in (["ST1"] if job == "oriented" else ["ST1", "S"])]


def median_seconds(way: Callable[[], Any]) -> tuple[float, Any]:
    """The median of five runs after a first, and the last result."""
    seconds: list[float] = []
    while len(seconds) < 6 and sum(seconds[:1]) < LONG_SECONDS:
        result = None
        began = time.perf_counter()
        result = way()
        seconds.append(time.perf_counter() - began)
    return statistics.median(seconds[1:] or seconds), result


def measure(way: Callable[[], Handle]) -> tuple[float, float]:
    """The seconds to a finished result, and its sum."""

    def finished() -> Handle:
        if not isinstance(result := way(), float):
            call(lib.GrB_Matrix_wait, result[0], lib.GrB_MATERIALIZE)
        return result

    seconds, result = median_seconds(finished)
    return seconds, result if isinstance(result, float) else total(result)


def start(threads: int) -> None:
    initialize(blocking=False, memory_manager="c")
    call(lib.GrB_Global_set_INT32, lib.GrB_GLOBAL, threads, lib.GxB_GLOBAL_NTHREADS)


def main() -> None:
    job, path, threads = sys.argv[1:]
    start(int(threads))
    seconds, checksum = min(measure(way) for way in ways(job, scipy.sparse.csr_array(scipy.sparse.load_npz(path))))
    print(json.dumps({"seconds": seconds, "sum": checksum}))


if __name__ == "__main__":
    main()
