"""Expressions, which record operations and compute nothing until they are evaluated.

Operators are given by their names in the manual's page on semirings, such as `"plus"`, `"sqrt"` or `"min_plus"`. One
with two operands computes in the type that holds both.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from maskmul import _native
from maskmul.arrays import Array, Indices, scalar, selection
from maskmul.engine import Engine, native_engine

if TYPE_CHECKING:
    from maskmul.tensors import Matrix, Vector

Result = TypeVar("Result", "MatrixExpr", "VectorExpr")


class Mask:
    """The positions at which a result may have entries: `m.structure()` or `m.values()`. `~mask` allows the others."""

    def __init__(self, native: _native.Mask) -> None:
        self._native = native

    def __invert__(self) -> Mask:
        return Mask(self._native.complement())


def native_mask(mask: Mask) -> _native.Mask:
    if not isinstance(mask, Mask):
        raise TypeError(f"a mask is `m.structure()` or `m.values()`, and this is a {type(mask).__name__}")
    return mask._native


def native_expr(operand: Operations[Any], axes: type | None = None) -> _native.Expr:
    if not isinstance(operand, Operations):
        raise TypeError(f"an operand is a Matrix, a Vector or an expression, and this is a {type(operand).__name__}")
    if axes is not None and not isinstance(operand, axes):
        hint = "`mxv` takes a vector" if axes is MatrixOperations else "`mxm` takes a matrix"
        raise TypeError(f"this operand cannot be a {type(operand).__name__}; {hint}")
    return operand._expr()


def _dtype(dtype: DTypeLike | None) -> np.dtype[Any] | None:
    return None if dtype is None else np.dtype(dtype)


class Operations(Generic[Result]):
    """What matrices, vectors and their expressions have in common."""

    def _expr(self) -> _native.Expr:
        raise NotImplementedError

    def _like(self, native: _native.Expr) -> Result:
        raise NotImplementedError

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the values."""
        return self._expr().dtype()

    def _fixed(
        self, parameter: int | None, left: complex | None, right: complex | None
    ) -> tuple[int | None, Array | None, Array | None]:
        if sum(given is not None for given in (parameter, left, right)) > 1:
            raise TypeError("an operator takes only one of a parameter, `left` and `right`")

        def operand(value: complex | None) -> Array | None:
            return None if value is None else scalar(value, np.result_type(self.dtype, value))

        return parameter, operand(left), operand(right)

    def apply(
        self, operator: str, parameter: int | None = None, *, left: complex | None = None, right: complex | None = None
    ) -> Result:
        """An operator on each entry: `apply("sqrt")`, `apply("times", right=2.0)` or `apply("rowindex", 1)`."""
        return self._like(self._expr().apply(operator, self._fixed(parameter, left, right)))

    def select(
        self, predicate: str, parameter: int | None = None, *, left: complex | None = None, right: complex | None = None
    ) -> Result:
        """The entries for which an operator is not zero: `select("tril", -1)` or `select("gt", right=0.5)`."""
        return self._like(self._expr().select(predicate, self._fixed(parameter, left, right)))

    def cast(self, dtype: DTypeLike) -> Result:
        """Every value converted to a type."""
        return self._like(self._expr().cast(np.dtype(dtype)))

    def mask(self, mask: Mask) -> Result:
        """Only the positions that a mask allows. A product computes no others."""
        return self._like(self._expr().mask(native_mask(mask)))

    def largest(self, count: int) -> Result:
        """The largest entries of each row of a matrix, or of a whole vector. Of equals, the lowest indices win."""
        return self._like(self._expr().largest(count))

    def smallest(self, count: int) -> Result:
        """As `largest`, for the smallest."""
        return self._like(self._expr().smallest(count))

    def union(self, other: Operations[Result], operator: str) -> Result:
        """The positions that either has. Where both do, the value is the operator's."""
        return self._like(self._expr().union(native_expr(other), operator))

    def intersection(self, other: Operations[Result], operator: str) -> Result:
        """The positions that both have, with the operator's value."""
        return self._like(self._expr().intersection(native_expr(other), operator))

    def method(self, method: Literal["dot", "rowwise"]) -> Result:
        """Overrides the planner for the products in this expression."""
        return self._like(self._expr().method(method))

    def reduce(self, monoid: str = "plus", engine: Engine | None = None) -> Any:
        """Computes the reduction of every entry, in the entries' type. With none, it is the monoid's identity."""
        return self._expr().reduce(monoid, native_engine(engine)).item()


