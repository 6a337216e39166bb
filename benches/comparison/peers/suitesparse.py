"""SuiteSparse:GraphBLAS, through the C interface of its wheel. Each job ends with no work pending."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse
from suitesparse_graphblas import ffi, initialize, is_initialized, lib

from .. import inputs
from ..products import Product
from ..timing import Checksum, Peers, in_process, unchecked

NAME = "SuiteSparse"
NULL = ffi.NULL
ELEMENTS = {"f32": "FP32", "f64": "FP64", "i32": "INT32", "i64": "INT64"}
# Each name ends with a type.
SEMIRINGS = {
    "plus_times": "GrB_PLUS_TIMES_SEMIRING_",
    "min_plus": "GrB_MIN_PLUS_SEMIRING_",
    "plus_pair": "GxB_PLUS_PAIR_",
}
# A prime that scatters the entries for the build job, as in benches/operations.rs.
STRIDE = 2_654_435_761


def start(threads: int) -> None:
    if not is_initialized():
        initialize(blocking=False, memory_manager="c")
    call("Global_set_INT32", lib.GrB_GLOBAL, threads, lib.GxB_GLOBAL_NTHREADS)


def call(function: str, *arguments: object) -> None:
    status = getattr(lib, f"GrB_{function}")(
        *(each.cell[0] if isinstance(each, Matrix) else each for each in arguments)
    )
    if status != lib.GrB_SUCCESS:
        raise RuntimeError(f"GrB_{function} returned {status}")


class Matrix:
    def __init__(self, element: str, shape: tuple[int, int]) -> None:
        self.shape = shape
        self.cell = ffi.gc(ffi.new("GrB_Matrix*"), lib.GrB_Matrix_free)
        call("Matrix_new", self.cell, getattr(lib, f"GrB_{element}"), *shape)

    def finished(self) -> "Matrix":
        call("Matrix_wait", self, lib.GrB_MATERIALIZE)
        return self

    def entries(self) -> int:
        count = ffi.new("uint64_t*")
        call("Matrix_nvals", count, self)
        return int(count[0])

    def total(self) -> float:
        value = ffi.new("double*")
        call("Matrix_reduce_FP64", value, NULL, lib.GrB_PLUS_MONOID_FP64, self, NULL)
        return float(value[0])


def checksum(result: Matrix | float) -> Checksum:
    return {"sum": result.total(), "entries": result.entries()} if isinstance(result, Matrix) else {"sum": result}


def as_peers(*methods: Callable[[], Matrix | float]) -> Peers:
    return [(NAME, in_process(method, checksum)) for method in methods]


def indices(array: np.ndarray) -> Any:
    return ffi.from_buffer("uint64_t[]", array.astype(np.uint64))


def builder(element: str, shape: tuple[int, int], *triples: np.ndarray) -> Callable[[], Matrix]:
    rows, cols, values = triples
    arrays = indices(rows), indices(cols), ffi.from_buffer("double[]", values.astype(np.float64))

    def build() -> Matrix:
        matrix = Matrix(element, shape)
        call("Matrix_build_FP64", matrix, *arrays, len(values), lib.GrB_PLUS_FP64)
        return matrix.finished()

    return build


def converted(element: str, array: Any) -> Matrix:
    """Every position of a NumPy array is an entry."""
    if isinstance(array, np.ndarray):
        return builder(element, array.shape, *np.indices(array.shape).reshape(2, -1), array.ravel())()
    listed = array.tocoo()
    return builder(element, listed.shape, listed.row, listed.col, listed.data)()


def computed(
    element: str, shape: tuple[int, int], function: str, *operands: object, mask: object = NULL, how: object = NULL
) -> Matrix:
    result = Matrix(element, shape)
    call(function, result, mask, NULL, *operands, how)
    return result.finished()


def descriptor(product: Product, method: int, transpose_b: bool) -> Any:
    cell = ffi.new("GrB_Descriptor*")
    call("Descriptor_new", cell)
    call("Descriptor_set_INT32", cell[0], method, lib.GxB_AxB_METHOD)
    if product.transpose_a:
        call("Descriptor_set_INT32", cell[0], lib.GrB_TRAN, lib.GrB_INP0_FIELD)
    if transpose_b:
        call("Descriptor_set_INT32", cell[0], lib.GrB_TRAN, lib.GrB_INP1_FIELD)
    if product.mask:
        kind = lib.GrB_COMP_STRUCTURE if product.complement else lib.GrB_STRUCTURE
        call("Descriptor_set_INT32", cell[0], kind, lib.GrB_MASK_FIELD)
    return cell[0]


def product_peers(product: Product) -> Peers:
    """Its dot products and its saxpy, where each applies. It has no top-k, so it is timed on the whole product."""
    element = ELEMENTS[product.type]
    semiring = getattr(lib, SEMIRINGS[product.semiring] + element)

    @cache
    def load(path: Path) -> Matrix:
        has_values = path in (product.a, product.b) and product.semiring != "plus_pair"
        return converted(element if has_values else "BOOL", inputs.load(path))

    a, b = load(product.a), load(product.b)
    shape = a.shape[product.transpose_a], b.shape[not product.transpose_b]
    multiply = partial(
        computed, element, shape, "mxm", semiring, a, b, mask=load(product.mask) if product.mask else NULL
    )
    ways = []
    if product.mask and not product.complement:
        ways.append(descriptor(product, lib.GxB_AxB_DOT, product.transpose_b))
    if product.a.suffix != ".npy":
        ways.append(descriptor(product, lib.GxB_AxB_SAXPY, product.transpose_b and not product.symmetric_b))
    peers = as_peers(*(partial(multiply, how=way) for way in ways))
    return [(name, unchecked(runner)) for name, runner in peers] if product.top else peers


def support(edges: Matrix, element: str, how: object) -> Matrix:
    return computed(
        element, edges.shape, "mxm", getattr(lib, SEMIRINGS["plus_pair"] + element), edges, edges, mask=edges, how=how
    )


def triangle_peers(path: Path) -> Peers:
    """LAGraph's Sandia methods, by saxpy and by dot products, with and without renumbering by degree."""
    graph = converted("BOOL", inputs.load(path))
    degrees = inputs.degrees(path)

    def count(by_degree: bool, how: object) -> float:
        edges = graph
        if by_degree:
            order = indices(degrees.argsort())
            edges = computed("BOOL", graph.shape, "Matrix_extract", graph, order, len(order), order, len(order))
        upper = computed("BOOL", graph.shape, "Matrix_select_INT64", lib.GrB_TRIU, edges, 1)
        return support(upper, "INT64", how).total()

    ways = lib.GrB_DESC_S, lib.GrB_DESC_ST1
    return as_peers(*(partial(count, by_degree, how) for by_degree in (True, False) for how in ways))


