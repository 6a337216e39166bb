"""SuiteSparse:GraphBLAS behind a few plain types."""

from dataclasses import dataclass
from typing import Any

from suitesparse_graphblas import ffi, initialize, lib

Handle = Any
Number = bool | int | float | complex

INTEGERS = [f"{sign}{bits}" for sign in "iu" for bits in (8, 16, 32, 64)]
FLOATS, COMPLEXES = ["f32", "f64"], ["c32", "c64"]
TYPES = ["bool", *INTEGERS, *FLOATS, *COMPLEXES]

initialize(blocking=True, memory_manager="c")
lib.GrB_Global_set_INT32(lib.GrB_GLOBAL, 1, lib.GxB_GLOBAL_NTHREADS)


def suffix(ty: str) -> str:
    return "BOOL" if ty == "bool" else {"i": "INT", "u": "UINT", "f": "FP", "c": "FC"}[ty[0]] + ty[1:]


def find(name: str) -> Handle | None:
    """A standard object or function, or else an extension."""
    return getattr(lib, f"GrB_{name}", None) or getattr(lib, f"GxB_{name}", None)


def call(name: str, *arguments: object) -> None:
    if (status := find(name)(*arguments)) == lib.GrB_OUT_OF_MEMORY:
        raise MemoryError(name)
    if status != lib.GrB_SUCCESS:
        raise RuntimeError(f"{name} returned {status}")


def operator(name: str, ty: str) -> Handle | None:
    """A unary, binary or index-unary operator by maskmul's name for it."""
    return find(f"{name.upper()}_{suffix(ty)}") or (find(name.upper()) if ty == "bool" else None)


def monoid(name: str, ty: str) -> Handle | None:
    return find(f"{name.upper()}_MONOID_{suffix(ty)}") or find(f"{name.upper()}_{suffix(ty)}_MONOID")


def semiring(add: Handle, multiply: Handle) -> Handle:
    handle = ffi.new("GrB_Semiring*")
    call("Semiring_new", handle, add, multiply)
    return handle[0]


def descriptor(replace: bool, structural: bool, complement: bool) -> Handle:
    flags = "R" * replace + "S" * structural + "C" * complement
    return find(f"DESC_{flags}") if flags else ffi.NULL


def indices(listed: list[int] | dict[str, int] | None, dimension: int) -> tuple[Handle, int]:
    """A list, a range, or all."""
    if listed is None:
        return lib.GrB_ALL, dimension
    if isinstance(listed, dict):
        empty = listed["end"] == listed["start"]
        return ffi.new("uint64_t[]", [1, 0] if empty else [listed["start"], listed["end"] - 1]), lib.GxB_RANGE
    return ffi.new("uint64_t[]", [*listed, 0]), len(listed)


def c_type(ty: str) -> str:
    named = {"bool": "bool", "f32": "float", "f64": "double", "c32": "GxB_FC32_t", "c64": "GxB_FC64_t"}
    return named.get(ty) or f"{suffix(ty).lower()}_t"


@dataclass
class Matrix:
    ty: str
    shape: tuple[int, int]
    entries: list[tuple[int, int, Number]]

    def __post_init__(self) -> None:
        self.cell = ffi.gc(ffi.new("GrB_Matrix*"), lib.GrB_Matrix_free)
        call("Matrix_new", self.cell, find(suffix(self.ty)), *self.shape)
        self.raw = self.cell[0]
        if max(self.shape) < 1000:
            # Positional operators are wrong there on hypersparse inputs.
            call("Matrix_set_INT32", self.raw, lib.GxB_SPARSE, lib.GxB_SPARSITY_CONTROL)
        for row, col, value in self.entries:
            call(f"Matrix_setElement_{suffix(self.ty)}", self.raw, value, row, col)

    def transposed(self) -> "Matrix":
        return Matrix(self.ty, self.shape[::-1], [(col, row, value) for row, col, value in self.read()])

    def read(self) -> list[tuple[int, int, Number]]:
        count = ffi.new("uint64_t*")
        call("Matrix_nvals", count, self.raw)
        rows, cols, values = (ffi.new(f"{name}[]", count[0] + 1) for name in ("uint64_t", "uint64_t", c_type(self.ty)))
        call(f"Matrix_extractTuples_{suffix(self.ty)}", rows, cols, values, count, self.raw)
        return sorted(((rows[k], cols[k], values[k]) for k in range(count[0])), key=lambda entry: entry[:2])