class MatrixOperations(Operations["MatrixExpr"]):
    """The operations of a matrix, and of an expression that gives one."""

    def _like(self, native: _native.Expr) -> MatrixExpr:
        return MatrixExpr(native)

    def mxm(self, right: MatrixOperations, semiring: str = "plus_times", dtype: DTypeLike | None = None) -> MatrixExpr:
        """The product with a matrix. An entry exists where there is a term, even if the sum is zero."""
        return MatrixExpr(self._expr().product(native_expr(right, MatrixOperations), semiring, _dtype(dtype)))

    def mxv(self, right: VectorOperations, semiring: str = "plus_times", dtype: DTypeLike | None = None) -> VectorExpr:
        """The product with a vector, taken as a column."""
        return VectorExpr(self._expr().product(native_expr(right, VectorOperations), semiring, _dtype(dtype)))

    def kronecker(self, right: MatrixOperations, operator: str = "times") -> MatrixExpr:
        """Every entry with every entry of `right`."""
        return MatrixExpr(self._expr().kronecker(native_expr(right), operator))

    def reduce_rows(self, monoid: str = "plus") -> VectorExpr:
        """The reduction of each row. A row with no entries gives no entry."""
        return VectorExpr(self._expr().reduce_rows(monoid))

    def reduce_columns(self, monoid: str = "plus") -> VectorExpr:
        """As `reduce_rows`, for each column."""
        return VectorExpr(self._expr().t().reduce_rows(monoid))

    def combine_rows(self, vector: VectorOperations, operator: str) -> MatrixExpr:
        """`operator(A[i, j], vector[i])` for each entry. `a.combine_rows(a.reduce_rows(), "div")` normalises rows."""
        return MatrixExpr(self._expr().combine_rows(native_expr(vector), operator))

    def combine_columns(self, vector: VectorOperations, operator: str) -> MatrixExpr:
        """As `combine_rows`, with `vector[j]`."""
        return MatrixExpr(self._expr().t().combine_rows(native_expr(vector), operator).t())

    def extract(self, rows: Indices = None, columns: Indices = None) -> MatrixExpr:
        """The matrix whose entry `(i, j)` is this one's `(rows[i], columns[j])`. Indices may repeat."""
        return MatrixExpr(self._expr().extract(selection(rows), selection(columns)))

    def row(self, row: int) -> VectorExpr:
        """One row."""
        return VectorExpr(self._expr().row(row))

    def column(self, column: int) -> VectorExpr:
        """One column."""
        return VectorExpr(self._expr().t().row(column))

    def diagonal(self, k: int = 0) -> VectorExpr:
        """The entries `(i, i + k)`."""
        return VectorExpr(self._expr().diagonal(k))

    def stored(self, layout: Literal["row", "column"]) -> MatrixExpr:
        """The same entries, stored by row or by column."""
        if layout not in ("row", "column"):
            raise ValueError(f'a layout is "row" or "column", and this is {layout!r}')
        return MatrixExpr(self._expr().stored(layout == "column"))


class VectorOperations(Operations["VectorExpr"]):
    """The operations of a vector, and of an expression that gives one."""

    def _like(self, native: _native.Expr) -> VectorExpr:
        return VectorExpr(native)

    def vxm(self, right: MatrixOperations, semiring: str = "plus_times", dtype: DTypeLike | None = None) -> VectorExpr:
        """The product of this vector, taken as a row, with a matrix."""
        return VectorExpr(self._expr().product(native_expr(right), semiring, _dtype(dtype)))

    def outer(self, right: VectorOperations, operator: str = "times") -> MatrixExpr:
        """The matrix of `operator(self[i], right[j])`. Under a mask, only what is wanted is computed."""
        return MatrixExpr(self._expr().kronecker(native_expr(right), operator))

    def extract(self, indices: Indices) -> VectorExpr:
        """The vector whose entry `i` is this one's `indices[i]`."""
        return VectorExpr(self._expr().extract(selection(indices), None))

    def as_diagonal(self, k: int = 0) -> MatrixExpr:
        """The smallest square matrix whose diagonal `k` is this vector."""
        return MatrixExpr(self._expr().diagonal(k))


class _Recorded:
    def __init__(self, native: _native.Expr) -> None:
        self._native = native

    def _expr(self) -> _native.Expr:
        return self._native

    def __repr__(self) -> str:
        return repr(self._native)


class MatrixExpr(_Recorded, MatrixOperations):
    """A matrix that has not been computed yet. It holds its operands as they were when it was made."""

    def t(self) -> MatrixExpr:
        """The transpose."""
        return MatrixExpr(self._native.t())

    def eval(self, engine: Engine | None = None) -> Matrix:
        """Computes the expression. The result stays on the GPU if it was made there."""
        return tensors.Matrix._of(self._native.eval(native_engine(engine)))


class VectorExpr(_Recorded, VectorOperations):
    """A vector that has not been computed yet. It holds its operands as they were when it was made."""

    def eval(self, engine: Engine | None = None) -> Vector:
        """Computes the expression. The result stays on the GPU if it was made there."""
        return tensors.Vector._of(self._native.eval(native_engine(engine)))


# Tensors inherit from the classes above, and evaluation gives a tensor, so the two modules need each other.
from maskmul import tensors  # noqa: E402