def graph_peers(job: str, path: Path) -> Peers:
    """The textbook truss. Clustering and Jaccard are timed only up to their masked product."""
    if job not in ("truss4", "clustering", "jaccard"):
        return []
    graph = converted("BOOL", inputs.load(path))

    def truss(how: object) -> float:
        edges, before = graph, -1
        while edges.entries() != before:
            before = edges.entries()
            counts = support(edges, "INT32", how)
            edges = computed("INT32", graph.shape, "Matrix_select_INT32", lib.GrB_VALUEGE_INT32, counts, 2)
        return before / 2

    ways = lib.GrB_DESC_S, lib.GrB_DESC_ST1
    if job == "truss4":
        return as_peers(*(partial(truss, how) for how in ways))
    return [(NAME, in_process(partial(support, graph, "INT32", how))) for how in ways]


def reduced(matrix: Matrix, how: object) -> Matrix:
    """A vector is a matrix of one column to the library, so it is freed and summed as one."""
    sums = Matrix("FP64", (matrix.shape[0], 1))
    lib.GrB_Matrix_free(sums.cell)
    vector = ffi.cast("GrB_Vector*", sums.cell)
    call("Vector_new", vector, lib.GrB_FP64, matrix.shape[0])
    call("Matrix_reduce_Monoid", vector[0], NULL, NULL, lib.GrB_PLUS_MONOID_FP64, matrix, how)
    return sums.finished()


def chained(matrix: Matrix) -> float:
    step = partial(computed, "FP64", matrix.shape)
    shifted = step("Matrix_apply_BinaryOp2nd_FP64", lib.GrB_MINUS_FP64, matrix, 4.0)
    magnitudes = step("Matrix_apply", lib.GrB_ABS_FP64, shifted)
    return step("Matrix_select_FP64", lib.GrB_VALUEGT_FP64, magnitudes, 1.0).total()


def operation(job: str, path: Path) -> Callable[[], Matrix | float]:
    """A job of the section `operations`."""
    listed = inputs.load(path).tocoo()
    size = listed.shape[0]
    if job in ("build", "sorted"):
        order = np.arange(listed.nnz) * (STRIDE if job == "build" else 1) % listed.nnz
        return builder("FP64", listed.shape, listed.row[order], listed.col[order], listed.data[order])
    element = "FP32" if job in ("spmm", "spmv", "transpose") else "FP64"
    a = converted(element, listed)
    square = partial(computed, element, a.shape)
    if job in ("spmm", "spmv"):
        dense = converted(element, inputs.dense_operand(size, 64 if job == "spmm" else 1))
        return partial(computed, element, dense.shape, "mxm", lib.GrB_PLUS_TIMES_SEMIRING_FP32, a, dense)
    if job in ("union", "intersection"):
        b = converted(element, scipy.sparse.coo_array((listed.data, ((listed.row + 1) % size, listed.col)), a.shape))
        function, operator = ("Add", lib.GrB_PLUS_FP64) if job == "union" else ("Mult", lib.GrB_TIMES_FP64)
        return partial(square, f"Matrix_eWise{function}_BinaryOp", operator, a, b)
    jobs: dict[str, Callable[[], Matrix | float]] = {
        "transpose": partial(square, "transpose", a),
        "apply": partial(square, "Matrix_apply_BinaryOp2nd_FP64", lib.GrB_TIMES_FP64, a, 2.0),
        "tril": partial(square, "Matrix_select_INT64", lib.GrB_TRIL, a, -1),
        "select": partial(square, "Matrix_select_FP64", lib.GrB_VALUEGT_FP64, a, 3.0),
        "chain": partial(chained, a),
        "reduce": a.total,
        "reduce_rows": partial(reduced, a, NULL),
        "reduce_columns": partial(reduced, a, lib.GrB_DESC_T0),
    }
    return jobs[job]
