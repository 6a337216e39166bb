"""Matrices and vectors that stay resident between calls, on the GPU once it has used them."""

from __future__ import annotations

import dataclasses
import numbers
import os
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from maskmul import arrays, gpu
from maskmul._native import Expr, GpuArray, Tensor, values_on_gpu
from maskmul.arrays import Array, Sparse, scalar
from maskmul.engine import Engine, native_engine
from maskmul.expressions import Mask, MatrixOperations, VectorOperations, native_expr
from maskmul.update import Update

Self = TypeVar("Self", bound="_Tensor")


def _entry(found: Array) -> Any:
    return found.item() if len(found) else None


def _position(row: int, column: int) -> tuple[int, int]:
    if row < 0 or column < 0:
        raise IndexError(f"indices start at 0, and one is {min(row, column)}")
    return row, column


class _Tensor:
    """What a matrix and a vector have in common. A position has an entry or has none, and a stored zero is an entry."""

    _native: Tensor

    @classmethod
    def _of(cls: type[Self], native: Tensor) -> Self:
        tensor = cls.__new__(cls)
        tensor._native = native
        return tensor

    def _expr(self) -> Expr:
        return self._native.expr()

    def _set(self, row: int, column: int, value: complex) -> Any:
        if not isinstance(value, numbers.Number | np.bool_):
            raise TypeError(f"an entry is a number, and this is {value!r}; `remove` removes one")
        new = scalar(value, self._native.dtype())
        if new.dtype.kind in "biu" and new[0] != value:
            raise ValueError(f"{new.dtype} cannot hold {value}")
        return _entry(self._native.put(*_position(row, column), new))

    def _remove(self, row: int, column: int) -> Any:
        return _entry(self._native.put(*_position(row, column), np.empty(0, self._native.dtype())))

    def _absent(self, absent: complex) -> Array:
        """What stands for no entry, in a type that holds the entries too."""
        dtype = self._native.dtype()
        if isinstance(absent, int) and absent < 0 and dtype.kind == "u":
            return scalar(absent, np.result_type(dtype, np.min_scalar_type(absent)))
        return scalar(absent, dtype if absent == 0 else np.result_type(dtype, absent))

    @property
    def entries(self) -> int:
        """The number of entries."""
        return self._native.entries()

    @property
    def is_on_gpu(self) -> bool:
        """Whether the GPU holds any of the data."""
        return self._native.is_on_gpu()

    def copy(self: Self) -> Self:
        """A copy, which shares the data until one of the two changes."""
        return self._of(self._native.copy())

    __copy__ = copy

    def filled(self: Self, value: complex) -> Self:
        """The same positions, all with one value. It shares this one's structure."""
        return self._of(self._native.filled(scalar(value, None)))

    def structure(self) -> Mask:
        """The mask that allows every position with an entry, whatever its value."""
        return Mask(self._native.structure())

    def values(self) -> Mask:
        """The mask that allows every position with an entry that is not zero."""
        return Mask(self._native.values())

    def fill(self, value: complex) -> Update:
        """An update that writes one value to every position, or to those of a mask or a region."""
        return Update(self._native, scalar(value, np.result_type(self._native.dtype(), value)))

    def _dlpack(self, shape: tuple[int, ...], absent: complex, engine: Engine | None) -> GpuArray:
        native = native_engine(engine)
        whole = Matrix.new((shape[0], shape[1])) if len(shape) == 2 else Vector.new(shape[0])
        whole = whole.filled(self._absent(absent)[0])
        whole.fill(self._absent(absent)[0]).run(engine)
        filled = self._expr().union(whole._expr(), "first")
        in_order = filled.stored(False) if len(shape) == 2 else filled
        return values_on_gpu(in_order.eval(native), shape, native)

    def put_on_gpu(self, engine: Engine | None = None) -> None:
        """Uploads the data now, and not when an operation first needs it."""
        self._native.put_on_gpu(native_engine(engine))

    def take_off_gpu(self) -> None:
        """Frees the GPU's copy of the data, after downloading what the host lacks."""
        self._native.take_off_gpu()

    def __dlpack__(self, **options: Any) -> Any:
        """What `from_dlpack` calls. It is `to_dlpack()` with the default engine."""
        return self.to_dlpack().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return gpu.DEFAULT_DEVICE

    def to_dlpack(self, absent: complex = 0, engine: Engine | None = None) -> GpuArray:
        raise NotImplementedError

    def __eq__(self, other: object) -> bool:
        """True if both have the same shape and the same entries, however they are stored."""
        return isinstance(other, type(self)) and self._native.equals(other._native)

    def __repr__(self) -> str:
        return repr(self._native)


