#!/usr/bin/env python3
"""Prints seeded random operations with SuiteSparse:GraphBLAS's results, one JSON object a line: cases.py COUNT [SEED]

tests/suite/reference.rs repeats them. Inputs avoid what the two libraries are known to do differently: NaN-only
minima, `any` over unequal terms, integer powers past 2^53, -0.0 in a mask, casts of rounded floats, and a float as the
distance of a shift. A selection by value has its matrix's type, because with any other the oracle's results are wrong.
"""

import itertools
import json
import random
import sys
from collections.abc import Callable
from typing import Any

import oracle
from oracle import COMPLEXES, FLOATS, INTEGERS, TYPES, Handle, Matrix, Number, call, ffi, suffix

COMPARISONS = "eq ne gt lt ge le".split()
POSITIONAL = [f"{side}{index}{one}" for side in ("first", "second") for index in "ij" for one in ("", "1")]
ROUNDING = "div rdiv pow atan2 hypot fmod remainder".split()
SAFE = "first second pair plus minus rminus times min max iseq isne isgt islt isge isle lor land lxor".split()
BINARY = [*SAFE, *COMPARISONS, *POSITIONAL, *ROUNDING, *"lxnor ldexp copysign cmplx".split()]
BINARY += "bor band bxor bxnor bget bset bclr bshift".split()
MONOIDS = "plus times min max any lor land lxor lxnor bor band bxor bxnor".split()
UNARY = """identity ainv minv abs one lnot bnot sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan
    sinh cosh tanh asinh acosh atanh ceil floor round trunc signum lgamma tgamma erf erfc frexpx frexpe isinf isnan
    isfinite conj creal cimag carg""".split()
INDEX_TESTS = "tril triu diag offdiag rowle rowgt colle colgt".split()
Shape = tuple[int, int]


def encoded(value: Number) -> object:
    """JSON has no NaN, so floats are text."""
    if isinstance(value, complex):
        return [repr(value.real), repr(value.imag)]
    return repr(value) if isinstance(value, float) else int(value)