class Matrix(_Tensor, MatrixOperations):
    """A matrix, copied from a SciPy sparse array or matrix, or from a NumPy array, whose every position is an entry.

    It also takes CuPy's and PyTorch's arrays on the GPU, dense or sparse, which are copied on the `engine`'s GPU.
    Its operations give expressions, which compute nothing until `eval`, `reduce` or an update runs.
    """

    def __init__(self, matrix: Sparse | ArrayLike, engine: Engine | None = None) -> None:
        if gpu.library_of(matrix):
            self._native = gpu.tensor_of(matrix, 2, native_engine(engine))
            return
        source = matrix if arrays.is_sparse(matrix) else arrays.as_array(matrix)
        self._native = arrays.with_repeats_added(lambda parts: Tensor.from_parts(parts, False), source)

    @classmethod
    def new(cls, shape: tuple[int, int], dtype: DTypeLike = np.float64) -> Matrix:
        """A matrix with no entries. A dimension may be up to 2**60."""
        return cls.from_coordinates(shape, [], [], np.empty(0, dtype))

    @classmethod
    def from_coordinates(
        cls, shape: tuple[int, int], rows: ArrayLike, columns: ArrayLike, values: ArrayLike, duplicates: str = "plus"
    ) -> Matrix:
        """A matrix from three columns in any order. The operator `duplicates` combines the values at one position."""
        at = arrays.positions(rows, "rows"), arrays.positions(columns, "columns")
        return cls._of(Tensor.from_coordinates(shape, at, arrays.plain(np.asarray(values)), duplicates, False))

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Matrix:
        """The matrix in a file of any kind that the command line reads."""
        return cls._of(Tensor.read(path))

    @classmethod
    def concat(cls, blocks: Sequence[Sequence[Matrix]], engine: Engine | None = None) -> Matrix:
        """One matrix from rows of blocks."""
        natives = [[block._native for block in row] for row in blocks]
        return cls._of(Tensor.concat(natives, False, native_engine(engine)))

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns."""
        return self._native.shape()

    def t(self) -> Matrix:
        """The transpose, which shares this matrix's data."""
        return Matrix._of(self._native.t())

    def assume_symmetric(self) -> Matrix:
        """The same matrix, on the promise that it equals its transpose. If it does not, products are wrong."""
        return Matrix._of(self._native.assume_symmetric())

    def with_both_layouts(self, engine: Engine | None = None) -> Matrix:
        """The same matrix, stored by row and by column, so that no product need transpose it."""
        return Matrix._of(self._native.with_both_layouts(native_engine(engine)))

    def get(self, row: int, column: int) -> Any:
        """The entry at a position, or `None`."""
        return _entry(self._native.get(*_position(row, column)))

    def set(self, row: int, column: int, value: complex) -> Any:
        """Sets an entry, and returns the old one or `None`. It does not rebuild the matrix."""
        return self._set(row, column, value)

    def remove(self, row: int, column: int) -> Any:
        """Removes an entry, and returns it or `None`."""
        return self._remove(row, column)

    def resize(self, shape: tuple[int, int]) -> None:
        """Changes the shape. Entries outside it are dropped."""
        self._native.resize(shape)

    def update(self, entries: MatrixOperations) -> Update:
        """An update that writes an expression's entries to this matrix, cast to its type."""
        return Update(self._native, native_expr(entries))

    def to_scipy(self) -> Sparse:
        """A copy as a CSR array, or as a CSC array if the matrix is stored by column."""
        return arrays.sparse_of(self.shape, self._native.to_compressed())

    def to_dense(self, absent: complex = 0) -> Array:
        """A NumPy array, with `absent` where there is no entry."""
        return self._native.to_dense(self._absent(absent)).reshape(self.shape)

    def to_dlpack(self, absent: complex = 0, engine: Engine | None = None) -> GpuArray:
        """As `to_dense`, on the GPU, for `cupy.from_dlpack` or `torch.from_dlpack`."""
        return self._dlpack(self.shape, absent, engine)

    def to_cupy(self, engine: Engine | None = None) -> Any:
        """A copy as a CSR matrix of CuPy."""
        return gpu.sparse_in("cupy", self._native, native_engine(engine))

    def to_torch(self, engine: Engine | None = None) -> Any:
        """A copy as a CSR tensor of PyTorch, on the GPU."""
        return gpu.sparse_in("torch", self._native, native_engine(engine))

    def to_coordinates(self) -> tuple[Array, Array, Array]:
        """The rows, the columns and the values of the entries, in the order in which they are stored."""
        rows, columns, values = self._native.to_coordinates()
        return rows, columns, values

    def __reduce__(self) -> tuple[Any, ...]:
        rows, columns = self.shape
        if self.entries == rows * columns > 0:
            return Matrix, (self.to_dense(),)
        # Compressed arrays need no sort when they are read back, but they have an offset for every row or column.
        if 0 < max(rows, columns) <= 4 * self.entries:
            return Matrix, (self.to_scipy(),)
        return Matrix.from_coordinates, (self.shape, *self.to_coordinates())


class Vector(_Tensor, VectorOperations):
    """A vector with an entry at every index, copied from an array on the host or the GPU. See also `from_pairs`."""

    def __init__(self, values: ArrayLike, engine: Engine | None = None) -> None:
        if gpu.library_of(values):
            self._native = gpu.tensor_of(values, 1, native_engine(engine))
            return
        array = arrays.as_array(values)
        if array.ndim != 1:
            raise ValueError(f"a vector has one axis, and this one has the shape {array.shape}")
        self._native = Tensor.from_parts(((len(array), 1), True, None, arrays.plain(array).copy()), True)

    @classmethod
    def new(cls, size: int, dtype: DTypeLike = np.float64) -> Vector:
        """A vector with no entries."""
        return cls.from_pairs(size, [], np.empty(0, dtype))

    @classmethod
    def from_pairs(cls, size: int, indices: ArrayLike, values: ArrayLike, duplicates: str = "plus") -> Vector:
        """A vector from two columns in any order. The operator `duplicates` combines the values at one index."""
        rows = arrays.positions(indices)
        at = rows, np.zeros_like(rows)
        return cls._of(Tensor.from_coordinates((size, 1), at, arrays.plain(np.asarray(values)), duplicates, True))

    @property
    def size(self) -> int:
        """The number of indices, with an entry or without."""
        return self._native.shape()[0]

    def get(self, index: int) -> Any:
        """The entry at an index, or `None`."""
        return _entry(self._native.get(*_position(index, 0)))

    def set(self, index: int, value: complex) -> Any:
        """Sets an entry, and returns the old one or `None`."""
        return self._set(index, 0, value)

    def remove(self, index: int) -> Any:
        """Removes an entry, and returns it or `None`."""
        return self._remove(index, 0)

    def resize(self, size: int) -> None:
        """Changes the size. Entries outside it are dropped."""
        self._native.resize((size, 1))

    def update(self, entries: VectorOperations) -> Update:
        """An update that writes an expression's entries to this vector, cast to its type."""
        return Update(self._native, native_expr(entries))

    def propagate(self, matrix: Matrix, semiring: str) -> Propagation:
        """Repeats `x = x (+) x @ matrix` from these seeds until nothing changes. The monoid must pick one of its terms.

        `"min_plus"` gives shortest paths, `"max_min"` widest paths, and `"lor_land"` reachability.
        """
        if not isinstance(matrix, Matrix):
            raise TypeError(f"values propagate along a Matrix, and this is a {type(matrix).__name__}")
        return Propagation(self.copy(), matrix.copy(), semiring)

    def to_dense(self, absent: complex = 0) -> Array:
        """A NumPy array, with `absent` where there is no entry."""
        return self._native.to_dense(self._absent(absent))

    def to_dlpack(self, absent: complex = 0, engine: Engine | None = None) -> GpuArray:
        """As `to_dense`, on the GPU, for `cupy.from_dlpack` or `torch.from_dlpack`."""
        return self._dlpack((self.size,), absent, engine)

    def to_pairs(self) -> tuple[Array, Array]:
        """The indices of the entries, which ascend, and their values."""
        indices, _, values = self._native.to_coordinates()
        return indices, values

    def __reduce__(self) -> tuple[Any, ...]:
        if self.entries == self.size > 0:
            return Vector, (self.to_dense(),)
        return Vector.from_pairs, (self.size, *self.to_pairs())


@dataclasses.dataclass(frozen=True)
class Propagation:
    """A propagation that has not run yet. Ctrl-C stops one that is running."""

    _seeds: Vector
    _matrix: Matrix
    _semiring: str
    _target: int | None = None

    def _solve(self, wants_parents: bool, engine: Engine | None) -> tuple[Tensor, Any]:
        matrix = self._matrix._native
        return self._seeds._native.propagate(matrix, self._semiring, self._target, wants_parents, native_engine(engine))

    def target(self, index: int) -> Propagation:
        """Stops once the value at this index is known. Other entries may then be missing."""
        return dataclasses.replace(self, _target=index)

    def run(self, engine: Engine | None = None) -> Vector:
        """The value of the best path to each index that is reached."""
        return Vector._of(self._solve(False, engine)[0])

    def run_with_parents(self, engine: Engine | None = None) -> tuple[Vector, Vector]:
        """As `run`, with the index before each on its path. A seed is its own parent."""
        values, parents = self._solve(True, engine)
        return Vector._of(values), Vector._of(parents)