class Case:
    """One operation. `facts` is what the other side needs to repeat it."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.facts: dict[str, Any] = {"seed": seed, "method": self.pick([None, None, "dot", "rowwise"])}
        # Indices are multiplied by this, to make dimensions of up to 2^60.
        self.gap = self.pick([1, 1, 1, 1, 2**55])
        # If results are rounded, every matrix has this type, and no value is zero.
        self.only: str | None = None
        self.is_vector = False

    def pick(self, choices: list[Any]) -> Any:
        return self.random.choice(choices)

    def size(self) -> int:
        return self.pick([0, 1, 1, *range(2, 13), *range(2, 13), 31]) * self.gap

    def shape(self) -> Shape:
        self.is_vector = self.random.random() < 0.3
        return self.size(), 1 if self.is_vector else self.size()

    def value(self, ty: str) -> Number:
        whole = self.pick([-3, -2, -1, 1, 2, 3, 4] + [0] * (self.only is None))
        if ty in COMPLEXES:
            return complex(whole / 2, self.pick([-1.5, -0.5, 1, 2] + [0] * (self.only is None)))
        if ty in FLOATS:
            return whole / self.pick([1, 2, 4])
        return whole > 0 if ty == "bool" else abs(whole) if ty[0] == "u" else whole

    def matrix(self, name: str, shape: Shape, ty: str | None = None, iso: bool = False) -> Matrix:
        operator = self.facts.get("operator", [None])[0]
        fixed = name in "ab" and (operator == "bshift" or self.facts.get("kind") == "select_value")
        ty = self.only or (ty if ty and (fixed or self.random.random() < 0.6) else self.pick(TYPES))
        rows, cols = (range(0, size, self.gap if size >= self.gap else 1) for size in shape)
        huge, density = max(shape) > 1000, self.pick([0, 0.05, 0.2, 0.2, 0.5, 0.5, 0.9, 1, 1])
        same = self.value(ty) if iso or self.random.random() < 0.2 else None
        places = [(i, j) for i in rows for j in cols if self.random.random() < density]
        entries = [(i, j, self.value(ty) if same is None else same) for i, j in places]
        formats = ["hypersparse"] + ["sparse", "sparse", "bitmap"] * (not huge)
        formats += ["full"] * 4 * (len(entries) == shape[0] * shape[1] > 0)
        stored = {"format": self.pick(formats), "by_column": self.random.random() < 0.5}
        listed = [[i, j, encoded(value)] for i, j, value in entries]
        self.facts[name] = {"type": ty, "shape": shape, "entries": listed, **stored}
        return Matrix(ty, shape, entries)

    def operator(self, names: list[str]) -> tuple[Handle, str, str]:
        """An operator that exists, with its operands' type and its result's."""
        name = self.pick([name for name in names if self.gap == 1 or name not in POSITIONAL])
        ty = self.pick([ty for ty in TYPES if oracle.operator(name, ty)])
        self.facts["operator"] = [name, ty]
        if name in UNARY and name not in ("identity", "ainv", "one", "lnot", "bnot") or name in ROUNDING:
            self.only = ty if ty[0] in "fc" or name == "pow" else None
        parts = f"f{ty[1:]}" if ty in COMPLEXES and name in ("creal", "cimag", "carg") else ty
        output = "bool" if name in [*COMPARISONS, "isinf", "isnan", "isfinite"] else parts
        return oracle.operator(name, ty), ty, f"c{ty[1:]}" if name == "cmplx" else output

    def monoid(self, ty: str, names: list[str] = MONOIDS) -> Handle:
        name = self.pick([name for name in names if oracle.monoid(name, ty)])
        self.facts["monoid"] = [name, ty]
        if name == "times" and ty[0] in "fc":
            self.only = ty
        return oracle.monoid(name, ty)

    def indices(self, dimension: int, distinct: bool) -> tuple[Any, int]:
        """All, a range or a list, and its length. Only a dimension's multiples of the gap are in use."""
        gap, kind = self.gap if dimension >= self.gap else 1, self.pick(["all", "range", "list", "list"])
        places = range(0, dimension, gap)
        if kind == "range":
            start, end = sorted(self.random.randint(0, len(places)) * gap for _ in range(2))
            return {"start": start, "end": end}, end - start
        if kind == "all" or not places:
            return None, dimension
        count = self.random.randint(0, len(places))
        listed = self.random.sample(places, count) if distinct else self.random.choices(places, k=count + 2)
        return listed, len(listed)

    def write(self, shape: Shape, ty: str, run: Callable[..., None], mask_shape: Shape | None = None) -> Matrix:
        """Calls `run(C, M, accumulator, descriptor)` with a random write-back."""
        target, kind = self.matrix("c", shape, ty), self.pick([None, None, "structure", "values"])
        mask = self.matrix("mask", mask_shape or shape) if kind else None
        complement, replace, accumulator = bool(kind) and self.pick([False, True]), self.pick([False, True]), ffi.NULL
        if self.random.random() < 0.5:
            own = self.only or self.pick([target.ty, self.pick(TYPES)])
            names = ["first", "second", "plus"] if self.only else [*SAFE, *COMPARISONS]
            name = self.pick([name for name in names if oracle.operator(name, own)])
            self.facts["accumulator"], accumulator = [name, own], oracle.operator(name, own)
        self.facts |= {"mask_kind": kind, "complement": complement, "replace": replace, "vector": self.is_vector}
        run(
            target.raw,
            mask.raw if mask else ffi.NULL,
            accumulator,
            oracle.descriptor(replace, kind == "structure", complement),
        )
        return target

    def product(self) -> Matrix:
        kind = self.facts["kind"] = self.pick(["mxm", "mxm", "mxv", "vxm"])
        multiply, ty, output = self.operator([name for name in BINARY if name != "cmplx"] + ["times", "plus"] * 4)
        ring = oracle.semiring(self.monoid(output), multiply)
        any_term = self.facts["monoid"][0] == "any"
        if any_term and self.facts["operator"][0] in POSITIONAL:
            ring = oracle.semiring(self.monoid(output, ["min"]), multiply)
        (rows, inner, cols), self.is_vector = (self.size() for _ in range(3)), kind != "mxm"
        if kind == "vxm":
            u, b = self.matrix("a", (inner, 1), ty, any_term), self.matrix("b", (inner, cols), ty, any_term)
            row, plain = u.transposed(), Matrix(output, (1, cols), [])
            call("mxm", plain.raw, ffi.NULL, ffi.NULL, ring, row.raw, b.raw, ffi.NULL)
            return self.write((cols, 1), output, lambda *w: call("transpose", *w[:3], plain.raw, w[3]))
        cols = 1 if self.is_vector else cols
        a, b = self.matrix("a", (rows, inner), ty, any_term), self.matrix("b", (inner, cols), ty, any_term)
        return self.write((rows, cols), output, lambda *w: call("mxm", *w[:3], ring, a.raw, b.raw, w[3]))

    def pairwise(self) -> Matrix:
        kind = self.facts["kind"] = self.pick(["union", "union", "intersection", "intersection", "kronecker"])
        if kind == "kronecker":
            self.gap = min(self.gap, 2**24)
        operator, ty, output = self.operator(BINARY)
        shapes = [self.shape()] * 2
        if kind == "kronecker":
            shapes, self.is_vector = [tuple(self.random.randint(0, 5) * self.gap for _ in "rc") for _ in "ab"], False
        a, b = self.matrix("a", shapes[0], ty), self.matrix("b", shapes[1], ty)
        shape = (a.shape[0] * b.shape[0], a.shape[1] * b.shape[1]) if kind == "kronecker" else a.shape
        name = {"union": "eWiseAdd", "intersection": "eWiseMult"}.get(kind, kind)
        self.gap = self.gap**2 if kind == "kronecker" else self.gap
        return self.write(
            shape, output, lambda *w: call(f"Matrix_{name}_BinaryOp", *w[:3], operator, a.raw, b.raw, w[3])
        )

    def apply(self) -> Matrix:
        kind = self.facts["kind"] = self.pick(["unary", "unary", "unary", "left", "right"])
        operator, ty, output = self.operator(UNARY if kind == "unary" else [b for b in BINARY if b not in POSITIONAL])
        a, scalar = self.matrix("a", self.shape(), ty), self.value(ty)
        self.facts["scalar"] = encoded(scalar)
        name, operands = {
            "unary": ("apply", [a.raw]),
            "left": (f"apply_BinaryOp1st_{suffix(ty)}", [scalar, a.raw]),
            "right": (f"apply_BinaryOp2nd_{suffix(ty)}", [a.raw, scalar]),
        }[kind]
        return self.write(a.shape, output, lambda *w: call(f"Matrix_{name}", *w[:3], operator, *operands, w[3]))

    def by_position(self) -> Matrix:
        kind = self.facts["kind"] = self.pick(["select_position", "apply_position"])
        name = self.pick(INDEX_TESTS + ["rowindex", "colindex", "diagindex"] * (kind == "apply_position") * 2)
        a, k = self.matrix("a", self.shape()), self.random.randint(-4, 6) * self.gap
        self.facts |= {"operator": [name, "i64"], "scalar": k}
        operator = oracle.find(name.upper()) or oracle.operator(name, "i64")
        function = "Matrix_select_INT64" if kind == "select_position" else "Matrix_apply_IndexOp_INT64"
        return self.write(a.shape, "i64", lambda *w: call(function, *w[:3], operator, a.raw, k, w[3]))

    def select_value(self) -> Matrix:
        self.facts["kind"] = "select_value"
        _, ty, _ = self.operator(COMPARISONS)
        a, scalar = self.matrix("a", self.shape(), ty), self.value(ty)
        self.facts["scalar"] = encoded(scalar)
        test = oracle.operator("value" + self.facts["operator"][0], ty)
        return self.write(
            a.shape, a.ty, lambda *w: call(f"Matrix_select_{suffix(ty)}", *w[:3], test, a.raw, scalar, w[3])
        )

    def reduce(self) -> Matrix:
        kind = self.facts["kind"] = self.pick(["reduce_rows", "reduce_columns", "reduce"])
        ty = self.pick(TYPES + INTEGERS)
        add = self.monoid(
            ty, MONOIDS if kind != "reduce" else [name for name in MONOIDS if name != "times" or ty[0] not in "fc"]
        )
        a = self.matrix("a", (self.size(), self.size()), ty, self.facts["monoid"][0] == "any")
        if kind == "reduce":
            total = ffi.new(f"{oracle.c_type(ty)}*")
            call(f"Matrix_reduce_{suffix(ty)}", total, ffi.NULL, add, a.raw, ffi.NULL)
            return Matrix(ty, (1, 1), [(0, 0, total[0])])
        a, self.is_vector = a.transposed() if kind == "reduce_columns" else a, True
        sums = ffi.gc(ffi.new("GrB_Vector*"), oracle.lib.GrB_Vector_free)
        call("Vector_new", sums, oracle.find(suffix(ty)), a.shape[0])
        call("Matrix_reduce_Monoid", sums[0], ffi.NULL, ffi.NULL, add, a.raw, ffi.NULL)
        column, copy = ffi.cast("GrB_Matrix", sums[0]), oracle.operator("identity", ty)
        return self.write((a.shape[0], 1), ty, lambda *w: call("Matrix_apply", *w[:3], copy, column, w[3]))

    def region(self) -> Matrix:
        kind = self.facts["kind"] = self.pick(["extract", "assign", "subassign", "fill"])
        if kind == "fill":
            self.gap = 1
        shape = self.shape()
        rows, height = self.indices(shape[0], kind != "extract")
        cols, width = (None, 1) if self.is_vector else self.indices(shape[1], kind != "extract")
        self.facts["region"] = [rows, cols]
        region = (*oracle.indices(rows, shape[0]), *oracle.indices(cols, shape[1]))
        a = self.matrix("a", shape if kind == "extract" else (height, width))
        source, name = a.raw, f"Matrix_{kind}"
        if kind == "fill":
            source, name = self.value(a.ty), f"Matrix_assign_{suffix(a.ty)}"
            self.facts["scalar"] = encoded(source)
        shapes = {"extract": [(height, width)] * 2, "subassign": [shape, (height, width)]}.get(kind, [shape] * 2)
        return self.write(shapes[0], a.ty, lambda *w: call(name, *w[:3], source, *region, w[3]), shapes[1])

    def rearrange(self) -> Matrix:
        kind = self.facts["kind"] = self.pick(["transpose", "transpose", "diagonal", "as_diagonal"])
        a = self.matrix("a", (self.size(), 1 if kind == "as_diagonal" else self.size()))
        k = self.facts["scalar"] = self.random.randint(-3, 3) * self.gap * (max(a.shape) < 2**59)
        if kind == "diagonal":
            length, self.is_vector = max(0, min(a.shape[0] + min(k, 0), a.shape[1] - max(k, 0))), True
            a = Matrix(a.ty, (1, length), [(0, min(i, j), x) for i, j, x in a.read() if j - i == k])
        elif kind == "as_diagonal":
            entries = [(i + max(k, 0), i - min(k, 0), x) for i, _, x in a.read()]
            a = Matrix(a.ty, (a.shape[0] + abs(k),) * 2, entries)
        return self.write(a.shape[::-1], a.ty, lambda *w: call("transpose", *w[:3], a.raw, w[3]))


def main() -> None:
    count, first = int(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 0
    makers = [Case.product] * 5 + [Case.pairwise] * 3 + [Case.apply, Case.region] * 2
    makers += [Case.by_position, Case.select_value, Case.reduce, Case.rearrange]
    seeds = itertools.count(first)
    while count > 0:
        case = Case(seed := next(seeds))
        try:
            want = [[i, j, encoded(value)] for i, j, value in makers[seed % len(makers)](case).read()]
        except MemoryError:
            continue  # The oracle cannot do everything at a dimension of 2^60.
        print(json.dumps({**case.facts, "rounds": case.only is not None, "want": want}))
        count -= 1


if __name__ == "__main__":
    main()
